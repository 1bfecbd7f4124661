"""Lines: the parts of an account's queue, each of them first in, first out."""

from datetime import datetime

from recado.contracts.words import Kind
from recado.domain.messages.message import MARKETING, Message
from recado.domain.stored import Stored, replace


class Line(Stored, frozen=True):
    """What is known of one line's pending messages without reading them.

    `first` and `arrival` are a lower bound on its head, which the claim tightens. `last` is an
    upper bound on when all of it is ready.
    """

    kind: Kind
    campaign_id: str | None
    waiting: int
    first: datetime
    arrival: int
    last: datetime
    has_follow_ups: bool = False
    # Only a campaign is paused by itself.
    paused: bool = False

    @property
    def needs_replies(self) -> bool:
        """Whether a STOP or a reply would keep its messages from leaving."""
        return self.has_follow_ups or self.kind in MARKETING

    @property
    def bound(self) -> tuple[datetime, int]:
        return self.first, self.arrival


def line_of(message: Message, *, paused: bool = False) -> Line:
    """The line that this message would make by itself."""
    ready, is_follow_up = message.ready_at, message.cancel_on_reply
    return Line(
        message.kind, message.campaign_id, 1, ready, message.arrival, ready, is_follow_up, paused
    )


def joined(line: Line | None, joining: Line) -> Line:
    if line is None or not line.waiting:
        return joining
    first, arrival = min(line.bound, joining.bound)
    waiting, last = line.waiting + joining.waiting, max(line.last, joining.last)
    return replace(line, waiting=waiting, first=first, arrival=arrival, last=last)
