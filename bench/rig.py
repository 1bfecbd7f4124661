"""What every measurement runs on: recado's stack with its shipped defaults, and the gateway."""

import asyncio
import json
import socket
import sys
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import aiohttp
import asyncpg
import psutil

from recado.devstack.infrastructure import Infrastructure
from recado.devstack.stack import Stack
from recado.runtime.kafka import Publisher
from recado.runtime.settings import KafkaSettings

T = TypeVar("T")
TENANTS = 20
REBALANCE_SECONDS = 2
QUEUE_COMMANDS = {"EnqueueMessage", "PauseQueue", "ResumeQueue"}


@dataclass(frozen=True)
class Account:
    tenant: str
    id: str
    owner: str

    @property
    def instance(self) -> str:
        return f"{self.tenant}-{self.id}"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def number(serial: int) -> str:
    return f"55119{80_000_000 + serial}"


async def until(
    condition: Callable[[], Awaitable[bool]], seconds: float, every: float = 0.1
) -> None:
    async with asyncio.timeout(seconds):
        while not await condition():
            await asyncio.sleep(every)


async def each(items: Iterable[T], work: Callable[[T], Awaitable[object]], at_once: int) -> None:
    remaining = iter(items)

    async def worker() -> None:
        for item in remaining:
            await work(item)

    await asyncio.gather(*(worker() for _ in range(at_once)))


def cpu_seconds(pid: int) -> float:
    """Of a process and its descendants, living or ended."""
    total = 0.0
    root = psutil.Process(pid)
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


class Rig:
    def __init__(
        self,
        stack: Stack,
        http: aiohttp.ClientSession,
        publisher: Publisher,
        database: Any,
        gateway_pid: int,
    ) -> None:
        self.stack = stack
        self.http = http
        self._publisher = publisher
        self._database = database
        self._gateway_pid = gateway_pid
        self.token = cache(stack.token)

    @property
    def pids(self) -> dict[str, int]:
        running = {process.name: process.pid for process in self.stack.processes if process.running}
        return {**running, "gateway": self._gateway_pid}

    async def use_senders(self, count: int) -> None:
        """One or two. Every other service has one replica."""
        second = self.stack.service("whatsapp-sender", 1)
        if second.running != (count == 2):
            await (second.start() if count == 2 else second.terminate())
            await asyncio.sleep(REBALANCE_SECONDS)

    def cpu(self, pids: dict[str, int] | None = None) -> dict[str, float]:
        return {name: cpu_seconds(pid) for name, pid in (pids or self.pids).items()}

    async def gateway(self, path: str, body: Any = None) -> Any:
        async with self.http.post(f"{self.stack.gateway_url}/bench/{path}", json=body) as answer:
            return await answer.json()

    async def raw(self, account: Account, line: str, **request: Any) -> bytes:
        method, path = line.split()
        headers = {"Authorization": f"Bearer {self.token(account.tenant, account.owner)}"}
        url = f"{self.stack.api_url}/api/v1{path}"
        async with self.http.request(method, url, headers=headers, **request) as answer:
            body = await answer.read()
            if answer.status >= 300:
                raise RuntimeError(f"{line}: {body[:300]!r}")
            return body

    async def call(self, account: Account, line: str, body: Any = None, **request: Any) -> Any:
        return json.loads(await self.raw(account, line, json=body, **request))["data"]

    async def accounts(
        self, count: int, *, tenants: int = TENANTS, gap: float = 0
    ) -> list[Account]:
        """New ones, each with an owner of its own."""
        run = uuid.uuid4().hex[:6]
        made = [Account(f"{run}-{n % tenants}", f"account-{n}", f"user-{n}") for n in range(count)]
        await each(made, lambda account: self.bind(account, gap=gap), 64)
        return made

    async def bind(self, account: Account, *, gap: float) -> None:
        binding = {"instance": account.instance, "ownerUserId": account.owner}
        await self.call(account, f"PUT /whatsapp/accounts/{account.id}", binding)
        pace = {"whatsapp_delay_min": gap, "whatsapp_delay_max": gap}
        await self.call(account, "PATCH /whatsapp/settings", pace)

    def command(self, account: Account, kind: str, /, **data: Any) -> tuple[bytes, bytes]:
        envelope = {"specversion": "1.0", "id": uuid.uuid4().hex, "source": "bench", "type": kind}
        data["userId"] = account.owner
        if kind in QUEUE_COMMANDS:
            data["account_id"] = account.id
        value = json.dumps({**envelope, "tenantid": account.tenant, "data": data})
        return f"{account.tenant}/{account.owner}".encode(), value.encode()

    async def publish(self, commands: list[tuple[bytes, bytes]]) -> None:
        await self._publisher.publish(f"{self.stack.topic_prefix}commands", commands, timeout=120)

    async def apply(self, commands: list[tuple[bytes, bytes]]) -> None:
        """Publishes commands, and returns when all are applied."""
        progress = "SELECT coalesce(sum(applied), 0) FROM partition_progress"
        target = await self.sql(progress) + len(commands)
        await self.publish(commands)

        async def applied() -> bool:
            return bool(await self.sql(progress) >= target)

        await until(applied, 600, 0.02)

    async def sql(self, query: str) -> Any:
        """Only to learn when the stack has finished something."""
        return await self._database.fetchval(query)

    def connection(self) -> Any:
        """For measuring the database itself."""
        return self._database.acquire()

    async def at_rest(self) -> None:
        async def relayed() -> bool:
            return not await self.sql("SELECT count(*) FROM outbox")

        await until(relayed, 300, 0.25)
        # A refused command also counts as applied, and takes less time than the real work.
        async with self.http.get(f"{self.stack.api_url}/metrics") as answer:
            if 'recado_outcomes_total{outcome="rejected"} 0.0' not in await answer.text():
                raise RuntimeError("recado refused a command of the benchmark.")


async def timed(work: Awaitable[object]) -> float:
    began = time.perf_counter()
    await work
    return time.perf_counter() - began


@asynccontextmanager
async def started(
    directory: Path,
    senders: int = 2,
    *,
    environment: dict[str, str] | None = None,
    servers: Infrastructure | None = None,
    simulated: bool = False,
) -> AsyncIterator[Rig]:
    """With `simulated`, the gateway is the tests' simulator, which is slower and does more."""
    port = free_port()
    hosts = dict.fromkeys(("RECADO_MEDIA_HOSTS", "RECADO_WEBHOOK_HOSTS"), f"127.0.0.1:{port}")
    gateway = await asyncio.create_subprocess_exec(sys.executable, "-m", "bench.gateway", str(port))
    try:
        async with (
            Stack(
                directory,
                servers,
                replicas={"whatsapp-sender": senders},
                environment=hosts | (environment or {}),
                gateway_url=None if simulated else f"http://127.0.0.1:{port}",
            ) as stack,
            aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(total=600)
            ) as http,
            Publisher(KafkaSettings(kafka_servers=stack.kafka_servers)) as publisher,
            asyncpg.create_pool(
                stack.environment["RECADO_DATABASE_URL"], min_size=1, max_size=2
            ) as database,
        ):
            yield Rig(stack, http, publisher, database, gateway.pid)
    finally:
        gateway.terminate()
        await gateway.wait()
