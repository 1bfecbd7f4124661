"""An author's campaigns, and the results of one."""

from collections.abc import Collection
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from msgspec.structs import asdict

from recado.contracts.campaigns import CampaignRecord
from recado.domain.campaigns.campaign import Campaign
from recado.domain.campaigns.plan import Plan
from recado.domain.contacts.numbers import display_number
from recado.domain.messages.message import Message
from recado.domain.queues import pacing
from recado.domain.queues.sub_queues import SubQueue
from recado.domain.stored import replace
from recado.domain.tenants.actor import Actor
from recado.sheets.writing import separator_in
from recado.store import lists
from recado.store.lookups import NEXT_EXPIRY, STAGES
from recado.store.messages import BY_CAMPAIGN, Where
from recado.store.projections import waiting_sub_queues
from recado.store.session import Session
from recado.store.tables import ACCOUNTS, CAMPAIGNS
from recado.usecases.accounts.access import seen_queue
from recado.usecases.accounts.account_records import status_counts
from recado.usecases.campaigns.campaign_control import seen_campaign
from recado.usecases.messages.loading import load_queues_of
from recado.usecases.messages.message_records import job_status
from recado.usecases.plumbing.core import View
from recado.usecases.plumbing.portions import Paged, Paging, Portion, all_messages, portion_of
from recado.usecases.plumbing.slices import run_in_slices
from recado.usecases.plumbing.tx import Tx
from recado.usecases.queues import summaries

_RESULT_COLUMNS = (
    *("row", "number", "status", "message", "sent_at", "delivered_at", "read_at"),
    *("attempts", "error_message", "cancel_reason", "unconfirmed", "id", "error_code"),
    *("replied_at", "reference"),
)


async def one(view: View, actor: Actor, campaign_id: str) -> CampaignRecord:
    campaign = await view.read(lambda tx: seen_campaign(tx, actor, campaign_id))
    plan = await _plan(view, campaign.account_id, [campaign_id] if campaign.counts.pending else [])
    return (await view.read(lambda tx: _records(tx, [campaign], plan)))[0]


async def page(
    view: View, actor: Actor, account_id: str | None, paging: Paging
) -> Paged[CampaignRecord]:
    seen = await view.read(lambda tx: seen_queue(tx, actor, account_id))
    found, total = await lists.campaign_ids(view, seen.account.id, seen.authors, paging.span)
    plan = await _plan(view, seen.account.id, found)
    first = await portion_of(view, CAMPAIGNS, found, partial(_records, plan=plan))
    return Paged(first, paging.meta(total))


async def _plan(view: View, account_id: str, campaign_ids: Collection[str]) -> Plan:
    def make(tx: Tx) -> Plan:
        account = tx.account(account_id)
        if campaign_ids:
            account = summaries.opened(tx, account)
        return Plan(account, tx.calendar, tx.now, set(campaign_ids))

    plan = await view.read(make)
    await run_in_slices(plan.steps())
    return plan


def _records(tx: Tx, found: list[Campaign], plan: Plan) -> list[CampaignRecord]:
    with tx.together():
        waiting = [waiting_sub_queues(tx, it.id) for it in found]
        expiries = [tx.ask(NEXT_EXPIRY, it.id) if it.counts.pending else [] for it in found]
    return [_record(tx, plan, *it) for it in zip(found, waiting, expiries, strict=True)]


async def results(view: View, actor: Actor, campaign_id: str) -> tuple[Portion[list[str]], str]:
    """The header and the rows, and the separator that the tenant's spreadsheets expect."""
    await view.read(lambda tx: seen_campaign(tx, actor, campaign_id))
    where = Where(BY_CAMPAIGN, [(campaign_id,)], STAGES)
    first = await all_messages(view, where, _results, by_arrival=True)
    first = Portion([list(_RESULT_COLUMNS), *first.records], first.next)
    return first, separator_in(view.session.settings.default_country)


def _results(tx: Tx, jobs: list[Message]) -> list[list[str]]:
    load_queues_of(tx, jobs)
    zone = ZoneInfo(tx.zone)
    return [_result(tx, zone, job) for job in jobs]


def _result(tx: Tx, zone: ZoneInfo, job: Message) -> list[str]:
    def local(at: datetime | None) -> str:
        return at.astimezone(zone).isoformat(timespec="seconds") if at else ""

    status, error, code = job_status(tx, job)
    return [
        *(str(job.target.row), display_number(job.address or ""), status, job.body),
        *(local(job.sent_at), local(job.delivered_at), local(job.read_at)),
        *(str(job.attempts), error or "", job.cancel_reason or ""),
        *(str(job.unconfirmed).lower(), job.id, code or ""),
        *(local(job.replied_at), job.personal.reference or ""),
    ]


def _record(
    session: Session, plan: Plan, campaign: Campaign, waiting: list[SubQueue], expiry: list[str]
) -> CampaignRecord:
    account, counts = session.existing(ACCOUNTS, campaign.account_id), campaign.counts
    finishes, block = [plan.finish_of(it.key) for it in waiting], None
    if waiting:
        rows = replace(waiting[0], first=campaign.send_at)
        block = pacing.block_of(account, session.calendar, session.now, rows)
    paused = counts.pending if pacing.pause_of(account, campaign_paused=campaign.paused) else 0
    text = campaign.content.value
    return CampaignRecord.model_validate(
        asdict(campaign)
        | status_counts(counts, paused)
        | {
            "name": text and text.name,
            "message": text and text.body,
            "template": text and text.template and text.template.shown(),
            "status": _campaign_status(campaign, session),
            "blocked_by": block,
            "expires_at": next(iter(expiry), None) or None,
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
