"""The state of the whole installation, for metrics and `recado status`.

It reads the accounts' summaries and never a healthy backlog, so its cost follows the accounts.
"""

from collections import Counter
from collections.abc import AsyncIterator
from datetime import datetime, timedelta

from msgspec import Struct

from recado.contracts.words import HOLDS_BY_PRECEDENCE, Hold
from recado.domain.accounts.account import Account
from recado.domain.queues import pacing, unanswered
from recado.domain.queues.windows import Calendar, calendar_of
from recado.domain.stored import replace
from recado.store.database import Database
from recado.store.holds import standing_holds
from recado.store.recovery import State, state
from recado.store.tables import ACCOUNTS, SETTINGS

OVERDUE_AFTER = timedelta(seconds=5)
# A count of rows stops here, so that measuring an incident does not add to it.
MOST_COUNTED = 100_000
EXAMPLES = 10
_ACCOUNTS_PER_READ = 200
# The claim of an overdue account is stale, and only the lack of a sender keeps it standing.
_NO_EXCUSE = (None, "unknown_outcome")


class Stall(Struct, frozen=True):
    """An account that has waited since then, or with no account, a tenant's unposted notes."""

    tenant: str
    account: str | None
    since: datetime


class Overview(Struct, frozen=True):
    at: datetime
    waiting_messages: int
    overdue_messages: int
    # Oldest first.
    stalls: list[Stall]
    # The accounts that wait for a call's outcome, likewise.
    unanswered: list[Stall]
    paused_accounts: dict[Hold, int]
    unconfirmed_messages: int
    outbox_rows: int
    outbox_age_seconds: float
    recovery: State

    @property
    def recovering(self) -> bool:
        is_open = self.recovery.is_checked and not self.recovery.awaits_operator
        return not is_open or self.paused_accounts["recovering"] > 0

    @property
    def overdue_accounts(self) -> int:
        return sum(stall.account is not None for stall in self.stalls)

    @property
    def overdue_seconds(self) -> float:
        return (self.at - self.stalls[0].since).total_seconds() if self.stalls else 0

    @property
    def unanswered_accounts(self) -> int:
        return len(self.unanswered)

    @property
    def unanswered_seconds(self) -> float:
        return (self.at - self.unanswered[0].since).total_seconds() if self.unanswered else 0


_BUSY_ACCOUNTS = f"""
    SELECT tenant, id, state, (SELECT state FROM settings WHERE tenant = account.tenant)
    FROM account WHERE (tenant, id) > ($1, $2) AND (offer_at IS NOT NULL OR has_queue)
    ORDER BY tenant, id LIMIT {_ACCOUNTS_PER_READ}
"""
_DUE_IN_SUB_QUEUES = f"""
    SELECT count(*) FROM (
        SELECT FROM unnest($1::text[], $2::text[], $3::text[]) q(tenant, account_id, name),
        LATERAL (
            SELECT q.name UNION ALL SELECT id FROM campaign_sub_queue
            WHERE tenant = q.tenant AND account_id = q.account_id AND summary = q.name
        ) sub_queues(name), LATERAL (
            SELECT FROM message WHERE tenant = q.tenant AND account_id = q.account_id
            AND sub_queue = sub_queues.name AND ready_at <= $4 ORDER BY ready_at OFFSET 0
        ) due LIMIT {MOST_COUNTED}
    ) counted
"""
# A timer that the dispatcher has tried is put off by at most 30 s.
_UNPOSTED = f"""
    SELECT tenant, count(*), min(ready_at) FROM (
        SELECT tenant, ready_at, sub_queue FROM message
        WHERE timer_at <= now() + interval '30 seconds' ORDER BY timer_at LIMIT {MOST_COUNTED}
    ) timed WHERE sub_queue IS NULL AND ready_at <= $1 GROUP BY 1
"""
# Nobody can dismiss one, so only those of the last day count: they are still being looked up.
_SOME_UNCONFIRMED = """
    SELECT tenant, id FROM message WHERE lookup_at IS NOT NULL AND stage = 'failed'
    ORDER BY lookup_at LIMIT $1
"""
_TOTALS = f"""
    SELECT (SELECT count(*) FROM ({_SOME_UNCONFIRMED}) counted),
           (SELECT count(*) FROM (SELECT FROM outbox ORDER BY position LIMIT $1) old),
           (SELECT now() - at FROM outbox ORDER BY position LIMIT 1)
"""
_PAUSED = "SELECT pause_reason, count(*) FROM account WHERE pause_reason IS NOT NULL GROUP BY 1"
_SOME_PAUSED = "SELECT tenant, id FROM account WHERE pause_reason = $1 LIMIT $2"


