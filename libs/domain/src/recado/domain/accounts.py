"""The Account aggregate: one WhatsApp number's binding, settings, holds and pace."""

from datetime import date, datetime
from typing import Any

from msgspec import field
from msgspec.structs import replace

from recado.contracts.words import (
    HOLDS_BY_PRECEDENCE,
    ConnectionCause,
    ConnectionState,
    HeardBy,
    Hold,
    Kind,
    NotificationType,
    WebhookState,
)
from recado.domain import events as ev
from recado.domain.campaign_lines import first_line, slot_of
from recado.domain.counts import NO_COUNTS, Counts
from recado.domain.gateway import Connection, ReceiptStatus
from recado.domain.hearing import Hearing, after_rebinding
from recado.domain.lines import Line, joined, line_of
from recado.domain.messages import Message
from recado.domain.settings import QueueSettings
from recado.domain.stored import Stored

BAD_SENDS_KEPT = 12
GIVEN_UP_KEPT = 3
NOTICE_OF_HOLD: dict[Hold, NotificationType] = {
    "failing": "whatsapp_failing",
    "unsupported_instance": "unsupported_instance",
}
_DEFAULTS = QueueSettings()
_NOTHING_HEARD = Hearing()
News = tuple[NotificationType, ConnectionCause | None]


class Claim(Stored, frozen=True):
    id: str
    message_id: str
    at: datetime


class Usage(Stored, frozen=True):
    """Capped sends on the latest day that had any, and that day's place in the warm-up."""

    day: date
    sent: int
    warm_up_day: int


class Account(Stored, frozen=True):
    id: str
    instance: str
    owner: str
    bound_at: datetime
    removed: bool = False
    webhook: WebhookState = "pending"
    unsupported: bool = False
    settings: QueueSettings = _DEFAULTS

    connection: ConnectionState = "unknown"
    connection_cause: ConnectionCause | None = None
    connection_at: datetime | None = None
    distrust_until: datetime | None = None
    closed_sends: int = 0
    holds: tuple[Hold, ...] = ()
    resumed_at: datetime | None = None

    claim: Claim | None = None
    # The latest claims that ended as unconfirmed, whose holders may yet return.
    given_up: tuple[Claim, ...] = ()
    call_ended_at: datetime | None = None
    # The message whose call the gateway may be working on until `call_ended_at`, which lies ahead.
    may_land: str | None = None
    gap: float = 0
    usage: Usage | None = None
    sends: int = 0
    bad_sends: tuple[int, ...] = ()

    notified_at: dict[NotificationType, datetime] = field(default_factory=dict)
    notice_ids: dict[NotificationType, str] = field(default_factory=dict)
    # Of the notifications about the connection: the last one issued, and the one now on top.
    connection_notice: NotificationType | None = None
    newest_news: News | None = None
    # The notifications given for holds that still stand.
    holds_told: tuple[NotificationType, ...] = ()

    # Its own lines, and the summaries of its campaigns' lines.
    lines: dict[str, Line] = field(default_factory=dict)
    # By `jobs_key`, so that a new owner sees none of an earlier one's.
    jobs: dict[str, Counts] = field(default_factory=dict)

    # The rest is working state, which no event records.
    offer_at: datetime | None = None
    timer_at: datetime | None = None
    checked_at: datetime | None = None
    # When to ask what kind of instance it is. None until that has been asked once.
    inspect_at: datetime | None = None
    hearing: Hearing = _NOTHING_HEARD
    sighted_id: str | None = None
    early_receipts: tuple[tuple[str, ReceiptStatus], ...] = ()

    @property
    def pause_reason(self) -> Hold | None:
        return self.holds[0] if self.holds else None

    @property
    def last_seen(self) -> Connection | None:
        return "open" if self.connection == "open" else self.connection_cause

    @property
    def listening_since(self) -> datetime:
        """What contacts wrote before this was written to whoever had the instance then."""
        return self.hearing.listening_since or self.bound_at

    @property
    def has_webhook(self) -> bool:
        return self.webhook == "recado" or self.hearing.has_events

    @property
    def heard_by(self) -> HeardBy | None:
        """How a STOP or a reply would be heard just now, if at all."""
        if self.settings.host_handles_replies:
            return "host"
        if self.hearing.history_off_since is not None:
            return "webhook" if self.has_webhook else None
        return None if self.hearing.failing_since else "history"

    def ref(self) -> dict[str, Any]:
        """The fields that each of its events carries."""
        return {"account_id": self.id, "user_id": self.owner}


def jobs_key(kind: Kind, author: str) -> str:
    return f"{kind}/{author}"


