"""A user's jobs: those being sent, then those waiting in order, then the rest, latest first."""

from datetime import datetime, timedelta
from functools import partial
from typing import Any, Literal

from msgspec import Struct

from recado.contracts.answers import Results
from recado.contracts.queue import HourlySends, Job
from recado.contracts.words import KINDS, JobStatus, Kind, Status
from recado.domain.counts import NO_COUNTS, Counts
from recado.domain.messages.message import Message
from recado.domain.queues import pacing
from recado.domain.queues.sub_queues import SubQueue
from recado.domain.stored import replace
from recado.domain.tenants.actor import Actor
from recado.store import messages as stored
from recado.store.messages import BY_CAMPAIGN, BY_CONTACT, JOBS, Where
from recado.store.tables import CAMPAIGNS, MESSAGES
from recado.usecases.accounts.access import seen_queue
from recado.usecases.accounts.account_records import job_counts
from recado.usecases.contacts.shown_numbers import read_search
from recado.usecases.messages.loading import load_queues_of
from recado.usecases.messages.message_records import job_record
from recado.usecases.messages.ownership import seen_message
from recado.usecases.plumbing.core import View
from recado.usecases.plumbing.portions import Paged, Paging, portion_of
from recado.usecases.plumbing.tx import Tx
from recado.usecases.queues import sending_order, summaries

# `waiting` is `pending` and `paused` together, and `open` adds `processing`.
StatusFilter = Literal[JobStatus, "waiting", "open"]
# When each job is expected to leave, by its id.
Times = dict[str, datetime | None]
_ENDED: tuple[Status, ...] = ("sent", "failed", "cancelled")
ACTIVITY_HOURS = 24


class JobFilter(Struct, frozen=True):
    status: StatusFilter | None = None
    number: str | None = None
    kind: Kind | None = None
    campaign_id: str | None = None
    search: str | None = None


class _Listing:
    def __init__(self, tx: Tx, actor: Actor, account_id: str | None, only: JobFilter) -> None:
        seen = seen_queue(tx, actor, account_id)
        self.account = account = seen.account
        self._authors = authors = seen.authors
        self._under_way = tx.get_all(MESSAGES, [it.message_id for it in account.claims])
        self._only = only
        search = read_search(tx, only.number, only.search)
        self._contact, self._part = search.contact, search.part
        # The account's counts say nothing of numbers, so then the rows have to be counted.
        self._by_number = bool(self._contact or self._part)
        kinds = (only.kind,) if only.kind else KINDS
        self.counts: Counts = job_counts(account, authors, kinds)
        self.where = Where(JOBS, [(account.id, *it) for it in account.jobs_of(authors, kinds)], ())
        self._own: dict[str, Any] = {"account_id": account.id, "authors": authors, "kinds": kinds}
        if only.campaign_id is not None:
            campaign = tx.get(CAMPAIGNS, only.campaign_id)
            self.counts = NO_COUNTS
            if campaign and campaign.account_id == account.id and campaign.author in authors:
                self.counts = campaign.listed if campaign.kind in kinds else NO_COUNTS
            self.where = Where(BY_CAMPAIGN, [(only.campaign_id,)], ())
        if self._contact:
            self.where = replace(
                Where(BY_CONTACT, [(self._contact,)], ()), **self._own, campaign_id=only.campaign_id
            )
        self.where = replace(self.where, number_part=self._part)

    def processing(self) -> list[Message]:
        only = self._only
        return [
            job
            for job in self._under_way
            if job.is_job
            and job.author in self._authors
            and only.status in (None, "processing", "open")
            and only.kind in (None, job.kind)
            and only.campaign_id in (None, job.campaign_id)
            and self._contact in (None, job.contact)
            and (self._part or "") in (job.address or "").partition("@")[0]
        ]

    def is_listed(self, sub_queue: SubQueue) -> bool:
        only = self._only
        is_paused = pacing.pause_of(self.account, campaign_paused=sub_queue.paused)
        status = "paused" if is_paused else "pending"
        return (
            sub_queue.key.source != "chats"
            and only.status in (None, "waiting", "open", status)
            and only.kind in (None, sub_queue.key.kind)
            and only.campaign_id in (None, sub_queue.key.campaign_id)
        )

    async def waiting(self, view: View) -> tuple[int, Where]:
        """It opens the account's campaigns, which the sending order needs too."""
        if not self.counts.pending or self._only.status in ("processing", *_ENDED):
            return 0, self.where
        self.account = account = await view.read(lambda tx: summaries.opened(tx, self.account))
        listed = list(filter(self.is_listed, account.sub_queues))
        where = replace(
            self.where,
            **self._own,
            contact=self._contact,
            stages=["open"],
            sub_queues=[it.key.id for it in listed],
            is_claimed=False,
        )
        total = sum(it.waiting for it in listed)
        # Other members' jobs stand in the same sub-queues, and an earlier owner's until cancelled.
        is_exact = total <= self.counts.pending and not view.session.tenant.bulk_cancels
        if listed and (self._by_number or account.members or not is_exact):
            total = await stored.count(view, where)
        return total, where

    async def ended(self, view: View) -> tuple[int, Where]:
        stages = [s for s in _ENDED if self._only.status in (None, s) and self.counts.of(s)]
        where = replace(self.where, stages=stages)
        if self._by_number:
            return await stored.count(view, where), where
        return sum(map(self.counts.of, stages)), where


