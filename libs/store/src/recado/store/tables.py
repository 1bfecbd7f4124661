"""The keyed tables. A row is its state as JSON, plus columns that only serve indexes."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar
from zlib import crc32

from msgspec import Raw, Struct

from recado.contracts.directory import UserInput
from recado.contracts.errors import ErrorCode
from recado.contracts.reasons import Params, Reason
from recado.domain.accounts import Account
from recado.domain.campaign_lines import CampaignLine, slot_of
from recado.domain.campaigns import Campaign
from recado.domain.counts import Counts
from recado.domain.directory import OptOut, Posted, Tenant, Ticket
from recado.domain.media_files import Download
from recado.domain.messages import Message
from recado.domain.notifications import Notice
from recado.domain.quotas import TextTaken
from recado.domain.replies import Replies
from recado.store import keys
from recado.store.codec import decoder

T = TypeVar("T")
TEXT, TIME, NUMBER = "text", "timestamptz", "bigint"
# Whoever put up a fence normally takes it down; the dispatcher steps in after this long.
_FENCE_RESCUE = timedelta(seconds=1)
_FIRST_LOOKUP = timedelta(seconds=1)


class Binding(Struct, frozen=True):
    """The part of an account that it is looked up by, apart from the row that each send writes."""

    instance: str
    owner: str
    removed: bool


class Answer(Struct, frozen=True, omit_defaults=True):
    """What a request or command got, kept so that its repeat does nothing more."""

    keep_until: datetime
    fingerprint: str = ""
    data: Raw = Raw(b"null")
    refusal: tuple[ErrorCode, str] | None = None
    reason: Reason | None = None
    params: Params = {}
    # A campaign's rejected rows may be many, so they are in answers of their own, by these keys.
    rejected_rows: tuple[str, ...] = ()


class Table(Generic[T]):
    """`index` gives the values of `columns` from the tenant's key prefix, the state and now.

    `leased` names the columns that only say when work is due, which a replay need not match.
    """

    def __init__(
        self,
        name: str,
        shape: type[T],
        columns: dict[str, str] | None = None,
        index: Callable[[str, T, datetime], tuple[Any, ...]] = lambda *_: (),
        *,
        leased: tuple[str, ...] = (),
    ) -> None:
        self.name = name
        self.decode = decoder(shape)
        self.columns = {"key": TEXT, "state": TEXT, **(columns or {})}
        self.index = index
        self.leased = leased


def stage_of(message: Message) -> str:
    """A claim leaves the stage, and so every index, as it was."""
    return "open" if message.is_open else message.status


def line_key(message: Message) -> str | None:
    if message.account_id is None or not message.is_open:
        return None
    return keys.line(message.account_id, message.line)


def list_key(message: Message) -> str:
    if message.post is None and message.account_id is not None:
        return keys.jobs(message.account_id, message.kind, message.author)
    return keys.authored(message.author)


def group_key(message: Message) -> str | None:
    if message.post is not None:
        return keys.ticket(message.post.ticket_id)
    return message.campaign_id and keys.campaign(message.campaign_id)


def backoff_key(message: Message) -> str | None:
    """One key has a contact's messages that others wait for, and another has those others."""
    if message.retry_at is None or not message.is_open:
        return None
    is_waited_for = message.error is not None or message.deferred_for == "fetching_media"
    key_of = keys.within if is_waited_for else keys.behind
    return key_of(message.account_id or "", message.contact or "")


def series_key(message: Message) -> str | None:
    return keys.SERIES if message.series is not None and message.is_open else None


def gateway_key(message: Message) -> str | None:
    return message.gateway_id and keys.within(message.account_id or "", message.gateway_id)


def doubt_key(message: Message) -> str | None:
    if message.doubted_claim_id is None or message.status == "cancelled":
        return None
    return keys.within(message.account_id or "", message.contact or "")


def sort_time(message: Message) -> datetime:
    """Scheduled messages and waiting jobs are listed by their time; other jobs by their end."""
    if message.post is not None or message.is_open:
        return message.due_at
    return message.sent_at or message.updated_at


def _index_message(prefix: str, message: Message, _: datetime) -> tuple[Any, ...]:
    line, group, gateway = line_key(message), group_key(message), gateway_key(message)
    backoff, doubt = backoff_key(message), doubt_key(message)
    upload, series = message.media and message.media.upload_id, series_key(message)
    return (
        stage_of(message),
        message.arrival,
        message.ready_at,
        sort_time(message),
        line and prefix + line,
        prefix + list_key(message),
        group and prefix + group,
        message.contact and prefix + message.contact,
        gateway and prefix + gateway,
        backoff and prefix + backoff,
        doubt and prefix + doubt,
        upload and prefix + upload,
        series and prefix + series,
        message.timer_at,
        doubt and message.updated_at + _FIRST_LOOKUP,
    )


