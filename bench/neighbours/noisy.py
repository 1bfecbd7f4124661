"""The noisy tenant's ways of calling, and the count of what it was answered."""

import asyncio
import json
import re
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import aiohttp
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from yarl import URL

from bench.neighbours.bodies import Body
from bench.rig import Account, Rig

CLOSED, HUNG_UP, CAUGHT_UP = "closed", "hung up", "caught up"
_SLICE_BYTES = 256 * 1024
_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


@dataclass
class _Call:
    answer: str = CLOSED


def _name(status: int, body: bytes) -> str:
    """A refusal has its reason or code beside its status."""
    if status >= 300:
        with suppress(ValueError, KeyError):
            error = json.loads(body)
            return f"{status} {error.get('reason') or error['message']}"
    return str(status)


async def _slices(body: Body, stall: bool) -> AsyncIterator[memoryview]:
    views = [memoryview(piece) for piece in body.pieces]
    if stall:
        views[-1] = views[-1][:-1]
    for view in views:
        for at in range(0, len(view), _SLICE_BYTES):
            yield view[at : at + _SLICE_BYTES]
    if stall:
        await asyncio.Event().wait()


class Noisy:
    def __init__(self, rig: Rig, http: aiohttp.ClientSession, account: Account, scale: int) -> None:
        self.rig = rig
        self.account = account
        self.accounts = [account]
        self.scale = scale
        self.answers: Counter[str] = Counter()
        # The seconds that the slowest of each answer took.
        self.slowest: dict[str, float] = {}
        # What else the table should say, by its name.
        self.notes: dict[str, str] = {}
        self._http = http

    async def another_account(self) -> Account:
        serial = len(self.accounts)
        account = Account(self.account.tenant, f"account-{serial}", f"user-{serial}")
        self.accounts.append(account)
        await self.rig.bind(account, gap=0)
        return account

    async def at_once(self, count: int, call: Callable[[int], Awaitable[object]]) -> None:
        """The scale multiplies `count`, and each call gets its serial number."""
        async with asyncio.TaskGroup() as calls:
            for serial in range(count * self.scale):
                calls.create_task(call(serial))

    async def keep_asking(
        self, callers: int, seconds: float, line: str, body: Body | None = None
    ) -> None:
        end = time.monotonic() + seconds

        async def caller(_: int) -> None:
            while time.monotonic() < end:
                if await self.ask(line, body) is None:
                    await asyncio.sleep(0.1)

        await self.at_once(callers, caller)

    @contextmanager
    def _counted(self) -> Iterator[_Call]:
        call, began = _Call(), time.monotonic()
        try:
            yield call
        except (aiohttp.ClientError, OSError, EOFError, WebSocketException):
            pass
        except asyncio.CancelledError:
            call.answer = HUNG_UP
            raise
        finally:
            seconds = time.monotonic() - began
            self.answers[call.answer] += 1
            self.slowest[call.answer] = max(self.slowest.get(call.answer, 0), seconds)

    def _token(self, account: Account | None = None) -> str:
        account = account or self.account
        return self.rig.token(account.tenant, account.owner)

    def _request(
        self, line: str, body: Body | None, account: Account | None, stall: bool = False
    ) -> Any:
        method, path = line.split()
        headers = {"Authorization": f"Bearer {self._token(account)}"}
        if body:
            size = sum(map(len, body.pieces))
            headers |= {"Content-Type": body.content_type, "Content-Length": str(size)}
        url = f"{self.rig.stack.api_url}/api/v1{path}"
        return self._http.request(method, url, headers=headers, data=body and _slices(body, stall))

    async def prepare(self, line: str, body: Body, account: Account | None = None) -> Any:
        """For a request before the noise, which must succeed and is not counted."""
        async with self._request(line, body, account) as answer:
            content = await answer.read()
        if answer.status >= 300:
            raise RuntimeError(f"{line} got {_name(answer.status, content)}")
        return json.loads(content)["data"]

    async def ask(
        self,
        line: str,
        body: Body | None = None,
        account: Account | None = None,
        *,
        stall: bool = False,
    ) -> bytes | None:
        """Gives the start of a good answer. With `stall`, the body's last byte never comes."""
        with self._counted() as call:
            start = b""
            async with self._request(line, body, account, stall) as answer:
                async for piece in answer.content.iter_any():
                    if len(start) < _SLICE_BYTES:
                        start += piece
            call.answer = _name(answer.status, start)
            if answer.status < 300:
                return start
        return None

    async def _connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        url = URL(self.rig.stack.api_url)
        return await asyncio.open_connection(url.host, url.port)

    async def _read_answer(self, reader: asyncio.StreamReader) -> str:
        head = await reader.readuntil(b"\r\n\r\n")
        length = _LENGTH.search(head)
        return _name(int(head[9:12]), await reader.readexactly(int(length[1]) if length else 0))

    async def stall_in_headers(self) -> None:
        with self._counted() as call:
            reader, writer = await self._connect()
            with closing(writer):
                writer.write(b"POST /api/v1/whatsapp/send-media HTTP/1.1\r\nHost: recado\r\n")
                call.answer = await self._read_answer(reader)

    async def flood(self, connections: int, seconds: float, path: str, body: Body) -> None:
        """It writes ready bytes, since aiohttp would use more CPU than recado does to answer."""
        content, end = b"".join(body.pieces), time.monotonic() + seconds
        request = (
            f"POST /api/v1{path} HTTP/1.1\r\nHost: recado\r\n"
            f"Authorization: Bearer {self._token()}\r\n"
            f"Content-Type: {body.content_type}\r\nContent-Length: {len(content)}\r\n\r\n"
        ).encode() + content

        async def caller(_: int) -> None:
            writer = None
            try:
                while time.monotonic() < end:
                    with self._counted() as call:
                        if writer is None or writer.is_closing():
                            reader, writer = await self._connect()
                        writer.write(request)
                        call.answer = await self._read_answer(reader)
                    if call.answer == CLOSED:
                        if writer:
                            writer.close()
                        await asyncio.sleep(0.1)
            finally:
                if writer:
                    writer.close()

        await self.at_once(connections, caller)

    async def catch_up(self, after: int) -> None:
        with self._counted() as call:
            try:
                socket = await connect(
                    self.rig.stack.notifier_url, proxy=None, ping_interval=None, open_timeout=None
                )
            except InvalidStatus as refusal:
                call.answer = str(refusal.response.status_code)
                return
            try:
                await socket.send(json.dumps({"token": self._token(), "after": after}))
                for _ in range(json.loads(await socket.recv())["seq"] - after):
                    await socket.recv(decode=False)
                call.answer = CAUGHT_UP
            except ConnectionClosed as closed:
                call.answer = f"{CLOSED} {closed.rcvd.code}" if closed.rcvd else CLOSED
            finally:
                # A polite close would wait behind the frames that are still on their way.
                socket.transport.abort()
