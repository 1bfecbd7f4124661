"""One Postgres and one Kafka: at the given addresses, else from binaries, else in containers."""

import os
import uuid
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

import asyncpg

from recado.devstack.containers import KafkaContainer, PostgresContainer, docker_answers
from recado.devstack.errors import StackError
from recado.devstack.kafka import LocalKafka, kafka_admin
from recado.devstack.kafka_cluster import KafkaCluster
from recado.devstack.postgres import LocalPostgres
from recado.devstack.postgres_pair import PostgresPair
from recado.devstack.prerequisites import missing
from recado.devstack.process import Process, together


class Infrastructure:
    """Use it with `async with`. The servers keep their data and logs in `directory`.

    With `own_processes`, both run from binaries whatever else is on offer, for a caller that
    will kill or freeze them through `postgres` and `kafka`. They do too with `standby`, which
    makes Postgres the two servers of `pair`, and with `three_brokers`, which are `cluster`.
    With `kafka_servers`, it shares that Kafka all the same.
    """

    def __init__(
        self,
        directory: Path,
        *,
        own_processes: bool = False,
        standby: bool = False,
        three_brokers: bool = False,
        kafka_servers: str = "",
        postgres_settings: Mapping[str, str] | None = None,
    ) -> None:
        self.directory = directory.resolve()
        self._own_processes = own_processes or standby or three_brokers
        self._has_three_brokers = three_brokers
        self._has_standby = standby
        self._postgres_settings = postgres_settings or {}
        given: Mapping[str, str] = {} if self._own_processes else os.environ
        self.database_url = given.get("RECADO_DATABASE_URL", "")
        self.kafka_servers = kafka_servers or given.get("RECADO_KAFKA_SERVERS", "")
        self.processes: dict[str, Process] = {}
        self._postgres: LocalPostgres | PostgresPair | PostgresContainer | None = None
        self._kafka: LocalKafka | KafkaCluster | KafkaContainer | None = None

    @property
    def pair(self) -> PostgresPair:
        if not isinstance(self._postgres, PostgresPair):
            raise StackError("This stack's Postgres has no standby: pass standby=True.")
        return self._postgres

    @property
    def cluster(self) -> KafkaCluster:
        if not isinstance(self._kafka, KafkaCluster):
            raise StackError("This stack's Kafka is one broker: pass three_brokers=True.")
        return self._kafka

    @property
    def primary(self) -> LocalPostgres:
        """The Postgres server that takes writes now."""
        if isinstance(self._postgres, PostgresPair):
            return self._postgres.primary
        if not isinstance(self._postgres, LocalPostgres):
            raise StackError("postgres is not a process of this stack: pass own_processes=True.")
        return self._postgres

    @property
    def postgres(self) -> Process:
        return self.pair.primary.process if self._has_standby else self._process("postgres")

    @property
    def kafka(self) -> Process:
        return self._process("kafka")

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as on_failure:
            on_failure.push_async_exit(self)
            self._choose_servers()
            await together(*(server.start() for server in (self._postgres, self._kafka) if server))
            on_failure.pop_all()
        return self

    async def __aexit__(self, *exception: object) -> None:
        servers, self._postgres, self._kafka = (self._postgres, self._kafka), None, None
        await together(*(server.stop() for server in servers if server))

    @asynccontextmanager
    async def temporary_database(self) -> AsyncIterator[str]:
        """The URL of an empty database, which is dropped afterwards."""
        name = f"recado_{uuid.uuid4().hex[:12]}"
        await self._execute(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING 'UTF8'")
        try:
            yield urlsplit(self.database_url)._replace(path=f"/{name}").geturl()
        finally:
            if self._wake("postgres"):
                await self._execute(f"DROP DATABASE {name} WITH (FORCE)")

    @asynccontextmanager
    async def temporary_topic_prefix(self) -> AsyncIterator[str]:
        """A prefix that nobody else uses, whose topics are deleted afterwards."""
        prefix = f"recado-{uuid.uuid4().hex[:12]}."
        try:
            yield prefix
        finally:
            if self._wake("kafka"):
                async with kafka_admin(self.kafka_servers) as admin:
                    topics = await admin.list_topics()
                    await admin.delete_topics([name for name in topics if name.startswith(prefix)])

    def _wake(self, name: str) -> bool:
        """Thaws a frozen server so that it can be cleaned up, and returns whether it runs."""
        processes = [it for it in self.processes.values() if it.name.startswith(name)]
        for process in processes:
            process.thaw()
        if name == "postgres" and self._has_standby:
            return self.postgres.running
        return all(process.running for process in processes)

    def _choose_servers(self) -> None:
        if self.database_url and self.kafka_servers:
            return

        def in_container(name: str, programs: set[str]) -> bool:
            """A server stays in a container or out of one, because its data is already there."""
            marker = self.directory / f"{name}.in-docker"
            if (self.directory / name).exists():
                return False
            if not marker.exists() and not programs & missing().keys():
                return False
            if not self._own_processes and docker_answers():
                marker.touch()
            elif marker.exists():
                raise StackError(f"The {name} data of {self.directory} is in Docker: start Docker.")
            return marker.exists()

        self.directory.mkdir(parents=True, exist_ok=True)
        processes: list[Process | None] = []
        if self._has_standby:
            self._postgres = PostgresPair(self.directory, self._postgres_settings)
            self.database_url = self._postgres.url
            processes += self._postgres.processes
        elif not self.database_url:
            postgres_kind = (
                PostgresContainer if in_container("postgres", {"postgres"}) else LocalPostgres
            )
            self._postgres = postgres_kind(self.directory, self._postgres_settings)
            self.database_url = self._postgres.url
            processes.append(self._postgres.process)
        if self._has_three_brokers:
            self._kafka = KafkaCluster(self.directory)
            self.kafka_servers = self._kafka.servers
            processes += self._kafka.processes
        elif not self.kafka_servers:
            kafka_kind = KafkaContainer if in_container("kafka", {"java", "maven"}) else LocalKafka
            self._kafka = kafka_kind(self.directory)
            self.kafka_servers = self._kafka.servers
            processes.append(self._kafka.process)
        self.processes = {process.name: process for process in processes if process}

    def _process(self, name: str) -> Process:
        if name not in self.processes:
            raise StackError(f"{name} is not a process of this stack: pass own_processes=True.")
        return self.processes[name]

    async def _execute(self, statement: str) -> None:
        try:
            connection = await asyncpg.connect(self.database_url)
            try:
                await connection.execute(statement)
            finally:
                await connection.close()
        except (OSError, asyncpg.PostgresError) as error:
            raise StackError(f"Postgres could not run `{statement}`: {error}") from error
