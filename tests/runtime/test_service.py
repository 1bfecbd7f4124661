import asyncio
import json
import os
import socket
import sys
import textwrap
import time
from contextlib import asynccontextmanager, suppress

import httpx
import pytest

from recado.runtime import asgi
from recado.runtime import service as service_module
from recado.runtime.http_connections import MOST_HEADER_BYTES
from recado.runtime.service import Service
from recado.runtime.settings import ServiceSettings
from tests.runtime.support import free_port
from tests.support.waiting import eventually


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
async def service(port):
    service = Service("test", ServiceSettings(host="127.0.0.1", port=port))
    yield service
    await service.close()


@pytest.fixture
async def http(port):
    async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}") as client:
        yield client


async def test_readiness_names_what_is_false_broken_or_stuck(service, http, monkeypatch):
    monkeypatch.setattr(service_module, "READY_TIMEOUT_SECONDS", 0.05)

    async def broken():
        raise ConnectionError

    service.ready_when("fine", lambda: asyncio.sleep(0, True))
    async with service.serve_probes():
        assert (await http.get("/readyz")).status_code == 200
        service.ready_when("false", lambda: asyncio.sleep(0, False))
        service.ready_when("broken", broken)
        service.ready_when("stuck", asyncio.Event().wait)
        answer = await http.get("/readyz")
        assert answer.status_code == 503
        assert answer.json()["waitingFor"] == ["false", "broken", "stuck"]
        assert (await http.get("/healthz")).status_code == 200
        assert "python_info" in (await http.get("/metrics")).text
        assert (await http.get("/other")).status_code == 404


async def test_a_service_with_callers_is_unready_only_until_its_checks_first_pass(service, http):
    answers = iter([False, False, True, False, True])
    service.ready_when("postgres", lambda: asyncio.sleep(0, next(answers)))
    async with service.serve_asgi(asgi.not_found):
        probes = [await http.get("/readyz") for _ in range(5)]
        service.stopping.set()
        probes.append(await http.get("/readyz"))
    assert [(probe.status_code, probe.json()["status"]) for probe in probes] == [
        (503, "unready"),
        (503, "unready"),
        (200, "ready"),
        (200, "degraded"),
        (200, "ready"),
        (503, "stopping"),
    ]
    assert probes[3].json()["waitingFor"] == ["postgres"]


async def test_a_service_that_has_not_given_its_checks_yet_is_not_ready(service, http):
    async with service.serve_probes():
        assert (await http.get("/readyz")).status_code == 503


@pytest.mark.parametrize(
    "start",
    [
        b"GET /",
        b"GET / HTTP/1.1\r\nX: ",
        b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\nX: ",
    ],
    ids=["path", "header", "trailer"],
)
async def test_a_large_body_passes_but_endless_headers_are_cut_off(service, http, port, start):
    async def drain(scope, receive, send):
        if scope["type"] == "http":
            while (await receive()).get("more_body"):
                pass
            await asgi.respond(send, 200, "text/plain", b"read")

    async with service.serve_asgi(drain):
        assert (await http.post("/", content=bytes(1_000_000))).text == "read"
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for piece in (start, b"a" * (MOST_HEADER_BYTES + 1)):
            writer.write(piece)
            await http.get("/healthz")  # The server has read the piece by the time it answers.
        assert b"over 64 KiB" in await reader.read()
        writer.close()


async def test_an_unread_body_must_end_in_time_and_then_its_connection_stays(port):
    head = b"POST / HTTP/1.1\r\nContent-Length: 200000\r\n\r\n"
    async with asgi.serve(asgi.not_found, "127.0.0.1", port, caller_seconds=0.5):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(head)
        await reader.readuntil(b"/metrics.\n")
        writer.write(bytes(200_000))
        await asyncio.sleep(1)
        writer.write(head)
        assert (await asyncio.wait_for(reader.read(), 10)).startswith(b"HTTP/1.1 404")
        writer.close()


async def test_stopping_turns_unready_and_finishes_the_requests_under_way(service, http):
    begun = asyncio.Event()

    async def slow(scope, _receive, send):
        if scope["type"] == "http":
            begun.set()
            await asyncio.sleep(0.5)
            await asgi.respond(send, 200, "text/plain", b"done")

    async with service.serve_asgi(slow):
        request = asyncio.create_task(http.get("/work"))
        await begun.wait()
        service.stopping.set()
        assert (await http.get("/readyz")).status_code == 503
    assert (await request).text == "done"


