"""When a row would give its contact a text that they have from an earlier campaign."""

from datetime import UTC, datetime
from hashlib import blake2b
from unicodedata import normalize

from msgspec import Struct

from recado.domain.campaigns.placeholders import filled
from recado.domain.contacts.numbers import contact_of
from recado.domain.contents import Media
from recado.domain.messages.bulk_cancels import BulkCancels, bulk_cancel_reason
from recado.domain.messages.message import Message
from recado.domain.templates.template import Template

_WAITING = datetime.max.replace(tzinfo=UTC)


def digest_of(contact: str, text: str) -> bytes:
    """Of a template, `text` is its values."""
    message = f"{contact} {normalize('NFC', text)}"
    return blake2b(message.encode(errors="surrogatepass"), digest_size=16).digest()


class Repeats(Struct, frozen=True):
    """What a new campaign's rows are compared by. `today` is when the tenant's day began."""

    today: datetime
    template: Template | None
    # Only where the campaign has no text does its file tell it from another.
    media: Media | None
    bulk_cancels: BulkCancels

    def counts_from(self, meant_for: datetime | None) -> datetime:
        """A reminder whose time has passed would go now, though it may have left days ago."""
        return min(self.today, meant_for or self.today)

    def of_earlier(self, row: Message) -> tuple[bytes, datetime] | None:
        """Its digest and when it left, if it is like this campaign's and has left or will."""
        shared = row.shared_text.value if row.shared_text else None
        template = shared.template if shared else None
        if row.address is None or not self._is_alike(template, row.media):
            return None
        if row.status == "pending" and bulk_cancel_reason(row, self.bulk_cancels):
            return None
        left_at = _WAITING if row.is_open else row.sent_at or row.unconfirmed_since
        text = filled(template.joined_values, row.personal.values) if template else row.body
        return (digest_of(contact_of(row.address), text), left_at) if left_at else None

    def _is_alike(self, template: Template | None, media: Media | None) -> bool:
        if self.template or template:
            its = self.template
            return bool(its and template and its.is_named(template.name, template.language))
        if self.media is None:
            return True
        return media is not None and (media.upload_id, media.url) == (
            self.media.upload_id,
            self.media.url,
        )
