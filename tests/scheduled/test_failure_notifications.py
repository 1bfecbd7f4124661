import pytest

from tests.scheduled.steps import ended, schedule_now
from tests.support.tenant import data
from tests.support.waiting import eventually


@pytest.mark.parametrize("code", ["not_on_whatsapp", "unknown_outcome", "refused"])
async def test_a_failure_rings_its_authors_bell_once_and_not_the_owners(tenant, gateway, code):
    account = await tenant.account()
    ticket, author = await tenant.ticket(account), tenant.client("author")
    if code == "not_on_whatsapp":
        await gateway.not_on_whatsapp(ticket.number)
    elif code == "unknown_outcome":
        await gateway.fault("reset", account.instance, sent=False)
    else:
        await gateway.fault("error_receipt", account.instance)
    socket = await tenant.listen("author")

    chat = await schedule_now(author, ticket)

    async def bell(client=author):
        return data(await client.get("/notifications"))["results"]

    [notification] = await eventually(bell)
    assert (notification["type"], notification["error_code"]) == ("scheduled_message_failed", code)
    assert (notification["message_id"], notification["ticket_id"]) == (chat["_id"], ticket.id)
    assert (await socket.wait_for("notification"))["data"]["item"] == notification
    assert await bell(tenant.api) == []


async def test_an_attempt_that_will_be_repeated_rings_no_bell(tenant, gateway):
    account = await tenant.account()
    await gateway.fault("server_error", account.instance)

    chat = await schedule_now(tenant.api, await tenant.ticket(account))

    assert (await ended(tenant.api, chat))["attemptCount"] == 2
    assert data(await tenant.api.get("/notifications"))["results"] == []
