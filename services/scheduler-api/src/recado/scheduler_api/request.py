"""The request that a route receives. It runs use cases and queries for the caller's tenant."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar, TypeVarTuple

from fastapi import Response
from pydantic import BaseModel
from starlette.datastructures import QueryParams

from recado.contracts.templates import Template
from recado.domain.accounts.account import Account
from recado.domain.context import Cause
from recado.domain.media.uploads import Upload
from recado.domain.refusal import Refusal
from recado.domain.templates.definitions import Listed
from recado.domain.tenants.actor import Actor
from recado.scheduler_api.bodies import AdmittedRequest, is_small
from recado.scheduler_api.responses import between, data_response, data_stream
from recado.scheduler_api.workers import json_bodies
from recado.store.codec import to_json
from recado.store.database import ANSWER_SECONDS
from recado.store.tables import ANSWERS
from recado.usecases.accounts import access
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
Args = TypeVarTuple("Args")

CATCH_UP_SECONDS = 20
LONGEST_KEY = 255


class ApiRequest(AdmittedRequest):
    @property
    def user(self) -> str:
        return self.caller.user

    @property
    def actor(self) -> Actor:
        return Actor(self.user, "MESSAGE_SUPERVISE" in self.caller.permissions)

    def idempotency_key(self, content: object) -> IdempotencyKey | None:
        """A request with the same key is a repeat only if its address and `content` match."""
        if (key := self._key()) is None:
            return None
        return self._with_fingerprint(key, json_bodies.fingerprint(*self._address(), content))

    async def idempotency_key_of_body(self) -> IdempotencyKey | None:
        if not (self.spooled and self.taken_out) or (key := self._key()) is None:
            return self.idempotency_key(self.parsed)
        # The large fields are on disk only, so a worker process computes the fingerprint.
        fingerprint = partial(
            json_bodies.fingerprint_of_shrunk,
            *self._address(),
            fields=self.parsed,
            body=self.spooled,
            taken_out=self.taken_out,
        )
        digest = await self.in_worker(fingerprint, is_quick=is_small(self.spooled))
        return self._with_fingerprint(key, digest)

    async def check_before_body(self, check_quota: UseCase[None]) -> None:
        """Refuses a large request without reading it, where its body could not change that."""
        account_id = QueryParams(self.scope["query_string"]).get("account_id")

        def check(tx: Tx) -> None:
            # A caller who owns several accounts may still name one in the body.
            if account_id is not None or not access.usual_accounts(tx, self.user):
                access.account_to_send_on(tx, self.user, account_id)
            # A repeat gets its first answer, even once the tenant has used up the quota.
            if (key := self._key()) is None or tx.get(ANSWERS, key) is None:
                check_quota(tx)

        await self.read(check)

    async def templates_to_check(
        self,
        given: Template | None,
        account_of: Callable[[Tx, *Args], Account | None],
        *args: *Args,
    ) -> Listed | None:
        if given is None:
            return None
        async with asyncio.timeout(2 * ANSWER_SECONDS):
            templates = self.wiring.templates
            return await templates.to_check(self.tenant, lambda tx: account_of(tx, *args), given)

    def stored_key(self, idempotency_key: str) -> str:
        return answer_key("request", self.user, idempotency_key)

    async def run(self, use_case: Callable[[Tx, *Args], T], *args: *Args) -> T:
        def run(tx: Tx) -> T:
            return tx.because(Cause(self.traceparent), lambda tx: use_case(tx, *args))

        async with asyncio.timeout(ANSWER_SECONDS):
            return await self.wiring.core.run(self.tenant, run)

    async def run_bulk(self, use_case: Callable[[Tx, *Args], T], *args: *Args) -> T:
        """Runs a use case, and then records the rest of any bulk cancel that it started."""

        def run(tx: Tx) -> tuple[T, bool]:
            earlier = tx.next_arrival()
            return use_case(tx, *args), any(it.through > earlier for it in tx.tenant.bulk_cancels)

        result, more = await self.run(run)
        if more:
            await bulk_cancels.catch_up(self.wiring.core, self.tenant, CATCH_UP_SECONDS)
        return result

    async def run_idempotently(
        self,
        use_case: UseCase[BaseModel],
        status: int = 200,
        *,
        in_bulk: bool = False,
        upload: Upload | None = None,
    ) -> Response:
        """Runs a use case, unless its Idempotency-Key already has an answer to give again."""
        key = await self.idempotency_key_of_body()
        if upload is not None:
            try:
                await self.wiring.media.store_for(self.tenant, upload, use_case, key)
            except Refusal as refusal:
                # The refusal is raised again in the transaction, which keeps it under the key.
                use_case = partial(refuse, error=refusal)
        run = self.run_bulk if in_bulk else self.run
        if key is None:
            return data_response(to_json(await run(use_case)), status)
        return data_response(data_of(await run(lambda tx: answer_once(tx, key, use_case))), status)

    async def query(self, query: Callable[[View, *Args], Awaitable[T]], *args: *Args) -> T:
        async with asyncio.timeout(ANSWER_SECONDS), self.wiring.core.view(self.tenant) as view:
            return await query(view, *args)

    async def read(self, use_case: Callable[[Tx, *Args], T], *args: *Args) -> T:
        return await self.query(lambda view: view.read(lambda tx: use_case(tx, *args)))

    async def stream_list(
        self, query: Callable[[View, *Args], Awaitable[Portion[Any] | Paged[Any]]], *args: *Args
    ) -> Response:
        """Answers with `Results` or a `Page`, whose rows are read a portion at a time."""
        listed, end = await self.query(query, *args), b"}"
        if not isinstance(listed, Portion):
            end, listed = b',"meta":%b}' % to_json(listed.meta), listed.first
        rows = json_array(read_all(listed, self.query))
        return await data_stream(self, between(b'{"results":', rows, end))

    def _key(self) -> str | None:
        key = self.headers.get("idempotency-key")
        if key is not None and not 0 < len(key) <= LONGEST_KEY:
            detail = f"Idempotency-Key: give 1 to {LONGEST_KEY} characters."
            params: dict[str, Any] = {"field": "Idempotency-Key", "most": LONGEST_KEY}
            raise Refusal("invalidRequest", detail, "tooLong" if key else "blank", **params)
        return key and self.stored_key(key)

    def _address(self) -> tuple[str, str | None]:
        return self.scope["path"], self.query_params.get("account_id")

    def _with_fingerprint(self, key: str, fingerprint: str) -> IdempotencyKey:
        keep = timedelta(hours=self.wiring.settings.idempotency_key_hours)
        return IdempotencyKey(key, keep, fingerprint)
