"""The client of Evolution API."""

import asyncio
import time
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, Literal, Self
from urllib.parse import quote

from pyreqwest.client import ClientBuilder
from pyreqwest.exceptions import PyreqwestError, TransportError
from pyreqwest.http import Url
from pyreqwest.request import RequestBuilder

from recado.domain.gateway import (
    Connection,
    NotCalled,
    Offline,
    Outcome,
    Outgoing,
    Refused,
    Sighting,
    TryLater,
    Unknown,
)
from recado.evolution import answers, shapes
from recado.evolution.sending import SendBody, build_send
from recado.evolution.shapes import dig
from recado.evolution.webhooks import EVENTS, SECRET_HEADER

# Node closes an idle connection at 5 s. A send racing that close would have an unknown outcome.
_KEEP_ALIVE = timedelta(seconds=2)
_CONNECT_WITHIN = timedelta(seconds=3)
_CHECK_SECONDS = 4.0
_CHECK_RETRY_PAUSES = (0, 0.05, 0.25)
_QUERY_SECONDS = 10.0
_HISTORY_PAGE_SIZE = 200
_HISTORY_PAGES = 10
_CLOCK_SKEW = timedelta(minutes=1)

# ValueError: an answer that is not JSON, or an address or key that HTTP cannot carry.
_CALL_FAILURES = (PyreqwestError, OSError, ValueError)
# The library raises ConnectError and ConnectTimeoutError also after a request has left. Only this
# cause, hyper's, says that there never was a connection to write to.
_NEVER_CONNECTED = {"message": "client error (Connect)"}


