"""The working state of a tenant and of the installation, which no event records."""

from datetime import datetime

from msgspec import Struct, field

from recado.domain.messages.bulk_cancels import BulkCancels
from recado.domain.messages.cancels_by_hand import CancelsByHand
from recado.domain.stored import Stored


class Tenant(Stored, frozen=True):
    bulk_cancels: BulkCancels = ()
    # When the latest broad bulk cancel began.
    last_bulk_cancel_at: datetime | None = None
    cancels_by_hand: CancelsByHand = field(default_factory=dict)
    held_by_operator: bool = False
    accounts_held_by_operator: tuple[str, ...] = ()


class Installation(Struct, frozen=True, gc=False):
    contact_key: bytes
    held_by_operator: bool
    # It is false from a restart, a failover or a restore until the database is known to be whole.
    is_checked: bool = True
    # The database has gone back further than the events topic reaches.
    awaits_operator: bool = False
    # The gateway's history of the last moments is unread, so a due message may have left already.
    is_unread: bool = False
    # Frames are numbered from here. Each recovery raises it, so it also tells one from the next.
    first_seq: int = 0
