import asyncio
import json
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

from recado.contracts.events import EVENTS
from tests.support.files import OGG, encoded
from tests.support.inbox import includes
from tests.support.tenant import data, fresh_number, in_seconds
from tests.support.topics import command, read_topic

EXAMPLE = Path(__file__).parents[2] / "examples" / "publish_commands.py"
HOUR = 3600


def chat(ticket_id, **fields):
    request = {"userId": "agent", "ticketId": ticket_id, "body": "Hello", "messageType": "chat"}
    return request | {"scheduledAt": in_seconds(HOUR), **fields}


def job(**fields):
    return {"userId": "agent", "number": fresh_number(), "message": "Hello", **fields}


async def test_the_example_schedules_edits_and_cancels_without_recados_code(stack, tenant, gateway):
    account = await tenant.account()
    ticket = await tenant.ticket(account)
    options = [f"--kafka={stack.kafka_servers}", f"--prefix={stack.topic_prefix}"]
    options += [f"--tenant={tenant.id}", f"--ticket={ticket.id}", "--seconds=2"]

    run = await asyncio.to_thread(
        subprocess.run,
        [sys.executable, EXAMPLE, *options],
        capture_output=True,
        text=True,
        timeout=60,
    )

    assert run.returncode == 0, run.stderr
    assert [line.split()[0] for line in run.stdout.splitlines()] == [
        *("MessageScheduled", "MessageScheduled", "MessageEdited", "MessageCancelled"),
        *("SendStarted", "MessageSent"),
    ]
    assert [it.text for it in await gateway.calls(account.instance)] == ["*agent*:\nSee you at 10."]
    assert "import recado" not in EXAMPLE.read_text()
    assert "from recado" not in EXAMPLE.read_text()


async def test_commands_alone_set_up_a_tenant_and_send_every_type(stack, make_tenant, gateway):
    tenant = await make_tenant(stack, configured=False)
    events, instance = await tenant.events(), f"instance-of-{tenant.id}"
    mine = {"userId": "agent", "account_id": "main"}
    picture = {"media": "AAAA", "media_type": "image", "caption": "Look"}
    commands = [
        (
            "UpdateSettings",
            {"defaultCountry": "BR", "scheduledMessages": {"minLeadTimeMinutes": 0}},
        ),
        ("UpsertUser", {"id": "agent", "username": "ana", "firstName": "Ana"}),
        ("UpsertAccount", {"id": "main", "instance": instance, "ownerUserId": "agent"}),
        ("UpdateSettings", mine | {"whatsapp_delay_min": 0, "whatsapp_delay_max": 0}),
        (
            "UpsertTicket",
            {"id": 7, "contactId": 8, "accountId": "main", "number": "(51) 99999-0000"},
        ),
        ("PauseQueue", {"userId": "agent"}),
        ("EnqueueMessage", job(message="Text")),
        ("EnqueueMessage", job(id="dropped")),
        ("EnqueueMessage", mine | {"type": "media", "number": fresh_number()} | picture),
        (
            "EnqueueMessage",
            mine | {"type": "audio", "number": fresh_number(), "audio": encoded(OGG)},
        ),
        ("CancelMessage", {"userId": "agent", "id": "dropped"}),
        ("ScheduleMessage", chat(7, id="soon")),
        ("ScheduleMessage", chat(7, id="late")),
        ("ResumeQueue", mine),
    ]
    ids = [await tenant.command(*it) for it in commands]
    await events.wait_for("QueueResumed", causationid=ids[-1])
    await tenant.command(
        "EditMessage", {"userId": "agent", "id": "soon", "scheduledAt": in_seconds(1)}
    )
    await events.wait_for("MessageSent", subject="soon")
    deletion = await tenant.command("DeleteTicket", {"id": 7})

    await events.wait_for(
        "MessageCancelled", subject="late", causationid=deletion, data={"reason": "ticket_deleted"}
    )
    assert events.named("CommandRejected") == []
    assert events.named("QueuePaused", causationid=ids[5], subject="main")
    calls = await gateway.calls(instance)
    sent = [("text", "Text"), ("image", "Look"), ("audio", ""), ("text", "*Ana*:\nHello")]
    assert sorted((call.type, call.text) for call in calls) == sorted(sent)
    assert "5551999990000@s.whatsapp.net" in [call.number for call in calls]


