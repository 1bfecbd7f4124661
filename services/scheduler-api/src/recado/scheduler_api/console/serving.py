"""Serves the console. Each page is the same document; everything else is under /console/."""

from pathlib import Path
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.staticfiles import StaticFiles

PAGES = (
    *("/", "/scheduled", "/queue", "/campaigns", "/messages", "/usage", "/webhooks"),
    *("/notifications", "/settings", "/personal-data", "/accounts", "/gateways"),
)
STATIC = Path(__file__).parent / "static"

_files = StaticFiles(directory=STATIC)


def routes() -> list[Route]:
    """Plain Starlette routes, which the OpenAPI document leaves out."""
    return [
        *(Route(path, _file) for path in PAGES),
        Route("/console/config.json", _config),
        Route("/console/{file:path}", _file),
    ]


def content_security_policy(socket_url: str | None) -> str:
    reachable = "'self'"
    if socket_url:
        socket = urlsplit(socket_url)
        # A policy has no way to name an IPv6 address, so there it names only the port.
        host = "*" + socket.netloc.partition("]")[2] if "[" in socket.netloc else socket.netloc
        reachable += f" {socket.scheme}://{host}"
    return (
        "default-src 'none'; script-src 'self'; style-src 'self'; "
        # The QR code for pairing comes as a data: URL.
        f"img-src 'self' blob: data:; media-src blob:; connect-src {reachable}; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    )


async def _file(request: Request) -> Response:
    path = request.path_params.get("file", "index.html")
    return _guarded(request, await _files.get_response(path, request.scope))


async def _config(request: Request) -> Response:
    return _guarded(request, JSONResponse({"socketUrl": _socket_url(request)}))


def _socket_url(request: Request) -> str | None:
    url: str | None = request.scope["wiring"].settings.notifier_url
    return url


def _guarded(request: Request, response: Response) -> Response:
    response.headers.update(
        {
            "Content-Security-Policy": content_security_policy(_socket_url(request)),
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "no-referrer",
            # Names carry no version, so a browser asks each time and mostly gets a 304.
            "Cache-Control": "no-cache",
        }
    )
    return response
