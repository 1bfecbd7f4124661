"""What an account sends next, when, or what blocks it.

The claim, the dispatcher's wake-ups and `blockedBy` all ask this module. `forecast.py` plays the
same order forward by runs of messages, and shares `rank` and `opening` with it.
"""

from collections.abc import Container
from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

from recado.contracts.words import Block, Kind, Pause
from recado.domain.accounts.account import Account, Usage, usage_after
from recado.domain.messages.message import Message
from recado.domain.queues import call_rate, unanswered
from recado.domain.queues.sub_queues import SubQueue, SubQueueKey, sub_queue_of
from recado.domain.queues.windows import Calendar, local_day, next_day_start, open_span

# A claim may be committed this long before its time. The commit then adds no lateness, and many
# claims can share it.
CLAIM_AHEAD = timedelta(milliseconds=100)
LANE: dict[Kind, int] = {
    "urgent": 0,
    "individual": 1,
    "due_notice": 2,
    "marketing": 3,
    "remarketing": 3,
}


class Opening(Struct, frozen=True):
    """When capped kinds may next be sent, until when, how many, and why not sooner."""

    at: datetime
    until: datetime | None = None
    room: int | None = None
    blocked_by: Literal["window", "cap"] | None = None


class Turn(Struct, frozen=True, gc=False):
    """The sub-queue that an account sends from next, and when."""

    sub_queue: SubQueue
    at: datetime


def is_capped(kind: Kind) -> bool:
    return LANE[kind] > LANE["individual"]


def has_limits(account: Account, calendar: Calendar) -> bool:
    settings = account.settings
    return bool(settings.send_window or settings.daily_cap or settings.warm_up or calendar.closed)


def rank(key: SubQueueKey) -> int:
    """Lower goes first. A retry was once its lane's head, so it goes before the rest of it."""
    return LANE[key.kind] * 2 + (key.timing != "retry")


def has_retries(account: Account) -> bool:
    return any(it.key.timing == "retry" for it in account.sub_queues)


def draw_gap(account: Account, chance: float) -> float:
    least, most = account.settings.whatsapp_delay_min, account.settings.whatsapp_delay_max
    return least + (most - least) * chance


def rest_of_gap(account: Account, gap: float, passed: timedelta) -> float:
    """The least gap is always left, since the call may have ended only just now."""
    return max(gap - passed.total_seconds(), account.settings.whatsapp_delay_min)


def mean_gap(account: Account, now: datetime) -> float:
    return round(max(draw_gap(account, 0.5), call_rate.seconds_each(account, now)), 6)


def gap_ends_at(account: Account) -> datetime | None:
    """The drawn gap, held within the present settings, or else the next turn at the set rate."""
    settings, ends_at = account.settings, account.call_ended_at
    gap = min(max(account.gap, settings.whatsapp_delay_min), settings.whatsapp_delay_max)
    if ends_at is not None and gap:
        ends_at += timedelta(0, gap)
    if account.next_call_at is not None:
        ends_at = max(ends_at or account.next_call_at, account.next_call_at)
    if account.lost_call_at is None:
        return ends_at
    after_lost_call = account.lost_call_at + timedelta(0, settings.whatsapp_delay_min)
    return max(ends_at or after_lost_call, after_lost_call)


def opening(
    account: Account, calendar: Calendar, at: datetime, usage: Usage | None, under_way: int = 0
) -> Opening:
    blocked_by: Literal["window", "cap"] | None = None
    settings, zone = account.settings, calendar.zone
    # Each round moves on to the next open window, and to the next day if that is closed or used up.
    while True:
        until = None
        if settings.send_window is not None:
            opens, until = open_span(settings.send_window, zone, at)
            if opens > at:
                at, blocked_by = opens, blocked_by or "window"
        if calendar.closed:
            if calendar.is_closed(at):
                at, blocked_by, under_way = next_day_start(zone, at), blocked_by or "window", 0
                continue
            until = min(filter(None, (until, calendar.next_closing(at))), default=None)
        if not (settings.daily_cap or settings.warm_up):
            return Opening(at, until, None, blocked_by)
        today = usage_after(usage, local_day(zone, at), 0)
        tomorrow = next_day_start(zone, at)
        warm_up_cap = (settings.warm_up or ())[today.warm_up_day : today.warm_up_day + 1]
        caps = [cap for cap in (settings.daily_cap, *warm_up_cap) if cap]
        room = min(caps) - today.sent - under_way if caps else None
        if room is None or room > 0:
            return Opening(at, min(until or tomorrow, tomorrow), room, blocked_by)
        at, blocked_by, under_way = tomorrow, blocked_by or "cap", 0


