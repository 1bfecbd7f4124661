"""migrate, replay and erase-tenant."""

import time
from datetime import timedelta

import typer

from recado.cli.running import fail
from recado.cli.terminal import printable
from recado.runtime.settings import CoreSettings, DatabaseSettings, KafkaSettings, load
from recado.store import objects, recovery, tenants
from recado.store import replay as replaying
from recado.store.bucket import BucketUnavailable
from recado.store.database import Database
from recado.usecases.plumbing.core import open_core

ROWS_NAMED = 10
PROGRESS_SECONDS = 5
# The media store's clock may be ahead of the database's.
_CLOCK_SLACK = timedelta(hours=1)


class MigrateSettings(DatabaseSettings, KafkaSettings):
    pass


async def migrate() -> None:
    from recado.dispatcher.recovery import note_bookmark
    from recado.runtime.kafka import ensure_topics
    from recado.store.migrate import NewerTables
    from recado.store.migrate import migrate as migrate_tables

    shown_at = -float("inf")

    def show(table: str, done: int, total: int) -> None:
        nonlocal shown_at
        if done == total or time.monotonic() > shown_at + PROGRESS_SECONDS:
            shown_at = time.monotonic()
            print(f"Converting {table}: {done:,} of {total:,} rows.", flush=True)

    settings = load(MigrateSettings)
    try:
        await migrate_tables(settings.database_url.get_secret_value(), progress=show)
        print("The tables are up to date.")
    except NewerTables as revision:
        print(f"A later release has brought the tables to revision {revision}; they stay so.")
    created = await ensure_topics(settings)
    print(f"Created the topics {', '.join(created)}." if created else "The topics exist.")
    async with Database(settings.database_url.get_secret_value(), name="migrate") as database:
        # A backup that is made before any dispatcher has run can then be mended too.
        if await recovery.bookmark(database) is None:
            await note_bookmark(database, settings)


async def replay(check: bool) -> None:
    url = load(DatabaseSettings).database_url.get_secret_value()
    events = differing = passed_over = 0
    async with Database(url, name="replay") as database:
        async for result in replaying.replay(database, repair=not check):
            events += result.events
            tenant = printable(result.tenant)
            if result.problem:
                passed_over += 1
                print(f"{tenant} was left as it is: {result.problem}.")
            for table, ids in result.differences.items():
                differing += len(ids)
                print(
                    f"{table}: {len(ids):,} row(s) of {tenant} differ, such as {ids[:ROWS_NAMED]}"
                )
    if passed_over:
        fail(
            f"{passed_over:,} tenant(s) could not be replayed. Use the newest release that has run."
        )
    if check and differing:
        fail(
            f"Replayed {events:,} events: {differing:,} row(s) differ. `recado replay` mends them."
        )
    outcome = f"rebuilt {differing:,} row(s)" if differing else "no difference"
    print(f"Replayed {events:,} events: {outcome}.")


async def erase_tenant(tenant: str, confirmed: bool) -> None:
    name = printable(tenant)
    async with open_core(load(CoreSettings), "erase-tenant") as core:
        database = core.database
        if not await tenants.exists(database, tenant):
            fail(f"No tenant has the id {name}, so nothing was erased; check its spelling.")
        if not confirmed:
            print(f"This deletes all of {name} for good, its waiting messages and opt-outs too.")
            if not typer.confirm("Erase it?"):
                fail("Nothing was erased.")
        deleted = await tenants.erase(database, tenant)
        print(f"Erased {name}, with {deleted['message']:,} message(s).")
        try:
            await objects.sweep(core.files, -_CLOCK_SLACK, tenant)
        except BucketUnavailable as error:
            fail(f"Its files are still in the media store, until a dispatcher reaches it: {error}")
