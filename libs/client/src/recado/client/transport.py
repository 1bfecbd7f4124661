"""One request to the REST API, repeated only where a repeat can do no harm."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

import httpx
from stamina.exceptions import TryAgain

from .errors import RecadoError, Refused, Unavailable
from .retries import tries
from .tokens import Tokens

_NEVER_LEFT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
# recado gives these refusals before it looks at the key, so an earlier try may have succeeded.
_BEFORE_THE_KEY = (
    "unauthorized",
    "forbidden",
    "accountNotFound",
    "accountAmbiguous",
    "mediaUrlNotAllowed",
    "requestTimeout",
    "rateLimited",
)


class Transport:
    def __init__(self, http: httpx.AsyncClient, tokens: Tokens, attempts: int) -> None:
        self._http = http
        self._tokens = tokens
        self._attempts = attempts

    async def request(self, method: str, path: str, key: str | None, **parts: Any) -> bytes:
        return (await self._success(method, path, key, parts, stream=False)).content

    async def download(self, path: str) -> AsyncGenerator[bytes]:
        """It is not repeated once it has begun, because the caller has had the first pieces."""
        async with aclosing(await self._success("GET", path, None, {}, stream=True)) as answer:
            try:
                async for piece in answer.aiter_bytes():
                    yield piece
            except httpx.TransportError as error:
                raise Unavailable(f"The download was cut short: {_cause(error)}.") from error

    async def _success(
        self, method: str, path: str, key: str | None, parts: dict[str, Any], *, stream: bool
    ) -> httpx.Response:
        # A repeated cancel would answer notPending, a repeated creation would make a second
        # endpoint, and a repeated rotation would retire the secret that the receiver still has.
        repeatable = key is not None or method in ("GET", "PUT") or path == "/media"
        may_have_applied = False
        place = self._http.base_url.netloc.decode()
        failure: RecadoError
        async for attempt in tries(self._attempts):
            with attempt:
                try:
                    answer = await self._send(method, path, key, parts, stream)
                except httpx.TransportError as error:
                    may_have_applied |= not isinstance(error, _NEVER_LEFT)
                    failure, wait = Unavailable(f"No answer from {place}: {_cause(error)}.", key), 0
                else:
                    if answer.is_success:
                        return answer
                    wait = _retry_after(answer)
                    if answer.is_server_error:
                        may_have_applied = True
                        failure = Unavailable(
                            f"{place} is unavailable ({answer.status_code}).", key
                        )
                    else:
                        failure = _error_in(answer, key if may_have_applied else None)
                        if not _asks_to_slow_down(answer):
                            raise failure
                if may_have_applied and not repeatable:
                    raise failure
                raise TryAgain(after=wait + attempt.next_wait) from failure
        raise AssertionError("stamina raises the last failure.")

    async def _send(
        self, method: str, path: str, key: str | None, parts: dict[str, Any], stream: bool
    ) -> httpx.Response:
        headers = {} if key is None else {"Idempotency-Key": key}
        for _ in range(2 if self._tokens.renewable else 1):
            token = await self._tokens.current()
            headers["Authorization"] = f"Bearer {token}"
            request = self._http.build_request(method, path, headers=headers, **parts)
            answer = await self._http.send(request, stream=stream)
            if not answer.is_success:
                await answer.aread()
            if answer.status_code != 401:
                break
            self._tokens.discard(token)
        return answer


def _cause(error: httpx.TransportError) -> str:
    return str(error).rstrip(".") or type(error).__name__


def _retry_after(answer: httpx.Response) -> int:
    seconds = answer.headers.get("retry-after", "")
    return min(int(seconds), 60) if seconds.isdecimal() else 0


def _asks_to_slow_down(answer: httpx.Response) -> bool:
    """A rate-limited request has had no effect, so even a cancel or a clear can be repeated."""
    return answer.status_code == 429 and b'"rateLimited"' in answer.content


def _error_in(answer: httpx.Response, unconfirmed_key: str | None) -> RecadoError:
    """`unconfirmed_key` is the request's key if an earlier try may have been applied."""
    try:
        error = answer.json()
        refused = Refused(
            answer.status_code,
            error["message"],
            error["detail"],
            error.get("reason"),
            error.get("params"),
        )
    except (ValueError, KeyError, TypeError):
        reason = f"The answer {answer.status_code} is not recado's; check the address and proxies."
        return Unavailable(reason, unconfirmed_key) if unconfirmed_key else RecadoError(reason)
    if unconfirmed_key and refused.code in _BEFORE_THE_KEY:
        reason = f"An attempt had no answer, and its repeat got {refused}"
        return Unavailable(reason, unconfirmed_key)
    return refused
