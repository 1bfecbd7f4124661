from typing import Annotated

from fastapi import Path, Response

from recado.contracts.answers import KeptAnswer
from recado.scheduler_api.answers import answer_in_pieces
from recado.scheduler_api.call import LONGEST_KEY, Call
from recado.scheduler_api.routing import Routes
from recado.store.tables import ANSWERS
from recado.usecases.plumbing.kept_answers import kept_answer

routes = Routes("/answers", "Repeating a request")


@routes("GET /{key}", "MESSAGE_CREATE", KeptAnswer)
async def get_kept_answer(
    call: Call, key: Annotated[str, Path(max_length=LONGEST_KEY)]
) -> Response:
    """What the caller's request with this Idempotency-Key got, without making it again."""
    kept = await call.read(lambda tx: tx.get(ANSWERS, call.stored_key(key)))
    return await answer_in_pieces(call, kept_answer(call.wiring.core, call.tenant, kept))
