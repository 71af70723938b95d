"""PyIceberg and Polars read what we write: every type, after every kind of write."""

import datetime as dt
import math
import uuid
from decimal import Decimal

import polars as pl
import pytest
from pyiceberg.conversions import from_bytes
from pyiceberg.expressions import EqualTo, GreaterThan, IsNaN, IsNull, LessThan

UTC = dt.UTC
LONG_TEXT = "é" * 20

# For each column: its SQL type, and three rising values, as text for a cast and as Python's.
COLUMNS = {
    "int": ("INT", [-(2**31), 0, 2**31 - 1]),
    "long": ("BIGINT", [-(2**63), 2**53 + 1, 2**63 - 1]),
    "float": ("FLOAT", [-1.5, 0.0, 2.25]),
    "double": ("DOUBLE", [-1e300, 0.1, math.inf]),
    "small": ("DECIMAL(9,2)", [Decimal("-1.28"), Decimal("1.28"), Decimal("9999999.99")]),
    "medium": ("DECIMAL(18,0)", [Decimal(-(10**17)), Decimal(0), Decimal(10**17)]),
    "wide": ("DECIMAL(25,5)", [Decimal("-7.00001"), Decimal("-0.50000"), Decimal(10**19)]),
    "widest": ("DECIMAL(38,10)", [Decimal(0), Decimal("1e-10"), Decimal(10**27)]),
    "date": ("DATE", [dt.date(1, 1, 1), dt.date(1969, 12, 31), dt.date(9999, 12, 31)]),
    "time": ("TIME", [dt.time(0), dt.time(12, 0, 0, 1), dt.time(23, 59, 59, 999999)]),
    "timestamp": ("TIMESTAMP", [dt.datetime(y, 12, 31, 1, 2, 3, 4) for y in (1969, 1970, 2262)]),
    "zoned": ("TIMESTAMPTZ", [dt.datetime(y, 1, 1, 0, 0, 0, 50, UTC) for y in (1900, 2000, 2100)]),
    "string": ("VARCHAR", ["", LONG_TEXT + "a", LONG_TEXT + "z" * 300]),
    "uuid": ("UUID", [uuid.UUID(int=n) for n in (1, 2**127 - 1, 2**128 - 1)]),
    "binary": ("BLOB", [b"\x00", b"\x7f" + b"\xff" * 20, b"\xff" * 20]),
}
NESTED = {
    "flag": ["false", "true", "true"],
    "list": ["[]::INT[]", "[1, NULL]", "[3]"],
    "struct": [f"{{'n': {n}, 'inner': [{{'s': 'x{n}'}}]}}" for n in range(3)],
}
NESTED_VALUES = {
    "flag": [False, True, True],
    "list": [[], [1, None], [3]],
    "struct": [{"n": n, "inner": [{"s": f"x{n}"}]} for n in range(3)],
}
VALUES = {name: values for name, (_, values) in COLUMNS.items()} | NESTED_VALUES


def literal(sql_type, value):
    if isinstance(value, bytes):
        return f"from_hex('{value.hex()}')"
    return f"'{value:f}'::{sql_type}" if isinstance(value, Decimal) else f"'{value}'::{sql_type}"


def select(ids):
    """Rows 0 to 2 hold each column's values, and row 3 holds NULLs."""

    def row(n):
        items = {name: literal(kind, values[n % 3]) for name, (kind, values) in COLUMNS.items()}
        items |= {name: values[n % 3] for name, values in NESTED.items()}
        cells = ", ".join(f'if({n} < 3, {sql}, NULL) AS "{name}"' for name, sql in items.items())
        return f"SELECT {n} AS id, {cells}"

    return " UNION ALL ".join(map(row, ids))


def expected(ids):
    return [{"id": n} | {k: v[n] if n < 3 else None for k, v in VALUES.items()} for n in ids]


def tidy(rows):
    for row in rows:
        if isinstance(row.get("uuid"), bytes):
            row["uuid"] = uuid.UUID(bytes=row["uuid"])
    return sorted(rows, key=lambda row: row["id"])


def assert_all_read(project, name, rows):
    table = project.iceberg(name)
    assert tidy(table.scan().to_arrow().to_pylist()) == rows
    assert tidy(pl.scan_iceberg(table.metadata_location).collect().to_dicts()) == rows
    assert project.rows(f"SELECT count(*) FROM {name}") == [(len(rows),)]


