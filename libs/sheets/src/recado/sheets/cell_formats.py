"""A workbook's numeric cells as their number formats show them."""

import locale
import math
import operator
import re
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from xml.etree.ElementTree import fromstring

from babel import Locale, UnknownLocaleError
from msgspec import Struct

from recado.sheets.amounts import amount_writer, general_writer
from recado.sheets.dates import LONG_DATE, SHORT_DATE, date_writer, is_date_format

# A file names these formats by number alone (ECMA-376, part 1, 18.8.30). openpyxl's table of them
# has the dollar sign and the date order of the United States, whatever the file's country.
_BUILT_IN = {
    1: "0",
    2: "0.00",
    **dict.fromkeys((3, 5, 6, 37, 38, 41, 42), "#,##0"),
    **dict.fromkeys((4, 7, 8, 39, 40, 43, 44), "#,##0.00"),
    9: "0%",
    10: "0.00%",
    11: "0.00E+00",
    14: SHORT_DATE,
    15: "d-mmm-yy",
    16: "d-mmm",
    17: "mmm-yy",
    18: "h:mm AM/PM",
    19: "h:mm:ss AM/PM",
    20: "h:mm",
    21: "h:mm:ss",
    22: f"{SHORT_DATE} h:mm",
    45: "mm:ss",
    46: "[h]:mm:ss",
    47: "mm:ss",
    48: "##0.0E+0",
}
_LONGEST_FORMAT = 255
_TOKEN = re.compile(
    r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|am/pm|a/p|e[+-]0+|y+|m+|d+|h+|s+|.', re.I | re.S
)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?[0-9]+(?:\.[0-9]+)?)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_LANGUAGE = re.compile(r"\[\$[^\]-]*-([0-9A-Fa-f]{3,8})\]")
_SYSTEM_LONG_DATE = re.compile(r"\[\$-(F800|x-sysdate)\]", re.I)


class _Section(Struct, frozen=True):
    """One of a format's parts between semicolons."""

    write: Callable[[float], str]
    condition: tuple[str, float] | None = None


def format_codes(stylesheet: bytes) -> list[str]:
    """Returns the number format of each cell style, in the order of the styles' ids."""
    root = fromstring(stylesheet)
    codes = _BUILT_IN | {
        int(it.attrib["numFmtId"]): it.attrib["formatCode"][:_LONGEST_FORMAT]
        for it in root.iterfind("{*}numFmts/{*}numFmt")
    }
    styles = root.iterfind("{*}cellXfs/{*}xf")
    return [codes.get(int(style.get("numFmtId", 0)), "General") for style in styles]


class CellFormats:
    def __init__(self, country: str | None, epoch: datetime) -> None:
        self._home = _locale(f"und_{country}") if country else None
        self._epoch = epoch
        self._sections = lru_cache(maxsize=1024)(self._compile)

    def number(self, value: float, code: str) -> str:
        if not math.isfinite(value):
            return "#NUM!"
        sections = self._sections(code)
        if sections[0].condition:
            return next((s for s in sections if _holds(s, value)), sections[-1]).write(value)
        if value < 0 and len(sections) > 1:
            return sections[1].write(-value)
        # A zero keeps the first section: "R$ 0,00" reads better in a message than a ledger's dash.
        return sections[0].write(value)

    def _compile(self, code: str) -> list[_Section]:
        language = _language_of(code)
        if _SYSTEM_LONG_DATE.match(code):
            code = LONG_DATE
        parts: list[list[str]] = [[]]
        for token in _TOKEN.findall(code):
            if token == ";":
                parts.append([])
            else:
                parts[-1].append(token)
        numeric = [tokens for tokens in parts[:3] if tokens and "@" not in tokens]
        return [self._section(tokens, language) for tokens in numeric] or [
            _Section(general_writer(self._home))
        ]

    def _section(self, tokens: list[str], language: Locale | None) -> _Section:
        conditions = ((c[1], float(c[2])) for c in map(_CONDITION.fullmatch, tokens) if c)
        if is_date_format(tokens):
            write = date_writer(tokens, language or self._home, self._epoch)
        else:
            write = amount_writer(tokens, self._home or language)
        return _Section(write, next(conditions, None))


def _holds(section: _Section, value: float) -> bool:
    if section.condition is None:
        return True
    comparison, bound = section.condition
    return bool(_COMPARISONS[comparison](value, bound))


def _language_of(code: str) -> Locale | None:
    """The locale that a format names, as `[$-416]` does, or gives away by its currency."""
    if named := _LANGUAGE.search(code):
        name = locale.windows_locale.get(int(named[1], 16) & 0xFFFF)
        return _locale(name) if name else None
    return _locale("pt_BR") if "R$" in code.replace("\\", "") else None


def _locale(name: str) -> Locale | None:
    try:
        return Locale.parse(name)
    except (UnknownLocaleError, ValueError):
        return None
