import asyncio
import time

import pytest

from tests.scheduled.steps import (
    at_once,
    bring_forward,
    cancel,
    create,
    ended,
    posted,
    reread,
    schedule_now,
    seconds_of,
    texts,
    update,
)
from tests.support.inbox import includes
from tests.support.tenant import data, in_seconds, refusal
from tests.support.waiting import eventually


async def test_a_chat_leaves_once_signed_and_not_early_and_joins_the_ticket(tenant, gateway):
    account = await tenant.account()
    ticket, events = await tenant.ticket(account), await tenant.events()
    author = tenant.client("ana", name="Ana Luz")
    record = await at_once(lambda it: create(author, ticket, scheduledAt=it, body="Olá 👋"), 0.7)

    sent = await ended(author, record)

    [call] = await gateway.calls(account.instance)
    assert (call.text, call.number) == ("*Ana Luz*:\nOlá 👋", f"{ticket.number}@s.whatsapp.net")
    assert includes(sent, {"status": "sent", "attemptCount": 1, "lastError": None})
    due, claimed, done = (seconds_of(sent[it]) for it in ("scheduledAt", "claimedAt", "sentAt"))
    assert due <= call.began_at
    assert due <= claimed <= done
    [message] = await posted(tenant, ticket)
    expected = {"_id": sent["sentMessageId"], "type": "chat", "body": call.text}
    assert includes(message, expected | {"authorUserId": "ana", "parentId": None})
    assert data(await tenant.api.get(f"/tickets/{ticket.id}"))["lastMessage"] == message
    created = await events.wait_for("TicketMessageCreated")
    expected = {"ticketId": ticket.id, "scheduledMessageId": record["_id"], "route": False}
    assert includes(created["data"], expected | {"message": message})
    assert refusal(await cancel(author, record)) == (404, "notPending")


async def test_a_parent_is_quoted_when_its_gateway_id_is_known(tenant, gateway):
    account = await tenant.account()
    ticket = await tenant.ticket(account)
    first = await ended(tenant.api, await schedule_now(tenant.api, ticket, signature=False))
    for parent in (first["sentMessageId"], "the-hosts-own"):
        await ended(tenant.api, await schedule_now(tenant.api, ticket, parentId=parent))

    unsigned, quoting, plain = await gateway.received(account.instance)
    assert unsigned.text == "Hello"
    assert (quoting.quoted_id, plain.quoted_id) == (unsigned.gateway_id, None)
    parents = {message["parentId"] for message in await posted(tenant, ticket)}
    assert parents == {None, first["sentMessageId"], "the-hosts-own"}


async def test_a_note_never_reaches_the_gateway_nor_waits_for_the_queue(tenant, gateway):
    account = await tenant.account(whatsapp_queue_enabled=False)
    ticket, events = await tenant.ticket(account), await tenant.events()

    sent = await ended(tenant.api, await schedule_now(tenant.api, ticket, messageType="note"))

    assert sent["status"] == "sent"
    assert seconds_of(sent["sentAt"]) >= seconds_of(sent["scheduledAt"])
    assert [(it["type"], it["body"]) for it in await posted(tenant, ticket)] == [("note", "Hello")]
    await events.wait_for("TicketMessageCreated", data={"route": False})
    assert await gateway.calls(account.instance) == []


async def test_a_chat_on_a_ticket_without_an_account_is_left_for_the_host_to_route(tenant):
    ticket, events = await tenant.ticket(), await tenant.events()
    for body in ("First", "Second"):
        sent = await ended(tenant.api, await schedule_now(tenant.api, ticket, body=body))

    message = {"_id": sent["sentMessageId"], "type": "chat"}
    await events.wait_for("TicketMessageCreated", data={"route": True, "message": message})
    [listed] = data(await tenant.api.get("/tickets"))["results"]
    assert includes(listed["lastMessage"], message)


async def test_a_held_chat_stays_pending_editable_and_cancellable(tenant, gateway):
    account = await tenant.account()
    ticket, socket = await tenant.ticket(account), await tenant.listen()
    data(await tenant.api.post("/whatsapp/queue/pause"))
    dropped, kept = [await schedule_now(tenant.api, ticket, signature=False) for _ in range(2)]
    held = {"_id": kept["_id"], "status": "pending", "attemptCount": 0, "blockedBy": "manual"}
    await socket.wait_for("scheduled_message_updated", item=held)

    data(await update(tenant.api, kept, body="The last word"))
    data(await cancel(tenant.api, dropped))
    data(await tenant.api.post("/whatsapp/queue/resume"))

    assert includes(await ended(tenant.api, kept), {"status": "sent", "attemptCount": 1})
    assert await texts(gateway, account) == ["The last word"]


async def test_a_message_that_was_postponed_does_not_leave_at_its_old_time(tenant, gateway):
    account = await tenant.account(whatsapp_queue_enabled=False)
    ticket = await tenant.ticket(account)
    record = await schedule_now(tenant.api, ticket)
    moved = await at_once(lambda it: update(tenant.api, record, scheduledAt=it), 0.8)
    data(await tenant.api.patch("/whatsapp/settings", json={"whatsapp_queue_enabled": True}))

    await ended(tenant.api, record)

    [call] = await gateway.calls(account.instance)
    assert call.began_at >= seconds_of(moved["scheduledAt"])