def write(project, sql, mode):
    project.lakana("sql", sql, "--into", "gold.t", "--mode", mode)


def test_every_type_after_every_kind_of_write(project):
    write(project, select([0, 3]), "create")
    assert_all_read(project, "gold.t", expected([0, 3]))
    write(project, select([1, 2]), "append")
    assert_all_read(project, "gold.t", expected([0, 1, 2, 3]))
    first = project.iceberg("gold.t").snapshots()[0].snapshot_id
    write(project, "FROM gold.t WHERE id > 0", "replace")
    assert_all_read(project, "gold.t", expected([1, 2, 3]))
    write(project, "FROM gold.t WHERE false", "replace")
    assert_all_read(project, "gold.t", [])
    write(project, select([2]), "append")
    assert_all_read(project, "gold.t", expected([2]))

    table = project.iceberg("gold.t")
    assert tidy(table.scan(snapshot_id=first).to_arrow().to_pylist()) == expected([0, 3])
    old = pl.scan_iceberg(table.metadata_location, snapshot_id=first).collect()
    assert tidy(old.to_dicts()) == expected([0, 3])
    totals = [s.summary["total-records"] for s in table.snapshots()]
    assert totals == ["2", "4", "3", "0", "1"]


def test_filters_lose_no_row_and_skip_files(project):
    for n in range(4):
        write(project, select([n]), "append")
    table = project.iceberg("gold.t")
    frame = pl.scan_iceberg(table.metadata_location)
    for name, (sql_type, values) in COLUMNS.items():
        middle, column = values[1], pl.col(name)
        plain = middle.bytes if name == "uuid" else middle
        text = literal(sql_type, middle)
        for sql, theirs, polars, wanted in [
            (f"= {text}", EqualTo(name, middle), column == plain, 1),
            (f"< {text}", LessThan(name, middle), column < plain, 0),
            (f"> {text}", GreaterThan(name, middle), column > plain, 2),
            ("IS NULL", IsNull(name), column.is_null(), 3),
        ]:
            where = f"{name} {sql}"
            assert frame.filter(polars).collect()["id"].to_list() == [wanted], where
            scan = table.scan(theirs, selected_fields=("id",))
            if name == "uuid":  # PyArrow can't compare its UUID type, but the files are planned.
                assert len(list(scan.plan_files())) == (1 if wanted == 3 else 3), where
            else:
                assert scan.to_arrow()["id"].to_pylist() == [wanted], where
        ours = ", ".join(
            f'(SELECT list(id) FROM gold.t WHERE "{name}" {op} {text})' for op in ("=", "<", ">")
        )
        assert project.rows(f"SELECT {ours}") == [([1], [0], [2])], name
    assert len(list(table.scan(EqualTo("long", 2**53 + 1)).plan_files())) == 1
    assert table.scan(EqualTo("struct.n", 1)).to_arrow()["id"].to_pylist() == [1]


def test_statistics(project):
    rows = "('z', 2.0::DOUBLE), ('a', 'nan'::DOUBLE), (NULL, NULL)"
    write(project, f"SELECT e::ENUM('z', 'a') AS e, x FROM (VALUES {rows}) v(e, x)", "create")
    table = project.iceberg("gold.t")
    (file,) = (task.file for task in table.scan().plan_files())
    bounds = {
        field.name: [
            from_bytes(field.field_type, side[field.field_id])
            for side in (file.lower_bounds, file.upper_bounds)
        ]
        for field in table.schema().fields
    }
    assert bounds == {"e": ["a", "z"], "x": [2.0, 2.0]}
    assert dict(file.value_counts) == {1: 3, 2: 3}
    assert dict(file.null_value_counts) == {1: 1, 2: 1}
    assert dict(file.nan_value_counts) == {2: 1}
    assert table.scan(IsNaN("x")).to_arrow()["e"].to_pylist() == ["a"]


def incremental(project, sql, key="id"):
    head = f"materialize: incremental\nincremental_key: {key}\nevolve_schema: true"
    project.write("assets/gold/t.sql", f"/* lakana\n{head}\n*/\n{sql}")
    return project.json("run")["tasks"][0]["rows"]


