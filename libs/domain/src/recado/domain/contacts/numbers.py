"""Phone numbers as people write them, and the WhatsApp addresses (JIDs) they stand for."""

import re
import unicodedata

import phonenumbers
from msgspec import Struct
from phonenumbers import PhoneMetadata, PhoneNumber, PhoneNumberType, ValidationResult

from recado.contracts.lists import NumberReason
from recado.domain.contacts.number_shapes import (
    fits_its_country,
    is_other_data,
    lacks_a_digit,
    usual_number,
)
from recado.domain.contacts.renumbering import RENUMBERED, new_form, old_form
from recado.domain.refusal import Refusal

PHONE_SUFFIX = "@s.whatsapp.net"
GROUP_SUFFIX = "@g.us"
# A business-scoped user id, such as `BR.1349120865`, has no JID. recado gives it this suffix.
USER_SUFFIX = "@user"
USER_ID = re.compile(r"[A-Z]{2}\.(?:ENT\.)?[A-Za-z0-9]{1,128}")

_LONGEST_INPUT = 100
_MOST_DIGITS = 15
_BRAZIL, _MEXICO = 55, 52
_GROUP_OR_LID = re.compile(r"[0-9]{5,30}(?:(?:-[0-9]{1,20})?@g\.us|(?::[0-9]{1,5})?@lid)")
_PHONE_JID = re.compile(r"\+?([1-9][0-9]{5,14})(?::[0-9]{1,5})?@(?:s\.whatsapp\.net|c\.us)")
_DEVICE = re.compile(r":[0-9]+(?=@)")
_PUNCTUATION = re.compile(r"[ \t.\-()\[\]]")
_DIGITS = re.compile(r"\+?[0-9]+")
# Withdrawn in 2019, so the numbering plan no longer lists them, but still in address books.
_OLD_MEXICAN_TRUNK = re.compile(r"^0(?:1|4[45])(?=[0-9]{10}$)")
_LOOKALIKES = {
    **dict.fromkeys("\N{FULLWIDTH PLUS SIGN}\N{HEAVY PLUS SIGN}", "+"),
    **dict.fromkeys("\N{MINUS SIGN}\N{HYPHEN BULLET}", "-"),
    **dict.fromkeys("\N{FULLWIDTH FULL STOP}\N{MIDDLE DOT}", "."),
    **dict.fromkeys("\N{HANGUL FILLER}\N{BRAILLE PATTERN BLANK}", " "),
}
_PLAIN_BY_CATEGORY = {
    # Direction marks, variation selectors and the frame of a keycap emoji take no room.
    **dict.fromkeys(("Cf", "Mn", "Me"), ""),
    "Zs": " ",
    "Pd": "-",
    "Ps": "(",
    "Pe": ")",
}


class _Reading(Struct, frozen=True):
    """One possible way to read some digits."""

    digits: str
    in_todays_form: PhoneNumber

    @property
    def is_assigned(self) -> bool:
        """Never refuses a number by itself: whether one exists is the gateway's to say."""
        return phonenumbers.is_valid_number(self.in_todays_form)


def to_address(raw: str, country: str | None, *, from_file: bool = False) -> str:
    """The JID that a message for `raw` goes out to."""
    user_id = raw.strip().removesuffix(USER_SUFFIX)
    # A list's "NO.PHONE" has that form too.
    if USER_ID.fullmatch(user_id) and is_country(user_id[:2]) and any(map(str.isdigit, user_id)):
        return user_id + USER_SUFFIX
    if len(raw) > _LONGEST_INPUT:
        raise _invalid("numberTooLong", "is too long; give one number", most=_LONGEST_INPUT)
    text = without_typography(raw)
    if "@" in text:
        return _jid(text)
    digits = _PUNCTUATION.sub("", text)
    if not _DIGITS.fullmatch(digits):
        raise _invalid(
            "notOneNumber",
            "must be one number: digits, with only +, spaces, dots, dashes or brackets",
        )
    if is_other_data(text):
        raise _invalid(
            "notAPhoneNumber", "is written as a tax id or a date is. Give a phone number"
        )

    if digits[0] == "+":
        reading = _international(digits[1:])
    elif country is not None:
        reading = _as_dialled(digits, country.upper())
    elif from_file or digits != text:
        raise Refusal(
            "countryRequired",
            "The number does not say which country it is in. Write it with + and its country "
            "code, or set the tenant's defaultCountry.",
            "numberNeedsCountry",
            field="number",
        )
    else:
        reading = _international(digits)

    if reading is None:
        raise _invalid(
            "impossibleNumber",
            "is not a possible one. Include its area code, and start a number of another "
            "country with + and its country code",
        )
    if lacks_a_digit(text, reading.digits):
        raise _invalid(
            "missingDigit",
            "is written as a mobile of nine digits, but has eight. Add the missing one",
        )
    return reading.digits + PHONE_SUFFIX


def contact_of(address: str) -> str:
    """A key that is equal for the forms of one contact. For comparing only, never for sending."""
    if ":" in address:
        address = _DEVICE.sub("", address)
    if not address.endswith(PHONE_SUFFIX):
        return address
    if address.startswith(RENUMBERED):
        return old_form(display_number(address)) + PHONE_SUFFIX
    if len(address) != 13 + len(PHONE_SUFFIX):
        return address
    if address.startswith(("521", "549")):
        return address[:2] + address[3:]
    # Without its 9, a mobile that goes on with 2 to 5 would be somebody else's landline.
    if address.startswith("55") and address[4] == "9" and address[5] not in "2345":
        return address[:4] + address[5:]
    return address


