"""An account's queue as its owner sees it over REST, and as the contacts' phones see it."""

import csv
from datetime import datetime
from io import StringIO
from itertools import pairwise

from tests.support.inbox import includes
from tests.support.tenant import data, fresh_number
from tests.support.waiting import eventually

CAMPAIGNS = "/whatsapp/campaigns"
when = datetime.fromisoformat


def gaps(calls):
    return [later.began_at - earlier.ended_at for earlier, later in pairwise(calls)]


class Queue:
    def __init__(self, tenant, account, gateway):
        self.tenant, self.account, self.gateway = tenant, account, gateway
        self.api, self.instance = tenant.api, account.instance

    async def get(self, path, **params):
        return data(await self.api.get(path, params=params))

    async def post(self, path, **body):
        return data(await self.api.post(path, json=body or None))

    async def becomes(self, path, **fields):
        """Waits until what is at `path` has those fields, and returns it."""
        __tracebackhide__ = True

        async def check():
            found = await self.get(path)
            assert includes(found, fields), f"{fields} not in {found}"
            return found

        return await eventually(check, timeout=40)

    async def job(self, job, **fields):
        return await self.becomes(f"/whatsapp/queue/{job['id']}", **fields)

    async def job_with(self, job, field):
        """Waits until the job has a value in that field."""

        async def check():
            found = await self.job(job)
            assert found[field], f"no {field} in {found}"
            return found

        return await eventually(check, timeout=40)

    async def progress(self, campaign, **fields):
        return await self.becomes(f"{CAMPAIGNS}/{campaign['id']}", **fields)

    async def stats(self, **fields):
        return await self.becomes("/whatsapp/queue/stats", **fields)

    async def scheduled(self, message, **fields):
        async def check():
            mine = await self.get("/scheduled-messages/mine", limit=100)
            [found] = [it for it in mine["results"] if it["_id"] == message["_id"]]
            assert includes(found, fields), f"{fields} not in {found}"
            return found

        return await eventually(check, timeout=40)

    async def jobs(self, **only):
        return (await self.get("/whatsapp/queue", **{"limit": 100} | only))["results"]

    async def set(self, **settings):
        return data(await self.api.patch("/whatsapp/settings", json=settings))

    async def pace(self, seconds):
        await self.set(whatsapp_delay_min=seconds, whatsapp_delay_max=seconds)

    async def pause(self):
        await self.post("/whatsapp/queue/pause")

    async def resume(self):
        await self.post("/whatsapp/queue/resume")

    async def campaign(self, numbers, message="Offer {{n}}", **fields):
        """To those numbers, or to that many fresh ones."""
        if isinstance(numbers, int):
            numbers = [fresh_number() for _ in range(numbers)]
        recipients = [{"number": number, "n": n} for n, number in enumerate(numbers, 1)]
        return await self.post(
            CAMPAIGNS, name="Offers", message=message, recipients=recipients, **fields
        )

    async def upload(self, file, message="Hello", *, media=None, key=None, **fields):
        """The raw answer to a campaign from a file."""
        files = {"file": ("list", file.encode() if isinstance(file, str) else file)}
        return await self.api.post(
            CAMPAIGNS,
            data={"name": "Offers", "message": message, **fields},
            files=files | ({"media": media} if media else {}),
            headers={"Idempotency-Key": key} if key else {},
            timeout=120,
        )

    async def add_file(self, content, name="invoice.pdf", mime_type=None, *, client=None):
        files = {"file": (name, content, mime_type or "application/octet-stream")}
        return data(await (client or self.api).post("/media", files=files))

    async def act(self, campaign, action, **body):
        return await self.post(f"{CAMPAIGNS}/{campaign['id']}/{action}", **body)

    async def results(self, campaign, name="results"):
        answer = await self.api.get(f"{CAMPAIGNS}/{campaign['id']}/{name}.csv")
        assert answer.headers["content-type"].startswith("text/csv")
        text = answer.content.decode("utf-8-sig")
        return list(csv.DictReader(StringIO(text, newline=""), delimiter=text[len("row")]))

    async def received(self, at_least=0):
        """The finished calls that reached a phone, once there are that many."""

        async def check():
            calls = [call for call in await self.gateway.received(self.instance) if call.ended_at]
            assert len(calls) >= at_least, [call.text for call in calls]
            return [calls]

        return (await eventually(check, timeout=40))[0]

    async def texts(self, at_least=0):
        return [call.text for call in await self.received(at_least)]

    async def settled(self):
        """The texts received, once whatever was free to leave has left.

        Two probes pass in turn, so a message wrongly let through has had its chance.
        """
        for _ in range(2):
            await self.job(await self.tenant.enqueue("probe"), status="sent")
        return [text for text in await self.texts() if text != "probe"]
