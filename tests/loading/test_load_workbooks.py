"""Workbooks, as openpyxl and XlsxWriter write them."""

import io
import random
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import pytest
import xlsxwriter
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from python_calamine import CalamineWorkbook

from harness.loading import load, refusal
from harness.served import Served

FORMATS = {date: "dd.mm.yyyy", datetime: "m/d/yy h:mm AM/PM", time: "h:mm", timedelta: "[h]:mm"}


def by_openpyxl(sheets, epoch_1904=False, edit=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    if epoch_1904:
        book.epoch = CALENDAR_MAC_1904
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if edit:
        edit(book.active)
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def by_xlsxwriter(sheets, epoch_1904=False, edit=None, **options):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"date_1904": epoch_1904} | options) as book:
        formats = {kind: book.add_format({"num_format": code}) for kind, code in FORMATS.items()}
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for y, row in enumerate(rows):
                for x, value in enumerate(row):
                    sheet.write(y, x, value, formats.get(type(value)))
        if edit:
            edit(book, sheet)
    return out.getvalue()


def with_inline_text(sheets, epoch_1904=False):
    return by_xlsxwriter(sheets, epoch_1904, constant_memory=True)


def edited(content, name, change):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(out, "w", 8) as new:
        for each in old.namelist():
            new.writestr(each, change(old.read(each)) if each.endswith(name) else old.read(each))
    return out.getvalue()


def read(project, content, *flags):
    return load(project, content, *flags, name="book.xlsx")


def refuse(project, content, *flags):
    return refusal(project, content, *flags, name="book.xlsx")


COLUMNS = {
    "id": ("long", [1, -(10**15), None]),
    "code": ("string", ["007", "12", "1.500"]),
    "price": ("double", [1.234, 1e-30, 3]),
    "ok": ("boolean", [True, None, False]),
    "day": ("date", [date(2024, 2, 29), date(1904, 1, 2), date(9999, 12, 31)]),
    "at": ("timestamp", [datetime(2024, 1, 2, 3, 4, 5, 678000), None, datetime(2024, 1, 2)]),
    "opens": ("time", [time(8, 30), time(0, 0), time(23, 59, 59)]),
    "text": ("string", [' "Zoë",\n<😀> ', "NA", "a_xb"]),
}


@pytest.mark.parametrize("epoch_1904", [False, True])
@pytest.mark.parametrize("writer", [by_openpyxl, by_xlsxwriter, with_inline_text])
def test_every_kind_of_value(project, writer, epoch_1904):
    rows = [list(COLUMNS), *zip(*(values for _, values in COLUMNS.values()), strict=True)]
    loaded = read(project, writer({"Empty": [], "Data": rows}, epoch_1904))
    assert {name: (kind, loaded.columns[name]) for name, kind in loaded.types.items()} == COLUMNS


@pytest.mark.filterwarnings("ignore:The default load_merged_cells")
def test_many_values_agree_with_calamine(project):
    choose = random.Random(1)
    rows = [
        [
            choose.random() * 10 ** choose.randrange(-9, 15),
            datetime(1900, 3, 1, 0, 0, 1) + timedelta(seconds=2 * choose.randrange(10**10)),
            "t" + "".join(choose.choices('a"é,\n\r\x01 <&', k=choose.randrange(200))),
        ]
        for _ in range(25_000)
    ]
    content = by_xlsxwriter({"Data": [["x", "at", "text"], *rows]})
    [names, *cells] = (
        CalamineWorkbook.from_filelike(io.BytesIO(content)).get_sheet_by_index(0).to_python()
    )
    expected = dict(zip(names, map(list, zip(*cells, strict=True)), strict=True))
    assert read(project, content).columns == expected


def test_the_false_leap_day_and_durations(project):
    def serials(sheet):
        for cell in ["A2", "A3", "B2", "B3"]:
            sheet[cell].number_format = "d-mmm-yy"
        sheet["D2"].number_format = '0.0 "days";[Red]0'

    rows = [["a", "b", "c", "d"], [59, 60, timedelta(hours=36), 2], [61, 1, timedelta(0), 3]]
    assert read(project, by_openpyxl({"S": rows}, edit=serials)).columns == {
        "a": [date(1900, 2, 28), date(1900, 3, 1)],
        "b": ["1900-02-29", "1900-01-01"],
        "c": ["36:00:00", "00:00:00"],
        "d": [2, 3],
    }


def test_formulas_errors_and_rich_text(project):
    def fill(book, sheet):
        for row, value in enumerate([0.3, "#DIV/0!", "#N/A", 0], 1):
            sheet.write_formula(row, 0, "=X1", None, value)
        for row, value in enumerate(["007", "a", "b"], 1):
            sheet.write_formula(row, 1, "=X1", None, value)
        sheet.write_rich_string(4, 1, "a ", book.add_format({"bold": True}), "b")

    content = by_xlsxwriter({"S": [["sum", "text"]]}, edit=fill)
    content = edited(
        content, "sheet1.xml", lambda xml: xml.replace(b">0.3<", b">%r<" % (0.1 + 0.2))
    )
    loaded = read(project, content, "--columns", "sum:decimal(4,2)")
    assert loaded.columns == {
        "sum": [Decimal("0.3"), None, None, 0],
        "text": ["007", "a", "b", "a b"],
    }
    assert "2 error cells like `#DIV/0!` in A3 read as NULL" in loaded.said
    assert "`0` in A5 may never have been computed" in loaded.said


