from datetime import datetime, timedelta
from io import BytesIO
from zoneinfo import ZoneInfo

from openpyxl import Workbook

from tests.campaigns.queues import CAMPAIGNS, when
from tests.support.tenant import data, fresh_number, in_seconds

SAO_PAULO = ZoneInfo("America/Sao_Paulo")
DAY = timedelta(days=1)


def clinics_workbook(appointments):
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(["Agenda da clínica"])
    sheet.append(["Paciente", "Celular", "Data", "Hora"])
    for n, (number, at) in enumerate(appointments):
        sheet.append([f"Paciente {n}", number, at.date(), at.time()])
    book.save(file := BytesIO())
    return file.getvalue()


def causes(report):
    return [(it["row"], it["reason"], it["cause"]) for it in report["rejected"]]


def warned(report):
    return {it["code"]: it["rows"] for it in report["warnings"]}


async def test_a_clinics_workbook_becomes_reminders_a_day_before_and_only_once(queue):
    first = (datetime.now(SAO_PAULO) + 3 * DAY).replace(hour=8, minute=0, second=0, microsecond=0)
    appointments = [
        (fresh_number(), first + timedelta(minutes=15 * (n * 7 % 500))) for n in range(5000)
    ]
    options = {"send_at_column": "Data", "send_before_seconds": 86_400, "kind": "due_notice"}
    text = "{{Paciente}}, até {{Data}} às {{Hora}}"

    report = data(await queue.upload(clinics_workbook(appointments), text, **options))
    assert (report["accepted"], report["rejected"], report["warnings"]) == (5000, [], [])
    last = max(at for _, at in appointments)
    assert (when(report["expected_start"]), when(report["expected_finish"])) == (
        first - DAY,
        last - DAY,
    )
    progress = await queue.progress(report, status="scheduled", pending=5000)
    assert when(progress["expected_finish"]) == last - DAY
    by_number = dict(appointments)
    for job in await queue.jobs(page=23):
        at = by_number[job["number"]]
        assert (when(job["scheduled_at"]), when(job["expires_at"])) == (at - DAY, at)

    again = data(
        await queue.upload(
            clinics_workbook([*appointments, (fresh_number(), last)]), text, **options
        )
    )
    assert (again["accepted"], {it["reason"] for it in again["rejected"]}) == (1, {"alreadySent"})
    await queue.stats(total=5001)


async def test_each_row_leaves_at_its_own_time_and_a_late_reminder_goes_now(queue):
    times = [in_seconds(it) for it in (3602.5, 3602, 60, -1, 7200)]
    rows = [{"number": fresh_number(), "n": n, "at": at} for n, at in enumerate(times, 1)]
    options = {"send_at_column": "at", "send_before_seconds": 3600, "expires_at": in_seconds(600)}
    report = await queue.post(CAMPAIGNS, name="n", message="{{n}}", recipients=rows, **options)
    assert causes(report) == [(4, "dateInPast", None), (5, "invalidDate", "afterExpiry")]
    assert warned(report) == {"sendAtPassed": [3]}
    calls = await queue.received(3)
    assert [call.text for call in calls] == ["3", "2", "1"]
    assert calls[2].began_at >= when(times[0]).timestamp() - 3600


async def test_a_dry_run_says_which_reminders_the_pace_would_make_too_late(queue):
    await queue.pace(400)
    file = "phone,at\n" + "".join(
        f"{fresh_number()},{at}\n" for at in (in_seconds(9000), *[in_seconds(3600)] * 3)
    )
    options = {"send_at_column": "at", "send_before_seconds": 600, "dry_run": "true"}
    assert warned(data(await queue.upload(file, **options))) == {"willExpire": [5]}


async def test_dates_are_read_in_the_countrys_order_unless_the_list_shows_another(queue):
    async def read(*dates):
        file = "phone;quando\n" + "".join(f"{fresh_number()};{it} 14:30\n" for it in dates)
        return data(await queue.upload(file, send_at_column="Quando", dry_run="true"))

    year = datetime.now(SAO_PAULO).year + 1
    own = await read(f"05/01/{year}", f"25/01/{year}", f"01/26/{year}")
    assert when(own["expected_start"]) == datetime(year, 1, 5, 14, 30, tzinfo=SAO_PAULO)
    assert causes(own) == [(4, "invalidDate", "noSuchTime")]
    other = await read(f"01/05/{year}", f"01/26/{year}")
    assert causes(other) == [(2, "invalidDate", "ambiguousDate")]
    assert when(other["expected_start"]) == datetime(year, 1, 26, 14, 30, tzinfo=SAO_PAULO)


async def test_options_that_cannot_work_refuse_the_campaign(queue):
    file = f"phone,when\n{fresh_number()},2099-01-05 14:30\n"
    for options, reason in [
        ({"send_at_column": "date"}, "unknownSendAtColumn"),
        ({"send_before_seconds": "60"}, "needsField"),
        ({"send_at_column": "when", "send_before_seconds": "a day"}, "wrongType"),
        ({"send_at_column": "when", "send_at": in_seconds(60)}, "conflictingValues"),
    ]:
        assert (await queue.upload(file, **options)).json()["reason"] == reason
    await queue.tenant.configure(timezone=None)
    assert (await queue.upload(file, send_at_column="when")).json()["message"] == "timezoneRequired"
