from collections.abc import AsyncIterator
from functools import partial

from fastapi import APIRouter, Depends, Response

from recado.contracts.answers import Data, Page
from recado.contracts.campaigns import CampaignRecord, CampaignReport, CampaignRetried, RetryInput
from recado.domain.context import Cause
from recado.scheduler_api import campaign_requests
from recado.scheduler_api.auth import MESSAGE_CREATE, MESSAGE_READ, MESSAGE_UPDATE
from recado.scheduler_api.request import ApiRequest
from recado.scheduler_api.request_fields import ACCOUNT_ID, given_once
from recado.scheduler_api.responses import data_response, data_stream, stream
from recado.scheduler_api.routing import IDEMPOTENT, STOPS_MESSAGES, GuardedRoute, InputRules
from recado.scheduler_api.urls import AccountId, Id, PageNumber, PageSize, Until
from recado.sheets.writing import BOM, csv_chunk
from recado.store.codec import to_json
from recado.store.lookups import SortKey
from recado.store.session import START
from recado.usecases.campaigns import campaign_control, campaign_list, rejected_file
from recado.usecases.campaigns.intake import Intake
from recado.usecases.media.intake import attachment_of
from recado.usecases.plumbing.idempotency import answer_once, data_of, earlier_answer
from recado.usecases.plumbing.kept_answers import data_in_pieces
from recado.usecases.plumbing.portions import Paging, Portion, read_all
from recado.usecases.tenants import quotas

router = APIRouter(prefix="/whatsapp/campaigns", tags=["Campaigns"], route_class=GuardedRoute)

_CAMPAIGN_BODY = Depends(InputRules(max_bytes=campaign_requests.MAX_BYTES, route_reads_body=True))
_CSV = {"description": "A table, in UTF-8.", "content": {"text/csv": {"schema": {}}}}


@router.post(
    "",
    status_code=201,
    response_model=Data[CampaignReport],
    responses={200: {"model": Data[CampaignReport], "description": "The report of a dry run."}},
    dependencies=[MESSAGE_CREATE, IDEMPOTENT, _CAMPAIGN_BODY],
    openapi_extra=campaign_requests.openapi(),
)
async def create_campaign(
    request: ApiRequest, account_id: AccountId = None, dry_run: bool = False
) -> Response:
    """Recipients come as JSON, or as a CSV or XLSX `file`. A dry run answers 200."""
    campaign_requests.check_declared_size(request)
    await request.check_before_body(quotas.check_open_campaigns)
    campaign = await campaign_requests.read(request)
    options, key = campaign.options, campaign.idempotency_key
    core, tenant = request.wiring.core, request.tenant
    account_id = given_once(ACCOUNT_ID, account_id, options.account_id)
    if key and (earlier := await request.read(earlier_answer, key)):
        return await data_stream(request, data_in_pieces(core, tenant, earlier), 201)

    attachment = attachment_of(options, campaign.upload)
    await request.wiring.media.check_url(tenant, attachment)
    intake = Intake(core, tenant, request.user, options, attachment, Cause(request.traceparent))
    await intake.check(account_id, campaign.recipients, request.wiring.templates)
    if options.dry_run:
        return await data_stream(request, intake.report())
    return await data_stream(request, await intake.store(key), 201)


@router.get("", response_model=Data[Page[CampaignRecord]], dependencies=[MESSAGE_READ])
async def list_campaigns(
    request: ApiRequest, account_id: AccountId = None, page: PageNumber = 1, limit: PageSize = 10
) -> Response:
    paging = Paging(page, limit)
    return await request.stream_list(campaign_list.page, request.actor, account_id, paging)


@router.get("/{id}", dependencies=[MESSAGE_READ])
async def get_campaign(request: ApiRequest, id: Id) -> Data[CampaignRecord]:
    return Data(data=await request.query(campaign_list.one, request.actor, id))


@router.get(
    "/{id}/results.csv", response_class=Response, responses={200: _CSV}, dependencies=[MESSAGE_READ]
)
async def get_campaign_results(request: ApiRequest, id: Id) -> Response:
    table = await request.query(campaign_list.results, request.actor, id)
    return _csv(request, f"results-{id}", *table)


@router.get(
    "/{id}/rejected.csv",
    response_class=Response,
    responses={200: _CSV},
    dependencies=[MESSAGE_READ],
)
async def get_campaign_rejected_rows(request: ApiRequest, id: Id) -> Response:
    table = await request.query(rejected_file.table, request.actor, id)
    return _csv(request, f"rejected-{id}", *table)


def _csv(request: ApiRequest, name: str, first: Portion[list[str]], separator: str) -> Response:
    async def pieces() -> AsyncIterator[bytes]:
        yield BOM.encode()
        async for rows in read_all(first, request.query):
            yield csv_chunk(rows, separator).encode()

    # The name is safe in a header: a campaign's id has only hexadecimal digits.
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return stream(request, pieces(), "text/csv", headers)


@router.post("/{id}/pause", dependencies=[MESSAGE_UPDATE, STOPS_MESSAGES])
async def pause_campaign(request: ApiRequest, id: Id, until: Until = None) -> Data[CampaignRecord]:
    """`until` may be in the query or the body."""
    await request.run_bulk(campaign_control.pause, request.actor, id, until)
    return await get_campaign(request, id)


@router.post("/{id}/resume", dependencies=[MESSAGE_UPDATE])
async def resume_campaign(request: ApiRequest, id: Id) -> Data[CampaignRecord]:
    await request.run_bulk(campaign_control.resume, request.actor, id)
    return await get_campaign(request, id)


@router.post("/{id}/cancel", dependencies=[MESSAGE_UPDATE, STOPS_MESSAGES])
async def cancel_campaign(request: ApiRequest, id: Id) -> Data[CampaignRecord]:
    await request.run_bulk(campaign_control.cancel, request.actor, id)
    return await get_campaign(request, id)


@router.post(
    "/{id}/retry", response_model=Data[CampaignRetried], dependencies=[MESSAGE_CREATE, IDEMPOTENT]
)
async def retry_campaign(
    request: ApiRequest,
    id: Id,
    body: RetryInput | None = None,
    include_unconfirmed: bool = False,
    account_id: AccountId = None,
) -> Response:
    """Sends the failed jobs again. `include_unconfirmed` may be in the query or the body."""
    include_unconfirmed = include_unconfirmed or bool(body and body.include_unconfirmed)
    key = request.idempotency_key(include_unconfirmed)
    if key and (earlier := await request.read(earlier_answer, key)):
        return data_response(data_of(earlier))
    retry = partial(
        campaign_control.retry_chunk,
        user=request.user,
        campaign_id=id,
        account_id=account_id,
        until=(await request.read(lambda tx: tx.now), 0),
        include_unconfirmed=include_unconfirmed,
    )
    retried = 0
    since: SortKey | None = START
    while since is not None:
        chunk = await request.run(partial(retry, since=since))
        retried, since = retried + chunk.count, chunk.go_on_from
    campaign = await request.query(campaign_list.one, request.actor, id)
    result = CampaignRetried(**dict(campaign), retried=retried)
    if key:
        # The chunks are several transactions, so the answer is only kept once they are all done.
        await request.run(lambda tx: answer_once(tx, key, lambda _: result))
    return data_response(to_json(result))