async def page(
    view: View, actor: Actor, account_id: str | None, only: JobFilter, paging: Paging
) -> Paged[Job]:
    listing = await view.read(partial(_Listing, actor=actor, account_id=account_id, only=only))
    processing = listing.processing()
    waiting_total, wanted = await listing.waiting(view)
    ended_total, ended = await listing.ended(view)

    offset, limit = paging.span
    times: Times = {job.id: None for job in processing[offset : offset + limit]}
    offset = max(0, offset - len(processing))
    if (room := min(limit - len(times), waiting_total - offset)) > 0:
        times |= await sending_order.in_sending_order(view, listing.account, wanted, offset, room)
    offset = max(0, offset - waiting_total)
    if (room := min(limit - len(times), ended_total - offset)) > 0:
        times |= dict.fromkeys(await stored.page(view, ended, offset, room, newest_first=True))
    first = await portion_of(view, MESSAGES, list(times), partial(_records, times=times))
    return Paged(first, paging.meta(len(processing) + waiting_total + ended_total))


async def one(view: View, actor: Actor, job_id: str) -> Job:
    job = await view.read(lambda tx: seen_message(tx, actor, job_id, "job"))

    times: Times = {}
    if job.status == "pending":
        key = job.account_id, job.author, job.kind
        wanted = Where(JOBS, [key], ["open"], arrival=job.arrival)
        account = await view.read(lambda tx: summaries.opened(tx, tx.account_of(job)))
        times = await sending_order.in_sending_order(view, account, wanted, 0, 1)
    return (await view.read(lambda tx: _records(tx, [job], times)))[0]


def _records(tx: Tx, jobs: list[Message], times: Times) -> list[Job]:
    load_queues_of(tx, jobs)
    # The sending order knows only the earliest time of a job that awaits an earlier message.
    known = {job.id: times.get(job.id) for job in jobs if not job.awaits_previous}
    sending_order.load_sequences(tx, jobs)
    return [job_record(tx, job, sending_order.estimate(tx, job, known)) for job in jobs]


async def activity(view: View, actor: Actor, account_id: str | None) -> Results[HourlySends]:
    seen = await view.read(lambda tx: seen_queue(tx, actor, account_id))
    jobs = [(seen.account.id, *it) for it in seen.account.jobs_of(seen.authors)]
    this_hour = view.session.now.replace(minute=0, second=0, microsecond=0)
    hours = [this_hour - timedelta(hours=back) for back in reversed(range(ACTIVITY_HOURS))]
    sent = await stored.sent_by_hour(view, jobs, hours[0])
    return Results(results=[HourlySends(hour=hour, sent=sent.get(hour, 0)) for hour in hours])
