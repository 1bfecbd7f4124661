"""What recado knows of how it hears an account's incoming messages.

Marketing and follow-ups may leave only while a STOP or a reply would be heard. The gateway's
history is the main way, because an instance's one webhook often belongs to another system. A
gateway without a history has only its webhook, which shows itself by each send's receipt.
"""

from datetime import datetime, timedelta

from msgspec import Struct

from recado.domain.stored import Stored, replace

# A dead link passes for a live one for about a minute, and clocks differ, so reads overlap.
OVERLAP = timedelta(minutes=3)
# The gateway may still be storing what was written offline for this long after a reconnection.
_CATCHING_UP = timedelta(minutes=5)
# A quiet account's reads go back to its last message, since a disconnection may have gone unseen.
_LONGEST_UNSEEN_DISCONNECTION = timedelta(days=1)
# A send that is missing from the history this long after its answer shows that the history is off.
_STORED_WITHIN = timedelta(seconds=2)
# Forwarded events count as hearing until sends have gone this long without any.
_LONGEST_SILENCE = timedelta(days=1)
# Without a history, a send's receipt is due unless an event has just come, and is then missed.
_JUST_HEARD = timedelta(minutes=2)
_RECEIPT_WITHIN = timedelta(minutes=5)
_EVENT_NOTED_EVERY = timedelta(minutes=1)
# An instance that is bound again within this long has hardly served anybody else meanwhile.
_SHORT_BREAK = timedelta(hours=1)
_RETRY_BETWEEN = (timedelta(seconds=1), timedelta(seconds=30))
# A reply that shows up between these spans after its own time was stamped by a slow clock.
_SLOW_CLOCK = (timedelta(seconds=2), timedelta(seconds=15))


class RecentSend(Stored, frozen=True):
    """A send that the gateway took, and which a history that is on must therefore show."""

    gateway_id: str
    at: datetime


class Hearing(Stored, frozen=True):
    # Only where that is earlier than the present binding.
    listening_since: datetime | None = None
    # When the latest complete read of the history began, and the newest message found so far.
    read_at: datetime | None = None
    newest_at: datetime | None = None
    # Everything older than this has been read for good.
    settled_at: datetime | None = None
    failing_since: datetime | None = None
    read_again_at: datetime | None = None
    # After a reconnection, what contacts wrote meanwhile is given until then to come in.
    grace_ends_at: datetime | None = None
    catching_up_until: datetime | None = None

    # A history that is off looks empty, so it counts as on until a send stays missing from it.
    recent_send: RecentSend | None = None
    history_shown: bool = False
    history_off_since: datetime | None = None

    has_events: bool = False
    silent_since: datetime | None = None
    owner_told: bool = False

    # Only without a history: about when the latest event came, and whether they have stopped.
    event_at: datetime | None = None
    is_deaf: bool = False
    deaf_until: datetime | None = None


class Read(Struct, frozen=True):
    """A complete read of the history. `found` says whether it showed the send `looked_for`."""

    began_at: datetime
    newest_at: datetime | None
    looked_for: RecentSend | None
    found: bool


def read_from(hearing: Hearing, listening_since: datetime) -> datetime:
    since = max(hearing.settled_at or listening_since, listening_since)
    return min(since, hearing.recent_send.at if hearing.recent_send else since) - OVERLAP


def after_read(hearing: Hearing, read: Read, *, connected: bool) -> Hearing:
    if hearing.read_at is not None and read.began_at < hearing.read_at:
        return hearing  # Another process has finished a later read.
    settled_at = hearing.settled_at
    if connected and not _is_catching_up(hearing, read.began_at):
        # It stays one read behind, because this one may have met an unseen reconnection half done.
        newest_at = hearing.newest_at if hearing.read_at else read.newest_at
        floor = read.began_at - _LONGEST_UNSEEN_DISCONNECTION
        settled_at = min(max(filter(None, (settled_at, newest_at, floor))), read.began_at)
    found_at = read.newest_at and min(read.newest_at, read.began_at)
    hearing = replace(
        hearing,
        read_at=read.began_at,
        newest_at=max(filter(None, (hearing.newest_at, found_at)), default=None),
        settled_at=settled_at,
        failing_since=None,
        read_again_at=None,
    )
    if hearing.silent_since and hearing.silent_since + _LONGEST_SILENCE < read.began_at:
        hearing = replace(hearing, has_events=False, silent_since=None)
    return _judge_history(hearing, read)


