"""Answers as JSON in pieces, since a campaign's report may list 200,000 rejected rows."""

from collections.abc import AsyncIterator
from functools import partial

from recado.store.codec import to_json
from recado.store.tables import ANSWERS, Answer
from recado.usecases.plumbing.core import Core
from recado.usecases.plumbing.idempotency import data_of, refusal_of
from recado.usecases.plumbing.tx import Tx

# A quotation mark inside a text is escaped, so this can only be the report's own field.
_NO_REJECTED_ROWS = b'"rejected":[]'


async def with_rejected_rows(data: bytes, rows: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """`rows` are JSON arrays, which together fill the report's empty `rejected`."""
    before, field, after = data.partition(_NO_REJECTED_ROWS)
    yield before + field[:-1]
    comma = b""
    async for some in rows:
        yield comma + some[1:-1]
        comma = b","
    yield field[-1:] + after


def data_in_pieces(core: Core, tenant: str, answer: Answer) -> AsyncIterator[bytes]:
    """Raises the answer's refusal, if that is what it was."""

    async def rows() -> AsyncIterator[bytes]:
        for key in answer.rejected_rows:
            yield await core.read(tenant, partial(_piece, key=key))

    return with_rejected_rows(data_of(answer), rows())


async def kept_answer(core: Core, tenant: str, answer: Answer | None) -> AsyncIterator[bytes]:
    """A `KeptAnswer`."""
    refusal = answer and refusal_of(answer)
    if answer is None or refusal is not None:
        yield b'{"data":null,"error":%b}' % (to_json(refusal.as_error()) if refusal else b"null")
        return
    yield b'{"data":'
    async for piece in data_in_pieces(core, tenant, answer):
        yield piece
    yield b',"error":null}'


def _piece(tx: Tx, key: str) -> bytes:
    return bytes(tx.existing(ANSWERS, key).data)
