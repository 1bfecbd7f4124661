import asyncio

from fastapi import Response

from recado.contracts.notifications import MarkedRead, Notification, NotificationPage
from recado.scheduler_api.answers import answer
from recado.scheduler_api.call import Call
from recado.scheduler_api.routing import Id, PageNumber, PageSize, Routes
from recado.store.database import ANSWER_SECONDS
from recado.usecases.accounts import notifications
from recado.usecases.plumbing.portions import Paging

routes = Routes("/notifications", "Notifications")


@routes("GET /", "MESSAGE_READ", NotificationPage)
async def list_notifications(call: Call, page: PageNumber = 1, limit: PageSize = 10) -> Response:
    async with asyncio.timeout(ANSWER_SECONDS):
        paging = Paging(page, limit)
        return answer(await notifications.page(call.wiring.core, call.tenant, call.user, paging))


@routes("POST /read-all", "MESSAGE_READ", MarkedRead)
async def read_all_notifications(call: Call) -> Response:
    async with asyncio.timeout(ANSWER_SECONDS):
        return answer(await notifications.mark_all_read(call.wiring.core, call.tenant, call.user))


@routes("POST /{id}/read", "MESSAGE_READ", Notification)
async def read_notification(call: Call, id: Id) -> Response:
    async with asyncio.timeout(ANSWER_SECONDS):
        return answer(await notifications.mark_read(call.wiring.core, call.tenant, call.user, id))
