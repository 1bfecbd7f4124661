"""A webhook endpoint: an address of the host's that is told of the tenant's events."""

from datetime import datetime, timedelta

from recado.contracts.endpoints import EndpointChanges
from recado.contracts.words import EndpointOffReason
from recado.domain import events as ev
from recado.domain.context import Context
from recado.domain.refusal import Refusal
from recado.domain.stored import Stored, replace

OLD_SECRET_VALID = timedelta(days=1)
_OLD_SECRETS_KEPT = 4


class Endpoint(Stored, frozen=True):
    id: str
    # Its latest change, which has all its settings.
    settings: ev.WebhookEndpointChanged
    created_by: str
    created_at: datetime
    changed_at: datetime
    # It gets the events that follow this position of the log.
    created_position: int
    deleted: bool = False

    @property
    def is_on(self) -> bool:
        return not self.deleted and self.settings.disabled_reason is None

    def sealed_secrets(self, now: datetime) -> list[str]:
        old = (it.sealed for it in self.settings.old_secrets if now < it.valid_until)
        return [self.settings.sealed_secret, *old]


def evolve(
    old: Endpoint | None, event: ev.WebhookEndpointChanged, at: datetime, position: int
) -> Endpoint:
    if old is None:
        return Endpoint(event.endpoint_id, event, event.user_id, at, at, position)
    return replace(old, settings=event, changed_at=at)


def still_there(endpoint: Endpoint | None) -> Endpoint:
    if endpoint is None or endpoint.deleted:
        raise Refusal("notFound", "There is no webhook endpoint with this id.")
    return endpoint


def decide_change(endpoint: Endpoint, user: str, changes: EndpointChanges) -> list[ev.Event]:
    old = endpoint.settings
    new = replace(old, url=changes.url or old.url)
    if "events" in changes.model_fields_set:
        new = replace(new, events=chosen_types(changes.events))
    if changes.enabled is not None and changes.enabled != endpoint.is_on:
        new = replace(new, disabled_reason=None if changes.enabled else "manual")
    return [] if new == old else [replace(new, user_id=user)]


def decide_rotation(endpoint: Endpoint, user: str, sealed: str, now: datetime) -> ev.Event:
    old = endpoint.settings
    outgoing = ev.OldSecret(old.sealed_secret, now + OLD_SECRET_VALID)
    valid = (outgoing, *(it for it in old.old_secrets if now < it.valid_until))
    return replace(old, user_id=user, sealed_secret=sealed, old_secrets=valid[:_OLD_SECRETS_KEPT])


def decide_turning_off(
    endpoint: Endpoint | None, seen: Endpoint, reason: EndpointOffReason, context: Context
) -> list[ev.Event]:
    """`seen` is the endpoint that failed. One that was changed since may have been mended."""
    if endpoint is None or not endpoint.is_on or endpoint.changed_at != seen.changed_at:
        return []
    maker, about = endpoint.created_by, ev.About(endpoint_id=endpoint.id)
    return [
        replace(endpoint.settings, user_id=maker, disabled_reason=reason),
        ev.UserNotified(context.new_id(), "webhook_endpoint_off", about, user_id=maker),
    ]


def chosen_types(names: list[str] | None) -> tuple[str, ...] | None:
    return None if names is None else tuple(dict.fromkeys(names))
