"""What users do with messages. `domain/messages/scheduling.py` has the rules."""

from recado.contracts import templates as public
from recado.contracts.queue import JobInput, MediaInput, TemplateInput, TextInput
from recado.contracts.scheduled import ScheduleInput
from recado.contracts.sequences import After
from recado.contracts.words import Origin
from recado.domain.accounts.account import Account
from recado.domain.contacts.numbers import to_address
from recado.domain.contents import Media, MessageContent
from recado.domain.events import Event
from recado.domain.messages import edits, scheduling
from recado.domain.messages.message import MARKETING, Message
from recado.domain.messages.sequences import NO_PREVIOUS, Previous
from recado.domain.messages.stops import Facts
from recado.domain.refusal import Refusal, wrong_field
from recado.domain.stored import replace
from recado.domain.templates import intake
from recado.domain.templates.definitions import Listed
from recado.domain.tenants.quotas import TextTaken
from recado.store.lookups import OPEN_IN_SERIES
from recado.store.tables import ACCOUNTS, MESSAGES
from recado.usecases.accounts.access import account_to_send_on
from recado.usecases.media import library
from recado.usecases.messages import bulk_cancels, loading
from recado.usecases.messages.ownership import holder_of, own
from recado.usecases.plumbing.tx import Tx
from recado.usecases.tenants import quotas

_NOT_READABLE_BY_ID = ("stats", "activity", ".", "..")


def schedule(
    tx: Tx,
    user: str,
    request: ScheduleInput,
    *,
    name: str | None = None,
    own_id: str | None = None,
    listed: Listed | None = None,
) -> Message:
    with tx.together():
        facts = loading.with_ticket(tx, Facts(), request.ticket_id, user)
        text_taken, message_id = quotas.text_taken(tx), _unused_id(tx, own_id)
        media = library.media_named(tx, user, request)
    if facts.ticket and facts.ticket.account_id and request.message_type == "chat":
        facts = replace(facts, account=tx.get(ACCOUNTS, facts.ticket.account_id))
    events = scheduling.decide_schedule(
        message_id,
        user,
        name or user,
        request,
        facts,
        tx.context,
        listed,
        media,
        _previous(tx, user, request.after),
    )
    return _taken_in(tx, message_id, events, text_taken)


def enqueue(
    tx: Tx,
    user: str,
    account_id: str | None,
    request: JobInput,
    media: Media | None,
    own_id: str | None = None,
    listed: Listed | None = None,
) -> Message:
    with tx.together():
        text_taken, message_id = quotas.text_taken(tx), _unused_id(tx, own_id)
        account = account_to_send_on(tx, user, account_id)
        media = media or library.media_named(tx, user, request)
    address = to_address(request.number, tx.settings.default_country)
    contact = tx.contact(address)
    content = MessageContent(address=address, contact=contact, media=media)
    content = _with_words(content, request, account, listed)
    may_be_marketing = request.kind in MARKETING or content.template is not None
    opted_out = may_be_marketing and loading.has_opted_out(tx, contact)
    events = scheduling.decide_enqueue(
        message_id,
        user,
        account,
        content,
        request,
        opted_out,
        tx.context,
        _previous(tx, user, request.after),
    )
    return _taken_in(tx, message_id, events, text_taken)


def _previous(tx: Tx, user: str, after: After | None) -> Previous:
    if after is None or (message := own(tx, user, after.id, None)) is None:
        return NO_PREVIOUS
    return Previous(message, len(tx.waiting_in_sequence(message)))


def _with_words(
    content: MessageContent, request: JobInput, account: Account, listed: Listed | None
) -> MessageContent:
    match request:
        case TextInput(message=text, fallback_template=given):
            intake.check_length(text, account, "message")
            fallback = intake.accepted_fallback(given, account, listed, "fallback_template")
            return replace(content, body=text, fallback=fallback)
        case MediaInput():
            intake.check_length(request.caption or "", account, "caption", is_caption=True)
            return replace(content, body=request.caption or "")
        case TemplateInput():
            template = intake.accepted_template(request.template, account, listed)
            return replace(content, template=template)
    return content


def template_asked_for(request: JobInput) -> public.Template | None:
    if isinstance(request, TemplateInput):
        return request.template
    return request.fallback_template if isinstance(request, TextInput) else None


def _taken_in(tx: Tx, message_id: str, events: list[Event], taken: TextTaken | None) -> Message:
    tx.append(events)
    message = tx.message(message_id)
    quotas.take_text(tx, taken, message.characters)
    return message


def edit(tx: Tx, user: str, message_id: str, request: edits.Edit, origin: Origin | None) -> Message:
    with tx.together():
        message, text_taken = own(tx, user, message_id, origin), quotas.text_taken(tx)
        media = library.media_named(tx, user, request)
    account = tx.account_of(message) if message and message.account_id else None
    events = edits.decide_edit(message, request, tx.context, account, media)
    quotas.take_text(tx, text_taken, len(edits.text_in(request) or ""))
    tx.append(events)
    return tx.message(message_id)


def cancel(
    tx: Tx, user: str, message_id: str, origin: Origin | None, *, series: bool = False
) -> Message:
    if series and tx.get(MESSAGES, message_id) is None:
        # Retention may have deleted the first occurrence, whose id is that of the series.
        message_id = next((it.id for it in tx.select(OPEN_IN_SERIES, (message_id,), 1)), message_id)
    message = own(tx, user, message_id, origin)
    if series and message and message.series:
        bulk_cancels.start(tx, scheduling.decide_series_cancel(message, message.series))
    else:
        tx.append(scheduling.decide_cancel(message, tx.context))
    return tx.message(message_id)


def cancel_as_supervisor(tx: Tx, supervisor: str, message_id: str) -> Message:
    message = tx.get(MESSAGES, message_id)
    holder = holder_of(tx, message) if message else supervisor
    tx.append(scheduling.decide_supervisors_cancel(message, supervisor, holder, tx.context))
    return tx.message(message_id)


def retry(
    tx: Tx, user: str, message_id: str, origin: Origin, account_id: str | None = None
) -> Message:
    message = own(tx, user, message_id, origin)
    facts = loading.facts_of(tx, message) if message else Facts()
    tx.append(scheduling.decide_retry(message, facts, tx.context, account_id))
    return tx.message(message_id)


def _unused_id(tx: Tx, own_id: str | None) -> str:
    if own_id is None:
        return tx.new_id()
    if own_id in _NOT_READABLE_BY_ID:
        complaint = "a path has another meaning for this word; choose another."
        raise wrong_field("id", complaint, "reservedId")
    if tx.get(MESSAGES, own_id) is not None:
        raise Refusal("idTaken", "A message already has this id; choose another.")
    return own_id
