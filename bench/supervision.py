"""The search, the feed and usage, in a tenant that has a million messages."""

import json
import random
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from bench import lists
from bench import rig as rigs
from bench.figures import Sheet, percentile
from bench.rig import Account, Rig, each, number, timed, until

ACCOUNTS = 100
SENDING_ACCOUNTS = 20
TRIES = 100
# Nothing can send in the past, so each account gets a copy of one real row for each earlier day.
_EARLIER_DAYS = """
    INSERT INTO daily_usage (tenant, id, state)
    SELECT tenant, to_char(current_date - back, 'YYYY-MM-DD/') || id,
        (SELECT state FROM daily_usage LIMIT 1)
    FROM account, generate_series(1, 365) back ON CONFLICT DO NOTHING
"""


async def run(directory: Path, sheet: Sheet, messages: int) -> None:
    async with rigs.started(directory, senders=1) as rig:
        accounts, began = await rig.accounts(ACCOUNTS, tenants=1), datetime.now(UTC)
        campaigns = await _fill(rig, accounts, messages)
        filling = datetime.now(UTC) - began
        pick, boss = random.Random(1), accounts[0]

        async def measure(title: str, path: str, query: Callable[[], dict[str, Any]]) -> None:
            ask = partial(rig.raw, boss, f"GET {path}")
            times = [1000 * await timed(ask(params=query())) for _ in range(TRIES)]
            _record(sheet, title, times)

        def moment() -> str:
            return (began + pick.random() * filling).isoformat()

        searches: dict[str, Callable[[], dict[str, Any]]] = {
            "a number": lambda: {"number": f"+{number(pick.randrange(messages))}"},
            "a reference": lambda: {"reference": f"order-{pick.randrange(messages)}"},
            "no filter": dict,
            "a time": lambda: {"to": moment()},
            "a status": lambda: {"status": pick.choice(["sent", "pending", "failed"])},
            "a campaign": lambda: {"campaign_id": pick.choice(campaigns)},
            "an account": lambda: {"account_id": pick.choice(accounts).id},
            "an author who has none": lambda: {"author_id": "nobody"},
        }
        for title, query in searches.items():
            await measure(f"Search by {title}", "/messages", query)
        cursors = await _walk_feed(rig, sheet, boss, messages)
        await measure("A page of the feed", "/events", lambda: {"after": pick.choice(cursors)})
        await measure("The feed from a time", "/events", lambda: {"from": moment()})
        for type in ("MessageSent", "CampaignAccepted", "MessageReplied"):
            await measure(
                f"A page of the feed's {type}",
                "/events",
                lambda type=type: {"after": pick.choice(cursors), "type": type},
            )
        month = {"from": str(began.date() - timedelta(30))}
        await measure("A month's usage of 100 accounts", "/usage", lambda: month)
        for command in (
            ("find", f"+{number(7)}"),
            ("accounts",),
            ("usage", "--from", month["from"]),
        ):
            sheet.add(f"recado {command[0]}, s", [await timed(rig.stack.cli(*command))])


def _record(sheet: Sheet, title: str, times: list[float]) -> None:
    for rank in (50, 99):
        sheet.add(f"{title}, p{rank} ms", [percentile(times, rank)])


async def _fill(rig: Rig, accounts: list[Account], messages: int) -> list[str]:
    """Each account gets a campaign. A fifth of them are sent, and the rest wait."""
    rows, campaigns = messages // len(accounts), list[str]()

    async def upload(n: int) -> None:
        serials = range(n * rows, (n + 1) * rows)
        recipients = [
            {"number": f"+{number(it)}", "nome": "Ana", "pedido": f"order-{it}"} for it in serials
        ]
        body = {"name": "Bench", "message": lists.MESSAGE, "kind": "due_notice"}
        body |= {"reference_column": "pedido"}
        body |= {} if n % (ACCOUNTS // SENDING_ACCOUNTS) == 0 else {"send_at": lists.in_days(30)}
        encoded = json.dumps({**body, "recipients": recipients}).encode()
        campaigns.append(await lists.start_campaign(rig, accounts[n], encoded, rows))

    async def all_sent() -> bool:
        return bool(await rig.gateway("count") >= rows * SENDING_ACCOUNTS)

    await each(range(len(accounts)), upload, 2)
    await until(all_sent, 3600, 1)
    await rig.at_rest()
    await rig.sql(_EARLIER_DAYS)
    return campaigns


async def _walk_feed(rig: Rig, sheet: Sheet, account: Account, messages: int) -> list[str]:
    """Reads all of it in its largest pages, and returns each page's cursor."""
    cursors, times, scheduled, more = list[str](), list[float](), 0, True
    while more:
        began, query = (
            time.perf_counter(),
            {"limit": 1000} | ({"after": cursors[-1]} if cursors else {}),
        )
        body = await rig.raw(account, "GET /events", params=query)
        times.append(1000 * (time.perf_counter() - began))
        meta = json.loads(body[body.rindex(b'"meta":') + 7 : -2])
        cursors.append(meta["next"])
        scheduled, more = scheduled + body.count(b'"type":"MessageScheduled"'), meta["more"]
    if scheduled != messages:
        raise RuntimeError(f"The feed has {scheduled} of {messages} messages.")
    _record(sheet, "A page of the feed, of 1,000 events", times)
    return cursors