def test_schema_changes(project):
    incremental(
        project,
        "SELECT 1 AS id, 0.5::FLOAT AS f, 1.5 AS d, 'x' AS gone, 7 AS retyped, "
        "{'a': 1, 'b': 'b'} AS s, [{'p': 1}] AS l",
    )
    incremental(
        project,
        "SELECT 'new' AS added, 5000000000 AS id, 0.1::DOUBLE AS f, 12345678901234567890.5 AS d, "
        "'seven' AS retyped, {'c': true, 'A': 5000000000} AS s, [{'q': 'q', 'p': 2}] AS l",
    )
    rows = [
        {"added": None, "id": 1, "f": 0.5, "d": Decimal("1.5"), "retyped": None}
        | {"s": {"c": None, "A": 1}, "l": [{"q": None, "p": 1}]},
        {"added": "new", "id": 5000000000, "f": 0.1, "d": Decimal("12345678901234567890.5")}
        | {"retyped": "seven", "s": {"c": True, "A": 5000000000}, "l": [{"q": "q", "p": 2}]},
    ]
    assert_all_read(project, "gold.t", rows)
    assert project.rows("SELECT s, l, retyped FROM gold.t") == [
        (row["s"], row["l"], row["retyped"]) for row in rows
    ]
    table = project.iceberg("gold.t")
    assert table.scan(LessThan("id", 2)).to_arrow()["id"].to_pylist() == [1]
    frame = pl.scan_iceberg(table.metadata_location)
    assert frame.filter(pl.col("f") > 0.3).collect()["id"].to_list() == [1]

    # A name that comes back is a new column, as is the last that a struct shared with old files.
    incremental(project, "SELECT 6000000000 AS id, 'y' AS gone, {'c': false} AS s")
    assert project.rows("SELECT gone, s.c FROM gold.t") == [
        (None, None),
        (None, True),
        ("y", False),
    ]


def test_ids_survive_a_turn_as_a_view(project):
    project.write("assets/gold/t.sql", "SELECT 1 AS id, 'a' AS k")
    project.lakana("run")
    before = project.json("table", "get", "gold.t")
    project.write("assets/gold/t.sql", "/* lakana materialize: view */ SELECT 2 AS id")
    project.lakana("run")
    assert project.json("table", "get", "gold.t")["kind"] == "view"
    assert project.rows("FROM gold.t") == [(2,)]
    assert incremental(project, "SELECT true AS b, 0 AS id") == 1
    assert project.json("table", "get", "gold.t")["id"] == before["id"]
    fields = project.iceberg("gold.t").schema().fields
    assert {field.name: field.field_id for field in fields} == {"b": 3, "id": 1}
    assert_all_read(project, "gold.t", [{"b": True, "id": 0}])


@pytest.mark.parametrize(
    ("sql_type", "keys"),
    [
        ("BIGINT", [-(2**63), 2**53, 2**53 + 1]),
        ("UBIGINT", [0, 2**63, 2**63 + 1]),
        ("DECIMAL(38,4)", ["-0.0002", "-0.0001", "0.0001", "9" * 34]),
        ("DATE", ["0044-03-15 (BC)", "1969-12-31", "2020-01-01", "infinity"]),
        ("TIMESTAMP", ["1969-12-31 23:59:59.999998", "1969-12-31 23:59:59.999999", "12000-01-01"]),
        ("TIMESTAMP_NS", ["2020-01-01 00:00:00.000001", "2020-01-01 00:00:00.000002"]),
        ("TIMESTAMPTZ", ["2020-01-01 01:00:00+02", "2020-01-01 00:00:00.000001+00"]),
    ],
)
def test_the_high_water_mark_is_exact(project, sql_type, keys):
    for count in range(1, len(keys) + 1):
        values = ", ".join(f"('{key}'::{sql_type})" for key in keys[:count])
        assert incremental(project, f"FROM (VALUES {values}) v(k)", key="k") == 1
    assert project.json("run")["tasks"][0]["rows"] == 0
    assert len(project.iceberg("gold.t").snapshots()) == len(keys)


def test_the_high_water_mark_opens_no_data_file(project):
    incremental(project, "SELECT range AS id FROM range(10)")
    (file,) = project.path.glob(".lakana/warehouse/*/data/*")
    file.unlink()
    assert incremental(project, "SELECT range AS id FROM range(12)") == 2


def test_an_ordered_result_keeps_its_order(project):
    write(project, "SELECT hash(range) >> 1 AS h FROM range(400000) ORDER BY h", "create")
    assert pl.scan_iceberg(project.iceberg("gold.t").metadata_location).collect()["h"].is_sorted()
