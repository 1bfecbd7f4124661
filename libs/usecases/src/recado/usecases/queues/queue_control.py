"""Clears a user's jobs from a queue, and changes the queue's settings."""

from recado.contracts.queue import QueueSettings
from recado.domain import events as ev
from recado.domain.messages.bulk_cancels import of_jobs
from recado.domain.stored import replace
from recado.domain.tenants.actor import Actor
from recado.domain.tenants.settings import patched_queue
from recado.domain.times import zone_of
from recado.store.projections import waiting_sub_queues
from recado.store.tables import CAMPAIGNS
from recado.usecases.accounts import holds
from recado.usecases.accounts.access import account_to_control, account_to_send_on
from recado.usecases.accounts.account_records import job_counts, queue_settings
from recado.usecases.messages import bulk_cancels
from recado.usecases.plumbing.tx import Tx


def clear(tx: Tx, user: str, account_id: str | None) -> int:
    """Returns how many jobs it cancels, without those that an earlier request has cancelled."""
    account, tenant = account_to_send_on(tx, user, account_id), tx.tenant
    authors = account.authors_held_by(user)
    waiting = job_counts(account, authors).pending
    earlier = [
        it
        for it in tenant.bulk_cancels
        if it.jobs_left is not None
        and it.account_id == account.id
        and {*(it.authors or ())} <= {*authors}
    ]
    cancelled = sum(clear.jobs_left or 0 for clear in earlier)
    for campaign_id in {it.campaign_id for it in tenant.bulk_cancels if it.campaign_id}:
        campaign = tx.get(CAMPAIGNS, campaign_id)
        if campaign is None or campaign.account_id != account.id or campaign.author not in authors:
            continue
        for rows in waiting_sub_queues(tx, campaign_id):
            if not any(rows.arrival <= clear.through for clear in earlier):
                cancelled += rows.waiting
    # The new clear covers all that the earlier one did, and takes its place.
    tx.put_bulk_cancels(tuple(it for it in tenant.bulk_cancels if it not in earlier))
    bulk_cancels.start(tx, replace(of_jobs(account, authors, "agent"), jobs_left=waiting))
    return max(waiting - cancelled, 0)


def change_settings(
    tx: Tx, actor: Actor, account_id: str | None, patch: QueueSettings
) -> QueueSettings:
    account = account_to_control(tx, actor, account_id)
    settings = patched_queue(account.settings, patch)
    if patch.send_window is not None:
        zone_of(tx.settings.timezone)
    if settings != account.settings:
        tx.emit(ev.QueueSettingsChanged(**account.ref(), settings=settings))
    return queue_settings(holds.reconcile(tx, account.id))
