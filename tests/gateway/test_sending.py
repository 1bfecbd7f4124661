import asyncio
import hashlib
import random
import time
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from recado.domain.gateway import (
    Accepted,
    FileGone,
    FileToSend,
    NotCalled,
    Offline,
    Outgoing,
    Refused,
    TryLater,
    Unknown,
)
from recado.gateways.evolution.client import Evolution
from recado.gateways.evolution.responses import read_send
from tests.support.files import m4a

NUMBER = "5511987654321"
GROUP = "120363000000000001@g.us"
IMAGE = {"form": "image", "upload": b"png"}


def error(status, message):
    body = {"status": status, "error": "Error", "response": {"message": message}}
    return {"status": status, "body": body}


@asynccontextmanager
async def client_of(handle_socket, scheme="http"):
    async with await asyncio.start_server(handle_socket, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        async with Evolution(f"{scheme}://127.0.0.1:{port}", "key") as client:
            yield client


@pytest.mark.parametrize("instance", ["shop", "a/b?c#d", "loja são {1} 100%", "a.."])
async def test_a_text_reaches_the_phone_of_the_named_instance(send, control, instance):
    outcome = await send(instance=instance, quoted_id="3A1", quoted_text="oi")
    [call] = await control.received(instance)
    assert outcome == Accepted(call.gateway_id)
    assert (call.number, call.text, call.quoted_id) == (f"{NUMBER}@s.whatsapp.net", "olá", "3A1")
    assert call.quoted_from_me


@pytest.mark.parametrize(
    ("kind", "options", "outcome", "received"),
    [
        ("error_receipt", {}, Accepted, 0),
        ("lost", {}, Accepted, 0),
        ("late", {"seconds": 0.05}, Accepted, 1),
        ("proxy", {"status": 413}, Refused, 0),
        ("answer", error(400, [["Invalid format"]]), Refused, 0),
        ("answer", error(400, ["For base64 the file name must be informed."]), Refused, 0),
        ("proxy", {"status": 403}, TryLater, 0),
        ("proxy", {"status": 404}, TryLater, 0),
        ("proxy", {"status": 429}, TryLater, 0),
        ("server_error", {}, TryLater, 0),
        ("answer", error(500, "Timed Out"), TryLater, 0),
        ("answer", error(500, [f"AxiosError: https://x.example/{NUMBER}"]), TryLater, 0),
        ("answer", error(400, [f"PrismaError: {NUMBER} Connection Closed"]), Unknown, 0),
        ("answer", error(400, ["[object Object]"]), Unknown, 0),
        ("answer", {"status": 201, "body": {"key": {"id": "a\x00"}}}, Unknown, 0),
        ("timed_out", {}, Unknown, 0),
        ("database_error", {}, Unknown, 1),
        ("empty", {}, Unknown, 1),
        ("reset", {"sent": True}, Unknown, 1),
        ("reset", {}, Unknown, 0),
        ("proxy", {"status": 500}, Unknown, 0),
        ("proxy", {"status": 502}, Unknown, 0),
        ("proxy", {"status": 503}, Unknown, 0),
        ("proxy", {"status": 504, "sent": True}, Unknown, 1),
    ],
)
async def test_each_answer_has_its_outcome_after_one_call(
    send, control, kind, options, outcome, received
):
    await send(instance="warm")  # A reused connection is where HTTP clients like to retry.
    await control.fault(kind, "shop", **options)
    result = await send()
    assert type(result) is outcome
    assert NUMBER not in getattr(result, "error", "")
    assert len(await control.calls("shop")) == 1
    assert len(await control.received("shop")) == received


@pytest.mark.parametrize(
    "state", ["connecting", "close", "stale_open", "never_connected", "missing", "unknown"]
)
async def test_a_phone_that_is_away_is_offline_in_every_form(send, control, state):
    await send(instance="other")  # Caches the number.
    await control.set_state("shop", state)
    voice = {"form": "audio", "text": "", "upload": b"ogg"}
    for fields in ({}, {"address": "5511900000001@s.whatsapp.net"}, IMAGE, voice):
        cause = "instance_not_found" if state == "unknown" else "disconnected"
        assert await send(**fields) == Offline(cause)
    assert await control.received("shop") == []


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ({"refuse_key": True}, "key_refused"),
        ({"unlicensed": True}, "unlicensed"),
        ({"down": "not_found"}, "not_a_gateway"),
    ],
)
async def test_a_gateway_that_will_not_serve_says_why(send, control, trouble, cause):
    await control.configure(**trouble)
    assert await send() == Offline(cause)


async def test_a_closed_port_is_unreachable(send, control):
    await control.outage(60)
    assert await send() == Offline("gateway_unreachable")


async def test_a_failed_tls_handshake_is_unreachable(send, simulator):
    async with Evolution(simulator.url.replace("http", "https"), "key") as client:
        assert await send(via=client, timeout=2) == Offline("gateway_unreachable")


async def test_a_number_not_on_whatsapp_is_refused_as_such(send, control):
    await control.not_on_whatsapp(NUMBER)
    assert (await send()).code == "not_on_whatsapp"


