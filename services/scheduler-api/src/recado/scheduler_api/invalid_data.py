"""Turns pydantic's validation errors into the contract's error."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from recado.contracts.reasons import Reason
from recado.domain.refusal import Refusal
from recado.scheduler_api.workers.json_bodies import too_many_values

Model = TypeVar("Model", bound=BaseModel)

# The largest metadata has about half this many.
MOST_VALUES = 2000
_FAULTS_NAMED = 3
_PLAINER = {
    "string_unicode": "must not contain half a surrogate pair",
    "extra_forbidden": "is not a known field",
    "model_type": "must be a JSON object",
    "model_attributes_type": "must be a JSON object",
}
# The key is the type of pydantic's error. The contracts' validators give a reason as the type.
_REASONS: dict[str, Reason] = {
    **{reason: reason for reason in get_args(Reason)},
    "missing": "required",
    "extra_forbidden": "unknownField",
    "literal_error": "notAChoice",
    "string_unicode": "notText",
    "string_pattern_mismatch": "wrongFormat",
    "string_too_short": "tooShort",
    "too_short": "tooShort",
    "string_too_long": "tooLong",
    "too_long": "tooLong",
    "greater_than_equal": "belowLeast",
    "less_than_equal": "aboveMost",
    "value_error": "invalidValue",
}
_PARAMS = {
    "ge": "least",
    "min_length": "least",
    "le": "most",
    "max_length": "most",
    "meant": "meant",
    "needs": "needs",
}


def invalid(faults: Sequence[Mapping[str, Any]]) -> Refusal:
    """Names the fields, and never repeats their values. The reason is the first fault's."""
    # A misspelt field also makes the right one missing, and is the more useful one to name.
    faults = sorted(faults[:100], key=lambda fault: fault["type"] != "extra_forbidden")
    sentences = [f"{_field(fault)}: {_complaint(fault)}." for fault in faults[:_FAULTS_NAMED]]
    first = faults[0]
    params = {_PARAMS[name]: it for name, it in first.get("ctx", {}).items() if name in _PARAMS}
    reason = _REASONS.get(first["type"], "wrongType")
    return Refusal("invalidRequest", " ".join(sentences), reason, field=_field(first), **params)


def _complaint(fault: Mapping[str, Any]) -> str:
    return _PLAINER.get(fault["type"]) or str(fault["msg"]).removeprefix("Value error, ")


def _field(fault: Mapping[str, Any]) -> str:
    steps = [*fault["loc"], *filter(None, [fault.get("ctx", {}).get("field")])]
    return ".".join(str(step)[:64] for step in steps) or "body"


def validated(shape: type[Model], data: object) -> Model:
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        raise invalid(error.errors(include_url=False, include_input=False)) from None


def check_value_count(data: object, shape: Any = None) -> None:
    """Refuses too many values before pydantic sees them.

    pydantic builds an error for each wrong value, and a MiB of them takes seconds and most of a
    GiB. Where `shape` ignores other fields, as a ticket does, only their names are counted.
    """
    looks_inside = getattr(shape, "model_config", {}).get("extra") != "ignore"
    left, unseen = MOST_VALUES, [data]
    while unseen:
        if isinstance(value := unseen.pop(), dict | list):
            if (left := left - len(value)) < 0:
                raise too_many_values()
            if looks_inside:
                unseen += value.values() if isinstance(value, dict) else value
