"""migrate and replay."""

from recado.cli.running import fail
from recado.runtime.settings import DatabaseSettings, KafkaSettings, load
from recado.store import replay as replaying
from recado.store.database import Database

ROWS_NAMED = 10


class MigrateSettings(DatabaseSettings, KafkaSettings):
    pass


async def migrate() -> None:
    from recado.runtime.kafka import ensure_topics
    from recado.store.migrate import migrate as migrate_tables

    settings = load(MigrateSettings)
    await migrate_tables(settings.database_url.get_secret_value())
    print("The tables are up to date.")
    created = await ensure_topics(settings)
    print(f"Created the topics {', '.join(created)}." if created else "The topics exist.")


async def replay(check: bool) -> None:
    url = load(DatabaseSettings).database_url.get_secret_value()
    events = differing = 0
    async with Database(url, name="replay") as database:
        async for result in replaying.replay(database, repair=not check):
            events += result.events
            for table, row_keys in result.differences.items():
                differing += len(row_keys)
                print(f"{table}: {len(row_keys):,} row(s) differ, such as {row_keys[:ROWS_NAMED]}")
    if check and differing:
        fail(
            f"Replayed {events:,} events: {differing:,} row(s) differ. `recado replay` mends them."
        )
    outcome = f"rebuilt {differing:,} row(s)" if differing else "no difference"
    print(f"Replayed {events:,} events: {outcome}.")
