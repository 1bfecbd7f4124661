"""The two ways in which an uploaded list is refused. Both name the form's field `file`."""

from recado.contracts.reasons import Reason
from recado.domain.refusal import Refusal


def wrong_file(detail: str, reason: Reason, **params: str | int) -> Refusal:
    return Refusal("invalidRequest", detail, reason, field="file", **params)


def large_file(detail: str, reason: Reason, **params: str | int) -> Refusal:
    return Refusal("tooLarge", detail, reason, field="file", **params)
