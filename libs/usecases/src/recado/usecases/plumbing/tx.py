"""The transaction that a use case works in."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TypeVar

from recado.contracts.limits import SEQUENCE_MESSAGES
from recado.domain import events as ev
from recado.domain.accounts import notifications
from recado.domain.accounts.account import Account, still_bound
from recado.domain.accounts.hearing import Hearing
from recado.domain.campaigns.campaign import is_first
from recado.domain.context import NO_CAUSE, Cause, Context
from recado.domain.gateway import Instance
from recado.domain.messages import sequences
from recado.domain.messages.bulk_cancels import BulkCancels, with_one_job_less
from recado.domain.messages.message import Message
from recado.domain.policy import SendPolicy
from recado.domain.queues import pacing
from recado.domain.stored import replace
from recado.store.database import Unavailable
from recado.store.lookups import OPEN_IN_SEQUENCE
from recado.store.projections import prefetch_around, project
from recado.store.session import Session
from recado.store.tables import ACCOUNTS, MESSAGES, TENANTS
from recado.usecases.plumbing.frames import frames_for
from recado.usecases.plumbing.ids import new_id

T = TypeVar("T")
_TAKES_BACK = (ev.MessageCancelled, ev.MessageEdited)
_MOVES_FOLLOWERS = (ev.SendEnded, ev.MessageCancelled, ev.MessageEdited, ev.MessageRetried)
_ABOUT_JOBS = (ev.CampaignEvent, ev.QueueChanged)


class Tx(Session):
    def __init__(
        self, policy: SendPolicy, tenant_id: str, position: int, now: datetime, monotonic: float
    ) -> None:
        super().__init__(tenant_id, position, now, monotonic)
        self.policy = policy
        self.cause = NO_CAUSE
        # By account. A sender stays with it, or has nothing to do there, until this time.
        self.no_offer_before: dict[str, datetime] = {}

    @property
    def context(self) -> Context:
        ids, under_way = (self.new_id, self.next_arrival), self.tenant.bulk_cancels
        return Context(self.now, self.settings, self.policy, *ids, under_way, self.cause)

    def new_id(self) -> str:
        return new_id(self.now.timestamp())

    def because(self, cause: Cause, use_case: Callable[["Tx"], T]) -> T:
        self.cause = cause
        try:
            return use_case(self)
        finally:
            self.cause = NO_CAUSE

    def append(self, events: Sequence[ev.Event], *, in_bulk: bool = False) -> None:
        """Records a decision's events. All the rows that they change are loaded in one go."""
        for event in events:
            if isinstance(event, ev.MessageEvent) and (it := self.stored[MESSAGES].get(event.id)):
                prefetch_around(self, it)
        in_sequences = dict[str, None]()
        for event in events:
            self.emit(event, in_bulk=in_bulk)
            if isinstance(event, _MOVES_FOLLOWERS) and (it := self.message(event.id)).sequence_id:
                # Its previous one may have changed while it was being sent, or had failed.
                earlier = [it.after.id] if it.after and it.status == "pending" else []
                in_sequences |= dict.fromkeys([*earlier, it.id])
        if in_sequences:
            self.move_followers(list(in_sequences))

    def move_followers(self, message_ids: Sequence[str]) -> None:
        """Times or cancels the messages that come `after` these, as each of them stands now."""
        known = self.get_all(MESSAGES, message_ids)
        with self.together():
            for message in known:
                self.waiting_in_sequence(message)
        for previous in (self.message(it.id) for it in known):
            waiting = self.waiting_in_sequence(previous)
            for it in waiting:
                prefetch_around(self, it)
            for event in sequences.decide_following(previous, waiting, self.context):
                self.emit(event)

    def waiting_in_sequence(self, message: Message) -> list[Message]:
        if message.sequence_id is None:
            return []
        # Retries of failed messages may take a sequence past its limit.
        return self.select(OPEN_IN_SEQUENCE, (message.sequence_id,), 4 * SEQUENCE_MESSAGES)

    def emit(self, event: ev.Event, *, in_bulk: bool = False) -> None:
        """Logs and projects an event. In bulk, jobs get no frames, and the caller sends one."""
        if isinstance(event, _TAKES_BACK) and self._may_have_left(self.message(event.id)):
            raise Unavailable("it has gone back, and the message may have left in its last moments")
        event = self._for_its_holder(event)
        subject = project(self, event)
        message = self.message(subject) if isinstance(event, ev.MessageEvent) else None
        if message and type(event) is ev.MessageCancelled and self.tenant.bulk_cancels:
            under_way = with_one_job_less(self.tenant.bulk_cancels, message)
            # Any write of the tenant's row puts off the dispatcher's taking over of a bulk cancel.
            if under_way is not self.tenant.bulk_cancels:
                self.put_bulk_cancels(under_way)
        traceparent = self.cause.traceparent or (message.traceparent if message else None)
        self.log(event, subject, self.cause.command_id, traceparent)
        if not (in_bulk and message and message.is_job):
            self.frames += frames_for(self, event, message)

    def _for_its_holder(self, event: ev.Event) -> ev.Event:
        """After a transfer, news of the earlier owner's jobs goes to the present owner's room."""
        if isinstance(event, ev.MessageEvent):
            # A campaign's new rows are its author's, and may read nothing.
            is_new = isinstance(event, ev.MessageScheduled) and is_first(event)
            account_id = None if is_new or event.origin != "job" else event.account_id
        else:
            account_id = event.account_id if isinstance(event, _ABOUT_JOBS) else None
        holder = account_id and self.account(account_id).holder_of(event.user_id)
        if not holder or holder == event.user_id:
            return event
        if isinstance(event, ev.MessageScheduled):
            event = replace(event, author=event.user_id)
        return replace(event, user_id=holder)

    def _may_have_left(self, message: Message) -> bool:
        is_unread = self.installation is not None and self.installation.is_unread
        if not is_unread or message.account_id is None or message.ready_at > self.now:
            return False
        return self.account_of(message).calls_in_doubt is None

    def finish(self) -> None:
        """Every account that changed gets its next wake-up here, so that none can be forgotten."""
        accounts = self.changed[ACCOUNTS]
        calendar, policy, now = self.calendar, self.policy, self.now
        for account_id, account in accounts.items():
            offer_at = pacing.wake_at(account, calendar, now)
            if offer_at is not None:
                offer_at = max(offer_at, self.no_offer_before.get(account_id, offer_at))
            if account.hearing.owner_told and account.heard_by is not None:
                account = replace(account, hearing=replace(account.hearing, owner_told=False))
            owed = notifications.owed(account, policy, now)
            pause_end = None if account.removed else account.paused_until
            timer_at = min(filter(None, (pause_end, *(it.at for it in owed))), default=None)
            accounts[account_id] = replace(account, offer_at=offer_at, timer_at=timer_at)

    def message(self, message_id: str) -> Message:
        return self.existing(MESSAGES, message_id)

    def account(self, account_id: str) -> Account:
        return self.existing(ACCOUNTS, account_id)

    def account_of(self, message: Message) -> Account:
        if message.account_id is None:
            raise LookupError(f"message {message.id} is in no account's queue")
        return self.existing(ACCOUNTS, message.account_id)

    def put_bulk_cancels(self, under_way: BulkCancels) -> None:
        self.put(TENANTS, "", replace(self.tenant, bulk_cancels=under_way))

    def put_hearing(self, account_id: str, hearing: Hearing) -> None:
        self.put(ACCOUNTS, account_id, replace(self.account(account_id), hearing=hearing))

    def account_on(self, account_id: str, place: Instance) -> Account | None:
        """The account, unless it has been unbound since the gateway spoke of its instance."""
        account = self.account(account_id)
        return None if account.removed or account.place != place else account

    def bound_account(self, account_id: str) -> Account:
        return still_bound(self.get(ACCOUNTS, account_id))

    @property
    def awaits_operator(self) -> bool:
        return self.installation is not None and self.installation.awaits_operator

    def held_by_operator(self, account_id: str | None) -> bool:
        tenant = self.tenant
        return (
            tenant.held_by_operator
            or account_id in tenant.accounts_held_by_operator
            or (self.installation is not None and self.installation.held_by_operator)
        )
