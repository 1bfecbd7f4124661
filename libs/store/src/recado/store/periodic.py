"""When each periodic task last ran, on any replica."""

from datetime import datetime, timedelta

from recado.store.database import Database


async def record_run(database: Database, task: str, every: timedelta) -> tuple[datetime, datetime]:
    """Records a run of a periodic task, and returns the stretch of time that it answers for.

    Replicas get stretches that neither overlap nor leave a gap.
    """
    (row,) = await database.fetch(
        """
        INSERT INTO task_run AS task (name, every, previous_run, last_run)
        VALUES ($1, $2, clock_timestamp() - $2::interval, clock_timestamp())
        ON CONFLICT (name) DO UPDATE
            SET every = $2, previous_run = task.last_run, last_run = clock_timestamp()
        RETURNING previous_run, last_run
        """,
        task,
        every,
    )
    return row[0], row[1]


async def last_runs(database: Database) -> dict[str, tuple[timedelta, datetime]]:
    rows = await database.fetch("SELECT name, every, last_run FROM task_run")
    return {name: (every, last_run) for name, every, last_run in rows}
