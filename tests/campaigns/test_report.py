from datetime import timedelta
from io import BytesIO

import pytest
from openpyxl import Workbook

from tests.campaigns.queues import CAMPAIGNS, when
from tests.support.tenant import data, fresh_number, in_seconds, refusal


def warnings_of(report):
    return {it["code"]: (it["count"], it["rows"]) for it in report["warnings"]}


async def dry_run(queue, file, message="Hello", **fields):
    return data(await queue.upload(file, message, dry_run="true", **fields))


async def test_a_list_saved_for_ms_dos_arrives_with_its_accents(queue):
    file = "Nome;Tel\r\nSebastião Gonçalves;11999990001\r\nLúcia Falcão;11999990002\r\n"
    report = data(await queue.upload(file.encode("cp850"), "{{Nome}}"))
    assert (report["encoding"], report["warnings"]) == ("cp850", [])
    assert await queue.texts(2) == ["Sebastião Gonçalves", "Lúcia Falcão"]


async def test_the_samples_show_the_first_row_whose_own_values_have_accents(queue):
    names = ["Ana"] * 700 + ["Inês", "José"]
    file = "Nome;Tel\n" + "".join(f"{name};{11980000000 + n}\n" for n, name in enumerate(names))
    report = await dry_run(queue, file.encode("mac-roman"), "Olá {{Nome}}", encoding="macintosh")
    assert [it["row"] for it in report["samples"]] == [2, 3, 4, 5, 6, 702]
    assert (report["samples"][-1]["message"], report["encoding"]) == ("Olá Inês", "mac-roman")


async def test_an_address_books_export_reaches_each_contact_once(queue):
    file = (
        "First Name,Phone 1 - Label,Phone 1 - Value\n"
        "Dee,Mobile,+1 202-555-0111 ::: +12025550111\n"
        "Eve,Mobile,+1 202-555-0112 ::: +1 202-555-0113\n"
        "Flo,Mobile,+1 202\ufe0f 555 0114\n"
    )
    assert warnings_of(data(await queue.upload(file))) == {"severalNumbers": (1, [3])}
    numbers = [call.number.partition("@")[0] for call in await queue.received(3)]
    assert numbers == ["12025550111", "12025550112", "12025550114"]


async def test_what_cannot_be_a_number_is_rejected_with_its_cause(queue):
    file = "Tel\n(00) 00000-0000\n(23) 98888-0001\n(21) 99765-432\n119.876.543-21\n21 99765-4321\n"
    report = await dry_run(queue, file)
    causes = [it["cause"] for it in report["rejected"]]
    assert causes == ["impossibleNumber", "impossibleNumber", "missingDigit", "notAPhoneNumber"]
    assert [it["number"] for it in report["samples"]] == ["5521997654321"]


async def test_a_stop_from_before_a_renumbering_covers_both_forms(queue, gateway):
    await gateway.inbound(queue.instance, "22548000002", "STOP")
    await queue.becomes("/whatsapp/opt-outs", meta={"total": 1})
    numbers = ["+225 07 48 00 00 02", "+225 48 00 00 02", "+225 05 48 00 00 02", "+225 48 00 00 03"]
    report = await queue.campaign(numbers)
    assert [(it["row"], it["reason"]) for it in report["rejected"]] == [
        (1, "optedOut"),
        (2, "optedOut"),
    ]
    assert await queue.texts(2) == ["Offer 3", "Offer 4"]


async def test_a_warning_counts_every_accepted_row_and_lists_the_first(queue):
    data(await queue.api.put("/whatsapp/opt-outs/5511999990002"))
    file = "Tel;N\n" + "".join(f"1199999000{1 + n // 600};{n}\n" for n in range(610))
    report = await dry_run(queue, file, "{{N}}")
    assert warnings_of(report) == {"repeatedNumber": (599, list(range(3, 103)))}


async def test_hidden_rows_and_further_sheets_are_warned_of(queue):
    book, file = Workbook(), BytesIO()
    for cell in ("Tel", 11999990001, 11999990002, 11999990003):
        book.active.append([cell])
    book.active.row_dimensions[3].hidden = True
    book.create_sheet().append([11999990004])
    book.save(file)
    report = await dry_run(queue, file.getvalue())
    assert (report["accepted"], report["encoding"]) == (3, None)
    assert warnings_of(report) == {"hiddenRows": (1, [3]), "otherSheets": (1, [])}
    answer = await queue.upload(file.getvalue(), encoding="cp850")
    assert (answer.status_code, answer.json()["reason"]) == (400, "encodingNeedsCsv")


