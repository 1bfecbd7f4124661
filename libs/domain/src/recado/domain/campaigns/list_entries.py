"""A table's rows and a JSON list's items in one shape: a number, and a value for each variable."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice
from operator import length_hint

from msgspec import Struct

from recado.contracts.limits import LIST_ROWS
from recado.contracts.lists import WarningCode
from recado.domain.campaigns.number_column import (
    HEADER_ROWS,
    columns_named,
    find_layout,
    listed,
    shown,
)
from recado.domain.campaigns.option_columns import REFERENCE, SEND_AT
from recado.domain.campaigns.placeholders import MessageText
from recado.domain.campaigns.row_times import RowTiming, time_columns
from recado.domain.campaigns.time_cells import DateCell, as_typed
from recado.domain.refusal import Refusal, wrong_field
from recado.domain.text import folded

# What a failed formula, a database or a script leaves in place of a value.
_NO_VALUE = re.compile(
    r"#(N/[AD]|NULL!|NUL[OA]!|¡?(REF|DIV/0|VALUE|VALOR|N[UÚ]M)!|¿?(NAME|NOME|NOMBRE)\?|#{3,})"
    r"|#(SPILL|CALC|ERROR)!|Err:[57]\d\d|NULL|null|NaN|\\N"
)
# These match folded names. "Sent at" and "Data de envio" are left out: exports of orders have them.
_SEND_TIME = re.compile(
    r"send(at|on|after|date|time|datetime)|scheduled?(at|for)|scheduledsend(at|time)?"
    r"|(enviar|agendar|programar)(em|as|en|el|alas|para)"
)
_OTHER_OPTION = re.compile(r"expiresat|recurrence|cancelonreply|accountid|message|media(url|id)?")


class Entry(Struct):
    row: int
    number: str
    values: Mapping[str, str]
    overflows: bool = False
    warnings: tuple[WarningCode, ...] = ()
    reference: str = ""
    # The cells of its date and its time of day, and then all of them, under their `names`.
    time_cells: Sequence[str] = ()
    cells: Sequence[object] = ()
    names: Sequence[str] = ()


class _Columns:
    """What the message takes from columns of these names, and what it would pass over."""

    def __init__(
        self,
        message: MessageText,
        names: Sequence[str],
        reference: str | None,
        timing: RowTiming | None,
    ) -> None:
        self.names = names
        self.of_time = time_columns(timing.column, names) if timing else []
        self.of_variable = message.columns_among(names)
        self.of_reference = REFERENCE.column(reference, names) if reference else None
        used = {*self.of_variable.values(), self.of_reference, *self.of_time}
        unused = [(at, name) for at, name in enumerate(names) if at not in used]
        self._send_times = [(at, name) for at, name in unused if _is_like(_SEND_TIME, name)]
        self._options = [at for at, name in unused if _is_like(_OTHER_OPTION, name)]
        if timing:
            self._options += [at for at, _ in self._send_times]
            self._send_times = []

    def check_options(self, row: int, cells: Sequence[object]) -> tuple[WarningCode, ...]:
        """An option is the campaign's, but a row's author may expect the row's own to count."""
        for column, name in self._send_times:
            if _is_filled(cells, column):
                raise Refusal(
                    "invalidRequest",
                    f"Row {row} has a time in {listed([name])}, but all rows leave from the "
                    "campaign's send_at. Name that column in send_at_column, or rename it.",
                    "sendAtInRow",
                    column=shown([name])[0],
                    row=row,
                )
        if self._options and any(_is_filled(cells, column) for column in self._options):
            return ("ignoredOption",)
        return ()


def too_many_recipients() -> Refusal:
    return Refusal(
        "tooLarge",
        f"The list has over {LIST_ROWS:,} recipients. Split it.",
        "tooManyRecipients",
        most=LIST_ROWS,
    )


