"""What the running services really publish and accept matches the AsyncAPI document."""

import json
from contextlib import aclosing

import pytest
from jsonschema import Draft7Validator, ValidationError

from recado.cli.asyncapi import document
from tests.support.inbox import Inbox
from tests.support.tenant import data, fresh_number, in_seconds
from tests.support.topics import command, read_topic
from tests.support.waiting import eventually

DOCUMENT = document()
# Clients must allow for new fields, but recado must document all that it sends.
for _schema in DOCUMENT["components"]["schemas"].values():
    _schema.setdefault("additionalProperties", False)
del DOCUMENT["components"]["schemas"]["CommandEnvelope"]["additionalProperties"]


def check(channel, name, value, part="payload"):
    schema = DOCUMENT["channels"][channel]["messages"][name][part]
    Draft7Validator({**schema, "components": DOCUMENT["components"]}).validate(value)


async def send_commands(tenant, *commands):
    for type, fields in commands:
        check("commands", type, command(tenant.id, type, fields))
        await tenant.command(type, fields)


async def live_through_everything(tenant, gateway, socket):
    instance, number, unknown = tenant.id, fresh_number(), fresh_number()
    await gateway.not_on_whatsapp(unknown)
    agent, later = {"userId": "agent"}, in_seconds(3600)
    account = {**agent, "account_id": "main"}
    chat = {**agent, "ticketId": "t", "body": "Hi"}
    media = {"type": "media", "media": "aGk=", "media_type": "image"}
    await send_commands(
        tenant,
        ("UpsertAccount", {"id": "main", "instance": instance, "ownerUserId": "agent"}),
        ("UpsertUser", {"id": "agent", "username": "ana"}),
        ("UpdateSettings", {"scheduledMessages": {"maxHorizonDays": 30}}),
        ("UpdateSettings", {**account, "whatsapp_delay_min": 0, "whatsapp_delay_max": 0}),
        ("UpsertTicket", {"id": "t", "contactId": 7, "accountId": "main", "number": number}),
        ("UpsertTicket", {"id": "u", "contactId": 8, "accountId": "main", "number": unknown}),
        ("PauseQueue", account),
        ("ResumeQueue", account),
        ("ScheduleMessage", {**chat, "scheduledAt": in_seconds(2), "recurrence": {"every": "day"}}),
        ("ScheduleMessage", {**chat, "ticketId": "u", "scheduledAt": in_seconds(2)}),
        ("ScheduleMessage", {**chat, "id": "m", "scheduledAt": later}),
        ("EditMessage", {**agent, "id": "m", "body": "Hey"}),
        ("CancelMessage", {**agent, "id": "m"}),
        ("CancelMessage", {**agent, "id": "m"}),
        ("EnqueueMessage", {**agent, "id": "j", "number": number, **media}),
        ("EnqueueMessage", {**agent, "id": "f", "number": unknown, "message": "Hi"}),
    )
    await socket.wait_for("scheduled_message_sent", timeout=60)
    await socket.wait_for("scheduled_message_failed")
    await socket.wait_for("whatsapp_job_updated", id="f", status="failed")
    api = tenant.api
    sent = data(await api.get("/whatsapp/queue/j"))
    await gateway.receipt(instance, sent["gateway_message_id"])
    data(await api.post("/whatsapp/queue/f/retry"))
    rows = {"name": "n", "message": "Hi", "recipients": [{"number": number}], "send_at": later}
    campaign = data(await api.post("/whatsapp/campaigns", json=rows))
    for action in ("pause", "resume", "cancel"):
        data(await api.post(f"/whatsapp/campaigns/{campaign['id']}/{action}"))
    for method in ("PUT", "DELETE"):
        data(await api.request(method, f"/whatsapp/opt-outs/{number}"))
    await gateway.disconnect(instance)
    await socket.wait_for("notification", item={"type": "whatsapp_disconnected"})
    await gateway.connect(instance)
    await socket.wait_for("whatsapp_queue_resumed", reason="disconnected")
    await gateway.disconnect(instance)
    await socket.wait_for("notification_renewed")
    await send_commands(tenant, ("DeleteTicket", {"id": "t"}))
    await socket.wait_for("scheduled_message_cancelled", reason="ticket_deleted")
    data(await api.delete("/whatsapp/accounts/main"))


async def test_real_events_offers_and_frames_match_their_schemas(stack, tenant, gateway):
    events, socket = await tenant.events(), await tenant.listen()
    async with read_topic(stack, "send-due") as topic, aclosing(Inbox(topic)) as offers:
        await live_through_everything(tenant, gateway, socket)
        await events.wait_for("AccountRemoved")
        await eventually(lambda: offers.received)
    ahead = await tenant.listen(after=10**6)
    frames = [socket.ready, await ahead.wait_for("resync"), *socket.received]

    for frame in frames:
        check("socket", frame["event"], frame)
    for event in events.received:
        check("events", event["type"], event)
    for offer in offers.received:
        check("send-due", "SendDue", json.loads(offer.value))
    documented = DOCUMENT["channels"]["socket"]["messages"].keys() - {"hello"}
    assert {frame["event"] for frame in frames} == documented
    assert len({event["type"] for event in events.received}) >= 22

    sent = events.named("MessageSent")[0]
    for wrong in ({"id": 7}, {"undocumented": 1}):
        with pytest.raises(ValidationError):
            check("events", "MessageSent", sent | {"data": sent["data"] | wrong})


async def test_a_dead_letter_has_the_documented_headers(stack, tenant):
    async with read_topic(stack, "dead-letters") as topic, aclosing(Inbox(topic)) as dead:
        await tenant.publish(tenant.id.encode())
        letter = await dead.first(lambda it: it.value == tenant.id.encode(), "dead letter", 30)
    check("dead-letters", "DeadLetter", {k: v.decode() for k, v in letter.headers}, "headers")
