import asyncio

import pytest

from tests.scheduled.steps import HOUR, bring_forward, create, ended, on_ticket, reread
from tests.support.inbox import includes
from tests.support.tenant import data, fresh_number, in_seconds, refusal
from tests.support.waiting import eventually

DEFAULT_RULES = {
    "enabled": True,
    "allowNotes": True,
    "minLeadTimeMinutes": 1,
    "maxHorizonDays": 90,
    "maxPendingPerTicket": 10,
    "maxPendingPerAgent": 100,
    "onTicketResolved": "cancel",
    "onOwnerInactive": "cancel",
    "cancelledSystemMessage": None,
}


async def test_a_new_tenant_has_the_defaults_and_a_patch_merges(stack, make_tenant):
    tenant = await make_tenant(stack, configured=False)
    reader = tenant.client(permissions=[])
    defaults = data(await reader.get("/settings"))
    assert includes(defaults, {"timezone": None, "defaultCountry": None})
    assert defaults["scheduledMessages"] == DEFAULT_RULES

    await tenant.configure(timezone="Europe/Lisbon", scheduledMessages={"allowNotes": False})
    await tenant.configure(defaultCountry="MX", scheduledMessages={"maxHorizonDays": 7})
    for wrong in (
        {"timezone": "Mars/Base"},
        {"defaultCountry": "XX"},
        {"scheduledMessages": {"minLeadTimeMinutes": -1}},
        {"scheduledMessages": {"onTicketResolved": "keep"}},
        {"timeZone": "UTC"},
    ):
        assert refusal(await tenant.api.patch("/settings", json=wrong)) == (400, "invalidRequest")

    assert data(await reader.get("/settings")) == defaults | {
        "timezone": "Europe/Lisbon",
        "defaultCountry": "MX",
        "scheduledMessages": DEFAULT_RULES | {"allowNotes": False, "maxHorizonDays": 7},
    }
    assert (await tenant.configure(timezone=None))["timezone"] is None


async def test_a_put_replaces_and_a_deleted_ticket_is_gone(tenant):
    account = await tenant.account()
    ticket = await tenant.ticket(account, status="resolved")
    path = f"/tickets/{ticket.id}"
    assert includes(data(await tenant.api.get(path)), {"accountId": "main", "lastMessage": None})

    answer = await tenant.api.put(path, json={"contactId": 42})

    assert includes(data(answer), {"contactId": "42", "status": "open", "accountId": None})
    unknown = {"contactId": "c", "accountId": "other", "number": fresh_number()}
    assert refusal(await tenant.api.put(path, json=unknown)) == (404, "accountNotFound")
    assert data(await tenant.api.get("/tickets"))["results"] == [data(answer)]
    data(await tenant.api.delete(path))
    assert refusal(await tenant.api.get(path)) == (404, "ticketNotFound")
    assert refusal(await create(tenant.api, ticket)) == (404, "ticketNotFound")
    assert data(await tenant.api.get("/tickets"))["meta"]["total"] == 0


async def test_an_instance_belongs_to_one_account_of_the_installation(stack, tenant, make_tenant):
    other, account = await make_tenant(stack), await tenant.account()
    binding = {"instance": account.instance, "ownerUserId": "agent"}
    for client, name in [(tenant.api, "second"), (other.api, "main")]:
        answer = await client.put(f"/whatsapp/accounts/{name}", json=binding)
        assert refusal(answer) == (409, "instanceTaken")
    data(await tenant.api.put("/whatsapp/accounts/main", json=binding))

    data(await tenant.api.delete("/whatsapp/accounts/main"))
    answers = await asyncio.gather(
        *(
            it.api.put(f"/whatsapp/accounts/{n}", json=binding)
            for it in (tenant, other)
            for n in "ab"
        )
    )

    assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409]


