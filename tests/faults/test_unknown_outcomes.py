"""A send whose answer says nothing is proven, or left unconfirmed. It is never just repeated."""

import asyncio

import pytest

from tests.faults.lines import PATIENCE, SEND_TIMEOUT, fate
from tests.support.tenant import data, fresh_number, refusal
from tests.support.waiting import eventually

UNCLEAR = ("hang", "reset", "proxy")


async def spoiled(new_line, kind, **options):
    """How a spoiled send ended, and its call. A second job shows that the queue has moved on."""
    line = await new_line()
    await line.spoil(kind, **options)
    job = await line.send("first")
    assert fate(await line.send("second")) == "sent"
    assert await line.texts() == ["first", "second"], kind
    return await line.job(job["id"]), (await line.calls())[0]


async def test_a_send_that_the_history_has_is_sent_whatever_the_answer(new_line, gateway):
    await gateway.configure(webhook_copies=0)
    sends = (spoiled(new_line, kind, sent=True) for kind in (*UNCLEAR, "empty"))
    for job, call in await asyncio.gather(*sends):
        assert (fate(job), job["gateway_message_id"]) == ("sent", call.gateway_id), call.fault


async def test_without_history_a_send_that_arrived_is_unconfirmed(new_line, gateway):
    await gateway.configure(history=False, webhook_copies=0)
    kinds = (*UNCLEAR, "empty", "timed_out", "database_error")
    for job, call in await asyncio.gather(*(spoiled(new_line, it, sent=True) for it in kinds)):
        assert call.received
        assert (job["status"], job["unconfirmed"]) == ("failed", True), call.fault


async def test_absence_from_the_history_proves_nothing(new_line):
    sends = (spoiled(new_line, kind) for kind in (*UNCLEAR, "timed_out"))
    for job, call in await asyncio.gather(*sends):
        assert (fate(job), job["attempts"]) == ("unconfirmed", 1), call.fault


async def test_a_look_alike_is_not_taken_for_proof(new_line, gateway):
    line, number = await new_line(), fresh_number()
    await line.send("Hello", number=number)
    await line.spoil("hang")
    doubted = await line.tenant.enqueue("Hello", number=number)
    await line.until(doubted["id"], "processing", "failed")
    await gateway.inbound(line.instance, number, "Hello")
    await gateway.inbound(line.instance, number, "Hello!", from_me=True)
    await gateway.inbound(line.instance, fresh_number(), "Hello", from_me=True)
    assert fate(await line.send("Hello", number=number)) == "sent"

    # Once a later doubt has been settled by the monitor's look-up, this one has had its turn too.
    await gateway.configure(webhook_copies=0)
    await line.spoil("slow", seconds=SEND_TIMEOUT + 1.5)
    await line.until((await line.tenant.enqueue("Later"))["id"], "sent")
    assert fate(await line.job(doubted["id"])) == "unconfirmed"


async def test_one_row_proves_only_one_of_two_equal_sends(new_line):
    line, number = await new_line(), fresh_number()
    await line.spoil("reset", sent=True)
    await line.spoil("reset")
    jobs = [await line.tenant.enqueue("Hello", number=number) for _ in range(2)]
    ended = [await line.until(job["id"], "sent", "failed") for job in jobs]
    assert [fate(job) for job in ended] == ["sent", "unconfirmed"]


@pytest.mark.parametrize(
    "without", [{"history": False}, {"webhook_copies": 0}], ids=["webhook", "look-up"]
)
async def test_later_proof_turns_an_unconfirmed_job_sent(new_line, gateway, without):
    await gateway.configure(**without)
    line = await new_line()
    await line.spoil("slow", seconds=SEND_TIMEOUT + 2.5)
    job = await line.until((await line.tenant.enqueue())["id"], "sent")
    [call] = await line.calls()
    assert (job["unconfirmed"], job["gateway_message_id"]) == (False, call.gateway_id)
    assert (await line.event_types(job["id"]))[-2:] == ["SendUnconfirmed", "MessageSent"]


async def test_an_unconfirmed_job_is_sent_again_by_hand_once(new_line):
    line = await new_line()
    await line.spoil("reset")
    job = await line.send()
    assert fate(job) == "unconfirmed"
    path = f"/whatsapp/queue/{job['id']}/retry"
    data(await line.tenant.api.post(path))
    assert fate(await line.until(job["id"], "sent")) == "sent"
    assert refusal(await line.tenant.api.post(path))[1] == "notFailed"
    assert [call.received for call in await line.calls()] == [False, True]


async def test_an_unconfirmed_chat_reaches_its_ticket_only_after_a_retry_by_hand(new_line):
    line = await new_line()
    tenant = line.tenant
    ticket, socket = await tenant.ticket(line.account), await tenant.listen()

    async def posted():
        return data(await tenant.api.get(f"/tickets/{ticket.id}/messages"))["results"]

    await line.spoil("reset")
    id = (await tenant.schedule(ticket, after=1.5))["_id"]
    await socket.wait_for("scheduled_message_failed", id=id, unconfirmed=True, timeout=PATIENCE)
    assert await posted() == []
    data(await tenant.api.post(f"/scheduled-messages/retry/{id}"))
    assert len(await eventually(posted, timeout=PATIENCE)) == 1
    assert [call.received for call in await line.calls()] == [False, True]
