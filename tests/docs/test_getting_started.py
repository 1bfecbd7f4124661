"""Pastes the commands of docs/getting-started.md into a shell, as its reader would."""

import asyncio
import json
import os
import re
import sys
from pathlib import Path

from recado.devstack.gateway.control import GatewayControl

GUIDE = Path(__file__).parents[2] / "docs/getting-started.md"
# A block of commands, and the output that the guide shows below it, if any.
STEP = re.compile(r"^```sh\n([^`]*)```\n(?:\n```json\n([^`]*)```)?", re.MULTILINE)
END_OF_STEP = "-- end of step --"


def lay_out_checkout(folder, stack):
    """Leaves in `folder` what `make dev` leaves in a checkout for the second terminal."""
    (folder / ".venv").symlink_to(sys.prefix)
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
        )
    try:
        await asyncio.wait_for(shell.wait(), 60)
    except TimeoutError:
        shell.kill()  # One of the guide's loops is still waiting.
    assert await shell.wait() == 0, printed.read_text()
    return printed.read_text().split(END_OF_STEP)[:-1]


async def test_the_guide_leads_from_an_empty_installation_to_a_delivered_message(
    make_stack, tmp_path
):
    (start, _), *steps = STEP.findall(GUIDE.read_text())
    assert start == "make dev ARGS=--no-demo\n"  # A new stack stands in for this step.
    stack = await make_stack()
    lay_out_checkout(tmp_path, stack)

    outputs = await paste([commands for commands, _ in steps], tmp_path)

    for (commands, shown), output in zip(steps, outputs, strict=True):
        assert "statusCode" not in output, f"{commands}was refused: {output}"
        if shown:
            assert json.loads(output) == json.loads(shown), commands
    assert any("MessageDelivered" in output for output in outputs)
    async with GatewayControl(stack.gateway_url) as gateway:
        assert [(call.jid, call.text) for call in await gateway.received("shop")] == [
            ("12025550123@s.whatsapp.net", "Your order has shipped."),
            ("12025550123@s.whatsapp.net", "*Ana*:\nDid it arrive?"),
        ]
