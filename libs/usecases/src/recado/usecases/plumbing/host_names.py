"""Looks up the hosts of callers' URLs, so that no tenant's slow names delay another's."""

import asyncio
import socket
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from recado.domain.public_hosts import UrlNotAllowed, is_public, target_of
from recado.store.shares import Shares

_WAIT_SECONDS = 2
_KEPT_SECONDS = 30
# A look-up cannot be interrupted, so it gets no thread that other work needs.
_THREADS = 12


class HostNames:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, "host-names")
        self._shares = Shares(_THREADS)
        self._recent: dict[tuple[str, str], asyncio.Task[list[str]]] = {}

    async def check(self, tenant: str, url: str, listed_hosts: Collection[str]) -> None:
        """Raises `UrlNotAllowed`. It only tells the caller early, since each call checks again."""
        target = target_of(url, listed_hosts)
        addresses = [] if target.is_listed else await self.addresses(tenant, target.host)
        if not all(map(is_public, addresses)):
            raise UrlNotAllowed("hostNotPublic")

    async def addresses(self, tenant: str, host: str) -> list[str]:
        """Empty where the name gives none in time: it may by the time that it is called."""
        if (look_up := self._recent.get((tenant, host))) is None:
            look_up = asyncio.create_task(self._look_up(tenant, host))
            self._recent[tenant, host] = look_up
            asyncio.get_running_loop().call_later(_KEPT_SECONDS, self._recent.pop, (tenant, host))
        await asyncio.wait([look_up], timeout=_WAIT_SECONDS)
        return look_up.result() if look_up.done() else []

    async def _look_up(self, tenant: str, host: str) -> list[str]:
        with suppress(OSError, UnicodeError):
            async with asyncio.timeout(_WAIT_SECONDS) as waiting, self._shares.taken(tenant):
                waiting.reschedule(None)  # The share is held for as long as the thread is.
                found = await asyncio.get_running_loop().run_in_executor(
                    self._threads, socket.getaddrinfo, host, None, 0, socket.SOCK_STREAM
                )
                return [str(entry[4][0]) for entry in found]
        return []
