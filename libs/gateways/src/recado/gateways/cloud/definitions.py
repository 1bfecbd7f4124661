"""Reads a template as Meta lists it."""

from typing import Any, get_args

from recado.contracts.templates import HeaderFormat
from recado.domain.templates.definitions import Button, Definition, Header
from recado.domain.templates.template import VARIABLE
from recado.gateways.loose_json import clean, dig, identifier, items

TEMPLATE_FIELDS = "name,language,status,category,components"

_LONGEST_NAME = 512
_HEADER_FORMATS: dict[str, HeaderFormat] = {it: it for it in get_args(HeaderFormat)}


def definition_of(row: Any) -> Definition | None:
    name, language = identifier(dig(row, "name"), _LONGEST_NAME), identifier(dig(row, "language"))
    if not (name and language):
        return None
    parts = {clean(dig(it, "type")).upper(): it for it in items(dig(row, "components"))}
    return Definition(
        name,
        language,
        status=clean(dig(row, "status")).upper(),
        category=clean(dig(row, "category")).upper(),
        body=clean(dig(parts, "BODY", "text")),
        header=_header(parts.get("HEADER")),
        footer=clean(dig(parts, "FOOTER", "text")) or None,
        buttons=tuple(map(_button, items(dig(parts, "BUTTONS", "buttons")))),
    )


def _header(part: Any) -> Header | None:
    known = _HEADER_FORMATS.get(clean(dig(part, "format")).lower())
    return None if known is None else Header(known, clean(dig(part, "text")) or None)


def _button(part: Any) -> Button:
    kind = clean(dig(part, "type")).lower()
    has_variable = VARIABLE.search(clean(dig(part, "url"))) is not None
    return Button(kind, clean(dig(part, "text")), has_variable or kind in ("copy_code", "otp"))
