"""Which type a text file's column gets, and that its values arrive exactly."""

import math
import random
import struct
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import pytest

from harness.loading import load, read_back, refusal

KEPT = object()  # The values stay text, as written.


def column(values, delimiter=","):
    rows = (f'{n}{delimiter}"{value}"\n' for n, value in enumerate(values))
    return f"n{delimiter}x\n" + "".join(rows)


INFERRED = [
    (["1", "NA", "-9223372036854775808", "+5"], "long", [1, None, -(2**63), 5]),
    (["1", "1e3", ".5", "−2", "#N/A"], "double", [1, 1000, 0.5, -2, None]),
    (["10.357019999999999", "-inf", "1.234"], "double", [10.357019999999999, -math.inf, 1.234]),
    (["1,234", "1,234,567"], "long", [1234, 1234567]),
    (["1,234", "2,5"], "double", [1.234, 2.5]),
    (["1\u00a0234,5", "7"], "double", [1234.5, 7]),
    (["9223372036854775808", "1"], "decimal(38, 0)", [2**63, 1]),
    (["9007199254740993", "0.5"], "decimal(38, 1)", [2**53 + 1, Decimal("0.5")]),
    (["0.12345678901234567891"], "decimal(38, 20)", [Decimal("0.12345678901234567891")]),
    (["TRUE", "false", "null"], "boolean", [True, False, None]),
    (
        ["2024/1/2", "3 Feb 2024", "March 4, 2024"],
        "date",
        [date(2024, m, m + 1) for m in (1, 2, 3)],
    ),
    (["1/2/2024", "1/13/2024"], "date", [date(2024, 1, 2), date(2024, 1, 13)]),
    (
        ["2024-01-02", "2024-01-02 1:05 PM", "2024-01-02T00:00:00.000001000"],
        "timestamp",
        [datetime(2024, 1, 2), datetime(2024, 1, 2, 13, 5), datetime(2024, 1, 2, 0, 0, 0, 1)],
    ),
    (
        ["2024-01-02T10:00:00Z", "2024-01-02 04:30:00-0530"],
        "timestamptz",
        [datetime(2024, 1, 2, 10, tzinfo=UTC)] * 2,
    ),
    (["23:59:59.5"], "time", [time(23, 59, 59, 500_000)]),
    (["NA", "US"], "string", KEPT),
    (["NA", "Nan"], "string", KEPT),
    (["+4712345678"], "string", KEPT),
    (["10.100.200.250"], "string", KEPT),
    (["912 345 678"], "string", KEPT),
    (["12:30", "3:15"], "string", KEPT),
    (["1.2.10", "1.2.11"], "string", KEPT),
    (["1.5", "2,5"], "string", KEPT),
    (["1" * 39], "string", KEPT),
    (["1e400", "1"], "string", KEPT),
    (["1e-400"], "string", KEPT),
    (["2024-02-30", "2024-02-01"], "string", KEPT),
    (["13/1/2024", "1/13/2024"], "string", KEPT),
    (["2024-01-02 10:00:00.000000001"], "string", KEPT),
    (["2024-01-02 10:00:00", "2024-01-02 10:00:00+01"], "string", KEPT),
]


@pytest.mark.parametrize(
    ("texts", "kind", "values"), INFERRED, ids=[" ".join(x[0]) for x in INFERRED]
)
def test_inferred(project, texts, kind, values):
    loaded = load(project, column(texts))
    assert (loaded.types["x"], loaded.columns["x"]) == (kind, texts if values is KEPT else values)


@pytest.mark.parametrize(
    ("kind", "texts", "values"),
    [
        ("varchar", ["1.50", "NA"], ["1.50", "NA"]),
        ("int", ["007", "12.0", "1e3", "(4)", "NA"], [7, 12, 1000, -4, None]),
        ("decimal(5,2)", ["999.990", "-.1"], [Decimal("999.99"), Decimal("-0.1")]),
        ("float", ["0.5"], [0.5]),
        ("boolean", ["Y", "0"], [True, False]),
        ("date", ["20240102", "2024-01-02 00:00:00"], [date(2024, 1, 2)] * 2),
        ("time", ["12:30 AM"], [time(0, 30)]),
        ("timestamptz", ["2024-01-02 10:00"], [datetime(2024, 1, 2, 10, tzinfo=UTC)]),
        ("uuid", [str(UUID(int=2**127))], [UUID(int=2**127)]),
        ("binary", ["é\\x41"], ["é\\x41".encode()]),
    ],
)
def test_declared(project, kind, texts, values):
    assert load(project, column(texts), "--columns", f"X:{kind}").columns["x"] == values


