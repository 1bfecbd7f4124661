import random
import re
import subprocess
import sys
from datetime import date, datetime, time, timedelta
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from openpyxl import Workbook
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from openpyxl.xml.constants import REL_NS, SHEET_MAIN_NS

from recado.domain.campaigns.placeholders import MessageText
from recado.domain.campaigns.recipients import recipients_of_table
from recado.domain.refusal import Refusal
from recado.sheets.reading import read_table

DAY = date(2027, 1, 5)
SHEET = "xl/worksheets/sheet1.xml"
ACCOUNTING = '_-"R$"\\ * #,##0.00_-;\\-"R$"\\ * #,##0.00_-;_-"R$"\\ * "-"??_-;_-@_-'


def saved(book):
    file = BytesIO()
    book.save(file)
    return file.getvalue()


def holding(value, number_format=None):
    book = Workbook()
    book.active["A1"] = value
    if number_format:
        book.active["A1"].number_format = number_format
    return book


def parts_of(book):
    with ZipFile(BytesIO(saved(book))) as source:
        return {name: source.read(name).decode() for name in source.namelist()}


def zipped(parts):
    file = BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as copy:
        for name, content in parts.items():
            copy.writestr(name, content)
    return file.getvalue()


def edited(book, part, old, new):
    parts = parts_of(book)
    assert old in parts[part]
    return zipped(parts | {part: parts[part].replace(old, new)})


def with_sheet(xml, shared_strings="<sst/>"):
    """A whole workbook around these two parts. A root `<a>` gets the namespace of a real sheet."""
    parts = parts_of(Workbook())
    link = '<Relationship Id="s" Type="relationships/sharedStrings" Target="strings.xml"/>'
    links = parts["xl/_rels/workbook.xml.rels"]
    parts["xl/_rels/workbook.xml.rels"] = links.replace("</Rel", link + "</Rel")
    sheet = re.sub(r"^<a>", f'<a xmlns="{SHEET_MAIN_NS}">', xml)
    return zipped(parts | {SHEET: sheet, "xl/strings.xml": shared_strings})


def test_shared_strings_and_formula_results_read_as_excel_shows_them():
    strings = "<sst><si><t/></si><si><r><t>Jo</t></r><r><t>ão</t></r><rPh><t>x</t></rPh></si></sst>"
    sheet = f"""<x:worksheet xmlns:x="{SHEET_MAIN_NS}"><x:row>
        <x:c t="s"><x:v>1</x:v></x:c><x:c t="s"><x:v>0</x:v></x:c>
        <x:c t="str"><x:f>"+"&amp;D1</x:f><x:v>+55</x:v></x:c>
        <x:c><x:v>5.511999990001E+12</x:v></x:c>
    </x:row></x:worksheet>"""
    rows = list(read_table(with_sheet(sheet, strings)))
    assert rows == [(1, ["João", "", "+55", "5511999990001"])]


def test_cells_as_other_programs_write_them_are_read_once():
    cells = '<c t="inlineStr"><v>Ana</v><is><t>Ana</t></is></c><c s=""><v>7</v></c>'
    assert list(read_table(with_sheet(f"<a><row>{cells}</row></a>"))) == [(1, ["Ana", "7"])]