async def measure(database: Database) -> Overview:
    now = await database.now()
    cutoff = now - OVERDUE_AFTER
    waiting, stalls, stalled = 0, list[Stall](), list[tuple[str, str, str]]()
    calls = list[Stall]()
    async for tenant, account, calendar in _busy_accounts(database):
        waiting += sum(it.waiting for it in account.sub_queues)
        if account.claims and unanswered.is_unanswered(account.claims[0], now):
            calls.append(Stall(tenant, account.id, account.claims[0].at))
        since = _unserved_since(account, calendar, now)
        if since is not None and since <= cutoff:
            stalls.append(Stall(tenant, account.id, since))
            stalled += [
                (tenant, account.id, it.key.id)
                for it in account.sub_queues
                if pacing.block_of(account, calendar, now, replace(it, first=now)) in _NO_EXCUSE
            ]
    overdue = 0
    if stalled:
        overdue = await database.value(_DUE_IN_SUB_QUEUES, *zip(*stalled, strict=True), cutoff)

    unposted = await database.fetch(_UNPOSTED, cutoff)
    held = await standing_holds(database) if unposted else []
    for tenant, count, since in unposted:
        if (None, None) not in held and (tenant, None) not in held:
            stalls.append(Stall(tenant, None, since))
            overdue += count

    paused = Counter(dict(await database.fetch(_PAUSED)))
    ((unconfirmed, outbox_rows, outbox_age),) = await database.fetch(_TOTALS, MOST_COUNTED)
    return Overview(
        at=now,
        waiting_messages=waiting,
        overdue_messages=overdue,
        stalls=sorted(stalls, key=lambda stall: stall.since),
        unanswered=sorted(calls, key=lambda call: call.since),
        paused_accounts={reason: paused[reason] for reason in HOLDS_BY_PRECEDENCE},
        unconfirmed_messages=unconfirmed,
        outbox_rows=outbox_rows,
        outbox_age_seconds=max(0, outbox_age.total_seconds()) if outbox_age else 0,
        recovery=await state(database),
    )


async def some_paused(database: Database, reason: Hold) -> list[tuple[str, str]]:
    return sorted(map(tuple, await database.fetch(_SOME_PAUSED, reason, EXAMPLES)))


async def some_unconfirmed(database: Database) -> list[tuple[str, str]]:
    return list(map(tuple, await database.fetch(_SOME_UNCONFIRMED, EXAMPLES)))


async def _busy_accounts(database: Database) -> AsyncIterator[tuple[str, Account, Calendar]]:
    """In pages, so that the dispatcher's other work gets its turns in between."""
    last = "", ""
    while rows := await database.fetch(_BUSY_ACCOUNTS, *last):
        calendars = {it: calendar_of(SETTINGS.decode(it)) for it in {row[3] for row in rows} if it}
        for tenant, _, account, settings in rows:
            yield tenant, ACCOUNTS.decode(account), calendars.get(settings) or Calendar("UTC")
        last = rows[-1][:2]


def _unserved_since(account: Account, calendar: Calendar, now: datetime) -> datetime | None:
    """`offer_at` cannot say this, since each offer and new message moves it up to the present."""
    if account.claims and account.claims[0].stale_at is not None:
        return account.claims[0].stale_at  # Until then its sender may be in a slow call.
    if any(it.until > now for it in account.landing):
        return None
    needed_at = pacing.wake_at(account, calendar, now)
    if needed_at is None or needed_at > now:
        return None
    return pacing.wake_at(account, calendar, account.resumed_at or account.bound_at)
