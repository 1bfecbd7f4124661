"""One user's frames, in order and once, across any number of connections."""

import asyncio
import json
import random
import time
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel
from stamina.exceptions import TryAgain
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidHandshake

from ..contracts.frames import CLOSE_UNAUTHORIZED, FRAMES, Hello
from .errors import Refused, Unavailable
from .retries import FIRST_WAIT_SECONDS, tries
from .tokens import Tokens

READY_SECONDS = 15
SHORTEST_RENEWAL_SECONDS = 0.5


@dataclass(frozen=True)
class Frame:
    """`data` is of the class that `recado.contracts.frames.FRAMES` gives for `event`."""

    event: str
    seq: int
    data: BaseModel


@dataclass(frozen=True)
class Resync:
    """Frames were missed and are gone: read the present state over REST."""

    seq: int


class EventStream:
    """Enter it with `async with`, then iterate. To resume later, pass its `seq` as `after`."""

    def __init__(self, url: str, tokens: Tokens, after: int | None, attempts: int) -> None:
        self.seq = after
        self._url = url
        self._tokens = tokens
        self._attempts = attempts
        self._socket: ClientConnection | None = None
        self._connection = AsyncExitStack()
        self._is_open = False

    async def __aenter__(self) -> Self:
        self._socket = await self._connect(self._attempts)
        self._is_open = True
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._is_open = False
        await self._connection.aclose()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Frame | Resync:
        while self._is_open:
            if self._socket is None:
                # The jitter keeps the clients of a restarted notifier from all returning at once.
                await asyncio.sleep(FIRST_WAIT_SECONDS * random.uniform(0.5, 1))
                self._socket = await self._connect(None)
                continue
            try:
                frame = json.loads(await self._socket.recv())
            except ConnectionClosed:
                self._socket = None
                continue
            event, self.seq = frame["event"], frame["seq"]
            if event == "resync":
                return Resync(frame["seq"])
            if event in FRAMES:  # A newer server may send kinds that this client does not know.
                return Frame(event, frame["seq"], FRAMES[event].model_validate(frame["data"]))
        await self._connection.aclose()
        raise StopAsyncIteration

    async def _connect(self, attempts: int | None) -> ClientConnection:
        await self._connection.aclose()
        refused_before = not self._tokens.renewable
        async for attempt in tries(attempts):
            with attempt:
                # A refused token is replaced once, at once, and that does not use up a try.
                while True:
                    token = await self._tokens.current()
                    try:
                        return await self._join(token)
                    except (OSError, InvalidHandshake, ConnectionClosed) as error:
                        close = error.rcvd if isinstance(error, ConnectionClosed) else None
                        if not close or close.code != CLOSE_UNAUTHORIZED:
                            failure = Unavailable(f"Cannot open the socket ({error!r}).")
                            raise TryAgain(after=attempt.next_wait) from failure
                        if refused_before:
                            raise Refused(401, "unauthorized", close.reason) from None
                        refused_before = True
                        self._tokens.discard(token)
        raise AssertionError("stamina raises the last failure.")

    async def _join(self, token: str) -> ClientConnection:
        async with AsyncExitStack() as connection:
            socket = await connection.enter_async_context(connect(self._url))
            async with asyncio.timeout(READY_SECONDS):
                await socket.send(Hello(token=token, after=self.seq).model_dump_json())
                ready = json.loads(await socket.recv())
            if self.seq is None:
                self.seq = ready["seq"]
            if self._tokens.renewable:
                connection.callback(asyncio.create_task(self._renew(socket)).cancel)
            self._connection = connection.pop_all()
        return socket

    async def _renew(self, socket: ClientConnection) -> None:
        # If renewing fails, the token expires and the reconnection raises the cause to the reader.
        with suppress(Exception):
            while True:
                left = self._tokens.renew_at - time.time()
                await asyncio.sleep(max(left, SHORTEST_RENEWAL_SECONDS))
                await socket.send(Hello(token=await self._tokens.current()).model_dump_json())
