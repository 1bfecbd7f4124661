"""A campaign's message, and the columns that fill its `{{variables}}`."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from recado.contracts.limits import TEXT_CHARACTERS
from recado.domain.campaigns.number_column import columns_named, listed, shown
from recado.domain.refusal import Refusal
from recado.domain.text import folded

_MOST_VARIABLES = 200
_VARIABLE = re.compile(r"\{\{([^{}]*)\}\}")
_NAME = r"[^{}\n]{1,80}"
_BRACES = re.compile(rf"(?P<open>\{{{{1,4}})(?P<name>{_NAME})(?P<close>\}}{{1,4}})")
_HALF_OPEN = (re.compile(r"\{\{? ?(\w{1,80})"), re.compile(r"\b(\w{1,80}) ?\}\}?"))
# How other programs mark a variable. People also write these marks as ordinary text.
_OTHER_MARKS = [
    re.compile(rf"{opening}([^\W_][\w .-]{{0,79}}){closing}")
    for opening, closing in (
        (r"\[ ?", r"\]"),
        (r"< ?", r">"),
        (r"« ?", r"»"),
        (r"\(\( ?", r"\)\)"),
        (r"\*\|", r"\|\*"),
        (r"%", r"(?<! )%"),
        (r"#", r"(?<! )#"),
        ("\uff5b ?", "\uff5d"),
    )
]


def literal_pieces(text: str) -> list[str]:
    return _VARIABLE.split(text)[::2]


def filled(text: str, values: Sequence[str]) -> str:
    """Stored rows are read through this, so what counts as a variable must never change."""
    pieces = _VARIABLE.split(text)
    pieces[1::2] = values
    return "".join(pieces)


class MessageText:
    """`field` is where the request has it, and `longest` the most that a row may make of it."""

    def __init__(self, text: str, field: str = "message", longest: int = TEXT_CHARACTERS) -> None:
        self.field = field
        self.longest = longest
        # Literal text at the even positions, names at the odd ones.
        self._pieces = _VARIABLE.split(text)
        self.text = text
        self._names = [name.strip() for name in self._pieces[1::2]]
        self.literal_length = sum(map(len, self._pieces[::2]))
        self.variables = list(dict.fromkeys(self._names))
        if len(self.variables) > _MOST_VARIABLES:
            raise Refusal(
                "invalidRequest",
                f"{field} has over {_MOST_VARIABLES} variables.",
                "tooManyVariables",
                field=field,
                most=_MOST_VARIABLES,
            )
        literal = "\n".join(self._pieces[::2])
        self.has_stray_braces = "{" in literal or "}" in literal
        self._near_misses = _near_misses(text, literal, set(map(folded, self.variables)))

    def length(self, values: Mapping[str, str]) -> int:
        return self.literal_length + sum(len(values[name]) for name in self._names)

    def in_turn(self, values: Mapping[str, str]) -> tuple[str, ...]:
        """The value of each variable as it comes in the text, for `filled`."""
        return tuple(values[name] for name in self._names)

    def render(self, values: Mapping[str, str]) -> str:
        return filled(self.text, self.in_turn(values))

    def columns_among(self, names: Sequence[str]) -> dict[str, int]:
        """The column of each variable that has one."""
        columns = {}
        for variable in self.variables:
            matches = columns_named(variable, names) if variable else []
            if len(matches) > 1:
                fitting = [names[column] for column in matches]
                raise Refusal(
                    "invalidRequest",
                    f"The {self.field}'s variable {listed([variable])} fits several columns: "
                    f"{listed(fitting)}. Rename all but one.",
                    "ambiguousVariable",
                    field=self.field,
                    variable=shown([variable])[0],
                    columns=shown(fitting),
                )
            if matches:
                columns[variable] = matches[0]
        return columns

    def check_filled(self, found: Iterable[str], names: Collection[str]) -> None:
        """Refuses a message that would leave with a variable in it, however that is written."""
        for name in names if self._near_misses else ():
            if written := self._near_misses.get(folded(name)):
                [column] = shown([name])
                raise Refusal(
                    "invalidRequest",
                    f"The {self.field} has {written}, which would be sent as it is. Write "
                    f"{{{{{column}}}}} for that column's value, or take the marks away.",
                    "malformedVariable",
                    field=self.field,
                    written=written,
                    column=column,
                )
        if unknown := sorted(set(self.variables).difference(found)):
            used = ["{{" + name + "}}" for name in unknown]
            known = (
                f"The columns are {listed(names)}" if names else "Add a header row that names them"
            )
            raise Refusal(
                "invalidRequest",
                f"No column fills the {self.field}'s {listed(used)}. {known}.",
                "unknownVariable",
                field=self.field,
                variables=shown(unknown),
                columns=shown(names),
            )


def _near_misses(text: str, literal: str, variables: set[str]) -> dict[str, str]:
    """What may have been meant as a variable, as it was written, by its folded name."""
    # In "[Order] {{Order}}" the author knows how to write a variable, and the first is a label.
    misses = {
        folded(found[1]): found[0]
        for marks in _OTHER_MARKS
        for found in marks.finditer(literal)
        if folded(found[1]) not in variables
    }
    for pattern in _HALF_OPEN:
        misses |= {folded(found[1]): found[0] for found in pattern.finditer(literal)}
    for found in _BRACES.finditer(text):
        if (found["open"], found["close"]) != ("{{", "}}"):
            misses[folded(found["name"])] = found[0]
    misses.pop("", None)
    return misses