def test_text_that_resembles_numbers_gets_a_note(project):
    said = read(project, by_openpyxl({"S": [["a", "b"], ["12", "$5"]]})).said
    assert "`12` (line 2) is a string in the file" in said
    assert "`$5` (line 2) has a unit" in said


def test_a_formula_that_was_never_computed(project):
    message = refuse(project, by_openpyxl({"S": [["a", "b"], [1, "=A2*2"]]}))
    assert "book.xlsx:2: the formula in B2 has no stored value" in message


REPORT = [
    [],
    [None, "Sales\nby region"],
    [],
    [None, "region", "city", "sold"],
    [None, "North", "Oslo\nNorway", 1],
    [None, None, "Umeå", 2],
    [None, None, "Rome", 3],
    [None, "Total", None, 6],
]
SALES = {
    "region": ["North", "North", None],
    "city": ["Oslo\nNorway", "Umeå", "Rome"],
    "sold": [1, 2, 3],
}


def report(rows=REPORT):
    def merge(sheet):
        for cells in ["B2:D2", "B5:B6", "B8:C8"]:
            sheet.merge_cells(cells)

    return by_openpyxl({"Report": rows}, edit=merge)


def test_titles_totals_and_merged_cells(project):
    assert "book.xlsx:8: the last row looks like a total" in refuse(project, report())
    loaded = read(project, report(), "--footer-rows", "1")
    assert loaded.columns == SALES
    assert "skipped 3 lines above the header" in loaded.said


@pytest.mark.parametrize(
    "flags", ["--range B4:D7", "--range $b$4:$d$7", "--range B4:D --footer-rows 1"]
)
def test_a_range_leaves_out_what_is_beside_the_table(project, flags):
    beside = [[*row, None, "=1/0"] if len(row) == 4 else row for row in REPORT]
    assert read(project, report(beside), *flags.split()).columns == SALES


def test_several_sheets_need_a_choice(project):
    content = by_openpyxl({"Q1": [["n"], [1]], "Blank": [], "Q 2": [["n"], [2]]})
    assert "2 sheets have data: `Q1`, `Q 2`" in refuse(project, content)
    assert "its sheets are `Q1`, `Blank`, `Q 2`" in refuse(project, content, "--sheet", "Q3")
    assert "has no data" in refuse(project, content, "--sheet", "Blank")
    assert "`B3:F100`" in refuse(project, content, "--sheet", "Q1", "--range", "C9:A1")
    assert "doesn't apply to a workbook" in refuse(project, content, "--encoding", "latin1")
    assert "doesn't apply to a CSV file" in refusal(project, "n\n1\n", "--sheet", "Q1")
    assert read(project, content, "--sheet", "q 2").columns == {"n": [2]}


def test_absurd_and_damaged_workbooks(project):
    content = by_xlsxwriter({"S": [["a", "b"], ["some text", 1]]})

    def with_sheet(change):
        return refuse(project, edited(content, "sheet1.xml", change))

    assert "unpacks to over 200 times" in with_sheet(lambda xml: xml + b" " * (260 << 20))
    assert "malformed" in with_sheet(lambda xml: xml[:-20])
    assert "malformed" in with_sheet(
        lambda xml: xml.replace(b"?>", b'?><!DOCTYPE a [<!ENTITY b "c">]>')
    )
    assert "A2 has lost its text" in with_sheet(lambda xml: xml.replace(b"<v>2<", b"<v>9<"))
    assert "out of order" in with_sheet(lambda xml: xml.replace(b'"B2"', b'"B1"'))
    # One long text, in very many cells.
    repeated = by_xlsxwriter({"S": [["x" * 30_000] * 100] * 100})
    assert "unpacks to over 200 times" in refuse(project, repeated)


def test_seeds_and_sources(project):
    project.write("seeds/ref/sales.xlsx", report())
    project.write("seeds/ref/~$sales.xlsx", "Excel's lock")
    project.write("seeds/ref/sales.yaml", "range: B4:D7\n")
    project.write("seeds/ref/saved.xlsx", report())
    project.write("seeds/ref/saved.csv", "n\n1\n")
    project.write("sources/raw/t.yaml", "path: drops/*.xlsx\nsheet: 2024\n")
    for n in [1, 2.5]:
        project.write(f"drops/{n}.xlsx", by_xlsxwriter({"Notes": [["a"]], "2024": [["n"], [n]]}))
    assert "saved.xlsx: warning: ignored" in project.lakana("run").err
    assert project.iceberg("ref.sales").scan().to_arrow().to_pydict() == SALES
    assert project.rows("FROM ref.saved") == [(1,)]
    assert project.rows("SELECT n FROM raw.t ORDER BY n") == [(1,), (2.5,)]


