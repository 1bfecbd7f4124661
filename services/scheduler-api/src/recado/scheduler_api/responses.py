"""Successful responses. A large one is sent in pieces, at the pace at which its caller reads."""

from collections.abc import AsyncIterator, Mapping

from fastapi import Response
from fastapi.responses import StreamingResponse

from recado.contracts.limits import KIB, MIB
from recado.scheduler_api.bodies import AdmittedRequest

# The server's buffer takes this much without waiting for the caller.
_SMALL_BYTES = 64 * KIB
# A stream holds a portion, and the keys of the rows that are still to come.
_STREAM_BYTES = 5 * MIB // 2


def ready_to_send(request: AdmittedRequest, response: Response) -> Response:
    """Counts a large response in the tenant's memory until its caller has read it."""
    response.headers["Cache-Control"] = "no-store"
    # A write has already happened, so only a read may be refused for lack of memory.
    is_write = request.method != "GET"
    if isinstance(response, StreamingResponse):
        request.hold(_STREAM_BYTES, always=is_write)
    elif len(response.body) > _SMALL_BYTES:
        request.hold(len(response.body), always=is_write)
        # A plain response ends once the server has buffered it. A stream waits for the caller.
        return StreamingResponse([response.body], response.status_code, response.headers)
    return response


def data_response(data: bytes, status: int = 200) -> Response:
    """Wraps data that is already JSON, such as the kept answer to an Idempotency-Key."""
    return Response(b'{"data":%b}' % data, status, media_type="application/json")


async def data_stream(
    request: AdmittedRequest, data: AsyncIterator[bytes], status: int = 200
) -> Response:
    """Wraps JSON that comes in pieces, and streams it only if it turns out to be large."""
    beginning = b""
    async for piece in data:
        if len(beginning) > _SMALL_BYTES:
            pieces = between(b'{"data":' + beginning + piece, data, b"}")
            return stream(request, pieces, "application/json", status=status)
        beginning += piece
    return data_response(beginning, status)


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

    return StreamingResponse(in_turns(), status, headers, media_type)


async def between(first: bytes, pieces: AsyncIterator[bytes], last: bytes) -> AsyncIterator[bytes]:
    yield first
    async for piece in pieces:
        yield piece
    yield last
