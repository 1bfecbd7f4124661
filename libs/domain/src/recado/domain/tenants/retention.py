"""What retention may delete, and from when its time counts."""

from datetime import datetime

from recado.domain.accounts.notifications import Notification
from recado.domain.campaigns.campaign import Campaign
from recado.domain.messages.message import Message
from recado.domain.tenants.directory import Ticket


def ended_at(state: object) -> datetime | None:
    """None for what is still in use, and for what is kept for good, such as an opt-out."""
    match state:
        case Message() if not state.is_open:
            return state.updated_at
        case Ticket() if state.deleted or state.status == "resolved":
            return state.changed_at
        case Campaign() if not state.listed.total:
            return state.created_at
        case Notification():
            return state.created_at
    return None
