import asyncio

from fastapi import APIRouter

from recado.contracts.answers import Data
from recado.contracts.notifications import MarkedRead, Notification, NotificationPage
from recado.scheduler_api.auth import MESSAGE_READ
from recado.scheduler_api.request import ApiRequest
from recado.scheduler_api.routing import GuardedRoute
from recado.scheduler_api.urls import Id, PageNumber, PageSize
from recado.store.database import ANSWER_SECONDS
from recado.usecases.accounts.notifications import mark_all_read, mark_read
from recado.usecases.accounts.notifications import page as page_of
from recado.usecases.plumbing.portions import Paging

router = APIRouter(prefix="/notifications", tags=["Notifications"], route_class=GuardedRoute)


@router.get("", dependencies=[MESSAGE_READ])
async def list_notifications(
    request: ApiRequest, page: PageNumber = 1, limit: PageSize = 10
) -> Data[NotificationPage]:
    paging = Paging(page, limit)
    async with asyncio.timeout(ANSWER_SECONDS):
        return Data(data=await page_of(request.wiring.core, request.tenant, request.user, paging))


@router.post("/read-all", dependencies=[MESSAGE_READ])
async def read_all_notifications(request: ApiRequest) -> Data[MarkedRead]:
    async with asyncio.timeout(ANSWER_SECONDS):
        return Data(data=await mark_all_read(request.wiring.core, request.tenant, request.user))


@router.post("/{id}/read", dependencies=[MESSAGE_READ])
async def read_notification(request: ApiRequest, id: Id) -> Data[Notification]:
    async with asyncio.timeout(ANSWER_SECONDS):
        return Data(data=await mark_read(request.wiring.core, request.tenant, request.user, id))
