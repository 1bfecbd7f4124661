"""What an account's owner does with its queue: add jobs, clear them, and change the settings."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from recado.contracts.queue import (
    JobInput,
    JobOptions,
    MediaInput,
    QueueSettings,
    TextInput,
)
from recado.domain import events as ev
from recado.domain import forecast, pacing, scheduling
from recado.domain.accounts import Account
from recado.domain.campaign_lines import slot_of
from recado.domain.contents import Media, MessageContent
from recado.domain.fences import Fence
from recado.domain.lines import line_of
from recado.domain.messages import MARKETING, Message
from recado.domain.numbers import to_address
from recado.domain.scheduling import check_room
from recado.domain.settings import patched_queue
from recado.domain.times import read_time, zone_of
from recado.store.projections import waiting_lines
from recado.store.tables import ACCOUNTS, CAMPAIGNS, OPT_OUTS, TENANTS
from recado.usecases import campaign_lines, endings, fences, holds, messages, quotas
from recado.usecases.tx import Tx
from recado.usecases.views.accounts import job_counts, queue_settings

# An estimate tells this many campaigns of a kind apart, and takes the later ones together.
_CAMPAIGNS_IN_ESTIMATE = 20


class Timing(Struct, frozen=True):
    due: datetime
    expires_at: datetime | None
    series: ev.Series | None


def enqueue(
    tx: Tx,
    user: str,
    account_id: str | None,
    request: JobInput,
    media: Media | None,
    own_id: str | None = None,
) -> Message:
    if account_id is not None:
        tx.prefetch(ACCOUNTS, account_id)
    quotas.prefetch_text(tx)
    message_id = messages.unused_id(tx, own_id)
    account = tx.own_account(user, account_id)
    address = to_address(request.number, tx.settings.default_country)
    contact = tx.contact(address)
    if request.kind in MARKETING:
        tx.prefetch(OPT_OUTS, contact)
    timing = read_timing(tx, request, message_id)
    check_room(account, 1)
    body = ""
    if isinstance(request, TextInput | MediaInput):
        body = request.message if isinstance(request, TextInput) else request.caption or ""
    quotas.take_text(tx, len(body))
    content = MessageContent(body, address=address, contact=contact, media=media)
    tx.emit(
        ev.MessageScheduled(
            id=message_id,
            origin="job",
            user_id=user,
            account_id=account.id,
            kind=request.kind,
            scheduled_at=timing.due,
            expires_at=timing.expires_at,
            series=timing.series,
            cancel_on_reply=request.cancel_on_reply,
            **messages.arrival_fields(tx, content),
        )
    )
    job = tx.message(message_id)
    if job.kind in MARKETING and endings.has_opted_out(tx, contact):
        endings.cancel(tx, job, "opted_out")
    return tx.message(message_id)


def read_timing(tx: Tx, options: JobOptions, series_id: str) -> Timing:
    zone, first, due = tx.settings.timezone, tx.asked_at, tx.now
    if options.send_at is not None:
        first = read_time(options.send_at, zone, "send_at")
        # A time that has passed means now, and does not jump the queue.
        due = first if first >= tx.asked_at else tx.now
    return Timing(
        due,
        scheduling.read_expiry(options.expires_at, max(first, tx.asked_at), zone, "expires_at"),
        scheduling.begin_series(options.recurrence, series_id, first, zone, tx.now),
    )


def first_estimate(tx: Tx, job: Message) -> datetime | None:
    """For a job that has just joined its line, without reading the backlog."""
    if job.status != "pending":
        return None
    account = tx.account(job.account_id or "")
    is_paused = campaign_lines.is_paused(tx, job)
    may_be_ahead = [
        name
        for name, line in account.lines.items()
        if is_paused or (pacing.LANE[line.kind] <= pacing.LANE[job.kind] and not line.paused)
    ]
    account = campaign_lines.opened(tx, account, _CAMPAIGNS_IN_ESTIMATE, may_be_ahead)
    name = job.line
    if name not in account.lines:
        name = slot_of(name, line_of(job, paused=is_paused))
    return forecast.time_of_newcomer(account, tx.zone, tx.now, name, job.ready_at)


def clear(tx: Tx, user: str, account_id: str | None) -> int:
    """Returns how many jobs it cancels, without those that an earlier request has cancelled."""
    account, tenant = tx.own_account(user, account_id), tx.tenant
    waiting = job_counts(account).pending
    earlier = [
        it
        for it in tenant.fences
        if it.jobs_left is not None and it.account_id == account.id and it.author == user
    ]
    cancelled = sum(clear.jobs_left or 0 for clear in earlier)
    for campaign_id in {it.campaign_id for it in tenant.fences if it.campaign_id}:
        campaign = tx.get(CAMPAIGNS, campaign_id)
        if campaign is None or campaign.account_id != account.id:
            continue
        for line in waiting_lines(tx, campaign_id).values():
            if not any(line.arrival <= clear.through for clear in earlier):
                cancelled += line.waiting
    # The new clear covers all that the earlier one did, and takes its place.
    others = tuple(it for it in tenant.fences if it not in earlier)
    tx.put(TENANTS, "", replace(tenant, fences=others))
    fence = Fence("agent", account_id=account.id, author=user, only="jobs", jobs_left=waiting)
    fences.put_up(tx, fence, fences.jobs_of(account))
    return max(waiting - cancelled, 0)


def change_settings(tx: Tx, account: Account, patch: QueueSettings) -> QueueSettings:
    settings = patched_queue(account.settings, patch)
    if patch.send_window is not None:
        zone_of(tx.settings.timezone)
    if settings != account.settings:
        tx.emit(ev.QueueSettingsChanged(**account.ref(), settings=settings))
    return queue_settings(holds.reconcile(tx, account.id))
