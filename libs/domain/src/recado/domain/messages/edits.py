"""An author's changes to a job or a scheduled message that still waits."""

from datetime import datetime

from recado.contracts.queue import JobEdit
from recado.contracts.scheduled import EditInput
from recado.domain import events as ev
from recado.domain.accounts.account import Account
from recado.domain.contents import Content, Media, MessageContent
from recado.domain.context import Context
from recado.domain.messages import timing
from recado.domain.messages.message import Message
from recado.domain.messages.scheduling import check_text, form_of, still_waiting
from recado.domain.refusal import Refusal, wrong_field
from recado.domain.stored import replace
from recado.domain.times import read_time

Edit = EditInput | JobEdit


def text_in(edit: Edit) -> str | None:
    return edit.message if isinstance(edit, JobEdit) else edit.body


def decide_edit(
    message: Message | None,
    edit: Edit,
    context: Context,
    account: Account | None = None,
    media: Media | None = None,
) -> list[ev.Event]:
    """`media` is the file that the edit names."""
    message = still_waiting(message, context)
    due, expires_at = _new_time(message, edit, context), None
    field = "expires_at" if isinstance(edit, JobEdit) else "expiresAt"
    if edit.changes("expires_at"):
        leaves_at = max(due or message.due_at, context.asked_at)
        expires_at = timing.read_expiry(
            edit.expires_at, leaves_at, context.settings.timezone, field
        )
    elif due is not None:
        timing.check_expiry(message.expires_at, due, field)
    content, form = None, message.form
    if (new := _new_content(message, edit, account, media)) == message.personal:
        content = message.content
    elif new is not None:
        content, form = Content(context.next_arrival(), new), form_of(new)
    edited = ev.MessageEdited(
        **message.ref(),
        content=content,
        form=None if form == message.form else form,
        scheduled_at=due,
        expires_at=expires_at,
        expiry_removed=edit.changes("expires_at") and expires_at is None,
        backlog_source=context.cause.backlog_source,
        backlog_end=context.cause.backlog_end,
    )
    return [edited]


def _new_time(message: Message, edit: Edit, context: Context) -> datetime | None:
    text = edit.send_at if isinstance(edit, JobEdit) else edit.scheduled_at
    if text is None:
        return None
    if not message.is_job:
        return timing.read_due_time(text, context.settings, context.asked_at)
    field = "send_at" if isinstance(edit, JobEdit) else "scheduledAt"
    due = read_time(text, context.settings.timezone, field)
    if due >= context.asked_at:
        return due
    if message.series is not None:
        detail = f"{field} has passed, and the series would then recur at the present time."
        raise Refusal("dateInPast", detail, field=field)
    # A time that has passed moves no job ahead of where it was, or of those that are due now.
    earliest = context.now if message.awaits_previous else min(message.due_at, context.now)
    return max(due, earliest)


def _new_content(
    message: Message, edit: Edit, account: Account | None, media: Media | None
) -> MessageContent | None:
    text, field = text_in(edit), "message" if isinstance(edit, JobEdit) else "body"
    changes_file = isinstance(edit, EditInput) and edit.changes("media_id")
    if text is None and not changes_file:
        return None
    if changes_file and message.is_job:
        complaint = "a job's file cannot be changed; cancel the job and send another."
        raise wrong_field("mediaId", complaint, "conflictingValues")
    if message.form == "template" or message.form == "audio":
        raise wrong_field(
            field, f"a job of type {message.form} has no text of its own.", "hasNoText"
        )
    new = replace(message.personal, body=text or message.personal.body)
    if changes_file:
        new = replace(new, media=media)
    if new.media is None and not new.body.strip():
        raise wrong_field(field, "a message without a file needs one.", "blank")
    check_text(new, message.target, account, field)
    return new
