"""A message as a scheduled message's record, as a job, or as a search shows either."""

from datetime import datetime

from recado.contracts.calendar import Recurrence
from recado.contracts.queue import Job, JobType
from recado.contracts.scheduled import ScheduledMessage
from recado.contracts.supervision import MessageRecord
from recado.contracts.words import Block, JobStatus, MessageErrorCode, Pause
from recado.domain.contacts.numbers import display_number
from recado.domain.events import Series
from recado.domain.gateway import WHY_NOT_CONNECTED
from recado.domain.messages.message import Message
from recado.domain.messages.targets import TicketTarget
from recado.domain.queues import pacing
from recado.store.session import Session
from recado.store.tables import ACCOUNTS
from recado.usecases.messages.backlogs import awaits_commands
from recado.usecases.queues.summaries import is_paused

_WHY_PAUSED: dict[Pause, str] = {
    "recovering": "The database was restarted or restored. Sending resumes once it is checked.",
    "operator": "The operator has stopped sending.",
    "manual": "The queue was paused by hand.",
    "failing": "The queue stopped after five failed sends in a row. Check the phone, then resume.",
    "disabled": "The queue is switched off in the account's settings.",
    "unsupported_instance": "The account's instance is of a kind that recado cannot send through.",
    "disconnected": "WhatsApp is disconnected. The queue resumes when the phone is back.",
    "gateway_unreachable": "The gateway cannot be reached. The queue resumes when it is back.",
    "campaign_paused": "Its campaign is paused.",
}


def scheduled_record(session: Session, message: Message) -> ScheduledMessage:
    target = message.target
    assert isinstance(target, TicketTarget)
    return ScheduledMessage.model_validate(
        {
            "id": message.id,
            "tenant_id": session.tenant_id,
            "ticket_id": target.ticket_id,
            "contact_id_snapshot": message.personal.contact_id,
            "author_user_id": message.author,
            "author_name_snapshot": message.personal.author_name,
            "author_send_type": target.author_send_type,
            "message_type": target.message_type,
            "body": None if message.erased else message.body,
            "signature": target.signature,
            "parent_id": target.parent_id,
            "scheduled_at": message.due_at,
            "timezone_snapshot": target.timezone,
            "claimed_at": message.claimed_at and max(message.claimed_at, message.due_at),
            "sent_message_id": message.ticket_message_id,
            "attempt_count": message.attempts,
            "last_error": message.error,
            "error_code": message.error_code,
            "queue_job_id": message.id,
            "updated_at": message.updated_at,
            "status": message.status,
            **_shared_fields(session, message),
        }
    )


def job_record(session: Session, message: Message, expected_at: datetime | None) -> Job:
    """`expected_at` is only shown while the job waits."""
    status, error, error_code = job_status(session, message)
    media, form = message.media, message.form
    job_type = _type_of(message)
    return Job.model_validate(
        {
            "id": message.id,
            "account_id": message.account_id,
            "number": message.address and display_number(message.address),
            "type": job_type,
            "kind": message.kind,
            "message": message.body or None,
            "status": status,
            "scheduled_at": expected_at if message.status == "pending" else message.due_at,
            "attempts": message.attempts,
            "error_message": error,
            "error_code": error_code,
            "gateway_message_id": message.whole_gateway_id,
            "campaign_id": message.campaign_id,
            "template": (template := message.template) and template.shown(),
            "media_type": form if job_type == "media" else None,
            "media_url": media and media.url,
            "media_size": media.upload_size if media and media.upload_id else None,
            **_shared_fields(session, message),
        }
    )


def message_record(session: Session, message: Message) -> MessageRecord:
    target = message.target
    return MessageRecord.model_validate(
        {
            "id": message.id,
            "origin": target.origin,
            "author_id": message.author,
            "account_id": message.account_id,
            "ticket_id": target.ticket_id,
            "campaign_id": target.campaign_id,
            "number": message.address and display_number(message.address),
            "type": _type_of(message),
            "kind": target.kind,
            "message_type": target.message_type if isinstance(target, TicketTarget) else None,
            "text": message.body or None,
            "status": message.status,
            "attempts": message.attempts,
            "error_code": message.error_code,
            "error_message": message.error,
            "gateway_message_id": message.whole_gateway_id,
            "updated_at": message.updated_at,
            "scheduled_at": message.due_at,
            **_shared_fields(session, message),
        }
    )


def _type_of(message: Message) -> JobType:
    form = message.form
    return form if form == "text" or form == "audio" or form == "template" else "media"


def job_status(
    session: Session, message: Message
) -> tuple[JobStatus, str | None, MessageErrorCode | None]:
    """`paused` is derived here, which is why a pause costs the same whatever is waiting."""
    account = session.existing(ACCOUNTS, message.account_id or "")
    pause = pacing.pause_of(account, campaign_paused=is_paused(session, message))
    if message.status != "pending" or pause is None:
        return message.status, message.error, message.error_code
    cause = account.connection_cause
    if pause == "gateway_unreachable" and cause and cause != pause:
        return "paused", f"{WHY_NOT_CONNECTED[cause]} The queue resumes once that is mended.", cause
    return "paused", _WHY_PAUSED[pause], pause


def _shared_fields(session: Session, message: Message) -> dict[str, object]:
    fallback, media, after = message.personal.fallback, message.media, message.after
    return {
        "erased": message.erased,
        "media_id": media and media.id,
        "file_name": media and media.file_name,
        "after": after and {"id": after.id, "seconds": after.seconds},
        "fallback_template": fallback and fallback.shown(),
        "fallback_used": message.uses_fallback,
        "cancel_reason": message.cancel_reason,
        "unconfirmed": message.unconfirmed,
        "sent_at": message.sent_at,
        "created_at": message.created_at,
        "expires_at": message.expires_at,
        "recurrence": message.series and _recurrence(message.series),
        "series_id": message.series and message.series.id,
        "cancel_on_reply": message.cancel_on_reply,
        "delivered_at": message.delivered_at,
        "read_at": message.read_at,
        "replied_at": message.replied_at,
        "blocked_by": _blocked_by(session, message),
        **message.personal.labels(),
    }


def _blocked_by(session: Session, message: Message) -> Block | None:
    if message.status != "pending":
        return None
    account = session.get(ACCOUNTS, message.account_id) if message.account_id else None
    block = pacing.blocked_by(
        message, account, session.calendar, session.now, campaign_paused=is_paused(session, message)
    )
    if block is None and message.due_at <= session.now and awaits_commands(session, message):
        return "awaiting_commands"
    return block


def _recurrence(series: Series) -> Recurrence:
    return Recurrence(
        every=series.every,
        interval=series.interval,
        weekdays=series.weekdays or None,
        until=series.until and series.until.isoformat().replace("+00:00", "Z"),
        count=series.count,
    )
