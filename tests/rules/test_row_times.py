from datetime import UTC, datetime, timedelta
from io import BytesIO

import pytest
from babel.dates import format_date, format_time
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from recado.contracts.campaigns import CampaignOptions
from recado.domain.campaigns.list_rules import ListRules
from recado.domain.campaigns.placeholders import MessageText
from recado.domain.campaigns.recipients import Recipient, recipients_of_table
from recado.domain.campaigns.repeats import Repeats
from recado.domain.campaigns.row_times import RowTiming
from recado.domain.campaigns.text_limit import TextLimit
from recado.domain.messages.timing import Times
from recado.scheduler_api.workers.lists import check_file
from recado.sheets.dates import order_in
from recado.sheets.list_cells import cells_in
from recado.sheets.reading import read_table
from tests.rules import lives

NOW = datetime(2027, 1, 1, tzinfo=UTC)
AT = datetime(2027, 1, 5, 14, 30, tzinfo=UTC)
seeded = settings(derandomize=True, deadline=None, max_examples=200)


def read_rows(rows, column="When", country="BR", zone="UTC"):
    """The first row's time, or why it has none."""
    timing = RowTiming(column, timedelta(), Times(NOW, None, None), zone, order_in(country))
    options = {"number_column": None, "country": country, "timing": timing}
    it = next(recipients_of_table(rows, MessageText("Hi"), **options))
    return it.at if isinstance(it, Recipient) else it.cause or it.reason


def read(cells, column="When", **options):
    cells = cells if isinstance(cells, dict) else {"When": cells}
    rows = [(1, ["Phone", *cells]), (2, ["+5511999990001", *cells.values()])]
    return read_rows(rows, column, **options)


@pytest.mark.parametrize(
    "cell",
    [
        *("05/01/2027 14:30", "5/1/27 14:30:00", "05-01-2027 14h30", "05.01.2027 14.30"),
        *("05/01/2027 às 14h30min", "05/01/2027 - 14:30 hs", "05/01/2027, 2:30 p. m."),
        *("14:30 05/01/2027", "ter., 05/01/2027 14:30", "05/01/2027 (terça-feira) 14:30"),
        *("2027-01-05 14:30", "2027/1/5 2:30PM", "2027-01-05T14:30:00.000Z"),
        *("2027-01-05T11:30-03:00", "2027-01-05 11:30:00-03", "2027-01-05 15:30 +01:00"),
        *(
            "5 de janeiro de 2027 às 14:30",
            "martes 5 de enero del 2027 a las 14:30",
            "5-jan-27 14:30",
        ),
        *("Tuesday, January 5th, 2027 at 2:30\u202fPM", "5 JAN 2027 14:30", "mar 5 ene 2027 14:30"),
    ],
)
def test_a_time_is_read_as_people_write_it(cell):
    assert read(cell) == AT


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        *(("", "emptyValue"), ("#N/A", "emptyValue"), ("tomorrow", "notATime")),
        *(("46392.6", "notATime"), ("05/01/2027 14", "notATime")),
        *(("2027-01-05 09:00-10:00", "notATime"), ("05/01/2027", "dateAlone")),
        *(("sat 16/01/2027 09:00-10:00", "notATime"), ("Tue 1/12/2027 2:30 PM", "ambiguousDate")),
        *(("14:30", "timeAlone"), ("05/01 14:30", "noYear"), ("5 jan 14:30", "noYear")),
        *(("Jan 5, 10 am", "noYear"), ("31/02/2027 14:30", "noSuchTime")),
        *(("01/13/2027 14:30", "noSuchTime"), ("05/01/2027 25:00", "noSuchTime")),
        *(("05/01/0027 14:30", "yearOutOfRange"), ("31/12/2026 14:30", "dateInPast")),
        *(("28/03/2027 02:30", "skippedTime"), ("31/10/2027 02:30", "repeatedTime")),
    ],
)
def test_what_is_not_one_time_ahead_is_rejected_with_its_cause(cell, cause):
    assert read(cell, zone="Europe/Madrid") == cause


@pytest.mark.parametrize(
    ("country", "expected"),
    [
        ("MX", AT),
        ("US", AT.replace(month=5, day=1)),
        ("CA", "ambiguousDate"),
        (None, "ambiguousDate"),
    ],
)
def test_the_country_says_which_number_is_the_month(country, expected):
    assert read("05/01/2027 14:30", country=country) == expected


