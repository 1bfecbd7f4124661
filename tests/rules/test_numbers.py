import phonenumbers
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recado.domain.contacts.numbers import contact_of, display_number, is_country, to_address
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
        ("+1 202\ufe0f 555 0101", None, "12025550101"),
        ("\u27951\ufe0f\u20e3 202\u3164555\u00b70101", None, "12025550101"),
        ("(31) 9877-0001", "BR", "553198770001"),
        ("(31) 9 9877-0001", "BR", "5531998770001"),
        ("(319) 877-0001", "BR", "553198770001"),
        ("(31) 32220-001", "BR", "553132220001"),
        ("0800 123 4567", "BR", "558001234567"),
        ("+1 555 012 3456", None, "15550123456"),
        ("+44 7700 900123", None, "447700900123"),
        ("20.27.01.05", "DK", "4520270105"),
        ("+225 07 00 00 01", None, "22507000001"),
        ("07 00 00 01", "CI", "22507000001"),
        ("22507000001", "CI", "22507000001"),
        ("07 07 00 00 01", "CI", "2250707000001"),
        ("97 00 00 01", "BJ", "22997000001"),
        ("77 00 00 01", "CM", "23777000001"),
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


@pytest.mark.parametrize(
    ("raw", "country", "reason"),
    [
        ("(00) 00000-0000", "BR", "impossibleNumber"),
        ("(20) 99999-0001", "BR", "impossibleNumber"),
        ("+55 52 99822-4725", None, "impossibleNumber"),
        ("(11) 38877-0001", "BR", "impossibleNumber"),
        ("(11) 0877-0001", "BR", "impossibleNumber"),
        ("+1 023 555 0101", None, "impossibleNumber"),
        ("+52 01 2345 6789", None, "impossibleNumber"),
        ("20-12345678-6", "AR", "impossibleNumber"),
        ("000 000 000", "ES", "impossibleNumber"),
        ("111 111 111", "PT", "impossibleNumber"),
        ("+237 67 70 00 01", None, "impossibleNumber"),
        ("(11) 98877-000", "BR", "missingDigit"),
        ("+55 11 9 8877-000", None, "missingDigit"),
        ("11 9 887-0001", "BR", "missingDigit"),
        ("11 9 8870001", "BR", "missingDigit"),
        ("119.876.543-21", "BR", "notAPhoneNumber"),
        ("22.345.678-5", "CL", "notAPhoneNumber"),
        ("2027-01-05", "DK", "notAPhoneNumber"),
        ("25.01.2027", "DK", "notAPhoneNumber"),
        ("14155552671", "BR", "foreignNumber"),
        ("0051999990000", "BR", "ambiguousCountry"),
        ("11 99999-0000 / 98888-0000", "BR", "notOneNumber"),
        ("ana@example.com", "BR", "invalidJid"),
        ("9" * 101, "BR", "numberTooLong"),
    ],
)
def test_what_cannot_be_a_number_is_refused_with_its_reason(raw, country, reason):
    with pytest.raises(Refusal) as refused:
        to_address(raw, country)
    assert (refused.value.code, refused.value.reason) == ("invalidNumber", reason)
    assert refused.value.params["field"] == "number"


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


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("22507000001", "2250707000001"),
        ("22589000001", "2250789000001"),
        ("22544000001", "2250544000001"),
        ("22502000001", "2250102000001"),
        ("22520212345", "2252720212345"),
        ("22997000001", "2290197000001"),
        ("23777000001", "237677000001"),
        ("23766000001", "237666000001"),
        ("24106000001", "24166000001"),
        ("24104000001", "24174000001"),
    ],
)
def test_a_number_from_before_a_renumbering_is_the_same_contact(old, new):
    assert [to_address(f"+{it}", None) for it in (old, new)] == [jid(old), jid(new)]
    assert contact_of(jid(old)) == contact_of(jid(new)) == jid(old)


@pytest.mark.parametrize(("code", "length"), [(225, 10), (229, 10), (237, 9), (241, 8)])
def test_two_of_todays_numbers_are_never_one_contact(code, length):
    numbers = [f"{code}{start:05}".ljust(3 + length, "1") for start in range(100_000)]
    # Gabon's old numbers are as long as its new ones, and start with 0.
    keys = [contact_of(jid(it)) for it in numbers if not it.startswith("2410")]
    assert len(set(keys)) == len(keys)
    assert list(map(contact_of, keys)) == keys


def test_an_old_number_is_not_the_one_that_another_operator_gave_out_later():
    assert contact_of(jid(2250507000001)) != contact_of(jid(22507000001))
    assert contact_of(jid(237688000001)) != contact_of(jid(23788000001))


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


def test_a_user_id_is_taken_and_a_remark_of_the_same_form_is_not():
    assert to_address("BR.1349120865", None) == "BR.1349120865@user"
    for remark in ("NO.PHONE", "WA.5511999990000"):
        with pytest.raises(Refusal):
            to_address(remark, "BR")
