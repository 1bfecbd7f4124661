"""Digits that have the length of a phone number, and still cannot be one.

A library's list of assigned ranges lags behind the operators, so it would lose real contacts.
These rules are the ones that a new range does not change.
"""

import re

_BRAZILIAN_AREA = r"[14689][1-9]|2[12478]|3[1-578]|5[13-5]|7[13-579]"
_NATIONAL_SHAPES = {
    1: re.compile(r"[2-9]\d{9}"),
    52: re.compile(r"[2-9]\d{9}"),
    # 15 starts a mobile as dialled within its own area: the right length, but no area code.
    54: re.compile(r"9?(11|[23]\d)\d{8}"),
    55: re.compile(rf"({_BRAZILIAN_AREA})([2-5]|9\d)\d{{7}}"),
}
_FILLER = re.compile(r"(\d)\1+|00\d+")
_OTHER_DATA = re.compile(
    r"\d{3}\.\d{3}\.\d{3}-\d\d"  # A Brazilian CPF.
    r"|\d\d?\.\d{3}\.\d{3}-\d"  # A Chilean RUT.
    r"|(19|20)\d\d-(0\d|1[0-2])-[0-3]\d"
    r"|[0-3]\d([-.])(0\d|1[0-2])\3(19|20)\d\d"
)
# A mobile is written 98877-0001 or 9 8877-0001, and was 9877-0001 before it had nine digits.
_SHORT_OF_NINE = re.compile(r"(9\d{4}\D+\d{3}|(?<!\d)9\D+(\d{4}\D*\d{3}|\d{3}\D+\d{4}))$")


def usual_number(digits: str) -> tuple[int, str] | None:
    """The country code and the rest, of a number that has its country's shape as it stands."""
    code = 1 if digits.startswith("1") else int(digits[:2] or 0)
    shape, national = _NATIONAL_SHAPES.get(code), digits.removeprefix(str(code))
    return (code, national) if shape and shape.fullmatch(national) else None


def fits_its_country(country_code: int, national: str) -> bool:
    """`national` is in today's form."""
    if shape := _NATIONAL_SHAPES.get(country_code):
        return bool(shape.fullmatch(national))
    return not _FILLER.fullmatch(national)


def is_other_data(written: str) -> bool:
    """Whether it is punctuated as a date or a tax id is, and as no phone number is."""
    return bool(_OTHER_DATA.fullmatch(written))


def lacks_a_digit(written: str, digits: str) -> bool:
    """Whether a Brazilian mobile is grouped for nine digits and has eight.

    Eight digits are also the older form of a mobile, which would belong to somebody else.
    """
    return (
        len(digits) == 12
        and digits.startswith("55")
        and digits[4] == "9"
        and bool(_SHORT_OF_NINE.search(written))
    )
