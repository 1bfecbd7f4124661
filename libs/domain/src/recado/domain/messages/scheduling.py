"""What an author may do with a message: schedule, cancel and retry it. `edits.py` has edits.

Each decision gives the events to record, or raises a `Refusal`. Where one takes a message that
may be None, the author has no message of the id that they gave.
"""

from msgspec import Struct

from recado.contracts.queue import OneJob
from recado.contracts.scheduled import ScheduleInput
from recado.domain import events as ev
from recado.domain.accounts.account import Account, still_bound
from recado.domain.campaigns.campaign import Campaign
from recado.domain.contents import CampaignContent, Content, Media, MessageContent, labelled
from recado.domain.context import Cause, Context
from recado.domain.gateway import Form
from recado.domain.messages import timing
from recado.domain.messages.bulk_cancels import BulkCancel, Scan, bulk_cancel_reason
from recado.domain.messages.endings import cancellation
from recado.domain.messages.message import Message
from recado.domain.messages.message_changes import begin, changed
from recado.domain.messages.room import check_limits, check_room
from recado.domain.messages.sequences import NO_PREVIOUS, Previous, place_behind, was_not_sent
from recado.domain.messages.stops import Facts, is_stopped_as_inactive, stop_reason
from recado.domain.messages.targets import NumberTarget, Target, TicketTarget
from recado.domain.refusal import Refusal, wrong_field
from recado.domain.templates import intake
from recado.domain.templates.definitions import Listed
from recado.domain.tenants.directory import live


class Draft(Struct, frozen=True, gc=False):
    """A chat, a note, a job or a campaign's row that has passed its checks."""

    id: str
    author: str
    account_id: str | None
    target: Target
    content: MessageContent
    times: timing.Times
    cancel_on_reply: bool
    shared_text: Content[CampaignContent] | None = None


def decide_schedule(
    message_id: str,
    user: str,
    name: str,
    request: ScheduleInput,
    facts: Facts,
    context: Context,
    listed: Listed | None = None,
    media: Media | None = None,
    previous: Previous = NO_PREVIOUS,
) -> list[ev.Event]:
    """A chat or a note on a ticket. `name` signs for a user whom the directory does not know."""
    settings, author = context.settings, facts.author
    rules = settings.scheduled_messages
    if not rules.enabled:
        detail = "Scheduled messages are off; an admin can enable them in settings."
        raise Refusal("featureDisabled", detail)
    if request.message_type == "note" and not rules.allow_notes:
        raise Refusal("notesNotAllowed", "Notes cannot be scheduled; schedule a chat instead.")
    place = place_behind(previous, request.after, context.now)
    times = timing.read_scheduled_times(request, message_id, context, place)
    ticket = live(facts.ticket)
    if ticket.content.value is None:
        detail = "The ticket's contact was erased; the host must PUT the ticket again."
        raise Refusal("ticketNotFound", detail, "contactErased")
    check_limits(rules, facts.open_on_ticket, facts.open_of_author)
    goes_by_whatsapp = request.message_type == "chat" and ticket.account_id is not None
    account = still_bound(facts.account) if goes_by_whatsapp else None
    if request.cancel_on_reply and ticket.account_id is None:
        complaint = "replies are only heard on a WhatsApp ticket."
        raise wrong_field("cancelOnReply", complaint, "notOnWhatsAppTicket")
    if is_stopped_as_inactive(author, rules):
        detail = "You are marked as inactive, so the message would be cancelled; ask an admin."
        raise Refusal("forbidden", detail, "authorInactive")
    target = TicketTarget(
        ticket_id=ticket.id,
        author_send_type=author.send_type if author else "agent",
        message_type=request.message_type,
        signature=request.signature,
        parent_id=request.parent_id,
        timezone=context.zone,
    )
    content = MessageContent(
        request.body,
        # A note keeps the address too, so that the contact's reply can cancel it.
        address=ticket.address if ticket.account_id else None,
        contact=ticket.contact,
        media=media,
        author_name=(author.display_name if author else name) or user,
        contact_id=ticket.contact_id,
        fallback=intake.accepted_fallback(
            request.fallback_template, account, listed, "fallbackTemplate"
        ),
    )
    check_text(content, target, account, "body")
    content, account_id = labelled(content, request), account.id if account else None
    draft = Draft(message_id, user, account_id, target, content, times, request.cancel_on_reply)
    return _taken_in(draft, previous, context)


def decide_enqueue(
    message_id: str,
    author: str,
    account: Account,
    content: MessageContent,
    options: OneJob,
    opted_out: bool,
    context: Context,
    previous: Previous = NO_PREVIOUS,
) -> list[ev.Event]:
    place = place_behind(previous, options.after, context.now)
    times = timing.read_job_times(options, message_id, context, place)
    check_room(account, 1)
    target, content = NumberTarget(options.kind), labelled(content, options)
    draft = Draft(message_id, author, account.id, target, content, times, options.cancel_on_reply)
    return _taken_in(draft, previous, context, opted_out=opted_out)


