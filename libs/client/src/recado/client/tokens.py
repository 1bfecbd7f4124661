"""Keeps a bearer token, and asks for a new one when half its life is over."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import jwt

TokenSource = str | Callable[[], Awaitable[str]]


class Tokens:
    def __init__(self, source: TokenSource) -> None:
        self._source = source
        self._token = ""
        self._fetching = asyncio.Lock()
        self.renew_at = 0.0

    @property
    def renewable(self) -> bool:
        return not isinstance(self._source, str)

    async def current(self) -> str:
        if isinstance(self._source, str):
            return self._source.strip()
        async with self._fetching:
            if time.time() >= self.renew_at:
                self._token = (await self._source()).strip()
                self.renew_at = (time.time() + _expiry(self._token)) / 2
            return self._token

    def discard(self, token: str) -> None:
        if token == self._token:
            self.renew_at = 0.0


def _expiry(token: str) -> float:
    try:
        return float(jwt.decode(token, options={"verify_signature": False})["exp"])
    except (jwt.PyJWTError, KeyError, TypeError, ValueError):
        return 0.0  # The server will say what is wrong with the token.
