"""Reads a database URL as libpq would, and refuses what the driver cannot honour.

asyncpg knows only some of libpq's options. It hands the others to Postgres as settings, which
Postgres refuses.
"""

import os
import re
import ssl
from urllib.parse import unquote, unquote_plus

from msgspec import Struct

Options = dict[str, str]

_URL = re.compile(
    r"postgres(?:ql)?://(?:(?P<user>[^:@/?]*)(?::(?P<password>[^@/]*))?@)?"
    r"(?P<servers>[^@/?]*)(?:/(?P<dbname>[^?]*))?(?:\?(?P<query>.*))?"
)
_SERVER = re.compile(r"(?:\[([^]]+)\]|([^:\[]*))(?::([0-9]*))?")
_MALFORMED = "is malformed; percent-encode the password and the options' values"
_INSTEAD = "remove it, and use sslmode=verify-full to be sure of the server"

_ENCRYPTED = ("require", "verify-ca", "verify-full")
_CHOICES = {
    "channel_binding": ("disable", "prefer", "require"),
    "load_balance_hosts": ("disable", "random"),
    "keepalives": ("0", "1"),
    "sslmode": ("disable", "allow", "prefer", *_ENCRYPTED),
    "sslnegotiation": ("postgres", "direct"),
    "target_session_attrs": (
        *("any", "read-write", "read-only", "primary", "standby", "prefer-standby"),
    ),
}
# With these values, an option asks for nothing that the driver does not do anyway.
_ALREADY_MET = {
    "client_encoding": ("utf8", "utf-8", "unicode", "auto"),
    "gssdelegation": ("0",),
    "gssencmode": ("disable", "prefer"),
    "max_protocol_version": ("3.0", "3.2", "latest"),
    "min_protocol_version": ("3.0",),
    "replication": ("0", "false", "no", "off"),
    "requiressl": ("0",),
    "sslcertmode": ("allow",),
    "sslcompression": ("0", "1"),  # Postgres 14 and later never compress.
    "sslsni": ("1",),
}
_UNSUPPORTED = {
    "hostaddr": "name the address as the host",
    "require_auth": _INSTEAD,
    "requirepeer": "remove it, and guard the socket with its folder's permissions",
    "ssl": "write sslmode in its place",
    "sslcrldir": "put the lists in one file, and name that in sslcrl",
    "sslkeylogfile": "set SSLKEYLOGFILE in its place",
    **dict.fromkeys(("scram_client_key", "scram_server_key"), "give a password"),
    **dict.fromkeys(
        ("oauth_issuer", "oauth_client_id", "oauth_client_secret", "oauth_scope"), "give a password"
    ),
}
_SOCKET_OPTIONS = ("keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout")
# Linux refuses more.
_LARGEST = {"keepalives_idle": 32_767, "keepalives_interval": 32_767, "keepalives_count": 127}

BINDING_REPLACED = (
    "The driver has no channel binding, so for channel_binding=require recado insists on "
    "sslmode=verify-full: it connects only to a server with a trusted certificate for its name."
)


class UnusableUrl(Exception):
    """Its text follows the name of the variable, and quotes no value."""


class Address(Struct, frozen=True):
    # The host and port of each server to try. Either is empty where it is left to the defaults.
    servers: list[tuple[str, str]]
    in_random_order: bool
    # For each server. None is the default, and 0 is no limit.
    connect_seconds: int | None
    application_name: str
    # By libpq's names, and only those that are turned on.
    socket_options: dict[str, int]
    replaces_channel_binding: bool
    # The options that asyncpg knows, and settings for Postgres.
    driver_options: Options


def read_address(url: str) -> Address:
    """Raises `UnusableUrl`."""
    options = _split(url)
    _refuse_unsupported(options)
    servers = _servers(options)
    replaces_channel_binding = options.pop("channel_binding", None) == "require"
    if replaces_channel_binding:
        _verify_in_place_of_binding(options, servers)
    if options.get("sslrootcert") == "system":
        _trust_the_system(options)
    _require_files(options)
    fallback_name = options.pop("fallback_application_name", "")
    return Address(
        servers=servers,
        in_random_order=options.pop("load_balance_hosts", None) == "random",
        connect_seconds=_number(options, "connect_timeout"),
        application_name=options.pop("application_name", fallback_name),
        socket_options=_socket_options(options),
        replaces_channel_binding=replaces_channel_binding,
        driver_options=options,
    )


