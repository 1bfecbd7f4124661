"""The one client for addresses that callers give. It reaches public and listed hosts only.

The check is made on each socket as it is opened, so neither a redirect nor a name that changes
its address between a look-up and the call can lead to a private one.
"""

import asyncio
import socket
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Self
from urllib.parse import urljoin

import aiohttp
from aiohttp.abc import AbstractResolver
from yarl import URL

from recado.domain.public_hosts import UrlNotAllowed, is_public, target_of

_REDIRECTS = (301, 302, 303, 307, 308)
_PIECE_BYTES = 256 * 1024
_SKIP_SECONDS = 0.25


class CallFailed(Exception):
    """Its text ends a sentence, and never quotes the URL, which may be a credential."""


class _NotPublic(OSError):
    pass


class Response:
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response
        self.status = response.status
        self.content_type = response.content_type

    async def pieces(self, max_bytes: int) -> AsyncIterator[bytes]:
        """The body, counted after any decompression."""
        too_large = CallFailed(f"it is over {max_bytes:,} bytes")
        if (self._response.content_length or 0) > max_bytes:
            raise too_large
        size = 0
        async for piece in self._response.content.iter_chunked(_PIECE_BYTES):
            size += len(piece)
            if size > max_bytes:
                raise too_large
            yield piece

    async def skip_body(self) -> None:
        """A connection is only used again if its body was read, so a short one is waited for."""
        if not self._response.content.is_eof():
            with suppress(TimeoutError, CallFailed, aiohttp.ClientError):
                async with asyncio.timeout(_SKIP_SECONDS):
                    async for _ in self.pieces(_PIECE_BYTES):
                        pass


class GuardedClient:
    """An async context manager. `listed_hosts` (host or host:port) need not be public."""

    def __init__(
        self, listed_hosts: Collection[str], *, resolver: AbstractResolver | None = None
    ) -> None:
        self._listed_hosts = listed_hosts
        # Look-ups in threads would let a few names that never answer hold up all the others.
        resolver = resolver or aiohttp.AsyncResolver()
        self._resolver = resolver
        self._to_listed = _session(aiohttp.TCPConnector(limit=0, resolver=resolver))
        self._to_public = _session(
            aiohttp.TCPConnector(limit=0, resolver=resolver, socket_factory=_public_socket)
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self._to_listed.close()
        await self._to_public.close()
        await self._resolver.close()

    @asynccontextmanager
    async def request(
        self,
        method: str,
        url: str,
        *,
        seconds: float,
        redirects: int = 0,
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
    ) -> AsyncIterator[Response]:
        """`seconds` bounds all of it, the reading of the body included. Raises `CallFailed`."""
        try:
            async with asyncio.timeout(seconds):
                for redirects_left in range(redirects, -1, -1):
                    target = target_of(url, self._listed_hosts)
                    session = self._to_listed if target.is_listed else self._to_public
                    # Encoding the URL anew would break a signed link.
                    exact = URL(target.url, encoded=True)
                    async with session.request(
                        method, exact, headers=headers, data=body, allow_redirects=False
                    ) as response:
                        location = response.headers.get("location")
                        if not (redirects_left and location and response.status in _REDIRECTS):
                            yield Response(response)
                            return
                    url = urljoin(target.url, location)
        except (UrlNotAllowed, aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise CallFailed(_cause(error, seconds)) from None


def _session(connector: aiohttp.TCPConnector) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=connector,
        headers={"User-Agent": "recado"},
        cookie_jar=aiohttp.DummyCookieJar(),  # One tenant's cookies must not serve another.
        timeout=aiohttp.ClientTimeout(),
    )


def _public_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    family, kind, protocol, _, (host, *_) = address
    if not is_public(str(host)):
        raise _NotPublic
    return socket.socket(family, kind, protocol)


def _cause(error: Exception, seconds: float) -> str:
    match error:
        case UrlNotAllowed():
            return str(error)
        case aiohttp.ClientConnectorDNSError():
            return "its host's name is not known"
        case aiohttp.ClientSSLError():
            return "its host's certificate or TLS is not valid"
        case aiohttp.ClientConnectorError() if isinstance(error.os_error, _NotPublic):
            return str(UrlNotAllowed("hostNotPublic"))
        case aiohttp.ClientConnectorError():
            return "its host cannot be reached"
        case TimeoutError():
            return f"it took over {seconds:g} s"
    return "its host's answer was cut short or malformed"
