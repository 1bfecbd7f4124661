"""What the host application has told recado. Plain state: no event is derived from it later."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from recado.contracts.directory import (
    TenantSettings,
    TicketMessage,
    TicketStatus,
    UserInput,
)
from recado.contracts.words import CancelReason
from recado.domain.fences import Fence
from recado.domain.numbers import contact_of, is_country
from recado.domain.refusal import Refusal
from recado.domain.times import is_zone


class Tenant(Struct, frozen=True, omit_defaults=True):
    settings: TenantSettings = field(default_factory=TenantSettings)
    fences: tuple[Fence, ...] = ()
    # Of the latest bulk cancel other than one for a contact.
    last_fence_at: datetime | None = None
    held_by_operator: bool = False
    accounts_held_by_operator: tuple[str, ...] = ()

    @property
    def zone(self) -> str:
        return self.settings.timezone or "UTC"


class Ticket(Struct, frozen=True, omit_defaults=True):
    id: str
    contact_id: str
    status: TicketStatus
    created_at: datetime
    account_id: str | None = None
    address: str | None = None
    deleted: bool = False

    @property
    def recipient(self) -> tuple[str, str | None, str | None]:
        whatsapp = self.account_id and self.address and contact_of(self.address)
        return self.contact_id, self.account_id, whatsapp


class Posted(Struct, frozen=True):
    """A ticket message. `arrival` orders those of one instant."""

    ticket_id: str
    arrival: int
    message: TicketMessage
    contact: str | None


class OptOut(Struct, frozen=True):
    contact: str
    address: str
    source: Literal["keyword", "manual"]
    created_at: datetime
    alias_of: str | None = None
    lifted: bool = False


def display_name(user: UserInput) -> str:
    parts = (part.strip() for part in (user.first_name, user.last_name) if part)
    return " ".join(part for part in parts if part) or user.username


def checked_country(code: str, field_name: str) -> str:
    if not is_country(code.upper()):
        raise Refusal(
            "invalidRequest",
            f"{field_name}: give a two-letter code such as BR or MX.",
            "unknownCountry",
            field=field_name,
        )
    return code.upper()


def with_settings(tenant: Tenant, patch: TenantSettings) -> Tenant:
    changes = {name: getattr(patch, name) for name in patch.model_fields_set}
    if patch.timezone is not None and not is_zone(patch.timezone):
        raise Refusal(
            "invalidRequest",
            "timezone: give an IANA name such as America/Sao_Paulo.",
            "unknownZone",
            field="timezone",
        )
    if patch.default_country is not None:
        changes["default_country"] = checked_country(patch.default_country, "defaultCountry")
    changes["scheduled_messages"] = tenant.settings.scheduled_messages.model_copy(
        update=patch.scheduled_messages.model_dump(exclude_unset=True, by_alias=False)
    )
    return replace(tenant, settings=tenant.settings.model_copy(update=changes))


def cancelled_by_change(
    old: Ticket | None, new: Ticket, settings: TenantSettings
) -> CancelReason | None:
    """Why a change to a ticket cancels what is pending on it, if it does."""
    if new.deleted:
        return "ticket_deleted"
    if new.status == "resolved" and settings.scheduled_messages.on_ticket_resolved == "cancel":
        return "ticket_resolved"
    if old is not None and old.recipient != new.recipient:
        return "recipient_changed"
    return None
