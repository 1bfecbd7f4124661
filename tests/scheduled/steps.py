"""Steps that stay right on a loaded machine, where "in half a second" may already be past."""

from datetime import datetime

from tests.support.tenant import data, in_seconds
from tests.support.waiting import eventually

HOUR = 3600


def seconds_of(time):
    assert time.endswith("Z"), time
    return datetime.fromisoformat(time).timestamp()


def create(client, ticket, **fields):
    request = {"ticketId": ticket.id, "body": "Hello", "messageType": "chat"}
    request |= {"scheduledAt": in_seconds(HOUR), **fields}
    return client.post("/scheduled-messages/create", json=request)


def update(client, record, **fields):
    return client.patch(f"/scheduled-messages/update/{record['_id']}", json=fields)


def cancel(client, record):
    return client.patch(f"/scheduled-messages/cancel/{record['_id']}")


async def at_once(request, lead=0.1):
    """Calls `request(time)` with the nearest time that has not passed when it is read."""
    while (answer := await request(in_seconds(lead))).status_code == 400:
        if answer.json()["message"] != "dateInPast":
            break
        lead *= 2
    return data(answer)


async def schedule_now(client, ticket, **fields):
    return await at_once(lambda time: create(client, ticket, scheduledAt=time, **fields))


async def bring_forward(client, record):
    return await at_once(lambda time: update(client, record, scheduledAt=time))


async def on_ticket(client, ticket_id):
    return data(await client.get(f"/scheduled-messages/by-ticket/{ticket_id}"))["results"]


async def reread(client, record):
    [found] = [
        it for it in await on_ticket(client, record["ticketId"]) if it["_id"] == record["_id"]
    ]
    return found


async def ended(client, record):
    async def check():
        found = await reread(client, record)
        assert found["status"] not in ("pending", "processing"), found
        return found

    return await eventually(check)


async def posted(tenant, ticket):
    return data(await tenant.api.get(f"/tickets/{ticket.id}/messages?limit=100"))["results"]


async def texts(gateway, account):
    return [call.text for call in await gateway.received(account.instance)]