@pytest.mark.parametrize(
    ("change", "chat_reason", "note_reason"),
    [
        ({}, None, None),
        ({"status": "resolved"}, "ticket_resolved", "ticket_resolved"),
        (None, "ticket_deleted", "ticket_deleted"),
        ({"contactId": "another"}, "recipient_changed", None),
        ({"number": "5521999990000"}, "recipient_changed", None),
        ({"number": "(11) 99999-0000"}, None, None),
        ({"accountId": None, "number": None}, "recipient_changed", None),
    ],
)
async def test_a_ticket_change_cancels_there_and_then_what_it_would_misdirect(
    tenant, change, chat_reason, note_reason
):
    fields = {"contactId": "contact", "number": "5511999990000"}
    account, colleague = await tenant.account(), tenant.client("colleague")
    ticket, other = [await tenant.ticket(account, **fields) for _ in range(2)]
    chat = data(await create(colleague, ticket))
    note = data(await create(tenant.api, ticket, messageType="note"))
    elsewhere = data(await create(tenant.api, other))

    path = f"/tickets/{ticket.id}"
    if change is None:
        data(await tenant.api.delete(path))
    else:
        data(await tenant.api.put(path, json=fields | {"accountId": "main"} | change))

    assert (await reread(colleague, chat))["cancelReason"] == chat_reason
    assert (await reread(tenant.api, note))["cancelReason"] == note_reason
    assert await reread(tenant.api, elsewhere) == elsewhere


async def test_resolving_cancels_nothing_under_the_policy_send(tenant):
    await tenant.configure(scheduledMessages={"onTicketResolved": "send"})
    ticket = await tenant.ticket()
    record = data(await create(tenant.api, ticket))
    await tenant.ticket(id=ticket.id, status="resolved")
    await bring_forward(tenant.api, record)
    assert (await ended(tenant.api, record))["status"] == "sent"


async def test_a_bulk_cancel_of_over_500_is_whole_when_it_answers_and_spares_what_follows(tenant):
    count, socket = 520, await tenant.listen()
    await tenant.configure(
        scheduledMessages={"maxPendingPerTicket": count, "maxPendingPerAgent": count}
    )
    ticket = await tenant.ticket()
    request = {"userId": "agent", "ticketId": ticket.id, "body": "Hi", "messageType": "note"}
    request["scheduledAt"] = in_seconds(HOUR)
    await tenant.command("ScheduleMessage", request)
    await asyncio.gather(*(tenant.command("ScheduleMessage", request) for _ in range(count - 1)))
    await eventually(lambda: len(socket.named("scheduled_message_created")) == count)

    await tenant.ticket(id=ticket.id, status="resolved")

    reasons = [record["cancelReason"] for record in await on_ticket(tenant.api, ticket.id)]
    assert reasons == ["ticket_resolved"] * count
    await tenant.ticket(id=ticket.id)
    later = data(await create(tenant.api, ticket))
    await bring_forward(tenant.api, later)
    await socket.wait_for("scheduled_message_sent", id=later["_id"])
    told = socket.named("scheduled_message_cancelled", reason="ticket_resolved")
    assert len({frame["data"]["id"] for frame in told}) == len(told) == count


@pytest.mark.parametrize(("change", "chat_reason"), [("delete", "account_removed"), ("give", None)])
async def test_deleting_an_account_cancels_all_on_it_and_giving_it_away_its_jobs(
    tenant, change, chat_reason
):
    account, socket = await tenant.account(), await tenant.listen()
    ticket = await tenant.ticket(account)
    chat = data(await create(tenant.api, ticket))
    note = data(await create(tenant.api, ticket, messageType="note"))
    job = await tenant.enqueue(send_at=in_seconds(HOUR))

    if change == "delete":
        data(await tenant.api.delete("/whatsapp/accounts/main"))
    else:
        binding = {"instance": account.instance, "ownerUserId": "heir"}
        data(await tenant.api.put("/whatsapp/accounts/main", json=binding))
        assert data(await tenant.client("heir").get("/whatsapp/queue"))["results"] == []

    assert (await reread(tenant.api, chat))["cancelReason"] == chat_reason
    assert (await reread(tenant.api, note))["status"] == "pending"
    job = data(await tenant.api.get(f"/whatsapp/queue/{job['id']}"))
    assert (job["status"], job["cancel_reason"]) == ("cancelled", "account_removed")
    await socket.first(lambda frame: frame["event"].startswith("whatsapp_"), "news", 20)
    assert refusal(await tenant.api.get("/whatsapp/queue")) == (404, "accountNotFound")


async def test_of_many_tenants_that_bind_one_instance_at_once_one_gets_it(stack, make_tenant):
    tenants = [await make_tenant(stack) for _ in range(6)]
    binding = {"instance": tenants[0].id, "ownerUserId": "agent"}
    answers = await asyncio.gather(
        *(it.api.put("/whatsapp/accounts/a", json=binding) for it in tenants)
    )
    assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409, 409, 409]
