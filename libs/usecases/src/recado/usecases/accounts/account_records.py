"""An account and its stats, as callers see them."""

from collections.abc import Iterable

from msgspec.structs import asdict

from recado.contracts.directory import AccountRecord
from recado.contracts.queue import QueueSettings, QueueStats
from recado.contracts.words import KINDS, Kind
from recado.domain.accounts.account import Account, jobs_key
from recado.domain.counts import NO_COUNTS, Counts, total_of


def account_record(account: Account, *, registers_webhooks: bool) -> AccountRecord:
    return AccountRecord(
        id=account.id,
        instance=account.instance,
        owner_user_id=account.owner,
        connection=account.connection,
        connection_cause=account.connection_cause,
        replies_heard_by=account.heard_by,
        pause_reason=account.pause_reason,
        webhook=account.webhook if registers_webhooks else "off",
    )


def queue_settings(account: Account) -> QueueSettings:
    return QueueSettings.model_validate(account.settings, from_attributes=True)


def job_counts(account: Account, kinds: Iterable[Kind] = KINDS) -> Counts:
    return total_of(account.jobs.get(jobs_key(kind, account.owner), NO_COUNTS) for kind in kinds)


def queue_stats(account: Account) -> QueueStats:
    counts = job_counts(account)
    paused = counts.pending
    if not account.holds:
        paused = min(paused, sum(it.waiting for it in account.sub_queues if it.paused))
    return QueueStats(
        **status_counts(counts, paused),
        queue_paused=bool(account.holds),
        pause_reason=account.pause_reason,
        connection=account.connection,
        connection_cause=account.connection_cause,
    )


def status_counts(counts: Counts, paused: int) -> dict[str, int]:
    return asdict(counts) | {
        "pending": counts.pending - paused,
        "paused": paused,
        "total": counts.total,
    }