def recorded_part(account: Account) -> tuple[Account, dict[str, int]]:
    """What the log alone decides, for comparing an account with its replay."""
    bare = replace(
        account,
        lines={},
        offer_at=None,
        timer_at=None,
        checked_at=None,
        inspect_at=None,
        hearing=_NOTHING_HEARD,
        sighted_id=None,
        early_receipts=(),
    )
    return bare, {name: line.waiting for name, line in account.lines.items()}


def bind(account: Account | None, event: ev.AccountBound, at: datetime) -> Account:
    if account is None:
        return Account(
            id=event.account_id, instance=event.instance, owner=event.user_id, bound_at=at
        )
    if account.removed:
        hearing_kept = _NOTHING_HEARD
        if account.instance == event.instance:
            hearing_kept = after_rebinding(account.hearing, account.bound_at, at)
        # Its totals and its last call carry over; its settings and holds do not.
        return replace(
            bind(None, event, at),
            lines=account.lines,
            jobs=account.jobs,
            claim=account.claim,
            call_ended_at=account.call_ended_at,
            may_land=account.may_land,
            sends=account.sends,
            hearing=hearing_kept,
        )
    if account.owner != event.user_id:
        account = replace(
            account,
            owner=event.user_id,
            notified_at={},
            notice_ids={},
            connection_notice=None,
            newest_news=None,
            holds_told=(),
            hearing=replace(account.hearing, owner_told=False),
        )
    if account.instance != event.instance:
        account = replace(
            account,
            instance=event.instance,
            bound_at=at,
            webhook="pending",
            unsupported=False,
            inspect_at=None,
            hearing=_NOTHING_HEARD,
            connection="unknown",
            connection_cause=None,
            connection_at=at,
            distrust_until=None,
            closed_sends=0,
        )
    return account


def evolve(account: Account, event: ev.AccountEvent, at: datetime) -> Account:
    match event:
        case ev.AccountRemoved():
            return replace(account, removed=True)
        case ev.QueueSettingsChanged():
            return _with_settings(account, event.settings)
        case ev.WebhookChecked():
            return replace(account, webhook=event.webhook)
        case ev.InstanceInspected():
            return replace(account, unsupported=not event.supported)
        case ev.ConnectionConfirmed():
            return replace(account, connection="open", connection_at=at)
        case ev.ConnectionRestored():
            return replace(
                account,
                connection="open",
                connection_cause=None,
                connection_at=at,
                distrust_until=None,
            )
        case ev.ConnectionLost():
            return replace(
                account,
                connection=event.connection,
                connection_cause=event.cause,
                connection_at=at,
                distrust_until=event.distrust_until,
                closed_sends=account.closed_sends + 1 if event.distrust_until else 0,
            )
        case ev.QueuePaused():
            held = {*account.holds, event.reason}
            return replace(account, holds=tuple(h for h in HOLDS_BY_PRECEDENCE if h in held))
        case ev.QueueResumed():
            if event.reason == "failing":
                account = replace(account, bad_sends=())
            notice = NOTICE_OF_HOLD.get(event.reason)
            # The first job leaves at once, which the present minimum gap still bounds.
            return replace(
                account,
                holds=tuple(h for h in account.holds if h != event.reason),
                holds_told=tuple(told for told in account.holds_told if told != notice),
                gap=0,
                resumed_at=at,
            )
        case ev.NotificationIssued():
            return account if event.failure else _notified(account, event, at)
        case ev.NotificationRenewed():
            return replace(account, newest_news=(event.type, event.cause))
        case ev.CampaignAccepted():
            return _with_campaign(account, event)
        case ev.CampaignEvent() | ev.QueueChanged():
            return account
    raise TypeError(f"{type(event).__name__} does not change an account")


def _notified(account: Account, event: ev.NotificationIssued, at: datetime) -> Account:
    account = replace(
        account,
        notified_at={**account.notified_at, event.type: at},
        notice_ids={**account.notice_ids, event.type: event.id},
    )
    if event.type in NOTICE_OF_HOLD.values():
        return replace(account, holds_told=(*account.holds_told, event.type))
    if event.type == "replies_unheard":
        return replace(account, hearing=replace(account.hearing, owner_told=True))
    return replace(account, connection_notice=event.type, newest_news=(event.type, event.cause))