def display_number(address: str) -> str:
    return address.removesuffix(PHONE_SUFFIX).removesuffix(USER_SUFFIX)


def is_country(code: str) -> bool:
    return code in phonenumbers.SUPPORTED_REGIONS


def without_typography(raw: str) -> str:
    """Undoes the marks and look-alike signs that come with a pasted contact."""
    return (raw if raw.isascii() else "".join(map(_plain, raw))).strip()


def _plain(character: str) -> str:
    if character.isdecimal():
        return str(int(character))
    plain = _PLAIN_BY_CATEGORY.get(unicodedata.category(character), character)
    return _LOOKALIKES.get(plain, plain)


def _jid(text: str) -> str:
    if _GROUP_OR_LID.fullmatch(text):
        return text
    if phone := _PHONE_JID.fullmatch(text):
        return phone[1] + PHONE_SUFFIX
    raise _invalid(
        "invalidJid", "has an @ but is not digits followed by @s.whatsapp.net, @g.us or @lid"
    )


def _as_dialled(digits: str, country: str) -> _Reading | None:
    plan = PhoneMetadata.metadata_for_region(country)
    if plan is None:
        raise Refusal(
            "invalidRequest",
            "The country must be a two-letter code such as BR or MX.",
            "unknownCountry",
            field="country",
        )
    if abroad := _after_exit_code(digits, plan):
        return abroad

    code = str(plan.country_code)
    readings = [_international(digits)] if digits.startswith(code) else []
    if plan.country_code != _MEXICO:
        readings.append(_international(code + digits))
    elif len(national := _OLD_MEXICAN_TRUNK.sub("", digits)) == 10:
        # Eleven digits that start with 1 are North American, not the tail of a 521 number.
        readings.append(_international(code + national))

    possible = [reading for reading in readings if reading]
    for reading in possible:
        if reading.is_assigned:
            return reading
    if not digits.startswith(code) and (foreign := _international(digits)) and foreign.is_assigned:
        raise _invalid(
            "foreignNumber",
            f"looks like one from outside {country}. Start it with + and its country code",
            country=country,
        )
    return possible[0] if possible else None


def _after_exit_code(digits: str, plan: PhoneMetadata) -> _Reading | None:
    # People write 00 for + everywhere, also where the real exit code is longer (00 and a carrier).
    exits = (re.match(prefix, digits) for prefix in ("00", plan.international_prefix or "00"))
    readings = (_international(rest) for rest in {digits[code.end() :] for code in exits if code})
    assigned = [reading for reading in readings if reading and reading.is_assigned]
    # Where 00 alone is no exit code, it may as well be padding in front of a national number.
    may_be_padding = assigned and digits[:2] == "00" and plan.international_prefix != "00"
    padded = _international(f"{plan.country_code}{digits[2:]}") if may_be_padding else None
    if len(assigned) > 1 or (padded and padded.is_assigned):
        raise _invalid(
            "ambiguousCountry",
            "can be read as one of two countries. Start it with + and its country code",
        )
    return assigned[0] if assigned else None


def _international(digits: str) -> _Reading | None:
    # Parsing takes half of the time that a list's row costs, and most numbers do not need it.
    if usual := usual_number(digits):
        return _Reading(digits, PhoneNumber(usual[0], int(usual[1])))
    try:
        number = phonenumbers.parse("+" + digits)
    except phonenumbers.NumberParseException:
        return None
    national = phonenumbers.national_significant_number(number)
    # The gateway finds a contact under either form, so the one that was written goes out.
    written = f"{number.country_code}{national}"
    if number.country_code == _MEXICO and len(national) == 11 and national[0] == "1":
        number = PhoneNumber(_MEXICO, int(national[1:]))
    elif number.country_code == _BRAZIL and len(national) == 10 and national[2] in "6789":
        number = PhoneNumber(_BRAZIL, int(f"{national[:2]}9{national[2:]}"))
    elif (renumbered := new_form(written)) != written:
        number = phonenumbers.parse("+" + renumbered)
    if len(written) > _MOST_DIGITS or not _is_possible(number):
        return None
    reading = _Reading(written, number)
    national = phonenumbers.national_significant_number(number)
    fits = fits_its_country(number.country_code or 0, national)
    return reading if fits or reading.is_assigned else None


def _is_possible(number: PhoneNumber) -> bool:
    # By type, because short service numbers make a mobile without its area code look possible.
    length = phonenumbers.is_possible_number_for_type_with_reason(
        number, PhoneNumberType.FIXED_LINE_OR_MOBILE
    )
    return length == ValidationResult.IS_POSSIBLE or phonenumbers.number_type(number) in (
        PhoneNumberType.TOLL_FREE,
        PhoneNumberType.VOIP,
    )


def _invalid(reason: NumberReason, cause: str, **params: str | int) -> Refusal:
    return Refusal("invalidNumber", f"The number {cause}.", reason, field="number", **params)