def _judge_history(hearing: Hearing, read: Read) -> Hearing:
    sent = read.looked_for
    since = hearing.history_off_since or (sent.at if sent else None)
    if since is None or (sent is not None and sent != hearing.recent_send):
        return hearing
    if read.found or (read.newest_at is not None and read.newest_at > since):
        return replace(hearing, recent_send=None, history_shown=True, history_off_since=None)
    if sent is None:
        return hearing
    if read.began_at < sent.at + _STORED_WITHIN:
        wait_until = None if hearing.history_shown else sent.at + _STORED_WITHIN
        return replace(hearing, read_again_at=wait_until)
    return replace(hearing, recent_send=None, history_shown=False, history_off_since=since)


def after_failed_read(hearing: Hearing, now: datetime) -> Hearing:
    since = hearing.failing_since or now
    wait = min(max((now - since) / 2, _RETRY_BETWEEN[0]), _RETRY_BETWEEN[1])
    return replace(hearing, failing_since=since, read_again_at=now + wait)


def after_send(hearing: Hearing, gateway_id: str, now: datetime) -> Hearing:
    if hearing.recent_send is None:
        hearing = replace(hearing, recent_send=RecentSend(gateway_id, now))
    if hearing.history_off_since and hearing.has_events and hearing.silent_since is None:
        hearing = replace(hearing, silent_since=now)
    return hearing


def after_event(hearing: Hearing) -> Hearing:
    return replace(hearing, has_events=True, silent_since=None)


def after_send_without_history(hearing: Hearing, now: datetime) -> Hearing:
    if hearing.is_deaf or (hearing.event_at and now < hearing.event_at + _JUST_HEARD):
        return hearing
    if hearing.silent_since is None:
        return replace(hearing, silent_since=now)
    is_missed = hearing.silent_since + _RECEIPT_WITHIN < now
    return replace(hearing, is_deaf=True) if is_missed else hearing


def after_event_without_history(hearing: Hearing, now: datetime) -> Hearing:
    if hearing.silent_since and hearing.silent_since + _RECEIPT_WITHIN < now:
        hearing = replace(hearing, is_deaf=False, deaf_until=now)
    if hearing.event_at is None or hearing.event_at + _EVENT_NOTED_EVERY < now:
        hearing = replace(hearing, event_at=now)
    return after_event(hearing)


def has_heard_all_since(hearing: Hearing, since: datetime, now: datetime) -> bool:
    """Without a history: events are coming in, and none is known to have gone missing."""
    is_live = hearing.event_at is not None and now < hearing.event_at + _RECEIPT_WITHIN
    return is_live and (hearing.deaf_until is None or hearing.deaf_until < since)


def after_reconnection(hearing: Hearing, now: datetime, grace: timedelta) -> Hearing:
    # A flapping phone does not prolong this, or its reads would go further back for ever.
    if not _is_catching_up(hearing, now):
        hearing = replace(hearing, catching_up_until=now + _CATCHING_UP)
    return replace(hearing, grace_ends_at=now + grace, failing_since=None, read_again_at=None)


def after_rebinding(hearing: Hearing, bound_at: datetime, now: datetime) -> Hearing:
    """An account that is deleted and bound again must not miss the STOPs in between."""
    if (hearing.read_at or bound_at) + _SHORT_BREAK < now:
        return Hearing()
    since = hearing.listening_since or bound_at
    return Hearing(listening_since=since, settled_at=hearing.settled_at)


def _is_catching_up(hearing: Hearing, now: datetime) -> bool:
    return hearing.catching_up_until is not None and now < hearing.catching_up_until


def written_at(stamped: datetime, came_after: datetime | None) -> datetime:
    """When a contact wrote, on recado's clock. The message had not come yet at `came_after`."""
    if came_after is not None and _SLOW_CLOCK[0] < came_after - stamped <= _SLOW_CLOCK[1]:
        return came_after
    return stamped
