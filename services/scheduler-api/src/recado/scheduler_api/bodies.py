"""A request's body: admitted before it is read, read in time, and on disk where it is large."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from fastapi import Request

from recado.contracts import limits
from recado.contracts.limits import KIB, MIB
from recado.domain.media.uploads import Upload
from recado.domain.refusal import Refusal
from recado.runtime.auth import Caller
from recado.runtime.http_connections import in_time
from recado.scheduler_api import admission
from recado.scheduler_api.wiring import Wiring
from recado.scheduler_api.workers import json_bodies, process

T = TypeVar("T")

# A body that goes to disk has only the server's read buffers in memory.
_SPOOLING_BYTES = 512 * KIB
# A smaller body is too small to matter, even parsed.
_PARSED_FREELY_BYTES = 4 * KIB
# Beside a body and the file decoded from it, its folder has a list's judged rows.
_ROWS_BYTES = 64 * MIB
# Work on less than this takes a worker for a moment, and little memory.
_QUICK_BYTES = 8 * MIB


class AdmittedRequest(Request):
    caller: Caller
    max_bytes: int
    # Ends the request's work when it expires. Only routes that take large bodies have it.
    hang_up: asyncio.Timeout | None = None
    # A file that was too large to stay in the JSON.
    upload: Upload | None = None
    # Where a JSON body is whole, and which of its fields are only stand-ins in `json`.
    spooled: Path | None = None
    taken_out: list[str]
    _held_for_body = 0

    @property
    def wiring(self) -> Wiring:
        wiring: Wiring = self.scope["wiring"]
        return wiring

    @property
    def held(self) -> AsyncExitStack:
        held: AsyncExitStack = self.scope["held"]
        return held

    @property
    def tenant(self) -> str:
        return self.caller.tenant

    @property
    def declared_size(self) -> int | None:
        """None where the body comes in chunks."""
        if (declared := self.headers.get("content-length", "")).isdigit():
            return int(declared)
        return None if "transfer-encoding" in self.headers else 0

    @property
    def is_large(self) -> bool:
        size = self.declared_size
        return self.max_bytes > limits.REQUEST_BYTES and (
            size is None or size > limits.REQUEST_BYTES
        )

    def admit(self) -> None:
        self.wiring.admission.count_request(self.tenant)
        self.check_size(size := self.declared_size or 0)
        self._held_for_body = _SPOOLING_BYTES if self.is_large else size
        self.hold(admission.REQUEST_BYTES + self._held_for_body)

    def hold(self, size: int, *, always: bool = False) -> None:
        self.wiring.admission.hold(self.held, self.tenant, size, always=always)

    def check_size(self, size: int) -> None:
        if size > self.max_bytes:
            detail = f"The request is over this route's {self.max_bytes // MIB} MiB."
            raise Refusal("tooLarge", detail, "requestTooLarge", most=self.max_bytes)

    async def stream(self) -> AsyncGenerator[bytes, None]:
        if self.declared_size == 0:
            return
        size = 0
        async for piece in in_time(super().stream(), self.wiring.settings.request_timeout_seconds):
            size += len(piece)
            self.check_size(size)
            if size > self._held_for_body and not self.is_large:
                self.hold(len(piece))
            yield piece
        if self.hang_up is not None:
            self.held.callback(asyncio.create_task(self._watch_caller(self.hang_up)).cancel)

    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            self._body = await (self.spool_json() if self.is_large else super().body())
        return self._body

    async def json(self) -> Any:
        if not hasattr(self, "_json"):
            body = await self.body()
            if len(body) > _PARSED_FREELY_BYTES:
                shares, size = (
                    self.wiring.admission.parsed_bodies,
                    len(body) * admission.PARSED_GROWTH,
                )
                await admission.wait_for(self.held, shares, self.tenant, size)
            self._json = json_bodies.parse(body)
        return self._json

    async def new_folder(self) -> Path:
        """Waits for room on the disk, so it comes before the body is read."""
        size = 2 * (self.declared_size or self.max_bytes) + _ROWS_BYTES
        await admission.wait_for(self.held, self.wiring.admission.disk, self.tenant, size)
        return await self.held.enter_async_context(self.wiring.spool.folder())

    async def spool_json(self) -> bytes:
        """Reads the body to disk, and leaves the rest of the request only its small fields."""
        self.spooled = await self.new_folder() / "body"
        with self.spooled.open("wb") as file:
            async for piece in self.stream():
                await asyncio.to_thread(file.write, piece)
        shrunk = await self.in_worker(
            partial(json_bodies.shrink, self.spooled), is_quick=is_small(self.spooled)
        )
        self._body, self.taken_out, self.upload = shrunk
        self.hold(len(self._body))
        return self._body

    async def in_worker(self, work: Callable[[], T], *, is_quick: bool) -> T:
        shares = self.wiring.admission
        async with AsyncExitStack() as held:
            workers = shares.quick_workers if is_quick else shares.workers
            await admission.wait_for(held, workers, self.tenant)
            return await process.run(work)

    async def _watch_caller(self, hang_up: asyncio.Timeout) -> None:
        """Once the body has been read, all that can still come is the news of a disconnection."""
        await self.receive()
        if self.hang_up is not None:
            hang_up.reschedule(0)


def is_small(body: Path) -> bool:
    return body.stat().st_size < _QUICK_BYTES
