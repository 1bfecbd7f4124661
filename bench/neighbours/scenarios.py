"""What the noisy tenant does. Each function prepares a noise, and returns it to be timed."""

import asyncio
import json
import subprocess
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import asyncpg

from bench import lists
from bench.intake import open_ticket
from bench.neighbours import bodies, crowd
from bench.neighbours.noisy import Noisy
from bench.rig import Account, Rig, each, number
from recado.devstack.service import CLI

Noise = Callable[[], Awaitable[object]]
# For a noise that has no end of its own.
STEADY_SECONDS = 10
LONG_TEXT = 65_000
CAMPAIGNS = "POST /whatsapp/campaigns"
MEDIA = "POST /whatsapp/send-media"
TEXT = "POST /whatsapp/send-message"
LIST = "GET /whatsapp/campaigns?limit=100"


def _for_later() -> dict[str, str]:
    return {"number": number(0), "message": "Hello", "send_at": lists.in_days(30)}


async def _fill_queue(noisy: Noisy, rows: int) -> str:
    body = lists.as_json(rows, send_at=lists.in_days(30))
    return await lists.start_campaign(noisy.rig, noisy.account, body, rows)


async def _edited_note(noisy: Noisy, edits: int) -> str:
    await open_ticket(noisy.rig, noisy.account)
    text = bodies.letters(LONG_TEXT)
    note = bodies.of(ticketId="1", messageType="note", body=text, scheduledAt=lists.in_days(30))
    note_id = (await noisy.prepare("POST /scheduled-messages/create", note))["_id"]
    line = f"PATCH /scheduled-messages/update/{note_id}"
    await each(range(edits), lambda n: noisy.prepare(line, bodies.of(body=f"{n} {text}")), 4)
    return str(note_id)


@asynccontextmanager
async def _slow_gateway(rig: Rig, paths: list[str], seconds: float) -> AsyncIterator[None]:
    await rig.gateway("delays", dict.fromkeys(paths, seconds))
    try:
        yield
    finally:
        await rig.gateway("delays", {})


@asynccontextmanager
async def _database(rig: Rig) -> AsyncIterator[asyncpg.Connection]:
    connection = await asyncpg.connect(rig.stack.database_url)
    try:
        yield connection
    finally:
        connection.terminate()


async def baseline(noisy: Noisy) -> Noise:
    return lambda: asyncio.sleep(0)


async def replay(noisy: Noisy) -> Noise:
    """`recado replay` repairs a tenant of 50,000 jobs, which goes on posting."""
    rig, job = noisy.rig, bodies.of(**_for_later())
    campaign = await _fill_queue(noisy, 50_000)
    async with _database(rig) as database:
        damage = "UPDATE message SET sort_at = sort_at + '1 s' WHERE tenant = $1 AND id = $2"
        if await database.execute(damage, noisy.account.tenant, f"{campaign}-1") != "UPDATE 1":
            raise RuntimeError("There is no such row to damage.")

    async def noise() -> None:
        noisy.notes["replay"] = "unfinished"
        process = await asyncio.create_subprocess_exec(
            *CLI, "replay", env=rig.stack.environment, stdout=subprocess.PIPE
        )
        output = asyncio.ensure_future(process.communicate())
        try:
            while not output.done():
                await asyncio.gather(
                    noisy.at_once(1, lambda _: noisy.ask(TEXT, job)), asyncio.sleep(0.1)
                )
        finally:
            if process.returncode is None:
                process.kill()
            printed, _ = await output
        repaired = process.returncode == 0 and f"{campaign}-1".encode() in printed
        noisy.notes["replay"] = "repaired" if repaired else "**repaired nothing**"

    return noise


async def expiry(noisy: Noisy) -> Noise:
    """Campaigns of 1,000 rows of 65,000 emoji expire on a paused queue."""
    await noisy.rig.raw(noisy.account, "POST /whatsapp/queue/pause")

    async def noise() -> None:
        expires_at = datetime.now(UTC) + timedelta(seconds=12)
        body = bodies.campaign(1000, bodies.EMOJI * LONG_TEXT, expires_at=expires_at.isoformat())
        # One goes ahead, since in a crowd none might be accepted before its time is up.
        await noisy.ask(CAMPAIGNS, body)
        async with asyncio.TaskGroup() as others:
            for _ in range(noisy.scale - 1):
                others.create_task(noisy.ask(CAMPAIGNS, body))
            await asyncio.sleep((expires_at - datetime.now(UTC)).total_seconds())
            while answer := await noisy.ask("GET /whatsapp/queue/stats"):
                stats = json.loads(answer)["data"]
                noisy.notes["expired"] = f"{stats['cancelled']:,} of {stats['total']:,}"
                if stats["cancelled"] == stats["total"]:
                    break
                await asyncio.sleep(1)

    return noise