def _opening_from(account: Account, calendar: Calendar, at: datetime, now: datetime) -> Opening:
    """A send is counted when its call ends, so a claim leaves room for those under way."""
    claims = account.claims if at <= now + CLAIM_AHEAD else ()
    return opening(account, calendar, at, account.usage, sum(is_capped(it.kind) for it in claims))


def next_turn(
    account: Account, calendar: Calendar, now: datetime, *, without: Container[SubQueueKey] = ()
) -> Turn | None:
    """It goes by the sub-queues' lower bounds, so the time may be early but is never late."""
    if account.holds or account.removed:
        return None
    free = max(now, gap_ends_at(account) or now)
    turn = best = None
    for it in account.sub_queues:
        if it.is_held or it.key in without:
            continue
        at = max(it.first, free)
        if it.needs_replies:
            if (heard_at := _replies_heard_at(account, at)) is None:
                continue
            at = heard_at
        if is_capped(it.key.kind) and has_limits(account, calendar):
            at = _opening_from(account, calendar, at, now).at
        # Whatever can leave first does. Lanes and due times only order those that tie.
        order = at, rank(it.key), it.first, it.arrival
        if best is None or order < best:
            turn, best = Turn(it, at), order
    return turn


def _replies_heard_at(account: Account, at: datetime) -> datetime | None:
    """From when marketing and follow-ups are worth trying, or None while nothing is heard."""
    hearing, has_history = account.hearing, account.abilities.history
    if account.heard_by is None and (hearing.history_off_since or not has_history):
        return None
    if account.claims and account.heard_by == "webhook" and not account.has_webhook:
        return None  # The receipt of the call under way is to show that there is a webhook.
    read_again_at = hearing.read_again_at if account.heard_by in (None, "history") else None
    return max(filter(None, (at, hearing.grace_ends_at, read_again_at)))


def needs_reading(account: Account, now: datetime, max_age: timedelta) -> bool:
    """Whether the gateway's history must be read before marketing or a follow-up leaves."""
    hearing = account.hearing
    if account.heard_by in ("host", "webhook"):
        return False
    if hearing.read_at is None or hearing.failing_since or hearing.read_at + max_age < now:
        return True
    if hearing.grace_ends_at and hearing.read_at + 2 * CLAIM_AHEAD < hearing.grace_ends_at:
        return True
    # The first send shows whether there is a history at all, so the second waits to see that.
    return not (hearing.history_shown or account.has_webhook or hearing.recent_send is None)


def wake_at(account: Account, calendar: Calendar, now: datetime) -> datetime | None:
    """When a sender should next look at the account."""
    times = [unanswered.look_up_at(account, it) for it in account.claims]
    if account.can_claim and (turn := next_turn(account, calendar, now)):
        times.append(turn.at)
    return min(times, default=None)


def pause_of(account: Account, *, campaign_paused: bool) -> Pause | None:
    if account.holds:
        return account.holds[0]
    return "campaign_paused" if campaign_paused else None


def block_of(
    account: Account, calendar: Calendar, now: datetime, sub_queue: SubQueue
) -> Block | None:
    if sub_queue.key.timing == "previous":
        return "previous"
    if pause := pause_of(account, campaign_paused=sub_queue.paused):
        return pause
    if sub_queue.needs_replies and account.heard_by is None:
        return "replies_unheard"
    at = max(now, sub_queue.first)
    is_limited = is_capped(sub_queue.key.kind) and has_limits(account, calendar)
    if is_limited and (block := _opening_from(account, calendar, at, now).blocked_by):
        return block
    if sub_queue.needs_replies and _replies_heard_at(account, at) != at:
        return "awaiting_replies"
    if account.may_land and account.call_ended_at and account.call_ended_at > at:
        return "unknown_outcome"
    if (until := unanswered.waits_until(account, now)) and until >= at:
        return "unknown_outcome"
    return "rate_limited" if call_rate.is_throttled(account, at) else None


def blocked_by(
    message: Message,
    account: Account | None,
    calendar: Calendar,
    now: datetime,
    *,
    campaign_paused: bool = False,
) -> Block | None:
    if message.status != "pending":
        return None
    if account is None:
        return "previous" if message.awaits_previous else None
    block = block_of(account, calendar, now, sub_queue_of(message, paused=campaign_paused))
    if block is None and message.retry_at is not None and message.retry_at > now:
        return message.deferred_for or "retry"
    if (
        block is None
        and message.due_at <= now
        and unanswered.holds_up(account, message.contact, now)
    ):
        return "unknown_outcome"
    return block
