"""A business account's templates. They are kept, since Meta allows few questions in an hour."""

import asyncio
import math
import time
from contextlib import suppress
from typing import NamedTuple

from recado.domain.gateway import GatewayFailed, Refused
from recado.domain.refusal import Refusal
from recado.domain.templates.definitions import Button, Definitions, Header, fitted
from recado.domain.templates.template import Template
from recado.gateways.cloud.definitions import TEMPLATE_FIELDS, definition_of
from recado.gateways.cloud.errors import CannotSend
from recado.gateways.cloud.graph import Graph, QuestionFailed, path_of
from recado.gateways.interface import Templates

_SEND_BY_SECONDS = 300.0
# A template may have just been made or edited, so only so young a list can refuse a message.
_REFUSE_BY_SECONDS = 5.0
# For this long after a failed question, a send that can do without the answer asks no other.
_REST_SECONDS = 30.0


class Fitted(NamedTuple):
    """A template's values, and the parts of its definition that say what kind they are."""

    template: Template
    header: Header | None = None
    buttons: tuple[Button, ...] = ()


class KeptTemplates(Templates):
    def __init__(self, graph: Graph, business_id: str) -> None:
        self._graph = graph
        self._path = path_of(business_id, "message_templates")
        self._known: Definitions | None = None
        self._known_at = self._failed_at = -math.inf
        self._asking: asyncio.Task[Definitions | QuestionFailed] | None = None

    async def close(self) -> None:
        if self._asking is not None:
            self._asking.cancel()
            await asyncio.wait([self._asking])

    async def listed(self, max_age: float) -> Definitions:
        if self._known is not None and time.monotonic() - self._known_at < max_age:
            return self._known
        if self._asking is None or self._asking.done():
            self._asking = asyncio.create_task(self._ask(), name="templates")
        # Callers share the question, and one that gives up does not end it for the others.
        await asyncio.wait([asking := self._asking])
        if asking.cancelled():
            raise QuestionFailed("the gateway is closed")
        if isinstance(found := asking.result(), QuestionFailed):
            raise QuestionFailed(str(found), found.reply)
        return found

    async def fit(self, template: Template, needs_category: bool = False) -> Fitted:
        """Raises `CannotSend` or `QuestionFailed`. Whether it is approved is for Meta to say."""
        if needs_category and template.body is None and self._known is None:
            await self.listed(_REFUSE_BY_SECONDS)
        now = time.monotonic()
        may_skip = now < self._known_at + _SEND_BY_SECONDS or now < self._failed_at + _REST_SECONDS
        if may_skip and (ready := self._without_asking(template)):
            return ready
        try:
            return _fit(template, await self.listed(_REFUSE_BY_SECONDS))
        except GatewayFailed:
            if ready := self._without_asking(template):
                return ready
            raise

    def _without_asking(self, template: Template) -> Fitted | None:
        if self._known is None:
            # A body's values are always text, so they need no definition.
            return None if template.header or any(template.buttons) else Fitted(template)
        with suppress(CannotSend):
            return _fit(template, self._known)
        return None

    async def _ask(self) -> Definitions | QuestionFailed:
        """A failure is returned, because by then there may be no caller left to take it."""
        try:
            rows = await self._graph.rows(self._path, fields=TEMPLATE_FIELDS)
        except QuestionFailed as failure:
            self._failed_at = time.monotonic()
            return failure
        self._known = Definitions(filter(None, map(definition_of, rows)))
        self._known_at = time.monotonic()
        return self._known


def _fit(template: Template, known: Definitions) -> Fitted:
    if (definition := known.of(template)) is None:
        error = "The business account has no template of this name and language."
        raise CannotSend(Refused(error, "template_unavailable"))
    try:
        return Fitted(fitted(template, definition), definition.header, definition.buttons)
    except Refusal as refusal:
        raise CannotSend(Refused(refusal.detail, "template_mismatch")) from None
