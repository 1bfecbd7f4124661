"""Connections to Postgres, and the one error that stands for its absence."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from datetime import datetime
from typing import Any, Self, TypeAlias

import asyncpg
from asyncpg.pool import PoolConnectionProxy

from recado.contracts.limits import MIB, TENANT_WRITE_MIB_PER_SECOND
from recado.store.address import BINDING_REPLACED, read_address
from recado.store.connecting import CONNECT_SECONDS, connect
from recado.store.rates import Rates
from recado.store.shares import Shares

Connection: TypeAlias = "PoolConnectionProxy[asyncpg.Record]"
# Either has `fetch`.
Reader: TypeAlias = "Database | Connection"

WORK_SECONDS = 20.0
BULK_SECONDS = 3600
# The wait for one step of a request, since callers are promised at least a 503 within 6 s.
ANSWER_SECONDS = 5.5
# A frozen process gives up its locks after this long, and those who wait for them outlast it.
FROZEN_SECONDS = 4
LOCK_SECONDS = FROZEN_SECONDS + 1
WHILE_LOCKING = (
    f"SET LOCAL idle_in_transaction_session_timeout = '{FROZEN_SECONDS}s';"
    f" SET LOCAL lock_timeout = '{LOCK_SECONDS}s'"
)
BEGIN_LOCKING = f"BEGIN; {WHILE_LOCKING}"
BEGIN_BULK = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '60s'"
BEGIN_READING = (
    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"
    " SET LOCAL idle_in_transaction_session_timeout = '30s'"
)
# Every statement is written for one index. A queue's tables grow from empty to huge between two
# ANALYZEs, and a plan cached from the empty days would scan them whole. Planning each time
# would cost more than the statements do. docs/architecture.md has the figures.
PLANNER_SETTINGS = (
    "SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;"
    " SET plan_cache_mode = force_generic_plan"
)
OUTBOX_CHANNEL = "recado_outbox"

_KEPT_FOR_SHARED_WORK = 2

_DRIVER_ERRORS = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresError,
)
# SQLSTATE classes and codes. Any other, such as a missing column or privilege, is a fault.
_PASSING_STATES = (
    "08",  # The connection broke.
    "25006",  # The server has become a standby.
    "25P03",  # The transaction was idle for too long.
    "25P04",  # The transaction took too long.
    "26000",  # A pooler lost a prepared statement, which a new connection prepares again.
    "42P05",  # A pooler mixed up prepared statements.
    "40",  # A deadlock, or a conflict with recovery.
    "42P01",  # The tables are missing: a service may start before `recado migrate` has run.
    "53",  # The disk, the memory or the connections ran out.
    "55P03",  # A lock was not granted in time.
    "57",  # The server is stopping or starting, or its operator ended the statement.
    "58",  # The server's own system failed.
)


class Unavailable(Exception):
    """Postgres did not answer. A write that was under way may or may not have been committed."""


class Database:
    """Connects on first use, so that a service can start before Postgres does."""

    def __init__(
        self,
        url: str,
        *,
        name: str,
        pool_size: int = 8,
        bulk_mib: float = TENANT_WRITE_MIB_PER_SECOND,
        needs_tables: bool = True,
    ) -> None:
        """Raises `UnusableUrl`. With `needs_tables`, it is unavailable until they are migrated."""
        self._needs_tables = needs_tables
        self.address = read_address(url)
        self._url = url
        self._name = name
        self._pool_size = pool_size
        self._shares = Shares(max(1, pool_size - _KEPT_FOR_SHARED_WORK))
        self._bulk_shares = Shares(max(1, pool_size // 2 - 1))
        # A commit waits for all that was written before it, so a burst of bytes delays everyone.
        self.bulk_bytes = Rates(bulk_mib * MIB)

    async def __aenter__(self) -> Self:
        self._pool = await asyncpg.create_pool(
            connect=self._connect,
            min_size=0,
            max_size=self._pool_size,
            init=self._prepare,
            reset=_leave_as_is,
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        self._pool.terminate()

    async def _connect(self, *_: object, **__: object) -> Any:
        try:
            return await connect(self._url, self._name)
        except asyncpg.PostgresError as error:
            # A password that is being changed, or a database that is being made, passes too.
            raise Unavailable(_describe(error)) from error

    async def _prepare(self, connection: Any) -> None:
        await connection.execute(PLANNER_SETTINGS)
        # A service that met a migration half done would take what is missing for deleted.
        sql = "SELECT is_migrated FROM installation"
        if self._needs_tables and not await connection.fetchval(sql):
            raise Unavailable("its upgrade has not finished; run `recado migrate`")

    @asynccontextmanager
    async def connection(
        self, seconds: float | None = WORK_SECONDS, *, tenant: str | None = None
    ) -> AsyncIterator[Connection]:
        """Work for one tenant names it, and so cannot take the whole pool from the others."""
        share = nullcontext() if tenant is None else self._shares.taken(tenant)
        try:
            async with asyncio.timeout(seconds), share:
                connection = await self._pool.acquire()
                try:
                    yield connection
                except asyncpg.LockNotAvailableError:
                    # The server answers, and a new connection would plan every statement anew.
                    await connection.execute("ROLLBACK")
                    raise
                except (*_DRIVER_ERRORS, asyncio.CancelledError):
                    # Closing rolls back, and cannot hang on a server that has stopped answering.
                    _drop(connection)
                    raise
                except BaseException:
                    await connection.execute("ROLLBACK")
                    raise
                finally:
                    await self._pool.release(connection)
        except _DRIVER_ERRORS as error:
            if not _passes(error):
                raise
            reason = _describe(error)
            if self.address.replaces_channel_binding and isinstance(error, ssl.SSLError):
                reason += f". {BINDING_REPLACED} A private authority goes in sslrootcert"
            raise Unavailable(reason) from error

    @asynccontextmanager
    async def bulk_transaction(self, tenant: str) -> AsyncIterator[Connection]:
        """For a campaign or a large file. What the block does not commit is rolled back."""
        # These take long, so they leave a tenant some of its connections for its other work.
        async with (
            self._bulk_shares.taken(tenant),
            self.connection(BULK_SECONDS, tenant=tenant) as connection,
        ):
            await connection.execute(BEGIN_BULK, timeout=ANSWER_SECONDS)
            yield connection
            if connection.is_in_transaction():
                await connection.execute("ROLLBACK")

    async def fetch(self, sql: str, *args: object, tenant: str | None = None) -> list[Any]:
        async with self.connection(tenant=tenant) as connection:
            return await connection.fetch(sql, *args)

    async def value(self, sql: str, *args: object, tenant: str | None = None) -> Any:
        async with self.connection(tenant=tenant) as connection:
            return await connection.fetchval(sql, *args)

    async def now(self) -> datetime:
        now: datetime = await self.value("SELECT clock_timestamp()")
        return now

    async def ready(self) -> bool:
        """Whether Postgres answers and has been migrated."""
        try:
            await self.value("SELECT 1 FROM installation LIMIT 0")
        except Unavailable:
            return False
        return True

    async def end_frozen_holders(self) -> None:
        """Postgres's own timeout misses a process that froze in the middle of a statement."""
        await self.fetch(
            f"""
            SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE datname = current_database() AND usename = current_user
              AND application_name LIKE 'recado %' AND state = 'active'
              AND wait_event IN ('ClientRead', 'ClientWrite')
              AND query_start < now() - interval '{FROZEN_SECONDS} seconds'
              AND pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND granted)
            """
        )

    async def listen(self, url: str | None, channel: str, heard: Callable[[], None]) -> None:
        """Calls `heard` on each notification, for ever, and after any time spent not listening."""
        while True:
            connection = None
            try:
                connection = await connect(url or self._url, self._name)
                await connection.add_listener(channel, lambda *_: heard())
                while True:
                    heard()
                    await asyncio.sleep(CONNECT_SECONDS)
                    await connection.execute("SELECT 1", timeout=CONNECT_SECONDS)
            except _DRIVER_ERRORS:
                await asyncio.sleep(0.5)
            finally:
                if connection is not None:
                    connection.terminate()


async def _leave_as_is(_: Any) -> None:
    """Nothing outlives a transaction, so a released connection needs no reset."""


def _drop(connection: Connection) -> None:
    try:
        connection.terminate()
    except asyncpg.InterfaceError:
        return  # The pool has already taken back a connection that the server closed.


def _passes(error: Exception) -> bool:
    """Whether the same statement may succeed later with nothing mended in recado or its tables."""
    if isinstance(error, asyncpg.PostgresError):
        return str(getattr(error, "sqlstate", "")).startswith(_PASSING_STATES)
    return True


def _describe(error: BaseException) -> str:
    if isinstance(error, asyncpg.UndefinedTableError):
        return "its tables are missing or out of date; run `recado migrate`"
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    return str(error).partition("\n")[0] or type(error).__name__
