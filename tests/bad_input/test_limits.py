"""Input past a limit is refused while it arrives, not after it has been kept."""

import asyncio
import base64
import json
from contextlib import asynccontextmanager

import psutil
import pytest

from tests.support.tenant import data, fresh_number, in_seconds, refusal

MIB = 2**20
# What the kernel's buffers may take before the sender can notice the answer.
IN_TRANSIT = 32 * MIB
JSON = "application/json"
FORM = "multipart/form-data; boundary=x"


def part(name, file='; filename="a"'):
    return f'--x\r\nContent-Disposition: form-data; name="{name}"{file}\r\n\r\n'.encode()


# The route, its content type, how the body begins, and the most that the route may read.
LIMITS = {
    "request": ("/api/v1/scheduled-messages/create", JSON, b'{"body":"', MIB),
    "media": ("/api/v1/whatsapp/send-media", JSON, b'{"media":"', 91 * MIB),
    "list": ("/api/v1/whatsapp/campaigns", JSON, b'{"recipients":["', 32 * MIB),
    "list-file": ("/api/v1/whatsapp/campaigns", FORM, part("file"), 32 * MIB),
    "media-file": ("/api/v1/whatsapp/campaigns", FORM, part("media"), 64 * MIB),
    "form-field": ("/api/v1/whatsapp/campaigns", FORM, part("name", file=""), MIB),
    "webhook": ("/webhooks/evolution", JSON, b'{"event":"', MIB),
    "webhook-file": ("/webhooks/evolution", JSON, b'{"data":{"base64":"', 160 * MIB),
}


def service_of(stack, path):
    return stack.service("scheduler-api" if path.startswith("/api") else "connection-monitor")


@asynccontextmanager
async def begin_post(tenant, path, *headers):
    reader, writer = await asyncio.open_connection("127.0.0.1", service_of(tenant.stack, path).port)
    lines = [
        f"POST {path} HTTP/1.1",
        "Host: recado",
        f"Authorization: Bearer {tenant.token()}",
        f"x-recado-secret: {tenant.stack.environment['RECADO_WEBHOOK_SECRET']}",
        *headers,
    ]
    writer.write("\r\n".join(lines).encode())
    answer = asyncio.create_task(reader.readuntil(b"\r\n"))
    try:
        yield writer, answer
    finally:
        answer.cancel()
        writer.transport.abort()


async def pour(writer, answer, piece, most, service):
    """Writes up to `most`, then waits to be answered or cut off.

    Returns how much it wrote, and how the service's memory grew.
    """
    memory = psutil.Process(service.pid).memory_info
    before = peak = memory().rss
    written = 0
    while not answer.done() and written < most:
        writer.write(piece)
        written += len(piece)
        try:
            await writer.drain()
        except ConnectionError:
            break
        await asyncio.sleep(0)
        peak = max(peak, memory().rss)
    async with asyncio.timeout(20):
        while not answer.done():
            await asyncio.wait([answer], timeout=0.001)
            peak = max(peak, memory().rss)
    return written, peak - before


@pytest.mark.parametrize("limit", LIMITS)
async def test_a_body_declared_too_large_is_refused_before_any_of_it_is_sent(tenant, limit):
    path, content_type, _, most = LIMITS[limit]
    await tenant.account()
    # A part's own limit shows only while it is read.
    declared = (97 * MIB if content_type == FORM else 160 * MIB if "webhook" in limit else most) + 1
    headers = f"Content-Type: {content_type}", f"Content-Length: {declared}", "\r\n"
    async with begin_post(tenant, path, *headers) as (_, answer):
        assert b" 413 " in await asyncio.wait_for(answer, 20)


@pytest.mark.parametrize("limit", LIMITS)
async def test_an_endless_chunked_body_is_refused_at_the_limit(stack, tenant, limit):
    path, content_type, beginning, most = LIMITS[limit]
    await tenant.account()

    def chunk(content):
        return b"%x\r\n%b\r\n" % (len(content), content)

    headers = f"Content-Type: {content_type}", "Transfer-Encoding: chunked", "\r\n"
    async with begin_post(tenant, path, *headers) as (writer, answer):
        writer.write(chunk(beginning))
        piece, service = chunk(b"A" * 65_536), service_of(stack, path)
        # The body stops just past the limit and never ends, so a later refusal would never come.
        _, growth = await pour(writer, answer, piece, most + MIB, service)
        assert b" 413 " in await answer
    assert growth < 18 * MIB


@pytest.mark.parametrize("path", ["/api/v1/settings", "/webhooks/evolution"])
@pytest.mark.parametrize("piece", [b"a" * 65_536, b"a\r\nb: " * 10_000], ids=["long", "many"])
async def test_endless_headers_are_cut_off(stack, tenant, path, piece):
    async with begin_post(tenant, path, "X-Padding: ") as (writer, answer):
        written, growth = await pour(writer, answer, piece, IN_TRANSIT, service_of(stack, path))
    assert written < IN_TRANSIT
    assert growth < 16 * MIB


async def test_text_is_taken_up_to_65536_characters_however_many_bytes_they_need(tenant):
    await tenant.account(whatsapp_queue_enabled=False)
    ticket = await tenant.ticket()
    for path, field, body in [
        ("/whatsapp/send-message", "message", {"number": fresh_number()}),
        ("/scheduled-messages/create", "body", {"ticketId": ticket.id}),
    ]:
        body |= {"scheduledAt": in_seconds(3600)} if field == "body" else {}
        longest = await tenant.api.post(path, content=json.dumps({**body, field: "😀" * 65_536}))
        assert data(longest)[field] == "😀" * 65_536
        too_long = await tenant.api.post(path, json={**body, field: "a" * 65_537})
        assert refusal(too_long) == (400, "invalidRequest")
        assert field in too_long.json()["detail"]


async def test_media_one_byte_over_64_mib_is_refused(tenant):
    await tenant.account(whatsapp_queue_enabled=False)
    audio = base64.b64encode(bytes(64 * MIB + 1))
    body = b'{"number":"%b","audio":"%b"}' % (fresh_number().encode(), audio)
    assert refusal(await tenant.api.post("/whatsapp/send-audio", content=body)) == (413, "tooLarge")


async def test_a_list_of_200001_rows_is_refused_and_nothing_of_it_is_kept(tenant):
    await tenant.account(whatsapp_queue_enabled=False)
    body = {"name": "n", "message": "Hi", "recipients": [{"number": "+5511988887777"}] * 200_001}
    assert refusal(await tenant.api.post("/whatsapp/campaigns", json=body)) == (413, "tooLarge")
    assert data(await tenant.api.get("/whatsapp/queue/stats"))["total"] == 0
