from collections.abc import AsyncIterator, Callable
from functools import partial

from fastapi import Response

from recado.contracts.answers import Page
from recado.contracts.campaigns import CampaignRecord, CampaignReport, CampaignRetried, RetryInput
from recado.domain.context import Cause
from recado.scheduler_api import campaign_form, campaign_requests
from recado.scheduler_api.answers import answer, answer_in_pieces, stream
from recado.scheduler_api.call import Call
from recado.scheduler_api.early_checks import check_may_start_campaign
from recado.scheduler_api.request_fields import one_account
from recado.scheduler_api.routing import AccountId, Id, PageNumber, PageSize, Routes
from recado.sheets.writing import BOM, csv_chunk
from recado.store.lookups import SortKey
from recado.store.session import START
from recado.usecases.campaigns import campaign_control
from recado.usecases.campaigns import campaign_list as queries
from recado.usecases.campaigns.intake import Intake
from recado.usecases.media.intake import attachment_of
from recado.usecases.plumbing.idempotency import answer_once, data_of, earlier_answer
from recado.usecases.plumbing.kept_answers import data_in_pieces
from recado.usecases.plumbing.portions import Paging
from recado.usecases.plumbing.tx import Tx

routes = Routes("/whatsapp/campaigns", "Campaigns")

_CSV = {"200": {"description": "A row for each job.", "content": {"text/csv": {"schema": {}}}}}


async def _record(call: Call, campaign_id: str) -> CampaignRecord:
    return await call.query(lambda view: queries.one(view, call.user, campaign_id))


async def _change(call: Call, campaign_id: str, change: Callable[[Tx, str, str], None]) -> Response:
    await call.run_bulk(lambda tx: change(tx, call.user, campaign_id))
    return answer(await _record(call, campaign_id))


@routes(
    "POST /",
    "MESSAGE_CREATE",
    CampaignReport,
    status=201,
    idempotent=True,
    max_bytes=campaign_form.MAX_BYTES,
    openapi=campaign_requests.openapi(),
)
async def create_campaign(
    call: Call, account_id: AccountId = None, dry_run: bool = False
) -> Response:
    """Recipients come as JSON, or as a CSV or XLSX `file`. A dry run answers 200."""
    campaign_requests.check_declared_size(call)
    await call.read(partial(check_may_start_campaign, call=call))
    request = await campaign_requests.read(call)
    options, once, wiring, tenant = request.options, request.once, call.wiring, call.tenant
    account_id = one_account(account_id, options.account_id)
    if once and (earlier := await call.read(partial(earlier_answer, key=once))):
        return await answer_in_pieces(call, data_in_pieces(wiring.core, tenant, earlier), 201)

    attachment = attachment_of(options, request.upload)
    await wiring.media.check_url(tenant, attachment)
    intake = Intake(wiring.core, tenant, call.user, options, attachment, Cause(call.traceparent))
    await intake.check(account_id, request.recipients)
    if options.dry_run:
        return await answer_in_pieces(call, intake.report())
    return await answer_in_pieces(call, await intake.store(once), 201)


@routes("GET /", "MESSAGE_READ", Page[CampaignRecord])
async def list_campaigns(
    call: Call, account_id: AccountId = None, page: PageNumber = 1, limit: PageSize = 10
) -> Response:
    paging = Paging(page, limit)
    return await call.answer_list(lambda view: queries.page(view, call.user, account_id, paging))


@routes("GET /{id}", "MESSAGE_READ", CampaignRecord)
async def get_campaign(call: Call, id: Id) -> Response:
    return answer(await _record(call, id))


@routes("GET /{id}/results.csv", "MESSAGE_READ", None, openapi={"responses": _CSV})
async def get_campaign_results(call: Call, id: Id) -> Response:
    first, separator = await call.query(lambda view: queries.results(view, call.user, id))

    async def pieces() -> AsyncIterator[bytes]:
        yield (BOM + csv_chunk([queries.RESULT_COLUMNS], separator)).encode()
        async for rows in call.portions(first):
            yield csv_chunk(rows, separator).encode()

    # A campaign was found under this id, so it is hexadecimal digits.
    headers = {"Content-Disposition": f'attachment; filename="results-{id}.csv"'}
    return stream(call, pieces(), "text/csv", headers)


@routes("POST /{id}/pause", "MESSAGE_UPDATE", CampaignRecord, stops_messages=True)
async def pause_campaign(call: Call, id: Id) -> Response:
    return await _change(call, id, campaign_control.pause)


@routes("POST /{id}/resume", "MESSAGE_UPDATE", CampaignRecord)
async def resume_campaign(call: Call, id: Id) -> Response:
    return await _change(call, id, campaign_control.resume)


@routes("POST /{id}/cancel", "MESSAGE_UPDATE", CampaignRecord, stops_messages=True)
async def cancel_campaign(call: Call, id: Id) -> Response:
    return await _change(call, id, campaign_control.cancel)


@routes("POST /{id}/retry", "MESSAGE_CREATE", CampaignRetried, idempotent=True)
async def retry_campaign(
    call: Call,
    id: Id,
    body: RetryInput | None = None,
    include_unconfirmed: bool = False,
    account_id: AccountId = None,
) -> Response:
    """Sends the failed jobs again. `include_unconfirmed` may be in the query or the body."""
    include_unconfirmed = include_unconfirmed or bool(body and body.include_unconfirmed)
    once = call.once(include_unconfirmed)
    if once and (earlier := await call.read(partial(earlier_answer, key=once))):
        return answer(data_of(earlier))
    retry = partial(
        campaign_control.retry_chunk,
        user=call.user,
        campaign_id=id,
        account_id=account_id,
        until=(await call.read(lambda tx: tx.now), 0),
        include_unconfirmed=include_unconfirmed,
    )
    retried = 0
    since: SortKey | None = START
    while since is not None:
        chunk = await call.run(partial(retry, since=since))
        retried, since = retried + chunk.count, chunk.go_on_from
    result = CampaignRetried(**dict(await _record(call, id)), retried=retried)
    if once:
        # The chunks are several transactions, so the answer is only kept once they are all done.
        await call.run(lambda tx: answer_once(tx, once, lambda _: result))
    return answer(result)