async def uploads(noisy: Noisy) -> Noise:
    files = bodies.videos(4 * noisy.scale, send_at=lists.in_days(30))
    return lambda: noisy.at_once(4, lambda n: noisy.ask(MEDIA, files[n]))


async def stalled(noisy: Noisy) -> Noise:
    """Uploads stall before their last byte, and requests with no token in their headers.

    Half of the uploads are from a user with no account, which recado may refuse unread.
    """
    (file,) = bodies.videos(1)
    users = (noisy.account, Account(noisy.account.tenant, "none", "no-account"))
    return lambda: asyncio.gather(
        noisy.at_once(22, lambda n: noisy.ask(MEDIA, file, users[n % 2], stall=True)),
        noisy.at_once(1, lambda _: noisy.stall_in_headers()),
    )


async def dry_runs(noisy: Noisy) -> Noise:
    body = bodies.longest_list()
    return lambda: noisy.at_once(6, lambda _: noisy.ask(CAMPAIGNS, body))


async def results(noisy: Noisy) -> Noise:
    """One emoji makes Python keep four bytes for each character of a text."""
    text = bodies.letters(LONG_TEXT) + bodies.EMOJI
    made = await noisy.prepare(CAMPAIGNS, bodies.campaign(1000, text, send_at=lists.in_days(30)))
    line = f"GET /whatsapp/campaigns/{made['id']}/results.csv"
    return lambda: noisy.at_once(3, lambda _: noisy.ask(line))


async def sockets(noisy: Noisy) -> Noise:
    """Sockets catch up on the edits of a long note, each from another place."""
    edits = 300
    await _edited_note(noisy, edits)
    return lambda: noisy.at_once(250, lambda n: noisy.catch_up(n % edits))


async def history(noisy: Noisy) -> Noise:
    line = f"GET /scheduled-messages/history/{await _edited_note(noisy, 1500)}"
    return lambda: noisy.at_once(1, lambda _: noisy.ask(line))


async def workbooks(noisy: Noisy) -> Noise:
    """The callers hang up on workbooks of empty cells, and the timing goes on."""
    body = bodies.hollow_workbook()

    async def noise() -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(2):
                await noisy.at_once(2, lambda _: noisy.ask(CAMPAIGNS, body))
        await asyncio.sleep(STEADY_SECONDS - 2)

    return noise


async def texts(noisy: Noisy) -> Noise:
    """Each request of 100 KiB asks recado to store 65 million characters."""
    body = bodies.campaign(1000, bodies.letters(65_336), send_at=lists.in_days(30))
    return lambda: noisy.at_once(1, lambda _: noisy.ask(CAMPAIGNS, body))


async def too_much_text(noisy: Noisy) -> Noise:
    """The campaigns are just over the limit of 2**30 characters."""
    body = bodies.campaign(16_500, bodies.letters(65_336), send_at=lists.in_days(30))

    async def noise() -> None:
        began = time.monotonic()
        noisy.notes["413 alone"] = "**never**"
        # One goes ahead, so that its time has no wait for a turn in it.
        await noisy.ask(CAMPAIGNS, body)
        if any(answer.startswith("413") for answer in noisy.answers):
            noisy.notes["413 alone"] = f"{1000 * (time.monotonic() - began):,.0f}"
        await noisy.at_once(1, lambda _: noisy.ask(CAMPAIGNS, body))

    return noise


async def videos(noisy: Noisy) -> Noise:
    """Accounts send 64 MiB each, and the gateway is slow to answer them."""
    rig, (file,) = noisy.rig, bodies.videos(1)
    accounts = [await noisy.another_account() for _ in range(3 * noisy.scale)]
    for account in accounts:
        await rig.raw(account, "POST /whatsapp/queue/pause")
        await noisy.prepare(MEDIA, file, account)

    async def noise() -> None:
        before = await rig.gateway("files-sent") - len(await rig.gateway("captions"))
        async with _slow_gateway(rig, [f"/message/sendMedia/{it.instance}" for it in accounts], 60):
            await noisy.at_once(
                3, lambda n: noisy.ask("POST /whatsapp/queue/resume", None, accounts[n])
            )
            await asyncio.sleep(STEADY_SECONDS)
            sent = await rig.gateway("files-sent") - len(await rig.gateway("captions")) - before
            noisy.notes["videos at the gateway"] = str(sent)

    return noise


