"""A campaign's rows as messages: who gets which text, and which rows are rejected and why.

The iterators are lazy, and may raise a Refusal as late as after the last row.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from hashlib import blake2b
from itertools import chain, islice
from operator import length_hint
from unicodedata import normalize

from msgspec import Struct

from recado.contracts.limits import LIST_ROWS, TEXT_CHARACTERS
from recado.domain.number_column import HEADER_ROWS, SCIENTIFIC, columns_named, find_layout, listed
from recado.domain.numbers import contact_of, to_address
from recado.domain.refusal import Refusal

_LONGEST_NUMBER_SHOWN = 100
_MOST_VARIABLES = 200
_VARIABLE = re.compile(r"\{\{([^{}]*)\}\}")
# The ways in which spreadsheets and exports dress a number up, or keep it from being one.
_KEPT_AS_TEXT = re.compile(r'\'(.+)|="(.+)"')
_AS_AMOUNT = re.compile(r"(\+?[0-9]{8,}|[0-9]{1,3}(?:[.,\s][0-9]{3}){3,})(?:[.,]00?)?")
_FORMULA_ERROR = re.compile(
    r"#(N/[AD]|NULL!|NUL[OA]!|¡?(REF|DIV/0|VALUE|VALOR|N[UÚ]M)!|¿?(NAME|NOME|NOMBRE)\?|#{3,})"
)


class Recipient(Struct, frozen=True):
    row: int
    address: str
    text: str


class Rejected(Struct, frozen=True):
    """`number` is as it was written, `reason` a stable code and `detail` a sentence."""

    row: int
    number: str
    reason: str
    detail: str


class _Entry(Struct):
    """A row's number, and its value for each variable."""

    row: int
    number: str
    values: Mapping[str, str]
    overflows: bool = False


class _Template:
    def __init__(self, text: str) -> None:
        # Literal text at the even positions, names at the odd ones.
        self._pieces = _VARIABLE.split(text)
        self._names = [name.strip() for name in self._pieces[1::2]]
        self._literal_length = sum(map(len, self._pieces[::2]))
        self.variables = list(dict.fromkeys(self._names))
        if len(self.variables) > _MOST_VARIABLES:
            raise Refusal("invalidRequest", f"message has over {_MOST_VARIABLES} variables.")

    def length(self, values: Mapping[str, str]) -> int:
        return self._literal_length + sum(len(values[name]) for name in self._names)

    def render(self, values: Mapping[str, str]) -> str:
        pieces = self._pieces.copy()
        pieces[1::2] = [values[name] for name in self._names]
        return "".join(pieces)


def recipients_of_table(
    rows: Iterable[tuple[int, list[str]]],
    template: str,
    *,
    number_column: str | None,
    country: str | None,
) -> Iterator[Recipient | Rejected]:
    message = _Template(template)
    entries = _table_entries(rows, message.variables, number_column)
    return _judge(entries, message, country, from_file=True)


def recipients_of_list(
    items: Iterable[Mapping[str, object]], template: str, *, country: str | None
) -> Iterator[Recipient | Rejected]:
    message = _Template(template)
    return _judge(_list_entries(items, message.variables), message, country, from_file=False)


def too_many_recipients() -> Refusal:
    return Refusal("tooLarge", f"The list has over {LIST_ROWS:,} recipients. Split it.")


def _table_entries(
    rows: Iterable[tuple[int, list[str]]], variables: list[str], number_column: str | None
) -> Iterator[_Entry]:
    filled = (row for row in rows if any(map(str.strip, row[1])))
    head = list(islice(filled, HEADER_ROWS))
    if not head:
        return
    layout = find_layout([cells for _, cells in head], number_column, variables)
    if length_hint(rows) - layout.first_data > LIST_ROWS:
        raise too_many_recipients()
    columns = _columns_of(variables, layout.names)
    _require_all(variables, columns, layout.names)
    width = len(layout.names)
    for row, cells in chain(head[layout.first_data :], filled):
        values = {name: _cell(cells, column) for name, column in columns.items()}
        overflows = bool(values) and any(map(str.strip, cells[width:]))
        yield _Entry(row, _cell(cells, layout.number_column), values, overflows)


def _list_entries(items: Iterable[Mapping[str, object]], variables: list[str]) -> Iterator[_Entry]:
    found: set[str] = set()
    seen_keys: dict[str, None] = {}

    @lru_cache(maxsize=64)
    def columns_for(keys: tuple[str, ...]) -> dict[str, int]:
        columns = _columns_of(variables, keys)
        found.update(columns)
        seen_keys.update(dict.fromkeys(keys))
        return columns

    for row, item in enumerate(items, 1):
        columns, cells = columns_for(tuple(item)), list(item.values())
        values = {
            name: _json_text(cells[columns[name]]) if name in columns else "" for name in variables
        }
        yield _Entry(row, _json_text(item.get("number")), values)
    if seen_keys:
        _require_all(variables, found, list(seen_keys))