async def test_a_command_is_applied_once_for_its_tenant_source_and_id(
    stack, tenant, make_tenant, gateway
):
    other = await make_tenant(stack)
    account, _ = await tenant.account(), await other.account()
    events, others_events = await tenant.events(), await other.events()

    for key in "abc":
        await tenant.command("EnqueueMessage", job(message="Once"), id="c1", key=key)
        await tenant.command("CancelMessage", {"userId": "agent", "id": "none"}, id="c2", key=key)
    await other.command("EnqueueMessage", job(), id="c1")
    for key in "abc":
        await tenant.command(
            "EnqueueMessage", job(message=key, id=key), id="c1", source=key, key=key
        )

    for key in "abc":
        await events.wait_for("MessageSent", subject=key)
    await others_events.wait_for("MessageSent")
    assert sorted(it.text for it in await gateway.calls(account.instance)) == ["Once", *"abc"]
    assert len(events.named("CommandRejected")) == 1


async def test_a_refused_command_is_rejected_with_the_rest_code(tenant, gateway):
    account = await tenant.account()
    ticket, events, socket = await tenant.ticket(), await tenant.events(), await tenant.listen()
    await gateway.disconnect(account.instance)
    await tenant.command("ScheduleMessage", chat(ticket.id, id="mine"))
    cases = [
        ("ScheduleMessage", chat(ticket.id, id="mine"), "idTaken"),
        ("EnqueueMessage", job(id="mine"), "idTaken"),
        ("ScheduleMessage", chat("unknown", id="lost"), "ticketNotFound"),
        ("ScheduleMessage", chat(ticket.id, scheduledAt=in_seconds(-60)), "dateInPast"),
        ("ScheduleMessage", chat(ticket.id, body="a\x00"), "invalidRequest"),
        ("ScheduleMessage", chat(ticket.id, userId=None), "invalidRequest"),
        ("ScheduleMessage", None, "invalidRequest"),
        ("EditMessage", {"userId": "colleague", "id": "mine", "body": "Mine now"}, "notPending"),
        ("CancelMessage", {"userId": "colleague", "id": "mine"}, "notPending"),
        ("EnqueueMessage", job(number="12"), "invalidNumber"),
        ("EnqueueMessage", job(type="sticker"), "invalidRequest"),
        (
            "EnqueueMessage",
            {
                "userId": "agent",
                "number": "+12025550101",
                "type": "audio",
                "audio": "ftp://files.example/a",
            },
            "mediaUrlNotAllowed",
        ),
        ("EnqueueMessage", job(userId="colleague", account_id="main"), "accountNotFound"),
        ("PauseQueue", {"userId": "colleague", "account_id": "main"}, "accountNotFound"),
        ("ResumeQueue", {"userId": "agent"}, "notConnected"),
        ("UpdateSettings", {"timezone": "Mars/Base"}, "invalidRequest"),
        ("UpdateSettings", {"userId": "colleague", "account_id": "main"}, "accountNotFound"),
        ("UpsertUser", {"id": "agent"}, "invalidRequest"),
        (
            "UpsertTicket",
            {"id": 1, "contactId": 1, "accountId": 1, "number": fresh_number()},
            "accountNotFound",
        ),
        ("DeleteTicket", {"id": "unknown"}, "ticketNotFound"),
        (
            "UpsertAccount",
            {"id": "b", "instance": account.instance, "ownerUserId": "b"},
            "instanceTaken",
        ),
    ]

    ids = [await tenant.command(type, body) for type, body, _ in cases]

    rejections = [await events.wait_for("CommandRejected", causationid=id) for id in ids]
    assert [it["data"]["message"] for it in rejections] == [code for *_, code in cases]
    assert [it["data"]["commandId"] for it in rejections] == ids
    frame = await socket.wait_for("command_rejected", commandId=ids[2])
    detail = rejections[2]["data"]["detail"]
    assert includes(frame["data"], {"id": "lost", "message": "ticketNotFound", "detail": detail})
    [record] = data(await tenant.api.get("/scheduled-messages/mine"))["results"]
    assert includes(record, {"_id": "mine", "body": "Hello", "status": "pending"})


async def test_a_queues_setting_without_its_account_names_the_missing_field(tenant):
    events = await tenant.events()
    await tenant.command("UpdateSettings", {"userId": "agent", "whatsapp_delay_min": 0})
    assert "account_id" in (await events.wait_for("CommandRejected"))["data"]["detail"]


async def test_a_text_cut_through_an_emoji_is_rejected_to_its_author(tenant):
    await tenant.account()
    events = await tenant.events()
    id = await tenant.command("EnqueueMessage", job(message="Hello \ud83d"))
    await events.wait_for("CommandRejected", data={"commandId": id, "message": "invalidRequest"})


