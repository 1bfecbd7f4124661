"""Keeps a gateway to the numbers of its own business account.

Its token may open other business accounts too, whose numbers may be other tenants'.
"""

import asyncio
import math
import time

from recado.domain.gateway import SeenConnection
from recado.gateways.cloud.graph import Graph, QuestionFailed, path_of
from recado.gateways.loose_json import dig, identifier


class OwnNumbers:
    def __init__(self, graph: Graph, business_id: str) -> None:
        self._graph = graph
        self._path = path_of(business_id, "phone_numbers")
        self._known: set[str | None] = set()
        self._asked_at = -math.inf
        self._asking = asyncio.Lock()

    async def check(self, instance: str) -> SeenConnection:
        """The list is read only for a number that is not known to be on it."""
        if instance in self._known:
            return "open"
        wanted_at = time.monotonic()
        async with self._asking:
            if instance not in self._known and self._asked_at < wanted_at:
                asked_at = time.monotonic()
                try:
                    rows = await self._graph.rows(self._path, fields="id")
                except QuestionFailed as failure:
                    return failure.reply.cause if failure.reply else "gateway_unreachable"
                self._known = {identifier(dig(row, "id")) for row in rows}
                self._asked_at = asked_at
        return "open" if instance in self._known else "instance_not_found"
