"""The working state of a tenant and of the installation, which no event records."""

from datetime import datetime

from msgspec import Struct

from recado.domain.messages.bulk_cancels import BulkCancels
from recado.domain.stored import Stored


class Tenant(Stored, frozen=True):
    bulk_cancels: BulkCancels = ()
    # When the latest broad bulk cancel began.
    last_bulk_cancel_at: datetime | None = None
    # When the latest one began that a person asked for, which leaves no other trace to go by.
    last_cancel_by_hand_at: datetime | None = None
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