async def test_periodic_passes_never_overlap_and_outlive_failures_and_stalls(service):
    steps = []

    async def troubled():
        steps.append("begin")
        if len(steps) == 1:
            time.sleep(0.1)
        await asyncio.sleep(0.05)
        steps.append("end")
        raise ConnectionError

    service.every(0.01, "troubled", troubled)
    await eventually(lambda: len(steps) >= 6)
    assert steps[:6] == ["begin", "end"] * 3
    assert not service.failed


async def test_the_first_periodic_pass_is_at_once(service):
    passes = asyncio.Queue()
    service.every(3600, "hourly", lambda: passes.put("ran"))
    await eventually(lambda: passes.qsize() == 1)


async def test_closing_waits_for_a_periodic_pass_to_clean_up(service):
    steps = []

    async def endless():
        steps.append("begin")
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.05)
            steps.append("cleaned up")

    service.every(0.01, "endless", endless)
    await eventually(lambda: steps)
    await service.close()
    assert steps == ["begin", "cleaned up"]


PROGRAM = """
import asyncio, logging, structlog
from recado.runtime.service import run_service
from recado.runtime.settings import ServiceSettings, load
log = structlog.get_logger()

async def main(service):
    async with service.serve_probes():
{body}

run_service("example", load(ServiceSettings), main)
"""


@asynccontextmanager
async def running(port, body):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", PROGRAM.format(body=textwrap.indent(body, " " * 8))),
        env=os.environ | {"RECADO_HOST": "127.0.0.1", "RECADO_PORT": str(port)},
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.kill()


async def ending(process):
    output, _ = await process.communicate()
    return process.returncode, [json.loads(line) for line in output.splitlines()]


async def test_sigterm_lets_main_drain_and_loses_no_log_line(port):
    body = "service.spawn(asyncio.Event().wait(), 'idle')\nawait service.stopping.wait()\n"
    async with running(port, body + "for n in range(3): log.info('drained', n=n)") as process:
        assert json.loads(await process.stdout.readline())["event"] == "service_starting"
        process.terminate()
        code, lines = await ending(process)
    assert code == 0
    assert [line["event"] for line in lines] == ["drained"] * 3 + ["service_stopped"]
    assert {(line["service"], line["level"]) for line in lines} == {("example", "info")}


async def test_probes_answer_while_main_drains_after_sigterm(port, http):
    body = "await asyncio.sleep(0.2)\nlog.info('up')\nawait asyncio.sleep(60)"
    async with running(port, body) as process:
        await process.stdout.readuntil(b'"up"')
        process.terminate()
        await asyncio.sleep(0.5)
        assert (await http.get("/readyz")).json() == {"status": "stopping"}


async def test_retries_skipped_passes_and_a_cancelled_pass_log_nothing(port):
    body = (
        "import stamina\n"
        "service.every(0.01, 'endless', asyncio.Event().wait)\n"
        "for attempt in stamina.retry_context(ValueError, wait_max=0):\n"
        "    with attempt: int('Dear customer' if attempt.num == 1 else '1')\n"
        "await asyncio.sleep(0.2)"
    )
    async with running(port, body) as process:
        code, lines = await ending(process)
    assert (code, [line["event"] for line in lines]) == (0, ["service_starting", "service_stopped"])


async def test_a_task_that_dies_fails_the_service_without_quoting_its_data(port):
    body = "async def parse(): int('Dear customer')\nservice.spawn(parse(), 'parser')\n"
    async with running(port, body + "await service.stopping.wait()") as process:
        code, lines = await ending(process)
    assert code == 1
    assert (lines[-1]["task"], lines[-1]["exception"]["type"]) == ("parser", "ValueError")
    assert "Dear customer" not in str(lines)


async def test_a_busy_port_is_one_clear_line(port):
    with socket.create_server(("127.0.0.1", port)):
        async with running(port, "pass") as process:
            code, (_starting, complaint) = await ending(process)
    assert code == 1
    assert complaint["event"].startswith(f"Port {port} is in use")


async def test_a_library_that_repeats_itself_is_logged_once_and_odd_values_never_raise(port):
    body = (
        "for n in range(99): logging.getLogger('aiokafka').error('Unable to connect %s', n)\n"
        "logging.getLogger('aiokafka').info('Sending value')\n"
        r"log.info('odd', text='a\ud800\n', thing=object())"
    )
    async with running(port, body) as process:
        code, lines = await ending(process)
    assert code == 0
    assert [line["event"] for line in lines[1:-1]] == ["Unable to connect 0", "odd"]
