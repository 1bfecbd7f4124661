from datetime import date
from io import BytesIO

import pytest
from openpyxl import Workbook

from tests.campaigns.queues import CAMPAIGNS
from tests.support.tenant import data, refusal

PEOPLE = [("João Conceição", 11999990001), ("Márcia", 21988880002), ("Zoë", 31977770003)]
JIDS = [f"55{number}@s.whatsapp.net" for _, number in PEOPLE]


def workbook(rows, formats=None):
    book, file = Workbook(), BytesIO()
    for row in rows:
        book.active.append(row)
    for place, number_format in (formats or {}).items():
        book.active[place].number_format = number_format
    book.save(file)
    return file.getvalue()


def lines(separator):
    return "".join(f"{a}{separator}{b}\r\n" for a, b in [("Nome", "Telefone"), *PEOPLE])


SAVED_AS = {
    "Excel in Brazil": f"Promoção de verão;\r\n;\r\n{lines(';')};\r\n;\r\n".encode("cp1252"),
    "UTF-8 with a BOM": lines(",").encode("utf-8-sig"),
    "UTF-16 with tabs": lines("\t").encode("utf-16"),
    "XLSX": workbook([("Nome", "Telefone"), *PEOPLE]),
}


@pytest.mark.parametrize("form", SAVED_AS)
async def test_one_list_gives_the_same_messages_however_it_was_saved(queue, form):
    report = data(await queue.upload(SAVED_AS[form], "Olá, {{nome}}!"))
    assert (report["accepted"], report["rejected"]) == (3, [])
    assert [(call.number, call.text) for call in await queue.received(3)] == [
        (jid, f"Olá, {name}!") for jid, (name, _) in zip(JIDS, PEOPLE, strict=True)
    ]


@pytest.mark.parametrize("header", ["", "Telefone\n"])
async def test_a_single_column_reaches_the_same_people(queue, header):
    data(await queue.upload(header + "(11) 99999-0001\n21 98888-0002\n+55 31 97777-0003\n"))
    assert [call.number for call in await queue.received(3)] == JIDS


async def test_dates_and_amounts_of_a_workbook_read_as_a_person_writes_them(queue):
    file = workbook(
        [("Celular", "Dia", "Valor", "Solto"), (11999990001, date(2027, 1, 5), 89.9, 0.1 + 0.2)],
        {"B2": "mm-dd-yy", "C2": '"R$" #,##0.00'},
    )
    data(await queue.upload(file, "{{Dia}}: {{Valor}} ({{Solto}})"))
    assert await queue.texts(1) == ["05/01/2027: R$ 89,90 (0,3)"]


async def test_a_cell_stays_text_in_the_message_and_in_the_results(queue):
    file = "phone,note,name\n11999990001,{{name}},Ana\n11999990002,=1+1,Bia\n"
    campaign = data(await queue.upload(file, "{{note}}"))
    await queue.progress(campaign, sent=2)
    assert await queue.texts(2) == ["{{name}}", "=1+1"]
    assert [row["message"] for row in await queue.results(campaign)] == ["{{name}}", "'=1+1"]


async def test_a_bad_row_is_rejected_with_its_reason_and_its_row_in_the_spreadsheet(queue):
    data(await queue.api.put("/whatsapp/opt-outs/5511999990009"))
    file = (
        'Clientes;\n\nNome;Telefone\n"Ana\nMaria";11999990001\n\n"Ana\nMaria";+55 11 99999-0001\n'
        "Bia;11999990001\n;11999990003\nCaio;\nDora;5,51199E+12\nEli;123\nFabi;11999990009\n"
    )
    report = data(await queue.upload(file, "Oi {{Nome}}"))
    assert [(it["row"], it["number"], it["reason"]) for it in report["rejected"]] == [
        (6, "+55 11 99999-0001", "duplicate"),
        (8, "11999990003", "missingValue"),
        (9, "", "missingValue"),
        (10, "5,51199E+12", "roundedNumber"),
        (11, "123", "invalidNumber"),
        (12, "5511999990009", "optedOut"),
    ]
    await queue.progress(report, accepted=2, rejected=6, sent=2)
    assert await queue.texts(2) == ["Oi Ana\nMaria", "Oi Bia"]
    assert [row["row"] for row in await queue.results(report)] == ["4", "7"]


async def test_the_number_column_and_the_country_can_be_named(queue):
    file = "Phone,Buyer\n11999990001,55 1234 5678\n"
    data(await queue.upload(file, number_column="Buyer", country="MX"))
    assert [call.number for call in await queue.received(1)] == ["525512345678@s.whatsapp.net"]


async def test_a_file_without_a_country_is_never_guessed(queue):
    await queue.tenant.configure(defaultCountry=None)
    assert refusal(await queue.upload("phone\n5511999990001\n")) == (400, "countryRequired")
    assert data(await queue.upload("phone\n+5511999990001\n"))["accepted"] == 1


async def test_a_variable_that_no_column_fills_is_named(queue):
    answer = await queue.upload(lines(","), "Hello, {{name}}")
    assert refusal(answer) == (400, "invalidRequest")
    assert all(word in answer.json()["detail"] for word in ("{{name}}", "Nome", "Telefone"))


async def test_a_fault_late_in_a_big_file_leaves_nothing(queue):
    rows = [("Phone",), *((11980000000 + n,) for n in range(3000))]
    book = Workbook()
    for row in rows:
        book.active.append(row)
    cell = book.active["B3002"]
    cell._value, cell.data_type = "one", "n"  # Not a number: only reading this far shows it.
    file = BytesIO()
    book.save(file)
    assert refusal(await queue.upload(file.getvalue())) == (400, "invalidRequest")
    assert (await queue.stats())["total"] == 0
    assert (await queue.get(CAMPAIGNS))["results"] == []
    assert await queue.settled() == []
    assert await queue.jobs(kind="marketing") == []


async def test_a_list_past_the_limits_is_refused(queue):
    too_many = "".join(f"{11980000000 + n}\n" for n in range(200_200))
    for file in (too_many, b"1" * (32 << 20) + b"1"):
        assert refusal(await queue.upload(file)) == (413, "tooLarge")
    assert (await queue.stats())["total"] == 0


async def test_a_repeat_is_found_however_its_accents_are_encoded(queue):
    file = "phone,name\n11999990001,Jo\u00e3o\n11999990001,Joa\u0303o\n"
    report = data(await queue.upload(file, "Hi {{name}}", dry_run="true"))
    assert [it["reason"] for it in report["rejected"]] == ["duplicate"]
