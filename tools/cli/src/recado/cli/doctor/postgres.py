from collections.abc import AsyncIterator, Iterator

from pydantic import SecretStr

from recado.cli.doctor.finding import Finding
from recado.runtime.settings import DatabaseSettings
from recado.store.database import PLANNER_SETTINGS, Database, Unavailable
from recado.store.server import Server, describe, known_revisions

OLDEST_VERSION = 14


async def check(settings: DatabaseSettings) -> AsyncIterator[Finding]:
    server = await _ask(settings.database_url, "RECADO_DATABASE_URL")
    if isinstance(server, Finding):
        yield server
        return
    for finding in (*_fitness(server), _schema(server), *_pooling(server)):
        yield finding
    if settings.database_listen_url:
        server = await _ask(settings.database_listen_url, "RECADO_DATABASE_LISTEN_URL")
    if isinstance(server, Finding):
        yield server
    elif server.is_pooled:
        yield Finding(
            "warn",
            "A pooler in transaction mode drops LISTEN, which delays events by up to 1 s; "
            "point RECADO_DATABASE_LISTEN_URL at Postgres itself.",
        )


async def _ask(url: SecretStr, variable: str) -> Server | Finding:
    try:
        async with Database(url.get_secret_value(), name="doctor") as database:
            return await describe(database)
    except Unavailable as error:
        return Finding("FAIL", f"Cannot connect ({error}); check the server and {variable}.")
    except ValueError:  # Its text may quote the password.
        return Finding("FAIL", f"{variable} is malformed; percent-encode the password.")


def _fitness(server: Server) -> Iterator[Finding]:
    if server.version < OLDEST_VERSION:
        yield Finding("FAIL", f"It is version {server.version}; use {OLDEST_VERSION} or later.")
    elif server.is_standby:
        yield Finding("FAIL", "It is a standby; point RECADO_DATABASE_URL at the primary.")
    elif server.settings["server_encoding"] != "UTF8":
        yield Finding("FAIL", "The database is not UTF-8; create one with ENCODING 'UTF8'.")
    else:
        yield Finding("ok", f"Version {server.version} answers.")
    if off := [it for it in ("fsync", "synchronous_commit") if server.settings[it] == "off"]:
        yield Finding(
            "FAIL",
            f"With {' and '.join(off)} off, a crash can lose messages or send them twice; "
            "set on for the server, the database and recado's role.",
        )
    else:
        yield Finding("ok", "fsync and synchronous_commit are on.")


def _schema(server: Server) -> Finding:
    newest, *older = known_revisions()
    if server.revision == newest:
        return Finding("ok", f"The tables are at revision {newest}.")
    if server.revision is None or server.revision in older:
        return Finding("FAIL", "The tables are missing or out of date; run `recado migrate`.")
    return Finding("FAIL", f"A newer recado made revision {server.revision}; upgrade this one.")


def _pooling(server: Server) -> Iterator[Finding]:
    if not server.is_pooled:
        return
    if not server.pooler_keeps_statements:
        yield Finding(
            "warn",
            "A pooler is in between, and does not seem to keep prepared statements. Transaction "
            "mode needs PgBouncer 1.21 or later with max_prepared_statements = 1000.",
        )
    if server.settings["enable_seqscan"] == "on":
        statements = PLANNER_SETTINGS.replace("SET ", "ALTER ROLE CURRENT_USER SET ")
        yield Finding(
            "warn",
            "A pooler in transaction mode loses recado's planner settings, and large queues get "
            f"slow. As recado's role, run this and restart the pooler: {statements}",
        )
