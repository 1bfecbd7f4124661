"""One request to the REST API, repeated only where a repeat can do no harm."""

from typing import Any

import httpx

from recado.client.backoff import pause_after
from recado.client.errors import RecadoError, Refused, Unavailable
from recado.client.tokens import Tokens

_NEVER_LEFT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
# recado gives these before it looks at the key, so they say nothing of an earlier attempt.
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
        # A repeated cancel would answer notPending, and a repeated clear would take newer jobs.
        repeatable = key is not None or method in ("GET", "PUT")
        in_doubt, reason, wait = False, "", 0.0
        for failures in range(self._attempts):
            if failures:
                await pause_after(failures - 1, wait)
            try:
                answer = await self._send(method, path, key, parts)
            except httpx.TransportError as error:
                in_doubt |= not isinstance(error, _NEVER_LEFT)
                reason, wait = repr(error), 0
            else:
                if answer.is_success:
                    return answer.content
                reason = f"status {answer.status_code}"
                if answer.is_server_error:
                    in_doubt = True
                elif failures + 1 == self._attempts or not _asks_to_slow_down(answer):
                    raise _verdict(answer, key if in_doubt else None)
                retry_after = answer.headers.get("retry-after", "")
                wait = min(int(retry_after), 60) if retry_after.isdecimal() else 0
            if in_doubt and not repeatable:
                break
        raise Unavailable(f"recado did not answer {method} {path} ({reason}).", key)

    async def _send(
        self, method: str, path: str, key: str | None, parts: dict[str, Any]
    ) -> httpx.Response:
        headers = {} if key is None else {"Idempotency-Key": key}
        for _ in range(2 if self._tokens.renewable else 1):
            token = await self._tokens.current()
            headers["Authorization"] = f"Bearer {token}"
            answer = await self._http.request(method, path, headers=headers, **parts)
            if answer.status_code != 401:
                break
            self._tokens.discard(token)
        return answer


def _asks_to_slow_down(answer: httpx.Response) -> bool:
    """Such a request has had no effect, so any can be repeated."""
    return answer.status_code == 429 and b'"rateLimited"' in answer.content


def _verdict(answer: httpx.Response, doubted_key: str | None) -> RecadoError:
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
        return Unavailable(reason, doubted_key) if doubted_key else RecadoError(reason)
    if doubted_key and refused.code in _BEFORE_THE_KEY:
        return Unavailable(f"An attempt had no answer, and its repeat got {refused}", doubted_key)
    return refused
