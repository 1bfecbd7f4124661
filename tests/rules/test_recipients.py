from itertools import count

import pytest

from recado.domain.recipients import Recipient, recipients_of_list, recipients_of_table
from recado.domain.refusal import Refusal

ANA, BIA = "5511999990001", "5511999990002"


def brief(outcomes):
    return [
        (o.row, o.address.partition("@")[0], o.text)
        if isinstance(o, Recipient)
        else (o.row, o.reason)
        for o in outcomes
    ]


def table(*lines, template="Oi", column=None, country="BR"):
    rows = enumerate((line.split(";") for line in lines), 1)
    return brief(recipients_of_table(rows, template, number_column=column, country=country))


@pytest.mark.parametrize(
    "name",
    ["TELÉFONO ", "phone_number", "Nº de celular", "WhatsApp", "Telemóvel", "Número", "E-mail/Tel"],
)
def test_the_number_column_is_known_by_its_usual_names(name):
    assert table(f"CPF;{name}", f"11987654321;{ANA}") == [(2, ANA, "Oi")]


@pytest.mark.parametrize(
    ("other", "value"),
    [("Número", BIA), ("Telefone do vendedor", BIA), ("WhatsApp", "sim"), ("Contato", "Ana")],
)
def test_a_column_that_only_sounds_like_it_does_not_win(other, value):
    assert table(f"{other};Telefone", f"{value};{ANA}") == [(2, ANA, "Oi")]


def test_two_equally_good_columns_need_a_choice():
    lines = "Telefone 1;Telefone 2", f"{ANA};{BIA}"
    with pytest.raises(Refusal, match='"Telefone 1", "Telefone 2"'):
        table(*lines)
    assert table(*lines, column="telefone 2") == [(2, BIA, "Oi")]


@pytest.mark.parametrize("column", [None, "Fone"])
def test_digits_under_another_name_are_not_taken_for_phones(column):
    with pytest.raises(Refusal, match='"Nome", "CPF"'):
        table("Nome;CPF", "Ana;11987654321", column=column)


def test_the_header_is_found_below_titles():
    lines = "Contatos", "Telefone:;11 3222-0000", "2027-01-05", ";", "Cel;Nome", f"{ANA};Ana"
    assert table(*lines, template="{{nome}}") == [(6, ANA, "Ana")]


def test_a_list_without_a_header_loses_no_row():
    assert table("123", ANA, "celular", BIA) == [
        (1, "invalidNumber"),
        (2, ANA, "Oi"),
        (3, "invalidNumber"),
        (4, BIA, "Oi"),
    ]


def test_variables_are_replaced_once_as_plain_text():
    lines = "Tel;Primeiro Nome;Código", f"{ANA};{{{{codigo}}}};\\1=1+1"
    assert table(*lines, template="{{ primeiro_nome }} {{CODIGO}}") == [
        (2, ANA, "{{codigo}} \\1=1+1")
    ]


def test_a_variable_needs_exactly_one_column():
    with pytest.raises(Refusal, match=r'{{name}}.*"Tel", "Nome"'):
        table("Tel;Nome", f"{ANA};Ana", template="{{name}}")
    with pytest.raises(Refusal, match="several columns"):
        table("Tel;Nome;NOME", f"{ANA};Ana;Bia", template="{{nome}}")


@pytest.mark.parametrize(
    "cell", [f"{ANA}.0", f"'+{ANA}", f'="{ANA}"', "5,511,999,990,001.00", "5.511999990001E+12"]
)
def test_a_number_dressed_by_a_spreadsheet_is_read(cell):
    assert table("Tel", cell) == [(2, ANA, "Oi")]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("5.51199E+12;Bia", "roundedNumber"),
        ("5,51199E+12;Bia", "roundedNumber"),
        ("99999-0002;Bia", "invalidNumber"),
        (";Bia", "missingValue"),
        (BIA, "missingValue"),
        (f"{BIA};#N/D", "missingValue"),
        (f"{BIA};Souza;Bia", "missingValue"),
        ("(11) 9999-0001;Ana", "duplicate"),
        pytest.param(f"{BIA};{'x' * 65_537}", "textTooLong", id="long"),
    ],
)
def test_a_bad_row_is_rejected_alone(line, reason):
    outcomes = table("Tel;Nome", f"{ANA};Ana", line, template="{{nome}}")
    assert outcomes == [(2, ANA, "Ana"), (3, reason)]


def test_one_contact_may_get_two_different_texts():
    outcomes = table("Tel;Conta", f"{ANA};1", f"{ANA};2", template="{{conta}}")
    assert outcomes == [(2, ANA, "1"), (3, ANA, "2")]


def test_a_caption_may_be_empty_but_not_blank():
    assert table(ANA, template="") == [(1, ANA, "")]
    assert table(ANA, template=" ") == [(1, "missingValue")]


def test_a_list_that_is_unusable_without_a_country_is_refused_whole():
    with pytest.raises(Refusal, match="countryRequired"):
        table("Tel", ANA, BIA, country=None)
    with pytest.raises(Refusal, match="countryRequired"):
        list(recipients_of_list([{"number": "(11) 99999-0001"}], "Oi", country=None))
    assert table(ANA, f"+{BIA}", country=None) == [(1, "countryRequired"), (2, BIA, "Oi")]


def test_a_list_without_recipients_is_refused():
    with pytest.raises(Refusal, match="no recipients"):
        table("Telefone")


def test_json_recipients_follow_the_same_rules():
    items = [{"number": BIA}, {"number": int(ANA), "Due": 5}, {"number": ANA, "due": "5"}, {}]
    assert brief(recipients_of_list(items, "{{due}}", country=None)) == [
        (1, "missingValue"),
        (2, ANA, "5"),
        (3, "duplicate"),
        (4, "missingValue"),
    ]
    with pytest.raises(Refusal, match=r"{{name}}"):
        list(recipients_of_list(items, "{{name}}", country=None))


def test_reading_stops_just_past_the_limit():
    outcomes = recipients_of_list(({} for _ in count()), "Oi", country=None)
    assert all(next(outcomes) for _ in range(200_000))
    with pytest.raises(Refusal, match="tooLarge"):
        next(outcomes)
