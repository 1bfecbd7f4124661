"""A tenant at one of its limits is told which, and its neighbour is not affected."""

import asyncio
import json
from contextlib import suppress

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from recado.client import Client
from tests.campaigns.queues import CAMPAIGNS
from tests.neighbours.requests import MIB, document, limit_of, raw_request
from tests.support.tenant import data, fresh_number, in_seconds, refusal
from tests.support.waiting import eventually

SEND, SEND_MEDIA = "/whatsapp/send-message", "/whatsapp/send-media"
FILE = "phone\n11999990001\n11999990002\n"
TOMORROW = {"send_at": in_seconds(86_400)}


async def test_requests_over_the_rate_are_refused_and_the_client_waits_them_out(
    limited, make_queue
):
    noisy, quiet = await make_queue(limited), await make_queue(limited)
    answers = []
    while all(it.is_success for it in answers):
        answers += await asyncio.gather(*(noisy.api.get("/settings") for _ in range(60)))
    assert {limit_of(it) for it in answers if it.is_error} == {("rateLimited", "requestsPerSecond")}
    assert await quiet.get("/settings")
    async with Client(limited.api_url, noisy.tenant.token()) as recado:
        assert len(await asyncio.gather(*(recado.stats() for _ in range(60)))) == 60


async def test_commands_over_the_rate_are_slowed_and_let_a_neighbour_pass(limited, make_queue):
    noisy, quiet = await make_queue(limited), await make_queue(limited)

    async def enqueue(queue, id):
        job = {"userId": "agent", "id": id, "number": fresh_number(), "message": "x"}
        await queue.tenant.command("EnqueueMessage", job, key="one partition")

    for n in range(300):
        await enqueue(noisy, f"job-{n}")
    await enqueue(quiet, "job")
    await quiet.stats(sent=1)
    assert (await noisy.stats())["total"] < 300
    await noisy.stats(total=300)


async def test_text_counts_in_every_kind_of_message_and_a_refusal_is_not_kept(
    limited, make_queue, stored
):
    queue, over = await make_queue(limited), ("quotaExceeded", "textPerDay")
    tenant, key = queue.tenant, {"Idempotency-Key": "k"}
    note = await tenant.schedule(await tenant.ticket(), "x" * 200, after=3600)
    edit = f"/scheduled-messages/update/{note['_id']}"
    data(await queue.api.patch(edit, json={"body": "x" * 200}))
    await tenant.enqueue("x" * 200)
    data(await queue.upload(FILE, "x" * 150, **TOMORROW))

    assert limit_of(await queue.api.patch(edit, json={"body": "x" * 101})) == over
    picture = ("a.png", b"\x89PNG", "image/png")
    for fields in ({}, {"dry_run": "true"}):
        assert (
            limit_of(await queue.upload(FILE, "x" * 51, media=picture, key="k", **fields)) == over
        )
    job = document(10, caption="x" * 101)
    assert limit_of(await queue.api.post(SEND_MEDIA, json=job, headers=key)) == over
    assert [await stored(queue, it) for it in ("message", "upload", "answer")] == [4, 0, 0]

    events = await tenant.events()
    await tenant.command("EnqueueMessage", {"userId": "agent", "type": "media", **job})
    await events.wait_for("CommandRejected", data={"message": over[0], "reason": over[1]})
    assert await stored(queue, "upload") == 0
    last = {"number": fresh_number(), "message": "x" * 100}
    data(await queue.api.post(SEND, json=last, headers=key))
    await (await make_queue(limited)).tenant.enqueue("x" * 1000)


