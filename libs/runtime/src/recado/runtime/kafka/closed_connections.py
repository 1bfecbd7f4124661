"""Has aiokafka take a write to a connection that has just been reset for a broken connection.

It expects asyncio, which drops such a write. uvloop raises a `RuntimeError`, which ends aiokafka's
own tasks for good: the client then never learns which broker has taken over. It has no hook there.
"""

from functools import cache
from typing import Any

from aiokafka.conn import AIOKafkaConnection
from aiokafka.errors import KafkaConnectionError


@cache
def treat_closed_as_broken() -> None:
    send = AIOKafkaConnection.send

    def send_or_close(connection: Any, *request: Any, **options: Any) -> Any:
        try:
            return send(connection, *request, **options)
        except RuntimeError as error:
            connection.close()
            raise KafkaConnectionError(f"{connection.host} has closed the connection") from error

    AIOKafkaConnection.send = send_or_close
