import socket

from recado.runtime.kafka import Consumer
from tests.support.waiting import eventually

PATIENCE = 30


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Inbox:
    """A handler that keeps what it is given."""

    def __init__(self):
        self.records = []

    async def __call__(self, records):
        self.records += records

    @property
    def values(self):
        return [record.value for record in self.records]

    async def holds(self, count):
        await eventually(lambda: len(self.records) >= count)


def reliable(settings, topic, handler, max_records=500):
    return Consumer(
        settings, topic, handler, group="workers", at_least_once=True, max_records=max_records
    )


def numbered(count, start=0):
    return [(b"key-%d" % (n % 17), b"%d" % n) for n in range(start, start + count)]
