"""How the process of a command or a service ends."""

import asyncio
import subprocess
import sys

import pytest

from recado.devstack.gateway.server import SimulatedGateway

WITNESSED = """
import os, sys
from recado.cli.main import main

class Witness:
    def __del__(self, write=os.write):
        write(1, b"torn down")

sys.witness = Witness()
main()
"""
ENDING = """
import atexit
from recado.cli.ending import exit_before_teardown

with exit_before_teardown():
    atexit.register(print, "handled", end="")
    {statement}
"""


def python(program, *arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": {}, **options}
    return subprocess.run([sys.executable, "-c", program, *arguments], text=True, **options)


async def test_no_teardown_follows_a_command_for_the_http_librarys_thread_to_run_into(tmp_path):
    async with SimulatedGateway(key="key") as gateway:
        variables = {"RECADO_GATEWAY_URL": gateway.url, "RECADO_GATEWAY_KEY": "key"}
        done = await asyncio.to_thread(python, WITNESSED, "doctor", env=variables, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert "The key opens" in done.stdout
    assert "torn down" not in done.stdout


@pytest.mark.parametrize(
    ("statement", "status", "complaint"),
    [
        ("pass", 0, ""),
        ("raise SystemExit", 0, ""),
        ("raise SystemExit(3)", 3, ""),
        ("raise SystemExit('Why.')", 1, "Why."),
        ("1 / 0", 1, "ZeroDivisionError"),
    ],
)
def test_the_status_the_output_and_the_exit_handlers_are_kept(statement, status, complaint):
    done = python(ENDING.format(statement=statement))
    assert (done.returncode, done.stdout) == (status, "handled")
    assert complaint in done.stderr


def test_output_that_cannot_be_written_is_a_failure():
    with open(__file__) as read_only:
        assert python(ENDING.format(statement="pass"), stdout=read_only).returncode == 120