@pytest.mark.parametrize(
    ("value", "number_format", "country", "text"),
    [
        (5511999990001, None, "BR", "5511999990001"),
        (5511999990001, "0.00E+00", "BR", "5511999990001"),
        (5511990000000, "0.00E+00", "BR", "5.51199E+12"),
        (11999990001, "[<=9999999999](00) 0000-0000;(00) 00000\\-0000", "BR", "(11) 99999-0001"),
        (5511999990001, '"+"0', None, "+5511999990001"),
        (1310100, "00000\\-000", "BR", "01310-100"),
        (1234567890, '000"."000"."000"-"00', "BR", "012.345.678-90"),
        (89.90000000000001, None, None, "89.9"),
        (89.90000000000001, None, "BR", "89,9"),
        (2.675, "0.00", "US", "2.68"),
        (1234.5, ACCOUNTING, "BR", "R$ 1.234,50"),
        (-1234.5, ACCOUNTING, "BR", "-R$ 1.234,50"),
        (0, ACCOUNTING, "BR", "R$ 0,00"),
        (89.9, "[$R$-416]\\ #,##0.00", None, "R$ 89,90"),
        (89.9, "R$ #,##0.00", None, "R$ 89,90"),
        (1234.5, '"$"#,##0.00', "MX", "$1,234.50"),
        (1234.5, "#,##0.00\\ [$€-C0A]", "ES", "1.234,50 €"),
        (60, "S/ #,##0.00", "PE", "S/ 60.00"),
        (5511999990001, "dd/mm/yyyy", "BR", "5511999990001"),
        (1234.5, '"$"#,##0.00_);("$"#,##0.00)', "BR", "1.234,50"),  # Stored as built-in format 7.
        (0.075, "0.0%", "BR", "7,5%"),
        (DAY, "mm-dd-yy", "BR", "05/01/2027"),
        (DAY, "mm-dd-yy", "US", "1/5/2027"),
        (DAY, "mm-dd-yy", None, "2027-01-05"),
        (DAY, "dd/mm/yyyy;@", "US", "05/01/2027"),
        (DAY, '[$-416]d\\ "de"\\ mmmm\\ "de"\\ yyyy', None, "5 de janeiro de 2027"),
        (DAY, "[$-F800]dddd\\,\\ mmmm\\ dd\\,\\ yyyy", "MX", "martes, 5 de enero de 2027"),
        (DAY, "yyyy-mm-dd hh:mm:ss", "BR", "2027-01-05"),
        (datetime.combine(DAY, time(14, 30)), "m/d/yy h:mm", "BR", "05/01/2027 14:30"),
        (time(14, 5), "h:mm AM/PM", "US", "2:05 PM"),
        (time(0, 0), "hh:mm", "BR", "00:00"),
        (timedelta(hours=26, minutes=5), "[h]:mm", "BR", "26:05"),
        ("a_x000D_\nb", None, None, "a\r\nb"),
    ],
)
def test_a_cell_reads_as_a_person_would_write_it(value, number_format, country, text):
    assert list(read_table(saved(holding(value, number_format)), country=country)) == [(1, [text])]


def test_dates_are_right_however_the_workbook_stores_them():
    from_1904, as_text = holding(DAY), holding(DAY)
    from_1904.epoch, as_text.iso_dates = CALENDAR_MAC_1904, True
    for book in (from_1904, as_text):
        assert list(read_table(saved(book))) == [(1, ["2027-01-05"])]


def test_hidden_and_empty_sheets_are_passed_over():
    book = holding("hidden")
    book.active.sheet_state = "hidden"
    book.create_sheet()
    book.create_sheet()["B3"] = "list"
    book.create_sheet()["A1"] = "notes"
    book.active = 1
    assert list(read_table(saved(book))) == [(3, ["", "list"])]


def test_hidden_rows_are_read_and_known_as_hidden():
    book = Workbook()
    for row in range(1, 4):
        book.active.append([5511999990000 + row])
    for row in (2, 9):
        book.active.row_dimensions[row].hidden = True
    table = read_table(saved(book))
    assert ([row for row, _ in table], table.hidden) == ([1, 2, 3], {2})


def test_further_lists_are_counted_and_a_damaged_one_does_no_harm():
    book = holding(5511999990001)
    book.create_sheet()["A1"] = "notes"
    book.create_sheet()["A1"] = 5511999990002
    cell = book.create_sheet()["A1"]
    cell._value, cell.data_type = "one", "n"
    table = read_table(saved(book))
    assert (list(table), table.other_sheets) == ([(1, ["5511999990001"])], 1)