def follow(
    account: Account, old: Message | None, new: Message, event: Any, at: datetime, *, paused: bool
) -> Account:
    """What one of its messages' events does to the account. `paused` is about its campaign."""
    changes: dict[str, Any] = {}
    was = old.status if old else None
    if was == "pending" or new.status == "pending":
        lines = changes["lines"] = dict(account.lines)
        if old and was == "pending":
            _leave(lines, old.line, line_of(old, paused=paused))
        if new.status == "pending":
            _join(lines, new.line, line_of(new, paused=paused))
    if new.post is None and was != new.status:
        key = jobs_key(new.kind, new.author)
        counts = account.jobs.get(key, NO_COUNTS).moved(was, new.status)
        changes["jobs"] = {**account.jobs, key: counts}
    if type(event) is ev.SendStarted:
        changes["claim"] = Claim(event.claim_id, new.id, at)
        changes["sighted_id"] = changes["may_land"] = None
    elif type(event) in _SEND_ENDINGS:
        changes |= _after_send(account, event, at)
    return replace(account, **changes) if changes else account


def without_job(account: Account, job: Message) -> Account:
    """Retention has deleted a job that had ended."""
    jobs = dict(account.jobs)
    key = jobs_key(job.kind, job.author)
    jobs[key] = jobs[key].moved(job.status, None)
    if not jobs[key].total:
        del jobs[key]
    return replace(account, jobs=jobs)


def usage_after(usage: Usage | None, day: date, sent: int) -> Usage:
    if usage is None:
        return Usage(day, sent, 0)
    if day > usage.day:
        return Usage(day, sent, usage.warm_up_day + 1)
    return Usage(usage.day, usage.sent + sent, max(usage.warm_up_day, 0))


_SEND_ENDINGS = frozenset(ev.SendEnded.__subclasses__())


def _after_send(account: Account, event: ev.SendEnded, at: datetime) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    succeeded = type(event) is ev.MessageSent
    if account.claim is not None and account.claim.id == event.claim_id:
        changes["claim"] = None
        if type(event) is ev.SendUnconfirmed:
            changes["given_up"] = (*account.given_up, account.claim)[-GIVEN_UP_KEPT:]
    if event.gap is not None:
        changes["call_ended_at"] = at
        changes["gap"] = event.gap
    if type(event) is ev.SendUnconfirmed and event.may_land_until is not None:
        changes |= {"call_ended_at": event.may_land_until, "may_land": event.id}
    elif account.may_land is not None and account.call_ended_at is not None:
        if succeeded and account.may_land == event.id:
            changes |= {"call_ended_at": min(at, account.call_ended_at), "may_land": None}
        elif event.gap is not None:
            changes["call_ended_at"] = max(at, account.call_ended_at)
    if event.cap_day is not None:
        changes["usage"] = usage_after(account.usage, event.cap_day, 1)
    if succeeded and account.closed_sends:
        changes["closed_sends"] = 0
    if event.ordinal is not None:
        changes["sends"] = max(account.sends, event.ordinal)
        if not succeeded:
            bad = sorted({*account.bad_sends, event.ordinal})
            changes["bad_sends"] = tuple(bad[-BAD_SENDS_KEPT:])
        elif event.ordinal in account.bad_sends:
            changes["bad_sends"] = tuple(n for n in account.bad_sends if n != event.ordinal)
    return changes


def with_line_moved(account: Account, name: str, old: Line, new: Line) -> Account:
    """A campaign's line has been paused or resumed, and so belongs to another summary."""
    lines = dict(account.lines)
    _leave(lines, name, old)
    _join(lines, name, new)
    return replace(account, lines=lines)


def _leave(lines: dict[str, Line], name: str, leaving: Line) -> None:
    slot = slot_of(name, leaving)
    line = lines[slot]
    if line.waiting == leaving.waiting:
        del lines[slot]
    else:
        lines[slot] = replace(line, waiting=line.waiting - leaving.waiting)


def _join(lines: dict[str, Line], name: str, joining: Line) -> None:
    slot = slot_of(name, joining)
    lines[slot] = joined(lines.get(slot), replace(joining, campaign_id=None))


def _with_campaign(account: Account, event: ev.CampaignAccepted) -> Account:
    lines = dict(account.lines)
    _join(lines, event.campaign_id, first_line(event))
    key = jobs_key(event.kind, event.user_id)
    counts = account.jobs.get(key, NO_COUNTS).moved(None, "pending", event.accepted)
    return replace(account, lines=lines, jobs={**account.jobs, key: counts})


def _with_settings(account: Account, settings: QueueSettings) -> Account:
    usage = account.usage
    if usage is not None and settings.warm_up != account.settings.warm_up:
        # The next day of sending, which may be today, is the new warm-up's first.
        usage = replace(usage, warm_up_day=-1)
    return replace(account, settings=settings, usage=usage)
