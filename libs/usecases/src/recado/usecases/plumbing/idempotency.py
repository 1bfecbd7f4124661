"""Does a request or a command once, however often it comes."""

from collections.abc import Callable
from datetime import timedelta
from hashlib import blake2b
from typing import Never

from msgspec import Raw, Struct
from pydantic import BaseModel

from recado.contracts.queue import Job
from recado.contracts.scheduled import ScheduledMessage
from recado.domain.refusal import Refusal, drop_frames
from recado.domain.stored import replace
from recado.store.codec import encode, to_json
from recado.store.session import NotLoaded
from recado.store.tables import ANSWERS, Answer
from recado.usecases.plumbing.tx import Tx


class IdempotencyKey(Struct, frozen=True, gc=False):
    """`fingerprint` tells a repeat from another request under the same key."""

    id: str
    keep: timedelta
    fingerprint: str = ""


def answer_key(*scope: str) -> str:
    return blake2b(encode(scope), digest_size=16).hexdigest()


def earlier_answer(tx: Tx, key: IdempotencyKey) -> Answer | None:
    answer = tx.get(ANSWERS, key.id)
    if answer is not None and answer.fingerprint != key.fingerprint:
        raise Refusal(
            "idempotencyConflict",
            "This Idempotency-Key was used for a different request; use a new key.",
        )
    return answer


def answer_once(
    tx: Tx,
    key: IdempotencyKey,
    use_case: Callable[[Tx], BaseModel | None],
    refused: Callable[[Tx, Refusal], None] | None = None,
) -> Answer:
    """The first answer, a refusal too, is stored with what it changed."""
    try:
        answer = earlier_answer(tx, key)
    except NotLoaded:
        # The use case is undone with the rest. It runs here only so that its rows share this load.
        try:
            use_case(tx)
        except Exception as error:
            drop_frames(error)
        raise
    if answer is not None:
        return answer
    mark = tx.mark()
    keep_until = tx.now + key.keep
    try:
        result = use_case(tx)
        answer = Answer(keep_until, key.fingerprint, Raw(to_json(result) if result else b"null"))
        if isinstance(result, Job | ScheduledMessage):
            answer = replace(answer, message_id=result.id)
    except Refusal as refusal:
        if refusal.status == 429 and refused is None:
            raise  # Its Retry-After asks for the same request again.
        drop_frames(refusal)
        tx.undo_to(mark)
        answer = Answer(
            keep_until,
            key.fingerprint,
            refusal=(refusal.code, refusal.detail),
            reason=refusal.reason,
            params=refusal.params,
        )
        if refused is not None:
            refused(tx, refusal)
    tx.put(ANSWERS, key.id, answer)
    return answer


def refusal_of(answer: Answer) -> Refusal | None:
    return answer.refusal and Refusal(*answer.refusal, answer.reason, **answer.params)


def data_of(answer: Answer) -> bytes:
    if refusal := refusal_of(answer):
        raise refusal
    return bytes(answer.data)


def refuse(_: Tx, error: Exception) -> Never:
    """The use case of a request that was refused before its transaction, so that this is kept."""
    raise error