@pytest.mark.parametrize(
    ("part", "old", "new"),
    [
        (SHEET, '<dimension ref="A1:B2"', '<dimension ref="A1"'),
        (SHEET, '<dimension ref="A1:B2" />', ""),
        (
            SHEET,
            "</sheetData>",
            '</sheetData><autoFilter ref="A1:B2"><filterColumn colId="0"><customFilters>'
            '<customFilter operator="notEqual" val=" "/></customFilters></filterColumn>'
            "</autoFilter>",
        ),
        ("xl/styles.xml", "<fill><patternFill /></fill>", "<fill/>"),
        ("xl/styles.xml", '<family val="2"', '<family val="34"'),
        (
            "xl/workbook.xml",
            "<definedNames />",
            '<definedNames><definedName name="_xlnm.Print_Titles" localSheetId="0">#N/A'
            "</definedName></definedNames>",
        ),
        ("docProps/core.xml", "</dcterms:created>", "?<a/></dcterms:created><b/>"),
    ],
    ids=["small", "unsized", "filter", "fill", "font", "print titles", "properties"],
)
def test_an_oddity_outside_the_cells_changes_nothing(part, old, new):
    book = holding("Name")
    book.active["B1"], book.active["A2"], book.active["B2"] = "Due", "Ana", DAY
    rows = list(read_table(edited(book, part, old, new)))
    assert rows == [(1, ["Name", "Due"]), (2, ["Ana", "2027-01-05"])]


def test_a_strict_open_xml_workbook_is_read():
    strict = "http://purl.oclc.org/ooxml"
    parts = {
        name: xml.replace(SHEET_MAIN_NS, f"{strict}/spreadsheetml/main").replace(
            REL_NS, f"{strict}/officeDocument/relationships"
        )
        for name, xml in parts_of(holding(DAY)).items()
    }
    assert list(read_table(zipped(parts))) == [(1, ["2027-01-05"])]


@pytest.mark.parametrize(
    "rows",
    [
        '<row r="2"><c><v>2</v></c></row><row r="1"><c><v>1</v></c></row>',
        '<row><c r="AA1"><v>2</v></c><c r="B1"><v>1</v></c></row>',
    ],
)
def test_rows_or_cells_out_of_order_are_refused_rather_than_dropped(rows):
    with pytest.raises(Refusal, match="damaged"):
        list(read_table(with_sheet(f"<a>{rows}</a>")))


def test_one_part_cannot_stand_for_several_sheets():
    book = holding("Ana")
    book.create_sheet()
    with pytest.raises(Refusal, match="damaged"):
        read_table(edited(book, "xl/workbook.xml", 'r:id="rId2"', 'r:id="rId1"'))


def test_a_long_shared_string_counts_each_time_it_is_used():
    strings = f"<sst><si><t>{'x' * 600_000}</t></si></sst>"
    cell = '<c t="s"><v>0</v></c>'
    for rows, reason in (
        (f"<row>{cell * 2}</row>", "Row 1"),
        (f"<row>{cell}</row>" * 500, "unpacked"),
    ):
        with pytest.raises(Refusal, match=reason):
            list(read_table(with_sheet(f"<a>{rows}</a>", strings)))


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux limits a process's data.")
def test_a_million_shared_strings_take_little_memory():
    script = """if True:
        import resource, sys
        from recado.sheets.reading import read_table
        resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))
        print(*read_table(sys.stdin.buffer.read()))
    """
    strings = "<si><t>Maria da Conceição Souza</t></si>" * 1_000_000 + "<si><t>last</t></si>"
    file = with_sheet('<a><row><c t="s"><v>1000000</v></c></row></a>', f"<sst>{strings}</sst>")
    assert subprocess.check_output([sys.executable, "-c", script], input=file) == b"(1, ['last'])\n"


def test_a_stray_cell_in_the_far_corner_costs_one_row():
    book = holding("first")
    book.active["XFD1048576"] = "last"
    assert [(row, "".join(cells)) for row, cells in read_table(saved(book))] == [
        (1, "first"),
        (1_048_576, "last"),
    ]


