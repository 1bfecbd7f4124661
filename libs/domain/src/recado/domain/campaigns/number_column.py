"""Finding a table's header, and the column that holds its phone numbers."""

import re
from collections.abc import Collection, Sequence
from itertools import islice

from msgspec import Struct

from recado.domain.campaigns.number_cells import looks_like_number
from recado.domain.refusal import Refusal
from recado.domain.text import folded, words_of

HEADER_ROWS = 100
"""How many rows that are not empty are searched for the header."""

_LONGEST_NAME = 80
_MOST_NAMES_LISTED = 40
_MOST_COLUMNS_SEARCHED = 500

# Of two columns, the one more likely to be on WhatsApp wins.
_VAGUE, _PHONE, _MOBILE, _WHATSAPP = 1, 2, 3, 4
_NAMES = {
    _WHATSAPP: "whatsapp whatsap whats wa wpp zap wsp wasap jid",
    _MOBILE: "celular cel mobile cell cellphone cellular movil movel telemovel",
    _PHONE: "telefone telefono telephone phone tel telf tlf tfno fone fono msisdn",
    _VAGUE: "numero number num nro no n contato contacto contact destinatario recipient to",
}
_RANK_OF = {word: rank for rank, words in _NAMES.items() for word in words.split()}
_FILLERS = (
    "de do da del com con ddd ddi lada app cliente customer client principal main primary value"
)
_WORD = re.compile("|".join(sorted([*_RANK_OF, *_FILLERS.split()], key=len, reverse=True)))
_PLAIN_NAME = re.compile(rf"(?:(?>{_WORD.pattern})(?:es|s)?|[0-9])+")

Rows = Sequence[Sequence[str]]


class Layout(Struct, frozen=True):
    """`names` is empty for a list without a header. `first_data` counts among the given rows."""

    names: Sequence[str]
    number_column: int
    first_data: int


def holds_a_list(head: Rows) -> bool:
    """Whether these first rows have a phone number or a heading for one, as a cover has not."""
    cells = (cell for row in head for cell in row[:_MOST_COLUMNS_SEARCHED] if cell)
    return any(
        looks_like_number(cell) or _rank(cell[:_LONGEST_NAME], holds_numbers=False)
        for cell in cells
    )


def find_layout(head: Rows, number_column: str | None, variables: Collection[str]) -> Layout:
    """`head` is the table's first rows, without the empty ones."""
    numbers = [
        {
            column
            for column, cell in enumerate(row[:_MOST_COLUMNS_SEARCHED])
            if looks_like_number(cell)
        }
        for row in head
    ]
    headers = []
    for index, row in enumerate(head):
        numbered_above = sum(map(bool, numbers[:index]))
        if numbered_above > 2 or numbered_above == index > 0:
            break  # A letterhead may hold a phone number or two, but this is the list itself.
        below = set().union(*numbers[index + 1 :])
        columns = _best_columns(row, head[index + 1 :], below, number_column)
        if columns and not numbers[index]:
            names = {folded(cell[:_LONGEST_NAME]) for cell in row if cell}
            if numbered_above and len(names) == 1:
                continue  # A word among bare numbers: as a header it would hide those above it.
            fit = columns[0] in below, sum(folded(v) in names for v in variables), len(names)
            # Of equal rows the last is the header, under titles, unless numbers came between.
            headers.append((fit, -numbered_above, index, columns))
    if not headers:
        return _without_header(head, numbers, number_column)

    *_, index, columns = max(headers)
    if len(columns) > 1:
        tied = [head[index][column] for column in columns]
        raise Refusal(
            "invalidRequest",
            f"The phone numbers could be in any of the columns {listed(tied)}. Name one in "
            "number_column; if they have one name, rename the others.",
            "ambiguousNumberColumn",
            field="number_column",
            columns=shown(tied),
        )
    return Layout(head[index], columns[0], index + 1)


def shown(names: Collection[str]) -> list[str]:
    """As many names, and as much of each, as a refusal has room for."""
    filled = (name.strip()[:_LONGEST_NAME] for name in names if name.strip())
    return list(islice(filled, _MOST_NAMES_LISTED))


def listed(names: Collection[str]) -> str:
    more = sum(1 for name in names if name.strip()) > _MOST_NAMES_LISTED
    return ", ".join(f'"{name}"' for name in shown(names)) + (", …" if more else "")


def columns_named(name: str, names: Sequence[str]) -> list[int]:
    """An exact match comes first, which tells "Total" from "Total %"."""
    key = folded(name)
    return [column for column, other in enumerate(names) if other.strip() == name.strip()] or [
        column for column, other in enumerate(names) if key and folded(other) == key
    ]


def _best_columns(
    row: Sequence[str], below: Rows, numbered: set[int], asked: str | None
) -> list[int]:
    names = [cell if len(cell) <= _LONGEST_NAME else "" for cell in row[:_MOST_COLUMNS_SEARCHED]]
    if asked:
        return columns_named(asked, names)
    ranks = {}
    for column, name in enumerate(names):
        if rank := _rank(name, holds_numbers=column in numbered):
            values = "".join(
                cells[column][:_LONGEST_NAME] for cells in below if column < len(cells)
            )
            # "WhatsApp" may head a column of yes and no.
            holds_words = bool(values.strip()) and not any(map(str.isdigit, values))
            ranks[column] = not holds_words, rank > _VAGUE, column in numbered, rank
    best = max(ranks.values(), default=None)
    return [column for column, rank in ranks.items() if rank == best]


def _rank(name: str, *, holds_numbers: bool) -> int:
    key = folded(name)
    if _PLAIN_NAME.fullmatch(key):
        return max((_RANK_OF.get(word, 0) for word in _WORD.findall(key)), default=0)
    # "Seller's phone" may or may not be the recipient's. "Order number" certainly is not.
    names_a_phone = any(_RANK_OF.get(word, 0) > _VAGUE for word in words_of(name))
    return _VAGUE if names_a_phone and holds_numbers else 0


def _without_header(head: Rows, numbers: list[set[int]], asked: str | None) -> Layout:
    first = next((index for index, columns in enumerate(numbers) if columns), len(head))
    above = max(reversed(head[:first]), key=lambda row: sum(map(bool, row)), default=[])
    columns = set().union(*numbers)
    # Several cells above the numbers are a header that calls them something else, such as tax ids.
    if not asked and len(columns) == 1 and sum(map(bool, above)) <= 1:
        attempts = (i for i in range(first) if any(map(str.isdigit, "".join(head[i]))))
        return Layout((), columns.pop(), next(attempts, first))

    cause = (
        "No column has the name in number_column" if asked else "No phone number column was found"
    )
    if first == len(head):
        above = max(head, key=lambda row: sum(map(bool, row)))
    found = f"The columns are {listed(above)}" if above else "The file has no header row"
    raise Refusal(
        "invalidRequest",
        f"{cause}. {found}. Head the numbers Phone, Telefone or Teléfono, or give their "
        "column's name in number_column.",
        "unknownNumberColumn" if asked else "noNumberColumn",
        field="number_column",
        columns=shown(above),
    )
