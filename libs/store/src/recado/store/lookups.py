"""What a use case can read besides a row by its id. Each lookup is a whole statement.

They use psql's variables, so after `\\set` one runs there as it stands. A batch joins all that it
needs into one round trip. It gives `:tenant`, and for a range, `:since`, `:arrival` and `:most`.
The other variables are the lookup's key, in the order in which they first appear.

Each is written for one index, which `tests/store/test_plans.py` checks. `(...) IS TRUE` hides a
test from the planner, and the collation "POSIX" is that of the lists' indexes. Both keep it from
taking the primary key, which looks as cheap while a tenant's messages are all of one kind.
"""

from collections.abc import Callable
from datetime import datetime
from typing import Generic, TypeVar

from recado.domain.messages.bulk_cancels import ScanOf
from recado.domain.messages.message import Message
from recado.domain.queues.summaries import CampaignSubQueue
from recado.store import message_columns as columns
from recado.store.tables import CAMPAIGN_SUB_QUEUES, MESSAGES, Table

T = TypeVar("T")
Key = tuple[str | None, ...]
# Where a row stands in its range: a time, and an arrival to break ties.
SortKey = tuple[datetime, int]
STAGES = ("open", "sent", "failed", "cancelled")


class Lookup:
    """It gives the values of one column, as texts."""

    def __init__(self, sql: str) -> None:
        self.sql = sql


class Range(Lookup, Generic[T]):
    """It gives the rows that share a key, in order.

    A transaction must also see the rows that it has changed itself, so the three functions say in
    Python what the statement says in SQL. With `chunked_by`, which is the statement's order, a read
    ends early where the rows are large.
    """

    def __init__(
        self,
        table: Table[T],
        sql: str,
        id_of: Callable[[T], str],
        key_of: Callable[[T], Key | None],
        sort_key_of: Callable[[T], SortKey],
        chunked_by: str | None = None,
    ) -> None:
        super().__init__(sql)
        self.table = table
        self.id_of = id_of
        self.key_of = key_of
        self.sort_key_of = sort_key_of
        self.chunked_by = chunked_by


def _messages(
    sql: str, key_of: Callable[[Message], Key], stage: str | None = None, *, in_chunks: bool = False
) -> Range[Message]:
    return Range(
        MESSAGES,
        sql.replace(":stage", f"'{stage}'"),
        lambda it: it.id,
        lambda it: key_of(it) if stage in (None, columns.stage_of(it)) else None,
        lambda it: (columns.sort_time(it), it.arrival),
        "sort_at, arrival" if in_chunks else None,
    )


