"""Takes a stack's database back, and waits for what recado does about it."""

from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import asyncpg
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

from recado.devstack.errors import StackError
from recado.devstack.kafka import kafka_admin
from tests.operations.support import sql
from tests.support.waiting import eventually

PATIENCE = 60


class Backup:
    def __init__(self, stack, path):
        self._stack, self._path = stack, path
        self._database = urlsplit(stack.database_url).path.lstrip("/")

    async def make(self):
        await self._stack.infrastructure.primary.dump(self._database, self._path)

    async def restore(self):
        """The services take their locks in another order, so it may meet a deadlock."""

        async def restored():
            try:
                await self._stack.infrastructure.primary.restore(self._database, self._path)
            except StackError as error:
                if "deadlock" in str(error):
                    return False
                raise
            return True

        await eventually(restored)


async def all_published(stack):
    async def is_empty():
        return not await sql(stack.database_url, "SELECT FROM outbox")

    await eventually(is_empty)


async def delete_all_events(stack):
    """As the topic's retention would."""
    await all_published(stack)
    count = int(stack.environment["RECADO_KAFKA_PARTITIONS"])
    parts = (TopicPartition(f"{stack.topic_prefix}events", n) for n in range(count))
    async with kafka_admin(stack.kafka_servers) as admin:
        await admin.delete_records({part: RecordsToDelete(-1) for part in parts})


@asynccontextmanager
async def nothing_published(stack):
    """Takes the relay's turn, so that what is committed meanwhile is in the last moments."""
    await all_published(stack)
    connection = await asyncpg.connect(stack.database_url)
    try:
        await connection.execute("SELECT pg_advisory_lock(1, 1)")
        yield
    finally:
        connection.terminate()


async def recovered(*queues):
    async def is_released(queue):
        answer = await queue.api.get("/whatsapp/queue/stats")
        assert answer.is_success, answer.text
        return answer.json()["data"]["pause_reason"] != "recovering"

    for queue in queues:
        await eventually(lambda queue=queue: is_released(queue), timeout=PATIENCE, interval=0.2)