def _columns_of(variables: list[str], names: Sequence[str]) -> dict[str, int]:
    columns = {}
    for variable in variables:
        matches = columns_named(variable, names) if variable else []
        if len(matches) > 1:
            raise Refusal(
                "invalidRequest",
                f"The message's variable {listed([variable])} fits several columns: "
                f"{listed([names[column] for column in matches])}. Rename all but one.",
            )
        if matches:
            columns[variable] = matches[0]
    return columns


def _require_all(variables: list[str], found: Iterable[str], names: Sequence[str]) -> None:
    if unknown := sorted(set(variables).difference(found)):
        known = f"The columns are {listed(names)}" if names else "Add a header row that names them"
        used = listed(["{{" + name + "}}" for name in unknown])
        raise Refusal("invalidRequest", f"No column fills the message's {used}. {known}.")


def _cell(cells: list[str], column: int) -> str:
    text = cells[column].strip() if column < len(cells) else ""
    return "" if _FORMULA_ERROR.fullmatch(text) else text.replace("\r\n", "\n").replace("\r", "\n")


def _json_text(value: object) -> str:
    match value:
        case str():
            if "\x00" in value:
                raise Refusal("invalidRequest", "recipients: a value contains a NUL character.")
            return value.strip()
        case bool():
            return str(value).lower()
        case int():
            return str(value)
        case float():
            return f"{value:.15g}"
        case _:
            return ""


def _judge(
    entries: Iterable[_Entry], message: _Template, country: str | None, *, from_file: bool
) -> Iterator[Recipient | Rejected]:
    first_rows: dict[bytes, int] = {}
    count, needs_country = 0, False
    for count, entry in enumerate(entries, 1):
        if count > LIST_ROWS:
            raise too_many_recipients()
        outcome = _outcome(entry, message, country, from_file=from_file)
        if isinstance(outcome, Rejected):
            needs_country = needs_country or outcome.reason == "countryRequired"
        elif (first := first_rows.setdefault(_digest(outcome), entry.row)) != entry.row:
            outcome = _reject(entry, "duplicate", f"Row {first} has the same number and text.")
        yield outcome
    if not count:
        raise Refusal("invalidRequest", "The list has no recipients.")
    if needs_country and not first_rows:
        raise Refusal(
            "countryRequired",
            "The list's numbers do not say which country they are in. Give the campaign's "
            "country, set the tenant's defaultCountry, or write each with + and its country code.",
        )


def _outcome(
    entry: _Entry, message: _Template, country: str | None, *, from_file: bool
) -> Recipient | Rejected:
    if not entry.number:
        return _reject(entry, "missingValue", "The row has no number.")
    number = _undressed(entry.number)
    if SCIENTIFIC.fullmatch(number):
        return _reject(
            entry,
            "roundedNumber",
            "A spreadsheet has rounded the number, and its last digits are lost. Format the "
            "column as text and enter the numbers again.",
        )
    try:
        address = to_address(number, country, from_file=from_file)
    except Refusal as refusal:
        if refusal.code == "invalidRequest":
            raise
        return _reject(entry, refusal.code, refusal.detail)

    if entry.overflows:
        return _reject(
            entry,
            "missingValue",
            "The row has more cells than the header, so its values may be in the wrong columns. "
            "Put quotes around a value that holds the separator.",
        )
    if empty := [name for name, value in entry.values.items() if not value]:
        return _reject(entry, "missingValue", f"The row has no value for {listed(empty)}.")
    if message.length(entry.values) > TEXT_CHARACTERS:
        return _reject(entry, "textTooLong", f"The text is over {TEXT_CHARACTERS:,} characters.")
    text = message.render(entry.values)
    if text.isspace():
        return _reject(entry, "missingValue", "The text is blank.")
    return Recipient(entry.row, address, text)


def _undressed(number: str) -> str:
    if kept := _KEPT_AS_TEXT.fullmatch(number):
        number = kept[1] or kept[2]
    if SCIENTIFIC.fullmatch(number):
        exact = Decimal(number.replace(",", "."))
        return str(exact) if exact.as_tuple().exponent == 0 else number  # Every digit is there.
    if amount := _AS_AMOUNT.fullmatch(number):
        return amount[1].replace(",", ".")
    return number


def _digest(recipient: Recipient) -> bytes:
    message = f"{contact_of(recipient.address)} {normalize('NFC', recipient.text)}"
    return blake2b(message.encode(errors="surrogatepass"), digest_size=16).digest()


def _reject(entry: _Entry, reason: str, detail: str) -> Rejected:
    return Rejected(entry.row, entry.number[:_LONGEST_NUMBER_SHOWN], reason, detail)
