"""Workbooks that we write, as openpyxl and calamine read them."""

import io
import random
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from python_calamine import CalamineWorkbook

from harness.served import Served

# Each value in SQL, and in its cell.
VALUES = [
    ("true", True),
    ("false", False),
    ("-7::TINYINT", -7),
    ("999999999999999", 999_999_999_999_999),
    ("-999999999999999::HUGEINT", -999_999_999_999_999),
    ("1000000000000000", "1000000000000000"),
    ("9007199254740993::UBIGINT", "9007199254740993"),
    ("0::DECIMAL(38,37)", 0),
    ("1234567890123.45::DECIMAL(38,10)", 1234567890123.45),
    ("-0.000123456789012345", -0.000123456789012345),
    ("0.5::DECIMAL(1,1)", 0.5),
    ("12345678901234.56", "12345678901234.56"),
    ("1000000000000000.00", "1000000000000000.00"),
    ("0.1::DOUBLE + 0.2::DOUBLE", 0.1 + 0.2),
    ("1e300", 1e300),
    ("1.1::FLOAT", 1.1),
    ("5e-324", "5e-324"),
    ("'nan'::DOUBLE", "nan"),
    ("'-inf'::FLOAT", "-inf"),
    ("DATE '1900-03-01'", datetime(1900, 3, 1)),
    ("DATE '9999-12-31'", datetime(9999, 12, 31)),
    ("DATE '1900-02-28'", "1900-02-28"),
    ("DATE '10000-01-01'", "10000-01-01"),
    ("DATE '2024-01-01 (BC)'", "2024-01-01 (BC)"),
    ("DATE 'infinity'", "infinity"),
    ("TIMESTAMP '9999-12-31 23:59:59.999'", datetime(9999, 12, 31, 23, 59, 59, 999_000)),
    ("TIMESTAMP '2024-01-02 03:04:05.000001'", "2024-01-02 03:04:05.000001"),
    ("TIMESTAMP_NS '2024-01-02 03:04:05.000000001'", "2024-01-02 03:04:05.000000001"),
    ("TIMESTAMPTZ '2024-01-02 00:30:00+02'", datetime(2024, 1, 1, 22, 30)),
    ("TIMESTAMPTZ '1850-01-02 00:30:00+00'", "1850-01-02 00:30:00+00"),
    ("TIME '12:34:56.5'", time(12, 34, 56, 500_000)),
    ("TIME '24:00:00'", "24:00:00"),
    ("TIMETZ '12:00:00+02'", "12:00:00+02"),
    ("INTERVAL 1 MONTH", "1 month"),
    ("[1, 2]", "[1, 2]"),
    ("{'a': 1}", "{'a': 1}"),
    (r"'\xFF'::BLOB", r"\xFF"),
    ("'=1+1'", "=1+1"),
    ("'#N/A'", "#N/A"),
    ("'007'", "007"),
    ("' <a> & \"é😀\" '", ' <a> & "é😀" '),
    ("'a' || chr(13) || chr(10) || chr(9)", "a\r\n\t"),
    ("''", ""),
    ("NULL::VARCHAR", None),
    ("NULL", None),
]


def sheet_of(project, sql):
    project.lakana("sql", "-", "--out", "out.xlsx", stdin=sql)
    return openpyxl.load_workbook(project.path / "out.xlsx").active


def by_calamine(content):
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return book.get_sheet_by_name("Result").to_python()


def sheets_in(file):
    return {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(file)}


def test_a_value_is_typed_unless_excel_would_change_it(project):
    items = ", ".join(f'{sql} AS "=c{i}"' for i, (sql, _) in enumerate(VALUES))
    names, cells = sheet_of(project, f"SELECT {items}").rows
    assert [cell.value for cell in names] == [f"=c{i}" for i in range(len(VALUES))]
    by_sql = dict(zip((sql for sql, _ in VALUES), cells, strict=True))
    assert [(sql, type(cell.value), cell.value) for sql, cell in by_sql.items()] == [
        (sql, float if sql.startswith("0::") else type(value), value) for sql, value in VALUES
    ]
    assert {cell.data_type for cell in names + cells} == {"b", "n", "d", "s"}  # No formula.
    assert by_sql["'=1+1'"].quotePrefix
    assert by_sql["999999999999999"].number_format == "0"
    assert by_sql["0.5::DECIMAL(1,1)"].number_format == "0.0"
    assert by_sql["TIMESTAMPTZ '2024-01-02 00:30:00+02'"].number_format.endswith('"UTC"')


def test_any_text_comes_back(project):
    """openpyxl doesn't undo Excel's escapes, but calamine does, for those up to `_x00FF_`."""
    rng = random.Random(1)
    pieces = ["_x000D_", "_x0041", "_x005F_", "_", "x", "\0", "\1", "\x1b", "\r", " ", "]]>", "😀"]
    texts = ["".join(rng.choices(pieces, k=rng.randint(1, 6))) for _ in range(500)]
    listed = [text.encode().hex() for text in texts]
    sheet = sheet_of(project, f"SELECT decode(unhex(unnest({listed} || ['efbfbf']))) AS t")
    rows = by_calamine((project.path / "out.xlsx").read_bytes())
    assert [text for [text] in rows[1:-1]] == texts
    assert sheet.cell(sheet.max_row, 1).value == "_xFFFF_"


def test_numbers_and_times_come_back_exactly(project):
    rng = random.Random(2)
    start = datetime(1900, 3, 1)
    rows = [
        (
            rng.uniform(-1, 1) * 10.0 ** rng.randint(-290, 300),
            start + timedelta(milliseconds=rng.randrange(8000 * 365 * 86_400_000)),
        )
        for _ in range(500)
    ]
    values = ", ".join(f"('{x!r}'::DOUBLE, TIMESTAMP '{at}')" for x, at in rows)
    assert list(sheet_of(project, f"FROM (VALUES {values})").values)[1:] == rows


