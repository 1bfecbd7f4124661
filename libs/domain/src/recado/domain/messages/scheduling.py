"""What an author may do with a message: schedule, edit, cancel and retry it.

Each decision gives the events to record, or raises a `Refusal`. Where one takes a message that
may be None, the author has no message of the id that they gave.
"""

from msgspec import Struct

from recado.contracts.queue import JobOptions
from recado.contracts.scheduled import EditInput, ScheduleInput
from recado.domain import events as ev
from recado.domain.accounts.account import Account, still_bound
from recado.domain.campaigns.campaign import Campaign
from recado.domain.contents import CampaignContent, Content, MessageContent, labelled
from recado.domain.context import Cause, Context
from recado.domain.gateway import Form
from recado.domain.messages import timing
from recado.domain.messages.bulk_cancels import BulkCancel, Scan, bulk_cancel_reason
from recado.domain.messages.endings import cancellation
from recado.domain.messages.message import Message
from recado.domain.messages.message_changes import begin, changed
from recado.domain.messages.room import check_limits, check_room
from recado.domain.messages.stops import Facts, is_stopped_as_inactive, stop_reason
from recado.domain.messages.targets import NumberTarget, Target, TicketTarget
from recado.domain.refusal import Refusal, wrong_field
from recado.domain.stored import replace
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
) -> list[ev.Event]:
    """A chat or a note on a ticket. `name` signs for a user whom the directory does not know."""
    settings, author = context.settings, facts.author
    rules, zone = settings.scheduled_messages, settings.timezone
    if not rules.enabled:
        detail = "Scheduled messages are off; an admin can enable them in settings."
        raise Refusal("featureDisabled", detail)
    if request.message_type == "note" and not rules.allow_notes:
        raise Refusal("notesNotAllowed", "Notes cannot be scheduled; schedule a chat instead.")
    due = timing.read_due_time(request.scheduled_at, settings, context.asked_at)
    expires_at = timing.read_expiry(request.expires_at, due, zone, "expiresAt")
    series = timing.begin_series(request.recurrence, message_id, due, zone, context.now)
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
        author_name=(author.display_name if author else name) or user,
        contact_id=ticket.contact_id,
        fallback=intake.accepted_fallback(
            request.fallback_template, account, listed, "fallbackTemplate"
        ),
    )
    intake.check_length(content.signed() if target.is_signed else content.body, account, "body")
    content, account_id = labelled(content, request), account.id if account else None
    times = timing.Times(due, expires_at, series)
    draft = Draft(message_id, user, account_id, target, content, times, request.cancel_on_reply)
    return [scheduled(draft, context.next_arrival(), context.cause)]


def decide_enqueue(
    message_id: str,
    author: str,
    account: Account,
    content: MessageContent,
    options: JobOptions,
    opted_out: bool,
    context: Context,
) -> list[ev.Event]:
    """A job. One to an opted-out contact is accepted and cancelled, so its caller can see why."""
    times = timing.read_job_times(options, message_id, context)
    check_room(account, 1)
    target, content = NumberTarget(options.kind), labelled(content, options)
    draft = Draft(message_id, author, account.id, target, content, times, options.cancel_on_reply)
    event = scheduled(draft, context.next_arrival(), context.cause)
    if opted_out and (job := begin(event, context.now, 0)).is_marketing:
        return [event, *cancellation(job, "opted_out", context)]
    # Even a job that has expired waits for its timer, since the next command may cancel its series.
    return [event]


def decide_edit(
    message: Message | None, request: EditInput, context: Context, account: Account | None = None
) -> list[ev.Event]:
    message, due, expires_at = _waiting(message, context), None, None
    if request.scheduled_at is not None:
        due = timing.read_due_time(request.scheduled_at, context.settings, context.asked_at)
    if request.changes_expiry:
        leaves_at, zone = due or max(message.due_at, context.asked_at), context.settings.timezone
        expires_at = timing.read_expiry(request.expires_at, leaves_at, zone, "expiresAt")
    elif due is not None:
        timing.check_expiry(message.expires_at, due, "expiresAt")
    content = None if request.body is None else message.content
    if request.body is not None and request.body != message.body:
        new = replace(message.personal, body=request.body)
        intake.check_length(new.signed() if message.target.is_signed else new.body, account, "body")
        content = Content(context.next_arrival(), new)
    edited = ev.MessageEdited(
        **message.ref(),
        content=content,
        scheduled_at=due,
        expires_at=expires_at,
        expiry_removed=request.changes_expiry and expires_at is None,
        backlog_source=context.cause.backlog_source,
        backlog_end=context.cause.backlog_end,
    )
    return [edited]


def decide_cancel(message: Message | None, context: Context) -> list[ev.Event]:
    return cancellation(_waiting(message, context), "agent", context)


def decide_supervisors_cancel(
    message: Message | None, supervisor: str, holder: str, context: Context
) -> list[ev.Event]:
    """`holder` is whoever has the message now, and is told."""
    it = _waiting(message, context)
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
    return ev.MessageScheduled(
        id=draft.id,
        origin=draft.target.origin,
        user_id=draft.author,
        account_id=draft.account_id,
        target=draft.target,
        arrival=arrival,
        content=Content(arrival, draft.content),
        shared_text=draft.shared_text,
        form=_form_of(draft),
        scheduled_at=draft.times.due,
        expires_at=draft.times.expires_at,
        series=draft.times.series,
        cancel_on_reply=draft.cancel_on_reply,
        traceparent=cause.traceparent,
        backlog_source=cause.backlog_source,
        backlog_end=cause.backlog_end,
    )


def _form_of(draft: Draft) -> Form:
    shared = draft.shared_text.value if draft.shared_text else None
    if draft.content.template or (shared and shared.template):
        return "template"
    return draft.content.media.type if draft.content.media else "text"


def check_same_account(its_account: str | None, asked_for: str | None) -> None:
    if asked_for not in (None, its_account):
        complaint = "a retry leaves from the same account as before; leave it out."
        raise wrong_field("account_id", complaint, "conflictingValues")


def check_not_cancelled(campaign: Campaign | None) -> None:
    if campaign is not None and campaign.cancelled:
        detail = "The campaign was cancelled; start a new one."
        raise Refusal("notPending", detail, "campaignCancelled")


def _waiting(message: Message | None, context: Context) -> Message:
    """This is where a cancel or an edit races a claim. The tenant's lock puts one first.

    After a claim the message is `processing`, and is refused here. After a cancel it has left its
    sub-queue, so no claim finds it.
    """
    under_way = context.bulk_cancels
    if message and message.status == "pending" and not bulk_cancel_reason(message, under_way):
        return message
    detail = "You have no waiting message with this id; it may have been sent or cancelled."
    raise Refusal("notPending", detail)
