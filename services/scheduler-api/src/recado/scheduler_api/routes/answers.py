from typing import Annotated

from fastapi import Path, Response

from recado.contracts.answers import KeptAnswer
from recado.scheduler_api.call import LONGEST_KEY, Call, answer
from recado.scheduler_api.routing import Routes
from recado.usecases.once import kept_answer

routes = Routes("/answers", "Repeating a request")


@routes("GET /{key}", "MESSAGE_CREATE", KeptAnswer)
async def get_kept_answer(
    call: Call, key: Annotated[str, Path(max_length=LONGEST_KEY)]
) -> Response:
    """What the caller's request with this Idempotency-Key got, without making it again."""
    return answer(await call.read(lambda tx: kept_answer(tx, call.stored_key(key))))
