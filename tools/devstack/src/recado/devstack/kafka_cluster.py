"""Three Kafka nodes that keep every record three times, and go on when one is killed."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

from aiokafka.errors import KafkaError

from recado.devstack.errors import StackError
from recado.devstack.kafka import LocalKafka, kafka_admin
from recado.devstack.process import POLL_SECONDS, together

_NAMES = ("kafka", "kafka-2", "kafka-3")
_PATIENCE_SECONDS = 120
_REPLICATED = {
    "default.replication.factor": "3",
    "min.insync.replicas": "2",
    "offsets.topic.replication.factor": "3",
    # With one partition on each broker, any of them may be some group's coordinator.
    "offsets.topic.num.partitions": "3",
}


class KafkaCluster:
    """Each node is a broker and a controller. `processes` kill, freeze and restart them."""

    def __init__(self, directory: Path) -> None:
        self._nodes = [LocalKafka(directory, _REPLICATED, name=it, heap_mib=384) for it in _NAMES]
        for node in self._nodes:
            node.join(self._nodes)
        self.processes = [node.process for node in self._nodes]
        self.servers = ",".join(node.servers for node in self._nodes)

    async def start(self) -> None:
        await together(*(node.start() for node in self._nodes))
        await self.wait_in_sync()

    async def stop(self) -> None:
        # A node that stops in order waits for a majority of controllers, which the last one lacks.
        await together(*(process.kill() for process in self.processes))

    async def wait_in_sync(self) -> None:
        """Waits until all three have every partition, so that any one of them can be spared."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not await self._is_in_sync():
            if time.monotonic() > deadline:
                logs = self.processes[0].log_path.parent
                raise StackError(f"Kafka was not in sync in {_PATIENCE_SECONDS} s: see {logs}.")
            await asyncio.sleep(5 * POLL_SECONDS)

    async def _is_in_sync(self) -> bool:
        with suppress(OSError, KafkaError):
            async with kafka_admin(self.servers) as admin:
                brokers = (await admin.describe_cluster())["brokers"]
                topics = await admin.describe_topics()
            copies = [part["isr"] for topic in topics for part in topic["partitions"]]
            return all(len(it) == len(_NAMES) for it in (brokers, *copies))
        return False
