"""What a message keeps on disk, and the migration, erasure and retention of a million."""

import asyncio
import os
import random
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import asyncpg
import psutil

from bench import disk, format1, rig
from bench.figures import Sheet, figure, table
from bench.rig import Account, Rig, each, number, timed, until
from recado.devstack.infrastructure import Infrastructure
from recado.devstack.stack import CLI
from recado.store.migrate import migrate

ROUNDS, ROUND, PER_SECOND = 20, 4000, 200
TO_ONE_CONTACT = 10_000
_CONTACT_ROUTES = {"Export": "GET /contacts/{}/export", "Erase": "DELETE /contacts/{}"}
_SECRET = "a-forwarder-of-the-benchmark-s-own"
_SENTENCE = "your order is ready and we will keep it until next week so reply to have it sent"
_SECOND = 1 / 86_400
_SHORT_LIVED = {
    "RECADO_RETENTION_DAYS": str(45 * _SECOND),
    "RECADO_COMMAND_KEY_DAYS": str(45 * _SECOND),
    "RECADO_FRAME_RETENTION_HOURS": str(45 / 3600),
    "RECADO_PRUNE_SECONDS": "5",
}
_SENT_SINCE = """
    SELECT tenant, account_id, number, gateway_id, arrival FROM message
    WHERE arrival > $1 AND stage = 'sent'
"""


def _text() -> str:
    return f"{random.getrandbits(40)} {' '.join(random.choices(_SENTENCE.split(), k=60))}"[:160]


async def run(directory: Path, sheet: Sheet, stored: int) -> None:
    environment = {"RECADO_WEBHOOK_SECRET": _SECRET}
    async with rig.started(directory / "sizes", environment=environment) as bench:
        await _growth(bench)
    async with rig.started(
        directory / "retention", environment=environment | _SHORT_LIVED
    ) as bench:
        megabytes = [sum(it.values()) / 1e6 for it in await _steady_load(bench, ROUNDS)]
        print(
            f"With retention, MB after each {ROUND:,} messages:",
            *map(figure, megabytes),
            flush=True,
        )
    async with (
        Infrastructure(directory / "servers") as servers,
        servers.temporary_database() as url,
    ):
        await _migration(servers, url, sheet, stored)
        await _forgetting(directory / "stack", servers, url, sheet, stored)


