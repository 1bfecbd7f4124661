"""From a commit to its delivery, over 100 webhook endpoints of which 10 hang."""

import asyncio
import time
from datetime import datetime

from bench import lists
from bench.figures import Sheet, percentile
from bench.rig import Account, Rig, number, timed, until

ENDPOINTS, HANGING = 100, 10
EVENTS_PER_SECOND = 1000
# It is longer than a call's timeout, so that the hanging ones' retries are in it.
SECONDS = 25
BEATS_PER_SECOND = 100
BURST = 50_000


async def run(rig: Rig, sheet: Sheet, rounds: int) -> None:
    of_each = await rig.accounts(ENDPOINTS, tenants=ENDPOINTS)
    await _steady(rig, sheet, rounds, "100 tenants", of_each, EVENTS_PER_SECOND)
    # Each event goes to every endpoint of its tenant.
    shared = await rig.accounts(1) * ENDPOINTS
    await _steady(rig, sheet, rounds, "one tenant", shared, EVENTS_PER_SECOND // ENDPOINTS)

    (account,) = await rig.accounts(1)
    endpoint = await _register(rig, account, "endpoint")
    await rig.call(account, f"PATCH {endpoint}", {"enabled": False})
    await lists.start_campaign(rig, account, lists.as_json(BURST, send_at=lists.in_days(30)), BURST)
    await rig.at_rest()
    await rig.call(account, f"PATCH {endpoint}", {"enabled": True})
    seconds = await timed(_delivered(rig, BURST))
    sheet.add("Webhooks: a backlog to one endpoint, events a second", [BURST / seconds])


async def _steady(
    rig: Rig, sheet: Sheet, rounds: int, title: str, accounts: list[Account], rate: int
) -> None:
    paths = [
        await _register(rig, it, "endpoint-that-hangs" if n < HANGING else "endpoint")
        for n, it in enumerate(accounts)
    ]
    later, total = lists.in_days(30), EVENTS_PER_SECOND * SECONDS
    for _ in range(rounds):
        job = {"message": "Your visit is tomorrow at 9. Reply 1 to confirm.", "send_at": later}
        commands = [
            rig.command(
                accounts[n % ENDPOINTS], "EnqueueMessage", number=number(n), reference=n, **job
            )
            for n in range(rate * SECONDS)
        ]
        beats = min(rate, BEATS_PER_SECOND)
        began, size, before = time.monotonic(), rate // beats, rig.cpu()["notifier"]
        for beat in range(SECONDS * beats):
            await asyncio.sleep(began + beat / beats - time.monotonic())
            await rig.publish(commands[beat * size : (beat + 1) * size])
        await _delivered(rig, total * (ENDPOINTS - HANGING) // ENDPOINTS)
        cpu = rig.cpu()["notifier"] - before
        # An event's time is the start of its transaction, so this includes the commit.
        delays = [
            1000 * (at - datetime.fromisoformat(made).timestamp())
            for at, made in await rig.gateway("take-deliveries")
        ]
        for rank in (50, 99):
            sheet.add(
                f"Webhooks of {title}: commit to endpoint, p{rank} ms", [percentile(delays, rank)]
            )
        sheet.add(
            f"Webhooks of {title}: the notifier's CPU for each, µs", [1e6 * cpu / len(delays)]
        )
    for account, path in zip(accounts, paths, strict=True):
        await rig.call(account, f"DELETE {path}")


async def _register(rig: Rig, account: Account, path: str) -> str:
    body = {"url": f"{rig.stack.gateway_url}/{path}", "events": ["MessageScheduled"]}
    return f"/webhook-endpoints/{(await rig.call(account, 'POST /webhook-endpoints', body))['id']}"


async def _delivered(rig: Rig, count: int) -> None:
    async def has_all() -> bool:
        return bool(await rig.gateway("delivered") >= count)

    await until(has_all, 300)
