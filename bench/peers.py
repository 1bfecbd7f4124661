"""BullMQ and pg-boss on the same job, the same Postgres and the same gateway."""

import asyncio
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from bench.rig import Rig, free_port
from bench.sending import Contender, Job, Loaded

FOLDER = Path(__file__).with_name("peers")
# As durable as Postgres. Redis ends a blocking wait on its timer, so a fast one cuts lateness.
REDIS = ("--appendonly", "yes", "--appendfsync", "always", "--save", "", "--hz", "500")


def install() -> None:
    for program in ("node", "npm", "redis-server"):
        if not shutil.which(program):
            raise SystemExit(f"The peers need {program}; install it, or pass --alone.")
    subprocess.run(["npm", "install", "--silent", "--no-package-lock"], cwd=FOLDER, check=True)


@asynccontextmanager
async def _process(*command: str, **options: object) -> AsyncIterator[asyncio.subprocess.Process]:
    process = await asyncio.create_subprocess_exec(*command, **options)
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


def peer(rig: Rig, database_url: str, engine: str, *settings: int) -> Contender:
    """`settings` are the concurrency or batch size, and pg-boss's number of workers."""

    @asynccontextmanager
    async def load(job: Job) -> AsyncIterator[Loaded]:
        port, lead = str(free_port()), 1.5 + job.messages / 8000
        folder = Path(tempfile.mkdtemp(prefix="redis-", dir=rig.stack.directory))
        numbers = (job.messages, job.accounts, lead * 1000, job.spread_seconds * 1000, *settings)
        variables = {"GATEWAY_URL": rig.stack.gateway_url, "DATABASE_URL": database_url}
        async with (
            _process(
                "redis-server",
                "--port",
                port,
                "--bind",
                "127.0.0.1",
                *REDIS,
                cwd=folder,
                stdout=subprocess.DEVNULL,
            ) as redis,
            _process(
                "node",
                "peer.mjs",
                engine,
                *(str(int(value)) for value in numbers),
                cwd=FOLDER,
                env={**os.environ, **variables, "REDIS_PORT": port},
                stdout=subprocess.PIPE,
            ) as node,
        ):
            if engine != "bullmq":
                redis.terminate()
            report = json.loads(await node.stdout.readline())
            pids = {"node": node.pid, **{name: rig.pids[name] for name in ("postgres", "gateway")}}
            if engine == "bullmq":
                pids["redis"] = redis.pid
            yield Loaded(report["firstDue"] / 1000, pids)

    return load
