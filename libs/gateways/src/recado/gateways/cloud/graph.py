"""Calls to the Graph API, and its paged lists."""

from functools import lru_cache
from typing import Any
from urllib.parse import quote, urlencode

from recado.domain.gateway import GatewayFailed
from recado.gateways.cloud.answers import Reply
from recado.gateways.loose_json import dig, identifier
from recado.gateways.transport import Body, NoAnswer, Transport

QUERY_SECONDS = 10.0
_PAGE_SIZE = 100
# A business account has at most 6,000 templates. This only ends a list that would never end.
_MOST_PAGES = 200
_LONGEST_CURSOR = 4096


class QuestionFailed(GatewayFailed):
    """Without a `reply`, there was no answer at all."""

    def __init__(self, why: str, reply: Reply | None = None) -> None:
        super().__init__(why)
        self.reply = reply


@lru_cache(maxsize=65_536)
def path_of(object_id: str, edge: str | None = None) -> str:
    return quote(object_id, safe="") + (f"/{edge}" if edge else "")


class Graph:
    def __init__(self, url: str, access_token: str) -> None:
        self._transport = Transport(url, {"authorization": f"Bearer {access_token}"})

    async def close(self) -> None:
        await self._transport.close()

    async def post(self, path: str, body: Body, seconds: float) -> Reply:
        """Raises `NoAnswer`."""
        answer = await self._transport.call("POST", path, seconds, body)
        return Reply(answer.status, answer.body)

    async def get(self, path: str, seconds: float = QUERY_SECONDS, **query: str) -> Reply:
        """Raises `NoAnswer`."""
        answer = await self._transport.call("GET", f"{path}?{urlencode(query)}", seconds)
        return Reply(answer.status, answer.body)

    async def rows(self, path: str, **query: str) -> list[Any]:
        """A whole list. Raises `QuestionFailed`."""
        rows: list[Any] = []
        query["limit"] = str(_PAGE_SIZE)
        for _ in range(_MOST_PAGES):
            reply = await self._page(path, query)
            rows += reply.json["data"]
            # The link in `next` is not followed, since the token must go to no other address.
            if not dig(reply.json, "paging", "next"):
                return rows
            after = identifier(dig(reply.json, "paging", "cursors", "after"), _LONGEST_CURSOR)
            if after is None or after == query.get("after"):
                break
            query["after"] = after
        raise QuestionFailed("the list cannot be read to its end", reply)

    async def _page(self, path: str, query: dict[str, str]) -> Reply:
        try:
            reply = await self.get(path, QUERY_SECONDS, **query)
        except NoAnswer as error:
            raise QuestionFailed("no answer") from error
        if not reply.is_success:
            raise QuestionFailed(str(reply), reply)
        if not isinstance(dig(reply.json, "data"), list):
            raise QuestionFailed("the answer is not a list", reply)
        return reply
