"""Fills the tables of format 2 from those of format 1. No other code reads format 1.

Each step is a short transaction that records how far it came, so the work can be interrupted at
any moment and goes on from there. The old tables are dropped only once all of it is done.
"""

import json
from collections.abc import Callable

from recado.store.database import PLANNER_SETTINGS, Connection
from recado.store.migrations.from_format_1 import events, plain_tables
from recado.store.migrations.from_format_1.rows import Step
from recado.store.migrations.versions.v2_format_2 import FORMAT_1_TABLES
from recado.store.recovery import MARK_CHECKED

# Is told of a table of format 1, how many of its rows are done, and how many it has.
Progress = Callable[[str, int, int], None]

# Two installs may run this at once.
LOCK = "SELECT pg_advisory_xact_lock(1, 2)"
# The settings come first, since usage is counted by local days. The outbox is rendered from the new
# log, so it comes after that.
_STEPS: dict[str, Step] = {
    "tenant": plain_tables.convert_tenants,
    "log": events.convert_log,
    "outbox": events.convert_outbox,
    "opt_out": plain_tables.convert_opt_outs,
    "app_user": plain_tables.convert_users,
    "ticket": plain_tables.convert_tickets,
    "contact_alias": plain_tables.convert_aliases,
    "answer": plain_tables.convert_answers,
    "notification_read": plain_tables.convert_read_marks,
    "frame": plain_tables.convert_frames,
    "upload": plain_tables.convert_uploads,
}
_RECORD = """
    INSERT INTO migration_step VALUES ($1, $2, $3)
    ON CONFLICT (name) DO UPDATE SET after = $2, done = $3
"""


async def convert(connection: Connection, progress: Progress) -> None:
    for table, step in _STEPS.items():
        total = None
        while await _begin(connection):
            if total is None:
                total = await connection.fetchval(f"SELECT count(*) FROM v1_{table}")
            done = await _take_step(connection, table, step)
            await connection.execute("COMMIT")
            if done is None:
                break
            progress(table, done, total)
    if await _begin(connection):
        old_tables = ", ".join(f"v1_{name}" for name in FORMAT_1_TABLES)
        await connection.execute(
            f"DROP TABLE migration_step, {old_tables};"
            f" UPDATE installation SET is_migrated = true; {MARK_CHECKED}; COMMIT"
        )


async def _begin(connection: Connection) -> bool:
    """Begins a transaction, unless all is done."""
    await connection.execute(f"BEGIN; {LOCK}")
    if await connection.fetchval("SELECT is_migrated FROM installation"):
        await connection.execute("COMMIT")
        return False
    return True


async def _take_step(connection: Connection, table: str, step: Step) -> int | None:
    """Returns how many of the table's rows are done, or None if all of them already were."""
    await connection.execute(PLANNER_SETTINGS.replace("SET ", "SET LOCAL "))
    sql = "SELECT after, done FROM migration_step WHERE name = $1"
    after, done = await connection.fetchrow(sql, table) or ("null", 0)
    last, count = await step(connection, json.loads(after))
    if not count:
        return None
    await connection.execute(_RECORD, table, json.dumps(last), done + count)
    return int(done + count)