@pytest.mark.parametrize(
    ("opening", "piece"), [("<a>", "x"), ("<a b='", "x"), ("", "<a>"), ("<c>", "<t>1234567890</t>")]
)
def test_a_sheet_that_unpacks_into_something_huge_is_refused(opening, piece):
    with pytest.raises(Refusal, match="tooLarge"):
        list(read_table(with_sheet(opening + piece * ((4 << 20) // len(piece)))))


def test_entities_are_never_expanded():
    entity = '<!DOCTYPE a [<!ENTITY b "c">]>'
    for part, root in (("xl/workbook.xml", "<workbook "), ("xl/styles.xml", "<styleSheet ")):
        with pytest.raises(Refusal, match="damaged"):
            read_table(edited(holding("Ana"), part, root, entity + root))
    with pytest.raises(Refusal, match="damaged"):
        list(read_table(with_sheet('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>')))


def test_another_kind_of_archive_is_named_as_such():
    file = BytesIO()
    with ZipFile(file, "w") as archive:
        archive.writestr("content.xml", "<a/>")
    with pytest.raises(Refusal, match="not an XLSX"):
        list(read_table(file.getvalue()))


def test_a_damaged_workbook_is_refused_or_still_read_right():
    whole, chance = saved(holding("Ana")), random.Random(1)
    outcomes = set()
    for _ in range(500):
        damaged = bytearray(whole)
        damaged[chance.randrange(4, len(whole))] ^= 1 << chance.randrange(8)
        try:
            outcomes.add(str(list(read_table(bytes(damaged)))))
        except Refusal as refusal:
            outcomes.add(refusal.code)
    assert outcomes - {"tooLarge"} == {"[(1, ['Ana'])]", "invalidRequest"}


@pytest.mark.parametrize(
    ("first", "read"), [("Exported in January", "5511999990001"), ("Tel", "Tel")]
)
def test_a_cover_sheet_is_passed_over_but_an_unfilled_list_is_not(first, read):
    book = holding(first)
    book.create_sheet()["A1"] = 5511999990001
    assert list(read_table(saved(book))) == [(1, [read])]


def test_a_workbook_saved_by_libreoffice_reads_as_libreoffice_shows_it():
    saved = (Path(__file__).parent / "samples" / "libreoffice.xlsx").read_bytes()
    assert [(row, "|".join(cells)) for row, cells in read_table(saved, country="US")] == [
        (1, "Cobrança de janeiro|||||||"),
        (3, "Nome|Telefone|Vencimento|Valor|Desconto|Hora|Total|Pago"),
        (4, "João Conceição|5511999990001|01/05/27|$89.90|7.50%|14:30:00|#VALUE!|TRUE"),
        (5, "Souza,\nMárcia|21988880002|02/15/27 09:15 AM|$1,234.50|10.00%|09:00:00|2469|FALSE"),
        (6, "Zoë D'Ávila|(51) 97777-0003|02/28/27|-$7.00|0.00%|00:00:00|#DIV/0!|ab"),
    ]


NUMBER_ROW = "<row><c><v>5511999990001</v></c></row>"


def test_a_workbook_far_past_the_limit_is_refused_before_its_first_row():
    with pytest.raises(Refusal, match="over 200,000"):
        read_table(with_sheet(f"<a>{NUMBER_ROW * 201_000}</a>"))


def test_rows_that_only_look_filled_are_not_counted():
    blanks = (
        '<row><c s="1"/></row><row><c t="s"><v>0</v></c></row>'
        '<row><c t="str"><f>A1</f><v></v></c></row><row><c t="inlineStr"><t> </t></c></row>'
    )
    sheet = f"<a>{(NUMBER_ROW + blanks) * 3000}</a>"
    table = read_table(with_sheet(sheet, "<sst><si><t> </t></si></sst>"))
    assert table.at_least == len(list(table)) == 3000


@pytest.mark.parametrize("form", ["csv", "xlsx"])
def test_one_recipient_too_many_is_refused_before_the_first_is_judged(form):
    def first_of(count):
        file = b"Phone\n" + b"5511999990001\n" * count
        if form == "xlsx":
            header = '<row><c t="str"><v>Phone</v></c></row>'
            file = with_sheet(f"<a>{header}{NUMBER_ROW * count}</a>")
        return next(
            recipients_of_table(
                read_table(file), MessageText("Hi"), number_column=None, country="BR"
            )
        )

    assert first_of(200_000).row == 2
    with pytest.raises(Refusal, match="over 200,000"):
        first_of(200_001)