_IN_SUB_QUEUE = """
    SELECT * FROM message
    WHERE tenant = :tenant AND account_id = :account_id AND sub_queue = :sub_queue
    AND (ready_at, arrival) >= (:since, :arrival) ORDER BY ready_at, arrival LIMIT :most
"""
_JOBS = """
    SELECT * FROM message WHERE tenant = :tenant COLLATE "POSIX" AND account_id = :account_id
    AND author = :author AND kind = :kind AND stage = :stage
    AND (sort_at, arrival) >= (:since, :arrival) ORDER BY sort_at, arrival LIMIT :most
"""
_ON_TICKET = """
    SELECT * FROM message
    WHERE tenant = :tenant COLLATE "POSIX" AND ticket_id = :ticket_id AND stage = :stage
    AND (sort_at, arrival) >= (:since, :arrival) ORDER BY sort_at, arrival LIMIT :most
"""
_IN_CAMPAIGN = """
    SELECT * FROM message
    WHERE campaign_id = :campaign_id AND stage = :stage AND (tenant = :tenant) IS TRUE
    AND (sort_at, arrival) >= (:since, :arrival) ORDER BY sort_at, arrival LIMIT :most
"""
_TO_CONTACT = """
    SELECT * FROM message WHERE contact = :contact AND stage = :stage AND (tenant = :tenant) IS TRUE
    AND (sort_at, arrival) >= (:since, :arrival) ORDER BY sort_at, arrival LIMIT :most
"""
_SENT_AS = """
    SELECT * FROM message
    WHERE account_id = :account_id AND gateway_id = :gateway_id AND (tenant = :tenant) IS TRUE
    AND (sort_at, arrival) >= (:since, :arrival) ORDER BY sort_at, arrival LIMIT :most
"""
_STEPPED_ASIDE = """
    SELECT * FROM message WHERE account_id = :account_id AND contact = :contact
    AND backoff = :backoff AND (tenant = :tenant) IS TRUE
    AND (sort_at, arrival) >= (:since, :arrival) ORDER BY sort_at, arrival LIMIT :most
"""
_UNCONFIRMED = """
    SELECT * FROM message WHERE account_id = :account_id AND contact = :contact
    AND unconfirmed_since IS NOT NULL AND (tenant = :tenant) IS TRUE
    AND (sort_at, arrival) >= (:since, :arrival) ORDER BY sort_at, arrival LIMIT :most
"""
_UNDER_CLAIM = """
    SELECT * FROM message WHERE unconfirmed_claim = :claim_id AND (tenant = :tenant) IS TRUE
    AND (sort_at, arrival) >= (:since, :arrival) ORDER BY sort_at, arrival LIMIT :most
"""
_OPEN_IN_SERIES = """
    SELECT * FROM message WHERE series_id = :series_id AND (tenant = :tenant) IS TRUE
    AND (sort_at, arrival) >= (:since, :arrival) ORDER BY sort_at, arrival LIMIT :most
"""
_OPEN_IN_SEQUENCE = """
    SELECT * FROM message WHERE sequence_id = :sequence_id AND (tenant = :tenant) IS TRUE
    AND (sort_at, arrival) >= (:since, :arrival) ORDER BY sort_at, arrival LIMIT :most
"""
_RECURRING = """
    SELECT * FROM message WHERE tenant = :tenant AND series_id IS NOT NULL AND stage = 'open'
    AND (sort_at, arrival) >= (:since, :arrival) ORDER BY sort_at, arrival LIMIT :most
"""
_IN_SUMMARY = """
    SELECT * FROM campaign_sub_queue
    WHERE tenant = :tenant AND account_id = :account_id AND summary = :summary
    AND (first, arrival) >= (:since, :arrival) ORDER BY first, arrival LIMIT :most
"""


def _in_sub_queue(chunked_by: str | None = None) -> Range[Message]:
    return Range(
        MESSAGES,
        _IN_SUB_QUEUE,
        lambda it: it.id,
        lambda it: (it.account_id, columns.sub_queue_id(it)),
        lambda it: (it.ready_at, it.arrival),
        chunked_by,
    )


def _by_stage(sql: str, key_of: Callable[[Message], Key]) -> dict[str, Range[Message]]:
    return {stage: _messages(sql, key_of, stage, in_chunks=True) for stage in STAGES}


def _backoff_key(message: Message) -> Key:
    return message.account_id, message.contact, columns.backoff_of(message)


IN_SUB_QUEUE = _in_sub_queue()
SENT_AS = _messages(_SENT_AS, lambda it: (it.account_id, it.gateway_id))
STEPPED_ASIDE = _messages(_STEPPED_ASIDE, _backoff_key)
UNCONFIRMED = _messages(
    _UNCONFIRMED,
    lambda it: (it.account_id, it.contact if columns.unconfirmed_since_of(it) else None),
)
UNCONFIRMED_UNDER_CLAIM = _messages(_UNDER_CLAIM, lambda it: (it.unconfirmed_claim_id,))
OPEN_IN_SERIES = _messages(_OPEN_IN_SERIES, lambda it: (columns.open_series(it),))
OPEN_IN_SEQUENCE = _messages(_OPEN_IN_SEQUENCE, lambda it: (columns.open_sequence(it),))
RECURRING = _messages(_RECURRING, lambda it: () if columns.open_series(it) else (None,))
IN_SUMMARY = Range[CampaignSubQueue](
    CAMPAIGN_SUB_QUEUES,
    _IN_SUMMARY,
    lambda it: it.sub_queue.key.id,
    lambda it: (it.account_id, it.summary_id),
    lambda it: it.sub_queue.bound,
)