async def test_stored_media_is_exact_under_a_race_and_is_freed_by_pruning(
    limited, make_queue, stored
):
    queue, over = await make_queue(limited), ("quotaExceeded", "storedMedia")
    requests = [{"json": document(MIB), "headers": {"Idempotency-Key": str(n)}} for n in range(6)]
    answers = await asyncio.gather(*(queue.api.post(SEND_MEDIA, **it) for it in requests))
    assert [limit_of(it) for it in answers if it.is_error] == [over] * 3
    assert await stored(queue, "upload") == 3

    accepted = next(n for n, it in enumerate(answers) if it.is_success)
    assert (await queue.api.post(SEND_MEDIA, **requests[accepted])).text == answers[accepted].text
    async with raw_request(queue.tenant, f"POST {SEND_MEDIA}", "Content-Length: 9000000") as answer:
        assert b" 429 " in await answer.readline()
    assert limit_of(await queue.upload(FILE, media=("a.png", b"\x89PNG", "image/png"))) == over

    await queue.post("/whatsapp/queue/clear")

    async def has_room():
        return (await queue.api.post(SEND_MEDIA, json=document(3 * MIB))).is_success

    await eventually(has_room, interval=0.3)


async def test_a_fetched_file_counts_as_stored_media(limited, make_queue):
    async def serve(_):
        return web.Response(body=bytes(4 * MIB))

    queue, app = await make_queue(limited), web.Application()
    app.router.add_get("/big.pdf", serve)
    async with TestServer(app) as server:
        url = str(server.make_url("/big.pdf"))
        job = await queue.post(SEND_MEDIA, number=fresh_number(), media=url, media_type="document")
        failed = await queue.job(job, status="failed", error_code="media_unavailable")
    assert "RECADO_TENANT_MEDIA_MIB" in failed["error_message"]


async def test_a_campaign_that_ends_makes_room_for_another(limited, make_queue):
    queue = await make_queue(limited)
    first = data(await queue.upload(FILE, key="first", **TOMORROW))
    await queue.campaign(1, **TOMORROW)
    assert limit_of(await queue.upload(FILE)) == ("quotaExceeded", "openCampaigns")
    assert data(await queue.upload(FILE, key="first", **TOMORROW)) == first
    await queue.act(first, "cancel")
    await queue.progress(await queue.campaign(1), status="finished")
    assert (await queue.get(CAMPAIGNS))["meta"]["total"] == 3
    await queue.campaign(1)


async def test_a_socket_over_the_limit_is_closed_with_the_reason(limited, make_tenant):
    tenant, neighbour = await make_tenant(limited), await make_tenant(limited)
    first, _ = await tenant.listen("ana"), await tenant.listen("bia")

    async def join():
        async with connect(limited.notifier_url, proxy=None) as socket:
            await socket.send(json.dumps({"token": tenant.token()}))
            return await socket.recv()

    with pytest.raises(ConnectionClosed, match=r"4429.*quotaExceeded.*RECADO_TENANT_SOCKETS"):
        await join()
    await neighbour.listen()
    await first.socket.close()

    async def joins():
        with suppress(ConnectionClosed):
            return await join()

    await eventually(joins)


@pytest.mark.parametrize("fault", [{"number": "12"}, {"send_at": "2030-01-05"}])
@pytest.mark.parametrize("size", [100, 2 * MIB])
async def test_a_refused_job_stores_no_file(stack, make_queue, stored, fault, size):
    queue = await make_queue(stack)
    request = {"json": document(size, **fault), "headers": {"Idempotency-Key": "k"}}
    status, code = refusal(await queue.api.post(SEND_MEDIA, **request))
    assert (status, (await queue.get("/answers/k"))["error"]["message"]) == (400, code)
    request["json"] = document(size)
    assert refusal(await queue.api.post(SEND_MEDIA, **request)) == (409, "idempotencyConflict")
    assert await stored(queue, "upload") == 0


async def test_a_campaign_with_no_good_row_or_too_much_text_stores_nothing(
    stack, make_queue, stored
):
    queue, picture = await make_queue(stack), ("a.png", b"\x89PNG", "image/png")
    assert data(await queue.upload("phone\n12\n", media=picture))["id"] is None
    rows = "phone\n" + "".join(f"1199{n:07d}\n" for n in range(20_000))
    answer = await queue.upload(rows, "x" * 65_000, media=picture)
    assert (answer.status_code, answer.json()["reason"]) == (413, "tooMuchText")
    assert [await stored(queue, it) for it in ("message", "upload")] == [0, 0]
