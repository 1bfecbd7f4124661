"""What a use case can ask of the store besides a row by its key.

Each is a subquery over one row `q(value, at, number, most)`, so that a batch's questions of one
kind are a single lateral join. It returns one text column.
"""

from collections.abc import Callable
from datetime import datetime
from typing import Generic, TypeVar

from recado.contracts.limits import KIB
from recado.domain.campaign_lines import CampaignLine
from recado.domain.messages import Message
from recado.store import keys, tables
from recado.store.tables import Table

T = TypeVar("T")
Place = tuple[datetime, int]

# A chunk ends with the row that takes it past this size.
CHUNK_BYTES = 256 * KIB


class Question:
    def __init__(self, sql: str) -> None:
        self.sql = sql


class Scope(Question, Generic[T]):
    """The rows that share a key, in order. `key_of` and `place_of` mirror its index."""

    def __init__(
        self,
        table: Table[T],
        sql: str,
        id_of: Callable[[T], str],
        key_of: Callable[[T], str | None],
        place_of: Callable[[T], Place],
    ) -> None:
        super().__init__(sql)
        self.table = table
        self.id_of = id_of
        self.key_of = key_of
        self.place_of = place_of


def _messages(
    column: str,
    key_of: Callable[[Message], str | None],
    *,
    stage: str | None = None,
    by_ready_time: bool = False,
    in_chunks: bool = False,
) -> Scope[Message]:
    """In chunks, the rows beyond `CHUNK_BYTES` come as nulls, which says that more follow."""
    time = "ready_at" if by_ready_time else "sort_at"
    in_stage = f"AND stage = '{stage}'" if stage else ""
    text = "state"
    if in_chunks:
        size = f"sum(octet_length(state)) OVER (ORDER BY {time}, arrival ROWS UNBOUNDED PRECEDING)"
        text = f"CASE WHEN {size} - octet_length(state) < {CHUNK_BYTES} THEN state END"

    def key_in_stage(message: Message) -> str | None:
        return key_of(message) if tables.stage_of(message) == stage else None

    def place_of(message: Message) -> Place:
        return message.ready_at if by_ready_time else tables.sort_time(message), message.arrival

    return Scope(
        tables.MESSAGES,
        f"SELECT {text} FROM message WHERE {column} = q.value {in_stage}"
        f" AND ({time}, arrival) >= (q.at, q.number) ORDER BY {time}, arrival LIMIT q.most",
        lambda message: message.id,
        key_in_stage if stage else key_of,
        place_of,
    )


LINE = _messages("line_key", tables.line_key, by_ready_time=True)
BY_GATEWAY_ID = _messages("gateway_key", tables.gateway_key)
IN_BACKOFF = _messages("backoff_key", tables.backoff_key)
IN_SERIES = _messages("series_key", tables.series_key)
IN_DOUBT = _messages("doubt_key", tables.doubt_key)

# These are read with `Session.chunk`.
FAILED_IN_GROUP = _messages("group_key", tables.group_key, stage="failed", in_chunks=True)
ALL_IN_BACKOFF = _messages("backoff_key", tables.backoff_key, in_chunks=True)
# By the names that stored fences know their scans by.
FENCE_SCOPES = {
    "line": _messages("line_key", tables.line_key, by_ready_time=True, in_chunks=True),
    "list": _messages("list_key", tables.list_key, stage="open", in_chunks=True),
    "group": _messages("group_key", tables.group_key, stage="open", in_chunks=True),
    "contact": _messages("contact_key", lambda it: it.contact, stage="open", in_chunks=True),
}

LINES_IN_SUMMARY = Scope[CampaignLine](
    tables.CAMPAIGN_LINES,
    "SELECT state FROM campaign_line WHERE summary_key = q.value"
    " AND (first, arrival) >= (q.at, q.number) ORDER BY first, arrival LIMIT q.most",
    lambda it: keys.line(it.account_id, it.name),
    tables.summary_key,
    lambda it: (it.line.first, it.line.arrival),
)

ACCOUNT_KEYS_OF_OWNER = Question("SELECT key FROM binding WHERE owner_key = q.value")
ACCOUNT_KEYS_OF_TENANT = Question(
    "SELECT key FROM binding WHERE key >= q.value AND key < left(q.value, -1) || '0'"
)
ACCOUNT_KEY_OF_INSTANCE = Question("SELECT key FROM binding WHERE instance = q.value")
APPLIED_OFFSET = Question("SELECT applied::text FROM command_progress WHERE source = q.value")
ANY_MESSAGE_TO_CONTACT = Question("SELECT key FROM message WHERE contact_key = q.value LIMIT 1")
APPLIED_OFFSET_OF_TENANT = Question("SELECT applied::text FROM tenant_progress WHERE key = q.value")
NEXT_EXPIRY_IN_GROUP = Question(
    "SELECT coalesce(state::json ->> 'expires_at', '') FROM ("
    "SELECT state FROM message WHERE group_key = q.value AND stage = 'open'"
    " ORDER BY sort_at, arrival LIMIT 1) head"
)
OPEN_CAMPAIGNS = Question("SELECT count(*)::text FROM campaign WHERE open_key = q.value")
MEDIA_BYTES_STORED = Question("SELECT bytes::text FROM media_total WHERE key = q.value")
