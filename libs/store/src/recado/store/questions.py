"""What a use case can ask of the store besides a row by its key.

Each is a subquery over one row `q(value, at, number, most)`, so that a batch's questions of one
kind are a single lateral join. It returns one text column.
"""

from collections.abc import Callable
from datetime import datetime

from recado.domain.messages import Message
from recado.store import tables


class Question:
    def __init__(self, sql: str) -> None:
        self.sql = sql


class Scope(Question):
    """The messages that share a key, in order. `key_of` and `place_of` mirror its index."""

    def __init__(
        self,
        column: str,
        key_of: Callable[[Message], str | None],
        *,
        stage: str | None = None,
        by_ready_time: bool = False,
    ) -> None:
        time = "ready_at" if by_ready_time else "sort_at"
        in_stage = f"AND stage = '{stage}'" if stage else ""
        super().__init__(
            f"SELECT state FROM message WHERE {column} = q.value {in_stage}"
            f" AND ({time}, arrival) >= (q.at, q.number) ORDER BY {time}, arrival LIMIT q.most"
        )
        self._key_of = key_of
        self._stage = stage
        self._by_ready_time = by_ready_time

    def key_of(self, message: Message) -> str | None:
        if self._stage is not None and tables.stage_of(message) != self._stage:
            return None
        return self._key_of(message)

    def place_of(self, message: Message) -> tuple[datetime, int]:
        time = message.ready_at if self._by_ready_time else tables.sort_time(message)
        return time, message.arrival

    def place_after(self, message: Message) -> tuple[datetime, int]:
        """Where a selection goes on from once it has dealt with this message."""
        time, arrival = self.place_of(message)
        return time, arrival + 1


LINE = Scope("line_key", tables.line_key, by_ready_time=True)
OPEN_IN_LIST = Scope("list_key", tables.list_key, stage="open")
OPEN_IN_GROUP = Scope("group_key", tables.group_key, stage="open")
FAILED_IN_GROUP = Scope("group_key", tables.group_key, stage="failed")
OPEN_FOR_CONTACT = Scope("contact_key", lambda message: message.contact, stage="open")
BY_GATEWAY_ID = Scope("gateway_key", tables.gateway_key)
IN_BACKOFF = Scope("backoff_key", tables.backoff_key)
IN_SERIES = Scope("series_key", tables.series_key)
IN_DOUBT = Scope("doubt_key", tables.doubt_key)

# The names that stored fences know their scans by.
FENCE_SCOPES = {
    "line": LINE,
    "list": OPEN_IN_LIST,
    "group": OPEN_IN_GROUP,
    "contact": OPEN_FOR_CONTACT,
}

ACCOUNT_KEYS_OF_OWNER = Question("SELECT key FROM binding WHERE owner_key = q.value")
ACCOUNT_KEYS_OF_TENANT = Question(
    "SELECT key FROM binding WHERE key >= q.value AND key < left(q.value, -1) || '0'"
)
ACCOUNT_KEY_OF_INSTANCE = Question("SELECT key FROM binding WHERE instance = q.value")
APPLIED_OFFSET = Question("SELECT applied::text FROM command_progress WHERE source = q.value")
ANY_MESSAGE_TO_CONTACT = Question("SELECT key FROM message WHERE contact_key = q.value LIMIT 1")