async def test_a_send_at_that_has_passed_is_warned_of(queue):
    report = await queue.campaign(2, send_at=in_seconds(-3600))
    assert warnings_of(report) == {"sendAtPassed": (2, [1, 2])}
    await queue.progress(report, sent=2)


@pytest.mark.parametrize("dry", [True, False])
@pytest.mark.parametrize(
    ("seconds", "late"), [(45, [6]), (40, [5, 6]), (15, [2, 4, 5, 6]), (51, [])]
)
async def test_rows_that_will_expire_before_their_turn_are_warned_of(queue, dry, seconds, late):
    await queue.pace(10)
    start = in_seconds(3600)
    await queue.campaign(1, send_at=start)
    numbers = ["11999990001", "11999990002", "none", "11999990004", "11999990005", "11999990006"]
    expiry = (when(start) + timedelta(seconds=seconds)).isoformat()
    report = await queue.campaign(numbers, send_at=start, expires_at=expiry, dry_run=dry)
    assert warnings_of(report) == ({"willExpire": (len(late), late)} if late else {})


async def test_a_daily_cap_counts_towards_what_will_expire(queue):
    await queue.set(daily_cap=2)
    year = when(in_seconds(0)).year + 2
    report = await queue.campaign(
        7, send_at=f"{year}-01-05T09:00", expires_at=f"{year}-01-06T18:00"
    )
    assert warnings_of(report) == {"willExpire": (3, [5, 6, 7])}


async def test_rows_beyond_the_forecast_are_not_said_to_expire(queue):
    report = await queue.campaign(2, send_at="2099-01-05T09:00", expires_at="2099-01-06T18:00")
    assert (report["expected_finish"], report["warnings"]) == (None, [])


@pytest.mark.parametrize(("country", "separator"), [("BR", ";"), ("US", ","), (None, ",")])
async def test_the_results_have_the_separator_of_the_tenants_country(queue, country, separator):
    await queue.tenant.configure(defaultCountry=country)
    campaign = await queue.campaign(["+12025550101"], "a;b,c", country="DE")
    answer = await queue.api.get(f"{CAMPAIGNS}/{campaign['id']}/results.csv")
    assert answer.content.decode("utf-8-sig").startswith(f"row{separator}number{separator}")
    assert [row["message"] for row in await queue.results(campaign)] == ["a;b,c"]


@pytest.mark.parametrize(
    ("file", "message", "reason", "named"),
    [
        ("Nome,Tel\nAna,11999990001\n", "Oi {nome}", "malformedVariable", "{{Nome}}"),
        ("Tel,sendAt\n11999990001,\n11999990002,9:00\n", "Oi", "sendAtInRow", "send_at_column"),
    ],
)
async def test_a_list_that_would_leave_wrong_is_refused_whole(queue, file, message, reason, named):
    answer = await queue.upload(file, message)
    assert refusal(answer) == (400, "invalidRequest")
    assert (answer.json()["reason"], named in answer.json()["detail"]) == (reason, True)
    await queue.stats(total=0)


async def test_a_campaign_tells_its_start_its_expiry_and_its_rejected_rows_by_reason(queue):
    expires_at = in_seconds(7200)
    await queue.pace(600)
    await queue.pause()
    await queue.tenant.enqueue()
    numbers = [fresh_number(), fresh_number(), "12", "", "34"]

    for dry_run in (True, False):
        report = await queue.campaign(numbers, expires_at=expires_at, dry_run=dry_run)
        start, finish = when(report["expected_start"]), when(report["expected_finish"])
        assert (start - when(in_seconds(600))).total_seconds() == pytest.approx(0, abs=60)
        assert (finish - start).total_seconds() == pytest.approx(600)

    [listed] = (await queue.get("/whatsapp/campaigns"))["results"]
    assert listed["rejected_by_reason"] == {"invalidNumber": 2, "missingValue": 1}
    assert when(listed["expires_at"]) == when(expires_at)
