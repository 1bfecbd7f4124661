"""Refuses what FastAPI would ignore: unknown query parameters, and a body with no model."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from urllib.parse import quote

from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import QueryParams

from recado.contracts.fields import Id, near_miss
from recado.domain.refusal import Refusal, wrong_field
from recado.scheduler_api.invalid_data import check_value_count, invalid
from recado.scheduler_api.request import ApiRequest

ACCOUNT_ID = "account_id"
_ID = TypeAdapter[str](Id)


@dataclass(frozen=True)
class KnownFields:
    """With `stops_messages`, it refuses only a near miss, such as accountId for account_id."""

    in_query: Collection[str]
    stops_messages: bool

    def check_query(self, query_string: bytes) -> None:
        if not query_string:
            return
        query = QueryParams(query_string)
        # A name that starts with an underscore is a cache buster, which means nothing to recado.
        names = [name for name in query if not name.startswith("_")]
        self._check_names(names, self.in_query, "query parameter")
        for name in names:
            values = query.getlist(name)
            means_one_thing = name not in self.in_query or len(set(values)) == 1
            if len(values) > 1 and not (self.stops_messages and means_one_thing):
                raise wrong_field(name, "is given more than once.", "repeatedField")

    async def check_unused_body(self, request: ApiRequest) -> None:
        """A route that takes no body still accepts one that only names the account."""
        try:
            body = await request.json()
        except Refusal as refusal:
            if self.stops_messages and refusal.reason == "notJson":
                return
            raise
        if isinstance(body, dict):
            check_value_count(dict.fromkeys(body))
            known = {ACCOUNT_ID}.intersection(self.in_query)
            self._check_names(body, known, "field")
            if known:
                move_account_to_query(request, body)
        elif body and not self.stops_messages:
            raise wrong_field("body", "must be a JSON object.", "wrongType")

    def _check_names(self, names: Iterable[str], known: Collection[str], what: str) -> None:
        for name in names:
            if name in known:
                continue
            field = name[:64]
            if meant := near_miss(name, known):
                complaint = f"the {what} is spelt {meant}."
                raise wrong_field(field, complaint, "unknownField", meant=meant)
            if not self.stops_messages:
                raise wrong_field(field, f"is not a known {what}.", "unknownField")


def move_account_to_query(request: ApiRequest, body: dict[str, object]) -> None:
    """Routes read the account from the query, wherever the caller put it."""
    given = body.pop(ACCOUNT_ID, None)
    if given is None:
        return
    try:
        in_body = _ID.validate_python(given)
    except ValidationError as error:
        raise invalid([{**fault, "loc": [ACCOUNT_ID]} for fault in error.errors()]) from None
    in_query = QueryParams(request.scope["query_string"]).get(ACCOUNT_ID)
    one_account(in_query, in_body)
    if in_query is None:
        request.scope["query_string"] += f"&{ACCOUNT_ID}={quote(in_body)}".encode()


def one_account(in_query: str | None, in_body: str | None) -> str | None:
    if in_query is not None and in_body not in (None, in_query):
        complaint = "the query and the body name different accounts; give one."
        raise wrong_field(ACCOUNT_ID, complaint, "conflictingValues")
    return in_query or in_body
