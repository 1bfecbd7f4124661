"""A request's body: admitted before it is read, read in time, and on disk where it is large."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from fastapi import Request
from starlette.requests import ClientDisconnect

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
# A body under this size needs no share of the memory for parsed JSON.
_PARSED_FREELY_BYTES = 4 * KIB
# A request's folder holds the body, a file or cells from it, and this much for a list's rows.
_ROWS_BYTES = 64 * MIB
# Work on less than this takes a worker for a moment, and little memory.
_QUICK_BYTES = 8 * MIB


class AdmittedRequest(Request):
    """Counts what it reads against the tenant's shares of the replica."""

    def __init__(
        self, request: Request, caller: Caller, max_bytes: int, traceparent: str | None
    ) -> None:
        super().__init__(request.scope, request.receive)
        self.wiring: Wiring = request.scope["wiring"]
        self.resources: AsyncExitStack = request.scope["resources"]
        self.caller, self.tenant = caller, caller.tenant
        self.max_bytes = max_bytes
        # A body that comes in chunks declares no size, and a request with no body has size 0.
        length = request.headers.get("content-length", "")
        undeclared = None if "transfer-encoding" in request.headers else 0
        self.declared_size = int(length) if length.isdigit() else undeclared
        self.traceparent = traceparent
        # `json` sets this to the parsed body.
        self.parsed: Any = None
        # A large JSON body stays in this file, and `parsed` has stand-ins for what was taken out.
        self.spooled: Path | None = None
        self.taken_out: list[str] = []
        self.upload: Upload | None = None
        self._content: bytes | None = None
        self._is_parsed = False
        self._held_for_body = 0
        self._hang_up: asyncio.Timeout | None = None

    @property
    def is_large(self) -> bool:
        if self.max_bytes <= limits.REQUEST_BYTES:
            return False
        return self.declared_size is None or self.declared_size > limits.REQUEST_BYTES

    def admit(self) -> None:
        self.wiring.admission.count_request(self.tenant)
        self.check_size(size := self.declared_size or 0)
        self._held_for_body = _SPOOLING_BYTES if self.is_large else size
        self.hold(admission.REQUEST_BYTES + self._held_for_body)

    def hold(self, size: int, *, always: bool = False) -> None:
        self.wiring.admission.hold(self.resources, self.tenant, size, always=always)

    def check_size(self, size: int) -> None:
        if size > self.max_bytes:
            detail = f"The request is over this route's {self.max_bytes // MIB} MiB."
            raise Refusal("tooLarge", detail, "requestTooLarge", most=self.max_bytes)

    @asynccontextmanager
    async def while_caller_waits(self) -> AsyncIterator[None]:
        """Abandons an upload or a campaign, which may be minutes of work, if its caller leaves."""
        # This timeout has no deadline. `_watch_caller` makes it expire, which cancels the work.
        hang_up = self._hang_up = asyncio.timeout(None)
        try:
            async with hang_up:
                yield
        except TimeoutError:
            if hang_up.expired():
                raise ClientDisconnect from None
            raise
        finally:
            self._hang_up = None

    async def stream(self) -> AsyncGenerator[bytes, None]:
        if self.declared_size == 0:
            return
        size = 0
        async for piece in in_time(super().stream(), self.wiring.settings.request_timeout_seconds):
            size += len(piece)
            self.check_size(size)
            if size > self._held_for_body and not self.is_large:
                self.hold(len(piece))  # A body in chunks declared no size to hold in advance.
            yield piece
        if self._hang_up is not None:
            self.resources.callback(asyncio.create_task(self._watch_caller()).cancel)

    async def body(self) -> bytes:
        if self._content is None:
            self._content = await (self.spool_json() if self.is_large else super().body())
        return self._content

    async def json(self) -> Any:
        if not self._is_parsed:
            body, shares = await self.body(), self.wiring.admission.parsed_bodies
            if len(body) > _PARSED_FREELY_BYTES:
                size = len(body) * admission.PARSED_GROWTH
                await admission.wait_for(self.resources, shares, self.tenant, size)
            self.parsed, self._is_parsed = json_bodies.parse(body), True
        return self.parsed

    async def new_folder(self) -> Path:
        """Waits for room on the disk, so call it before reading the body."""
        size = 2 * (self.declared_size or self.max_bytes) + _ROWS_BYTES
        await admission.wait_for(self.resources, self.wiring.admission.disk, self.tenant, size)
        return await self.resources.enter_async_context(self.wiring.spool.folder())

    async def spool_json(self) -> bytes:
        """Reads the body to disk, and leaves the rest of the request only its small fields."""
        self.spooled = await self.new_folder() / "body"
        with self.spooled.open("wb") as file:
            async for piece in self.stream():
                await asyncio.to_thread(file.write, piece)
        shrunk = await self.in_worker(
            partial(json_bodies.shrink, self.spooled), is_quick=is_small(self.spooled)
        )
        self._content, self.taken_out, self.upload = shrunk
        self.hold(len(self._content))
        return self._content

    async def in_worker(self, work: Callable[[], T], *, is_quick: bool) -> T:
        shares = self.wiring.admission
        async with AsyncExitStack() as worker:
            workers = shares.quick_workers if is_quick else shares.workers
            await admission.wait_for(worker, workers, self.tenant)
            return await process.run(work)

    async def _watch_caller(self) -> None:
        """Once the body has been read, the only message that can still come is a disconnection."""
        await self.receive()
        if self._hang_up is not None:
            self._hang_up.reschedule(0)


def is_small(body: Path) -> bool:
    return body.stat().st_size < _QUICK_BYTES
