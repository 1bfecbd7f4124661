from recado.store import backlog
from recado.store.database import Database
from recado.store.lookups import APPLIED_BEFORE
from recado.store.migrate import migrate


async def test_commands_are_caught_up_only_once_no_replica_has_any_left(database_url, monkeypatch):
    await migrate(database_url)
    async with Database(database_url, name="test") as database:
        now, ends = await database.now(), {"new/0": 5, "new/1": 0}
        await backlog.record_progress(database, {"new/0": 5, "old/0": 9}, first_seq=0)
        assert not await backlog.record_caught_up(database, now, ends)

        monkeypatch.setattr(backlog, "UNREAD_AFTER_SECONDS", 0)
        assert not await backlog.record_caught_up(database, now, ends | {"new/1": 1})
        assert await backlog.record_caught_up(database, now, ends)

        await backlog.forget_progress_past(database, {"new/0": 5})
        assert await database.fetch(APPLIED_BEFORE.sql)
        await backlog.forget_progress_past(database, {"new/0": 4})
        assert not await database.fetch(APPLIED_BEFORE.sql)
