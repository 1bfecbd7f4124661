"""The most text that one campaign may come to."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from recado.contracts.limits import CAMPAIGN_TEXT_CHARACTERS
from recado.domain.campaigns.placeholders import MessageText
from recado.domain.campaigns.recipients import Recipient, Rejected
from recado.domain.refusal import Refusal

# Checking more rows than this takes too long for a refusal that should come at once.
_ROWS_COUNTED_EXACTLY = 2000


class TextLimit(Struct, frozen=True):
    """`left_today` is what the tenant's quota still allows, and `over_quota` its refusal."""

    left_today: int
    over_quota: Refusal

    def check(self, characters: int) -> None:
        if characters > CAMPAIGN_TEXT_CHARACTERS:
            raise Refusal(
                "tooLarge",
                f"The campaign's messages come to over {CAMPAIGN_TEXT_CHARACTERS:,} "
                "characters. Shorten the message or split the list.",
                "tooMuchText",
                field="message",
                most=CAMPAIGN_TEXT_CHARACTERS,
            )
        if characters > self.left_today:
            raise self.over_quota

    def applied_to(
        self, rows: Iterable[Recipient | Rejected], message: MessageText, at_least: int
    ) -> Iterator[Recipient | Rejected]:
        """A long list is first measured by its number of rows, as if all would be accepted."""
        if at_least > _ROWS_COUNTED_EXACTLY:
            self.check(at_least * message.literal_length)
        characters = 0
        for row in rows:
            if isinstance(row, Recipient):
                characters += len(row.text)
                self.check(characters)
            yield row
