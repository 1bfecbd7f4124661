"""When a message may be asked for, whether it may still go, and what follows it in a series."""

from datetime import UTC, datetime, timedelta

from recado.contracts import limits
from recado.contracts.calendar import Recurrence
from recado.contracts.words import CancelReason, MessageType
from recado.domain import events as ev
from recado.domain.accounts.account import Account
from recado.domain.contents import Content
from recado.domain.messages.message import Message
from recado.domain.messages.recurrence import Rule, next_occurrence
from recado.domain.refusal import Refusal
from recado.domain.stored import replace
from recado.domain.tenants.directory import Ticket, User
from recado.domain.tenants.settings import SchedulingSettings, TenantSettings
from recado.domain.times import read_time, zone_of

_END_OF_TIME = datetime(9999, 1, 1, tzinfo=UTC)


def check_feature(rules: SchedulingSettings, message_type: MessageType) -> None:
    if not rules.enabled:
        raise Refusal(
            "featureDisabled", "Scheduled messages are off; an admin can enable them in settings."
        )
    if message_type == "note" and not rules.allow_notes:
        raise Refusal("notesNotAllowed", "Notes cannot be scheduled; schedule a chat instead.")


def read_due_time(text: str, settings: TenantSettings, asked_at: datetime) -> datetime:
    rules = settings.scheduled_messages
    due = read_time(text, settings.timezone, "scheduledAt")
    if due < asked_at:
        detail = "scheduledAt has already passed; choose a later time."
        raise Refusal("dateInPast", detail, field="scheduledAt")
    if due < asked_at + timedelta(minutes=rules.min_lead_time_minutes):
        raise Refusal(
            "leadTimeTooShort",
            f"scheduledAt must be at least {rules.min_lead_time_minutes} minute(s) ahead.",
            field="scheduledAt",
            least=rules.min_lead_time_minutes,
        )
    if due > asked_at + timedelta(days=rules.max_horizon_days):
        raise Refusal(
            "beyondHorizon",
            f"scheduledAt must be at most {rules.max_horizon_days} day(s) ahead.",
            field="scheduledAt",
            most=rules.max_horizon_days,
        )
    return due


def is_ticket_full(rules: SchedulingSettings, on_ticket: int) -> bool:
    return on_ticket >= rules.max_pending_per_ticket


def check_limits(rules: SchedulingSettings, *, on_ticket: int, by_agent: int) -> None:
    if is_ticket_full(rules, on_ticket):
        raise Refusal(
            "ticketLimitReached",
            f"The ticket already has {on_ticket} pending message(s), counting all authors'; "
            "cancel one of yours, or wait for one to leave.",
            most=rules.max_pending_per_ticket,
        )
    if by_agent >= rules.max_pending_per_agent:
        raise Refusal(
            "agentLimitReached",
            f"You already have {by_agent} pending message(s); cancel one first.",
            most=rules.max_pending_per_agent,
        )


def check_room(account: Account, more: int) -> None:
    if sum(counts.pending for counts in account.jobs.values()) + more > limits.WAITING_JOBS:
        raise Refusal(
            "queueFull",
            f"An account holds at most {limits.WAITING_JOBS:,} waiting jobs; let some leave first.",
        )


def check_author(rules: SchedulingSettings, author: User | None) -> None:
    if _is_stopped_as_inactive(rules, author):
        detail = "You are marked as inactive, so the message would be cancelled; ask an admin."
        raise Refusal("forbidden", detail, "authorInactive")


def _is_stopped_as_inactive(rules: SchedulingSettings, author: User | None) -> bool:
    return author is not None and not author.active and rules.on_owner_inactive == "cancel"


def read_expiry(text: str | None, due: datetime, zone: str | None, field: str) -> datetime | None:
    if text is None:
        return None
    expires_at = read_time(text, zone, field)
    check_expiry(expires_at, due, field)
    return expires_at


def check_expiry(expires_at: datetime | None, due: datetime, field: str) -> None:
    if expires_at is not None and expires_at <= due:
        raise Refusal(
            "invalidDate",
            f"{field} must be later than the time of sending.",
            "beforeSending",
            field=field,
        )


def begin_series(
    recurrence: Recurrence | None, series_id: str, due: datetime, zone: str | None, now: datetime
) -> ev.Series | None:
    if recurrence is None:
        return None
    zone_of(zone)
    until = None
    if recurrence.until is not None:
        until = read_time(recurrence.until, zone, "recurrence.until")
        if until < due:
            raise Refusal(
                "invalidDate",
                "recurrence.until must not be before the first time.",
                "beforeSending",
                field="recurrence.until",
            )
    return ev.Series(
        id=series_id,
        first=due,
        occurrence=1,
        started_at=now,
        every=recurrence.every,
        interval=recurrence.interval,
        weekdays=recurrence.weekdays or (),
        until=until,
        count=recurrence.count,
    )


def decide_successor(
    message: Message, *, new_id: str, arrival: int, zone: str, now: datetime
) -> ev.MessageScheduled | None:
    """The next occurrence after now, so that missed ones are not made up."""
    series = message.series
    if series is None or message.erased:
        return None
    rule = Rule(series.every, series.interval, series.weekdays, series.until, series.count)
    after = max(now, message.due_at)
    due = next_occurrence(rule, first=series.first, zone=zone, after=after, made=series.occurrence)
    if due is None:
        return None
    expires_at = None
    if message.expires_at is not None:
        # A first occurrence that was read late is due later than the time that it was meant for.
        meant_for = series.first if series.occurrence == 1 else message.due_at
        expires_at = due + min(message.expires_at - meant_for, _END_OF_TIME - due)
    return ev.MessageScheduled(
        id=new_id,
        origin=message.origin,
        user_id=message.author,
        account_id=message.account_id,
        content=Content(arrival, message.content.value),
        scheduled_at=due,
        arrival=arrival,
        kind=message.kind,
        form=message.form,
        template=message.template,
        post=message.post,
        expires_at=expires_at,
        series=replace(series, occurrence=series.occurrence + 1),
        cancel_on_reply=message.cancel_on_reply,
        campaign_id=message.campaign_id,
        row=message.row,
    )


def policy_reason(
    message: Message, rules: SchedulingSettings, ticket: Ticket | None, author: User | None
) -> CancelReason | None:
    """Why the present state stops a scheduled message at its claim, if it does."""
    assert message.post is not None
    if not rules.enabled:
        return "feature_disabled"
    if ticket is None or ticket.deleted:
        return "ticket_deleted"
    if ticket.status == "resolved" and rules.on_ticket_resolved == "cancel":
        return "ticket_resolved"
    if _is_stopped_as_inactive(rules, author):
        return "owner_inactive"
    meant_for = (
        message.personal.contact_id,
        message.account_id,
        message.account_id and message.contact,
    )
    if message.post.message_type == "chat" and ticket.recipient != meant_for:
        return "recipient_changed"
    return None


def account_reason(message: Message, account: Account) -> CancelReason | None:
    if account.removed or (message.post is None and message.author != account.owner):
        return "account_removed"
    return None
