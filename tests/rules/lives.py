"""Histories of one message, for tests that read as given, when, then."""

from datetime import UTC, datetime, timedelta
from itertools import count

from msgspec.structs import replace

from recado.domain import events as ev
from recado.domain.accounts.account import Account
from recado.domain.contents import Content, MessageContent, TicketContent, UserContent
from recado.domain.context import Context
from recado.domain.messages.message_changes import begin, evolve
from recado.domain.messages.stops import Facts
from recado.domain.messages.targets import NumberTarget, TicketTarget
from recado.domain.policy import SendPolicy
from recado.domain.tenants.directory import Ticket, User
from recado.domain.tenants.settings import SchedulingSettings, TenantSettings

NOON = datetime(2030, 1, 7, 12, tzinfo=UTC)
ADDRESS = "12025550101@s.whatsapp.net"
ACCOUNT = Account("main", "shop", "ana", NOON, connection="open", inspect_at=NOON)
TICKET = Ticket("t", Content(1, TicketContent("c", ADDRESS, "contact")), "open", NOON, NOON, "main")
INACTIVE = User(Content(2, UserContent("ana")), active=False)
REF = {"id": "m", "user_id": "ana"}
CLAIMED = ev.SendStarted(**REF, claim_id="claim")
SENT = ev.MessageSent(**REF, claim_id="claim", gateway_message_id="3EB0")
FAILED = ev.SendFailed(**REF, error="No.", error_code="refused")
UNCONFIRMED = ev.SendUnconfirmed(**REF, claim_id="claim", error="Timed out.")
RETRIED = ev.MessageRetried(**REF)
CANCELLED = ev.MessageCancelled(**REF, reason="agent")


def minutes(how_many):
    return NOON + timedelta(minutes=how_many)


def context(now=NOON, *, bulk_cancels=(), **rules):
    settings = TenantSettings("UTC", scheduled_messages=SchedulingSettings(**rules))
    ids = (f"id-{n}" for n in count(1))
    return Context(now, settings, SendPolicy(), ids.__next__, count(100).__next__, bulk_cancels)


def facts(**changes):
    return replace(Facts(account=ACCOUNT, ticket=TICKET), **changes)


def job(kind="individual", *, campaign_id=None, media=None, **fields):
    return _scheduled(NumberTarget(kind, campaign_id), media, fields)


def chat(**fields):
    return _scheduled(TicketTarget("t", "UTC"), None, fields)


def note(**fields):
    return _scheduled(TicketTarget("t", "UTC", message_type="note"), None, fields, account_id=None)


def daily():
    return ev.Series("m", NOON, 1, NOON, "day", 1)


def _scheduled(target, media, fields, account_id="main"):
    content = Content(10, MessageContent("Hello", (), ADDRESS, "contact", media, "Ana", "c"))
    event = ev.MessageScheduled(content, NOON, 10, target, **REF, account_id=account_id)
    return replace(event, origin=target.origin, **fields)


def given(scheduled, *history):
    message = begin(scheduled, NOON, 1)
    for position, event in enumerate(history, 2):
        message = evolve(message, event, NOON, position)
    return message


def names(events):
    return [type(event).__name__ for event in events]
