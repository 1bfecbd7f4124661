"""What an author does with a campaign that has been accepted."""

from msgspec import Struct

from recado.domain import events as ev
from recado.domain.campaigns.campaign import Campaign
from recado.domain.messages.bulk_cancels import BulkCancel, Scan
from recado.domain.refusal import Refusal
from recado.store.lookups import FAILED_IN_CAMPAIGN, SortKey
from recado.store.tables import ACCOUNTS, CAMPAIGNS
from recado.usecases.messages import bulk_cancels, endings, scheduling
from recado.usecases.plumbing.tx import Tx


class Retried(Struct, frozen=True):
    count: int
    go_on_from: SortKey | None


def own_campaign(tx: Tx, user: str, campaign_id: str) -> Campaign:
    campaign = tx.get(CAMPAIGNS, campaign_id)
    if campaign is None or campaign.author != user:
        raise Refusal("notFound", "You have no campaign with this id.")
    tx.prefetch(ACCOUNTS, campaign.account_id)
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
    scans = [Scan("campaign", (campaign_id,))]
    bulk_cancels.start(tx, BulkCancel("agent", campaign_id=campaign_id), scans)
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
    chunk = tx.chunk(FAILED_IN_CAMPAIGN, (campaign_id,), bulk_cancels.CHUNK, since)
    found = [job for job in chunk.rows if FAILED_IN_CAMPAIGN.sort_key_of(job) < until]
    # A failed occurrence of a series has been followed by the next, and is not made up for.
    chosen = [it for it in found if not it.series and (include_unconfirmed or not it.unconfirmed)]
    for job in chosen:
        endings.prefetch_stop_reason(tx, job)
    queued = sum(scheduling.send_again(tx, job, in_bulk=True) for job in chosen)
    if chosen:
        tx.emit(ev.QueueChanged(**account.ref(), reason="campaign_retried"))
    return Retried(queued, chunk.go_on_from if len(found) == len(chunk.rows) else None)