class Gateway:
    """An async context manager. Nothing connects until the first call."""

    def __init__(self, url: str, key: str) -> None:
        self._base = url.rstrip("/")
        # It has no limit on connections, so calls to a hung instance make no others wait.
        self._client = (
            ClientBuilder()
            .default_headers({"apikey": key, "content-type": "application/json"})
            .user_agent("recado")
            .no_proxy()
            .gzip(False)
            .brotli(False)
            .zstd(False)
            .deflate(False)
            # A redirect would repeat a send, and hand the key to another host.
            .follow_redirects(False)
            .connect_timeout(_CONNECT_WITHIN)
            .pool_idle_timeout(_KEEP_ALIVE)
            .build()
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self._client.close()

    async def connection(self, instance: str) -> Connection:
        """What the gateway says of the instance, within about 4 seconds. Never raises."""
        give_up_at = time.monotonic() + _CHECK_SECONDS
        for pause in (*_CHECK_RETRY_PAUSES, None):
            try:
                request = self._request("GET", "instance/connectionState", instance)
                return answers.read_connection(*await _call(request, give_up_at - time.monotonic()))
            except _CALL_FAILURES:
                if pause is None or time.monotonic() + pause >= give_up_at:
                    break
                await asyncio.sleep(pause)
        return "unreachable"

    async def send(
        self,
        instance: str,
        outgoing: Outgoing,
        *,
        upload: bytes | None,
        start_by: float,
        timeout: float,
    ) -> Outcome:
        """Makes at most one call, and begins none after `start_by` (monotonic). Never raises."""
        try:
            route, body = build_send(outgoing, upload)
        except ValueError:
            return Refused("The message has invalid characters or an invalid media URL.")
        request = body.put_in(self._request("POST", route, instance))
        if time.monotonic() > start_by:
            return NotCalled()
        try:
            answer = await _call(request, timeout)
        except Exception as error:  # Whatever broke, how far the body got decides the outcome.
            return _interrupted(body, error)
        finally:
            body.withdraw()
        return answers.read_send(*answer, to_group=outgoing.address.endswith("@g.us"))

    async def sent_since(
        self, instance: str, since: datetime, *, until: datetime | None = None
    ) -> list[Sighting]:
        """Outgoing messages in the history, oldest first. A miss proves nothing. Never raises."""
        since = since.replace(microsecond=0)
        until = until or datetime.now(UTC) + _CLOCK_SKEW
        window = {
            "gte": since.astimezone(UTC).isoformat(),
            "lte": until.astimezone(UTC).isoformat(),
        }
        where = {"key": {"fromMe": True}, "messageTimestamp": window}
        found: dict[str, Sighting] = {}  # By id: a new row shifts the pages, repeating others.
        page = 1
        for pages_left in reversed(range(_HISTORY_PAGES)):
            query = {"where": where, "page": page, "offset": _HISTORY_PAGE_SIZE}
            try:
                answer = await self._query("POST", "chat/findMessages", instance, query)
            except _CALL_FAILURES:
                break
            for record in shapes.items(dig(answer, "messages", "records")):
                if (seen := shapes.sighting(record)) and since <= seen.at <= until:
                    found[seen.gateway_id] = seen
            pages = dig(answer, "messages", "pages")
            if not (isinstance(pages, float) and pages.is_integer() and page < pages):
                break
            # Pages run newest first, and a send in doubt is near `since`: skip to the oldest.
            page = max(page + 1, int(pages) - pages_left + 1)
        oldest_first = reversed(found.values())  # Keeps the order within one second.
        return sorted(oldest_first, key=lambda seen: seen.at)

    async def ensure_webhook(
        self, instance: str, url: str, secret: str
    ) -> Literal["recado", "other", "pending"]:
        """Registers or refreshes recado's webhook, and says whose the instance has."""
        try:
            present = await self._query("GET", "webhook/find", instance)
            if present is not None and not isinstance(dig(present, "url"), str):
                return "pending"
            if dig(present, "url") not in (None, "", url):
                return "other"
            if not _is_current(present, url, secret):
                headers = dig(present, "headers")  # An operator may have added some for a proxy.
                webhook = {
                    "enabled": True,
                    "url": url,
                    "headers": (headers if isinstance(headers, dict) else {})
                    | {SECRET_HEADER: secret},
                    "byEvents": False,
                    "base64": False,
                    "events": EVENTS,
                }
                await self._query("POST", "webhook/set", instance, {"webhook": webhook})
        except _CALL_FAILURES:
            return "pending"
        return "recado"

    async def list_instances(self) -> tuple[int, bytes]:
        """The raw answer of the one route that looks at the key first. Raises `ConnectionError`."""
        try:
            request = self._client.get(f"{self._base}/instance/fetchInstances")
            return await _call(request, _QUERY_SECONDS)
        except _CALL_FAILURES as error:
            causes = error.details["causes"] if isinstance(error, TransportError) else None
            raise ConnectionError(causes[-1]["message"] if causes else "no answer") from None

    async def _query(self, method: str, route: str, instance: str, json: Any = None) -> Any:
        request = self._request(method, route, instance)
        status, body = await _call(request.body_json(json) if json else request, _QUERY_SECONDS)
        if status not in (200, 201):
            raise ValueError(f"The gateway answered HTTP {status}.")
        return shapes.parse(body)

    def _request(self, method: str, route: str, instance: str) -> RequestBuilder:
        return self._client.request(method, _url(self._base, route, instance))


async def _call(request: RequestBuilder, seconds: float) -> tuple[int, bytes]:
    response = await request.timeout(timedelta(0, max(seconds, 0))).build().send()
    return response.status, bytes(await response.bytes())


@lru_cache(maxsize=65_536)
def _url(base: str, route: str, instance: str) -> Url:
    return Url(f"{base}/{route}/{quote(instance, safe='')}")


def _interrupted(body: SendBody, error: Exception) -> Outcome:
    if isinstance(error, TransportError) and _NEVER_CONNECTED in (error.details["causes"] or ()):
        return Offline("unreachable", "The gateway cannot be reached.")
    if not body.finished:
        return TryLater("The upload to the gateway was cut short.")
    if isinstance(error, TimeoutError):
        return Unknown("The gateway did not answer in time.")
    return Unknown("The connection to the gateway broke before it answered.")


def _is_current(webhook: Any, url: str, secret: str) -> bool:
    return (
        dig(webhook, "url") == url
        and dig(webhook, "enabled") is True
        and dig(webhook, "headers", SECRET_HEADER) == secret
        and all(event in shapes.items(dig(webhook, "events")) for event in EVENTS)
        and not dig(webhook, "webhookByEvents")
        and not dig(webhook, "webhookBase64")
    )