async def _growth(bench: Rig) -> None:
    """The first half of the load makes the free space that autovacuum then keeps in use."""
    sizes = await _steady_load(bench, ROUNDS)
    async with bench.connection() as connection:
        compacted = await disk.sizes(connection, compacted=True)
    columns = {
        "The files' growth": disk.grown(sizes[ROUNDS // 2], sizes[-1], ROUNDS // 2 * ROUND),
        "After VACUUM FULL": disk.grown(sizes[0], compacted, ROUNDS * ROUND),
    }
    names = ("message", "content", "log", *disk.PASSING)
    rows = [[name, *(figure(it[name]) for it in columns.values())] for name in names]
    rows.append(["kept for good", *(figure(disk.kept_for_good(it)) for it in columns.values())])
    table(["Bytes for each message", *columns], rows)


async def _steady_load(bench: Rig, rounds: int) -> list[dict[str, int]]:
    """Each message goes to a new contact, and is delivered and read. Gives the sizes as it goes."""
    accounts = await bench.accounts(200)
    async with bench.connection() as connection:
        sizes, last = [await disk.sizes(connection)], 0
        for first in range(0, rounds * ROUND, ROUND):
            began = time.monotonic()
            for n in range(ROUND):
                job = {"number": number(first + n), "message": _text()}
                await asyncio.sleep(began + n / PER_SECOND - time.monotonic())
                await bench.publish(
                    [bench.command(random.choice(accounts), "EnqueueMessage", **job)]
                )

            async def all_sent() -> bool:
                return not await bench.sql(
                    "SELECT count(*) FROM message WHERE sub_queue IS NOT NULL"
                )

            await until(all_sent, 300)
            sent = await connection.fetch(_SENT_SINCE, last)
            last = max(row["arrival"] for row in sent)
            for status in ("DELIVERY_ACK", "READ"):
                await each(sent, partial(_receipt, bench, status), 4)
            sizes.append(await disk.sizes(connection))
    return sizes


async def _receipt(bench: Rig, status: str, sent: Any) -> None:
    data = {"keyId": sent["gateway_id"], "fromMe": True, "status": status}
    data["remoteJid"] = f"{sent['number']}@s.whatsapp.net"
    instance = Account(sent["tenant"], sent["account_id"], "").instance
    async with bench.http.post(
        f"{bench.stack.monitor_url}/webhooks/evolution",
        json={"instance": instance, "event": "messages.update", "data": data},
        headers={"x-recado-secret": _SECRET},
    ) as answer:
        answer.raise_for_status()


async def _migration(servers: Infrastructure, url: str, sheet: Sheet, stored: int) -> None:
    await migrate(url, "1")
    await format1.fill(url, stored)
    variables = {"RECADO_DATABASE_URL": url, "RECADO_KAFKA_SERVERS": servers.kafka_servers}
    began, peak = time.perf_counter(), 0
    process = subprocess.Popen([*CLI, "migrate"], env=os.environ | variables, stdout=sys.stderr)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, psutil.Process(process.pid).memory_info().rss)
        await asyncio.sleep(0.2)
    if process.returncode:
        raise RuntimeError("The migration failed.")
    sheet.add(f"`recado migrate` of {stored:,} messages, s", [time.perf_counter() - began])
    sheet.add("Its peak memory, MB", [peak / 1e6])
    connection = await asyncpg.connect(url)
    sizes = await disk.sizes(connection)
    await connection.close()
    sheet.add("Bytes for each message after it", [disk.kept_for_good(dict(sizes)) / stored])


async def _busy_contact(bench: Rig, sheet: Sheet, tenant: str) -> None:
    owner, contact = Account(tenant, "busy", "busy-owner"), "+5521987654321"
    await bench.bind(owner, gap=10)
    await bench.call(owner, "POST /whatsapp/queue/pause")
    rows = [{"number": contact, "text": _text()} for _ in range(TO_ONE_CONTACT)]
    campaign = {"name": "Alerts", "message": "{{text}}", "recipients": rows}
    await bench.call(owner, "POST /whatsapp/campaigns", campaign)
    for name, line in _CONTACT_ROUTES.items():
        seconds = await timed(bench.raw(owner, line.format(contact)))
        sheet.add(f"{name} a contact with {TO_ONE_CONTACT:,} waiting messages, s", [seconds])


async def _forgetting(
    directory: Path, servers: Infrastructure, url: str, sheet: Sheet, stored: int
) -> None:
    """On the migrated database, whose largest tenant has half of the messages."""
    environment = {"RECADO_DATABASE_URL": url, "RECADO_PRUNE_SECONDS": "5"}
    async with rig.started(directory, environment=environment, servers=servers) as bench:
        by_size = "SELECT tenant FROM message GROUP BY 1 ORDER BY count(*) {} LIMIT 1"
        largest, smallest = [await bench.sql(by_size.format(it)) for it in ("DESC", "ASC")]
        admin = Account(largest, "", "admin")
        some = "SELECT array_agg(number) FROM message TABLESAMPLE BERNOULLI (1) WHERE tenant = '{}'"
        numbers = random.sample(await bench.sql(some.format(largest)), 20)
        for name, line in _CONTACT_ROUTES.items():
            times = [await timed(bench.raw(admin, line.format(f"+{it}"))) for it in numbers]
            sheet.add(f"{name} a contact, ms", [1000 * it for it in times])

        await _busy_contact(bench, sheet, largest)

        left = f"SELECT count(*) FROM message WHERE tenant = '{smallest}'"
        count = await bench.sql(left)

        async def all_deleted() -> bool:
            return not await bench.sql(left)

        owner = Account(smallest, "", "admin")
        await bench.call(owner, "PATCH /settings", {"retentionDays": _SECOND})
        seconds = await timed(until(all_deleted, 1200, 1))
        sheet.add("Retention, messages deleted a second", [count / seconds])
        erasing = bench.stack.cli("erase-tenant", largest, "--yes", timeout=1200)
        sheet.add(f"`recado erase-tenant` of {stored // 2:,} messages, s", [await timed(erasing)])
