"""How long nothing is sent after a restart of Postgres, a failover and a restore."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import asyncpg
import psutil

from bench import rig
from bench.figures import Sheet
from bench.rig import Account, Rig, number, until
from recado.devstack.infrastructure import Infrastructure

ACCOUNTS = 2000
COMMANDS_AT_ONCE = 4000
_TEXT = "Your order is ready, and we will keep it until next week. " * 3


async def run(directory: Path, sheet: Sheet, lost: int) -> None:
    async with (
        Infrastructure(directory / "servers", standby=True) as servers,
        rig.started(directory, servers=servers) as bench,
    ):
        accounts, pair = await bench.accounts(ACCOUNTS), servers.pair
        database = urlsplit(bench.stack.database_url).path.lstrip("/")
        measure = partial(_measure, bench, sheet, accounts)

        async def restart() -> None:
            await servers.postgres.kill()
            await servers.postgres.start()

        await _send(bench, accounts, ACCOUNTS)
        await measure("a restart of Postgres", restart)
        await pair.catch_up()
        await measure("a failover that lost nothing", pair.fail_over)

        await pair.rebuild_standby()
        await pair.cut_off_standby()
        await _send(bench, accounts, 2000)
        await measure("a failover that lost 2,000 sends", pair.fail_over)

        await pair.primary.dump(database, directory / "dump")
        await _send(bench, accounts, lost)
        restore = partial(pair.primary.restore, database, directory / "dump")
        await measure(f"a restore that lost {lost:,} sends", restore)
        memory = psutil.Process(bench.pids["dispatcher"]).memory_info().rss
        sheet.add("The dispatcher's memory after that, MB", [memory / 1e6])


async def _send(bench: Rig, accounts: list[Account], count: int) -> None:
    async def all_sent() -> bool:
        return not await bench.sql("SELECT count(*) FROM message WHERE sub_queue IS NOT NULL")

    for first in range(0, count, COMMANDS_AT_ONCE):
        await bench.apply(
            [
                bench.command(accounts[n % ACCOUNTS], "EnqueueMessage", **_job(n))
                for n in range(first, min(count, first + COMMANDS_AT_ONCE))
            ]
        )
        await until(all_sent, 300)
    await bench.at_rest()


def _job(serial: int) -> dict[str, str]:
    return {"number": number(serial), "message": _TEXT[:160]}


async def _measure(
    bench: Rig,
    sheet: Sheet,
    accounts: list[Account],
    name: str,
    fault: Callable[[], Awaitable[None]],
) -> None:
    """From when Postgres is back, until every account is released and a new job has left."""
    sent = "SELECT count(*) FROM message WHERE stage = 'sent'"
    before, job = await bench.sql(sent), {}
    await fault()
    began = time.perf_counter()

    async def is_accepted() -> bool:
        with suppress(RuntimeError):
            job.update(await bench.call(accounts[0], "POST /whatsapp/send-message", _job(0)))
        return bool(job)

    async def has_left() -> bool:
        with suppress(OSError, asyncpg.PostgresError, asyncpg.InterfaceError):
            held = await bench.sql("SELECT count(*) FROM account WHERE pause_reason IS NOT NULL")
            found = await bench.call(accounts[0], f"GET /whatsapp/queue/{job['id']}")
            return not held and found["status"] == "sent"
        return False

    await until(is_accepted, 3600)
    sheet.add(f"After {name}: until writes are taken, s", [time.perf_counter() - began])
    await until(has_left, 600)
    sheet.add(f"After {name}: until all accounts send, s", [time.perf_counter() - began])
    if (after := await bench.sql(sent)) != before + 1:
        raise RuntimeError(f"{before + 1 - after} sends are not accounted for after {name}.")
