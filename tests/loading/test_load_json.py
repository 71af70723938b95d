"""JSON and JSON Lines."""

import gzip
import json
import math
from datetime import date
from decimal import Decimal

import pytest

from harness.loading import load, refusal

RECORDS = [
    {"id": 1, "name": "Zoë 😀\0", "day": "2024-01-02", "home": {"zip": "007", "at": [1, 2.5]}},
    {"home": {"at": []}, "id": 2**63 - 1, "ok": True, "day": None},
]
COLUMNS = {
    "id": [1, 2**63 - 1],
    "name": ["Zoë 😀\0", None],
    "day": [date(2024, 1, 2), None],
    "home": [{"zip": "007", "at": [1, 2.5]}, {"zip": None, "at": []}],
    "ok": [None, True],
}
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
SAME = {
    "array.json": json.dumps(RECORDS),
    "indented.json": json.dumps(RECORDS, indent=2).replace("\n", "\r\n"),
    "lines.jsonl": LINES,
    "lines.json": LINES,
    "array.ndjson": json.dumps(RECORDS),
    "no-ending": LINES,
    "lines.JSONL.gz": gzip.compress(LINES.encode(), mtime=0),
    "powershell.json": LINES.encode("utf-16"),
    "typed.json": "// Two rows\n[" + LINES.replace("}\n", ",}, /* next */\n") + "]",
}


@pytest.mark.parametrize("name", SAME)
def test_ways_to_save_one_table(project, name):
    assert load(project, SAME[name], name=name).columns == COLUMNS


@pytest.mark.parametrize(
    ("texts", "kind", "values"),
    [
        (["1", '"n/a"', "-Infinity"], "double", [1, None, -math.inf]),
        (["18446744073709551616"], "decimal(38, 0)", [2**64]),
        (["0.12345678901234567891"], "decimal(38, 20)", [Decimal("0.12345678901234567891")]),
        (["1e999"], "string", ["1e999"]),
        (['"1"', '" 2"', '""', '"NA"'], "string", ["1", " 2", "", "NA"]),
        (['"true"'], "string", ["true"]),
        (["1.50", '"a"', "true"], "string", ["1.50", "a", "true"]),
        (["1", "true"], "string", ["1", "true"]),
        (['{"a": 1.10}', "[1]", '"a"'], "string", ['{"a":1.10}', "[1]", '"a"']),
        (["{}"], "string", ["{}"]),
        (["null"], "string", [None]),
        (["[[1], null]", "[[]]"], "list<list<long>>", [[[1], None], [[]]]),
    ],
)
def test_inferred(project, texts, kind, values):
    loaded = load(project, "".join(f'{{"x": {text}}}\n' for text in texts), name="data.jsonl")
    assert (loaded.types, loaded.columns) == ({"x": kind}, {"x": values})


def test_odd_keys(project):
    content = """{"a.b": 1, "q\\"'x": {"$[0]": 2, "": 3}, "Id": 4, "": 5}\n{"id": 6}"""
    loaded = load(project, content, name="data.jsonl")
    assert loaded.columns == {
        "a.b": [1, None],
        "q\"'x": [{"$[0]": 2, "column2": 3}, None],
        "Id": [4, 6],
        "column4": [5, None],
    }
    assert "`id` (line 2) is read as column `Id`" in loaded.said


def test_an_object_keyed_by_data_stays_json(project):
    counts = {f"word{n}": n for n in range(1000)}
    loaded = load(project, json.dumps({"counts": counts}), name="data.json")
    assert [json.loads(text) for text in loaded.columns["counts"]] == [counts]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"a": 1}\n{"a": 1, "a": 2}', ["data.json:2", "`a` twice"]),
        ('{"o": {"a": 1,\n"A": 2}}', ["data.json:2", "`A` twice"]),
        ('[{"a": 1},\n{"a": 2}', ["data.json:2", "cut short"]),
        ('{"a": 1}\n{"a": 2\n{"a": 3}', ["data.json:2", "is never closed"]),
        ("{'a': 1}", ["data.json:1", "double quotes"]),
        ('{"a": 007}', ["data.json:1", "`007}`"]),
        ('{"a": "\\ud83d"}', ["half of a UTF-16 surrogate pair"]),
        ("[1, 2]", ["`1` is not an object"]),
        ('{"a":' * 100_000, ["nested"]),
        ("[]", ["no columns"]),
        ('{"d": "01/02/2024"}', ["--date-order"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_refusals(project, content, words):
    message = refusal(project, content, name="data.json")
    assert [word for word in words if word not in message] == [], message


def test_declared_types(project):
    types = "n:long,o:string,l:list<struct<p: decimal(4,2), q: int>>"
    content = '{"n": "12", "o": {"a": [1]}, "l": [{"P": 1.5}]}'
    assert load(project, content, "--columns", types, name="data.json").columns == {
        "n": [12],
        "o": ['{"a":[1]}'],
        "l": [[{"p": Decimal("1.5"), "q": None}]],
    }


def test_an_append_reads_with_the_tables_types(project):
    def append(action, content):
        return action(project, content, "--mode", "append", name="data.json")

    load(project, '{"n": 1, "o": {"a": 0.5, "b": [1]}}', name="data.json")
    assert "no field `c`" in append(refusal, '{"n": 2, "o": {"c": 1}}')
    assert "`o.b[]` is long in the table" in append(refusal, '{"n": 2, "o": {"b": [1.5]}}')
    assert "but `[1]` is not" in append(refusal, '{"n": [1]}')
    append(load, "[]")
    columns = append(load, '{"o": {"b": [], "a": 2}}').columns
    assert dict(zip(columns["n"], columns["o"], strict=True)) == {
        1: {"a": 0.5, "b": [1]},
        None: {"a": 2, "b": []},
    }


def test_an_append_says_how_it_spells_mixed_values(project):
    project.write("t.json", '{"v": "1"}\n{"v": [1]}')
    project.lakana("load", "t.json", "raw.t")
    said = project.lakana("load", "t.json", "raw.t", "--mode", "append").err
    assert "its arrays and objects are stored as JSON, and its strings without quotes" in said
