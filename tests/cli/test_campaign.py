import asyncio
import csv
import json
import os
import pty
import signal
from asyncio.subprocess import PIPE, STDOUT
from contextlib import asynccontextmanager
from pathlib import Path
from typing import get_args

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from recado.cli.campaigning.screen import WARNINGS
from recado.contracts.lists import WarningCode
from recado.devstack.service import CLI
from tests.campaigns.fixtures import queue
from tests.campaigns.queues import CAMPAIGNS, Queue
from tests.support.cloud import template
from tests.support.tenant import Tenant, fresh_number
from tests.support.waiting import eventually

__all__ = ["queue"]

EXAMPLE = Path(__file__).parents[2] / "examples" / "recipients.csv"
MESSAGE = ("--message", "Hello {{Name}}, order {{Order}} is ready")


@pytest.fixture
def start(tmp_path):
    """Starts the command in an empty folder, with no RECADO_* variable but those given."""

    @asynccontextmanager
    async def start(*arguments, output=PIPE, **variables):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("RECADO_")}
        process = await asyncio.create_subprocess_exec(
            *(*CLI, "campaign", *map(str, arguments)),
            cwd=tmp_path,
            env=environment | {"NO_PROXY": "127.0.0.1", "TERM": "xterm"} | variables,
            stdout=output,
            stderr=STDOUT,
            # A shell that runs the tests in the background makes them ignore Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        try:
            yield process
        finally:
            if process.returncode is None:
                process.kill()
            await process.wait()

    return start


@pytest.fixture
def run(start):
    async def run(*arguments, **variables):
        async with start(*arguments, **variables) as process:
            output, _ = await process.communicate()
        assert b"Traceback" not in output, output.decode()
        return process.returncode, output.decode()

    return run


@pytest.fixture
def access(tenant):
    return {"RECADO_API_URL": tenant.stack.api_url, "RECADO_TOKEN": tenant.token()}


async def test_a_dry_run_shows_rejected_rows_samples_and_the_finish(queue, run, access):
    status, output = await run(EXAMPLE, *MESSAGE, "--dry-run", **access)
    rows = [line.split()[:2] for line in output.splitlines()]
    assert status == 0
    assert rows[4:7] == [["5", "+1"], ["6", "1.20256E+10"], ["7", "+1"]]
    assert "Hello Souza, Márcia, order 1044 is ready" in output
    assert "3 accepted, 3 rejected (1 duplicate, 1 roundedNumber, 1 missingValue)." in output
    assert "Expected finish: 2" in output
    assert (await queue.stats())["total"] == 0


async def test_a_template_takes_the_place_of_the_message(cloud, run, access):
    await cloud.account()
    given = ("--template", json.dumps(template("order_update", "{{Name}}", "{{Order}}")))
    status, output = await run(EXAMPLE, *given, "--dry-run", **access)
    assert (status, "João" in output, "3 accepted, 3 rejected" in output) == (0, True, True)
    assert (await run(EXAMPLE, *given, *MESSAGE, **access))[0] == 2


async def test_it_shows_warnings_and_the_encoding_which_can_be_named(queue, run, access, tmp_path):
    rows = "".join(f"11999990001;Inês {n}\r" for n in range(13))
    (tmp_path / "list.csv").write_bytes(f"Phone;Name\r{rows}".encode("mac-roman"))
    status, output = await run(
        "list.csv", "--message", "{{Name}}", "--encoding", "macintosh", "--dry-run", **access
    )
    words = " ".join(output.split())
    assert (status, "Inês 0" in words, "Read as mac-roman." in words) == (0, True, True)
    assert "repeatedNumber 12 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, ... An earlier row" in words


def test_every_warning_has_a_sentence():
    assert set(WARNINGS) == set(get_args(WarningCode))


async def test_the_same_command_does_not_send_twice_unless_asked_to(queue, run, access):
    status, output = await run(EXAMPLE, *MESSAGE, "--wait", **access)
    assert (status, output.splitlines()[-1]) == (0, "3 sent, 0 failed, 0 cancelled.")
    assert "\x1b" not in output
    status, output = await run(EXAMPLE, *MESSAGE, **access)
    assert (status, "nothing new was queued" in output) == (0, True)
    assert (await queue.stats())["total"] == 3
    await run(EXAMPLE, *MESSAGE, "--again", **access)
    await queue.stats(sent=6, total=6)


async def test_the_options_reach_the_campaign_and_a_pipe_does_not_wait(
    queue, run, access, tmp_path
):
    await queue.tenant.account("second")
    (tmp_path / "list.csv").write_text("Buyer,Phone\n55 1234 5678,1\n" + "=1+1,1\n" * 60)
    (tmp_path / "offer.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    status, output = await run(
        *("list.csv", "--message", "Hola", "--account", "second", "--kind", "due_notice"),
        *("--number-column", "Buyer", "--country", "MX", "--media", "offer.png"),
        *("--send-at", "2099-01-05T09:00", "--expires-at", "2099-01-06T09:00"),
        *("--recurrence", '{"every": "month"}', "--cancel-on-reply", "--rejected", "out.csv"),
        **access,
    )
    assert (status, "And 10 more" in output) == (0, True)
    [job] = await queue.jobs(account_id="second")
    await queue.job(
        job,
        number="525512345678",
        kind="due_notice",
        media_type="image",
        expires_at="2099-01-06T12:00:00Z",
        recurrence={"every": "month"},
        cancel_on_reply=True,
    )
    await queue.progress(
        {"id": job["campaign_id"]}, name="list.csv", send_at="2099-01-05T12:00:00Z"
    )
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as saved:
        assert [row["number"] for row in csv.DictReader(saved, delimiter=";")] == ["'=1+1"] * 60


async def test_on_a_terminal_cells_stay_text_and_ctrl_c_leaves_it_running(
    queue, start, access, tmp_path
):
    await queue.pace(3600)
    cell = "[red]a[/b]:smile:\x1b]0;x\x07\x9b2J"
    rows = "".join(f"{number},{cell}\n" for number in (fresh_number(), fresh_number(), cell))
    (tmp_path / "list.csv").write_text("Phone,Name\n" + rows)
    screen, terminal = pty.openpty()
    shown = bytearray()
    loop = asyncio.get_running_loop()
    loop.add_reader(screen, lambda: shown.extend(os.read(screen, 65536)))
    try:
        arguments = ("list.csv", "--message", "{{Name}}")
        async with start(*arguments, output=terminal, COLUMNS="200", **access) as process:
            await eventually(lambda: b"1/2" in shown, timeout=60)
            process.send_signal(signal.SIGINT)
            assert await process.wait() == 130
        await eventually(lambda: b"keeps running" in shown)
    finally:
        loop.remove_reader(screen)
        os.close(screen)
        os.close(terminal)
    text = shown.decode()
    assert text.count(r"[red]a[/b]:smile:\x1b]0;x\x07\x9b2J") == 3
    assert "━" in text
    assert not any(control in text for control in ("\x1b]", "\x07", "\x9b"))
    [campaign] = (await queue.get(CAMPAIGNS))["results"]
    assert (campaign["status"], campaign["pending"]) == ("running", 1)


async def test_a_lost_answer_is_asked_for_again_and_a_failed_job_shows_in_the_exit_status(
    queue, gateway, run, access
):
    posts = []

    async def lose_the_first_answer(request):
        headers = {
            k: v for k, v in request.headers.items() if k in ("Content-Type", "Idempotency-Key")
        }
        path = request.path_qs.removeprefix("/api/v1")
        answer = await queue.api.request(
            request.method, path, headers=headers, content=await request.read()
        )
        if request.method == "POST":
            posts.append(answer.status_code)
            if len(posts) == 1:
                return web.Response(status=502)
        return web.Response(status=answer.status_code, body=answer.content)

    await gateway.fault("reset", queue.instance)
    app = web.Application()
    app.router.add_route("*", "/{path:.*}", lose_the_first_answer)
    async with TestServer(app) as proxy:
        status, output = await run(
            EXAMPLE, *MESSAGE, "--wait", "--url", proxy.make_url("/api/v1"), **access
        )
    assert posts == [201, 201]
    assert (status, output.splitlines()[-1]) == (
        3,
        "2 sent, 1 failed (1 unconfirmed), 0 cancelled.",
    )
    await queue.stats(total=3)


async def test_beside_recado_dev_it_needs_neither_address_nor_token(stack, gateway, run, tmp_path):
    demo = Tenant(stack)
    demo.id = "demo"
    demo.api = demo.client()
    try:
        queue = Queue(demo, await demo.account("campaigns"), gateway)
        variables = {"RECADO_JWT_SECRET": stack.jwt_secret}
        (tmp_path / ".recado").mkdir()
        (tmp_path / ".recado/env.json").write_text(
            json.dumps({"api": stack.api_url, "variables": variables})
        )
        assert (await run(EXAMPLE, *MESSAGE, "--account", "campaigns"))[0] == 0
        assert (await queue.texts(3))[1] == "Hello João, order 1043 is ready"
        status, output = await run(EXAMPLE, *MESSAGE, "--url", stack.api_url)
        assert (status, "RECADO_TOKEN" in output) == (1, True)
    finally:
        await demo.aclose()


async def test_a_mistake_is_a_sentence_that_names_it(queue, run, access, tmp_path):
    (tmp_path / "bad.csv").write_text("Phone\n123\n")
    mistakes = {
        "No column fills": run(EXAMPLE, "--message", "{{Nome}}", **access),
        "unauthorized": run(EXAMPLE, *MESSAGE, "--token", "wrong", **access),
        "or start `recado dev`": run(EXAMPLE, *MESSAGE),
        "0 accepted": run("bad.csv", "--message", "Hello", **access),
        "Cannot read 'none.png'": run(EXAMPLE, *MESSAGE, "--media", "none.png", **access),
    }
    for cause, attempt in mistakes.items():
        status, output = await attempt
        assert (status, cause in output) == (1, True), output
    assert (await queue.stats())["total"] == 0