def table_entries(
    rows: Iterable[tuple[int, list[str]]],
    message: MessageText,
    number_column: str | None,
    reference_column: str | None,
    hidden: Container[int],
    timing: RowTiming | None,
) -> Iterator[Entry]:
    filled = (row for row in rows if any(map(str.strip, row[1])))
    head = list(islice(filled, HEADER_ROWS))
    if not head:
        return
    named = [
        *message.variables,
        *filter(None, [reference_column]),
        *(timing.names if timing else ()),
    ]
    layout = find_layout([cells for _, cells in head], number_column, named)
    if length_hint(rows) - layout.first_data > LIST_ROWS:
        raise too_many_recipients()
    columns = _Columns(message, layout.names, reference_column, timing)
    message.check_filled(columns.of_variable, layout.names)
    if reference_column and columns.of_reference is None:
        raise REFERENCE.not_among(layout.names)
    if timing and not columns.of_time:
        raise SEND_AT.not_among(layout.names)
    width = len(layout.names)
    for row, cells in chain(head[layout.first_data :], filled):
        values = {name: _cell(cells, column) for name, column in columns.of_variable.items()}
        reference = "" if columns.of_reference is None else _cell(cells, columns.of_reference)
        overflows = bool(values or reference_column or timing) and any(
            map(str.strip, cells[width:])
        )
        warnings = columns.check_options(row, cells)
        if row in hidden:
            warnings += ("hiddenRows",)
        number = _cell(cells, layout.number_column)
        times = [_time(cells, it) for it in columns.of_time]
        for column in columns.of_time:
            if timing and column < len(cells):
                cells[column] = as_typed(cells[column], timing.order)
        yield Entry(row, number, values, overflows, warnings, reference, times, cells, layout.names)


def json_entries(
    items: Iterable[Mapping[str, object]],
    message: MessageText,
    number_key: str,
    reference_key: str | None,
    timing: RowTiming | None,
) -> Iterator[Entry]:
    found: set[str] = set()
    seen_keys: dict[str, None] = {}

    @lru_cache(maxsize=64)
    def columns_for(keys: tuple[str, ...]) -> _Columns:
        columns = _Columns(message, keys, reference_key, timing)
        found.update(columns.of_variable)
        seen_keys.update(dict.fromkeys(keys))
        return columns

    for row, item in enumerate(items, 1):
        columns, cells = columns_for(tuple(item)), list(item.values())
        values = dict.fromkeys(message.variables, "")
        for name, column in columns.of_variable.items():
            values[name] = _json_text(cells[column], row)
        number = _json_text(item.get(number_key), row)
        reference = "" if (at := columns.of_reference) is None else _json_text(cells[at], row)
        times = [_json_text(cells[column], row) for column in columns.of_time]
        warnings = columns.check_options(row, cells)
        yield Entry(row, number, values, False, warnings, reference, times, cells, columns.names)
    if seen_keys:
        message.check_filled(found, seen_keys)
        if reference_key and not columns_named(reference_key, list(seen_keys)):
            raise REFERENCE.not_among(seen_keys)
        if timing and not time_columns(timing.column, list(seen_keys)):
            raise SEND_AT.not_among(seen_keys)


def _is_like(option: re.Pattern[str], name: str) -> bool:
    return len(name) <= 40 and bool(option.fullmatch(_folded_name(name)))


_folded_name = lru_cache(maxsize=1024)(folded)


def _is_filled(cells: Sequence[object], column: int) -> bool:
    value = cells[column] if column < len(cells) else None
    return bool(value.strip() if isinstance(value, str) else value)


def _cell(cells: list[str], column: int) -> str:
    text = cells[column].strip() if column < len(cells) else ""
    return "" if _NO_VALUE.fullmatch(text) else text.replace("\r\n", "\n").replace("\r", "\n")


def _time(cells: list[str], column: int) -> str:
    is_of_workbook = column < len(cells) and isinstance(cells[column], DateCell)
    return cells[column] if is_of_workbook else _cell(cells, column)


def _json_text(value: object, row: int) -> str:
    match value:
        case str():
            if "\x00" in value:
                complaint = f"a value in row {row} contains a NUL character."
                raise wrong_field("recipients", complaint, "nulInValue", row=row)
            return value.strip()
        case bool():
            return str(value).lower()
        case int():
            return str(value)
        case float():
            return f"{value:.15g}"
        case _:
            return ""
