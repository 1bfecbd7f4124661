"""Serves the console. Each page is the same document; everything else is under /console/."""

import mimetypes
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from stat import S_ISREG
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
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
    name = request.path_params.get("file", "index.html")
    try:
        path, status = _files.lookup_path(name)
    except (OSError, ValueError):  # The name is too long for a file, or has a NUL.
        raise HTTPException(404) from None
    if status is None or not S_ISREG(status.st_mode):
        raise HTTPException(404)
    content, tag = _read(path, status.st_mtime_ns)
    if tag in request.headers.get("if-none-match", ""):
        return _guarded(request, Response(None, 304, {"ETag": tag}))
    return _guarded(request, Response(content, 200, {"ETag": tag}, mimetypes.guess_type(path)[0]))


@lru_cache(maxsize=512)
def _read(path: str, changed_at: int) -> tuple[bytes, str]:
    """With its ETag. A page asks for a hundred files, and a thread for each would cost the most."""
    content = Path(path).read_bytes()
    return content, f'"{sha256(content).hexdigest()[:32]}"'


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
