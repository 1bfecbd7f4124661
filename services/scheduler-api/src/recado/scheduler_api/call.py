"""One authenticated request, and its ways into the use cases."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from datetime import timedelta
from hashlib import blake2b
from typing import Any, TypeVar

import msgspec
from fastapi import Request, Response
from pydantic import BaseModel
from pydantic_core import from_json

from recado.contracts import limits
from recado.domain.refusal import Refusal
from recado.runtime.auth import Caller
from recado.scheduler_api.wiring import Wiring
from recado.store.codec import to_json
from recado.store.database import ANSWER_SECONDS
from recado.usecases import fences
from recado.usecases.core import UseCase, View
from recado.usecases.once import Once, answer_key, answer_once, data_of
from recado.usecases.tx import Cause, Tx

T = TypeVar("T")
CATCH_UP_SECONDS = 20
LONGEST_KEY = 255
# Each JSON value takes up to a hundred times more memory than its text.
_MOST_CONTAINERS = 5 * limits.LIST_ROWS
_MOST_COMMAS = 20 * limits.LIST_ROWS


class Call(Request):
    caller: Caller
    max_bytes: int
    traceparent: str | None = None

    @property
    def wiring(self) -> Wiring:
        wiring: Wiring = self.scope["wiring"]
        return wiring

    @property
    def tenant(self) -> str:
        return self.caller.tenant

    @property
    def user(self) -> str:
        return self.caller.user

    def check_size(self, size: int) -> None:
        if size > self.max_bytes:
            detail = f"The request is over this route's {self.max_bytes // limits.MIB} MiB."
            raise Refusal("tooLarge", detail, "requestTooLarge", most=self.max_bytes)

    def check_declared_size(self) -> None:
        declared = self.headers.get("content-length", "")
        self.check_size(int(declared) if declared.isdigit() else 0)

    async def stream(self) -> AsyncGenerator[bytes, None]:
        self.check_declared_size()
        size = 0
        async for chunk in super().stream():
            size += len(chunk)
            self.check_size(size)
            yield chunk

    async def json(self) -> Any:
        if not hasattr(self, "_json"):
            body = await self.body()
            if len(body) > limits.REQUEST_BYTES and (
                body.count(b"{") + body.count(b"[") > _MOST_CONTAINERS
                or body.count(b",") > _MOST_COMMAS
            ):
                raise Refusal(
                    "tooLarge", "The body has too many values; split the request.", "tooManyValues"
                )
            try:
                self._json = from_json(body.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
            except ValueError as error:
                raise Refusal(
                    "invalidRequest", f"body: is not valid JSON ({error}).", "notJson"
                ) from None
        return self._json

    def once(self, *content: object) -> Once | None:
        """What the Idempotency-Key asks for. `content` is what makes the request the same one."""
        key = self.headers.get("idempotency-key")
        if key is None:
            return None
        if not 0 < len(key) <= LONGEST_KEY:
            raise Refusal(
                "invalidRequest",
                f"Idempotency-Key: give 1 to {LONGEST_KEY} characters.",
                "tooLong" if key else "blank",
                field="Idempotency-Key",
                most=LONGEST_KEY,
            )
        asked = (self.scope["path"], self.query_params.get("account_id"), *content)
        fingerprint = blake2b(msgspec.json.encode(asked, order="sorted"), digest_size=16)
        keep = timedelta(hours=self.wiring.settings.idempotency_key_hours)
        return Once(self.stored_key(key), keep, fingerprint.hexdigest())

    def stored_key(self, idempotency_key: str) -> str:
        return answer_key("request", self.user, idempotency_key)

    async def run(self, use_case: UseCase[T]) -> T:
        cause = Cause(self.traceparent)
        async with asyncio.timeout(ANSWER_SECONDS):
            return await self.wiring.core.run(self.tenant, lambda tx: tx.because(cause, use_case))

    async def run_bulk(self, use_case: UseCase[T]) -> T:
        """For a use case that may cancel more than one transaction can."""

        def run(tx: Tx) -> tuple[T, bool]:
            earlier = tx.next_arrival()
            return use_case(tx), any(fence.through > earlier for fence in tx.tenant.fences)

        result, more = await self.run(run)
        if more:
            await fences.catch_up(self.wiring.core, self.tenant, CATCH_UP_SECONDS)
        return result

    async def create(
        self, use_case: Callable[[Tx], BaseModel], status: int = 201, *, in_bulk: bool = False
    ) -> Response:
        """For a use case that must not happen twice when its request is repeated."""
        once = self.once(getattr(self, "_json", None))
        run = self.run_bulk if in_bulk else self.run
        if once is None:
            return answer(await run(use_case), status)
        return answer(data_of(await run(lambda tx: answer_once(tx, once, use_case))), status)

    async def query(self, query: Callable[[View], Awaitable[T]]) -> T:
        async with asyncio.timeout(ANSWER_SECONDS), self.wiring.core.view(self.tenant) as view:
            return await query(view)

    async def read(self, use_case: UseCase[T]) -> T:
        return await self.query(lambda view: view.read(use_case))


def answer(data: BaseModel | bytes, status: int = 200) -> Response:
    body = data if isinstance(data, bytes) else to_json(data)
    headers = {"Cache-Control": "no-store"}
    return Response(b'{"data":%b}' % body, status, headers, "application/json")
