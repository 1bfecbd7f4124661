import json
from contextlib import aclosing, asynccontextmanager

from websockets.asyncio.client import connect

from tests.support.inbox import Inbox, includes


class Listener(Inbox):
    """A socket to the notifier. `ready` is its first frame, and `received` holds the rest."""

    def __init__(self, socket, ready):
        super().__init__(json.loads(frame) async for frame in socket)
        self.socket = socket
        self.ready = ready

    def named(self, event, /, **data):
        wanted = {"event": event} | ({"data": data} if data else {})
        return [frame for frame in self.received if includes(frame, wanted)]

    async def wait_for(self, event, /, *, timeout=20, **data):
        """The first frame, past or future, with that name and those fields in its `data`."""
        __tracebackhide__ = True
        wanted = {"event": event} | ({"data": data} if data else {})
        return await self.first(lambda frame: includes(frame, wanted), wanted, timeout)


@asynccontextmanager
async def listen(url, token, after=None):
    async with connect(url, proxy=None) as socket:
        await socket.send(
            json.dumps({"token": token} | ({} if after is None else {"after": after}))
        )
        ready = json.loads(await socket.recv())
        assert ready["event"] == "ready", ready
        async with aclosing(Listener(socket, ready)) as listener:
            yield listener
