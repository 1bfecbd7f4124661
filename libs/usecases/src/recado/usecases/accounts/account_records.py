"""An account and its stats, as callers see them."""

from collections.abc import Collection, Iterable

from msgspec.structs import asdict

from recado.contracts.directory import AccountRecord
from recado.contracts.queue import QueueSettings, QueueStats
from recado.contracts.words import KINDS, Kind
from recado.domain.accounts.account import Account
from recado.domain.counts import Counts, total_of
from recado.domain.tenants.actor import Actor
from recado.store.tables import CAMPAIGNS
from recado.usecases.accounts.access import SeenQueue, seen_queue
from recado.usecases.gateways.definitions import shown_abilities
from recado.usecases.plumbing.tx import Tx
from recado.usecases.queues import summaries


def account_record(account: Account, *, registers_webhooks: bool) -> AccountRecord:
    return AccountRecord(
        id=account.id,
        gateway=account.gateway,
        instance=account.instance,
        abilities=shown_abilities(account.abilities),
        owner_user_id=account.owner,
        member_user_ids=list(account.members),
        connection=account.connection,
        connection_cause=account.connection_cause,
        replies_heard_by=account.heard_by,
        pause_reason=account.pause_reason,
        webhook=account.webhook if registers_webhooks or not account.abilities.history else "off",
    )


def queue_settings(account: Account) -> QueueSettings:
    return QueueSettings.model_validate(account.settings, from_attributes=True)


def job_counts(account: Account, authors: Iterable[str], kinds: Collection[Kind] = KINDS) -> Counts:
    return total_of(account.jobs_of(authors, kinds).values())


def queue_stats(tx: Tx, actor: Actor, account_id: str | None) -> QueueStats:
    seen = seen_queue(tx, actor, account_id)
    account, counts = seen.account, job_counts(seen.account, seen.authors)
    paused = counts.pending if account.holds else min(counts.pending, _paused_rows(tx, seen))
    return QueueStats(
        **status_counts(counts, paused),
        queue_paused=bool(account.holds),
        pause_reason=account.pause_reason,
        paused_until=account.paused_until,
        connection=account.connection,
        connection_cause=account.connection_cause,
    )


def _paused_rows(tx: Tx, seen: SeenQueue) -> int:
    paused = [it for it in seen.account.sub_queues if it.paused]
    if seen.account.members:
        # A summary has all authors' campaigns together.
        opened = summaries.opened(tx, seen.account, only=paused).sub_queues
        campaigns = tx.get_all(CAMPAIGNS, {it.key.campaign_id or "" for it in opened if it.paused})
        own = {it.id for it in campaigns if it.author in seen.authors}
        paused = [it for it in opened if it.key.campaign_id in own]
    return sum(it.waiting for it in paused)


def status_counts(counts: Counts, paused: int) -> dict[str, int]:
    return asdict(counts) | {
        "pending": counts.pending - paused,
        "paused": paused,
        "total": counts.total,
    }
