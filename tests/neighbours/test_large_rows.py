"""Large files and long texts are handled and listed whole, in bounded memory."""

import asyncio
import csv
import json
import os
from contextlib import asynccontextmanager
from hashlib import sha256

import psutil
import pytest

from recado.devstack.service import SERVICES
from tests.campaigns.queues import CAMPAIGNS
from tests.neighbours.requests import MIB, document
from tests.support.files import encoded
from tests.support.tenant import data, in_seconds
from tests.support.waiting import eventually

LARGE = "😀" * 65_000


@pytest.fixture(autouse=True)
def _long_cells():
    usual = csv.field_size_limit(MIB)
    yield
    csv.field_size_limit(usual)


@asynccontextmanager
async def in_bounded_memory(stack):
    """The rows of these tests come to 100 MiB as they are stored, and far more as objects."""
    processes = {name: psutil.Process(stack.service(name).pid) for name in SERVICES}
    before = {name: it.memory_info().rss for name, it in processes.items()}
    growth = dict.fromkeys(processes, 0)

    async def watch():
        while True:
            for name, it in processes.items():
                growth[name] = max(growth[name], (it.memory_info().rss - before[name]) // MIB)
            await asyncio.sleep(0.02)

    watching = asyncio.create_task(watch())
    try:
        yield
    finally:
        watching.cancel()
    assert max(growth.values()) < 80, growth


async def test_a_campaign_is_stored_listed_downloaded_and_ended(stack, make_queue):
    queue = await make_queue(stack)
    await queue.pause()
    async with in_bounded_memory(stack):
        expiring = await queue.campaign(200, LARGE, expires_at=in_seconds(12))
        cleared = await queue.campaign(200, LARGE)
        pages = await asyncio.gather(*(queue.jobs(campaign_id=cleared["id"]) for _ in range(3)))
        for page in pages:
            assert [job["id"] for job in page] == [f"{cleared['id']}-{n}" for n in range(1, 101)]
            assert {job["message"] for job in page} == {LARGE}
        rows = await queue.results(cleared)
        assert [(it["row"], it["message"]) for it in rows] == [
            (str(n), LARGE) for n in range(1, 201)
        ]
        await queue.progress(expiring, cancelled=200)
        assert await queue.post("/whatsapp/queue/clear") == {"cleared": 200}
        await queue.stats(cancelled=400)
        assert len((await queue.get(CAMPAIGNS))["results"]) == 2


async def test_long_notes_come_whole_in_their_history_lists_and_catch_ups(stack, make_queue):
    queue = await make_queue(stack)
    tenant, ticket = queue.tenant, await queue.tenant.ticket()
    async with in_bounded_memory(stack):
        notes = [await tenant.schedule(ticket, LARGE, after=3600 + n) for n in range(8)]
        for n in range(100):
            edit = {"body": f"{n} {LARGE}"}
            data(await queue.api.patch(f"/scheduled-messages/update/{notes[0]['_id']}", json=edit))
        history = (await queue.get(f"/scheduled-messages/history/{notes[0]['_id']}"))["results"]
        assert [it["data"]["body"] for it in history[1:]] == [f"{n} {LARGE}" for n in range(100)]
        for path in (f"by-ticket/{ticket.id}", "mine"):
            listed = (await queue.get(f"/scheduled-messages/{path}"))["results"]
            assert [it["_id"] for it in listed] == [it["_id"] for it in notes]

        latest = (await tenant.listen()).ready["seq"]
        sockets = [await tenant.listen(after=latest - 100 + n) for n in range(8)]
        for n, socket in enumerate(sockets):
            await eventually(lambda it=socket: it.received and it.received[-1]["seq"] == latest)
            assert [it["seq"] for it in socket.received] == list(range(latest - 99 + n, latest + 1))


async def test_tickets_and_their_messages_come_whole(stack, make_queue):
    queue = await make_queue(stack)
    tickets = [await queue.tenant.ticket() for _ in range(5)]
    for ticket in [*tickets, *[tickets[0]] * 4]:
        last = await queue.tenant.schedule(ticket, LARGE, messageType="note")
    await queue.scheduled(last, status="sent")
    listed = (await queue.get("/tickets"))["results"]
    assert [(it["id"], it["lastMessage"]["body"]) for it in listed] == [
        (it.id, LARGE) for it in reversed(tickets)
    ]
    posted = await queue.get(f"/tickets/{tickets[0].id}/messages")
    assert (len(posted["results"]), posted["meta"]["total"]) == (5, 5)


async def test_large_files_pass_through_in_parts(stack, make_queue):
    queue, content = await make_queue(stack), os.urandom(40 * MIB)
    job = document(1, media=encoded(content), send_at=None)
    accounts = [await queue.tenant.account(f"other-{n}") for n in range(3)]
    async with in_bounded_memory(stack):
        made = await asyncio.gather(
            *(queue.post("/whatsapp/send-media", **job, account_id=it.id) for it in accounts)
        )
        await eventually(lambda: queue.gateway.received(accounts[0].instance), timeout=60)
        assert (await queue.api.get(f"/whatsapp/queue/{made[0]['id']}/media")).content == content
    (call,) = await queue.gateway.received(accounts[0].instance)
    assert call.media.sha256 == sha256(content).hexdigest()


async def test_refused_requests_and_commands_leave_nothing_in_memory(stack, make_queue):
    queue = await make_queue(stack)
    events = await queue.tenant.events()
    text, file = {"number": "1", "message": "x" * 900_000}, document(600_000, number="1")
    async with in_bounded_memory(stack):
        for n in range(120):
            key = {"Idempotency-Key": str(n)} if n % 2 else {}
            for path, body in (("send-message", text), ("send-media", file)):
                answer = await queue.api.post(f"/whatsapp/{path}", json=body, headers=key)
                assert answer.status_code == 400
            for command in (text, file | {"type": "media"}):
                last = await queue.tenant.command("EnqueueMessage", {"userId": "agent", **command})
        await events.wait_for("CommandRejected", data={"commandId": last})


async def test_a_great_many_wrong_values_are_refused_without_wording_each(stack, make_queue):
    queue = await make_queue(stack)
    events, unknown = await queue.tenant.events(), dict.fromkeys(map(str, range(50_000)), 0)
    job = {
        "number": "1",
        "message": "x",
        "recurrence": {"every": "week", "weekdays": [0] * 300_000},
    }
    async with in_bounded_memory(stack):
        for answer in (
            await queue.api.patch("/whatsapp/settings", json={"warm_up": [0] * 300_000}),
            await queue.api.post("/whatsapp/send-message", json=job),
            await queue.api.post(CAMPAIGNS, json=job),
            await queue.api.post("/whatsapp/queue/pause", json=unknown),
            await queue.upload("phone", recurrence=json.dumps(unknown)),
        ):
            assert (answer.status_code, answer.json()["reason"]) == (413, "tooManyValues")
        await queue.tenant.command("EnqueueMessage", unknown)
        await events.wait_for("CommandRejected", data={"reason": "tooManyValues"})
    await queue.tenant.ticket(comments=[{"id": n} for n in range(5000)])
