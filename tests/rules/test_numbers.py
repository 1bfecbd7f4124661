import phonenumbers
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recado.domain.numbers import contact_of, display_number, is_country, to_address
from recado.domain.refusal import Refusal

seeded = settings(derandomize=True, deadline=None, database=None)
brazilian_areas = st.sampled_from(["11", "21", "34", "44", "47", "51", "54", "55", "65", "91"])


def jid(digits):
    return f"{digits}@s.whatsapp.net"


def refusal_code(raw, country, **options):
    with pytest.raises(Refusal) as refused:
        to_address(raw, country, **options)
    return refused.value.code


@pytest.mark.parametrize(
    ("raw", "country", "digits"),
    [
        ("+55 (11) 99999-0000", None, "5511999990000"),
        ("(+55) 11 99999.0000", "MX", "5511999990000"),
        (" 5511999990000\n", None, "5511999990000"),
        ("551199990000", None, "551199990000"),
        ("551199990000", "BR", "551199990000"),
        ("5215512345678", None, "5215512345678"),
        ("5215512345678", "MX", "5215512345678"),
        ("525512345678", "MX", "525512345678"),
        ("044 55 1234 5678", "MX", "525512345678"),
        ("5491123456789", None, "5491123456789"),
        ("541123456789", "AR", "541123456789"),
        ("011 15 2345-6789", "AR", "5491123456789"),
        ("(51) 99999-0000", "BR", "5551999990000"),
        ("(55) 99999-0000", "BR", "5555999990000"),
        ("55 55 99999-0000", "BR", "5555999990000"),
        ("55 3222-0000", "BR", "555532220000"),
        ("4799990000", "BR", "554799990000"),
        ("011 99999-0000", "BR", "5511999990000"),
        ("0 21 11 99999-0000", "BR", "5511999990000"),
        ("0055 11 99999-0000", "BR", "5511999990000"),
        ("0021 1 415 555 2671", "BR", "14155552671"),
        ("+44 (0)7400 123456", None, "447400123456"),
        ("4915112345678", "DE", "4915112345678"),
        ("393 1234567", "IT", "393931234567"),
        ("+39 02 1234 5678", None, "390212345678"),
        ("+1 555 555 0100", None, "15555550100"),
        ("\u202a+55\u00a011 99999\u20110000\u202c", None, "5511999990000"),
        ("\u200e5511999990000", None, "5511999990000"),
        ("5511999990000:12@s.whatsapp.net", "MX", "5511999990000"),
    ],
)
def test_a_number_goes_out_as_the_digits_it_stands_for(raw, country, digits):
    assert to_address(raw, country) == jid(digits)


@pytest.mark.parametrize(
    "address",
    ["120363025246125486@g.us", "5511999990000-1612345678@g.us", "98765432101234@lid", jid(10**11)],
)
def test_a_jid_passes_unchanged(address):
    assert to_address(address, None, from_file=True) == address


@pytest.mark.parametrize(
    ("raw", "country"),
    [
        ("", None),
        ("123", None),
        ("99999-0000", "BR"),
        ("3003-1234", "BR"),
        ("+55 99999-0000", None),
        ("15 2345-6789", "AR"),
        ("1234 5678", "MX"),
        ("555-2671", "US"),
        ("+1 800 FLOWERS", None),
        ("+55 11 99999-0000 x12", None),
        ("11 99999-0000 / 98888-0000", "BR"),
        ("+55 11 99999-000\u00b2", None),
        ("120363025246125486", None),
        ("ana@example.com", "BR"),
        ("status@broadcast", None),
        ("9" * 1000, None),
    ],
)
def test_an_impossible_number_is_refused(raw, country):
    assert refusal_code(raw, country) == "invalidNumber"


@pytest.mark.parametrize(
    ("raw", "country"),
    [
        ("14155552671", "BR"),
        ("34612345678", "BR"),
        ("919876543210", "BR"),
        ("5215512345678", "BR"),
        ("14155552671", "MX"),
        ("0055 51 99999-0000", "BR"),
        ("0051999990000", "BR"),
    ],
)
def test_digits_that_may_be_another_countrys_need_a_plus(raw, country):
    assert refusal_code(raw, country) == "invalidNumber"


def test_without_a_country_only_bare_digits_from_json_are_international():
    assert refusal_code("(51) 99999-0000", None) == "countryRequired"
    assert refusal_code("5511999990000", None, from_file=True) == "countryRequired"


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        (jid(5511999990000), jid(551199990000), True),
        (jid(5215512345678), jid(525512345678), True),
        (jid(5491123456789), jid(541123456789), True),
        ("98765432101234:3@lid", "98765432101234@lid", True),
        (jid(5511932220000), jid(551132220000), False),
        ("5511999990000@lid", jid(5511999990000), False),
        ("5511999990000@lid", "551199990000@lid", False),
    ],
)
def test_only_the_forms_of_one_contact_compare_equal(one, other, same):
    assert (contact_of(one) == contact_of(other)) is same


def test_only_a_phone_is_displayed_as_digits():
    assert display_number(jid(5511999990000)) == "5511999990000"
    assert display_number("98765432101234@lid") == "98765432101234@lid"


def test_a_country_is_its_upper_case_code():
    assert [is_country(code) for code in ("BR", "br", "ZZ", "001")] == [True, False, False, False]


def test_every_countrys_mobile_is_the_same_however_it_is_written():
    for country in sorted(phonenumbers.SUPPORTED_REGIONS):
        number = phonenumbers.example_number_for_type(country, phonenumbers.PhoneNumberType.MOBILE)
        if number is None:
            continue
        e164, international, national = (phonenumbers.format_number(number, n) for n in range(3))
        for written in (e164, e164[1:], international, national):
            assert to_address(written, country) == jid(e164[1:]), (country, written)


@seeded
@given(
    area=brazilian_areas,
    line=st.from_regex(r"9?[6-9][0-9]{7}|[2-5][0-9]{7}", fullmatch=True),
    prefix=st.sampled_from(["", "0", "55", "+55 "]),
)
def test_a_brazilian_number_keeps_exactly_its_digits(area, line, prefix):
    assert to_address(f"{prefix}({area}) {line}", "BR") == jid(f"55{area}{line}")


@seeded
@given(
    raw=st.text(max_size=20) | st.from_regex(r"\+?[0-9]{8,14}", fullmatch=True),
    country=st.sampled_from([None, "BR", "MX", "AR", "US", "ES"]),
)
def test_any_text_is_refused_or_gives_an_address_that_reads_back(raw, country):
    try:
        address = to_address(raw, country)
    except Refusal:
        return
    assert to_address("+" + display_number(address), None) == address
