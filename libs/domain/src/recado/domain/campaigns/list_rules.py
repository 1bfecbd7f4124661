"""What a campaign's list is read against."""

from msgspec import Struct

from recado.domain.campaigns.placeholders import MessageText
from recado.domain.campaigns.row_times import RowTiming
from recado.domain.campaigns.text_limit import TextLimit


class ListRules(Struct, frozen=True):
    """`country` is where its numbers are dialled."""

    text: MessageText
    country: str | None
    limit: TextLimit
    timing: RowTiming | None = None
