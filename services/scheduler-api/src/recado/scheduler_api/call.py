"""One authenticated request, and its ways into the use cases."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

from fastapi import Response
from pydantic import BaseModel

from recado.domain.context import Cause
from recado.domain.media.uploads import Upload
from recado.domain.refusal import Refusal
from recado.scheduler_api.answers import answer, answer_in_pieces
from recado.scheduler_api.bodies import AdmittedRequest, is_small
from recado.scheduler_api.workers import json_bodies
from recado.store.codec import to_json
from recado.store.database import ANSWER_SECONDS
from recado.store.tables import ANSWERS
from recado.usecases.messages import bulk_cancels
from recado.usecases.plumbing.core import UseCase, View
from recado.usecases.plumbing.idempotency import (
    IdempotencyKey,
    answer_key,
    answer_once,
    data_of,
    refuse,
)
from recado.usecases.plumbing.portions import Paged, Portion, json_array, read_all
from recado.usecases.plumbing.tx import Tx

T = TypeVar("T")

CATCH_UP_SECONDS = 20
LONGEST_KEY = 255


class Call(AdmittedRequest):
    traceparent: str | None = None

    @property
    def user(self) -> str:
        return self.caller.user

    def require(self, *permissions: str) -> None:
        for permission in permissions:
            if permission not in self.caller.permissions:
                detail = f"The token lacks the permission {permission}."
                raise Refusal("forbidden", detail, "missingPermission", permission=permission)

    def once(self, *content: object) -> IdempotencyKey | None:
        """What the Idempotency-Key asks for. `content` is what makes the request the same one."""
        if (key := self._key()) is None:
            return None
        return self._once(key, json_bodies.fingerprint(*self._addressed(), *content))

    async def once_for_body(self) -> IdempotencyKey | None:
        fields = getattr(self, "_json", None)
        if self.spooled is None or not self.taken_out or (key := self._key()) is None:
            return self.once(fields)
        whole = partial(
            json_bodies.fingerprint_of_shrunk,
            *self._addressed(),
            fields=fields or {},
            body=self.spooled,
            taken_out=self.taken_out,
        )
        return self._once(key, await self.in_worker(whole, is_quick=is_small(self.spooled)))

    def may_be_repeat(self, tx: Tx) -> bool:
        """A repeat gets its first answer, even once the tenant has used up a quota."""
        key = self._key()
        return key is not None and tx.get(ANSWERS, key) is not None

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
            return use_case(tx), any(it.through > earlier for it in tx.tenant.bulk_cancels)

        result, more = await self.run(run)
        if more:
            await bulk_cancels.catch_up(self.wiring.core, self.tenant, CATCH_UP_SECONDS)
        return result

    async def create(
        self,
        use_case: UseCase[BaseModel],
        status: int = 201,
        *,
        in_bulk: bool = False,
        upload: Upload | None = None,
    ) -> Response:
        """For a use case that must not happen twice when its request is repeated."""
        once = await self.once_for_body()
        if upload is not None:
            try:
                await self.wiring.media.store_for(self.tenant, upload, use_case, once)
            except Refusal as refusal:
                use_case = partial(refuse, error=refusal)
        run = self.run_bulk if in_bulk else self.run
        if once is None:
            return answer(await run(use_case), status)
        return answer(data_of(await run(lambda tx: answer_once(tx, once, use_case))), status)

    async def query(self, query: Callable[[View], Awaitable[T]]) -> T:
        async with asyncio.timeout(ANSWER_SECONDS), self.wiring.core.view(self.tenant) as view:
            return await query(view)

    async def read(self, use_case: UseCase[T]) -> T:
        return await self.query(lambda view: view.read(use_case))

    def portions(self, portion: Portion[T]) -> AsyncIterator[list[T]]:
        return read_all(portion, self.query)

    async def answer_list(
        self, query: Callable[[View], Awaitable[Portion[Any] | Paged[Any]]]
    ) -> Response:
        listed = await self.query(query)
        first, end = (listed, b"}") if isinstance(listed, Portion) else _first_and_end(listed)

        async def pieces() -> AsyncIterator[bytes]:
            yield b'{"results":'
            async for piece in json_array(self.portions(first)):
                yield piece
            yield end

        return await answer_in_pieces(self, pieces())

    def _key(self) -> str | None:
        key = self.headers.get("idempotency-key")
        if key is not None and not 0 < len(key) <= LONGEST_KEY:
            raise Refusal(
                "invalidRequest",
                f"Idempotency-Key: give 1 to {LONGEST_KEY} characters.",
                "tooLong" if key else "blank",
                field="Idempotency-Key",
                most=LONGEST_KEY,
            )
        return key and self.stored_key(key)

    def _addressed(self) -> tuple[str, str | None]:
        return self.scope["path"], self.query_params.get("account_id")

    def _once(self, key: str, fingerprint: str) -> IdempotencyKey:
        return IdempotencyKey(
            key, timedelta(hours=self.wiring.settings.idempotency_key_hours), fingerprint
        )


def _first_and_end(page: Paged[Any]) -> tuple[Portion[Any], bytes]:
    return page.first, b',"meta":%b}' % to_json(page.meta)
