"""recado fetches a media URL itself, and gives the gateway bytes."""

import asyncio
from hashlib import sha256

import pytest
from aiohttp import web

from tests.campaigns.fixtures import queue
from tests.support.files import OGG, PDF, encoded, m4a
from tests.support.stacks import quick_stack
from tests.support.tenant import fresh_number, in_seconds, refusal

__all__ = ["queue"]


@pytest.fixture(scope="module")
async def stack(infrastructure, tmp_path_factory, listed, hung):
    async with quick_stack(
        tmp_path_factory.mktemp("media"),
        infrastructure,
        replicas={"notifier": 0},
        environment={"RECADO_MEDIA_HOSTS": f"{listed.address},{hung.address}"},
    ) as it:
        yield it


def send_document(queue, media, **fields):
    fields = {"number": fresh_number(), "media_type": "document", **fields}
    return queue.post("/whatsapp/send-media", media=media, **fields)


def held_until(released):
    async def route(_):
        await released.wait()
        return web.Response(body=PDF)

    return route


async def test_the_gateway_gets_the_bytes_under_a_name_that_opens(queue, listed):
    later = await send_document(queue, listed.url("/later.pdf", PDF), send_at=in_seconds(600))
    await send_document(queue, listed.url("/files/nota%20fiscal.pdf", PDF))
    await send_document(queue, listed.url("/download?id=7", PDF))
    await send_document(queue, encoded(PDF))

    files = [call.media for call in await queue.received(3)]

    assert {it.file_name for it in files} == {"nota fiscal.pdf", "download.pdf", "document.pdf"}
    assert {(it.url, it.sha256) for it in files} == {(None, sha256(PDF).hexdigest())}
    assert (later["status"], listed.hits["/later.pdf"]) == ("pending", 0)


async def test_a_campaigns_file_is_fetched_once(queue, listed):
    url = listed.url("/leaflet.pdf", PDF)
    await queue.progress(await queue.campaign(20, media=url, media_type="document"), sent=20)
    assert listed.hits["/leaflet.pdf"] == 1


@pytest.mark.parametrize("fault", ["HTTP 404", "not public", "not audio"])
async def test_a_failed_fetch_uses_attempts_and_holds_up_nothing(queue, listed, unlisted, fault):
    url = {
        "HTTP 404": listed.url("/gone.ogg"),
        "not public": listed.redirect("/away.ogg", unlisted.url("/secret", OGG)),
        "not audio": listed.url("/page.ogg", b"<html>"),
    }[fault]
    jobs = [
        await queue.post("/whatsapp/send-audio", number=fresh_number(), audio=url) for _ in range(6)
    ]

    for job in jobs:
        failed = await queue.job(job, status="failed", attempts=3, error_code="media_unavailable")
        assert fault in failed["error_message"]
        assert "127.0.0.1" not in failed["error_message"]

    assert await queue.settled() == []
    assert not unlisted.hits


async def test_a_retry_fetches_again(queue, listed):
    job = await queue.job(await send_document(queue, listed.url("/late.pdf")), status="failed")
    listed.url("/late.pdf", PDF)

    await queue.post(f"/whatsapp/queue/{job['id']}/retry")

    await queue.job(job, status="sent", attempts=1)
    assert listed.hits["/late.pdf"] == 4


async def test_a_slow_fetch_holds_up_its_own_contact_and_no_other(queue, listed):
    released, number = asyncio.Event(), fresh_number()
    url = listed.url("/slow.pdf", held_until(released))
    slow = await send_document(queue, url, number=number, caption="slow")
    behind = await queue.tenant.enqueue("behind it", number=number)
    await send_document(queue, listed.url("/quick.pdf", PDF), caption="quick")
    await queue.tenant.enqueue("text")

    assert sorted(await queue.texts(2)) == ["quick", "text"]
    await queue.job(slow, blocked_by="fetching_media", attempts=0)
    await queue.job(behind, blocked_by="earlier_message")
    released.set()

    assert (await queue.texts(4))[2:] == ["slow", "behind it"]


async def test_a_host_with_many_hung_files_holds_up_no_other_hosts(queue, listed, hung):
    released = asyncio.Event()
    for n in range(35):
        await send_document(queue, hung.url(f"/{n}.pdf", held_until(released)))
    await send_document(queue, listed.url("/elsewhere.pdf", PDF), caption="elsewhere")

    assert await queue.texts(1) == ["elsewhere"]
    released.set()
    await queue.stats(sent=36)


async def test_a_campaigns_slow_fetch_holds_up_that_campaign_only(queue, listed):
    released = asyncio.Event()
    url = listed.url("/slow-leaflet.pdf", held_until(released))
    await queue.campaign(2, "slow {{n}}", media=url, media_type="document")
    await queue.campaign(2, "text {{n}}")

    assert await queue.texts(2) == ["text 1", "text 2"]
    released.set()

    assert (await queue.texts(4))[2:] == ["slow 1", "slow 2"]
    assert listed.hits["/slow-leaflet.pdf"] == 1


async def test_a_message_can_be_cancelled_while_its_file_is_fetched(queue, listed):
    released = asyncio.Event()
    job = await send_document(queue, listed.url("/unwanted.pdf", held_until(released)))
    await queue.job(job, blocked_by="fetching_media")

    assert (await queue.api.delete(f"/whatsapp/queue/{job['id']}")).is_success
    released.set()

    assert await queue.settled() == []


async def test_a_recording_arrives_whole_and_what_is_not_audio_is_refused(queue):
    recording, path = m4a(index_first=False), "/whatsapp/send-audio"

    await queue.post(path, number=fresh_number(), audio=encoded(recording))
    refused = await queue.api.post(path, json={"number": fresh_number(), "audio": encoded(PDF)})

    assert (await queue.received(1))[0].media.size == len(recording)
    assert (*refusal(refused), refused.json()["reason"]) == (400, "invalidRequest", "notAudio")


@pytest.mark.parametrize("is_the_same_file", [True, False])
async def test_only_the_same_file_proves_an_unconfirmed_send(queue, gateway, is_the_same_file):
    number, stack = fresh_number(), queue.tenant.stack
    await gateway.fault("proxy", queue.instance)
    job = await send_document(queue, encoded(PDF), number=number, file_name="invoice.pdf")
    await queue.job(job, unconfirmed=True, error_code="unknown_outcome")

    content = PDF if is_the_same_file else PDF + b"another"
    body = {
        "number": number,
        "mediatype": "document",
        "fileName": "invoice.pdf",
        "media": encoded(content),
    }
    await queue.api.post(
        f"{stack.gateway_url}/message/sendMedia/{queue.instance}",
        json=body,
        headers={"apikey": stack.environment["RECADO_GATEWAY_KEY"]},
    )

    await queue.settled()
    await queue.job(job, status="sent" if is_the_same_file else "failed")
