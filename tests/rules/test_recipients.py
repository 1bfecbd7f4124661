from itertools import count

import pytest

from recado.domain.campaigns.placeholders import MessageText
from recado.domain.campaigns.recipients import Recipient, recipients_of_list, recipients_of_table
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
    return brief(
        recipients_of_table(rows, MessageText(template), number_column=column, country=country)
    )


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
        (f"{BIA};#SPILL!", "missingValue"),
        (f"{BIA};NULL", "missingValue"),
        (f"{BIA};\\N", "missingValue"),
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
        list(recipients_of_list([{"number": "(11) 99999-0001"}], MessageText("Oi"), country=None))
    assert table(ANA, f"+{BIA}", country=None) == [(1, "countryRequired"), (2, BIA, "Oi")]


def test_a_list_without_recipients_is_refused():
    with pytest.raises(Refusal, match="no recipients"):
        table("Telefone")


def test_json_recipients_follow_the_same_rules():
    items = [{"number": BIA}, {"number": int(ANA), "Due": 5}, {"number": ANA, "due": "5"}, {}]
    assert brief(recipients_of_list(items, MessageText("{{due}}"), country=None)) == [
        (1, "missingValue"),
        (2, ANA, "5"),
        (3, "duplicate"),
        (4, "missingValue"),
    ]
    with pytest.raises(Refusal, match=r"{{name}}"):
        list(recipients_of_list(items, MessageText("{{name}}"), country=None))


def test_reading_stops_just_past_the_limit():
    outcomes = recipients_of_list(({} for _ in count()), MessageText("Oi"), country=None)
    assert all(next(outcomes) for _ in range(200_000))
    with pytest.raises(Refusal, match="tooLarge"):
        next(outcomes)


def outcomes_of(*lines, template="Oi"):
    rows = enumerate((line.split("\t") for line in lines), 1)
    return list(recipients_of_table(rows, MessageText(template), number_column=None, country="BR"))


def refusal_of(*lines, template="Oi"):
    with pytest.raises(Refusal) as refused:
        outcomes_of(*lines, template=template)
    return refused.value.reason, refused.value.params


@pytest.mark.parametrize("header", [["Tel"], []])
@pytest.mark.parametrize(
    ("cell", "warnings"),
    [
        (f"+55 11 99999-0001 ::: +{ANA}", ()),
        ("(11) 99999-0001 / (11) 9999-0001", ()),
        (f"{ANA};", ()),
        ("+55 11\ufe0f 99999-0001", ()),
        (f"+{ANA} ::: +{BIA}", ("severalNumbers",)),
        (" ::: ".join([ANA] * 8 + [BIA]), ("severalNumbers",)),
        (f"{ANA}, {BIA}", ("severalNumbers",)),
        (f"{ANA}\r\n{BIA}", ("severalNumbers",)),
        (f"{ANA} ou {BIA}", ("severalNumbers",)),
    ],
)
def test_the_first_number_of_a_cell_is_used_with_a_warning_if_others_differ(header, cell, warnings):
    [outcome] = outcomes_of(*header, cell)
    assert (outcome.address, outcome.warnings) == (f"{ANA}@s.whatsapp.net", warnings)


def test_a_second_number_may_be_written_as_its_last_digits():
    [outcome] = outcomes_of("Tel", "11 99999-0001/0002")
    assert (outcome.address, outcome.warnings) == (f"{ANA}@s.whatsapp.net", ("severalNumbers",))


@pytest.mark.parametrize("cell", ["11/99999-0001", f"{ANA} / vizinha", f"99999-0001 / {BIA}"])
def test_a_cell_that_does_not_start_with_the_contacts_number_is_rejected(cell):
    assert brief(outcomes_of("Tel", cell)) == [(2, "invalidNumber")]


@pytest.mark.parametrize(
    "miss",
    [
        *("{nome}", "{ Nome }", "{{nome}", "{nome}}", "{{{nome}}}", "{ {nome} }", "${nome}"),
        *("{{nome", "nome}}", "{{nome]]", "{% nome %}", "[nome]", "[[Nome]]", "<nome>", "«Nome»"),
        *("((nome))", "%nome%", "#nome#", "*|NOME|*", "\uff5b\uff5bnome\uff5d\uff5d"),
    ],
)
def test_a_columns_name_in_a_near_miss_of_braces_is_refused(miss):
    reason, params = refusal_of("Tel\tNome", f"{ANA}\tAna", template=f"Oi {miss}, tudo bem?")
    assert (reason, params["field"], params["column"]) == ("malformedVariable", "message", "Nome")
    with pytest.raises(Refusal, match=r"Write {{nome}}"):
        list(recipients_of_list([{"number": ANA, "nome": "Ana"}], MessageText(miss), country=None))


