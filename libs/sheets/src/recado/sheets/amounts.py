"""Amounts, percentages and digit masks such as `00000-000`, by a spreadsheet's number format."""

import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal

from babel import Locale
from babel.numbers import get_decimal_symbol, get_group_symbol

from recado.sheets.literals import literal

_PLACES = ("0", "#", "?")
_ROUNDING = Context(prec=1000, rounding=ROUND_HALF_UP)
_EXPONENT = re.compile(r"e[+-]0+", re.IGNORECASE)


def general_writer(locale: Locale | None) -> Callable[[float], str]:
    mark = get_decimal_symbol(locale) if locale else "."
    return lambda value: format(_as_typed(value), "f").replace(".", mark)


def amount_writer(tokens: list[str], locale: Locale | None) -> Callable[[float], str]:
    general = general_writer(locale)
    if any(map(_EXPONENT.fullmatch, tokens)):
        # A phone number that a CSV rounded keeps this format, by which its row is later rejected.
        return lambda value: f"{value:.5E}" if _is_rounded(value) else general(value)
    places = [index for index, token in enumerate(tokens) if token in _PLACES]
    is_fraction = "/" in tokens and "?" in tokens
    if is_fraction:
        return general
    if not places:
        return lambda value: "".join(
            general(value) if token.lower() == "general" else literal(token) for token in tokens
        ).strip()

    start = places[0] - (tokens[places[0] - 1 : places[0]] == ["."])
    body, after = tokens[start : places[-1] + 1], tokens[places[-1] + 1 :]
    scale = 2 * tokens.count("%")
    while after[:1] == [","]:
        scale, after = scale - 3, after[1:]
    prefix, suffix = ("".join(map(literal, side)) for side in (tokens[:start], after))
    if "* " in tokens[:start] and not prefix.endswith((" ", "(", "-")):
        prefix += " "
    point = body.index(".") if "." in body else len(body)
    whole_mask, decimals = body[:point], [token for token in body[point:] if token in _PLACES]
    step, least_decimals = Decimal(1).scaleb(-len(decimals)), decimals.count("0")
    mark, group = (get_decimal_symbol(locale), get_group_symbol(locale)) if locale else (".", ",")

    def write(value: float) -> str:
        rounded = _ROUNDING.quantize(_as_typed(abs(value)).scaleb(scale), step)
        whole, _, fraction = format(rounded, "f").partition(".")
        whole = (
            f"{int(whole):,}".replace(",", group) if "," in whole_mask else _fill(whole_mask, whole)
        )
        fraction = fraction.rstrip("0").ljust(least_decimals, "0")
        sign = "-" if value < 0 and rounded else ""
        return f"{sign}{prefix.lstrip()}{whole}{mark if fraction else ''}{fraction}{suffix}".strip()

    return write


def _as_typed(value: float) -> Decimal:
    """A spreadsheet keeps 15 digits, and any further ones are the noise of binary fractions."""
    return Decimal(f"{value:.15g}")


def _is_rounded(value: float) -> bool:
    return value >= 1e10 and float(f"{value:.5E}") == value


def _fill(mask: list[str], digits: str) -> str:
    """Puts `digits` in the mask's places from the right. Those left over go in front."""
    written = ""
    for token in reversed(mask):
        if token in _PLACES:
            written = (digits[-1:] or ("0" if token == "0" else "")) + written
            digits = digits[:-1]
        else:
            written = literal(token) + written
    return digits + written
