"""One account, seen from both ends: what its owner is told, and what the gateway got."""

from itertools import pairwise

from tests.support.tenant import data
from tests.support.waiting import eventually

SEND_TIMEOUT = 3
PATIENCE = 90


class Line:
    def __init__(self, tenant, account, gateway):
        self.tenant = tenant
        self.instance = account.instance
        self.account = account
        self._gateway = gateway

    async def spoil(self, kind, **options):
        await self._gateway.fault(kind, self.instance, **options)

    async def job(self, id):
        return data(await self.tenant.api.get(f"/whatsapp/queue/{id}"))

    async def until(self, id, *statuses):
        """The job, once it has one of these statuses."""

        async def reached():
            answer = await self.tenant.api.get(f"/whatsapp/queue/{id}")
            assert data(answer)["status"] in statuses, answer.text
            return data(answer)

        return await eventually(reached, timeout=PATIENCE, interval=0.1)

    async def send(self, text="Hello", **fields):
        """A new job, once it has ended."""
        job = await self.tenant.enqueue(text, **fields)
        return await self.until(job["id"], "sent", "failed")

    async def calls(self):
        return await self._gateway.calls(self.instance)

    async def texts(self):
        return [call.text for call in await self.calls()]

    async def in_a_call(self):
        await eventually(self.calls, timeout=PATIENCE, interval=0.02)

    async def least_gap(self):
        return min(later.began_at - it.ended_at for it, later in pairwise(await self.calls()))

    async def event_types(self, id):
        history = data(await self.tenant.api.get(f"/whatsapp/queue/{id}/history"))
        return [entry["type"] for entry in history["results"]]


def fate(job):
    return "unconfirmed" if job["unconfirmed"] else job["status"]
