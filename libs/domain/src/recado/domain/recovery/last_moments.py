"""The sends of the last moments before a database went back, of which Kafka has no word."""

from datetime import UTC, date, datetime, timedelta

from msgspec import Struct

from recado.domain import events as ev
from recado.domain.accounts.account import Account
from recado.domain.context import Context
from recado.domain.gateway import GatewayRecord
from recado.domain.messages.endings import with_consequences
from recado.domain.messages.message import Message
from recado.domain.messages.message_changes import changed
from recado.domain.messages.proof import look_alikes
from recado.domain.policy import SendPolicy
from recado.domain.queues import pacing
from recado.domain.queues.windows import local_day
from recado.domain.recovery.recovery import Recovery
from recado.domain.stored import replace

# The history has whole seconds, by a clock that is not recado's.
CLOCK_SLACK = timedelta(seconds=2)
# Events reach Kafka well within this time, and no gateway answers sooner than the next.
_LAST_MOMENTS = timedelta(seconds=0.5)
_QUICKEST_CALL_SECONDS = 0.02
_MAY_HAVE_LEFT = (
    "The database went back, and neither Kafka nor the gateway shows whether it was sent."
)
_FILE_LOST = "Its file was lost when the database went back. Send it again as a new job."


class Doubt(Struct, frozen=True):
    """So many of an account's next messages may have left, if they were due by then."""

    count: int
    due_by: datetime


NO_DOUBT = Doubt(0, datetime.min.replace(tzinfo=UTC))


class LostCalls:
    """Which of an account's next messages may be among so many calls, as they come in order.

    Among several calls in flight, a contact's second message may have left or been passed over.
    But each earlier contact has certainly taken one call, unless they had one under way already.
    """

    def __init__(self, account: Account, count: int) -> None:
        self._by_contact, self.left = account.makes_several_calls, count
        self._under_way = {it.contact for it in account.claims}
        self._left_for: dict[str | None, int] = {}
        self.used_up: set[str | None] = set()

    def may_include(self, message: Message) -> bool:
        return self.left > 0 or message.contact in self._left_for

    def count(self, message: Message) -> None:
        if not self._by_contact:
            self.left -= 1
            return
        if (contact := message.contact) not in self._left_for:
            self._left_for[contact] = self.left
            self.left -= contact not in self._under_way
        self._left_for[contact] -= 1
        if not self._left_for[contact]:
            self.used_up.add(contact)


def unsettled_since(account: Account, recovery: Recovery) -> datetime:
    """From when the account may have made calls that the database does not know of."""
    known = [account.bound_at, recovery.whole_until]
    # Where the topic has a hole, its later events say nothing of the calls in that hole.
    if recovery.reach == "whole" and not account.may_land:
        known.append(account.claims[-1].at if account.claims else account.call_ended_at)
    since = max(filter(None, known))
    return min(since, account.unsettled_since or since)


def has_due(account: Account, now: datetime) -> bool:
    return bool(account.claims) or any(it.first <= now for it in account.sub_queues)


def needs_history(account: Account, recovery: Recovery, now: datetime) -> bool:
    """Whether a send that only the history shows could be repeated, or be followed too soon."""
    least_gap = timedelta(seconds=account.settings.whatsapp_delay_min)
    return has_due(account, now) or now < recovery.noticed_at + least_gap


def is_its_send(
    record: GatewayRecord, message: Message, recovery: Recovery, policy: SendPolicy
) -> bool:
    """Whether a send that no message accounts for was this waiting message's."""
    due_at = message.due_at
    if message.after is not None:
        # Its previous one may be among the lost sends too, and is then recorded only now.
        due_at = message.created_at
    # A command of the last moments is read again, and its message is then due anew.
    if message.created_at >= max(due_at, recovery.noticed_at):
        due_at = recovery.known_until or due_at
    if message.status != "pending" or record.at + CLOCK_SLACK < due_at:
        return False
    return bool(look_alikes(message, record.at, [record], policy))


def doubt_of(account: Account, records: list[GatewayRecord] | None, recovery: Recovery) -> Doubt:
    """`records` are the history's sends, or None where it could not be read."""
    hearing, due_by = account.hearing, recovery.noticed_at
    # A history that is off looks empty, so an empty one counts only if it has shown a send before.
    if records or (records is not None and hearing.history_shown):
        return NO_DOUBT
    if not (recovery.lacked_events or recovery.needs_operator):
        return NO_DOUBT
    if records is not None and not account.sends and recovery.reach == "whole":
        # Its history is most likely on, so what fell due after Kafka's last word is left to go.
        due_by = (recovery.known_until or due_by) + _LAST_MOMENTS
    if (pacing.gap_ends_at(account) or due_by) > due_by and not account.makes_several_calls:
        return NO_DOUBT
    seconds_each = max(account.settings.whatsapp_delay_min, _QUICKEST_CALL_SECONDS)
    if account.makes_several_calls:
        seconds_each = 1 / account.settings.messages_per_second
        due_by += pacing.CLAIM_AHEAD
    if account.calls_in_doubt is not None:
        return Doubt(account.calls_in_doubt, due_by)
    return Doubt(1 + int(_LAST_MOMENTS.total_seconds() / seconds_each), due_by)


def last_call_at(records: list[GatewayRecord], doubt: Doubt, recovery: Recovery) -> datetime | None:
    """The next gap counts from here, since a send may be of a message that is itself lost."""
    if doubt.count:
        return recovery.noticed_at
    times = (it.at + CLOCK_SLACK for it in records if it.at <= recovery.noticed_at + CLOCK_SLACK)
    return max(times, default=None)


def lost_claim(message: Message, claim_id: str, claimed_at: datetime) -> ev.SendStarted:
    return ev.SendStarted(**message.ref(), claim_id=claim_id, claimed_at=claimed_at)


def decide_doubtful(message: Message, since: datetime, context: Context) -> list[ev.Event]:
    """It counts towards the day's cap, but is no sign of a failing account."""
    cap_day = local_day(context.zone, context.now) if pacing.is_capped(message.kind) else None
    return _unconfirmed(message, max(since, message.ready_at), context, cap_day)


def decide_overtaken(message: Message, context: Context, *, has_successor: bool) -> list[ev.Event]:
    """A later claim or occurrence shows that it has ended, and the event that said how is lost."""
    if not message.is_open:
        return []
    if message.account_id is None:
        return [ev.MessageCancelled(**message.ref(), reason="expired")]
    ended = replace(message, has_ended_before=message.has_ended_before or has_successor)
    return _unconfirmed(ended, message.ready_at, context)


def _unconfirmed(
    message: Message, claimed_at: datetime, context: Context, cap_day: date | None = None
) -> list[ev.Event]:
    events: list[ev.Event] = []
    if message.status == "pending":
        events.append(started := lost_claim(message, context.new_id(), claimed_at))
        message = changed(message, started, context.now)
    ending = ev.SendUnconfirmed(
        **message.ref(), claim_id=message.claim_id, cap_day=cap_day, error=_MAY_HAVE_LEFT
    )
    return events + with_consequences(message, ending, context)


def decide_file_lost(message: Message, context: Context) -> list[ev.Event]:
    if message.status != "pending":
        return []
    failed = ev.SendFailed(**message.ref(), error=_FILE_LOST, error_code="media_unavailable")
    return with_consequences(message, failed, context)
