"""What each event does to an account."""

from datetime import datetime
from typing import Any

from recado.contracts.words import (
    HOLDS_BY_PRECEDENCE,
)
from recado.domain import events as ev
from recado.domain.accounts.account import (
    _NOTHING_HEARD,
    NOTIFICATION_OF_HOLD,
    Account,
    Claim,
    jobs_key,
    usage_after,
)
from recado.domain.accounts.hearing import after_rebinding
from recado.domain.counts import NO_COUNTS
from recado.domain.messages.message import Message
from recado.domain.queues.sub_queues import Line, joined, line_of
from recado.domain.queues.summaries import first_line, slot_of
from recado.domain.stored import replace
from recado.domain.tenants.settings import QueueSettings

BAD_SENDS_KEPT = 12
UNCONFIRMED_CLAIMS_KEPT = 3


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
            notification_ids={},
            connection_notification=None,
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
            its_type = NOTIFICATION_OF_HOLD.get(event.reason)
            # The first job leaves at once, which the present minimum gap still bounds.
            return replace(
                account,
                holds=tuple(h for h in account.holds if h != event.reason),
                holds_told=tuple(told for told in account.holds_told if told != its_type),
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
        notification_ids={**account.notification_ids, event.type: event.id},
    )
    if event.type in NOTIFICATION_OF_HOLD.values():
        return replace(account, holds_told=(*account.holds_told, event.type))
    if event.type == "replies_unheard":
        return replace(account, hearing=replace(account.hearing, owner_told=True))
    return replace(
        account, connection_notification=event.type, newest_news=(event.type, event.cause)
    )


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
        changes["reported_gateway_id"] = changes["may_land"] = None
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


_SEND_ENDINGS = frozenset(ev.SendEnded.__subclasses__())


def _after_send(account: Account, event: ev.SendEnded, at: datetime) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    succeeded = type(event) is ev.MessageSent
    if account.claim is not None and account.claim.id == event.claim_id:
        changes["claim"] = None
        if type(event) is ev.SendUnconfirmed:
            changes["unconfirmed_claims"] = (*account.unconfirmed_claims, account.claim)[
                -UNCONFIRMED_CLAIMS_KEPT:
            ]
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