# These are read with `Session.chunk`.
ALL_STEPPED_ASIDE = _messages(_STEPPED_ASIDE, _backoff_key, in_chunks=True)
TO_CONTACT = _by_stage(_TO_CONTACT, lambda it: (it.contact,))
ON_TICKET = _by_stage(_ON_TICKET, lambda it: (it.target.ticket_id,))
IN_CAMPAIGN = _by_stage(_IN_CAMPAIGN, lambda it: (it.campaign_id,))
JOBS = _by_stage(_JOBS, lambda it: (it.account_id, it.author, columns.job_kind(it)))
SCANS: dict[ScanOf, Range[Message]] = {
    "sub_queue": _in_sub_queue("ready_at, arrival"),
    "jobs": JOBS["open"],
    "campaign": IN_CAMPAIGN["open"],
    "ticket": ON_TICKET["open"],
    "contact": TO_CONTACT["open"],
}

ACCOUNTS_OF_OWNER = Lookup("SELECT id FROM binding WHERE tenant = :tenant AND owner = :owner")
ACCOUNTS_OF_MEMBER = Lookup("SELECT id FROM binding WHERE tenant = :tenant AND members ? :user")
ACCOUNTS_TRANSFERRED = Lookup(
    "SELECT id FROM binding WHERE tenant = :tenant AND transferred ? :user"
)
ENDPOINTS_OF_TENANT = Lookup("SELECT id FROM endpoint WHERE tenant = :tenant AND is_listed")
ACCOUNTS_OF_TENANT = Lookup("SELECT id FROM binding WHERE tenant = :tenant")
# The id is empty where the account is another tenant's.
ACCOUNT_OF_INSTANCE = Lookup(
    "SELECT CASE WHEN tenant = :tenant THEN id ELSE '' END FROM binding"
    " WHERE gateway = :gateway AND instance = :instance"
)
APPLIED_OFFSET = Lookup("SELECT applied FROM partition_progress WHERE source = :source")
APPLIED_OFFSET_OF_TENANT = Lookup(
    "SELECT applied FROM tenant_progress WHERE tenant = :tenant AND source = :source"
)
APPLIED_BEFORE = Lookup(
    "SELECT to_json(applied_before) #>> '{}' FROM commands_topic WHERE applied_before IS NOT NULL"
)
ANY_MESSAGE_TO_CONTACT = Lookup("SELECT id FROM message WHERE contact = :contact LIMIT 1")
# A chat is in this order by the time that it was due, so the last few are read.
LAST_SENT_TO_CONTACT = Lookup(
    "SELECT id FROM message WHERE contact = :contact AND stage = 'sent'"
    " AND (account_id = :account_id) IS TRUE AND sort_at <= :until::timestamptz"
    " ORDER BY sort_at DESC, arrival DESC LIMIT 8"
)
PAIRED_WITH_CONTACT = Lookup("SELECT id FROM contact_alias WHERE alias = :contact")
TICKETS_OF_CONTACT = Lookup("SELECT id FROM ticket WHERE contact = :contact ORDER BY created_at")
NEXT_EXPIRY = Lookup(
    "SELECT coalesce(to_json(expires_at) #>> '{}', '') FROM message"
    " WHERE campaign_id = :campaign_id AND stage = 'open' ORDER BY sort_at, arrival LIMIT 1"
)
OPEN_CAMPAIGNS = Lookup("SELECT count(*) FROM campaign WHERE tenant = :tenant AND is_open")
MEDIA_BYTES_STORED = Lookup("SELECT bytes FROM media_total WHERE tenant = :tenant")
_WITH_FILE = (
    "SELECT id FROM message WHERE upload_id = :upload_id"
    " AND (tenant = :tenant AND author = :author{}) IS TRUE LIMIT 1"
)
FILE_ON_ANY = Lookup(_WITH_FILE.format(""))
FILE_ON_TICKET = Lookup(_WITH_FILE.format(" AND NOT is_job AND stage = 'sent'"))
FILE_ON_ACCOUNT = Lookup(_WITH_FILE.format(" AND is_job AND account_id = :account_id"))
