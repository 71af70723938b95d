"""Parquet, as PyArrow writes it."""

import gzip
import io
import math
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.loading import TABLE, load, refusal

NAME = "data.parquet"


def parquet(table, **options):
    out = io.BytesIO()
    pq.write_table(table if isinstance(table, pa.Table) else pa.table(table), out, **options)
    return out.getvalue()


@pytest.mark.parametrize("name", ["year=2024/g[1].parquet", "no-ending", "data.parquet.gz"])
def test_values_and_types_are_the_files(project, name):
    columns = {"id": [1, None], "größe kg": [Decimal("1.50"), None], "o": [{"a": ["007"]}, None]}
    content = gzip.compress(parquet(columns)) if name.endswith(".gz") else parquet(columns)
    loaded = load(project, content, name=name)
    assert loaded.columns == columns
    assert loaded.types["größe kg"] == "decimal(3, 2)"


def test_a_filter_finds_nan(project):
    load(project, parquet({"x": [2.0, math.nan]}), name=NAME)
    assert project.rows(f"SELECT count(*) FROM {TABLE} WHERE x > 5") == [(1,)]


def test_filters_work_without_statistics(project):
    columns = {"id": list(range(10)), "n": [None if n == 4 else n for n in range(10)]}
    load(project, parquet(columns, write_statistics=False), name=NAME)
    assert project.rows(f"SELECT id FROM {TABLE} WHERE id % 4 = 3") == [(3,), (7,)]
    assert project.rows(f"SELECT id FROM {TABLE} WHERE n IS NULL") == [(4,)]


def test_a_link_is_followed(project, tmp_path):
    (tmp_path / NAME).write_bytes(parquet({"x": [1]}))
    (project.path / NAME).symlink_to(tmp_path / NAME)
    project.lakana("load", NAME, TABLE)
    assert project.rows(f"FROM {TABLE}") == [(1,)]


def test_sparks_timestamps_keep_their_range(project):
    columns = {"t": [datetime(1, 1, 1), datetime(9999, 12, 31, 23, 59, 59, 999_999)]}
    content = parquet(columns, use_deprecated_int96_timestamps=True)
    assert load(project, content, name=NAME).columns == columns


NANOSECONDS = pa.array([[1001]], pa.list_(pa.timestamp("ns")))
REFUSED = {
    "two columns named `A`": parquet(pa.table([[1], [2]], names=["a", "A"])),
    "two columns named `o.A`": parquet({"n": [[1]], "o": [{"a": 1, "A": 2}]}),
    "no name": parquet({"": [1]}),
    "decimal of 50 digits": parquet({"d": pa.array([Decimal(1)], pa.decimal256(50, 2))}),
    "more precise than a timestamp's microseconds": parquet(
        {"t": NANOSECONDS}, use_deprecated_int96_timestamps=True
    ),
    "cut short": parquet({"a": [1]})[:-1],
    "can't be read": b"PAR1" + bytes(100) + b"PAR1",
    "--format csv": b"a,b\n1,2\n",
}


@pytest.mark.parametrize("words", REFUSED)
def test_refusals(project, words):
    assert words in refusal(project, REFUSED[words], name=NAME)


@pytest.mark.parametrize(("unit", "word"), [("s", "seconds"), ("ms", "milliseconds")])
def test_a_duration_is_a_number_only_when_asked_for(project, unit, word):
    content = parquet({"id": [1], "wait": pa.array([90], pa.duration(unit))})
    error = refusal(project, content, name=NAME)
    assert "column `wait` holds durations" in error
    assert f"numbers of {word}" in error
    nested = parquet({"waits": pa.array([[90]], pa.list_(pa.duration(unit)))})
    assert "column `waits` holds durations" in refusal(project, nested, name=NAME)
    assert load(project, content, "--columns", "wait:long", name=NAME).columns["wait"] == [90]
    assert "holds durations" in refusal(project, content, "--mode", "append", name=NAME)


def test_a_choice_for_text_is_refused(project):
    assert "`--delimiter`" in refusal(project, parquet({"a": [1]}), "--delimiter", ";", name=NAME)


def test_a_cast_must_be_exact(project):
    content = parquet({"whole": [2.0], "part": [1.5], "big": [2**53 + 1], "none": [None]})
    assert "`1.5`" in refusal(project, content, "--columns", "part:long", name=NAME)
    assert f"`{2**53 + 1}`" in refusal(project, content, "--columns", "big:double", name=NAME)
    loaded = load(project, content, "--columns", "whole:int,big:string,none:date", name=NAME)
    assert loaded.types == {"whole": "int", "part": "double", "big": "string", "none": "date"}
    assert loaded.columns == {"whole": [2], "part": [1.5], "big": [str(2**53 + 1)], "none": [None]}


def test_an_append_takes_numbers_that_fit(project):
    load(project, "n\n1\n", "--columns", "n:int")
    assert "`2147483648`" in refusal(
        project, parquet({"n": [2**31]}), "--mode", "append", name=NAME
    )
    loaded = load(project, parquet({"N": [2]}), "--mode", "append", name=NAME)
    assert (loaded.types, sorted(loaded.columns["n"])) == ({"n": "int"}, [1, 2])
