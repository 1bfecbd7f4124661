"""The client of Evolution API."""

import asyncio
import time
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, Literal, Self
from urllib.parse import quote

import msgspec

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
from recado.evolution.transport import NoAnswer, Transport
from recado.evolution.webhooks import EVENTS, SECRET_HEADER

_CHECK_SECONDS = 4.0
_CHECK_RETRY_PAUSES = (0, 0.05, 0.25)
_QUERY_SECONDS = 10.0
_HISTORY_PAGE_SIZE = 200
_HISTORY_PAGES = 10
_CLOCK_SKEW = timedelta(minutes=1)

# ValueError: an answer that is not JSON.
_CALL_FAILURES = (NoAnswer, ValueError)


class Gateway:
    """An async context manager. Nothing connects until the first call."""

    def __init__(self, url: str, key: str) -> None:
        self._transport = Transport(url, key)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self._transport.close()

    async def connection(self, instance: str) -> Connection:
        """What the gateway says of the instance, within about 4 seconds. Never raises."""
        give_up_at = time.monotonic() + _CHECK_SECONDS
        for pause in (*_CHECK_RETRY_PAUSES, None):
            try:
                path = _path("instance/connectionState", instance)
                answer = await self._transport.call("GET", path, give_up_at - time.monotonic())
                return answers.read_connection(answer.status, answer.body)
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
        if time.monotonic() > start_by:
            return NotCalled()
        try:
            answer = await self._transport.call(
                "POST", _path(route, instance), timeout, body.content()
            )
        except NoAnswer as error:
            return _interrupted(body, error)
        finally:
            body.withdraw()
        return answers.read_send(
            answer.status, answer.body, to_group=outgoing.address.endswith("@g.us")
        )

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
        answer = await self._transport.call("GET", "instance/fetchInstances", _QUERY_SECONDS)
        return answer.status, answer.body

    async def _query(self, method: str, route: str, instance: str, json: Any = None) -> Any:
        body = json and msgspec.json.encode(json)
        answer = await self._transport.call(method, _path(route, instance), _QUERY_SECONDS, body)
        if answer.status not in (200, 201):
            raise ValueError(f"The gateway answered HTTP {answer.status}.")
        return shapes.parse(answer.body)


@lru_cache(maxsize=65_536)
def _path(route: str, instance: str) -> str:
    return f"{route}/{quote(instance, safe='')}"


def _interrupted(body: SendBody, error: NoAnswer) -> Outcome:
    if error.never_connected:
        return Offline("unreachable", "The gateway cannot be reached.")
    if not body.finished:
        return TryLater("The upload to the gateway was cut short.")
    if error.timed_out:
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