def _split(url: str) -> Options:
    """As in libpq, the query wins over the rest, and an empty value counts as none."""
    if not (parts := _URL.fullmatch(url)):
        raise UnusableUrl(_MALFORMED)
    options = {name: unquote(parts[name] or "") for name in ("user", "password", "dbname")}
    hosts, ports = [], []
    for server in parts["servers"].split(","):
        if not (found := _SERVER.fullmatch(server)):
            raise UnusableUrl(_MALFORMED)
        hosts.append(unquote(found[1] or found[2]))
        ports.append(found[3] or "")
    options |= {"host": ",".join(hosts), "port": ",".join(ports)}
    for pair in filter(None, (parts["query"] or "").split("&")):
        name, equals, value = pair.partition("=")
        if not equals:
            raise UnusableUrl(_MALFORMED)
        if (name, value) in (("ssl", "true"), ("requiressl", "1")):
            name, value = "sslmode", options.get("sslmode", "")
            value = value if value in _ENCRYPTED else "require"
        # URL builders write the spaces between -c and its setting as plus signs.
        options[unquote(name)] = unquote_plus(value) if name == "options" else unquote(value)
    return {name: value for name, value in options.items() if value}


def _refuse_unsupported(options: Options) -> None:
    for name, remedy in _UNSUPPORTED.items():
        if name in options:
            raise UnusableUrl(f"has {name}, which recado's driver cannot honour; {remedy}")
    for name, met in _ALREADY_MET.items():
        if options.pop(name, met[0]).lower() not in met:
            raise UnusableUrl(f"has a {name} that recado's driver cannot honour; it takes {met[0]}")
    for name, choices in _CHOICES.items():
        if options.get(name, choices[0]) not in choices:
            raise UnusableUrl(f"has a wrong {name}; choose among {', '.join(choices)}")


def _servers(options: Options) -> list[tuple[str, str]]:
    hosts, ports = options.pop("host", "").split(","), options.pop("port", "").split(",")
    if len(ports) == 1:
        ports *= len(hosts)
    if len(ports) != len(hosts):
        raise UnusableUrl("must have one port, or one for each host")
    if not all(re.fullmatch("[0-9]{0,5}", port) and int(port or 0) < 2**16 for port in ports):
        raise UnusableUrl("has a port that is not a number from 1 to 65535")
    return list(zip(hosts, ports, strict=True))


def _verify_in_place_of_binding(options: Options, servers: list[tuple[str, str]]) -> None:
    """Channel binding keeps out a server in the middle, and so does verifying the certificate."""
    over_tcp = all(host and not host.startswith("/") for host, _ in servers)
    if options.get("sslmode") == "disable" or not over_tcp:
        raise UnusableUrl("has channel_binding=require, which needs a host that is reached by TLS")
    options["sslmode"] = "verify-full"
    if not os.path.exists(os.path.expanduser("~/.postgresql/root.crt")):
        options.setdefault("sslrootcert", os.environ.get("PGSSLROOTCERT") or "system")


def _trust_the_system(options: Options) -> None:
    # Anyone can get a certificate from a public authority, so only the name proves anything.
    if options.setdefault("sslmode", "verify-full") != "verify-full":
        raise UnusableUrl("has sslrootcert=system, which needs sslmode=verify-full")
    if not (bundle := ssl.get_default_verify_paths().cafile):
        raise UnusableUrl(
            "needs CA certificates to verify the server with, and none were found; install "
            "ca-certificates, or name a PEM file in sslrootcert"
        )
    options["sslrootcert"] = bundle


def _require_files(options: Options) -> None:
    if options.get("sslmode") not in _ENCRYPTED:
        return
    for name in ("sslrootcert", "sslcert", "sslkey", "sslcrl"):
        if name in options and not os.access(options[name], os.R_OK):
            raise UnusableUrl(f"has an {name} that is not a readable file")


def _socket_options(options: Options) -> dict[str, int]:
    keepalives = options.pop("keepalives", None)
    chosen = {name: number for name in _SOCKET_OPTIONS if (number := _number(options, name))}
    if keepalives == "0":
        return {name: it for name, it in chosen.items() if not name.startswith("keepalives")}
    return {"keepalives": 1, **chosen} if keepalives or chosen else {}


def _number(options: Options, name: str) -> int | None:
    if name not in options:
        return None
    if not re.fullmatch("-?[0-9]{1,9}", value := options.pop(name)):
        raise UnusableUrl(f"has a {name} that is not a whole number")
    number = max(int(value), 0)
    if number > _LARGEST.get(name, number):
        raise UnusableUrl(f"has a {name} above {_LARGEST[name]}")
    return number
