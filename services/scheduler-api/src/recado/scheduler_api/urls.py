"""Decodes a URL so that an id may hold any text, and declares the parameters that routes share."""

import re
from typing import Annotated
from urllib.parse import unquote, unquote_to_bytes

from fastapi import Path, Query
from pydantic import AfterValidator
from starlette.types import Scope

from recado.contracts.calendar import ENDS_SERIES
from recado.contracts.fields import PathId
from recado.domain.refusal import Refusal

API_PREFIX = "/api/v1"
_SLASH_OR_PERCENT = re.compile(r"%(2F|25)", re.IGNORECASE)


def keep_slashes_escaped(scope: Scope) -> None:
    """Runs before routing. The server decodes %2F, which would split an id into two segments."""
    if b"%" in (path := scope["raw_path"]):
        scope["path"] = unquote(_SLASH_OR_PERCENT.sub(r"%25\1", path.decode("latin-1")))


def finish_decoding(scope: Scope) -> None:
    """Runs after routing. It refuses bytes that are not UTF-8, or two ids could decode alike."""
    try:
        unquote_to_bytes(scope["raw_path"] + b"?" + scope["query_string"]).decode()
    except UnicodeDecodeError:
        detail = "The path and the query must be UTF-8 text."
        raise Refusal("invalidRequest", detail, "notText", field="path") from None
    scope["path_params"] = {name: unquote(it) for name, it in scope["path_params"].items()}


def _with_plus(number: str) -> str:
    """A + that the caller did not escape arrives as a space."""
    return "+" + number[1:] if number.startswith(" ") else number


Id = Annotated[PathId, Path()]
AccountId = Annotated[
    PathId | None,
    Query(description="Needed by an owner of several accounts. It may be in the body instead."),
]
EndsSeries = Annotated[bool, Query(description=ENDS_SERIES)]
_Number = Annotated[PathId, AfterValidator(_with_plus)]
WholeNumber = Annotated[_Number | None, Query(description="A whole phone number, in any form.")]
Search = Annotated[_Number | None, Query(description="A phone number, or some of its digits.")]
PageNumber = Annotated[int, Query(ge=1, le=10**12)]
PageSize = Annotated[int, Query(ge=1, le=100)]
Filter = Annotated[PathId | None, Query()]
Cursor = Annotated[PathId | None, Query(description="The `meta.next` of the page before.")]
# The + of an offset arrives as a space too.
_Moment = Annotated[PathId, AfterValidator(lambda it: re.sub(r"(T[\d:.,]+) ", r"\1+", it))]
_DATE_OR_TIME = "An ISO 8601 time, or a date for its whole day in the tenant's zone."
From = Annotated[_Moment | None, Query(alias="from", description=_DATE_OR_TIME)]
To = Annotated[_Moment | None, Query(alias="to", description=_DATE_OR_TIME)]
Until = Annotated[
    _Moment | None,
    Query(description="When the pause ends by itself. It may be in the body instead."),
]
