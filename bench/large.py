"""The burst and every read route, with over a million messages stored."""

import time

from bench import lists
from bench.figures import Sheet, percentile
from bench.intake import open_ticket
from bench.race import BURST
from bench.rig import Account, Rig, each, number, timed
from bench.sending import measure, recado

WAITING = 1_000_000
ON_ONE_ACCOUNT = 100_000
READS = 100


async def run(rig: Rig, sheet: Sheet, accounts: list[Account], rounds: int) -> None:
    rows = WAITING // len(accounts)
    for_later = lists.as_json(rows, send_at=lists.in_days(30), allow_repeats=True)
    await each(accounts, lambda it: lists.start_campaign(rig, it, for_later, rows), 2)
    # In a tenant of the burst, so that it shares that tenant's lock.
    crowded = Account(accounts[0].tenant, "crowded", "crowded-owner")
    await rig.bind(crowded, gap=10)
    await rig.call(crowded, "POST /whatsapp/queue/pause")
    crowd = await lists.start_campaign(rig, crowded, lists.as_json(ON_ONE_ACCOUNT), ON_ONE_ACCOUNT)
    await rig.at_rest()
    for _ in range(rounds):
        burst = await measure(rig, recado(rig, accounts), BURST)
        sheet.add(
            "The burst with 1,000,000 waiting for later and 100,000 paused, a second",
            [burst.per_second],
        )

    usual = accounts[0]
    await open_ticket(rig, usual)
    chat = {"ticketId": "1", "body": "Hello", "scheduledAt": lists.in_days(30)}
    chats = [await rig.call(usual, "POST /scheduled-messages/create", chat) for _ in range(100)]
    campaign = (await rig.call(usual, "GET /whatsapp/campaigns"))["results"][0]["id"]
    others = [
        *("/settings", "/tickets", "/tickets/1", "/tickets/1/messages", "/notifications"),
        *("/whatsapp/accounts", "/whatsapp/settings", "/whatsapp/opt-outs"),
        *("/scheduled-messages/mine?limit=100", "/scheduled-messages/by-ticket/1"),
        f"/scheduled-messages/history/{chats[0]['_id']}",
        f"/whatsapp/campaigns/{campaign}/results.csv",
    ]
    await _slowest(rig, sheet, "1,100,000 stored", usual, others + _queue_routes(campaign, rows))
    await _slowest(rig, sheet, "100,000 waiting", crowded, _queue_routes(crowd, ON_ONE_ACCOUNT))

    began = time.perf_counter()
    replay = await rig.stack.cli("replay", "--check", timeout=1200)
    replay.check_returncode()
    events = int(replay.stdout.split()[1].replace(",", ""))
    sheet.add("`recado replay --check`, events a second", [events / (time.perf_counter() - began)])


def _queue_routes(campaign: str, rows: int) -> list[str]:
    last_job = f"{campaign}-{rows}"
    filters = (
        "page=1",
        f"page={rows // 100}",
        "status=sent",
        "kind=marketing",
        f"campaign_id={campaign}",
        f"number={number(rows - 1)}",
    )
    return [
        *(f"/whatsapp/queue?limit=100&{only}" for only in filters),
        *(f"/whatsapp/queue/{it}" for it in ("stats", "activity", last_job, f"{last_job}/history")),
        *("/whatsapp/campaigns", f"/whatsapp/campaigns/{campaign}"),
    ]


async def _slowest(rig: Rig, sheet: Sheet, case: str, account: Account, paths: list[str]) -> None:
    p99 = {}
    for path in paths:
        times = [1000 * await timed(rig.raw(account, f"GET {path}")) for _ in range(READS + 1)]
        p99[path] = percentile(times, 99)
        print(f"{case}: GET {path}: p50 {percentile(times, 50):.1f}, p99 {p99[path]:.1f} ms")
    sheet.add(f"The slowest read route with {case}, p99 ms", [max(p99.values())])
