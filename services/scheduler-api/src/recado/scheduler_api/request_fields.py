"""Refuses what FastAPI would ignore: unknown query parameters, and a body with no model."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from urllib.parse import quote

from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import QueryParams

from recado.contracts.fields import Id, Time, near_miss
from recado.domain.refusal import Refusal, wrong_field
from recado.scheduler_api.invalid_data import check_value_count, invalid
from recado.scheduler_api.request import ApiRequest

ACCOUNT_ID = "account_id"
# A route that has one of these in its query also takes it from the body.
_ALSO_IN_BODY = {ACCOUNT_ID: TypeAdapter[str](Id), "until": TypeAdapter[str](Time)}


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
        """A route that takes no body still accepts one with the account, or a pause's end."""
        try:
            body = await request.json()
        except Refusal as refusal:
            if self.stops_messages and refusal.reason == "notJson":
                return
            raise
        if isinstance(body, dict):
            check_value_count(dict.fromkeys(body))
            known = [name for name in _ALSO_IN_BODY if name in self.in_query]
            self._check_names(body, known, "field")
            for name in known:
                move_to_query(request, body, name)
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


def move_to_query(request: ApiRequest, body: dict[str, object], name: str) -> None:
    """Routes read such a field from the query, wherever the caller put it."""
    given = body.pop(name, None)
    if given is None:
        return
    try:
        in_body = _ALSO_IN_BODY[name].validate_python(given)
    except ValidationError as error:
        raise invalid([{**fault, "loc": [name]} for fault in error.errors()]) from None
    in_query = QueryParams(request.scope["query_string"]).get(name)
    given_once(name, in_query, in_body)
    if in_query is None:
        request.scope["query_string"] += f"&{name}={quote(in_body)}".encode()


def given_once(name: str, in_query: str | None, in_body: str | None) -> str | None:
    if in_query is not None and in_body not in (None, in_query):
        complaint = "the query and the body give different values; give one."
        raise wrong_field(name, complaint, "conflictingValues")
    return in_query or in_body
