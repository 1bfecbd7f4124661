"""How many messages each account has sent on each day. Erasure and retention leave these."""

from datetime import date, datetime

from recado.domain.messages.message import Message
from recado.domain.queues.windows import local_day
from recado.domain.stored import Stored, replace


class DailyUsage(Stored, frozen=True):
    sent: int = 0
    failed: int = 0
    delivered: int = 0
    read: int = 0
    replied: int = 0


def usage_id(day: date, account_id: str) -> str:
    """The day comes first, so that the ids of a month are one range."""
    return f"{day.isoformat()}/{account_id}"


def with_day_counted(old: Message, new: Message, zone: str, at: datetime) -> Message:
    """A message counts once, by its present status, on the day when it came to have that."""
    if new.status == old.status or new.account_id is None:
        return new
    day = local_day(zone, at) if new.status in ("sent", "failed") else None
    return new if day == new.counted_on else replace(new, counted_on=day)


def counted(usage: DailyUsage | None, message: Message, times: int) -> DailyUsage:
    usage = usage or DailyUsage()
    return replace(
        usage,
        sent=usage.sent + times * (message.status == "sent"),
        failed=usage.failed + times * (message.status == "failed"),
        delivered=usage.delivered + times * (message.delivered_at is not None),
        read=usage.read + times * (message.read_at is not None),
        replied=usage.replied + times * (message.replied_at is not None),
    )
