import csv
from io import StringIO
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recado.domain.refusal import Refusal
from recado.sheets.reading import read_table
from recado.sheets.writing import csv_chunk

SAMPLES = Path(__file__).parent / "samples"
CLIENTS = [
    ["Nome", "Telefone", "Vencimento", "Valor"],
    ["João Conceição", "5511999990001", "05/01/2027", "R$ 89,90"],
    ["Souza, Márcia", "5521988880002", "15/02/2027", "R$ 1.234,50"],
    ["Zoë D'Ávila", "5551977770003", "28/02/2027", "R$ 7,00"],
]


def cells(data):
    return [row for _, row in read_table(data, country="BR")]


@pytest.mark.parametrize("name", ["clientes.csv", "clientes.xlsx"])
def test_a_csv_and_a_workbook_read_the_same(name):
    assert cells((SAMPLES / name).read_bytes()) == CLIENTS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("separator", "ending"), [(",", "\n"), (";", "\r\n"), ("\t", "\r"), ("|", "\n")]
)
def test_a_list_reads_the_same_however_it_was_saved(encoding, separator, ending):
    saved = StringIO()
    rows = [["Clientes, janeiro"], [], ["", ""], *CLIENTS]
    csv.writer(saved, delimiter=separator, lineterminator=ending).writerows(rows)
    assert list(read_table(saved.getvalue().encode(encoding)))[1:] == list(enumerate(CLIENTS, 4))


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(
    name=st.from_regex(r"[A-ZÁÉÍÓÚÑ][a-záéíóúãõâêôçñü]{1,8}( [€ºª¿¡])?", fullmatch=True),
    encoding=st.sampled_from(["utf-8", "utf-16", "cp1252"]),
)
def test_a_very_short_file_keeps_its_accents(name, encoding):
    assert cells(f"{name};11999990001".encode(encoding)) == [[name, "11999990001"]]


@pytest.mark.parametrize(
    "lines",
    [
        ["Telefone", "5,51199E+12", "5,52198E+12"],
        ["Clientes, janeiro", "Telefone", "11999990001", "11999990002, 11999990003"],
    ],
)
def test_a_single_column_may_hold_commas(lines):
    assert cells("\n".join(lines).encode()) == [[line] for line in lines]


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    data = b'sep=;\r\nTel;Nota\r\n1;"a\r\nb"\r\n\r\n2;c,d'
    assert list(read_table(data)) == [(1, ["Tel", "Nota"]), (2, ["1", "a\r\nb"]), (4, ["2", "c,d"])]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'Tel,Nome\n11999990001,"Ana\n11999990002,Bia\n', "Row 2 has a quote"),
        (b'Tel,Nome\n11999990001,"Ana\n11999990002,"Bia"\n', "Row 2 has a quote"),
        (b"Tel\n119\x0099990001\n", "NUL"),
        (b"%PDF-1.7", "PDF"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "xls.*password"),
    ],
)
def test_an_unreadable_file_is_refused_with_the_cause(data, cause):
    with pytest.raises(Refusal, match=f"invalidRequest.*{cause}"):
        cells(data)


@pytest.mark.parametrize(("piece", "times"), [(b"1\n", 201_000), (b"1", 33 << 20), (b",", 2 << 20)])
def test_a_file_past_a_limit_is_refused_before_its_first_row(piece, times):
    with pytest.raises(Refusal, match="tooLarge"):
        read_table(piece * times)


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        ("=1+1", "'=1+1"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("+55 11 99999-0001", "'+55 11 99999-0001"),
        ("a;=1+1", "a;'=1+1"),
        ("5511999990001", "5511999990001\t"),
        ('Oi, "Ana"\n- item', 'Oi, "Ana"\n- item'),
        ("42", "42"),
    ],
)
def test_a_written_cell_stays_text_in_a_spreadsheet(cell, written):
    assert list(csv.reader(StringIO(csv_chunk([[cell, "x"]]), newline=""))) == [[written, "x"]]


@pytest.mark.parametrize("name", ["\u202aSão\u202c", "É Иван", "😀", "€ João", "¿Qué?"])
@pytest.mark.parametrize("rows", [1, 500])
def test_utf_8_is_never_taken_for_windows_1252(name, rows):
    assert cells(f"{name};11999990001\n".encode() * rows) == [[name, "11999990001"]] * rows


def test_windows_1252_may_start_with_a_sign():
    assert cells("€ 5;11999990001".encode("cp1252")) == [["€ 5", "11999990001"]]


def test_a_single_column_sample_keeps_its_punctuation():
    assert cells((SAMPLES / "numeros.csv").read_bytes())[:2] == [["Telefone"], ["(11) 99999-0001"]]
