"""Reads the messages that the gateway has stored for an instance."""

import math
import time
from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any

from msgspec.structs import replace

from recado.domain.gateway import GatewayFailed, GatewayRecord, Inbound
from recado.gateways import loose_json
from recado.gateways.evolution import shapes
from recado.gateways.evolution.queries import ask, path_of
from recado.gateways.interface import History, Page
from recado.gateways.loose_json import dig
from recado.gateways.transport import Transport

_PAGE_SIZE = 500
_ROWS_ABOUT_A_LID = 20
_OPEN_ENDED = timedelta(days=1)
# A window is this much wider than asked, so that a small difference of clocks needs no new query.
_CLOCK_MARGIN = timedelta(seconds=20)
# The Date header has whole seconds, so a smaller difference may be none.
_CLEARLY_BEHIND = timedelta(seconds=3)


class StoredMessages(History):
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._clock_behind = timedelta()

    async def pages(
        self, instance: str, since: datetime, until: datetime | None = None
    ) -> AsyncIterator[Page]:
        """The filter is by time alone, since one on the key fails where it runs on MySQL."""
        while True:
            behind = self._clock_behind
            first = since - max(behind, timedelta()) - _CLOCK_MARGIN
            last = (until or datetime.now(UTC) + _OPEN_ENDED) - min(behind, timedelta())
            async for page in self._pages(instance, first, last + _CLOCK_MARGIN):
                yield page
            if abs(self._clock_behind - behind) < _CLOCK_MARGIN:
                return

    async def about(self, instance: str, lid: str) -> list[GatewayRecord | Inbound]:
        key = {"remoteJid": lid, "remoteJidAlt": lid}
        rows, _ = await self._find(instance, {"key": key}, _ROWS_ABOUT_A_LID)
        return self._page(rows).messages

    async def _pages(self, instance: str, first: datetime, last: datetime) -> AsyncIterator[Page]:
        """Goes back by time, since page numbers can skip rows that share their second."""
        size = _PAGE_SIZE
        while True:
            window = {"gte": _iso(first), "lte": _iso(last)}
            rows, total = await self._find(instance, {"messageTimestamp": window}, size)
            yield self._page(rows)
            if len(rows) >= total:
                return
            oldest = min(_times(rows), default=last)
            if oldest < last:
                last = oldest
            elif len(rows) < size:
                raise GatewayFailed("its history does not give all of its rows")
            else:
                size *= 4  # One second has more rows than a page holds.

    async def _find(self, instance: str, where: Any, size: int) -> tuple[list[Any], float]:
        asked_at = time.time()
        query = {"where": where, "page": 1, "offset": size}
        found, answer = await ask(self._transport, path_of("chat/findMessages", instance), query)
        rows, total = dig(found, "messages", "records"), dig(found, "messages", "total")
        if not (isinstance(rows, list) and isinstance(total, float)):
            raise GatewayFailed("the answer is not a page of messages")
        self._note_clock(answer.date, asked_at)
        return rows, total

    def _note_clock(self, date: str | None, asked_at: float) -> None:
        """The Date header has whole seconds, and was written between `asked_at` and now."""
        try:
            theirs = parsedate_to_datetime(date or "").timestamp()
        except ValueError:
            return
        behind = 0
        if theirs + 1 < asked_at:
            behind = math.ceil(asked_at - theirs)
        elif theirs > time.time():
            behind = -math.floor(theirs - time.time())
        self._clock_behind = timedelta(seconds=behind)

    def on_our_clock(self, inbound: Inbound) -> Inbound:
        """Corrects for a gateway whose clock is behind, unless the time would be in the future.

        Such a time came from WhatsApp's own clock, which needs no correction.
        """
        at = inbound.at + self._clock_behind
        is_plausible = at <= datetime.now(UTC) + _CLEARLY_BEHIND
        is_corrected = is_plausible and self._clock_behind >= _CLEARLY_BEHIND
        return replace(inbound, at=at) if is_corrected else inbound

    def _page(self, rows: list[Any]) -> Page:
        behind = self._clock_behind
        messages: list[GatewayRecord | Inbound] = []
        for row in rows:
            if sent := shapes.gateway_record(row):
                messages.append(replace(sent, at=sent.at + behind))
            elif inbound := shapes.inbound(row):
                messages.append(self.on_our_clock(inbound))
        newest_at = max(_times(rows), default=None)
        return Page(messages, newest_at and newest_at + behind)


def _times(rows: list[Any]) -> list[datetime]:
    return [at for row in rows if (at := loose_json.moment(dig(row, "messageTimestamp")))]


def _iso(at: datetime) -> str:
    return at.astimezone(UTC).isoformat(timespec="seconds")