def _taken_in(
    draft: Draft, previous: Previous, context: Context, *, opted_out: bool = False
) -> list[ev.Event]:
    """One that can never go is accepted and cancelled, so that its caller can see why."""
    event = scheduled(draft, context.next_arrival(), context.cause)
    if opted_out and (job := begin(event, context.now, 0)).is_marketing:
        return [event, *cancellation(job, "opted_out", context)]
    if previous.message and was_not_sent(previous.message):
        return [event, *cancellation(begin(event, context.now, 0), "previous_not_sent", context)]
    # Even a job that has expired waits for its timer, since the next command may cancel its series.
    return [event]


def check_text(
    content: MessageContent, target: Target, account: Account | None, field: str
) -> None:
    text = content.signed() if target.is_signed else content.body
    intake.check_length(text, account, field, is_caption=content.media is not None)


def decide_cancel(message: Message | None, context: Context) -> list[ev.Event]:
    return cancellation(still_waiting(message, context), "agent", context)


def decide_supervisors_cancel(
    message: Message | None, supervisor: str, holder: str, context: Context
) -> list[ev.Event]:
    """`holder` is whoever has the message now, and is told."""
    it = still_waiting(message, context)
    cancelled = ev.MessageCancelled(**it.ref(), reason="supervisor", cancelled_by=supervisor)
    if holder == supervisor:
        return [cancelled]
    about = ev.About(it.id, it.target.ticket_id, it.campaign_id, cancelled_by=supervisor)
    told = ev.UserNotified(
        context.new_id(), "message_cancelled", about, it.account_id, user_id=holder
    )
    return [cancelled, told]


def decide_series_cancel(message: Message, series: ev.Series) -> BulkCancel:
    """The message itself may have left. Whichever occurrence is open now is stopped."""
    ticket_id = message.target.ticket_id
    scan = Scan("ticket", (ticket_id,)) if ticket_id else Scan("contact", (message.contact or "",))
    return BulkCancel("agent", (scan,), series_id=series.id)


def decide_retry(
    message: Message | None, facts: Facts, context: Context, account_id: str | None = None
) -> list[ev.Event]:
    """The one rule for every retry. A message that may no longer go is cancelled instead."""
    if message is None or message.status != "failed":
        raise Refusal("notFailed", "You have no failed message with this id.")
    check_same_account(message.account_id, account_id)
    check_not_cancelled(facts.campaign)
    retried = ev.MessageRetried(**message.ref())
    waiting = changed(message, retried, context.now)
    if reason := stop_reason(waiting, facts, context):
        return [retried, *cancellation(waiting, reason, context)]
    if message.is_job:
        check_room(still_bound(facts.account), 1)
    else:
        rules = context.settings.scheduled_messages
        check_limits(rules, facts.open_on_ticket, facts.open_of_author)
    return [retried]


def scheduled(draft: Draft, arrival: int, cause: Cause) -> ev.MessageScheduled:
    place = draft.times.place
    return ev.MessageScheduled(
        id=draft.id,
        origin=draft.target.origin,
        user_id=draft.author,
        account_id=draft.account_id,
        target=draft.target,
        arrival=arrival,
        content=Content(arrival, draft.content),
        shared_text=draft.shared_text,
        form=form_of(draft.content, draft.shared_text.value if draft.shared_text else None),
        scheduled_at=draft.times.due,
        expires_at=draft.times.expires_at,
        series=draft.times.series,
        after=place.after if place else None,
        sequence_id=place.sequence_id if place else None,
        awaits_previous=place is not None and place.awaits_previous,
        cancel_on_reply=draft.cancel_on_reply,
        traceparent=cause.traceparent,
        backlog_source=cause.backlog_source,
        backlog_end=cause.backlog_end,
    )


def form_of(content: MessageContent, shared: CampaignContent | None = None) -> Form:
    if content.template or (shared and shared.template):
        return "template"
    return content.media.type if content.media else "text"


def check_same_account(its_account: str | None, asked_for: str | None) -> None:
    if asked_for not in (None, its_account):
        complaint = "a retry leaves from the same account as before; leave it out."
        raise wrong_field("account_id", complaint, "conflictingValues")


def check_not_cancelled(campaign: Campaign | None) -> None:
    if campaign is not None and campaign.cancelled:
        detail = "The campaign was cancelled; start a new one."
        raise Refusal("notPending", detail, "campaignCancelled")


def still_waiting(message: Message | None, context: Context) -> Message:
    """This is where a cancel or an edit races a claim. The tenant's lock puts one first.

    After a claim the message is `processing`, and is refused here. After a cancel it has left its
    sub-queue, so no claim finds it.
    """
    under_way = context.bulk_cancels
    if message and message.status == "pending" and not bulk_cancel_reason(message, under_way):
        return message
    detail = "You have no waiting message with this id; it may have been sent or cancelled."
    raise Refusal("notPending", detail)
