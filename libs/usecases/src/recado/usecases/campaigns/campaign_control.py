"""What an author does with a campaign that has been accepted."""

from msgspec import Struct

from recado.domain import events as ev
from recado.domain.campaigns.campaign import Campaign
from recado.domain.messages import scheduling
from recado.domain.messages.bulk_cancels import BulkCancel, Scan
from recado.domain.refusal import Refusal
from recado.store.lookups import IN_CAMPAIGN, SortKey
from recado.store.tables import CAMPAIGNS
from recado.usecases.messages import bulk_cancels, loading
from recado.usecases.plumbing.tx import Tx


class Retried(Struct, frozen=True):
    count: int
    go_on_from: SortKey | None


def own_campaign(tx: Tx, user: str, campaign_id: str) -> Campaign:
    campaign = tx.get(CAMPAIGNS, campaign_id)
    if campaign is None or campaign.author != user:
        raise Refusal("notFound", "You have no campaign with this id.")
    return campaign


def pause(tx: Tx, user: str, campaign_id: str) -> None:
    campaign = own_campaign(tx, user, campaign_id)
    if campaign.counts.open and not (campaign.paused or campaign.cancelled):
        tx.emit(ev.CampaignPaused(**campaign.ref()))


def resume(tx: Tx, user: str, campaign_id: str) -> None:
    campaign = own_campaign(tx, user, campaign_id)
    if campaign.paused:
        tx.emit(ev.CampaignResumed(**campaign.ref()))


def cancel(tx: Tx, user: str, campaign_id: str) -> None:
    campaign = own_campaign(tx, user, campaign_id)
    scans = (Scan("campaign", (campaign_id,)),)
    bulk_cancels.start(tx, BulkCancel("agent", scans, campaign_id=campaign_id))
    if campaign.counts.open and not campaign.cancelled:
        tx.emit(ev.CampaignCancelled(**campaign.ref()))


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
    campaign = own_campaign(tx, user, campaign_id)
    scheduling.check_not_cancelled(campaign)
    scheduling.check_same_account(campaign.account_id, account_id)
    account = tx.own_account(user, campaign.account_id)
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
        tx.emit(ev.QueueChanged(**account.ref(), reason="campaign_retried"))
    return Retried(queued, chunk.go_on_from if len(found) == len(chunk.rows) else None)
