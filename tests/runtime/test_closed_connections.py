import asyncio

import pytest
import uvloop
from aiokafka.conn import create_conn
from aiokafka.errors import KafkaConnectionError
from aiokafka.protocol.metadata import MetadataRequest

from recado.runtime.kafka import client_options
from recado.runtime.settings import KafkaSettings


async def test_a_request_on_a_connection_that_has_just_closed_fails_as_any_broken_one(
    infrastructure,
):
    options = client_options(KafkaSettings(kafka_servers=infrastructure.kafka_servers))
    host, port = options["bootstrap_servers"][0].rsplit(":", 1)

    async def ask():
        connection = await create_conn(host, int(port))
        # A reset cannot be timed to fall between two turns of the loop, and this has its effect.
        connection._writer.transport.abort()
        await asyncio.sleep(0)
        with pytest.raises(KafkaConnectionError):
            await connection.send(MetadataRequest([]))
        assert not connection.connected()

    await asyncio.to_thread(uvloop.run, ask())
