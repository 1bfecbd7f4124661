import asyncio
import os
from contextlib import asynccontextmanager

from tests.support.files import encoded
from tests.support.tenant import fresh_number, in_seconds

MIB = 1 << 20


def document(size, **fields):
    """A job with a file of its own, for tomorrow."""
    job = {"number": fresh_number(), "media": encoded(os.urandom(size)), "media_type": "document"}
    return job | {"send_at": in_seconds(86_400)} | fields


def limit_of(answer):
    assert answer.status_code == 429, answer.text
    error = answer.json()
    assert int(answer.headers["retry-after"]) == error["params"]["retry_after"] > 0
    return error["message"], error["reason"]


@asynccontextmanager
async def raw_request(tenant, line, *headers, body=b""):
    """Gives the connection's reader, and hangs up at the end."""
    port = tenant.stack.service("scheduler-api").port
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    method, path = line.split()
    lines = [
        f"{method} /api/v1{path} HTTP/1.1",
        f"Authorization: Bearer {tenant.token()}",
        *headers,
    ]
    try:
        writer.write("\r\n".join([*lines, "", ""]).encode() + body)
        yield reader
    finally:
        writer.transport.abort()
