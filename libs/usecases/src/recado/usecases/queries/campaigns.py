"""An author's campaigns, and the results of one as CSV."""

from collections.abc import AsyncIterator
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from recado.contracts.answers import Page
from recado.contracts.campaigns import CampaignRecord
from recado.domain.accounts import Account
from recado.domain.campaigns import Campaign
from recado.domain.messages import Message
from recado.domain.numbers import display_number
from recado.sheets.writing import BOM, csv_chunk, separator_in
from recado.store import keys, lists
from recado.store import messages as stored
from recado.store.questions import OPEN_IN_GROUP
from recado.store.session import START
from recado.usecases.campaigns import own_campaign
from recado.usecases.core import Core, View
from recado.usecases.queries import Paging
from recado.usecases.tx import Tx
from recado.usecases.views.accounts import campaign_record
from recado.usecases.views.messages import job_status

RESULTS_PER_READ = 1000
RESULT_COLUMNS = (
    *("row", "number", "status", "message", "sent_at", "delivered_at", "read_at"),
    *("attempts", "error_message", "cancel_reason", "unconfirmed", "id", "error_code"),
)


def one(tx: Tx, user: str, campaign_id: str) -> CampaignRecord:
    return campaign_record(tx, own_campaign(tx, user, campaign_id))


async def page(
    view: View, user: str, account_id: str | None, paging: Paging
) -> Page[CampaignRecord]:
    account = await view.read(lambda tx: tx.own_account(user, account_id))
    found, total = await lists.campaigns(view, account, paging.span)
    return Page(results=await view.read(partial(_records, found=found)), meta=paging.meta(total))


def _records(tx: Tx, found: list[Campaign]) -> list[CampaignRecord]:
    for campaign in found:
        if campaign.counts.pending:
            tx.prefetch_selection(OPEN_IN_GROUP, keys.campaign(campaign.id), 1, START)
    return [campaign_record(tx, campaign) for campaign in found]


async def results(core: Core, tenant: str, user: str, campaign_id: str) -> AsyncIterator[str]:
    """Refuses before it returns. A slow reader of the result holds no connection."""

    def load(tx: Tx) -> tuple[Account, ZoneInfo, str]:
        account = tx.account(own_campaign(tx, user, campaign_id).account_id)
        return account, ZoneInfo(tx.tenant.zone), separator_in(tx.tenant.settings.default_country)

    async with core.view(tenant) as view:
        account, zone, separator = await view.read(load)
        where = stored.Where("group_key", [keys.campaign(campaign_id)], stored.STAGES)
        row_keys = await stored.keys_by_arrival(view, where)

    async def chunks() -> AsyncIterator[str]:
        yield BOM + csv_chunk([RESULT_COLUMNS], separator)
        for start in range(0, len(row_keys), RESULTS_PER_READ):
            async with core.view(tenant) as view:
                jobs = await stored.by_keys(view, row_keys[start : start + RESULTS_PER_READ])
            yield csv_chunk(map(partial(_result, account, zone), jobs), separator)

    return chunks()


def _result(account: Account, zone: ZoneInfo, job: Message) -> list[str]:
    def local(at: datetime | None) -> str:
        return at.astimezone(zone).isoformat(timespec="seconds") if at else ""

    status, error, code = job_status(job, account)
    return [
        *(str(job.row), display_number(job.address or ""), status, job.body),
        *(local(job.sent_at), local(job.delivered_at), local(job.read_at)),
        *(str(job.attempts), error or "", job.cancel_reason or ""),
        *(str(job.unconfirmed).lower(), job.id, code or ""),
    ]
