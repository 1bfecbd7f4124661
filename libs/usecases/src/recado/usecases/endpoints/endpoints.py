"""What an admin does with webhook endpoints, and what a notifier does with one that fails."""

from recado.contracts.answers import Results
from recado.contracts.endpoints import Delivery, EndpointChanges, EndpointInput, EndpointRecord
from recado.contracts.words import EndpointOffReason
from recado.domain import events as ev
from recado.domain.endpoints import endpoint as rules
from recado.domain.endpoints.endpoint import Endpoint
from recado.domain.refusal import Refusal
from recado.domain.tenants.quotas import check_endpoints
from recado.store import deliveries
from recado.store.lookups import ENDPOINTS_OF_TENANT
from recado.store.tables import ENDPOINTS
from recado.usecases.plumbing.core import View
from recado.usecases.plumbing.tx import Tx


def create(
    tx: Tx, user: str, id: str, request: EndpointInput, sealed_secret: str
) -> EndpointRecord:
    """The caller draws the id, since each run of a use case must ask for the same rows."""
    tx.prefetch(ENDPOINTS, id)
    check_endpoints(len(_all(tx)))
    types = rules.chosen_types(request.events)
    tx.emit(
        ev.WebhookEndpointChanged(
            request.url, sealed_secret, (), types, endpoint_id=id, user_id=user
        )
    )
    return one(tx, id)


def change(tx: Tx, user: str, endpoint_id: str, changes: EndpointChanges) -> EndpointRecord:
    tx.append(rules.decide_change(_existing(tx, endpoint_id), user, changes))
    return one(tx, endpoint_id)


def rotate(tx: Tx, user: str, endpoint_id: str, sealed_secret: str) -> EndpointRecord:
    tx.emit(rules.decide_rotation(_existing(tx, endpoint_id), user, sealed_secret, tx.now))
    return one(tx, endpoint_id)


def delete(tx: Tx, user: str, endpoint_id: str) -> EndpointRecord:
    record = one(tx, endpoint_id)
    tx.emit(ev.WebhookEndpointDeleted(endpoint_id=endpoint_id, user_id=user))
    return record


def send_sample(tx: Tx, user: str, endpoint_id: str) -> str:
    """Returns the event's id."""
    if not _existing(tx, endpoint_id).is_on:
        raise Refusal("invalidRequest", "The endpoint is off; turn it on first.", "endpointOff")
    tx.emit(ev.WebhookEndpointTested(endpoint_id=endpoint_id, user_id=user))
    return tx.entries[-1].id


def turn_off(tx: Tx, seen: Endpoint, reason: EndpointOffReason) -> None:
    tx.append(rules.decide_turning_off(tx.get(ENDPOINTS, seen.id), seen, reason, tx.context))


def one(tx: Tx, endpoint_id: str) -> EndpointRecord:
    return _record(_existing(tx, endpoint_id))


def listed(tx: Tx) -> Results[EndpointRecord]:
    oldest_first = sorted(_all(tx), key=lambda it: (it.created_at, it.id))
    return Results(results=list(map(_record, oldest_first)))


async def latest_attempts(
    view: View, endpoint_id: str, succeeded: bool | None, limit: int
) -> Results[Delivery]:
    await view.read(lambda tx: _existing(tx, endpoint_id))
    key = view.tenant, endpoint_id
    return Results(results=await deliveries.latest_attempts(view.connection, key, succeeded, limit))


def _existing(tx: Tx, endpoint_id: str) -> Endpoint:
    return rules.still_there(tx.get(ENDPOINTS, endpoint_id))


def _all(tx: Tx) -> list[Endpoint]:
    ids = {*tx.ask(ENDPOINTS_OF_TENANT), *tx.changed[ENDPOINTS]}
    return [it for it in tx.get_all(ENDPOINTS, ids) if not it.deleted]


def _record(it: Endpoint) -> EndpointRecord:
    settings = it.settings
    return EndpointRecord(
        id=it.id,
        url=settings.url,
        events=None if settings.events is None else list(settings.events),
        enabled=it.is_on,
        disabled_reason=settings.disabled_reason,
        created_by=it.created_by,
        created_at=it.created_at,
    )