def test_rows_keep_their_order_and_empty_ones_count(project):
    sheet_of(project, "SELECT nullif(range, 0) AS n FROM range(5000) ORDER BY range DESC")
    sheet = openpyxl.load_workbook(project.path / "out.xlsx", read_only=True).active
    assert sheet.calculate_dimension() == "A1:A5001"
    assert [n for [n] in sheet.values] == ["n", *range(4999, 0, -1), None]
    assert list(sheet_of(project, "SELECT 1 AS n WHERE false").values) == [("n",)]


def test_our_own_loader_reads_it(project):
    sql = "SELECT 1 AS n, DATE '2024-01-02' AS day, '_x000D_' || chr(1) AS t, true AS b"
    sheet_of(project, sql)
    project.lakana("load", "out.xlsx", "raw.t")
    assert project.rows("FROM raw.t") == project.rows(sql)


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT NULL AS n FROM range(1048576)", "more than 1,048,575 rows"),
        ("SELECT repeat('x', 32767 + range) AS t FROM range(2)", "`t` in row 2 has 32,768 char"),
        ("SELECT repeat('😀', 16384) AS t", "`t` in row 1 has 32,768 characters"),
        ("SELECT " + ", ".join(f"1 c{i}" for i in range(16_385)), "16,385 columns"),
    ],
    ids=["rows", "text", "emoji", "columns"],
)
def test_what_a_sheet_cannot_hold_is_an_error(project, sql, message):
    file = project.write("out.xlsx", "earlier")
    failed = project.lakana("sql", "-", "--out", "out.xlsx", stdin=sql, code=None)
    assert failed.code != 0 and message in failed.err
    assert file.read_text() == "earlier"


def test_a_full_sheet(project):
    project.lakana("sql", "SELECT NULL AS n FROM range(1048575)", "--out", "out.xlsx")
    with zipfile.ZipFile(project.path / "out.xlsx") as book:
        assert b'<row r="1048576">' in book.read("xl/worksheets/sheet1.xml")[-100:]


@pytest.mark.parametrize("served", [False, True])
def test_exports_and_jobs(project, served):
    if served:
        Served(project)
    long = "gold." + "x" * 30
    project.write("lakana.yaml", "repo: project\njobs: {nightly: {export: {to: job.xlsx}}}\n")
    for n, name in enumerate([long + "a", long + "b", "gold.it's [new]"]):
        project.write(f"assets/{name.replace('.', '/')}.sql", f"SELECT {n} AS n")
    project.lakana("deploy")
    expected = {
        "gold.it_s _new_": [("n",), (2,)],
        long[:31]: [("n",), (0,)],
        long[:27] + " (2)": [("n",), (1,)],
    }
    for _ in range(2):
        project.lakana("job", "run", "nightly")
        assert sheets_in(project.path / "job.xlsx") == expected

    export = ("export", "--select", "gold.*", "--to")
    project.lakana(*export, "out", "--format", "xlsx")
    assert sheets_in(project.path / f"out/gold/{'x' * 30}b.xlsx") == {long[:31]: [("n",), (1,)]}
    project.lakana(*export, "all.xlsx", "--format", "xlsx")
    file = project.path / "all.xlsx"
    assert sheets_in(file) == expected
    openpyxl.load_workbook(file).save(file)
    saved = file.read_bytes()
    assert "changed after the export" in project.lakana(*export, "all.xlsx", code=None).err
    assert file.read_bytes() == saved


def test_a_workbook_in_s3_is_replaced_only_if_we_exported_it(project, s3, shared_storage):
    project.env |= {key: value for key, value in shared_storage.items() if key.startswith("AWS_")}
    key = shared_storage["LAKANA_STORAGE__ROOT"].removeprefix("s3://") + "/shop.xlsx"
    export = ("export", "--select", "raw.t", "--to", f"s3://{key}")
    for n in range(2):
        project.lakana("sql", f"SELECT {n} AS n", "--into", "raw.t", "--mode", "replace")
        project.lakana(*export)
        content = s3.files().open_input_file(key).read()
        assert sheets_in(io.BytesIO(content)) == {"raw.t": [("n",), (n,)]}
    with s3.files().open_output_stream(key) as file:
        file.write(b"somebody's own workbook")
    assert "isn't an earlier export" in project.lakana(*export, code=None).err


def test_a_workbook_has_only_what_policies_allow(project):
    project.lakana("sql", "SELECT range AS n, 'secret' AS s FROM range(3)", "--into", "raw.t")
    ana = ("--principal", "ana")
    project.lakana("principal", "create", "ana")
    project.lakana("grant", "create", "--kind=NAMESPACE", "--ns=raw", *ana, "--role=analyst")
    project.lakana("row-filter", "create", "raw.t", *ana, "--expression", "n = 1")
    project.lakana("column-mask", "create", "raw.t", "s", *ana, "--expression", "'***'")
    project.lakana("export", "--select", "raw.t", "--to", "a.xlsx", "--as", "ana")
    project.lakana("sql", "FROM raw.t", "--out", "b.xlsx", "--as", "ana")
    for name in ("a.xlsx", "b.xlsx"):
        assert list(sheets_in(project.path / name).values()) == [[("n", "s"), (1, "***")]]


def test_the_http_api_gives_a_workbook(project):
    body = {"query": "SELECT DATE '2024-01-02' AS day", "format": "xlsx"}
    reply = Served(project).request("POST", "/api/v1/environments/dev/queries/export", body)
    assert by_calamine(reply.body) == [["day"], [date(2024, 1, 2)]]
