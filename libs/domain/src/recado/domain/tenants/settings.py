"""A tenant's settings and an account's, as they are stored, and how a request changes them."""

from datetime import date
from typing import Any, Literal

from pydantic import BaseModel

from recado.contracts import directory, queue
from recado.contracts.calendar import WEEKDAYS, Weekday
from recado.domain.contacts.numbers import is_country
from recado.domain.gateway import Abilities
from recado.domain.refusal import Refusal, wrong_field
from recado.domain.stored import Stored, replace
from recado.domain.times import is_zone


class SchedulingSettings(Stored, frozen=True):
    enabled: bool = True
    allow_notes: bool = True
    min_lead_time_minutes: int = 1
    max_horizon_days: int = 90
    max_pending_per_ticket: int = 10
    max_pending_per_agent: int = 100
    on_ticket_resolved: Literal["cancel", "send"] = "cancel"
    on_owner_inactive: Literal["cancel", "send"] = "cancel"
    cancelled_system_message: str | None = None


_DEFAULT_RULES = SchedulingSettings()


class TenantSettings(Stored, frozen=True):
    timezone: str | None = None
    default_country: str | None = None
    opt_out_keywords: tuple[str, ...] = directory.OPT_OUT_KEYWORDS
    scheduled_messages: SchedulingSettings = _DEFAULT_RULES
    retention_days: float | None = None
    receive_messages: bool = False
    # In order.
    closed_dates: tuple[date, ...] = ()


class SendWindow(Stored, frozen=True):
    """Opens on each of `days`. A closing time that is not later is on the next day."""

    opens: str
    closes: str
    days: tuple[Weekday, ...] = WEEKDAYS


class QueueSettings(Stored, frozen=True):
    whatsapp_delay_min: float = 5
    whatsapp_delay_max: float = 15
    whatsapp_pause_on_disconnect: bool = True
    whatsapp_queue_enabled: bool = True
    send_window: SendWindow | None = None
    daily_cap: int | None = None
    warm_up: tuple[int, ...] | None = None
    host_handles_replies: bool = False
    messages_per_second: int = 20
    # Its user has set the gap, so it stays as it is at any gateway.
    has_own_gap: bool = False

    @property
    def gap(self) -> tuple[float, float]:
        return self.whatsapp_delay_min, self.whatsapp_delay_max


def moved(settings: QueueSettings, old: Abilities, new: Abilities) -> QueueSettings:
    """An account takes the default gap of its new gateway, unless it has set its own."""
    if settings.has_own_gap or settings.gap != _default_gap(old):
        return settings
    least, most = _default_gap(new)
    return replace(settings, whatsapp_delay_min=least, whatsapp_delay_max=most)


def _default_gap(abilities: Abilities) -> tuple[float, float]:
    return (0, 0) if abilities.several_calls else QueueSettings().gap


def checked_country(code: str, field_name: str) -> str:
    if not is_country(code.upper()):
        raise wrong_field(field_name, "give a two-letter code such as BR or MX.", "unknownCountry")
    return code.upper()


def patched_tenant(settings: TenantSettings, patch: directory.TenantSettings) -> TenantSettings:
    changes = _given(patch)
    if patch.timezone is not None and not is_zone(patch.timezone):
        raise wrong_field("timezone", "give an IANA name such as America/Sao_Paulo.", "unknownZone")
    if patch.default_country is not None:
        changes["default_country"] = checked_country(patch.default_country, "defaultCountry")
    if patch.closed_dates:
        changes["closed_dates"] = tuple(sorted({*patch.closed_dates}))
    rules = replace(settings.scheduled_messages, **_given(patch.scheduled_messages))
    return replace(replace(settings, **changes), scheduled_messages=rules)


def patched_queue(settings: QueueSettings, patch: queue.QueueSettings) -> QueueSettings:
    changes = _given(patch)
    if (window := patch.send_window) is not None:
        changes["send_window"] = SendWindow(window.opens, window.closes, window.days)
    if changes.keys() & {"whatsapp_delay_min", "whatsapp_delay_max"}:
        changes["has_own_gap"] = True
    settings = replace(settings, **changes)
    if settings.whatsapp_delay_min > settings.whatsapp_delay_max:
        raise Refusal(
            "invalidRequest",
            f"whatsapp_delay_min ({settings.whatsapp_delay_min:g}) must not be above "
            f"whatsapp_delay_max ({settings.whatsapp_delay_max:g}).",
            "aboveMost",
            field="whatsapp_delay_min",
            most=settings.whatsapp_delay_max,
        )
    return settings


def _given(patch: BaseModel) -> dict[str, Any]:
    return {name: getattr(patch, name) for name in patch.model_fields_set}
