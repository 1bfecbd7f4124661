"""How the gateway turns a `number` into a JID, and who is on WhatsApp."""

import re
import zlib

import phonenumbers

PHONE = "@s.whatsapp.net"


def create_jid(number: str) -> str:
    number = re.sub(r":[0-9]+", "", number, count=1)
    if any(server in number for server in (PHONE, "@g.us", "@lid", "@broadcast")):
        return number
    number = number.partition("@")[0]
    if "-" in number and len(number) >= 24:
        return re.sub(r"[^0-9-]", "", number) + "@g.us"
    digits = _digits(number)
    if len(digits) >= 18:
        return digits + "@g.us"
    if len(digits) == 13 and digits.startswith(("52", "54")):
        digits = digits[:2] + digits[3:]
    elif len(digits) == 13 and digits.startswith("55") and digits[2:4] >= "31" and digits[5] >= "7":
        digits = digits[:4] + digits[5:]
    return digits + PHONE


def lid_of(jid: str) -> str:
    return jid if jid.endswith("@lid") else f"10000{zlib.crc32(jid.encode()):010}@lid"


def user_id_of(number: str) -> str:
    """The Cloud API's id for a number or a JID. Every business account sees the same one."""
    jid = _without_extra_digit(_as_written(number))
    return f"{country_of(jid)}.{zlib.crc32(jid.encode()):010}{zlib.adler32(jid.encode()):010}"


def country_of(jid: str) -> str:
    try:
        number = phonenumbers.parse("+" + _digits(jid))
    except phonenumbers.NumberParseException:
        return "ZZ"
    country = phonenumbers.region_code_for_number(number)
    return country or phonenumbers.region_code_for_country_code(number.country_code or 0)


class Directory:
    """Every plausible number is on WhatsApp as it is written, unless registered otherwise."""

    def __init__(self) -> None:
        self._true_jids: dict[str, str | None] = {}

    def register(self, number: str, *, exists: bool) -> None:
        jid = _as_written(number)
        self._true_jids[_without_extra_digit(jid)] = jid if exists else None

    def true_jid(self, number: str) -> str:
        jid = _as_written(number)
        return self._true_jids.get(_without_extra_digit(jid)) or jid

    def look_up(self, number: str) -> str | None:
        jid = create_jid(number)
        if jid.endswith(("@lid", "@broadcast")):
            return jid
        if jid.endswith(PHONE) and not re.fullmatch(r"[0-9]{8,15}", jid.removesuffix(PHONE)):
            return None
        true_jid = self._true_jids.get(_without_extra_digit(jid), jid)
        # The gateway forgives a wrong extra digit by the raw number's prefix, so a "+" stops that.
        return true_jid if true_jid == jid or number.startswith(("55", "52", "54")) else None


def _digits(number: str) -> str:
    return re.sub(r"[^0-9]", "", number)


def _as_written(number: str) -> str:
    return number if "@" in number else _digits(number) + PHONE


def _without_extra_digit(jid: str) -> str:
    return re.sub(r"^(?:(55\d\d)9(?=\d{8}@s)|(52)1(?=\d{10}@s)|(54)9(?=\d{10}@s))", r"\1\2\3", jid)