@pytest.mark.parametrize("whatsapp", [True, False], ids=["whatsapp", "plain"])
async def test_the_present_state_decides_at_the_claim_in_order(
    stack, make_tenant, gateway, whatsapp
):
    async def outcome(*, resolved=False, inactive=False, **rules):
        tenant = await make_tenant(stack)
        account = await tenant.account() if whatsapp else None
        # Resolved beforehand, so that only the claim can act on it.
        ticket = await tenant.ticket(account, status="resolved" if resolved else "open")
        record = data(await create(tenant.api, ticket))
        data(await tenant.api.put("/users/agent", json={"username": "a", "active": not inactive}))
        await tenant.configure(scheduledMessages=rules)
        await bring_forward(tenant.api, record)
        record = await ended(tenant.api, record)
        if account:
            assert len(await gateway.calls(account.instance)) == (record["status"] == "sent")
        messages = await posted(tenant, ticket)
        return record["cancelReason"], [(it["type"], it["body"]) for it in messages]

    off, resolved, inactive, worded, lenient = await asyncio.gather(
        outcome(resolved=True, inactive=True, enabled=False),
        outcome(resolved=True, inactive=True),
        outcome(resolved=True, inactive=True, onTicketResolved="send"),
        outcome(inactive=True, cancelledSystemMessage="Not sent"),
        outcome(resolved=True, inactive=True, onTicketResolved="send", onOwnerInactive="send"),
    )

    assert off == ("feature_disabled", [])
    assert resolved == ("ticket_resolved", [])
    reason, [(kind, default_text)] = inactive
    assert (reason, kind) == ("owner_inactive", "system")
    assert default_text not in ("", "Hello")
    assert worded == ("owner_inactive", [("system", "Not sent")])
    assert lenient == (None, [("chat", "*agent*:\nHello")])


async def test_a_cancel_that_races_the_send_has_one_winner_and_its_answer_tells_which(
    tenant, gateway
):
    async def race(index, offset):
        account = await tenant.account(f"account-{index}")
        ticket = await tenant.ticket(account)
        record = await at_once(lambda it: create(tenant.api, ticket, scheduledAt=it), 0.6)
        await asyncio.sleep(seconds_of(record["scheduledAt"]) + offset - time.time())
        answer = await cancel(tenant.api, record)
        return account, answer, (await ended(tenant.api, record))["status"]

    offsets = [-0.3, *(n / 200 for n in range(-6, 10)), 0.4]
    for account, answer, status in await asyncio.gather(*map(race, range(99), offsets)):
        calls = len(await gateway.calls(account.instance))
        assert (answer.status_code, status, calls) in [(200, "cancelled", 0), (404, "sent", 1)]


async def test_a_claimed_message_can_no_longer_be_edited_or_cancelled(tenant, gateway):
    account = await tenant.account()
    await gateway.fault("late", account.instance, seconds=0.5)
    record = await schedule_now(tenant.api, await tenant.ticket(account))
    await eventually(lambda: gateway.calls(account.instance))

    assert refusal(await cancel(tenant.api, record)) == (404, "notPending")
    assert refusal(await update(tenant.api, record, body="Late")) == (404, "notPending")
    assert (await ended(tenant.api, record))["status"] == "sent"


async def test_a_send_gets_three_attempts_with_a_doubling_wait_then_fails_until_retried(
    tenant, gateway
):
    account = await tenant.account()
    ticket, socket = await tenant.ticket(account), await tenant.listen()
    await gateway.fault("server_error", account.instance, times=3)

    failed = await ended(tenant.api, await schedule_now(tenant.api, ticket))

    assert includes(failed, {"status": "failed", "attemptCount": 3, "unconfirmed": False})
    first, second, third = await gateway.calls(account.instance)
    assert second.began_at - first.ended_at >= 0.3
    assert third.began_at - second.ended_at >= 0.6
    frame = await socket.wait_for("scheduled_message_failed", id=failed["_id"], ticketId=ticket.id)
    assert frame["data"]["error"] == failed["lastError"] != ""
    assert await posted(tenant, ticket) == []

    path = f"/scheduled-messages/retry/{failed['_id']}"
    assert data(await tenant.api.post(path))["status"] == "pending"
    await socket.wait_for("scheduled_message_sent", id=failed["_id"])
    assert (await reread(tenant.api, failed))["lastError"] is None
    assert refusal(await tenant.api.post(path)) == (404, "notFailed")
    assert len(await gateway.received(account.instance)) == 1


async def test_a_number_that_is_not_on_whatsapp_fails_at_once(tenant, gateway):
    ticket = await tenant.ticket(await tenant.account())
    await gateway.not_on_whatsapp(ticket.number)

    failed = await ended(tenant.api, await schedule_now(tenant.api, ticket))

    assert includes(failed, {"status": "failed", "attemptCount": 1, "unconfirmed": False})
    assert "WhatsApp" in failed["lastError"]


async def test_what_was_said_to_an_earlier_contact_is_not_quoted_to_the_next(tenant, gateway):
    account = await tenant.account()
    ticket = await tenant.ticket(account)
    first = await ended(tenant.api, await schedule_now(tenant.api, ticket))
    await tenant.ticket(account, id=ticket.id)

    await ended(tenant.api, await schedule_now(tenant.api, ticket, parentId=first["sentMessageId"]))

    assert [call.quoted_id for call in await gateway.received(account.instance)] == [None, None]


async def test_chats_of_one_instant_are_posted_in_the_order_of_their_creation(tenant):
    ticket, events = await tenant.ticket(), await tenant.events()
    chat = {"userId": "agent", "ticketId": ticket.id, "scheduledAt": in_seconds(2)}
    for own_id in "cba":
        await tenant.command("ScheduleMessage", chat | {"id": own_id, "body": own_id})

    await events.wait_for("TicketMessageCreated", subject="a")
    created = events.named("TicketMessageCreated")
    assert [it["data"]["scheduledMessageId"] for it in created] == ["c", "b", "a"]