def _index_account(_: str, account: Account, now: datetime) -> tuple[Any, ...]:
    due_at = None
    for line in account.lines.values():
        if not line.paused:
            due_at = line.first if due_at is None else min(due_at, line.first)
    return account.instance, account.pause_reason, due_at, account.offer_at, account.timer_at


def summary_key(it: CampaignLine) -> str | None:
    return keys.line(it.account_id, slot_of(it.name, it.line)) if it.line.waiting else None


def _index_campaign_line(prefix: str, it: CampaignLine, _: datetime) -> tuple[Any, ...]:
    summary = summary_key(it)
    return summary and prefix + summary, it.line.first, it.line.arrival


def _index_campaign(prefix: str, it: Campaign, _: datetime) -> tuple[Any, ...]:
    is_open = it.counts.open and not it.cancelled
    return (
        prefix + keys.within(it.account_id, it.author),
        it.created_at,
        prefix if is_open else None,
    )


def _index_binding(prefix: str, binding: Binding, now: datetime) -> tuple[Any, ...]:
    if binding.removed:
        return None, None, None, now
    return binding.instance, prefix + binding.owner, crc32(binding.instance.encode()), now


TENANTS = Table(
    "tenant",
    Tenant,
    {"timer_at": TIME},
    lambda _, tenant, now: (now + _FENCE_RESCUE if tenant.fences else None,),
)
USERS = Table("app_user", UserInput)
TICKETS = Table(
    "ticket",
    Ticket,
    {"list_key": TEXT, "created_at": TIME},
    lambda prefix, ticket, _: (None if ticket.deleted else prefix, ticket.created_at),
)
# A contact's `@lid` and its phone JID, each under the other's contact key.
ALIASES = Table("contact_alias", str)
TEXT_TAKEN = Table("text_taken", TextTaken)
# By contact key.
REPLIES = Table("reply", Replies)
# The bytes are apart, and `downloads.py` writes them.
DOWNLOADS = Table(
    "download",
    Download,
    {"group_key": TEXT, "keep_until": TIME},
    lambda prefix, it, _: (
        it.campaign_id and prefix + keys.campaign(it.campaign_id),
        it.keep_until,
    ),
)
ANSWERS = Table("answer", Answer, {"keep_until": TIME}, lambda _, answer, __: (answer.keep_until,))

MESSAGES = Table(
    "message",
    Message,
    {
        "stage": TEXT,
        "arrival": NUMBER,
        "ready_at": TIME,
        "sort_at": TIME,
        "line_key": TEXT,
        "list_key": TEXT,
        "group_key": TEXT,
        "contact_key": TEXT,
        "gateway_key": TEXT,
        "backoff_key": TEXT,
        "doubt_key": TEXT,
        "upload_key": TEXT,
        "series_key": TEXT,
        "timer_at": TIME,
        "lookup_at": TIME,
    },
    _index_message,
    leased=("timer_at", "lookup_at"),
)
ACCOUNTS = Table(
    "account",
    Account,
    {"instance": TEXT, "pause_reason": TEXT, "due_at": TIME, "offer_at": TIME, "timer_at": TIME},
    _index_account,
    leased=("due_at", "offer_at", "timer_at"),
)
BINDINGS = Table(
    "binding",
    Binding,
    {"instance": TEXT, "owner_key": TEXT, "phase": NUMBER, "changed_at": TIME},
    _index_binding,
    leased=("changed_at",),
)
CAMPAIGNS = Table(
    "campaign",
    Campaign,
    {"list_key": TEXT, "created_at": TIME, "open_key": TEXT},
    _index_campaign,
)
# By the key that the line's messages have as `line_key`.
CAMPAIGN_LINES = Table(
    "campaign_line",
    CampaignLine,
    {"summary_key": TEXT, "first": TIME, "arrival": NUMBER},
    _index_campaign_line,
    leased=("first", "arrival"),
)
# Scheduled messages by status, for each author and each ticket.
TALLIES = Table("tally", Counts)
POSTS = Table(
    "ticket_message",
    Posted,
    {"ticket_key": TEXT, "created_at": TIME, "arrival": NUMBER},
    lambda prefix, it, _: (prefix + it.ticket_id, it.message.created_at, it.arrival),
)
OPT_OUTS = Table(
    "opt_out",
    OptOut,
    {"list_key": TEXT, "created_at": TIME},
    lambda prefix, it, _: (None if it.lifted or it.alias_of else prefix, it.created_at),
)
NOTICES = Table(
    "notification",
    Notice,
    {"user_key": TEXT, "created_at": TIME},
    lambda prefix, notice, _: (prefix + notice.user, notice.created_at),
)

PROJECTIONS: tuple[Table[Any], ...] = (
    MESSAGES,
    ACCOUNTS,
    BINDINGS,
    CAMPAIGNS,
    CAMPAIGN_LINES,
    TALLIES,
    POSTS,
    OPT_OUTS,
    NOTICES,
)
