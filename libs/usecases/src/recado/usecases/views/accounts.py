"""An account, its stats and its campaigns."""

from collections.abc import Iterable

from msgspec.structs import asdict, replace

from recado.contracts.campaigns import CampaignRecord
from recado.contracts.directory import AccountRecord
from recado.contracts.queue import QueueSettings, QueueStats
from recado.contracts.words import KINDS, Kind
from recado.domain import pacing
from recado.domain.accounts import Account, jobs_key
from recado.domain.campaign_forecast import Plan
from recado.domain.campaigns import Campaign
from recado.domain.counts import NO_COUNTS, Counts, total_of
from recado.store.projections import waiting_lines
from recado.store.questions import NEXT_EXPIRY_IN_CAMPAIGN
from recado.store.session import Session
from recado.store.tables import ACCOUNTS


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
        paused = min(paused, sum(line.waiting for line in account.lines.values() if line.paused))
    return QueueStats(
        **_split(counts, paused),
        queue_paused=bool(account.holds),
        pause_reason=account.pause_reason,
        connection=account.connection,
        connection_cause=account.connection_cause,
    )


def campaign_record(session: Session, campaign: Campaign, plan: Plan) -> CampaignRecord:
    account, counts = session.existing(ACCOUNTS, campaign.account_id), campaign.counts
    lines = waiting_lines(session, campaign.id)
    finishes = [plan.finish_of(name) for name in lines]
    block = expires_at = None
    if lines:
        rows = replace(next(iter(lines.values())), first=campaign.send_at)
        block = pacing.line_block(account, session.zone, session.now, rows)
        (expires_at,) = session.ask(NEXT_EXPIRY_IN_CAMPAIGN, campaign.id)
    paused = counts.pending if pacing.pause_of(account, campaign_paused=campaign.paused) else 0
    text = campaign.content.value
    return CampaignRecord.model_validate(
        asdict(campaign)
        | _split(counts, paused)
        | {
            "name": text and text.name,
            "message": text and text.body,
            "status": _campaign_status(campaign, session),
            "blocked_by": block,
            "expires_at": expires_at or None,
            "expected_finish": max(filter(None, finishes), default=None) if all(finishes) else None,
        }
    )


def _campaign_status(campaign: Campaign, session: Session) -> str:
    if campaign.cancelled:
        return "cancelled"
    if not campaign.counts.open:
        return "finished"
    if campaign.paused:
        return "paused"
    return "scheduled" if campaign.send_at > session.now else "running"


def _split(counts: Counts, paused: int) -> dict[str, int]:
    return asdict(counts) | {
        "pending": counts.pending - paused,
        "paused": paused,
        "total": counts.total,
    }
