"""What a use case can ask of the store besides a row by its id.

Each is a subquery over one row `q(tenant, a, b, c, at, number, most)`, so that a batch's questions
of one kind are a single lateral join. It selects the three columns of `Table.whole`.
"""

from collections.abc import Callable
from datetime import datetime
from typing import Generic, TypeVar

from recado.contracts.limits import KIB
from recado.domain.messages.message import Message
from recado.domain.queues.summaries import CampaignLine
from recado.store import indexes, tables
from recado.store.indexes import Index, Key
from recado.store.tables import CAMPAIGN_LINES, MESSAGES, WHOLE_BYTES, Table

T = TypeVar("T")
SortKey = tuple[datetime, int]

# A chunk ends with the row that takes it past this size.
CHUNK_BYTES = 256 * KIB
STAGES = ("open", "sent", "failed", "cancelled")


class Lookup:
    def __init__(self, sql: str) -> None:
        self.sql = sql


class Range(Lookup, Generic[T]):
    """The rows that share a key, in order. `key_of` and `sort_key_of` mirror its index."""

    def __init__(
        self,
        table: Table[T],
        sql: str,
        id_of: Callable[[T], str],
        key_of: Callable[[T], Key | None],
        sort_key_of: Callable[[T], SortKey],
    ) -> None:
        super().__init__(sql)
        self.table = table
        self.id_of = id_of
        self.key_of = key_of
        self.sort_key_of = sort_key_of


def _messages(index: Index, *, stage: str | None = None, in_chunks: bool = False) -> Range[Message]:
    """In chunks, the rows beyond `CHUNK_BYTES` come as nulls, which says that more follow."""
    by_ready_time = index is indexes.BY_LINE
    time = "ready_at" if by_ready_time else "sort_at"
    rows = f"""
        FROM message WHERE {index.condition} {f"AND stage = '{stage}'" if stage else ""}
        AND ({time}, arrival) >= (q.at, q.number) ORDER BY {time}, arrival LIMIT q.most
    """
    sql = f"SELECT {MESSAGES.whole} {rows}"
    if in_chunks:
        sql = f"""
            SELECT CASE WHEN fits THEN state END, CASE WHEN fits THEN content END,
                   CASE WHEN fits THEN template END
            FROM (
                SELECT *, sum(size) OVER (ORDER BY {time}, arrival ROWS UNBOUNDED PRECEDING)
                    - size < {CHUNK_BYTES} AS fits
                FROM (SELECT {time}, arrival, {MESSAGES.whole} {rows}) whole,
                    LATERAL (SELECT {WHOLE_BYTES}) sized(size)
            ) chunk
        """

    def key_in_stage(message: Message) -> Key | None:
        return index.key_of(message) if tables.stage_of(message) == stage else None

    def sort_key_of(message: Message) -> SortKey:
        return message.ready_at if by_ready_time else tables.sort_time(message), message.arrival

    return Range(
        MESSAGES, sql, lambda it: it.id, key_in_stage if stage else index.key_of, sort_key_of
    )


def _texts(sql: str) -> Lookup:
    return Lookup(f"SELECT NULL::bytea, answer::text, NULL::text FROM ({sql}) answers(answer)")


LINE = _messages(indexes.BY_LINE)
BY_GATEWAY_ID = _messages(indexes.BY_GATEWAY_ID)
IN_BACKOFF = _messages(indexes.BY_BACKOFF)
RECURRING = _messages(indexes.RECURRING, stage="open")
OPEN_IN_SERIES = _messages(indexes.BY_SERIES)
UNCONFIRMED = _messages(indexes.BY_DOUBT)

# These are read with `Session.chunk`.
FAILED_IN_CAMPAIGN = _messages(indexes.BY_CAMPAIGN, stage="failed", in_chunks=True)
ALL_IN_BACKOFF = _messages(indexes.BY_BACKOFF, in_chunks=True)
TO_CONTACT = {it: _messages(indexes.BY_CONTACT, stage=it, in_chunks=True) for it in STAGES}
ON_TICKET = {it: _messages(indexes.BY_TICKET, stage=it, in_chunks=True) for it in STAGES}
# By the names that stored fences know their scans by.
SCANS = {
    "line": _messages(indexes.BY_LINE, in_chunks=True),
    "jobs": _messages(indexes.JOBS, stage="open", in_chunks=True),
    "campaign": _messages(indexes.BY_CAMPAIGN, stage="open", in_chunks=True),
    "ticket": ON_TICKET["open"],
    "contact": TO_CONTACT["open"],
}

LINES_IN_SUMMARY = Range[CampaignLine](
    CAMPAIGN_LINES,
    f"""
    SELECT {CAMPAIGN_LINES.whole} FROM campaign_line
    WHERE tenant = q.tenant AND account_id = q.a AND summary = q.b
    AND (first, arrival) >= (q.at, q.number) ORDER BY first, arrival LIMIT q.most
    """,
    lambda it: it.name,
    lambda it: (it.account_id, tables.summary_of(it)),
    lambda it: it.line.bound,
)

ACCOUNTS_OF_OWNER = _texts("SELECT id FROM binding WHERE tenant = q.tenant AND owner = q.a")
ACCOUNTS_OF_TENANT = _texts("SELECT id FROM binding WHERE tenant = q.tenant")
# The id is empty where the account is another tenant's.
ACCOUNT_OF_INSTANCE = _texts(
    "SELECT CASE WHEN tenant = q.tenant THEN id ELSE '' END FROM binding WHERE instance = q.a"
)
APPLIED_OFFSET = _texts("SELECT applied FROM partition_progress WHERE source = q.a")
APPLIED_OFFSET_OF_TENANT = _texts(
    "SELECT applied FROM tenant_progress WHERE tenant = q.tenant AND source = q.a"
)
ANY_MESSAGE_TO_CONTACT = _texts("SELECT id FROM message WHERE contact = q.a LIMIT 1")
PAIRED_WITH_CONTACT = _texts("SELECT id FROM contact_alias WHERE alias = q.a")
TICKETS_OF_CONTACT = _texts("SELECT id FROM ticket WHERE contact = q.a ORDER BY created_at")
NEXT_EXPIRY_IN_CAMPAIGN = _texts(
    "SELECT coalesce(to_json(expires_at) #>> '{}', '') FROM message"
    " WHERE campaign_id = q.a AND stage = 'open' ORDER BY sort_at, arrival LIMIT 1"
)
OPEN_CAMPAIGNS = _texts("SELECT count(*) FROM campaign WHERE tenant = q.tenant AND is_open")
MEDIA_BYTES_STORED = _texts("SELECT bytes FROM media_total WHERE tenant = q.tenant")
