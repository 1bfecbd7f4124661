"""The gateway's ways of answering, and of failing to."""

import asyncio
from http import HTTPStatus
from typing import Any

import msgspec
from aiohttp import web

MAX_BODY_BYTES = 136 * 1024 * 1024


class Rejection(Exception):
    """Ends a call with an error in the gateway's shape."""

    def __init__(self, status: int, message: Any, *, title: str | None = None) -> None:
        self.status = status
        self.message = message
        self.title = title or HTTPStatus(status).phrase

    def response(self) -> web.Response:
        body = {"status": self.status, "error": self.title, "response": {"message": self.message}}
        return answer(body, self.status)


class Silence(Exception):
    """Ends a call by cutting the connection, with no answer."""


def answer(body: Any, status: int = 200) -> web.Response:
    encoded = msgspec.json.encode(body)
    return web.Response(body=encoded, status=status, content_type="application/json")


def proxy_page(status: int) -> web.Response:
    return web.Response(text=f"<h1>{status}</h1>", status=status, content_type="text/html")


def undefined(name: str) -> str:
    return f"Cannot read properties of undefined (reading '{name}')"


async def caller_gone(request: web.Request) -> None:
    while request.transport is not None:
        await asyncio.sleep(0.05)


async def read_fields(request: web.Request) -> dict[str, Any]:
    """Reads a JSON body. The real gateway takes forms too, but recado sends none."""
    if request.content_type != "application/json":
        return {}
    try:
        return msgspec.json.decode(await request.read() or b"{}", type=dict[str, Any])
    except web.HTTPRequestEntityTooLarge:
        raise Rejection(413, "request entity too large", title="Internal Server Error") from None
    except ConnectionError:
        raise Silence from None
    except ValueError:
        raise Rejection(400, "Unexpected token in JSON", title="Internal Server Error") from None
