"""The whole of recado on one machine, for `recado dev`, the tests, the fault run and benchmarks."""

import asyncio
import fcntl
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import AsyncExitStack
from datetime import timedelta
from pathlib import Path
from typing import Self

from recado.devstack.errors import StackError
from recado.devstack.infrastructure import Infrastructure
from recado.devstack.process import Process, is_listening, kill_leftovers, together
from recado.devstack.service import CLI, SERVICES, Replica, address
from recado.devstack.state import HOST, State
from recado.runtime.auth import TENANT_PERMISSIONS, mint_token

# A sender waits for the sends under way, which by default time out after 90 s.
_DRAIN_SECONDS = 100


class Stack:
    """Use it with `async with`, which returns once everything is ready.

    Without `infrastructure` it provides Postgres and Kafka itself, its data in `directory`
    survives it, and this process's RECADO_* variables win over its own. With one, it is a guest:
    its database and topics are made for it and discarded, and no inherited variable can point it
    at real data or a real gateway. `environment` wins in both cases; an empty value unsets.

    `replicas` counts the processes of a service (1 by default; 0 leaves it out). With `restart`,
    a process that dies other than through its `kill` or `terminate` is started again.
    """

    infrastructure: Infrastructure
    environment: dict[str, str]

    def __init__(
        self,
        directory: Path,
        infrastructure: Infrastructure | None = None,
        *,
        replicas: Mapping[str, int] | None = None,
        environment: Mapping[str, str] | None = None,
        gateway_url: str | None = None,
        restart: bool = False,
        on_restart: Callable[[Process], None] = lambda process: None,
    ) -> None:
        if unknown := set(replicas or {}) - set(SERVICES):
            raise StackError(f"No service is called {min(unknown)}: use {', '.join(SERVICES)}.")
        self.directory = directory.resolve()
        self.replicas: dict[str, list[Replica]] = {}
        self.gateway_process: Process | None = None
        self._host_infrastructure = infrastructure
        self._counts = {**dict.fromkeys(SERVICES, 1), **(replicas or {})}
        self._overrides = {**({} if infrastructure else os.environ), **(environment or {})}
        if gateway_url:
            self._overrides["RECADO_GATEWAY_URL"] = gateway_url
        self._restart = restart
        self._on_restart = on_restart
        self._cleanup = AsyncExitStack()

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as cleanup:
            self._lock_directory(cleanup)
            await kill_leftovers(self.directory)
            self._lay_out(await self._provide_storage(cleanup))
            if self.gateway_process:
                cleanup.push_async_callback(self.gateway_process.terminate)
                self.gateway_process.spawn()
            migrate = Process("migrate", [*CLI, "migrate"], self.directory, env=self.environment)
            await migrate.run()
            if self.gateway_process:
                await self.gateway_process.wait_ready()
            cleanup.push_async_callback(self._stop_services)
            await together(*(replica.start() for replica in self._all_replicas()))
            for process in self.processes if self._restart else ():
                watcher = asyncio.create_task(process.keep_alive(self._on_restart))
                cleanup.callback(watcher.cancel)
            self._cleanup = cleanup.pop_all()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._cleanup.aclose()

    def service(self, name: str, index: int = 0) -> Replica:
        return self.replicas[name][index]

    @property
    def processes(self) -> list[Process]:
        gateway = [self.gateway_process] if self.gateway_process else []
        return [*self._all_replicas(), *gateway, *self.infrastructure.processes.values()]

    @property
    def api_url(self) -> str:
        return self.service("scheduler-api").url

    @property
    def monitor_url(self) -> str:
        return self.service("connection-monitor").url

    @property
    def notifier_url(self) -> str:
        return f"ws://{self.service('notifier').address}/ws"

    @property
    def gateway_url(self) -> str:
        return self.environment["RECADO_GATEWAY_URL"]

    @property
    def database_url(self) -> str:
        return self.environment["RECADO_DATABASE_URL"]

    @property
    def kafka_servers(self) -> str:
        return self.environment["RECADO_KAFKA_SERVERS"]

    @property
    def topic_prefix(self) -> str:
        return self.environment.get("RECADO_TOPIC_PREFIX", "recado.")

    @property
    def jwt_secret(self) -> str | None:
        return self.environment.get("RECADO_JWT_SECRET")

    def token(
        self,
        tenant: str,
        user: str,
        permissions: Iterable[str] = TENANT_PERMISSIONS,
        *,
        name: str | None = None,
        lifetime: timedelta = timedelta(hours=12),
    ) -> str:
        if self.jwt_secret is None:
            raise StackError("RECADO_JWT_SECRET is empty, so the stack cannot sign a token.")
        return mint_token(
            self.jwt_secret,
            tenant=tenant,
            user=user,
            permissions=permissions,
            name=name,
            lifetime=lifetime,
            issuer=self.environment.get("RECADO_JWT_ISSUER"),
            audience=self.environment.get("RECADO_JWT_AUDIENCE"),
        )

    async def cli(
        self, *arguments: str, environment: Mapping[str, str] | None = None, timeout: float = 120
    ) -> subprocess.CompletedProcess[str]:
        """Run `recado <arguments>` with the services' variables, whatever its exit status."""
        return await asyncio.to_thread(
            subprocess.run,
            [*CLI, *arguments],
            env={**self.environment, **(environment or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    def _all_replicas(self) -> list[Replica]:
        return [replica for group in self.replicas.values() for replica in group]

    def _lock_directory(self, cleanup: AsyncExitStack) -> None:
        try:
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = cleanup.enter_context((self.directory / "lock").open("w"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StackError(
                f"recado is already running in {self.directory}: stop it, or choose another --dir."
            ) from None
        except OSError as error:
            raise StackError(f"Cannot keep data in {self.directory}: {error.strerror}.") from error
        # An env.json left by a killed run would tell its readers that this run is ready.
        (self.directory / "env.json").unlink(missing_ok=True)

    async def _provide_storage(self, cleanup: AsyncExitStack) -> dict[str, str]:
        enter = cleanup.enter_async_context
        if self._host_infrastructure:
            self.infrastructure = self._host_infrastructure
            database_url = await enter(self.infrastructure.temporary_database())
            prefix = await enter(self.infrastructure.temporary_topic_prefix())
        else:
            self.infrastructure = await enter(Infrastructure(self.directory))
            database_url, prefix = self.infrastructure.database_url, "recado."
        return {
            "RECADO_DATABASE_URL": database_url,
            "RECADO_KAFKA_SERVERS": self.infrastructure.kafka_servers,
            "RECADO_TOPIC_PREFIX": prefix,
        }

    def _lay_out(self, storage: Mapping[str, str]) -> None:
        """Choose the ports and variables, and make the processes without starting them."""
        state = State(self.directory / "stack.json")
        names = {
            service: [service if n == 1 else f"{service}-{n}" for n in range(1, count + 1)]
            for service, count in self._counts.items()
        }
        ports = {name: state.port(name) for group in names.values() for name in group}
        if wanted_port := self._overrides.get("RECADO_PORT"):
            if not (wanted_port.isdecimal() and 0 < int(wanted_port) < 2**16):
                raise StackError("RECADO_PORT must be a port number, from 1 to 65535.")
            # The services cannot share one port, so only the API gets it.
            ports["scheduler-api"] = int(wanted_port)

        # The stack cannot run without these, so emptying one brings back the stack's own.
        own = {"RECADO_HOST": HOST, "RECADO_GATEWAY_KEY": "key", **storage}
        simulated = not self._overrides.get("RECADO_GATEWAY_URL")
        if simulated:
            gateway_port = state.port("gateway")
            own["RECADO_GATEWAY_URL"] = f"http://{HOST}:{gateway_port}"
        variables = {
            **os.environ,
            "RECADO_JWT_SECRET": state.secret("jwt"),
            "RECADO_SECRETS_KEY": state.secret("secrets-key"),
            "RECADO_WEBHOOK_SECRET": state.secret("webhook"),
            "RECADO_WEBHOOK_URL": "",
            "RECADO_NOTIFIER_URL": "",
            **self._overrides,
            **{name: self._overrides.get(name) or value for name, value in own.items()},
        }
        # A real gateway has one webhook, and a loopback address must never take that place.
        if (
            simulated
            and "connection-monitor" in ports
            and (variables["RECADO_SECRETS_KEY"] or variables["RECADO_WEBHOOK_SECRET"])
            and "RECADO_WEBHOOK_URL" not in self._overrides
        ):
            monitor = address(variables["RECADO_HOST"], ports["connection-monitor"])
            variables["RECADO_WEBHOOK_URL"] = f"http://{monitor}/webhooks/evolution"
        if "notifier" in ports and "RECADO_NOTIFIER_URL" not in self._overrides:
            notifier = address(variables["RECADO_HOST"], ports["notifier"])
            variables["RECADO_NOTIFIER_URL"] = f"ws://{notifier}/ws"
        self.environment = {
            name: value
            for name, value in variables.items()
            if value or not name.startswith("RECADO_")
        }

        self.replicas = {
            service: [
                Replica(name, service, ports[name], self.directory, self.environment)
                for name in group
            ]
            for service, group in names.items()
        }
        if simulated:
            self.gateway_process = self._simulated_gateway(gateway_port)

    def _simulated_gateway(self, port: int) -> Process:
        key = self.environment["RECADO_GATEWAY_KEY"].strip()
        command = [
            sys.executable,
            "-m",
            "recado.devstack.gateway",
            f"--port={port}",
            f"--key={key}",
        ]
        return Process("gateway", command, self.directory, probe=lambda: is_listening(port))

    async def _stop_services(self) -> None:
        # A stack on a given `infrastructure` discards its data, so its sends need not finish.
        patience = 0 if self._host_infrastructure else _DRAIN_SECONDS
        await together(*(replica.terminate(patience) for replica in self._all_replicas()))