@pytest.mark.parametrize("fields", [{"text": " "}, {"text": "\ud83d"}])
async def test_a_message_that_can_never_work_is_refused(send, fields):
    assert (await send(**fields)).code == "refused"


async def test_an_unknown_group_is_tried_later(send, control):
    await control.not_on_whatsapp(GROUP)
    assert isinstance(await send(address=GROUP), TryLater)


async def test_a_send_that_times_out_is_unknown_and_may_still_arrive(send, control):
    await control.fault("slow", seconds=1)
    assert isinstance(await send(timeout=0.5), Unknown)
    async with asyncio.timeout(10):
        while not await control.received():
            await asyncio.sleep(0.05)


async def test_a_hung_instance_does_not_hold_up_another(send, control):
    await control.fault("hang", "hung", times=None)
    hung = [asyncio.create_task(send(instance="hung")) for _ in range(150)]
    async with asyncio.timeout(20):
        while len(await control.calls("hung")) < len(hung):
            await asyncio.sleep(0.05)
    assert isinstance(await send(), Accepted)
    assert all(task.cancel() for task in hung)
    await asyncio.wait(hung)


@pytest.mark.parametrize("fields", [{}, {"form": "image", "upload": b"png"}])
async def test_no_byte_is_written_once_the_deadline_has_passed(send, control, fields):
    assert await send(start_in=-1, **fields) == NotCalled()
    assert isinstance(await send(text="later"), Accepted)
    assert len(await control.calls()) == 1


@pytest.mark.parametrize("ending", ["close", "abort"])
async def test_a_reused_connection_that_ends_after_the_request_is_not_tried_again(send, ending):
    requests = []

    async def answer_only_the_check(reader, writer):
        while (request := await reader.read(4096)).startswith(b"GET"):
            writer.write(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
        requests.append(request)
        getattr(writer.transport, ending)()

    async with client_of(answer_only_the_check) as client:
        assert await client.connection("shop") == "not_a_gateway"
        assert isinstance(await send(via=client), Unknown)
    assert len(requests) == 1


async def test_an_upload_cut_short_was_certainly_not_sent(send):
    async def cut(reader, writer):
        await reader.read(1)
        writer.transport.abort()

    async with client_of(cut) as client:
        assert isinstance(await send(via=client, form="video", upload=bytes(2**25)), TryLater)


async def test_a_file_that_cannot_be_read_to_its_end_costs_no_attempt(gateway, control):
    async def read(start, size):
        if start > 1_000_000:
            raise FileGone
        return bytes(size)

    outgoing, upload = (
        Outgoing("5511987654321@s.whatsapp.net", "video", ""),
        FileToSend(2**22, read, "digest"),
    )
    start_by = time.monotonic() + 30
    sending = gateway.send("shop", outgoing, upload=upload, start_by=start_by, timeout=3600)
    assert await sending == NotCalled()
    assert await control.received() == []


async def test_a_redirect_is_not_followed(send, simulator, control):
    async def redirect(request):
        return web.Response(status=307, headers={"Location": simulator.url + request.path})

    async with (
        RawTestServer(redirect) as proxy,
        Evolution(str(proxy.make_url("")), "key") as client,
    ):
        assert isinstance(await send(via=client), Unknown)
    assert await control.calls() == []


@pytest.mark.parametrize("size", [1, 2, 3, 3 * 64 * 1024, 1_000_001])
@pytest.mark.parametrize("form", ["document", "audio"])
async def test_an_upload_arrives_whole(send, control, form, size):
    upload = random.Random(size).randbytes(size)
    await send(form=form, upload=upload, file_name="a.bin")
    [call] = await control.received()
    assert (call.type, call.media.sha256) == (form, hashlib.sha256(upload).hexdigest())


@pytest.mark.parametrize("index_first", [True, False])
async def test_a_recording_arrives_whole_wherever_its_index_is(send, control, index_first):
    recording = m4a(index_first=index_first)
    assert isinstance(await send(form="audio", text="", upload=recording), Accepted)
    [call] = await control.received()
    assert (call.media.size, call.media.is_voice_note) == (len(recording), index_first)


async def test_a_voice_note_that_came_out_empty_is_not_called_sent(send):
    assert (await send(form="audio", text="", upload=b"<html>")).code == "empty_audio"


@pytest.mark.parametrize(
    ("kind", "options", "may_land"),
    [
        ("reset", {}, True),
        ("proxy", {"status": 502}, True),
        ("proxy", {"status": 504}, True),
        ("proxy", {"status": 400}, False),
        ("timed_out", {}, False),
        ("database_error", {}, False),
    ],
)
async def test_only_a_call_that_the_gateway_did_not_end_may_still_land(
    send, control, kind, options, may_land
):
    await control.fault(kind, **options)
    assert ((await send()).may_land_until is not None) == may_land


def test_a_halved_emoji_in_the_answer_does_not_hide_a_success():
    body = rb'{"key": {"id": "3EB0"}, "message": {"conversation": "\ud83d"}}'
    assert read_send(201, body, to_group=False, timeout_at=0) == Accepted("3EB0")
