from itertools import pairwise

from tests.support.inbox import includes
from tests.support.tenant import data, fresh_number
from tests.support.waiting import eventually


async def get(tenant, path, **query):
    return data(await tenant.api.get(f"/whatsapp/{path}", params=query))


async def post(tenant, path, **body):
    return data(await tenant.api.post(f"/whatsapp/{path}", json=body or None))


async def change(tenant, **settings):
    return data(await tenant.api.patch("/whatsapp/settings", json=settings))


async def waiting_jobs(tenant, **query):
    return (await get(tenant, "queue", limit=100, status="waiting", **query))["results"]


async def campaign(tenant, count, *, account_id="main", **fields):
    """Its texts are "0", "1" and so on."""
    recipients = [{"number": fresh_number(), "n": str(n)} for n in range(count)]
    request = {"name": "Sale", "message": "{{n}}", "recipients": recipients, **fields}
    query = {"account_id": account_id}
    return data(await tenant.api.post("/whatsapp/campaigns", params=query, json=request))


async def until(tenant, path, **expected):
    __tracebackhide__ = True

    async def check():
        found = await get(tenant, path)
        assert includes(found, expected), found
        return found

    return await eventually(check)


async def arrivals(gateway, account, count, **patience):
    """What has reached a phone, once `count` calls have ended."""
    __tracebackhide__ = True

    async def check():
        calls = await gateway.received(account.instance)
        assert sum(call.ended_at is not None for call in calls) >= count, calls
        return calls

    return await eventually(check, **patience)


def gaps(calls):
    return [later.began_at - earlier.ended_at for earlier, later in pairwise(calls)]


async def bell(tenant):
    """The types of the notifications, oldest first."""
    page = data(await tenant.api.get("/notifications?limit=100"))
    return [notice["type"] for notice in reversed(page["results"])]
