"""What each event does to an account."""

from datetime import datetime
from typing import assert_never

from recado.contracts.words import HOLDS_BY_PRECEDENCE
from recado.domain import events as ev
from recado.domain.accounts.account import (
    NOTHING_HEARD,
    NOTIFICATION_OF_HOLD,
    Account,
    Claim,
    Landing,
    jobs_key,
    usage_after,
)
from recado.domain.accounts.hearing import after_rebinding
from recado.domain.counts import NO_COUNTS
from recado.domain.gateway import Instance
from recado.domain.messages.message import Message
from recado.domain.queues.pacing import is_capped
from recado.domain.queues.sub_queues import SubQueue, sub_queue_of, with_joining, with_leaving
from recado.domain.queues.summaries import first_sub_queue
from recado.domain.stored import replace
from recado.domain.tenants.settings import QueueSettings

BAD_SENDS_KEPT = 12
UNCONFIRMED_CLAIMS_KEPT = 3


def bind(account: Account | None, event: ev.AccountBound, at: datetime) -> Account:
    if account is None:
        new = Account(event.account_id, event.instance, event.user_id, at, event.member_user_ids)
        return replace(new, gateway=event.gateway, abilities=event.abilities)
    has_moved = account.place != Instance(event.gateway, event.instance)
    if account.removed:
        hearing_kept = NOTHING_HEARD
        if not has_moved:
            hearing_kept = after_rebinding(account.hearing, account.bound_at, at)
        # Its totals and its last call carry over; its settings and holds do not.
        again = replace(
            bind(None, event, at),
            former_owners=account.former_owners if account.owner == event.user_id else (),
            sub_queues=account.sub_queues,
            jobs=account.jobs,
            claims=account.claims,
            next_call_at=account.next_call_at,
            landing=account.landing,
            call_ended_at=account.call_ended_at,
            may_land=account.may_land,
            sends=account.sends,
            hearing=hearing_kept,
        )
        return _with_members(again, event.member_user_ids)
    if account.owner != event.user_id:
        account = _with_owner(account, event.user_id, ())
    account = replace(_with_members(account, event.member_user_ids), abilities=event.abilities)
    if has_moved:
        account = replace(
            account,
            gateway=event.gateway,
            instance=event.instance,
            bound_at=at,
            webhook="pending",
            unsupported=False,
            inspect_at=None,
            hearing=NOTHING_HEARD,
            connection="unknown",
            connection_cause=None,
            connection_at=at,
            distrust_until=None,
            closed_sends=0,
            slowdown=None,
        )
    return account


def _with_owner(account: Account, owner: str, former_owners: tuple[str, ...]) -> Account:
    """A new owner has been told nothing yet."""
    return replace(
        account,
        owner=owner,
        former_owners=former_owners,
        notified_at={},
        notification_ids={},
        connection_notification=None,
        newest_news=None,
        holds_told=(),
        hearing=replace(account.hearing, owner_told=False),
    )


def _with_members(account: Account, members: tuple[str, ...]) -> Account:
    """A former owner who is on the account again has their own jobs back."""
    account = replace(account, members=tuple(it for it in members if it != account.owner))
    left = tuple(it for it in account.former_owners if not account.is_used_by(it))
    return replace(account, former_owners=left)


def evolve(account: Account, event: ev.AccountChange, at: datetime) -> Account:
    match event:
        case ev.AccountTransferred():
            handed_on = _with_owner(account, event.user_id, (*account.former_owners, account.owner))
            return _with_members(handed_on, account.members)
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
            if event.reason == "manual":
                account = replace(account, paused_until=event.until)
            held = {*account.holds, event.reason}
            return replace(account, holds=tuple(h for h in HOLDS_BY_PRECEDENCE if h in held))
        case ev.QueueResumed():
            if event.reason == "failing":
                account = replace(account, bad_sends=())
            elif event.reason == "manual":
                account = replace(account, paused_until=None)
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
        case ev.CampaignPaused() | ev.CampaignResumed() | ev.CampaignCancelled():
            return account  # These move the campaign's sub-queues, which `with_moved` records.
        case ev.QueueChanged():
            return account
        case _:
            assert_never(event)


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
    account: Account, old: Message | None, new: Message, event: ev.Event, *, paused: bool
) -> Account:
    """What one of its messages' events does to the account. `paused` is about its campaign."""
    was, sub_queues, jobs = old.status if old else None, account.sub_queues, account.jobs
    if old is not None and was == "pending":
        sub_queues = with_leaving(sub_queues, sub_queue_of(old, paused=paused))
    if new.status == "pending":
        sub_queues = with_joining(sub_queues, sub_queue_of(new, paused=paused))
    if new.is_job and was != new.status:
        key = jobs_key(new.kind, new.author)
        jobs = {**jobs, key: jobs.get(key, NO_COUNTS).moved(was, new.status)}
    if sub_queues is not account.sub_queues or jobs is not account.jobs:
        account = replace(account, sub_queues=sub_queues, jobs=jobs)
    if isinstance(event, ev.SendStarted) and event.claimed_at is None:
        claim = Claim(event.claim_id, new.id, new.updated_at, new.contact, new.kind)
        claims = (*still_under_way(account, new), claim)
        return replace(account, claims=claims, may_land=None, lost_call_at=None)
    if isinstance(event, ev.SendEnded):
        at, usage = new.updated_at, account.usage
        is_tried_again = was == "sent" and new.status == "pending" and is_capped(new.kind)
        if is_tried_again and old and usage and usage.day == old.counted_on:
            account = replace(account, usage=replace(usage, sent=max(usage.sent - 1, 0)))
        return _counted(_paced(_released(account, event), event, new, at), event, at)
    return account


