"""Successful answers. A large one is sent in pieces, at the pace at which its caller reads."""

from collections.abc import AsyncIterator, Mapping

from fastapi import Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel
from starlette.types import Receive, Scope, Send

from recado.contracts.limits import KIB, MIB
from recado.scheduler_api.bodies import AdmittedRequest
from recado.store.codec import to_json

_NOT_CACHED = {"Cache-Control": "no-store"}
# The server's buffer takes this much without waiting for the caller.
_SMALL_BYTES = 64 * KIB
# A stream holds a portion, and the keys of the rows that are still to come.
_STREAM_BYTES = 5 * MIB // 2


class Answer(Response):
    """Sends its end apart from its body, so a large one counts as under way until it is read."""

    media_type = "application/json"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if len(self.body) <= _SMALL_BYTES:
            await super().__call__(scope, receive, send)
            return
        start = {"status": self.status_code, "headers": self.raw_headers}
        await send({"type": "http.response.start", **start})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        await send({"type": "http.response.body"})


def answer(data: BaseModel | bytes, status: int = 200) -> Response:
    body = data if isinstance(data, bytes) else to_json(data)
    return Answer(b'{"data":%b}' % body, status, _NOT_CACHED)


def hold_answer(request: AdmittedRequest, response: Response) -> None:
    """Only a read can be refused at this point, since it has changed nothing."""
    size = _STREAM_BYTES if isinstance(response, StreamingResponse) else len(response.body)
    if size > _SMALL_BYTES:
        request.hold(size, always=request.method != "GET")


async def answer_in_pieces(
    request: AdmittedRequest, data: AsyncIterator[bytes], status: int = 200
) -> Response:
    """It is streamed only if it turns out to be large."""
    beginning = b""
    async for piece in data:
        if len(beginning) > _SMALL_BYTES:
            pieces = _between(b'{"data":' + beginning + piece, data, b"}")
            return stream(request, pieces, "application/json", status=status)
        beginning += piece
    return answer(beginning, status)


def stream(
    request: AdmittedRequest,
    pieces: AsyncIterator[bytes],
    media_type: str,
    headers: Mapping[str, str] | None = None,
    status: int = 200,
) -> Response:
    async def in_turns() -> AsyncIterator[bytes]:
        # Starlette sends a stream from a task of its own, which is outside the request's turns.
        turns, tenant = request.wiring.turns, request.tenant
        while (piece := await turns.run(tenant, anext(pieces, None))) is not None:
            yield piece

    return StreamingResponse(in_turns(), status, _NOT_CACHED | dict(headers or ()), media_type)


async def _between(first: bytes, pieces: AsyncIterator[bytes], last: bytes) -> AsyncIterator[bytes]:
    yield first
    async for piece in pieces:
        yield piece
    yield last
