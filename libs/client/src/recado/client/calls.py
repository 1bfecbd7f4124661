"""Turns a method's arguments into a request, and the answer into a model."""

from collections.abc import AsyncGenerator, Mapping
from datetime import date
from typing import Any, TypeVar
from urllib.parse import quote
from uuid import uuid4

from pydantic import BaseModel, ValidationError

from ..contracts.answers import Data, KeptAnswer
from .errors import RecadoError
from .transport import Transport

T = TypeVar("T", bound=BaseModel)
# A `datetime` is a `date` too. A date, or a time without an offset, is in the tenant's zone.
Moment = date | str
Parameter = Moment | int | None


class Calls:
    def __init__(self, transport: Transport, account_id: str | None) -> None:
        self._transport = transport
        self._account_id = account_id

    async def call(
        self,
        method: str,
        path: str,
        shape: type[T],
        body: BaseModel | None = None,
        *,
        key: str | None = None,
        **query: Parameter,
    ) -> T:
        """Any JSON route under /api/v1. Give `key` only to one that takes an Idempotency-Key."""
        json = body and body.model_dump(mode="json", exclude_unset=True)
        return await self._request(method, path, shape, key, query, json=json)

    async def kept_answer(self, key: str) -> KeptAnswer:
        """What the caller's request with this key got, without making it again."""
        return await self.call("GET", f"/answers/{escaped(key)}", KeptAnswer)

    async def _post_once(
        self, path: str, shape: type[T], body: BaseModel | None, key: str | None, **query: Parameter
    ) -> T:
        """For a route that takes an Idempotency-Key, which makes its repeats harmless."""
        return await self.call("POST", path, shape, body, key=given_or_new(key), **query)

    async def _request(
        self,
        method: str,
        path: str,
        shape: type[T],
        key: str | None,
        query: Mapping[str, object],
        **parts: Any,
    ) -> T:
        params = {name: _as_text(value) for name, value in query.items() if value is not None}
        # Elsewhere `account_id` is refused, or is a filter that the caller has not asked for.
        if path.startswith("/whatsapp/") and self._account_id is not None:
            params.setdefault("account_id", self._account_id)
        answer = await self._transport.request(method, path, key, params=params, **parts)
        envelope: Any = Data.__class_getitem__(shape)
        try:
            data: T = envelope.model_validate_json(answer).data
        except ValidationError as error:
            reason = "The answer is not as recado's; check the address and the client's version."
            raise RecadoError(reason) from error
        return data

    def _download(self, path: str) -> AsyncGenerator[bytes]:
        return self._transport.download(path)


def given_or_new(key: str | None) -> str:
    return uuid4().hex if key is None else key


def escaped(id: str) -> str:
    # An id of dots would otherwise be read as a step in the path.
    return quote(id, safe="").replace(".", "%2E")


def _as_text(value: object) -> object:
    return value.isoformat() if isinstance(value, date) else value
