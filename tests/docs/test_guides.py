"""Pastes the commands of each guide into a shell, as its reader would."""

import asyncio
import json
import os
import re
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from recado.devstack.gateway.control import GatewayControl
from tests.support.stacks import quick_stack

ROOT = Path(__file__).parents[2]
# A block of commands, and the output that the guide shows below it, if any.
STEP = re.compile(r"^```sh\n([^`]*)```\n(?:\n```json\n([^`]*)```)?", re.MULTILINE)
END_OF_STEP = "-- end of step --"


def lay_out_checkout(folder, stack):
    """Leaves in `folder` what `make dev` leaves in a checkout for the second terminal."""
    (folder / ".venv").symlink_to(sys.prefix)
    (folder / "examples").symlink_to(ROOT / "examples")
    (folder / ".recado").mkdir()
    variables = {k: v for k, v in stack.environment.items() if k.startswith("RECADO_")}
    described = {"api": stack.api_url, "gateway": stack.gateway_url, "variables": variables}
    (folder / ".recado/env.json").write_text(json.dumps(described))


async def paste(blocks, folder):
    """Runs the blocks in one shell, and returns what each of them printed."""
    script = "".join(f"{block}echo '{END_OF_STEP}'\n" for block in blocks)
    printed = folder / "printed"
    with printed.open("w") as output:
        shell = await asyncio.create_subprocess_exec(
            *("bash", "-e", "-o", "pipefail", "-c", script),
            cwd=folder,
            env={"PATH": os.environ["PATH"]},
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    with suppress(TimeoutError):
        await asyncio.wait_for(shell.wait(), 60)
    with suppress(ProcessLookupError):
        os.killpg(shell.pid, signal.SIGKILL)  # One of the guide's loops may still be waiting.
    assert await shell.wait() == 0, printed.read_text()
    return printed.read_text().split(END_OF_STEP)[:-1]


async def follow(guide, first_step, stack, folder):
    """A new stack stands in for the first step. Returns what the others printed."""
    (start, _), *steps = STEP.findall(guide)
    assert start == first_step
    lay_out_checkout(folder, stack)
    outputs = await paste([commands for commands, _ in steps], folder)
    for (commands, shown), output in zip(steps, outputs, strict=True):
        assert "statusCode" not in output, f"{commands}was refused: {output}"
        if shown:
            assert json.loads(output) == json.loads(shown), commands
    return outputs


@pytest.fixture(scope="module")
async def stack(infrastructure, tmp_path_factory):
    async with quick_stack(tmp_path_factory.mktemp("guides"), infrastructure) as it:
        yield it


async def test_a_backend_with_only_http_asks_and_hears_the_answer(stack, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        free_port = str(listener.getsockname()[1])
    guide = (ROOT / "docs/asking.md").read_text().replace("9000", free_port)

    await follow(guide, "RECADO_WEBHOOK_HOSTS=127.0.0.1 make dev ARGS=--no-demo\n", stack, tmp_path)

    heard = [json.loads(it)["type"] for it in (tmp_path / "heard.jsonl").read_text().splitlines()]
    assert heard == ["MessageSent", "MessageDelivered", "MessageReceived"]


async def test_an_empty_installation_gets_to_a_delivered_message(stack, tmp_path):
    guide = (ROOT / "docs/getting-started.md").read_text()

    outputs = await follow(guide, "make dev ARGS=--no-demo\n", stack, tmp_path)

    assert any("MessageDelivered" in output for output in outputs)
    async with GatewayControl(stack.gateway_url) as gateway:
        assert [(call.jid, call.text) for call in await gateway.received("shop")] == [
            ("12025550123@s.whatsapp.net", "Your order has shipped."),
            ("12025550123@s.whatsapp.net", "*Ana*:\nDid it arrive?"),
        ]
