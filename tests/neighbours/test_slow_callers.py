"""A caller that stalls, stops reading or hangs up keeps nothing for long."""

import asyncio
import socket
import tempfile
from contextlib import AsyncExitStack, suppress
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import psutil
import pytest
from openpyxl import Workbook

from tests.neighbours.requests import MIB, document, raw_request
from tests.support.tenant import data
from tests.support.waiting import eventually

SEND_MEDIA = "/whatsapp/send-media"


def folders_of(stack):
    port = stack.service("scheduler-api").port
    return list(Path(tempfile.gettempdir()).glob(f"recado-requests-*-{port}-*"))


@pytest.mark.parametrize("service", ["scheduler-api", "connection-monitor"])
@pytest.mark.parametrize("sent", [b"", b"\r\n", b"POST / HTTP/1.1\r\nHost: rec"])
async def test_a_connection_that_never_ends_its_headers_is_closed(limited, service, sent):
    reader, writer = await asyncio.open_connection("127.0.0.1", limited.service(service).port)
    if sent:
        writer.write(b"GET /healthz HTTP/1.1\r\n\r\n")
        await reader.readuntil(b'"ok"}')
        writer.write(sent)
    with suppress(ConnectionResetError):
        assert await asyncio.wait_for(reader.read(), 20) == b""
    writer.close()


@pytest.mark.parametrize("path", ["/whatsapp/send-message", SEND_MEDIA, "/whatsapp/campaigns"])
async def test_a_body_that_stalls_is_refused_and_leaves_nothing(limited, make_queue, path):
    queue, size = await make_queue(limited), 2 * MIB if path == SEND_MEDIA else 1000
    length = f"Content-Length: {size}"
    async with raw_request(queue.tenant, f"POST {path}", length, body=bytes(size - 1)) as answer:
        assert b"requestTimeout" in await asyncio.wait_for(answer.read(), 20)
    await eventually(lambda: not folders_of(limited))


async def test_stalled_uploads_take_only_their_own_tenants_share(stack, make_queue):
    noisy, quiet = await make_queue(stack), await make_queue(stack)
    request = (noisy.tenant, f"POST {SEND_MEDIA}", f"Content-Length: {80 * MIB}")
    async with AsyncExitStack() as stalled:
        answers = [await stalled.enter_async_context(raw_request(*request)) for _ in range(200)]
        assert b'"requestsAtOnce"' in await answers[-1].readuntil(b"}}")
        data(await quiet.api.post(SEND_MEDIA, json=document(2 * MIB)))
        assert len(folders_of(stack)) < 6
    await eventually(lambda: not folders_of(stack))
    data(await noisy.api.post(SEND_MEDIA, json=document(2 * MIB)))


def workbook_of_empty_cells(rows=6000):
    book, saved, padded = Workbook(), BytesIO(), BytesIO()
    book.active.append(["11999990001"])
    book.save(saved)
    empty = (b"<row>" + b"<c/>" * 10_000 + b"</row>") * rows
    with ZipFile(saved) as source, ZipFile(padded, "w", ZIP_DEFLATED, compresslevel=1) as target:
        for name in source.namelist():
            target.writestr(
                name, source.read(name).replace(b"</sheetData>", empty + b"</sheetData>")
            )
    return padded.getvalue()


async def test_a_slow_list_delays_no_other_tenants_and_is_dropped_with_its_caller(
    stack, make_queue
):
    noisy, quiet = await make_queue(stack), await make_queue(stack)
    api, file = psutil.Process(stack.service("scheduler-api").pid), workbook_of_empty_cells()

    def reading():
        return [it for it in api.children() if it.status() == psutil.STATUS_RUNNING]

    uploads = [asyncio.create_task(noisy.upload(file, dry_run="true")) for _ in range(4)]
    await eventually(lambda: len(folders_of(stack)) == 4 and reading())
    assert data(await quiet.upload(workbook_of_empty_cells(0)))["accepted"] == 1
    assert (await noisy.campaign(1))["accepted"] == 1
    assert not any(upload.done() for upload in uploads)
    for upload in uploads:
        upload.cancel()
    await eventually(lambda: not folders_of(stack), timeout=5)
    assert data(await noisy.upload(workbook_of_empty_cells(0)))["accepted"] == 1


async def test_an_answer_that_is_not_read_is_cut_off(limited, make_queue):
    queue = await make_queue(limited)
    job = await queue.post(SEND_MEDIA, **document(3 * MIB))
    port = limited.service("scheduler-api").port
    api = psutil.Process(limited.service("scheduler-api").pid)
    with socket.socket() as caller:
        caller.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        caller.connect(("127.0.0.1", port))
        request = f"GET /api/v1/whatsapp/queue/{job['id']}/media HTTP/1.1\r\n"
        # Several, since the system's buffers take a few MiB.
        caller.sendall(
            f"{request}Authorization: Bearer {queue.tenant.token()}\r\n\r\n".encode() * 5
        )

        def is_open():
            return any(it.raddr == caller.getsockname() for it in api.net_connections())

        await eventually(is_open)
        await eventually(lambda: not is_open())
