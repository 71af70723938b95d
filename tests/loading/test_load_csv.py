"""The layouts and encodings of delimited files."""

import csv
import gzip
import io
import random
from datetime import date

import pytest

from harness.loading import load, refusal

CLEAN = 'id,name,price,day\n1,"Zoë, A",1234.5,2024-01-02\n2,Bob,,2024-03-25\n3,,-0.25,\n'
COLUMNS = {
    "id": [1, 2, 3],
    "name": ["Zoë, A", "Bob", None],
    "price": [1234.5, None, -0.25],
    "day": [date(2024, 1, 2), date(2024, 3, 25), None],
}
TYPES = {"id": "long", "name": "string", "price": "double", "day": "date"}


def rewritten(**dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(csv.reader(io.StringIO(CLEAN)))
    return out.getvalue()


SAME = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": rewritten(delimiter="\t").encode("utf-16"),
    "utf-32": CLEAN.encode("utf-32"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed-line-ends": CLEAN.replace("\n", "\r\n", 2).rstrip(),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "two-gzip-streams": b"".join(
        gzip.compress(part.encode(), mtime=0) for part in (CLEAN[:30], CLEAN[30:])
    ),
    "semicolons": rewritten(delimiter=";"),
    "pipes": rewritten(delimiter="|"),
    "sep-line": "sep=:\n" + rewritten(delimiter=":"),
    "all-quoted": rewritten(quoting=csv.QUOTE_ALL),
    "german": "id;name;price;day\n1;Zoë, A;1.234,5;02.01.2024\n2;Bob;;25.03.2024\n3;;-0,25;\n",
    "padded": CLEAN.replace(",", " , ").replace("Zoë ,  A", "Zoë, A"),
    "title": "Sales\n" + CLEAN,
    "padded-title": "Sales,,,\n,,,\n" + CLEAN,
    "title-with-another-delimiter": "Sales, 2024\n\n" + rewritten(delimiter=";"),
    "export-details": "From,2024-01-01\nTo,2024-04-01\n\n" + CLEAN,
    "comments": "# Exported, today\n# By: cron\n" + CLEAN,
    "group-names": "Who,,What,\n" + CLEAN,
    "empty-rows": "\n" + CLEAN.replace("\n2", "\n\n  \n,,,\n2") + ",,,\n\n",
    "trailing-delimiters": CLEAN.replace("\n", ",\n"),
    "trailing-delimiters-but-for-the-header": CLEAN.replace("\n", ",\n").replace("day,", "day"),
    "markdown-fence": f"```csv\n{CLEAN}```\n",
}


@pytest.mark.parametrize("way", SAME)
def test_ways_to_save_one_table(project, way):
    loaded = load(project, SAME[way])
    assert (loaded.types, loaded.columns) == (TYPES, COLUMNS)


CHOSEN = {
    "--delimiter space": rewritten(delimiter=" "),
    "--quote '": rewritten(quotechar="'"),
    "--encoding cp850": CLEAN.encode("cp850"),
    "--skip-lines 2": 'a,b,c,d\n"open\n' + CLEAN,
    "--header-rows 2": CLEAN.replace("day\n", "day\n,,EUR,\n"),
    "--footer-rows 2": CLEAN + "Total,,1234.25,\n\nSource: the till\n",
    "--null-text - --null-text ?": CLEAN.replace("Bob,,", "Bob,-,").replace("3,,", "3,?,"),
    "--header-rows 0 --columns id:long,name:text,price:double,day:date": CLEAN.split("\n", 1)[1],
}


@pytest.mark.parametrize("flags", CHOSEN)
def test_a_choice_settles_the_layout(project, flags):
    loaded = load(project, CHOSEN[flags], *flags.split())
    assert (loaded.types, loaded.columns) == (TYPES, COLUMNS)


