"""Opens one connection to Postgres. Everything that connects comes through here."""

import asyncio
import random
import socket
from functools import cache
from typing import Any
from urllib.parse import urlencode

import asyncpg

from recado.store.address import Address, read_address

CONNECT_SECONDS = 3.0

_TCP_OPTIONS = {
    "keepalives_idle": ("TCP_KEEPIDLE", "TCP_KEEPALIVE"),  # The second is macOS's name.
    "keepalives_interval": ("TCP_KEEPINTVL",),
    "keepalives_count": ("TCP_KEEPCNT",),
    "tcp_user_timeout": ("TCP_USER_TIMEOUT",),
}
_TRY_THE_NEXT = (OSError, asyncpg.CannotConnectNowError, asyncpg.TargetServerAttributeNotMatched)


async def connect(url: str, name: str = "migrate") -> "asyncpg.Connection[asyncpg.Record]":
    """`name` shows in pg_stat_activity. Raises `UnusableUrl`, or what asyncpg raises."""
    address = read_address(url)
    servers = list(address.servers)
    if address.in_random_order:
        random.shuffle(servers)
    # asyncpg has one timeout for all the servers, so a silent one would hide those after it.
    for host, port in servers[:-1]:
        try:
            return await _connect_to(address, host, port, name)
        except _TRY_THE_NEXT:
            continue
    return await _connect_to(address, *servers[-1], name)


async def _connect_to(
    address: Address, host: str, port: str, name: str
) -> "asyncpg.Connection[asyncpg.Record]":
    seconds = CONNECT_SECONDS if address.connect_seconds is None else address.connect_seconds
    is_ipv6 = host.count(":") > 1 and host[0] not in "/["
    server = {"host": f"[{host}]" if is_ipv6 else host, "port": port}
    options = {key: value for key, value in server.items() if value} | address.driver_options
    return await asyncpg.connect(
        f"postgresql://?{urlencode(options)}",
        timeout=seconds or None,  # type: ignore[arg-type]
        # recado's name comes first, because it finds its own frozen sessions by it.
        server_settings={"application_name": f"recado {name} {address.application_name}".strip()},
        connection_class=_with_socket_options(*address.socket_options.items()),
        statement_cache_size=1000,
        max_cached_statement_lifetime=0,
    )


@cache
def _with_socket_options(*options: tuple[str, int]) -> "type[asyncpg.Connection[asyncpg.Record]]":
    """asyncpg shows its socket only to the class of the connection."""

    class Connection(asyncpg.Connection):
        def __init__(self, protocol: Any, transport: asyncio.Transport, *rest: Any) -> None:
            super().__init__(protocol, transport, *rest)
            _set_options(transport.get_extra_info("socket"), dict(options))

    return Connection if options else asyncpg.Connection


def _set_options(tcp: socket.socket, options: dict[str, int]) -> None:
    """Like libpq, it passes over a Unix socket, and an option that the system lacks."""
    if tcp.family == socket.AF_UNIX:
        return
    tcp.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, options.pop("keepalives", 0))
    for name, value in options.items():
        if constants := [getattr(socket, it) for it in _TCP_OPTIONS[name] if hasattr(socket, it)]:
            tcp.setsockopt(socket.IPPROTO_TCP, constants[0], value)
