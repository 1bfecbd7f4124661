from typing import Annotated

from fastapi import APIRouter, Query, Response

from recado.contracts.answers import Data, Results
from recado.contracts.endpoints import (
    Delivery,
    EndpointChanges,
    EndpointInput,
    EndpointRecord,
    EndpointWithSecret,
    FeedPage,
    SampleSent,
)
from recado.contracts.events import EVENTS
from recado.domain.endpoints.signing import new_secret
from recado.domain.public_hosts import UrlNotAllowed
from recado.domain.refusal import Refusal, wrong_field
from recado.scheduler_api.auth import MESSAGE_SUPERVISE, TENANT_ADMIN
from recado.scheduler_api.request import ApiRequest
from recado.scheduler_api.responses import data_response
from recado.scheduler_api.routing import GuardedRoute
from recado.scheduler_api.urls import Cursor, From, Id, PageSize
from recado.usecases.endpoints import endpoints, feed
from recado.usecases.plumbing.ids import new_id

router = APIRouter(
    tags=["Events"], dependencies=[TENANT_ADMIN, MESSAGE_SUPERVISE], route_class=GuardedRoute
)

_TYPES = Query(alias="type", description="Only events of these types, with commas between.")


@router.get("/events", response_model=Data[FeedPage], responses={410: {}})
async def list_events(
    request: ApiRequest,
    after: Cursor = None,
    since: From = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    types: Annotated[str | None, _TYPES] = None,
) -> Response:
    """The tenant's events in the order of their commits. Without `after` or `from`, all kept."""
    wanted = None if types is None else frozenset(map(str.strip, types.split(",")))
    if wanted and not wanted <= EVENTS.keys():
        raise wrong_field("type", "must be a type of event, such as MessageSent.", "notAChoice")
    return data_response(await request.query(feed.page, after, since, wanted, limit))


async def _check_url(request: ApiRequest, url: str) -> None:
    wiring = request.wiring
    try:
        await wiring.host_names.check(request.tenant, url, wiring.settings.webhook_hosts)
    except UrlNotAllowed as error:
        detail = f"url: it cannot be used, because {error}."
        if error.reason == "hostNotPublic":
            detail += " The operator can add its host to RECADO_WEBHOOK_HOSTS."
        raise Refusal("urlNotAllowed", detail, error.reason, field="url") from None


@router.post("/webhook-endpoints", status_code=201)
async def create_endpoint(request: ApiRequest, body: EndpointInput) -> Data[EndpointWithSecret]:
    """It gets the events from now on. This is the only answer that shows its secret."""
    await _check_url(request, body.url)
    sealed = request.wiring.sealer.seal(secret := new_secret())
    record = await request.run(endpoints.create, request.user, new_id(), body, sealed)
    return Data(data=EndpointWithSecret(**dict(record), secret=secret))


@router.get("/webhook-endpoints")
async def list_endpoints(request: ApiRequest) -> Data[Results[EndpointRecord]]:
    return Data(data=await request.read(endpoints.listed))


@router.get("/webhook-endpoints/{id}")
async def get_endpoint(request: ApiRequest, id: Id) -> Data[EndpointRecord]:
    return Data(data=await request.read(endpoints.one, id))


@router.patch("/webhook-endpoints/{id}")
async def change_endpoint(
    request: ApiRequest, id: Id, body: EndpointChanges
) -> Data[EndpointRecord]:
    """One that is turned on again gets what it has missed."""
    if body.url is not None:
        await _check_url(request, body.url)
    return Data(data=await request.run(endpoints.change, request.user, id, body))


@router.delete("/webhook-endpoints/{id}")
async def delete_endpoint(request: ApiRequest, id: Id) -> Data[EndpointRecord]:
    return Data(data=await request.run(endpoints.delete, request.user, id))


@router.post("/webhook-endpoints/{id}/rotate")
async def rotate_endpoint_secret(request: ApiRequest, id: Id) -> Data[EndpointWithSecret]:
    """For a day, deliveries are signed with the earlier secret too."""
    sealed = request.wiring.sealer.seal(secret := new_secret())
    record = await request.run(endpoints.rotate, request.user, id, sealed)
    return Data(data=EndpointWithSecret(**dict(record), secret=secret))


@router.post("/webhook-endpoints/{id}/test")
async def test_endpoint(request: ApiRequest, id: Id) -> Data[SampleSent]:
    """Has a `WebhookEndpointTested` delivered to it."""
    return Data(
        data=SampleSent(event_id=await request.run(endpoints.send_sample, request.user, id))
    )


@router.get("/webhook-endpoints/{id}/deliveries")
async def list_deliveries(
    request: ApiRequest, id: Id, succeeded: bool | None = None, limit: PageSize = 100
) -> Data[Results[Delivery]]:
    """The latest attempts, newest first."""
    return Data(data=await request.query(endpoints.latest_attempts, id, succeeded, limit))