@pytest.mark.parametrize(
    ("kind", "text", "why"),
    [
        ("long", "1.5", "not a whole number"),
        ("long", "9223372036854775808", "too large"),
        ("int", "2147483648", "too large"),
        ("long", "ten", "--null-text ten"),
        ("decimal(5,2)", "1.005", "more than 2 decimal places"),
        ("decimal(5,2)", "1000", "too large"),
        ("float", "1e39", "out of range"),
        ("date", "2024-01-02 10:00", "has a time of day"),
        ("date", "01/02/24", "--date-order"),
        ("timestamp", "2024-01-02 10:00+01:00", "has a time zone"),
        ("timestamp", "2024-01-02 10:00:00.0000001", "more precise than a microsecond"),
        ("boolean", "2", "neither true nor false"),
        ("uuid", "123", "not a UUID"),
    ],
)
def test_a_declared_type_never_bends_a_value(project, kind, text, why):
    message = refusal(project, column(["", text]), "--columns", f"x:{kind}")
    assert "data.csv:3" in message and f"`{text}`" in message and why in message


@pytest.mark.parametrize(
    ("text", "delimiter", "flag", "meanings"),
    [
        ("1.234", ";", "--decimal-mark", {"point": 1.234, "comma": 1234}),
        ("1,234", ",", "--decimal-mark", {"point": 1234, "comma": 1.234}),
        ("01/02/2024", ",", "--date-order", {"dmy": date(2024, 2, 1), "mdy": date(2024, 1, 2)}),
    ],
)
def test_an_ambiguous_value_needs_a_choice(project, text, delimiter, flag, meanings):
    content = column(["", text], delimiter)
    message = refusal(project, content)
    assert "data.csv:3" in message and f"`{text}`" in message and flag in message
    for choice, value in meanings.items():
        assert load(project, content, flag, choice, "--mode", "replace").columns["x"][1] == value


def test_other_columns_settle_an_ambiguous_one(project):
    loaded = load(project, "a;b;c;d\n1.234;2,5;01.02.2024;13.02.2024\n")
    assert (loaded.columns["a"], loaded.columns["c"]) == ([1234], [date(2024, 2, 1)])
    assert "`1.234` is read as 1234" in loaded.said and "day first" in loaded.said


def test_a_list_of_ids_does_not_turn_a_point_into_thousands(project):
    content = "price\tids\n1.234\t1,2\n"
    assert "--decimal-mark" in refusal(project, content)
    assert load(project, content, "--columns", "ids:string").columns["price"] == [1.234]


def test_short_years_are_dates_once_the_order_is_given(project):
    loaded = load(project, column(["68/01/02", "69/01/02"]), "--date-order", "ymd")
    assert loaded.columns["x"] == [date(2068, 1, 2), date(1969, 1, 2)]


def test_a_type_changes_far_down(project):
    loaded = load(project, "a,b\n" + "1,1\n" * 300_000 + "0.5,x\n")
    assert loaded.types == {"a": "double", "b": "string"}
    assert (loaded.columns["a"][-2:], loaded.columns["b"][-2:]) == ([1, 0.5], ["1", "x"])
    assert "`x` (line 300002)" in loaded.said


@pytest.mark.parametrize("spelling", ["{!r}", "{:.17g}", "{:.18e}"])
def test_doubles_as_programs_print_them(project, spelling):
    generator = random.Random(2)
    doubles = [x for (x,) in struct.iter_unpack("d", generator.randbytes(16_000)) if x == x]
    doubles += [generator.uniform(-1, 1) * 10 ** generator.randint(-25, 25) for _ in range(2000)]
    doubles += [5e-324, 1.7976931348623157e308]
    assert load(project, column(map(spelling.format, doubles))).columns["x"] == doubles


def test_an_append_reads_with_the_tables_types(project):
    load(project, "code,price,day\n007,1.5,\n", "--columns", "price:decimal(4,2),day:date")
    loaded = load(project, "DAY;price;Code\n20240102;2;120\n", "--mode", "append")
    assert sorted(zip(*loaded.columns.values(), strict=True)) == [
        ("007", Decimal("1.5"), None),
        ("120", Decimal(2), date(2024, 1, 2)),
    ]


def test_an_append_rounds_only_when_told_to(project):
    load(project, "n,x\n1,0.5\n")
    assert "long in the table" in refusal(project, "n,x\n1.5,1\n", "--mode", "append")
    long_fraction = "n,x\n2,0.12345678901234567891\n"
    assert "--columns x:double" in refusal(project, long_fraction, "--mode", "append")
    assert read_back(project).columns == {"n": [1], "x": [0.5]}
    loaded = load(project, long_fraction, "--mode", "append", "--columns", "x:double")
    assert sorted(loaded.columns["x"]) == [0.12345678901234568, 0.5]
    assert "rounded" in loaded.said


def test_a_type_for_a_column_that_is_not_there(project):
    assert "did you mean `price`" in refusal(project, "price\n1\n", "--columns", "prise:long")
