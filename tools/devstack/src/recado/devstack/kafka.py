"""Apache Kafka as one KRaft node, run from its jars."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from recado.devstack.kafka_jars import fetch_jars, find_java, jars_folder
from recado.devstack.process import Process, is_listening
from recado.devstack.state import HOST, State

SINGLE_NODE = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "offsets.topic.replication.factor": "1",
    "offsets.topic.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "transaction.state.log.num.partitions": "1",
    # A topic made by accident would have one partition and hide a missing `recado migrate`.
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": "0",
    "group.min.session.timeout.ms": "1000",
    # After a crash the broker may register again only when its old session has run out.
    "broker.heartbeat.interval.ms": "500",
    "broker.session.timeout.ms": "4000",
    "metadata.max.idle.interval.ms": "0",
    "num.network.threads": "1",
    "num.io.threads": "2",
    "background.threads": "2",
    "group.coordinator.threads": "1",
    "log.cleaner.dedupe.buffer.size": str(8 * 2**20),
}

_JVM_OPTIONS = (
    "-XX:+UseSerialGC",
    # With the optimising compiler at work, a young broker takes about twice the CPU.
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-Djava.awt.headless=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
)


@asynccontextmanager
async def kafka_admin(servers: str) -> AsyncIterator[AIOKafkaAdminClient]:
    admin = AIOKafkaAdminClient(bootstrap_servers=servers)
    try:
        await admin.start()
        yield admin
    finally:
        await admin.close()


async def kafka_answers(port: int) -> bool:
    # aiokafka logs an error for each refused connection, so the port is tried first.
    if await is_listening(port):
        with suppress(OSError, KafkaError):
            async with kafka_admin(f"{HOST}:{port}") as admin:
                return bool((await admin.describe_cluster())["brokers"])
    return False


class LocalKafka:
    """A broker whose data is in `directory`/`name`. `process` kills, freezes and restarts it.

    `listeners` maps the name of each further listener to its security protocol, as in
    `{"SECURE": "SASL_SSL"}`, and `addresses` tells where each one listens. `format_arguments` go
    to Kafka's storage tool, as in `["--add-scram", "SCRAM-SHA-512=[name=a,password=b]"]`.
    """

    def __init__(
        self,
        directory: Path,
        properties: Mapping[str, str] | None = None,
        listeners: Mapping[str, str] | None = None,
        format_arguments: Sequence[str] = (),
        name: str = "kafka",
        heap_mib: int = 768,
    ) -> None:
        self._directory = directory.resolve()
        self._home = self._directory / name
        self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._format_arguments = format_arguments
        self._heap = (f"-Xms{heap_mib // 3}m", f"-Xmx{heap_mib}m")
        self._cluster_id = secrets.token_urlsafe(16)

        state = State(self._directory / f"{name}.json")
        protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        ports = {name: state.port(name) for name in protocols}
        self.addresses = {name: f"{HOST}:{port}" for name, port in ports.items()}
        self.servers = self.addresses["PLAINTEXT"]
        bound = ",".join(f"{name}://{address}" for name, address in self.addresses.items())
        self._properties = {
            **SINGLE_NODE,
            "log.dirs": "data",
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            "listeners": bound,
            "advertised.listeners": bound,
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            **(properties or {}),
        }
        self.process = Process(
            name,
            self._java("kafka.Kafka", "server.properties"),
            self._directory,
            probe=lambda: kafka_answers(ports["PLAINTEXT"]),
            cwd=self._home,
        )

    def join(self, nodes: Sequence["LocalKafka"]) -> None:
        """Makes it one of these nodes, which together are a cluster. Call it before `start`."""
        voters = (f"{n}@{node.addresses['CONTROLLER']}" for n, node in enumerate(nodes, 1))
        self._cluster_id = nodes[0]._cluster_id
        self._properties["node.id"] = str(nodes.index(self) + 1)
        self._properties["controller.quorum.voters"] = ",".join(voters)

    async def start(self) -> None:
        await asyncio.to_thread(fetch_jars)
        lines = (f"{name}={value}\n" for name, value in self._properties.items())
        (self._home / "server.properties").write_text("".join(lines))
        if not (self._home / "data" / "meta.properties").exists():
            await self._format()
        await self.process.start()

    async def stop(self) -> None:
        await self.process.terminate()

    def _java(self, *arguments: str) -> list[str]:
        options = (*self._heap, *_JVM_OPTIONS)
        return [str(find_java()), *options, "-cp", f"{jars_folder()}/*", *arguments]

    async def _format(self) -> None:
        command = self._java(
            *("kafka.tools.StorageTool", "format", f"--cluster-id={self._cluster_id}"),
            *("--config=server.properties", *self._format_arguments),
        )
        name = f"{self.process.name}-format"
        await Process(name, command, self._directory, cwd=self._home).run()
