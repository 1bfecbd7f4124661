"""What its author or a supervisor does with a campaign that has been accepted."""

from msgspec import Struct

from recado.contracts.words import CancelReason
from recado.domain import events as ev
from recado.domain.accounts.holds import has_ended
from recado.domain.campaigns.campaign import Campaign, decide_pause
from recado.domain.messages import scheduling
from recado.domain.messages.bulk_cancels import BulkCancel, Scan
from recado.domain.messages.timing import read_pause_end
from recado.domain.refusal import Refusal
from recado.domain.tenants.actor import Actor
from recado.store.lookups import IN_CAMPAIGN, SortKey
from recado.store.tables import CAMPAIGNS
from recado.usecases.accounts.access import account_to_send_on
from recado.usecases.messages import bulk_cancels, loading
from recado.usecases.plumbing.tx import Tx


class Retried(Struct, frozen=True):
    count: int
    go_on_from: SortKey | None


def seen_campaign(tx: Tx, actor: Actor, campaign_id: str) -> Campaign:
    campaign = tx.get(CAMPAIGNS, campaign_id)
    if campaign is None or not (actor.supervises or _holder_of(tx, campaign) == actor.user):
        raise Refusal("notFound", "You have no campaign with this id.")
    return campaign


def _holder_of(tx: Tx, campaign: Campaign) -> str:
    return tx.account(campaign.account_id).holder_of(campaign.author)


def pause(tx: Tx, actor: Actor, campaign_id: str, until: str | None) -> None:
    campaign = seen_campaign(tx, actor, campaign_id)
    tx.append(decide_pause(campaign, read_pause_end(until, tx.context)))


def end_pause(tx: Tx, campaign_id: str) -> None:
    """Its timer has fired."""
    campaign = tx.get(CAMPAIGNS, campaign_id)
    if campaign is not None and has_ended(campaign.paused_until, tx.now):
        tx.emit(ev.CampaignResumed(**campaign.ref()))


def resume(tx: Tx, actor: Actor, campaign_id: str) -> None:
    campaign = seen_campaign(tx, actor, campaign_id)
    if campaign.paused:
        tx.emit(ev.CampaignResumed(**campaign.ref()))


def cancel(tx: Tx, actor: Actor, campaign_id: str) -> None:
    campaign = seen_campaign(tx, actor, campaign_id)
    holder, scans = _holder_of(tx, campaign), (Scan("campaign", (campaign_id,)),)
    supervisor = None if holder == actor.user else actor.user
    reason: CancelReason = "supervisor" if supervisor else "agent"
    bulk_cancels.start(tx, BulkCancel(reason, scans, campaign_id=campaign_id))
    if campaign.counts.open and not campaign.cancelled:
        tx.emit(ev.CampaignCancelled(supervisor, **campaign.ref()))
        if supervisor:
            about = ev.About(campaign_id=campaign_id, cancelled_by=supervisor)
            tx.emit(
                ev.UserNotified(
                    tx.new_id(), "campaign_cancelled", about, campaign.account_id, user_id=holder
                )
            )


def retry_chunk(
    tx: Tx,
    user: str,
    campaign_id: str,
    since: SortKey,
    *,
    until: SortKey,
    include_unconfirmed: bool,
    account_id: str | None,
) -> Retried:
    """`until` keeps a job that fails again meanwhile from being retried a second time."""
    campaign = seen_campaign(tx, Actor(user), campaign_id)
    scheduling.check_not_cancelled(campaign)
    scheduling.check_same_account(campaign.account_id, account_id)
    account = account_to_send_on(tx, user, campaign.account_id)
    failed = IN_CAMPAIGN["failed"]
    chunk = tx.chunk(failed, (campaign_id,), bulk_cancels.CHUNK, since)
    found = [job for job in chunk.rows if failed.sort_key_of(job) < until]
    # A failed occurrence of a series has been followed by the next, and is not made up for.
    chosen = [it for it in found if not it.series and (include_unconfirmed or not it.unconfirmed)]
    context = tx.context
    for job, facts in loading.each_with_facts(tx, chosen):
        tx.append(scheduling.decide_retry(job, facts, context), in_bulk=True)
    queued = sum(tx.message(job.id).status == "pending" for job in chosen)
    if chosen:
        tx.emit(ev.QueueChanged("campaign_retried", account_id=account.id, user_id=user))
    return Retried(queued, chunk.go_on_from if len(found) == len(chunk.rows) else None)
