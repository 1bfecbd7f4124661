"""What a contact writes is tied to the message that it answers, and the host is told."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.replies.instances import hosts_queue
from tests.replies.webhooks import deliver, inbound, not_the_contact
from tests.support.feed import Feed, whole_feed
from tests.support.tenant import fresh_number


async def sent(queue, number, **fields):
    return await queue.job(await queue.tenant.enqueue(number=number, **fields), status="sent")


async def replied(queue):
    found = (await queue.get("/messages"))["results"]
    return [it["id"] for it in found if it["replied_at"]]


async def test_a_reply_marks_the_last_message_once_and_keeps_no_text(queue):
    number, socket = fresh_number(), await queue.tenant.listen()
    await sent(queue, number)
    last = await sent(queue, number)
    other = await queue.tenant.account("other", owner="bia")
    bia = queue.tenant.client("bia")
    await queue.job(await queue.tenant.enqueue(number=number, client=bia), status="sent")
    await queue.tenant.enqueue(number=number, send_at="2999-01-01T00:00")
    socket.received.clear()

    reply = inbound(number, "a private word")
    await deliver(queue, *not_the_contact(number, "No"))
    assert await replied(queue) == []
    await deliver(queue, reply, reply, inbound(number, "And more"))

    events = await whole_feed(queue.tenant)
    [told] = [it["data"] for it in events if it["type"] in ("MessageReplied", "MessageReceived")]
    assert await replied(queue) == [told["id"]] == [last["id"]]
    assert told["repliedAt"] == (await queue.job(last))["replied_at"] >= last["sent_at"]
    assert told["accountId"] != other.id
    assert "private word" not in str(events)
    await socket.wait_for("whatsapp_job_updated", id=last["id"])


async def test_a_quote_answers_the_message_that_it_quotes(queue, gateway):
    number = fresh_number()
    first, _ = await sent(queue, number), await sent(queue, number)
    anothers = (await sent(queue, fresh_number()))["gateway_message_id"]
    quote = {"extendedTextMessage": {"text": "1", "contextInfo": {"stanzaId": anothers}}}
    await deliver(queue, inbound(fresh_number(), "", message=quote))
    await gateway.inbound(queue.instance, number, "1", quoted_id=first["gateway_message_id"])
    await queue.job_with(first, "replied_at")
    assert await replied(queue) == [first["id"]]


async def test_what_was_written_before_a_send_does_not_answer_it(queue):
    await queue.tenant.configure(receiveMessages=True)
    number, began = fresh_number(), datetime.now(UTC)
    reply = inbound(number, "Hello?")
    await sent(queue, number, send_at=(began + timedelta(seconds=1.1)).isoformat())
    await deliver(queue, reply)
    await Feed(queue.tenant).has("MessageReceived", text="Hello?", inReplyTo=None)
    assert await replied(queue) == []


async def test_a_reply_to_an_unconfirmed_message_is_not_tied_to_an_earlier_one(queue, gateway):
    number = fresh_number()
    await sent(queue, number)
    await gateway.fault("reset", instance=queue.instance)
    job = await queue.job(await queue.tenant.enqueue("Other", number=number), unconfirmed=True)
    await deliver(queue, inbound(number, "1"))
    assert await replied(queue) == [job["id"]]


async def test_a_campaign_counts_each_row_that_was_answered_once(queue):
    numbers = [fresh_number() for _ in range(3)]
    campaign = await queue.campaign(numbers)
    await queue.progress(campaign, sent=3, replied=0)
    await deliver(queue, *(inbound(it, "Yes") for it in (numbers[0], numbers[0], numbers[2])))
    await queue.progress(campaign, replied=2)
    assert [bool(it["replied_at"]) for it in await queue.results(campaign)] == [True, False, True]


async def test_each_message_is_given_where_the_tenant_asks_for_that(queue):
    tenant, stranger = queue.tenant, fresh_number()
    await tenant.configure(receiveMessages=True)
    ticket, elsewhere = await tenant.ticket(queue.account), await tenant.ticket(queue.account)
    chat = await tenant.schedule(ticket, "Reply 1 to confirm", reference="visit-7")
    await queue.scheduled(chat, status="sent")
    tap = {"buttonsResponseMessage": {"selectedDisplayText": "Confirm"}}
    picture = {"imageMessage": {"caption": "My card"}}
    one = inbound(ticket.number, "1")
    await deliver(queue, one, one, inbound(ticket.number, "", message=tap))
    await deliver(queue, inbound(stranger, "", message=picture), inbound(elsewhere.number, "Hi"))

    received = [it["data"] for it in await whole_feed(tenant, type="MessageReceived")]
    fields = "number", "text", "type", "inReplyTo", "ticketId", "reference"
    assert [tuple(it[name] for name in fields) for it in received] == [
        (ticket.number, "1", "text", chat["_id"], ticket.id, "visit-7"),
        (ticket.number, "Confirm", "button", chat["_id"], ticket.id, "visit-7"),
        (stranger, "My card", "image", None, None, None),
        (elsewhere.number, "Hi", "text", None, elsewhere.id, None),
    ]
    assert {it["accountId"] for it in received} == {"main"}
    assert (await queue.scheduled(chat))["repliedAt"]


@pytest.mark.parametrize("heard_by", ["webhook", "history"])
@pytest.mark.parametrize("addressing", ["phone", "lid_2.3.7", "bare_lid"])
async def test_a_reply_is_told_once_however_it_is_heard(
    tenant, gateway, queue, heard_by, addressing
):
    await tenant.configure(receiveMessages=True)
    if heard_by == "history":
        await tenant.api.delete("/whatsapp/accounts/main")
        queue = await hosts_queue(tenant, gateway)
    number, feed = fresh_number(), Feed(tenant)
    job = await sent(queue, number)

    await gateway.inbound(queue.instance, number, "1", addressing=addressing)
    if addressing == "bare_lid":
        # Only a later message shows whose it was.
        [first] = await feed.has("MessageReceived", text="1", inReplyTo=None)
        assert first["number"].endswith("@lid")
        await gateway.inbound(queue.instance, number, "Hello?", addressing="lid_2.3.6")
    await feed.has("MessageReplied", id=job["id"])
    await gateway.inbound(queue.instance, number, "2", addressing=addressing)

    await feed.has("MessageReceived", text="2", number=number, inReplyTo=job["id"])
    assert len(await feed.has("MessageReceived", text="1")) == 1
    assert len(await feed.has("MessageReplied")) == 1
