"""What an account's owner does with its queue: clear it, and change its settings."""

from recado.contracts.queue import QueueSettings
from recado.domain import events as ev
from recado.domain.accounts.account import Account
from recado.domain.messages.bulk_cancels import of_owners_jobs
from recado.domain.stored import replace
from recado.domain.tenants.settings import patched_queue
from recado.domain.times import zone_of
from recado.store.projections import waiting_sub_queues
from recado.store.tables import CAMPAIGNS
from recado.usecases.accounts import holds
from recado.usecases.accounts.account_records import job_counts, queue_settings
from recado.usecases.messages import bulk_cancels
from recado.usecases.plumbing.tx import Tx


def clear(tx: Tx, user: str, account_id: str | None) -> int:
    """Returns how many jobs it cancels, without those that an earlier request has cancelled."""
    account, tenant = tx.own_account(user, account_id), tx.tenant
    waiting = job_counts(account).pending
    earlier = [
        it
        for it in tenant.bulk_cancels
        if it.jobs_left is not None and it.account_id == account.id and it.author == user
    ]
    cancelled = sum(clear.jobs_left or 0 for clear in earlier)
    for campaign_id in {it.campaign_id for it in tenant.bulk_cancels if it.campaign_id}:
        campaign = tx.get(CAMPAIGNS, campaign_id)
        if campaign is None or campaign.account_id != account.id:
            continue
        for rows in waiting_sub_queues(tx, campaign_id):
            if not any(rows.arrival <= clear.through for clear in earlier):
                cancelled += rows.waiting
    # The new clear covers all that the earlier one did, and takes its place.
    tx.put_bulk_cancels(tuple(it for it in tenant.bulk_cancels if it not in earlier))
    bulk_cancels.start(tx, replace(of_owners_jobs(account, "agent"), jobs_left=waiting))
    return max(waiting - cancelled, 0)


def change_settings(tx: Tx, account: Account, patch: QueueSettings) -> QueueSettings:
    settings = patched_queue(account.settings, patch)
    if patch.send_window is not None:
        zone_of(tx.settings.timezone)
    if settings != account.settings:
        tx.emit(ev.QueueSettingsChanged(**account.ref(), settings=settings))
    return queue_settings(holds.reconcile(tx, account.id))
