"""Countries that changed their numbers, where WhatsApp keeps an account under the old one.

The ranges are written out, not asked of a library, because stored keys are made from them.
"""

import re


class _Change:
    """Numbers of one range, whose start `old` became `new` while the `rest` stayed."""

    def __init__(self, old: str, new: str, rest: str) -> None:
        self.old, self.new, self.rest = old, new, re.compile(rest)


# Numbers given out later lie outside these ranges and have no old form. Without its prefix,
# such a number would be another operator's customer.
_CHANGES = {
    # Côte d'Ivoire, 2021: the mobiles of Moov, MTN and Orange, then their landlines.
    "225": (
        _Change("", "01", r"(0[1-3]|[457][0-3])\d{6}"),
        _Change("", "05", r"[04-9][4-6]\d{6}"),
        _Change("", "07", r"([04-8][7-9]|9[78])\d{6}"),
        _Change("", "21", r"2[0-3]8\d{5}"),
        _Change("", "25", r"(2[0-4]|3[0-6])0\d{5}"),
        _Change("", "27", r"(20[23]|21[2357]|2[23][45]|24[3-5]|3[01]6|3[15]9|3[2-4]7|368)\d{5}"),
    ),
    # Benin, 2024.
    "229": (_Change("", "01", r"[24-69]\d{7}"),),
    # Cameroon, 2014: mobiles. Eight digits that start with 88 are a toll-free number.
    "237": (_Change("", "6", r"([579]\d|66|8[0-7])\d{6}"),),
    # Gabon, 2019: the mobiles of Gabon Télécom and Airtel.
    "241": (_Change("0", "6", r"[256]\d{6}"), _Change("0", "7", r"[47]\d{6}")),
}
RENUMBERED = tuple(_CHANGES)


def old_form(digits: str) -> str:
    """The number as it was before, or as it is if it never changed. It has its country code."""
    return _changed(digits, backwards=True)


def new_form(digits: str) -> str:
    return _changed(digits, backwards=False)


def _changed(digits: str, *, backwards: bool) -> str:
    code, national = digits[:3], digits[3:]
    for change in _CHANGES.get(code, ()):
        start, replacement = (change.new, change.old) if backwards else (change.old, change.new)
        if national.startswith(start) and change.rest.fullmatch(national, len(start)):
            return code + replacement + national.removeprefix(start)
    return digits
