"""A bad command is rejected or set aside, and never holds up those behind it."""

import json
from contextlib import aclosing

from tests.bad_input.damage import some_variants, variants
from tests.support.inbox import Inbox
from tests.support.tenant import fresh_number, in_seconds
from tests.support.topics import command, commands_handled, read_topic


def good_commands(tenant):
    agent, number = {"userId": "agent"}, fresh_number()
    schedule = {"ticketId": "t", "body": "Hi", "scheduledAt": in_seconds(3600)}
    media = {"type": "media", "media": "aGk=", "media_type": "image"}
    return [
        ("UpsertUser", {"id": "u", "username": "ana", "active": True}),
        ("ScheduleMessage", {**agent, **schedule, "id": "m", "recurrence": {"every": "day"}}),
        ("EditMessage", {**agent, "id": "m", "body": "Hey", "scheduledAt": in_seconds(4000)}),
        ("CancelMessage", {**agent, "id": "m"}),
        ("EnqueueMessage", {**agent, "number": number, "message": "Hi", "account_id": "main"}),
        ("EnqueueMessage", {**agent, "number": number, "send_at": in_seconds(3600), **media}),
        ("PauseQueue", {**agent, "account_id": "main"}),
        ("ResumeQueue", {**agent, "id": "main"}),
        ("UpdateSettings", {**agent, "account_id": "main", "whatsapp_delay_max": 1}),
        ("UpdateSettings", {"timezone": "UTC", "scheduledMessages": {"maxHorizonDays": 9}}),
        ("UpsertTicket", {"id": "t", "contactId": "c", "accountId": "main", "number": number}),
        ("DeleteTicket", {"id": "t"}),
        ("UpsertAccount", {"id": "other", "instance": tenant.id, "ownerUserId": "u"}),
    ]


async def dead_letters_of(tenant, values):
    """Publishes the values, and returns the reason given for each that was set aside."""
    key, events = tenant.id.encode(), await tenant.events()
    async with read_topic(tenant.stack, "dead-letters") as topic, aclosing(Inbox(topic)) as dead:
        for value in values:
            published = await tenant.publish(value, key=key)
        last = await tenant.command("CancelMessage", {"userId": "agent", "id": "unknown"})
        await events.wait_for("CommandRejected", causationid=last, timeout=90)
        # A record with a damaged tenant is in a lane of its own, which the last command can pass.
        await commands_handled(tenant.stack, through=published)
        await tenant.publish(b"the end", key=key)
        await dead.first(lambda record: record.value == b"the end", "last dead letter", 30)
    return {
        record.value: dict(record.headers)["recado-reason"].decode()
        for record in dead.received
        if record.key == key and record.value != b"the end"
    }


async def test_a_readable_command_with_bad_data_is_never_a_dead_letter(tenant, thoroughness):
    await tenant.ticket(await tenant.account(whatsapp_queue_enabled=False), id="t")
    values = [
        json.dumps(command(tenant.id, type, data)).encode()
        for type, good in good_commands(tenant)
        for data in (*some_variants(good, 25 * thoroughness), None, [], "text", good)
    ]
    # With half a surrogate pair, it is not JSON that any field can be read from.
    readable = [value for value in values if b'\\ud83d"' not in value]
    dead = await dead_letters_of(tenant, readable)
    assert not {value[-300:]: reason for value, reason in dead.items()}


async def test_what_is_no_command_is_set_aside_unchanged_with_a_reason(tenant):
    good = command(tenant.id, "PauseQueue", {"userId": "agent"})
    unreadable = [None, b"", b"{", b"[]", b"\xff\xfe", b"[" * 200_000, b"\x00"] + [
        json.dumps({**good, field: value}).encode()
        for field in ("specversion", "id", "source", "type", "tenantid")
        for value in (None, "", "a\x00", "\ud83d", "x" * 300, [], 1.5)
    ]
    dead = await dead_letters_of(tenant, unreadable)
    assert dead.keys() == set(unreadable)
    assert all(dead.values())


async def test_no_damage_to_an_envelope_makes_recado_fail_on_it(tenant):
    good = command(tenant.id, "PauseQueue", None, traceparent="00-1-2-01", subject="s")
    dead = await dead_letters_of(tenant, [json.dumps(it).encode() for it in variants(good)])
    assert dead
    assert not [reason for reason in dead.values() if "could not apply" in reason]
