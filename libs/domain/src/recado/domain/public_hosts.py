"""Which of the addresses that callers give recado may call. Nothing here resolves or connects."""

import re
from collections.abc import Collection
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Literal

from msgspec import Struct
from pydantic import AnyHttpUrl, ValidationError

_LONGEST_URL = 8192
_HTTP_URL = re.compile(r"https?://[^/]", re.IGNORECASE)
# URL parsers disagree about these, so the host judged here might not be the one fetched.
_AMBIGUOUS = re.compile(r"[\\\x00-\x1f\x7f]")
_DOMAIN_NAME = re.compile(r"([a-z0-9_-]+\.)+[a-z][a-z0-9-]+")
_INTERNAL_ENDINGS = frozenset(
    {
        *("localhost", "localdomain", "local", "internal", "intranet", "private", "arpa"),
        *("lan", "home", "corp", "svc", "pod", "cluster", "default", "consul", "docker"),
    }
)
_GLOBAL_UNICAST = ip_network("2000::/3")
# Special-purpose ranges that `is_global` lets through in some Python versions. The IPv6 tunnels
# among them carry an IPv4 address inside, and the last is Azure's address of a machine's host.
_SPECIAL = tuple(
    map(
        ip_network,
        (
            "192.0.0.0/24",
            "192.88.99.0/24",
            "2001::/23",
            "2002::/16",
            "3fff::/20",
            "168.63.129.16/32",
        ),
    )
)
_NAT64 = ip_network("64:ff9b::/96")
_WHY = {
    "malformedUrl": "it is not a well-formed http:// or https:// address of at most "
    f"{_LONGEST_URL:,} characters, without backslashes or line breaks",
    "hostNotPublic": "its host is not public",
}


class UrlNotAllowed(ValueError):
    def __init__(self, reason: Literal["malformedUrl", "hostNotPublic"]) -> None:
        super().__init__(_WHY[reason])
        self.reason = reason


class Target(Struct, frozen=True):
    """`url` is normalised. A host that the operator has listed may resolve to any address."""

    url: str
    host: str
    is_listed: bool


def target_of(url: str, listed_hosts: Collection[str]) -> Target:
    """Refuses all but http(s) URLs of public hosts and of `listed_hosts` (host or host:port).

    A name may still resolve to a private address, which is for `is_public` to say.
    """
    parsed = _parse(url)
    host = (parsed.host or "").removesuffix(".")
    is_listed = any(_allows(entry, host, parsed.port) for entry in listed_hosts)
    if not (is_listed or _may_be_public(host)):
        raise UrlNotAllowed("hostNotPublic")
    return Target(str(parsed), host.strip("[]"), is_listed)


def is_public(address: str) -> bool:
    return _is_public(ip_address(address))


def _parse(url: str) -> AnyHttpUrl:
    if len(url) > _LONGEST_URL or not _HTTP_URL.match(url) or _AMBIGUOUS.search(url):
        raise UrlNotAllowed("malformedUrl")
    try:
        # A WHATWG parser, which reads 0x7f.1 and 2130706433 as 127.0.0.1.
        return AnyHttpUrl(url)
    except ValidationError:
        raise UrlNotAllowed("malformedUrl") from None


def _may_be_public(host: str) -> bool:
    try:
        return is_public(host.strip("[]"))
    except ValueError:
        is_internal = host.rpartition(".")[2] in _INTERNAL_ENDINGS
        return bool(_DOMAIN_NAME.fullmatch(host)) and not is_internal


def _allows(entry: str, host: str, port: int | None) -> bool:
    return entry.strip().lower().removesuffix(".") in (host, host.strip("[]"), f"{host}:{port}")


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if address.ipv4_mapped or address in _NAT64:
            return _is_public(IPv4Address(address.packed[-4:]))
        if address not in _GLOBAL_UNICAST:
            return False
    special = address.is_multicast or any(address in network for network in _SPECIAL)
    return address.is_global and not special
