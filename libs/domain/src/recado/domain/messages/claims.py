"""The claim: the last decision before a message leaves, made on the present state."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from recado.contracts.words import Deferral
from recado.domain import events as ev
from recado.domain.accounts.account import Account
from recado.domain.contacts.replies import Reply
from recado.domain.context import Context
from recado.domain.gateway import Offline, Outcome, Refused, TryLater
from recado.domain.media.media_files import Download
from recado.domain.messages.endings import cancellation, with_consequences
from recado.domain.messages.errands import MEDIA_STORE, Errand, FetchMedia, errand_for
from recado.domain.messages.message import Message
from recado.domain.messages.stops import Facts, stop_reason
from recado.domain.templates import window

# A message whose file is being fetched steps aside for this long, in case its sender dies.
STEP_ASIDE_FOR = timedelta(seconds=75)
_LOOK_AGAIN_BETWEEN = (timedelta(milliseconds=50), timedelta(seconds=2))
_NO_TEMPLATES = Refused(
    "The account has moved to a gateway without templates, and this one is more than a text.",
    "template_unavailable",
)
# A contact's later messages wait for one that is put off for these, or that has failed.
WAITED_FOR: tuple[Deferral, ...] = ("fetching_media", "pair_limit")


class Candidate(Struct, frozen=True, gc=False):
    """The message whose turn has come at `at`, and what else may keep it waiting."""

    message: Message
    account: Account
    facts: Facts
    at: datetime
    # It came from a backlog in Kafka, whose later commands may yet cancel it.
    awaits_commands: bool = False
    # The contact's other messages that have stepped aside, for a retry or for a file.
    stepped_aside: Sequence[Message] = ()
    download: Download | None = None
    # The contact's latest message, where the 24-hour window applies.
    last_reply: Reply | None = None


class Claimed(Struct, frozen=True, gc=False):
    """With a `failure`, the send is known to fail. That costs an attempt, but no call."""

    started: ev.SendStarted
    failure: Outcome | None = None


class PassedOver(Struct, frozen=True, gc=False):
    """Its whole sub-queue must wait, and the account's other sub-queues may go on meanwhile."""

    look_again_at: datetime


def decide_claim(
    candidate: Candidate, claim_id: str, context: Context, slow_errands: Collection[str] = ()
) -> Claimed | PassedOver | Errand | list[ev.Event]:
    """Where it gives events, they take the message out of the way, and the next has its turn."""
    message, account, now = candidate.message, candidate.account, context.now
    shortest, longest = _LOOK_AGAIN_BETWEEN
    if reason := stop_reason(message, candidate.facts, context):
        return cancellation(message, reason, context)
    if candidate.awaits_commands:
        return PassedOver(now + min(max((now - message.updated_at) / 2, shortest), longest))
    if deferral := _behind_earlier_message(candidate):
        return [deferral]
    if account.connection != "open":
        # Only an account that does not pause on a disconnection gets this far.
        return Claimed(ev.SendStarted(**message.ref(), claim_id=claim_id), Offline("disconnected"))
    errand = errand_for(message, account, candidate.download, context)
    lacks_store = message.media is not None and MEDIA_STORE in slow_errands
    if errand is None and not lacks_store:
        return _claimed(candidate, claim_id, context)
    if errand is not None and errand.key not in slow_errands and not lacks_store:
        return errand
    # The sender has begun this errand before, and it is taking long. One message's own file holds
    # up only that message. All else is needed by the messages behind it too.
    if (lacks_store or isinstance(errand, FetchMedia)) and message.campaign_id is None:
        until = now + (context.policy.retry_base if lacks_store else STEP_ASIDE_FOR)
        return [ev.MessageDeferred(**message.ref(), until=until, reason="fetching_media")]
    return PassedOver(now + longest)


def decide_post(message: Message, facts: Facts, context: Context) -> list[ev.Event]:
    """A note, or a chat outside WhatsApp, needs no gateway. It is claimed and sent in one step."""
    if reason := stop_reason(message, facts, context):
        return cancellation(message, reason, context)
    started = ev.SendStarted(**message.ref(), claim_id=context.new_id())
    return [started, *with_consequences(message, ev.MessageSent(**message.ref()), context)]


def decide_overdue(message: Message, facts: Facts, context: Context) -> list[ev.Event]:
    """A message is still in its account's queue at its expiry, or just after its time."""
    hold = facts.account and facts.account.pause_reason
    if message.has_expired(context.now):
        if hold == "recovering":
            return []  # The gateway's history may yet show that it left in time.
        return cancellation(message, stop_reason(message, facts, context) or "expired", context)
    return [ev.MessageHeld(**message.ref(), reason=hold)] if hold else []


def _claimed(candidate: Candidate, claim_id: str, context: Context) -> Claimed | list[ev.Event]:
    message, account = candidate.message, candidate.account
    (file, failure), fallback = _file_of(message, candidate.download), None
    if window.applies_to(message, account):
        if window.is_closed_for(message, account, candidate.last_reply, context.now):
            fallback = message.personal.fallback
            failure = None if fallback else window.CLOSED
    elif not account.abilities.templates and (template := message.template):
        failure = None if template.is_plain_text else _NO_TEMPLATES
    if fallback and fallback.is_marketing and candidate.facts.opted_out:
        return cancellation(message, "opted_out", context)
    started = ev.SendStarted(
        **message.ref(),
        claim_id=claim_id,
        file=None if fallback else file,
        uses_fallback=fallback is not None,
    )
    return Claimed(started, failure)


def _behind_earlier_message(candidate: Candidate) -> ev.MessageDeferred | None:
    """A contact gets their messages in order, so this waits for one that has stepped aside."""
    earlier = [it for it in candidate.stepped_aside if it.due_at <= candidate.at < it.ready_at]
    if not earlier or candidate.message.kind == "urgent":
        return None
    last = max(earlier, key=lambda it: it.ready_at)
    return ev.MessageDeferred(
        **candidate.message.ref(),
        until=last.ready_at + timedelta(microseconds=1),
        reason="earlier_message" if last.deferred_for in WAITED_FOR else "retry",
    )


def _file_of(
    message: Message, download: Download | None
) -> tuple[ev.SentFile | None, Outcome | None]:
    media = message.media
    if media is not None and media.upload_id is not None:
        return ev.SentFile(media.upload_id, media.upload_size, media.found_type), None
    if download is not None and download.error is not None:
        return None, TryLater(download.error, "media_unavailable")
    return download.file if download else None, None