def still_under_way(account: Account, claimed: Message) -> list[Claim]:
    """A new claim shows that the others have ended, even if the events that said so are lost."""
    if not account.makes_several_calls:
        return []
    others = [it for it in account.claims if it.message_id != claimed.id]
    return [it for it in others if it.contact is None or it.contact != claimed.contact]


def without_job(account: Account, job: Message) -> Account:
    """Retention has deleted a job that had ended."""
    jobs = dict(account.jobs)
    key = jobs_key(job.kind, job.author)
    jobs[key] = jobs[key].moved(job.status, None)
    if not jobs[key].total:
        del jobs[key]
    return replace(account, jobs=jobs)


def _released(account: Account, event: ev.SendEnded) -> Account:
    """Late news of an earlier claim leaves the present ones alone."""
    claim, unconfirmed = account.claim_of(event.claim_id), account.unconfirmed_claims
    if claim is None:
        return account
    if isinstance(event, ev.SendUnconfirmed):
        unconfirmed = (*unconfirmed, claim.recorded_part())[-UNCONFIRMED_CLAIMS_KEPT:]
    claims = tuple([it for it in account.claims if it is not claim])
    return replace(account, claims=claims, unconfirmed_claims=unconfirmed)


def _paced(account: Account, event: ev.SendEnded, message: Message, at: datetime) -> Account:
    """The gap counts from the call's end, which lies ahead while the gateway may still be at it."""
    ended_at, may_land, made_a_call = account.call_ended_at, account.may_land, event.gap is not None
    until = event.may_land_until if isinstance(event, ev.SendUnconfirmed) else None
    landing = tuple([it for it in account.landing if it.until > at and it.message_id != event.id])
    if until is not None and account.makes_several_calls:
        landing += (Landing(event.id, message.contact, until),)  # Only its contact need wait.
    elif until is not None:
        ended_at, may_land = until, event.id
    elif may_land is None or ended_at is None:
        ended_at = at if made_a_call else ended_at
    elif isinstance(event, ev.MessageSent) and may_land == event.id:
        ended_at, may_land = min(at, ended_at), None  # It has landed, so the wait is over.
    elif made_a_call:
        ended_at = max(at, ended_at)
    gap = account.gap if event.gap is None else event.gap
    return replace(account, call_ended_at=ended_at, may_land=may_land, gap=gap, landing=landing)


def _counted(account: Account, event: ev.SendEnded, at: datetime) -> Account:
    """Counts a send towards the day's cap, and towards a run of failures."""
    succeeded = isinstance(event, ev.MessageSent)
    usage, sends, bad = account.usage, account.sends, account.bad_sends
    if event.cap_day is not None:
        usage = usage_after(usage, event.cap_day, 1)
    if event.ordinal is not None:
        sends = max(sends, event.ordinal)
        if not succeeded:
            bad = tuple(sorted({*bad, event.ordinal})[-BAD_SENDS_KEPT:])
            if account.makes_several_calls and event.claim_id is not None:
                account = replace(account, failed_at=at)
        elif event.ordinal in bad:
            bad = tuple(n for n in bad if n != event.ordinal)
    closed_sends = 0 if succeeded else account.closed_sends
    return replace(account, usage=usage, sends=sends, bad_sends=bad, closed_sends=closed_sends)


def with_moved(account: Account, old: SubQueue, new: SubQueue) -> Account:
    """A campaign's sub-queue has been paused or resumed, and so belongs to another summary."""
    return replace(account, sub_queues=with_joining(with_leaving(account.sub_queues, old), new))


def _with_campaign(account: Account, event: ev.CampaignAccepted) -> Account:
    sub_queues = with_joining(account.sub_queues, first_sub_queue(event))
    key = jobs_key(event.kind, event.user_id)
    counts = account.jobs.get(key, NO_COUNTS).moved(None, "pending", event.accepted)
    return replace(account, sub_queues=sub_queues, jobs={**account.jobs, key: counts})


def _with_settings(account: Account, settings: QueueSettings) -> Account:
    usage = account.usage
    if usage is not None and settings.warm_up != account.settings.warm_up:
        # The next day of sending, which may be today, is the new warm-up's first.
        usage = replace(usage, warm_up_day=-1)
    return replace(account, settings=settings, usage=usage)