@pytest.mark.parametrize(
    ("content", "flags", "columns"),
    [
        ('a,b\n"",\n" x ", y \n', [], {"a": ["", " x "], "b": [None, "y"]}),
        ("a,b\n x ,1\n", ["--trim", "false"], {"a": [" x "], "b": [1]}),
        ('a,b\n"x\r\n""y""",5" nail\n', [], {"a": ['x\r\n"y"'], "b": ['5" nail']}),
        ('a,b\n"x\\",\\N\n', [], {"a": ["x\\"], "b": ["\\N"]}),
        ('a,b\n"x\\"y\\\\",1\n', ["--escape", "\\"], {"a": ['x"y\\'], "b": [1]}),
        ('a\tb\n"x" y\t1\n', ["--quote", "none"], {"a": ['"x" y'], "b": [1]}),
        ("a\n1\n\n2\n\n", [], {"a": [1, None, 2]}),
        ("tags\na|b\nc\nd;e\n", [], {"tags": ["a|b", "c", "d;e"]}),
        ("# From: cron\nname\nAnn\n", [], {"name": ["Ann"]}),
        ("# of seats\n1\n", [], {"# of seats": [1]}),
        ("a;b\n1,5;2,5\n", [], {"a": [1.5], "b": [2.5]}),
        ("a,b\nx;y;z,1\n", [], {"a": ["x;y;z"], "b": [1]}),
        (",a\n0,x\n1,y\n", [], {"column1": [0, 1], "a": ["x", "y"]}),
        ("#,a\n1,x\n", [], {"#": [1], "a": ["x"]}),
        ("a,b,\n1,2,\n3,4,x\n", [], {"a": [1, 3], "b": [2, 4], "column3": [None, "x"]}),
        ("a,A,a_1\n1,2,3\n", [], {"a": [1], "A_2": [2], "a_1": [3]}),
        ('"net\nkg",it\'s,"q""x"\n1,2,3\n', [], {"net kg": [1], "it's": [2], 'q"x': [3]}),
        ("land,2019,2020\nNO,5,6\n", [], {"land": ["NO"], "2019": [5], "2020": [6]}),
        ("1,2\n3,4\n", ["--header-rows", "0"], {"column1": [1, 3], "column2": [2, 4]}),
        ("k,v\na,1\nTotal,1\n", ["--footer-rows", "0"], {"k": ["a", "Total"], "v": [1, 1]}),
        ("a,b\n", [], {"a": [], "b": []}),
        ("a,b\n,\n1,2\n", ["--header-rows", "2"], {"a": [1], "b": [2]}),
        ("a,b\n\nm,kg\n1,2\n", ["--header-rows", "2"], {"a": [1], "b": [2]}),
        (
            'a,b\n1,""\n2,\n3,x\n',
            ["--columns", "b:binary"],
            {"a": [1, 2, 3], "b": [b"", None, b"x"]},
        ),
    ],
)
def test_cells_and_names(project, content, flags, columns):
    assert load(project, content, *flags).columns == columns


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("a,b,c\n1,2,3\n4,5\n", ["data.csv:3", "2 cells", "--footer-rows 1"]),
        ("a,b\nx,1,2\ny,3,4\n", ["data.csv:2", "3 cells"]),
        ("a,b\n1,2\n3,4,5\n6,7,8\n9,10,11\n", ["data.csv:3", "3 cells"]),
        ("name,age\nAnn,x,y\nBob,3,z\n", ["data.csv:2", "3 cells"]),
        ("name,note\nAnn,\nSmith, John,\n", ["data.csv:3", "put quotes"]),
        ("name\nSmith, John\nDoe, Jane\n", ["data.csv:2", "--delimiter tab"]),
        ("Staff\nname;city\nAnn;Oslo\n", ["data.csv:2", "--skip-lines 1"]),
        ('a,b\n"x\ny",1\n"z,2\n3,4\n', ["data.csv:4", "never closed"]),
        ('a,b\n"x\\"y",1\n', ["data.csv:2", "--escape '\\'", "--quote none"]),
        ("1,Ann\n2,Bob\n", ["data.csv:1", "--header-rows 0"]),
        ("a,b\n1,2\na,b\n3,4\n", ["data.csv:3", "repeats the header"]),
        ("k,v\na,1\nb,2\nTotal,3\n", ["data.csv:4", "--footer-rows 1"]),
        ("a,b\n1,Привет\n".encode("cp1251"), ["data.csv:2", "--encoding"]),
        ("a\né\n".encode() + "é\n".encode("cp1252"), ["data.csv:3", "--encoding"]),
        ("a\nb\nc\n".encode("utf-16")[:-1], ["data.csv:3", "UTF-16"]),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-4], ["cut short"]),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-8] + bytes(8), ["damaged"]),
        (b"PK\x03\x04\x14\x00", ["workbook", "cut short"]),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", ["`.xls`", "save it as `.xlsx`"]),
        (b"<!DOCTYPE html>\n<p>Not found</p>\n", ["web page"]),
        (bytes(range(1, 256)), ["not text"]),
        ("", ["empty"]),
        ("\n\n", ["no rows"]),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else repr(value)[:30],
)
def test_refusals_name_the_line_and_the_way_out(project, content, words):
    message = refusal(project, content)
    assert [word for word in words if word not in message] == [], message


def test_what_is_skipped_or_assumed_is_said(project):
    said = load(project, "Sales\n\nname,kg\nZoë ,NA\n\nBob,2\n").said
    for words in ["`Sales`", "1 empty row", "`Zoë ` trimmed", "`NA` read as NULL"]:
        assert words in said


def test_any_text_comes_back_as_written(project):
    generator = random.Random(1)
    pieces = ['"', ",", "\n", "\r", "\r\n", "\\", " ", "\t", "\0", "é", "😀", "x", "NA", "1", "'"]
    texts = ["".join(generator.choices(pieces, k=generator.randrange(40))) for _ in range(60_000)]
    texts[30_000] = "long\n" * 700_000
    rows = "".join('{},"{}"\n'.format(n, text.replace('"', '""')) for n, text in enumerate(texts))
    assert load(project, "n,text\n" + rows).columns == {"n": list(range(60_000)), "text": texts}


def test_a_pipe_is_read_whole(project):
    project.lakana("load", "-", "raw.piped", stdin="n\n" + "7\n" * 600_000)
    assert project.rows("SELECT count(*), sum(n) FROM raw.piped") == [(600_000, 4_200_000)]


def test_a_folder_name_adds_no_column(project):
    assert load(project, "a\n1\n", name="year=2024/g[1]*.CSV").columns == {"a": [1]}