async def campaigns(noisy: Noisy) -> Noise:
    await crowd.open_campaigns(noisy.rig, noisy.account, 4000)
    return lambda: noisy.keep_asking(1, STEADY_SECONDS, LIST)


async def forecasts(noisy: Noisy) -> Noise:
    """Under a cap and a window, the end of each listed campaign is years away."""
    rig, account, body = noisy.rig, noisy.account, lists.as_json(200, allow_repeats=True)
    await rig.bind(account, gap=10)
    await crowd.allow_marketing(rig, account)
    await rig.call(account, "PATCH /settings", {"timezone": "America/Sao_Paulo"})
    await each(range(100), lambda _: lists.start_campaign(rig, account, body, 200), 2)
    window = {"days": ["mon", "tue", "wed", "thu", "fri"], "from": "09:00", "to": "18:00"}
    await rig.call(account, "PATCH /whatsapp/settings", {"daily_cap": 20, "send_window": window})
    return lambda: noisy.keep_asking(1, STEADY_SECONDS, LIST)


async def clears(noisy: Noisy) -> Noise:
    jobs, counts = 20_000, []
    await _fill_queue(noisy, jobs)

    async def clear(_: int) -> None:
        if answer := await noisy.ask("POST /whatsapp/queue/clear"):
            counts.append(json.loads(answer)["data"]["cleared"])
            noisy.notes["cleared"] = f"{sum(counts):,} of {jobs:,}"

    return lambda: noisy.at_once(300, clear)


async def locked(noisy: Noisy) -> Noise:
    """The tenant's lock is held, while its requests, commands and sends wait for it."""
    rig, account, job = noisy.rig, noisy.account, _for_later()
    await rig.bind(account, gap=0.02)
    await crowd.allow_marketing(rig, account)
    await rig.raw(account, "POST /whatsapp/queue/pause")
    await lists.start_campaign(rig, account, lists.as_json(1000), 1000)

    async def publish() -> None:
        for _ in range(10 * STEADY_SECONDS):
            commands = [rig.command(account, "EnqueueMessage", **job) for _ in range(noisy.scale)]
            await asyncio.gather(rig.publish(commands), asyncio.sleep(0.1))

    async def noise() -> None:
        await noisy.ask("POST /whatsapp/queue/resume")
        async with asyncio.TaskGroup() as callers, _database(rig) as database:
            lock = "SELECT pg_advisory_lock(hashtextextended($1, 0))"
            await database.execute(lock, account.tenant)
            callers.create_task(noisy.keep_asking(5, STEADY_SECONDS, TEXT, bodies.of(**job)))
            await publish()

    return noise


async def resumes(noisy: Noisy) -> Noise:
    """Each ResumeQueue checks the connection, at an instance that takes 3 s to answer."""
    rig, account = noisy.rig, noisy.account
    commands = [rig.command(account, "ResumeQueue") for _ in range(10 * noisy.scale)]
    await rig.raw(account, "POST /whatsapp/queue/pause")

    async def noise() -> None:
        async with _slow_gateway(rig, [f"/instance/connectionState/{account.instance}"], 3):
            await rig.publish(commands)
            await asyncio.sleep(STEADY_SECONDS)

    return noise


async def flood(noisy: Noisy) -> Noise:
    job = bodies.of(**_for_later())
    return lambda: noisy.flood(100, STEADY_SECONDS, "/whatsapp/send-message", job)


@dataclass(frozen=True)
class Scenario:
    prepare: Callable[[Noisy], Awaitable[Noise]]
    # What else the quiet tenant does and times: read, campaign, image, frame or command.
    extra: str | None = None


SCENARIOS = {
    "baseline": Scenario(baseline),
    # A replay reads every tenant, so it comes before those that store gigabytes.
    "replay": Scenario(replay),
    "locked": Scenario(locked, "command"),
    "resumes": Scenario(resumes, "command"),
    "flood": Scenario(flood),
    "clears": Scenario(clears),
    "campaigns": Scenario(campaigns, "read"),
    "forecasts": Scenario(forecasts, "read"),
    "uploads": Scenario(uploads),
    "stalled": Scenario(stalled),
    "dry-runs": Scenario(dry_runs),
    "results": Scenario(results),
    "sockets": Scenario(sockets, "frame"),
    "history": Scenario(history),
    "videos": Scenario(videos, "image"),
    "workbooks": Scenario(workbooks, "campaign"),
    "texts": Scenario(texts),
    "too-much-text": Scenario(too_much_text),
    "expiry": Scenario(expiry),
}