async def test_what_cannot_be_read_goes_to_dead_letters_and_blocks_nothing(stack, tenant):
    await tenant.account()
    events, key = await tenant.events(), tenant.id.encode()
    unknown = json.dumps(command(tenant.id, "LaunchRocket", {})).encode()
    nameless = json.dumps(command("", "EnqueueMessage", job())).encode()
    unreadable = [b"\xff garbage", b"", None, b"[]", unknown, nameless]
    good = json.dumps(command(tenant.id, "EnqueueMessage", job(id="behind"))).encode()

    async with read_topic(stack, "dead-letters") as dead_letters, asyncio.timeout(30):
        await tenant.command("UpsertUser", {"id": "agent", "username": "ana"})
        await asyncio.gather(
            *(tenant.publish(it, key=key, headers=[("own", b"1")]) for it in [*unreadable, good])
        )
        letters = [await dead_letters.getone() for _ in unreadable]

    letters.sort(key=lambda letter: int(dict(letter.headers)["recado-offset"]))
    assert [(letter.key, letter.value) for letter in letters] == [(key, it) for it in unreadable]
    headers = [dict(letter.headers) for letter in letters]
    first = int(headers[0]["recado-offset"])
    for offset, found in enumerate(headers, first):
        origin = {"recado-topic": f"{stack.topic_prefix}commands".encode(), "own": b"1"}
        assert includes(found, origin | {"recado-offset": b"%d" % offset})
        assert found["recado-reason"]
        assert found["recado-partition"].isdigit()
    await events.wait_for("MessageSent", subject="behind")


async def test_lead_time_is_judged_by_the_records_timestamp(tenant):
    await tenant.configure(scheduledMessages={"minLeadTimeMinutes": 5})
    ticket, events = await tenant.ticket(), await tenant.events()
    for id, age in [("in-time", 400), ("too-late", 100)]:
        event = command(
            tenant.id, "ScheduleMessage", chat(ticket.id, id=id, scheduledAt=in_seconds(-10))
        )
        await tenant.publish(
            json.dumps(event).encode(), timestamp_ms=int((time.time() - age) * 1000)
        )

    await events.wait_for("MessageSent", subject="in-time")
    await events.wait_for("CommandRejected", data={"id": "too-late", "message": "leadTimeTooShort"})


async def test_events_are_cloudevents_keyed_by_room_and_in_order(stack, tenant):
    ticket = await tenant.ticket(await tenant.account())
    async with (
        read_topic(stack, "events") as events,
        read_topic(stack, "send-due") as offers,
        asyncio.timeout(30),
    ):
        await tenant.command("EnqueueMessage", job(id="job"))
        request = chat(ticket.id, id="chat", userId="ana", scheduledAt=in_seconds(1))
        await tenant.command("ScheduleMessage", request, id="cause")
        found = {}
        while (
            sum(it["type"] in ("MessageSent", "TicketMessageCreated") for it in found.values()) < 3
        ):
            record = await events.getone()
            if (event := json.loads(record.value))["tenantid"] == tenant.id:
                found[event["id"]] = event | {"key": record.key.decode()}
        while tenant.id.encode() not in (offer := await offers.getone()).key:
            pass

    for event in found.values():
        assert (event["specversion"], bool(event["source"])) == ("1.0", True)
        assert datetime.fromisoformat(event["time"]).tzname() == "UTC"
        assert event["key"] == f"{tenant.id}:user:{EVENTS[event['type']](**event['data']).user_id}"
    life = ["MessageScheduled", "SendStarted", "MessageSent"]
    for subject, user, origin, types in [
        ("chat", "ana", "scheduled", [*life, "TicketMessageCreated"]),
        ("job", "agent", "job", life),
    ]:
        own = [event for event in found.values() if event["subject"] == subject]
        assert [event["type"] for event in own] == types
        assert {event["key"] for event in own} == {f"{tenant.id}:user:{user}"}
        assert {event["data"]["origin"] for event in own[:3]} == {origin}
    assert [it["type"] for it in found.values() if it.get("causationid") == "cause"] == life[:1]
    expected = {"specversion": "1.0", "type": "SendDue", "tenantid": tenant.id, "subject": "main"}
    assert includes(json.loads(offer.value), expected)
    assert {"id", "source", "time", "data"} <= json.loads(offer.value).keys()