def test_one_right_variable_does_not_excuse_a_wrong_one():
    reason, _ = refusal_of("Tel\tNome", f"{ANA}\tAna", template="{{nome}} e {nome}")
    assert reason == "malformedVariable"


@pytest.mark.parametrize(
    ("template", "text", "warnings"),
    [
        ("Seu *nome* (nome), 10% [promo]", "Seu *nome* (nome), 10% [promo]", ()),
        ("[Nome] {{nome}} [{{nome}}]", "[Nome] Ana [Ana]", ()),
        ("#nome #promo", "#nome #promo", ()),
        ("Oi {name}", "Oi {name}", ("strayBraces",)),
    ],
)
def test_other_marks_are_sent_as_text(template, text, warnings):
    [outcome] = outcomes_of("Tel\tNome", f"{ANA}\tAna", template=template)
    assert (outcome.text, outcome.warnings) == (text, warnings)


@pytest.mark.parametrize(
    "name", ["send_at", "sendAt", "Send At", "scheduled_at", "scheduledFor", "Enviar em"]
)
def test_a_rows_own_time_is_refused_unless_the_text_uses_it(name):
    lines = f"Tel\t{name}", f"{ANA}\t", f"{BIA}\t2030-01-05 09:00"
    assert refusal_of(*lines) == ("sendAtInRow", {"column": name, "row": 3})
    assert outcomes_of(*lines, template="{{" + name + "}}")[1].text == "2030-01-05 09:00"
    items = [{"number": ANA, name: None}, {"number": BIA, name: 1893834000}]
    with pytest.raises(Refusal, match=r"Row 2 .*send_at_column"):
        list(recipients_of_list(items, MessageText("Oi"), country=None))


@pytest.mark.parametrize(
    ("name", "warnings"),
    [("sent_at", ()), ("Data de envio", ()), ("expiresAt", ("ignoredOption",))],
)
def test_other_columns_are_free(name, warnings):
    [outcome] = outcomes_of(f"Tel\t{name}", f"{ANA}\t2030-01-05")
    assert outcome.warnings == warnings


def test_a_contact_who_gets_a_second_text_is_warned_of():
    lines = "Tel\tNome", f"{ANA}\tJoão", "(11) 9999-0001\tJoao", f"{BIA}\tJoão"
    outcomes = outcomes_of(*lines, template="{{nome}}")
    assert [it.warnings for it in outcomes] == [(), ("repeatedNumber",), ()]


@pytest.mark.parametrize(
    ("line", "reason", "cause", "params"),
    [
        ("\tBia", "missingValue", "noNumber", {}),
        (f"{BIA}\t", "missingValue", "emptyValue", {"columns": ["nome"]}),
        (f"{BIA}\tSouza\tBia", "missingValue", "extraCells", {}),
        ("14155552671\tBia", "invalidNumber", "foreignNumber", {"country": "BR"}),
        (f"{ANA}\tAna", "duplicate", None, {"first_row": 2}),
    ],
)
def test_a_rejected_row_can_be_worded_without_its_sentence(line, reason, cause, params):
    _, rejected = outcomes_of("Tel\tNome", f"{ANA}\tAna", line, template="{{nome}}")
    assert (rejected.reason, rejected.cause, rejected.params) == (reason, cause, params)


@pytest.mark.parametrize(
    ("header", "template", "reason", "columns"),
    [
        ("Nome\tCPF", "Oi", "noNumberColumn", ["Nome", "CPF"]),
        ("Tel 1\tTel 2", "Oi", "ambiguousNumberColumn", ["Tel 1", "Tel 2"]),
        ("Tel\tConta", "{{nome}}", "unknownVariable", ["Tel", "Conta"]),
    ],
)
def test_a_refused_list_names_its_reason_and_columns(header, template, reason, columns):
    found, params = refusal_of(header, f"{ANA}\t{BIA}", template=template)
    assert (found, params["columns"]) == (reason, columns)
