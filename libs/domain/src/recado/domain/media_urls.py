"""Which media URLs the gateway may be asked to fetch. Nothing here resolves or connects."""

import re
from collections.abc import Collection, Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from pydantic import AnyHttpUrl, ValidationError

from recado.domain.refusal import Refusal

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
# among them carry an IPv4 address inside.
_SPECIAL = tuple(
    map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20"))
)
_NAT64 = ip_network("64:ff9b::/96")


def name_to_resolve(url: str, allowed_hosts: Collection[str]) -> str | None:
    """Refuses all but http(s) URLs of public hosts and of `allowed_hosts` (host or host:port).

    Gives the host if that is a name whose addresses are still to check.
    """
    host, port = _host_and_port(url)
    if any(_allows(entry, host, port) for entry in allowed_hosts):
        return None
    try:
        address = ip_address(host.strip("[]"))
    except ValueError:
        if not _DOMAIN_NAME.fullmatch(host) or host.rpartition(".")[2] in _INTERNAL_ENDINGS:
            raise _not_public() from None
        return host
    if not _is_public(address):
        raise _not_public()
    return None


def check_resolved(addresses: Iterable[str]) -> None:
    """Refuses a name of which any address is not public."""
    if not all(_is_public(ip_address(address)) for address in addresses):
        raise _not_public()


def _host_and_port(url: str) -> tuple[str, int | None]:
    malformed = Refusal(
        "mediaUrlNotAllowed",
        f"The media URL must be a well-formed http:// or https:// address of at most "
        f"{_LONGEST_URL:,} characters, without backslashes or line breaks.",
        "malformedUrl",
    )
    if len(url) > _LONGEST_URL or not _HTTP_URL.match(url) or _AMBIGUOUS.search(url):
        raise malformed
    try:
        # A WHATWG parser, like the gateway's: it reads 0x7f.1 and 2130706433 as 127.0.0.1.
        parsed = AnyHttpUrl(url)
    except ValidationError:
        raise malformed from None
    return (parsed.host or "").removesuffix("."), parsed.port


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


def _not_public() -> Refusal:
    return Refusal(
        "mediaUrlNotAllowed",
        "The media URL's host is not public. Upload the file as base64, or have the operator add "
        "the host to RECADO_MEDIA_HOSTS.",
        "hostNotPublic",
    )
