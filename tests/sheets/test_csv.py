import csv
from io import StringIO
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recado.domain.refusal import Refusal
from recado.sheets.reading import read_table
from recado.sheets.writing import csv_chunk, separator_in

SAMPLES = Path(__file__).parent / "samples"
CLIENTS = [
    ["Nome", "Telefone", "Vencimento", "Valor"],
    ["João Conceição", "5511999990001", "05/01/2027", "R$ 89,90"],
    ["Souza, Márcia", "5521988880002", "15/02/2027", "R$ 1.234,50"],
    ["Zoë D'Ávila", "5551977770003", "28/02/2027", "R$ 7,00"],
]


def cells(data, encoding=None):
    return [row for _, row in read_table(data, country="BR", encoding=encoding)]


@pytest.mark.parametrize("name", ["clientes.csv", "clientes.xlsx"])
def test_a_csv_and_a_workbook_read_the_same(name):
    assert cells((SAMPLES / name).read_bytes()) == CLIENTS


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "cp850"]
)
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
    # Letters at random are no language, so they cannot tell Windows-1252 from MS-DOS.
    named = encoding if encoding == "cp1252" else None
    assert cells(f"{name};11999990001".encode(encoding), named) == [[name, "11999990001"]]


NAMES = (
    "João Conceição Márcia Araújo José Antônio Inês Luís Mônica Érica Ângela Álvaro Gonçalves "
    "Simões Patrícia Thaís Ítalo María Muñoz Peña Sofía Ramón Jesús Óscar Hernández Agüero "
    "François Hélène Zoë Benoît Aïcha Müller JOÃO MUÑOZ O\u2019Brien"
)


@pytest.mark.parametrize("name", NAMES.split())
def test_one_name_is_enough_for_windows_1252(name):
    for before in ("", "Nome;Telefone\r\n"):
        assert cells(f"{before}{name};11999990001".encode("cp1252"))[-1][0] == name


@pytest.mark.parametrize(("encoding", "name"), [("cp1252", "windows-1252"), ("utf-8", "utf-8")])
def test_the_only_accent_may_be_in_the_last_of_many_rows(encoding, name):
    text = "Tel;Nome\r\n" + "11999990001;Ana Silva\r\n" * 100_000 + "11999990002;José"
    table = read_table(text.encode(encoding))
    assert (list(table)[-1][1], table.encoding) == (["11999990002", "José"], name)


def test_a_utf_8_file_with_a_stray_byte_is_refused_and_not_garbled():
    with pytest.raises(Refusal) as refused:
        cells("Nome;Tel\nJoão;1\n".encode() + "José;2\n".encode("cp1252"))
    assert refused.value.reason == "mixedEncodings"


def test_a_list_saved_for_ms_dos_keeps_its_accents():
    table = read_table("Nome;Tel\r\nSebastião Gonçalves;1\r\nLúcia Falcão;2\r\n".encode("cp850"))
    assert [row[0] for _, row in table] == ["Nome", "Sebastião Gonçalves", "Lúcia Falcão"]
    assert table.encoding == "cp850"


@pytest.mark.parametrize(
    ("name", "saved", "named"),
    [
        ("João", "mac-roman", "macintosh"),
        ("Иван", "cp1251", "Windows-1251"),
        ("Łukasz", "iso8859-2", "ISO-8859-2"),
        ("João", "utf-8-sig", "UTF8"),
    ],
)
def test_a_named_encoding_overrules_the_detected_one(name, saved, named):
    assert cells(f"{name};11999990001".encode(saved), named) == [[name, "11999990001"]]


@pytest.mark.parametrize(
    ("encoding", "reason"),
    [
        ("utf-8", "wrongEncoding"),
        ("klingon", "unknownEncoding"),
        ("punycode", "unknownEncoding"),
        ("base64", "unknownEncoding"),
    ],
)
def test_an_encoding_that_cannot_be_the_files_is_refused(encoding, reason):
    with pytest.raises(Refusal) as refused:
        cells("João;11999990001".encode("cp1252"), encoding)
    assert (refused.value.reason, refused.value.params["field"]) == (reason, "encoding")


@pytest.mark.parametrize("cell", ["11999990001 ::: 11999990002", "11999990001, 11999990002"])
def test_a_cell_of_several_numbers_does_not_mislead_the_separator(cell):
    assert cells(f"Tel;Nome\n{cell};Ana\n".encode()) == [["Tel", "Nome"], [cell, "Ana"]]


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


def test_between_semicolons_a_formula_after_a_comma_stays_text():
    assert csv_chunk([["a,=1+1", "b;c"]], ";") == 'a,\'=1+1;"b;c"\r\n'


def test_the_separator_is_the_one_that_excel_expects_in_the_country():
    assert {separator_in(it) for it in ("BR", "AR", "ES", "PT", "DE", "CI", "CH")} == {";"}
    assert {separator_in(it) for it in ("US", "MX", "GB", "IN", "AC", None)} == {","}


@pytest.mark.parametrize("name", ["\u202aSão\u202c", "É Иван", "😀", "€ João", "¿Qué?"])
@pytest.mark.parametrize("rows", [1, 500])
def test_utf_8_is_never_taken_for_windows_1252(name, rows):
    assert cells(f"{name};11999990001\n".encode() * rows) == [[name, "11999990001"]] * rows


def test_windows_1252_may_start_with_a_sign():
    assert cells("€ 5;11999990001".encode("cp1252")) == [["€ 5", "11999990001"]]


def test_a_single_column_sample_keeps_its_punctuation():
    assert cells((SAMPLES / "numeros.csv").read_bytes())[:2] == [["Telefone"], ["(11) 99999-0001"]]
