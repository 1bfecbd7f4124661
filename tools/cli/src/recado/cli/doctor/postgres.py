from collections.abc import AsyncIterator, Iterator

import asyncpg
from pydantic import SecretStr

from recado.cli.doctor.finding import Finding
from recado.runtime.settings import DatabaseSettings
from recado.store import recovery
from recado.store.address import BINDING_REPLACED, UnusableUrl
from recado.store.database import PLANNER_SETTINGS, Database, Unavailable
from recado.store.server import (
    Server,
    clock_lead,
    describe,
    known_revisions,
    tables_closed_to_writes,
    try_a_write,
)

OLDEST_VERSION = 14
CLOCK_SLACK_SECONDS = 2


async def check(settings: DatabaseSettings) -> AsyncIterator[Finding]:
    url, listen_url = settings.database_url, settings.database_listen_url
    async for finding in _at(url, is_main=True, listens=not listen_url):
        yield finding
    if listen_url:
        async for finding in _at(listen_url, is_main=False, listens=True):
            yield finding


async def _at(url: SecretStr, *, is_main: bool, listens: bool) -> AsyncIterator[Finding]:
    variable = "RECADO_DATABASE_URL" if is_main else "RECADO_DATABASE_LISTEN_URL"
    try:
        async with Database(url.get_secret_value(), name="doctor", needs_tables=False) as database:
            server = await describe(database)
            if database.address.replaces_channel_binding:
                yield Finding("warn", f"{variable}: {BINDING_REPLACED}")
            if is_main:
                for finding in (*_fitness(server), _schema(server), *_pooling(server)):
                    yield finding
                yield await _clock(database)
                yield await _writing(database)
                if _schema(server).level == "ok":
                    yield await _going_back(database)
            if listens and server.is_pooled:
                yield Finding(
                    "warn",
                    "A pooler in transaction mode drops LISTEN, which delays events by up to 1 s; "
                    "point RECADO_DATABASE_LISTEN_URL at Postgres itself.",
                )
    except Unavailable as error:
        yield Finding("FAIL", f"Cannot connect ({error}); check the server and {variable}.")
    except UnusableUrl as error:
        yield Finding("FAIL", f"{variable} {error}.")
    except ValueError:  # Its text may quote the password.
        yield Finding("FAIL", f"{variable} is malformed; percent-encode the password.")


async def _writing(database: Database) -> Finding:
    if closed := await tables_closed_to_writes(database):
        return Finding(
            "FAIL",
            f"The role may not read and change {', '.join(closed)}; grant it SELECT, INSERT, "
            "UPDATE and DELETE on all of recado's tables.",
        )
    try:
        await try_a_write(database)
    except Unavailable as error:
        return Finding(
            "FAIL",
            f"It cannot commit a write ({error}); check its free disk space, "
            "default_transaction_read_only, and any synchronous standby.",
        )
    return Finding("ok", "It commits a write.")


async def _going_back(database: Database) -> Finding:
    try:
        async with database.connection() as connection:
            state = await recovery.state(connection)
            await recovery.is_another_copy(connection)  # It calls pg_control_system and its kin.
    except asyncpg.InsufficientPrivilegeError as error:
        return Finding("FAIL", f"A restart would stop all writes ({error}); grant that.")
    if state.awaits_operator:
        return Finding("FAIL", "It has gone back further than Kafka reaches; run `recado recover`.")
    if not state.is_checked:
        return Finding(
            "warn",
            "It has restarted or been replaced, and takes no write until a dispatcher has compared "
            "it with Kafka; `recado recover --dry-run` shows what it lacks.",
        )
    return Finding("ok", "It has not gone back since it was last compared with Kafka.")


async def _clock(database: Database) -> Finding:
    lead = await clock_lead(database)
    if abs(lead) <= CLOCK_SLACK_SECONDS:
        return Finding("ok", "Its clock and this machine's agree.")
    return Finding(
        "warn",
        f"This machine's clock is {abs(lead):,.0f} s {'ahead of' if lead > 0 else 'behind'} "
        "Postgres's. Messages leave by Postgres's clock and tokens expire by this one; "
        "run NTP on both.",
    )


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
    if server.is_half_migrated:
        return Finding("FAIL", "Its upgrade has not finished; run `recado migrate` again.")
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
