from typing import Annotated

from fastapi import APIRouter, Path, Response

from recado.contracts.answers import Data, KeptAnswer
from recado.scheduler_api.auth import MESSAGE_CREATE
from recado.scheduler_api.request import LONGEST_KEY, ApiRequest
from recado.scheduler_api.responses import data_stream
from recado.scheduler_api.routing import GuardedRoute
from recado.store.tables import ANSWERS
from recado.usecases.plumbing.kept_answers import kept_answer

router = APIRouter(prefix="/answers", tags=["Repeating a request"], route_class=GuardedRoute)


@router.get("/{key}", response_model=Data[KeptAnswer], dependencies=[MESSAGE_CREATE])
async def get_kept_answer(
    request: ApiRequest, key: Annotated[str, Path(max_length=LONGEST_KEY)]
) -> Response:
    """What the caller's request with this Idempotency-Key got, without making it again."""
    kept = await request.read(lambda tx: tx.get(ANSWERS, request.stored_key(key)))
    return await data_stream(request, kept_answer(request.wiring.core, request.tenant, kept))