def test_a_server_reads_an_uploaded_workbook(project):
    Served(project)
    project.write("book.xlsx", report())
    project.lakana("load", "book.xlsx", "raw.t", "--sheet", "Report", "--range", "B4:D7")
    assert project.rows("FROM raw.t") == list(zip(*SALES.values(), strict=True))


@pytest.mark.parametrize(
    "stored, value, is_noted",
    [
        (b"1.23456789012345E+18", 1234567890123450000, True),
        (b"-9.1234567890123448E+18", -9123456789012345000, True),
        (b"1234567890123450", 1234567890123450, True),
        (b"1234567890123456789", 1234567890123456789, False),
        (b"12345678901234567891", Decimal(12345678901234567891), False),
        (b"1.23456789012345E+14", 123456789012345, False),
        (b"1E+300", 1e300, False),
    ],
)
def test_a_long_number_keeps_its_stored_digits(project, stored, value, is_noted):
    content = by_xlsxwriter({"S": [["id"], [77]]})
    loaded = read(
        project, edited(content, "sheet1.xml", lambda xml: xml.replace(b">77<", b">%s<" % stored))
    )
    assert loaded.columns == {"id": [value]}
    assert ("in A2 may have been rounded" in loaded.said) == is_noted


@pytest.mark.parametrize("names", ["a", "ab"])
def test_rows_of_errors_stay(project, names):
    rows = [list(names), *([value] * len(names) for value in [1, "#REF!", 3, "#N/A"])]
    loaded = read(project, by_openpyxl({"S": rows}))
    assert loaded.columns == {name: [1, None, 3, None] for name in names}
    assert "empty" not in loaded.said


FIGURES = [["k", "n"], ["a", 1], ["b", 3]]


def test_totals_that_the_workbook_shows(project):
    def table(book, sheet):
        columns = [{"header": "k", "total_string": "Ergebnis"}, {"header": "n"}]
        sheet.add_table("A1:B4", {"total_row": True, "columns": columns})
        sheet.write("B4", 2)

    def formula(text):
        return lambda book, sheet: sheet.write_formula("B4", text, None, 4)

    for edit in [table, formula("=SUM(B2:B3)"), formula("=SUBTOTAL(9,$B$2:$B$3)")]:
        content = by_xlsxwriter({"S": FIGURES}, edit=edit)
        assert "book.xlsx:4: the last row looks like a total" in refuse(
            project, content, "--mode", "replace"
        )
        loaded = read(project, content, "--footer-rows", "1", "--mode", "replace")
        assert loaded.columns == {"k": ["a", "b"], "n": [1, 3]}
    content = by_xlsxwriter({"S": [*FIGURES, ["c"]]}, edit=formula("=SUM(D2:D3)"))
    assert read(project, content, "--mode", "replace").columns["n"] == [1, 3, 4]
    content = by_xlsxwriter({"S": [*FIGURES, [], ["c", 5]]}, edit=table)
    assert "--range 1:3" in read(project, content, "--mode", "replace").said


def test_a_total_above_a_footnote(project):
    content = by_openpyxl({"S": [*FIGURES, ["Total", 4], [], ["Source: ERP"]]})
    assert "--footer-rows 2" in refuse(project, content)


@pytest.mark.parametrize(
    "title", [[["Customer:", "Acme"], ["Region:", "EU"]], [["Sales"], ["As of", date(2024, 1, 1)]]]
)
def test_labels_and_values_above_the_header(project, title):
    content = by_openpyxl({"S": [*title, [], ["k", "n", "v"], ["a", 1, 2]]})
    assert read(project, content).columns == {"k": ["a"], "n": [1], "v": [2]}


def test_a_time_of_24_hours(project):
    def as_time(sheet):
        sheet["A2"].number_format = sheet["A3"].number_format = "h:mm"

    content = by_openpyxl({"S": [["t"], [0.5], [1]]}, edit=as_time)
    assert read(project, content).columns == {"t": ["12:00:00", "24:00:00"]}


def test_messages_name_what_is_in_the_workbook(project):
    stray = by_xlsxwriter({"S": FIGURES}, edit=lambda book, sheet: sheet.write("XFD9", "x"))
    assert "cell XFD9 makes the sheet" in refuse(project, stray)
    hidden = by_xlsxwriter({"S": FIGURES, "Hid": FIGURES}, edit=lambda book, sheet: sheet.hide())
    assert "`S`, `Hid` (hidden)" in refuse(project, hidden)
    mixed = by_xlsxwriter({"S": [["d"], [date(2024, 1, 1)], [5]]})
    assert "is text or a date, and `5`" in read(project, mixed).said
