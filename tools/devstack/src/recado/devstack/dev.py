"""`recado dev`: a stack that runs until it is told to stop, and says where it is."""

import asyncio
import shlex
import signal
from contextlib import suppress
from pathlib import Path

import httpx

from recado.devstack import demo_cloud
from recado.devstack.demo import curl_line, demo_token, seed_once
from recado.devstack.errors import StackError
from recado.devstack.process import Process, together
from recado.devstack.signpost import signpost
from recado.devstack.stack import Stack
from recado.devstack.state import write_private_json


def run_dev(directory: Path, gateway_url: str | None, demo: bool) -> None:
    with suppress(asyncio.CancelledError):
        asyncio.run(_run(directory, gateway_url, demo))


async def _run(directory: Path, gateway_url: str | None, demo: bool) -> None:
    _cancel_on_first_signal()
    env_file, needs_seed = directory / "env.json", asyncio.Event()

    def on_restart(process: Process) -> None:
        _say(f"{process.name} died and was started again; its log is {process.log_path}")
        if env_file.exists():
            write_private_json(env_file, _describe(stack))
        if process is stack.gateway_process:
            needs_seed.set()

    _say(f"Starting recado in {directory} ...")
    stack = Stack(directory, gateway_url=gateway_url, restart=True, on_restart=on_restart)
    async with stack:
        try:
            if demo:
                await seed_once(stack)
            if has_cloud := demo and demo_cloud.is_possible(stack):
                await demo_cloud.seed(stack)
            with signpost(env_file) as found:
                _say(_banner(stack, demo, found))
                write_private_json(env_file, _describe(stack))
                await (_seed_again(stack, needs_seed) if has_cloud else asyncio.Future())
        finally:
            env_file.unlink(missing_ok=True)
            _say("Stopping ...")


async def _seed_again(stack: Stack, needed: asyncio.Event) -> None:
    while await needed.wait():
        needed.clear()
        try:
            await together(*(it.wait_ready() for it in stack.processes))
            await demo_cloud.seed(stack)
        except (StackError, httpx.HTTPError, ValueError) as error:
            _say(f"The demo's Cloud API account was not set up again: {error}")


def _cancel_on_first_signal() -> None:
    """Later signals are ignored: make and shells repeat them, which must not cut the stop short."""
    task = asyncio.current_task()
    assert task is not None
    numbers = [signal.SIGINT, signal.SIGTERM]
    # Under nohup SIGHUP is ignored, and must stay so.
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    for number in numbers:
        task.get_loop().add_signal_handler(number, lambda: task.cancelling() or task.cancel())


def _say(text: str) -> None:
    with suppress(OSError):  # A closed terminal must not keep the stack from stopping in order.
        print(text, flush=True)


def _describe(stack: Stack) -> dict[str, object]:
    return {
        "api": stack.api_url,
        "notifier": stack.notifier_url,
        "monitor": stack.monitor_url,
        "kafka": stack.kafka_servers,
        "database": stack.database_url,
        "gateway": stack.gateway_url,
        "jwtSecret": stack.jwt_secret,
        "pids": {process.name: process.pid for process in stack.processes},
        "services": {name: stack.service(name).url for name in stack.replicas},
        "variables": {k: v for k, v in stack.environment.items() if k.startswith("RECADO_")},
    }


def _banner(stack: Stack, demo: bool, found: bool) -> str:
    gateway = "Simulated gateway" if stack.gateway_process else "Gateway"
    places = {
        "Console": f"{stack.api_url}/",
        "API": f"{stack.api_url}/api/v1",
        "Socket": stack.notifier_url,
        "Monitor": stack.monitor_url,
        gateway: stack.gateway_url,
        "Kafka": stack.kafka_servers,
        "Postgres": stack.database_url.rpartition("@")[2].partition("?")[0],
        "Secrets and pids": stack.directory / "env.json",
        "Logs": stack.directory / "logs",
    }
    lines = ["", "recado is ready.", "", *(f"  {k:<19}{v}" for k, v in places.items()), ""]
    if demo:
        token = demo_token(stack)
        lines += ["Demo token:", token, ""]
        lines += ["Sign in to the console:", f"{stack.api_url}/#token={token}&ticket=1", ""]
        lines += ["Schedule a chat 5 seconds ahead:", curl_line(stack.api_url, token), ""]
        if stack.gateway_process:
            lines += [f"Watch it arrive at {stack.gateway_url}/", ""]
        if demo_cloud.is_possible(stack):
            link = f"{stack.api_url}/#token={demo_cloud.token(stack)}&ticket={demo_cloud.TICKET}"
            lines += ["Or try templates and gateways, on the simulated Cloud API:", link, ""]
    commands = "Commands run in another folder need" if found else "To reach it, commands need"
    lines.append(f"{commands} RECADO_DEV_DIR={shlex.quote(str(stack.directory))}")
    return "\n".join([*lines, "Ctrl-C stops everything."])
