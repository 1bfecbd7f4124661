"""How fast messages are taken in, through each door."""

import asyncio
import time
from collections.abc import Awaitable
from itertools import count

import psutil

from bench import lists
from bench.figures import Sheet, percentile
from bench.rig import Account, Rig, each, number, timed

COMMANDS = 20_000
REQUESTS = 6000
CLIENTS = 64


async def open_ticket(rig: Rig, account: Account, ticket: str = "1") -> None:
    limits = {"maxPendingPerTicket": 10**7, "maxPendingPerAgent": 10**7, "minLeadTimeMinutes": 0}
    await rig.call(account, "PATCH /settings", {"scheduledMessages": limits})
    body = {"contactId": "contact", "accountId": account.id, "number": number(0)}
    await rig.call(account, f"PUT /tickets/{ticket}", body)


async def run(rig: Rig, sheet: Sheet, accounts: list[Account], rounds: int) -> None:
    later, serials = lists.in_days(30), count()
    for account in accounts[:CLIENTS]:
        await open_ticket(rig, account, account.id)

    def job() -> dict[str, str]:
        return {"number": number(next(serials)), "message": "Hello", "send_at": later}

    def chat(account: Account) -> dict[str, str]:
        return {"ticketId": account.id, "body": "Hello", "scheduledAt": later}

    jobs = [accounts[n % len(accounts)] for n in range(COMMANDS)]
    chats = [accounts[n % CLIENTS] for n in range(COMMANDS)]
    for _ in range(rounds):
        for title, commands in (
            ("EnqueueMessage", [rig.command(it, "EnqueueMessage", **job()) for it in jobs]),
            ("ScheduleMessage", [rig.command(it, "ScheduleMessage", **chat(it)) for it in chats]),
        ):
            sheet.add(f"Kafka {title}, a second", [COMMANDS / await timed(rig.apply(commands))])
            await rig.at_rest()
        for line, body in (
            ("POST /whatsapp/send-message", lambda _: job()),
            ("POST /scheduled-messages/create", chat),
        ):
            calls = each(
                chats[:REQUESTS],
                lambda it, line=line, body=body: rig.raw(it, line, json=body(it)),
                CLIENTS,
            )
            sheet.add(f"`{line}` from 64 clients, a second", [REQUESTS / await timed(calls)])
            await rig.at_rest()
    await _campaigns(rig, sheet, accounts[-1], later)


async def _campaigns(rig: Rig, sheet: Sheet, bystander: Account, later: str) -> None:
    (account,) = await rig.accounts(1)
    api = psutil.Process(rig.pids["scheduler-api"])
    peak, delays = 0, []

    async def watched(upload: Awaitable[object]) -> float:
        """Meanwhile another tenant sends a message ten times a second."""
        nonlocal peak
        await rig.gateway("reset/0")
        task = asyncio.ensure_future(timed(upload))
        while not task.done():
            peak = max(peak, sum(it.memory_info().rss for it in (api, *api.children())))
            text = {"number": number(0), "message": f"0 {time.time()}"}
            await rig.raw(bystander, "POST /whatsapp/send-message", json=text)
            await asyncio.wait([task], timeout=0.1)
        await rig.at_rest()
        arrivals = (await rig.gateway("arrivals"))["arrivals"]
        delays.extend(1000 * (at - float(text.split()[1])) for at, text in arrivals)
        return task.result()

    for rows in (20_000, 200_000):
        for form, body in (
            ("CSV", lists.as_form(lists.as_csv(rows), send_at=later)),
            ("XLSX", lists.as_form(lists.as_xlsx(rows), send_at=later)),
            ("JSON", lists.as_json(rows, send_at=later)),
        ):
            seconds = await watched(lists.start_campaign(rig, account, body, rows))
            sheet.add(f"A campaign of {rows:,} rows as {form}, rows a second", [rows / seconds])
    sheet.add("Meanwhile: the peak of scheduler-api with its workers, MB", [peak / 1e6])
    sheet.add("Meanwhile: another tenant's POST to its arrival, p99 ms", [percentile(delays, 99)])