@pytest.mark.parametrize(
    ("cells", "column", "expected"),
    [
        ({"Data": "05/01/2027", "Horário": "14h30"}, "data", AT),
        ({"Date": "2027-01-05 00:00:00", "Start time": "2:30 pm", "End time": "3 pm"}, "Date", AT),
        ({"Day": "05/01/2027", "Slot": "14:30"}, "Day, Slot", AT),
        ({"Day": "05/01/2027", "Slot": "14:30"}, "Slot + Day", AT),
        ({"Day, local": "05/01/2027 14:30", "Time": "soon"}, "Day, local", AT),
        ({"Day": "05/01/2027", "Slot": "14:30"}, "Day", "dateAlone"),
        ({"Day": "05/01/2027", "Time": ""}, "Day", "dateAlone"),
        ({"Day": "05/01/2027", "Time": "14:30", "Hora": "15:00"}, "Day", "dateAlone"),
        ({"Day": "05/01/2027 14:30", "Time": "15:00"}, "Day, Time", "twoTimes"),
        ({"Send": "05/01/2027 14:30", "Day": "06/01/2027", "Time": "15:00"}, "Send", AT),
        ({"Day": "2027-01-05 00:00:00", "Time": ""}, "Day", "dateAlone"),
        ({"Day": "2027-01-05T00:00:00.000-03:00", "Time": "14:30"}, "Day", AT),
    ],
)
def test_a_date_and_a_time_of_day_may_be_in_two_columns(cells, column, expected):
    assert read(cells, column) == expected


@pytest.mark.parametrize("shown_as", ["mm/dd/yyyy", "d-mmm", "h:mm", "yyyy-mm-dd hh:mm:ss"])
def test_a_workbooks_date_cell_counts_whatever_its_format_shows(shown_as):
    sheet = (book := Workbook()).active
    sheet.append(["Phone", "When"])
    sheet.append(["+5511999990001", AT.replace(tzinfo=None)])
    sheet["B2"].number_format = shown_as
    book.save(file := BytesIO())
    assert read_rows(read_table(file.getvalue(), country="BR")) == AT


def check_workbook(folder, *cells, shown_as="m/d/yyyy h:mm"):
    """Each row's time or cause, and its cell as it is kept for rejected.csv."""
    sheet = (book := Workbook()).active
    sheet.append(["Phone", "When"])
    for row, cell in enumerate(cells, 2):
        sheet.append(
            [
                f"+551199999000{row}",
                cell.replace(tzinfo=None) if isinstance(cell, datetime) else cell,
            ]
        )
        sheet.cell(row, 2).number_format = shown_as
    book.save(path := folder / "list")
    timing = RowTiming("When", timedelta(), Times(NOW, None, None), "UTC", "day")
    rules = ListRules(MessageText("Hi"), "BR", TextLimit(10**6, None), timing)
    checked = check_file(path, CampaignOptions(name="n", message="Hi"), rules)
    times = [getattr(it, "at", None) or it.cause for it in next(checked.chunks())]
    return times, [cells_in(it)[1] for it in checked.cells.lines()]


def test_dates_that_a_spreadsheet_has_converted_in_the_wrong_order_are_not_trusted(tmp_path):
    times, _ = check_workbook(tmp_path, AT, "01/25/2027 14:30")
    assert times == ["ambiguousDate", AT.replace(day=25)]
    times, _ = check_workbook(tmp_path, AT, AT.replace(day=20), "01/25/2027 14:30")
    assert times == [AT, AT.replace(day=20), "noSuchTime"]


def test_midnight_is_a_time_only_in_a_list_that_has_other_times(tmp_path):
    midnight = AT.replace(hour=0, minute=0)
    assert check_workbook(tmp_path, midnight, "2027-01-06 00:00:00")[0] == ["dateAlone"] * 2
    assert check_workbook(tmp_path, midnight, AT)[0] == [midnight, AT]
    assert check_workbook(tmp_path, midnight, AT, shown_as="dd/mm/yyyy")[0] == ["dateAlone", AT]


def test_a_rejected_rows_time_is_kept_as_a_text_that_means_the_same(tmp_path):
    assert check_workbook(tmp_path, AT)[1] == ["2027-01-05 14:30:00"]
    assert check_workbook(tmp_path, AT, shown_as="dd/mm/yyyy hh:mm")[1] == ["05/01/2027 14:30"]


@seeded
@given(
    st.datetimes(datetime(2027, 1, 2), datetime(2040, 1, 1)),  # noqa: DTZ001
    st.sampled_from(["pt_BR", "es_MX", "es_AR", "es_ES", "en_US", "en_GB", "de_DE"]),
    st.sampled_from(["short", "medium", "long", "full"]),
)
def test_what_a_computer_of_the_country_writes_is_read_back(at, locale, width):
    width = "medium" if locale == "de_DE" else width
    cell = f"{format_date(at, width, locale)} {format_time(at, 'short', locale=locale)}"
    assert read(cell, country=locale[3:]) == at.replace(second=0, microsecond=0, tzinfo=UTC)


@seeded
@given(st.text("0123456789/:.-+ tTzhapmdejn٣²", max_size=30))
def test_no_cell_is_a_fault(cell):
    assert isinstance(read(cell), datetime | str)


def test_a_reminder_that_left_on_an_earlier_day_is_a_repeat_for_the_same_appointment():
    repeats = Repeats(lives.minutes(3 * 24 * 60), None, None, ())
    _, left_at = repeats.of_earlier(lives.given(lives.job(), lives.CLAIMED, lives.SENT))
    assert left_at < repeats.counts_from(None)
    assert left_at >= repeats.counts_from(lives.minutes(-1))
    assert left_at < repeats.counts_from(lives.minutes(1))
