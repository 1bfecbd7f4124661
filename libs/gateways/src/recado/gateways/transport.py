"""HTTP to the gateway. Only this file knows which library makes the calls.

The library's thread cannot be stopped, so a program that uses it ends through `recado.cli.ending`.
"""

from collections.abc import AsyncIterator
from datetime import timedelta
from functools import lru_cache

from msgspec import Struct
from pyreqwest.client import ClientBuilder
from pyreqwest.exceptions import BuilderError, PyreqwestError, TransportError
from pyreqwest.http import Url
from pyreqwest.multipart import FormBuilder, PartBuilder
from pyreqwest.request import RequestBuilder
from pyreqwest.response import Response

# Node closes an idle connection at 5 s. A send racing that close would have an unknown outcome.
_KEEP_ALIVE = timedelta(seconds=2)
_CONNECT_WITHIN = timedelta(seconds=3)
# The library raises ConnectError and ConnectTimeoutError also after a request has left. Only this
# cause, hyper's, says that there never was a connection to write to.
_NEVER_CONNECTED = {"message": "client error (Connect)"}


class NoAnswer(ConnectionError):
    """The request may have reached the gateway, unless `never_connected`."""

    def __init__(self, cause: str, *, never_connected: bool, timed_out: bool) -> None:
        super().__init__(cause)
        self.never_connected = never_connected
        self.timed_out = timed_out


class NoCertificates(Exception):
    """The gateway's address is https://, and this machine trusts no certificate authority."""


class Stream(Struct, frozen=True):
    """A body that is handed over piece by piece."""

    size: int
    pieces: AsyncIterator[bytes]


class FileForm(Struct, frozen=True):
    """A multipart body: `fields`, and then the part named `file`."""

    fields: dict[str, str]
    file_name: str
    mime_type: str
    content: Stream


Body = bytes | Stream | FileForm


class Answer(Struct, frozen=True):
    status: int
    body: bytes
    _response: Response

    @property
    def date(self) -> str | None:
        """The Date header, which tells the time on the gateway's clock."""
        return self._response.get_header("date")


class Transport:
    """Nothing connects until the first call. Raises `NoCertificates`."""

    def __init__(self, url: str, headers: dict[str, str]) -> None:
        self._base = url.rstrip("/")
        # It has no limit on connections, so calls to a hung instance make no others wait.
        builder = (
            ClientBuilder()
            .default_headers(headers)
            .user_agent("recado")
            .no_proxy()
            .gzip(False)
            .brotli(False)
            .zstd(False)
            .deflate(False)
            # A redirect would repeat a send, and hand the credentials to another host.
            .follow_redirects(False)
            .connect_timeout(_CONNECT_WITHIN)
            .pool_idle_timeout(_KEEP_ALIVE)
            # Plain HTTP meets no certificate, and so must not need the system's to be installed.
            .danger_accept_invalid_certs(url.lower().startswith("http://"))
        )
        try:
            self._client = builder.build()
        except BuilderError as error:
            if "CA certificates" not in str(error):
                raise
            raise NoCertificates(
                "The gateway's address is https://, but no CA certificates were found to verify "
                "it with; install ca-certificates, or name a PEM file in SSL_CERT_FILE."
            ) from None

    async def close(self) -> None:
        await self._client.close()

    async def call(
        self, method: str, path: str, seconds: float, body: Body | None = None
    ) -> Answer:
        """Makes one request, and never repeats it. Raises `NoAnswer`."""
        try:
            request = _with_body(self._client.request(method, _url(self._base, path)), body)
            response = await request.timeout(timedelta(0, max(seconds, 0))).build().send()
            return Answer(response.status, bytes(await response.bytes()), response)
        except (PyreqwestError, OSError, ValueError) as error:
            causes = (error.details["causes"] if isinstance(error, TransportError) else None) or []
            raise NoAnswer(
                causes[-1]["message"] if causes else "no answer",
                never_connected=_NEVER_CONNECTED in causes,
                timed_out=isinstance(error, TimeoutError),
            ) from None


def _with_body(request: RequestBuilder, body: Body | None) -> RequestBuilder:
    if body is None:
        return request
    if isinstance(body, FileForm):
        return request.multipart(_multipart(body))
    request = request.header("content-type", "application/json")
    if isinstance(body, Stream):
        return request.header("content-length", str(body.size)).body_stream(body.pieces)
    return request.body_bytes(body)


def _multipart(body: FileForm) -> FormBuilder:
    form = FormBuilder()
    for name, value in body.fields.items():
        form = form.text(name, value)
    part = PartBuilder.from_stream_with_length(body.content.pieces, body.content.size)
    return form.part("file", part.file_name(body.file_name).mime(body.mime_type))


@lru_cache(maxsize=65_536)
def _url(base: str, path: str) -> Url:
    return Url(f"{base}/{path}")
