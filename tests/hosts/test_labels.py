"""A message's `reference` and `metadata` come back on its record and on each of its events."""

import json

import pytest

from tests.campaigns.queues import CAMPAIGNS
from tests.replies.webhooks import deliver, inbound, receipt
from tests.support.feed import Feed, whole_feed
from tests.support.files import OGG, encoded
from tests.support.tenant import data, fresh_number, in_seconds, refusal

METADATA = {"z": [1.5, None, 2**70], "a": {"_unknown": {"nul": "\x00"}}, "é": "\t\n"}
LABELS = {"reference": "order 1042", "metadata": METADATA}
SEND = "/whatsapp/send-message"


def labels_of(record):
    return {name: record[name] for name in LABELS}


async def test_each_kind_of_message_has_them_on_its_record_and_its_events(queue):
    tenant, kafka = queue.tenant, await queue.tenant.events()
    ticket, number = await tenant.ticket(queue.account), {"number": fresh_number()}
    job = await tenant.enqueue(**LABELS)
    audio = await queue.post("/whatsapp/send-audio", audio=encoded(OGG), **number, **LABELS)
    chat = await tenant.schedule(ticket, after=3600, **LABELS)
    soon = {"body": "Edited", "scheduledAt": in_seconds(0.5)}
    edited = data(await queue.api.patch(f"/scheduled-messages/update/{chat['_id']}", json=soon))
    note = await tenant.schedule(ticket, messageType="note", **LABELS)
    command = {"userId": "agent", **LABELS}
    await tenant.command("EnqueueMessage", {"id": "a", "message": "Hi", **number, **command})
    later = {"id": "b", "ticketId": ticket.id, "body": "Hi", "scheduledAt": in_seconds(3600)}
    await tenant.command("ScheduleMessage", later | command)
    await tenant.command("CancelMessage", {"userId": "agent", "id": "b"})
    row = f"{(await queue.campaign(1, **LABELS))['id']}-1"
    sent = await queue.job(job, status="sent")
    await deliver(queue, receipt(sent, "READ"), inbound(sent["number"], "Thanks"))

    ids = [job["id"], audio["id"], chat["_id"], note["_id"], "a", row]
    for id in ids:
        await kafka.wait_for("MessageSent", subject=id)
    await kafka.wait_for("MessageCancelled", subject="b")
    await kafka.wait_for("MessageReplied", subject=job["id"])
    records = [await queue.get(f"/messages/{id}") for id in (*ids, "b")]
    history = await queue.get(f"/messages/{chat['_id']}/history")
    theirs = [
        it for it in kafka.received + await whole_feed(tenant) if it["subject"] in (*ids, "b")
    ]

    assert {it["type"] for it in theirs} >= {"TicketMessageCreated", "MessageEdited", "MessageRead"}
    shown = [job, audio, chat, edited, note, sent, *records]
    for it in shown + [event["data"] for event in theirs + history["results"]]:
        assert json.dumps(labels_of(it)) == json.dumps(LABELS), it


async def test_a_series_hands_them_to_its_next_occurrence(queue):
    await queue.tenant.enqueue(recurrence={"every": "day"}, **LABELS)
    assert len(await Feed(queue.tenant).has("MessageScheduled", 2, **LABELS)) == 2


@pytest.mark.parametrize(
    ("body", "field", "reason"),
    [
        ('"reference": "%s"' % ("r" * 256), "reference", "tooLong"),
        ('"reference": "a\\u0000"', "reference", "notText"),
        ('"metadata": [1]', "metadata", "wrongType"),
        ('"metadata": {"a": "%s"}' % ("é" * 1021), "metadata", "tooLong"),
        ('"metadata": {"a": %s}' % ("[" * 40 + "]" * 40), "metadata", "tooDeep"),
        ('"metadata": {"a": 1e999}', "metadata", "invalidValue"),
    ],
    ids=lambda it: it[:24],
)
async def test_one_that_cannot_be_kept_is_refused_by_name(queue, body, field, reason):
    content = f'{{"number": "{fresh_number()}", "message": "Hi", {body}}}'
    answer = await queue.api.post(SEND, content=content)
    assert refusal(answer) == (400, "invalidRequest")
    assert (answer.json()["params"]["field"], answer.json()["reason"]) == (field, reason)


async def test_the_largest_are_taken(queue):
    largest = {"reference": "😀" * 255, "metadata": {"ab": [0] * 1020}}
    assert len(json.dumps(largest["metadata"], separators=(",", ":"))) == 2048
    assert labels_of(await queue.tenant.enqueue(**largest)) == largest


async def test_a_campaign_takes_each_rows_reference_from_a_column(queue):
    numbers = [fresh_number() for _ in range(3)]
    rows = "\n".join(map(";".join, zip(numbers, ("=A-1", "", "x" * 256), strict=True)))
    form = {"reference_column": "n pedido", "metadata": '{"batch": 7}'}
    report = data(await queue.upload(f"Pedidos de março\n\nCelular;N Pedido\n{rows}", **form))
    listed = await queue.campaign(2, reference_column="n")

    assert [(it["row"], it["reason"]) for it in report["rejected"]] == [(6, "referenceTooLong")]
    assert [it["reference"] for it in await queue.results(report)] == ["'=A-1", ""]
    [found] = (await queue.get("/messages", reference="=A-1"))["results"]
    assert (found["number"], found["metadata"]) == (numbers[0], {"batch": 7})
    assert [it["reference"] for it in await queue.results(listed)] == ["1", "2"]


async def test_a_reference_column_that_is_missing_or_doubled_is_refused(queue):
    number, body = fresh_number(), {"name": "n", "message": "Hi", "reference_column": "id"}
    body["recipients"] = [{"number": number}]
    answers = {
        "unknownReferenceColumn": await queue.upload(f"phone\n{number}", reference_column="id"),
        "ambiguousReferenceColumn": await queue.upload(
            f"phone,Id,ID\n{number},1,2", reference_column="id"
        ),
        "conflictingValues": await queue.api.post(CAMPAIGNS, json=body | {"reference": "r"}),
    }
    assert {it.json()["reason"]: it for it in answers.values()} == answers
    assert (await queue.api.post(CAMPAIGNS, json=body)).json()["reason"] == "unknownReferenceColumn"
