"""The frame that an event sends to its user's room, rendered once, in the event's transaction."""

from msgspec.structs import asdict
from pydantic import BaseModel

from recado.contracts import frames
from recado.domain import events as ev
from recado.domain.messages.message import Message
from recado.store.codec import to_json
from recado.store.session import Frame, Session
from recado.store.tables import ACCOUNTS, NOTIFICATIONS
from recado.usecases.accounts.notification_records import notification_record
from recado.usecases.messages.message_records import job_status, scheduled_record

# A claim is followed by its outcome within moments, and would double a busy room's frames.
_UNSEEN = frozenset({ev.SendStarted, ev.CancelRequested, ev.MessageDeferred})
_WITH_RECORD = (b'{"event":"scheduled_message_created"', b'{"event":"scheduled_message_updated"')
_CAMPAIGN_NEWS: dict[type[ev.Event], str] = {
    ev.CampaignAccepted: "campaign",
    ev.CampaignPaused: "campaign_paused",
    ev.CampaignResumed: "campaign_resumed",
    ev.CampaignCancelled: "campaign_cancelled",
}


def frames_for(session: Session, event: ev.Event, message: Message | None) -> list[Frame]:
    if (data := _data_of(session, event, message)) is None:
        return []
    shown = message.id if message and data.startswith(_WITH_RECORD) else None
    users = [event.user_id]
    if isinstance(event, ev.QueuePaused | ev.QueueResumed):
        users += session.existing(ACCOUNTS, event.account_id).members  # Their jobs wait too.
    elif isinstance(event, ev.AccountTransferred):
        users.append(event.previous_owner_user_id)
    return [Frame(user, data, shown) for user in users]


def _data_of(session: Session, event: ev.Event, message: Message | None) -> bytes | None:
    if message is None:
        return _other_frame(session, event)
    if type(event) in _UNSEEN:
        return None
    if message.target.ticket_id is not None:
        return _scheduled_frame(session, event, message, message.target.ticket_id)
    status, error, code = job_status(session, message)
    update = frames.JobUpdated(
        id=message.id,
        account_id=message.account_id or "",
        status=status,
        error_message=error,
        error_code=code,
    )
    return _frame(b"whatsapp_job_updated", update)


def _scheduled_frame(
    session: Session, event: ev.Event, message: Message, ticket_id: str
) -> bytes | None:
    ref = {"id": message.id, "ticket_id": ticket_id}
    if type(event) is ev.MessageSent:
        sent = frames.ScheduledSent(**ref, message_id=message.ticket_message_id or "")
        return _frame(b"scheduled_message_sent", sent)
    if message.cancel_reason is not None:
        cancelled = frames.ScheduledCancelled(**ref, reason=message.cancel_reason)
        return _frame(b"scheduled_message_cancelled", cancelled)
    if message.status == "failed":
        error, unconfirmed = message.error or "", message.unconfirmed
        failed = frames.ScheduledFailed(
            **ref, error=error, error_code=message.error_code, unconfirmed=unconfirmed
        )
        return _frame(b"scheduled_message_failed", failed)
    item = frames.ScheduledItem(item=scheduled_record(session, message))
    is_new = type(event) is ev.MessageScheduled
    return _frame(b"scheduled_message_created" if is_new else b"scheduled_message_updated", item)


def _other_frame(session: Session, event: ev.Event) -> bytes | None:
    match event:
        case ev.QueuePaused():
            return _queue_frame(b"whatsapp_queue_paused", event, event.reason)
        case ev.QueueResumed(still_held_by=None):
            return _queue_frame(b"whatsapp_queue_resumed", event, event.reason)
        case ev.QueueResumed():
            return _queue_frame(b"whatsapp_queue_changed", event, "hold_lifted")
        case ev.QueueChanged():
            return _queue_frame(b"whatsapp_queue_changed", event, event.reason)
        case ev.AccountTransferred():
            return _queue_frame(b"whatsapp_queue_changed", event, "transferred")
        case ev.CampaignEvent():
            return _queue_frame(b"whatsapp_queue_changed", event, _CAMPAIGN_NEWS[type(event)])
        case ev.NotificationIssued() | ev.NotificationRenewed() | ev.UserNotified():
            item = notification_record(session.existing(NOTIFICATIONS, event.id), None)
            name = (
                b"notification_renewed"
                if type(event) is ev.NotificationRenewed
                else b"notification"
            )
            return _frame(name, frames.NotificationItem(item=item))
        case ev.CommandRejected() if event.user_id:
            refusal = frames.CommandRefusal.model_validate(asdict(event))
            return _frame(b"command_rejected", refusal)
    return None


def _queue_frame(name: bytes, event: ev.AccountEvent, reason: str) -> bytes:
    return _frame(name, frames.QueueNews(account_id=event.account_id, reason=reason))


def _frame(name: bytes, data: BaseModel) -> bytes:
    return b'{"event":"%b","data":%b}' % (name, to_json(data))
