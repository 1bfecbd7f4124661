"""Postgres and Kafka in containers, for a machine with a Docker engine and testcontainers."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from recado.devstack.errors import StackError
from recado.devstack.kafka import SINGLE_NODE, kafka_answers
from recado.devstack.kafka_jars import KAFKA_VERSION
from recado.devstack.postgres import postgres_answers
from recado.devstack.state import HOST, State

_START_SECONDS = 120


def docker_answers() -> bool:
    try:
        from docker.errors import DockerException
        from testcontainers.core.docker_client import DockerClient
    except ImportError:
        return False
    try:
        return bool(DockerClient(timeout=2).client.ping())
    except (DockerException, OSError):
        return False


class _Container(ABC):
    """Its data is in a volume that the folder remembers, so that it survives a restart."""

    process = None

    def __init__(self, image: str, state: State, port: int, data_path: str) -> None:
        from testcontainers.core.container import DockerContainer

        self._image = image
        self._container: Any = DockerContainer(image).with_kwargs(
            restart_policy={"Name": "unless-stopped"}
        )
        # Docker takes an address with the port, which keeps the server on loopback.
        self._container.ports[f"{port}/tcp"] = cast(Any, (HOST, port))
        self._container.with_volume_mapping(
            f"recado-{state.secret('volume')[:16]}", data_path, "rw"
        )
        self._started = False

    @abstractmethod
    async def answers(self) -> bool: ...

    async def start(self) -> None:
        await asyncio.to_thread(self._container.start)
        self._started = True
        try:
            async with asyncio.timeout(_START_SECONDS):
                while not await self.answers():
                    await asyncio.sleep(0.5)
        except TimeoutError as error:
            raise StackError(f"{self._image} was not ready within {_START_SECONDS} s.") from error

    async def stop(self) -> None:
        if self._started:
            await asyncio.to_thread(self._container.get_wrapped_container().stop)
            await asyncio.to_thread(self._container.stop)


class PostgresContainer(_Container):
    def __init__(self, directory: Path, settings: Mapping[str, str]) -> None:
        state = State(directory / "postgres.json")
        port, password = state.port("postgres"), state.secret("password")
        super().__init__("postgres:17", state, port, "/var/lib/postgresql/data")
        self.url = f"postgresql://recado:{password}@{HOST}:{port}/postgres"
        self._container.with_envs(POSTGRES_USER="recado", POSTGRES_PASSWORD=password, PGPORT=port)
        all_settings = {"max_connections": "400", **settings}
        self._container.with_command([f"--{name}={value}" for name, value in all_settings.items()])

    async def answers(self) -> bool:
        return await postgres_answers(self.url)


class KafkaContainer(_Container):
    def __init__(self, directory: Path) -> None:
        state = State(directory / "kafka.json")
        self._port = state.port("PLAINTEXT")
        super().__init__(f"apache/kafka:{KAFKA_VERSION}", state, self._port, "/var/lib/kafka/data")
        self.servers = f"{HOST}:{self._port}"
        properties = {
            **SINGLE_NODE,
            "log.dirs": "/var/lib/kafka/data",
            "controller.quorum.voters": "1@localhost:9093",
            "listeners": f"PLAINTEXT://:{self._port},CONTROLLER://:9093",
            "advertised.listeners": f"PLAINTEXT://{self.servers}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
        }
        for name, value in properties.items():
            self._container.with_env(f"KAFKA_{name.upper().replace('.', '_')}", value)

    async def answers(self) -> bool:
        return await kafka_answers(self._port)
