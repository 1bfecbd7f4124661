"""The keyed tables. A row has a tenant, an id and a state, and columns that only serve queries."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar
from zlib import crc32

from msgspec import Raw, field

from recado.contracts.errors import ErrorCode
from recado.contracts.gateways import DEFAULT_GATEWAY
from recado.contracts.reasons import Params, Reason
from recado.domain.accounts.account import Account
from recado.domain.accounts.notifications import Notification
from recado.domain.campaigns.campaign import Campaign
from recado.domain.contacts.contact import Alias, Erasure, OptOut
from recado.domain.contacts.replies import Replies
from recado.domain.counts import Counts
from recado.domain.endpoints.endpoint import Endpoint
from recado.domain.gateway import Instance
from recado.domain.media.library import KeptMedia
from recado.domain.media.media_files import Download
from recado.domain.messages.message import Message
from recado.domain.queues.summaries import CampaignSubQueue
from recado.domain.stored import Stored
from recado.domain.tenants.directory import PostedMessage, Ticket, User
from recado.domain.tenants.quotas import TextTaken
from recado.domain.tenants.settings import TenantSettings
from recado.domain.tenants.tenant import Tenant
from recado.domain.tenants.usage import DailyUsage
from recado.store import message_columns
from recado.store.codec import Codec, fill

T = TypeVar("T")
TEXT, TIME, NUMBER, FLAG = "text", "timestamptz", "bigint", "boolean"
# Whoever starts a bulk cancel normally finishes it. The dispatcher steps in after this long.
_BULK_CANCEL_RESCUE = timedelta(seconds=1)


class Binding(Stored, frozen=True):
    """The part of an account that it is looked up by, apart from the row that each send writes."""

    instance: str
    owner: str
    removed: bool
    members: tuple[str, ...] = ()
    former_owners: tuple[str, ...] = ()
    gateway: str = DEFAULT_GATEWAY

    @property
    def place(self) -> Instance | None:
        return None if self.removed else Instance(self.gateway, self.instance)


class Answer(Stored, frozen=True):
    """What a request or command got, kept so that its repeat does nothing more."""

    keep_until: datetime
    fingerprint: str = ""
    data: Raw = Raw(b"null")
    refusal: tuple[ErrorCode, str] | None = None
    reason: Reason | None = None
    params: Params = field(default_factory=dict)
    # A campaign's rejected rows may be many, so they are in answers of their own, by these keys.
    rejected_rows: tuple[str, ...] = ()
    # An erasure finds personal data by these: `data` is a message's record, or has a list's rows.
    message_id: str | None = None
    has_rows: bool = False


class Table(Generic[T]):
    """`index` gives the values of `columns` from the state and the present time.

    The columns `content` and `shared_text` have the ids of the state's contents of those names.
    `leased` names the columns that only say when work is due, which a replay need not match.
    """

    def __init__(
        self,
        name: str,
        shape: type[T],
        columns: dict[str, str] | None = None,
        index: Callable[[T, datetime], tuple[Any, ...]] = lambda *_: (),
        *,
        leased: tuple[str, ...] = (),
        binary: bool = False,
    ) -> None:
        self.name = name
        self.codec = Codec(shape, binary=binary)
        self.columns = {"state": "bytea", "tenant": TEXT, "id": TEXT, **(columns or {})}
        self.index = index
        self.leased = leased
        # What a query selects for `decode`.
        self.whole = "state, " + ", ".join(
            f"(SELECT data FROM content WHERE content.id = {name}.{column}) AS {column}"
            if column in self.columns
            else f"NULL::text AS {column}"
            for column in ("content", "shared_text")
        )

    def decode(self, state: bytes, content: str | None = None, shared_text: str | None = None) -> T:
        row = self.codec.decode(state)
        for name, data in (("content", content), ("shared_text", shared_text)):
            if data is not None:
                fill(getattr(row, name), data)
        return row


# The size of what `Table.whole` selects. Postgres knows it without reading a large value.
WHOLE_BYTES = (
    "coalesce(octet_length(state), 0) + coalesce(octet_length(content), 0)"
    " + coalesce(octet_length(shared_text), 0)"
)


def counts_of_author(author: str) -> str:
    return f"author/{author}"


def counts_of_ticket(ticket_id: str) -> str:
    return f"ticket/{ticket_id}"


def _index_account(account: Account, _: datetime) -> tuple[Any, ...]:
    due_at = min((it.first for it in account.sub_queues if not it.is_held), default=None)
    pause_reason = None if account.removed else account.pause_reason
    timers = due_at, account.offer_at, account.timer_at
    return account.gateway, account.instance, pause_reason, bool(account.sub_queues), *timers


def _index_campaign(it: Campaign, _: datetime) -> tuple[Any, ...]:
    is_open = it.counts.open > 0 and not it.cancelled
    return it.content.id, it.account_id, it.author, it.created_at, is_open, it.paused_until


def _index_binding(binding: Binding, now: datetime) -> tuple[Any, ...]:
    # Those who were party to a transfer are found after a removal too, for its history.
    transferred = (binding.owner, *binding.former_owners) if binding.former_owners else None
    if binding.removed:
        return None, None, None, None, transferred, None, now
    users = binding.owner, binding.members or None, transferred
    return binding.gateway, binding.instance, *users, crc32(binding.instance.encode()), now


def _index_opt_out(it: OptOut, _: datetime) -> tuple[Any, ...]:
    return (
        it.content.id,
        not (it.lifted or it.alias_of),
        message_columns.digits_of(it.address),
        it.created_at,
    )


# The id of a tenant's own rows is empty.
TENANTS = Table(
    "tenant",
    Tenant,
    {"has_holds": FLAG, "timer_at": TIME},
    lambda it, now: (
        it.held_by_operator or bool(it.accounts_held_by_operator),
        now + _BULK_CANCEL_RESCUE if it.bulk_cancels else None,
    ),
)
TEXT_TAKEN = Table("text_taken", TextTaken)
# The id of a row in these two is a contact's.
ALIASES = Table(
    "contact_alias", Alias, {"alias": TEXT, "seen_at": TIME}, lambda it, now: (it.contact, now)
)
REPLIES = Table("reply", Replies, {"seen_at": TIME}, lambda _, now: (now,))
MEDIA = Table("media", KeptMedia, {"upload_id": TEXT}, lambda it, _: (it.media.upload_id,))
# The bytes are apart, and `downloads.py` writes them.
DOWNLOADS = Table(
    "download",
    Download,
    {"campaign_id": TEXT, "keep_until": TIME},
    lambda it, _: (it.campaign_id, it.keep_until),
)
ANSWERS = Table(
    "answer",
    Answer,
    {"keep_until": TIME, "message_id": TEXT, "has_rows": FLAG},
    lambda it, _: (it.keep_until, it.message_id, it.has_rows),
)

MESSAGES = Table(
    "message",
    Message,
    message_columns.TYPES,
    message_columns.values_of,
    leased=("timer_at", "lookup_at"),
    binary=True,
)
ACCOUNTS = Table(
    "account",
    Account,
    {
        "gateway": TEXT,
        "instance": TEXT,
        "pause_reason": TEXT,
        "has_queue": FLAG,
        "due_at": TIME,
        "offer_at": TIME,
        "timer_at": TIME,
    },
    _index_account,
    leased=("due_at", "offer_at", "timer_at"),
)
BINDINGS = Table(
    "binding",
    Binding,
    {
        "gateway": TEXT,
        "instance": TEXT,
        "owner": TEXT,
        "members": "jsonb",
        "transferred": "jsonb",
        "phase": NUMBER,
        "changed_at": TIME,
    },
    _index_binding,
    leased=("changed_at",),
)
CAMPAIGNS = Table(
    "campaign",
    Campaign,
    {
        "content": NUMBER,
        "account_id": TEXT,
        "author": TEXT,
        "created_at": TIME,
        "is_open": FLAG,
        "timer_at": TIME,
    },
    _index_campaign,
    leased=("timer_at",),
)
# A row's id is the one that its messages have as `sub_queue`.
CAMPAIGN_SUB_QUEUES = Table(
    "campaign_sub_queue",
    CampaignSubQueue,
    {"account_id": TEXT, "summary": TEXT, "first": TIME, "arrival": NUMBER},
    lambda it, _: (it.account_id, it.summary_id, *it.sub_queue.bound),
    leased=("first", "arrival"),
)
# Scheduled messages by status, for each author and each ticket.
SCHEDULED_COUNTS = Table("scheduled_counts", Counts)
TICKET_MESSAGES = Table(
    "ticket_message",
    PostedMessage,
    {"content": NUMBER, "ticket_id": TEXT, "created_at": TIME, "arrival": NUMBER},
    lambda it, _: (it.content.id, it.ticket_id, it.message.created_at, it.arrival),
)
# The id of a row in these two is a contact's.
OPT_OUTS = Table(
    "opt_out",
    OptOut,
    {"content": NUMBER, "is_listed": FLAG, "number": TEXT, "created_at": TIME},
    _index_opt_out,
)
ERASURES = Table("erasure", Erasure)
NOTIFICATIONS = Table(
    "notification",
    Notification,
    {"user_id": TEXT, "created_at": TIME},
    lambda it, _: (it.user, it.created_at),
)
SETTINGS = Table(
    "settings", TenantSettings, {"retention_days": "float8"}, lambda it, _: (it.retention_days,)
)
USERS = Table("app_user", User, {"content": NUMBER}, lambda it, _: (it.content.id,))
TICKETS = Table(
    "ticket",
    Ticket,
    {"content": NUMBER, "contact": TEXT, "is_listed": FLAG, "created_at": TIME},
    lambda it, _: (it.content.id, it.contact, not it.deleted, it.created_at),
)
DAILY_USAGE = Table("daily_usage", DailyUsage)
ENDPOINTS = Table(
    "endpoint",
    Endpoint,
    {"is_listed": FLAG, "is_on": FLAG},
    lambda it, _: (not it.deleted, it.is_on),
)

# The tables that the log decides.
PROJECTIONS: tuple[Table[Any], ...] = (
    *(MESSAGES, ACCOUNTS, BINDINGS, CAMPAIGNS, CAMPAIGN_SUB_QUEUES, SCHEDULED_COUNTS),
    *(TICKET_MESSAGES, OPT_OUTS, ERASURES, NOTIFICATIONS, SETTINGS, USERS, TICKETS),
    *(DAILY_USAGE, ENDPOINTS),
)
# All that have rows of a tenant. An erasure takes the outbox last, since the relay would wait for a
# row of it that is being deleted.
TENANTS_TABLES = (
    *("log", "log_start", "checkpoint", "content", *(table.name for table in PROJECTIONS)),
    *("tenant", "text_taken", "contact_alias", "reply", "notification_read", "tenant_progress"),
    *("endpoint_progress", "endpoint_retry", "endpoint_attempt"),
    *("file_part", "upload", "media", "download", "media_total", "rejected_row"),
    *("answer", "frame", "outbox"),
)
