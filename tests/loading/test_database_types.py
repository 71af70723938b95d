"""Each database's values arrive exactly, as PyIceberg reads them, or are refused by name."""

import random
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import pytest

from harness.databases import MariaDbApp, PostgresApp, SqliteApp

ID = "f0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
LONG_TEXT = "longer than twelve bytes: é😀"
MOMENT = datetime(1969, 12, 31, 23, 59, 59, 999999)

# A type, a literal, the table's type, and the value that it must hold.
POSTGRES = [
    ("boolean", "true", "boolean", True),
    ("smallint", "-32768", "int", -32768),
    ("int", "2147483647", "int", 2**31 - 1),
    ("bigint", "-9223372036854775808", "long", -(2**63)),
    ("oid", "4294967295", "long", 2**32 - 1),
    ("real", "0.15625", "float", 0.15625),
    ("float8", "'-Infinity'", "double", float("-inf")),
    ("numeric(4,1)", "-999.9", "decimal(4,1)", Decimal("-999.9")),
    ("numeric(38,0)", "9" * 38, "decimal(38,0)", Decimal("9" * 38)),
    ("numeric(38,38)", "1e-38", "decimal(38,38)", Decimal("1e-38")),
    ("numeric", "1e40 + 0.10", "string", "1" + "0" * 40 + ".10"),
    ("numeric(5,-2)", "1200", "string", "1200"),
    ("money", "-1234.56", "decimal(22,3)", Decimal("-1234.56")),
    ("text", f"'{LONG_TEXT}'", "string", LONG_TEXT),
    ("char(3)", "'a'", "string", "a  "),
    ("varchar", "''", "string", ""),
    ("bytea", r"'\x00ff'", "binary", b"\0\xff"),
    ("uuid", f"'{ID}'", "uuid", UUID(ID)),
    ("json", """'{"b":  1.10}'""", "string", '{"b":  1.10}'),
    ("jsonb", """'{"b":  1.10}'""", "string", '{"b": 1.10}'),
    ("mood", "'ok'", "string", "ok"),
    ("price", "1.25", "decimal(9,2)", Decimal("1.25")),
    ("date", "'0001-01-01'", "date", date(1, 1, 1)),
    ("time", "'23:59:59.999999'", "time", MOMENT.time()),
    ("timetz", "'12:00+05:30'", "string", "12:00:00+05:30"),
    ("timestamp", f"'{MOMENT}'", "timestamp", MOMENT),
    ("timestamptz", "'2024-03-01 12:00+02'", "timestamptz", datetime(2024, 3, 1, 10, tzinfo=UTC)),
    ("interval", "'1 mon -2 days 3.5 s'", "string", "P1M-2DT3.5S"),
    ("inet", "'10.0.0.1'", "string", "10.0.0.1"),
    ("inet[]", "'{10.0.0.1,10.1.0.0/16}'", "list<string>", ["10.0.0.1", "10.1.0.0/16"]),
    ("int4range", "'[1,5)'", "string", "[1,5)"),
    ("int[]", "'{1,NULL,3}'", "list<int>", [1, None, 3]),
    ("text[]", "'{}'", "list<string>", []),
    ("mood[]", "'{ok}'", "list<string>", ["ok"]),
    ("numeric(5,2)[]", "'{1.5}'", "list<decimal(5,2)>", [Decimal("1.5")]),
]
MARIADB = [
    ("boolean", "2", "int", 2),
    ("bit(1)", "1", "boolean", True),
    ("bit(64)", str(2**64 - 1), "decimal(20,0)", 2**64 - 1),
    ("mediumint unsigned", "16777215", "int", 2**24 - 1),
    ("int unsigned", "4294967295", "long", 2**32 - 1),
    ("int(5) zerofill", "42", "long", 42),
    ("bigint", "-9223372036854775808", "long", -(2**63)),
    ("bigint unsigned", str(2**64 - 1), "decimal(20,0)", 2**64 - 1),
    ("float", "16777215", "float", 16777215.0),
    ("double", "1.0000000000000002e-300", "double", 1.0000000000000002e-300),
    ("decimal(38,10)", "-1000.0000000001", "decimal(38,10)", Decimal("-1000.0000000001")),
    ("decimal(5,5) unsigned", "0.00001", "decimal(5,5)", Decimal("0.00001")),
    ("decimal(50,2)", "1.1", "string", "1.10"),
    ("text", f"'{LONG_TEXT}'", "string", LONG_TEXT),
    ("varchar(5) character set latin1", "'é'", "string", "é"),
    ("varchar(5) collate utf8mb4_bin", "'é'", "string", "é"),
    ("blob", "x'00ff'", "binary", b"\0\xff"),
    ("uuid", f"'{ID}'", "uuid", UUID(ID)),
    ("json", """'{"b": 1.10}'""", "string", '{"b": 1.10}'),
    ("enum('ok')", "'ok'", "string", "ok"),
    ("set('a', 'b')", "'a,b'", "string", "a,b"),
    ("int invisible", "3", "int", 3),
    ("year", "2024", "int", 2024),
    ("date", "'1000-01-01'", "date", date(1000, 1, 1)),
    ("time(6)", "'23:59:59.999999'", "time", MOMENT.time()),
    ("datetime(6)", f"'{MOMENT}'", "timestamp", MOMENT),
    ("timestamp null", "'2024-03-01 12:00'", "timestamptz", datetime(2024, 3, 1, 10, tzinfo=UTC)),
]
SQLITE = [
    ("boolean", "1", "boolean", True),
    ("integer", "9223372036854775807", "long", 2**63 - 1),
    ("real", "0.1 + 0.2", "double", 0.1 + 0.2),
    ("decimal(9, 2)", "19.9", "decimal(9,2)", Decimal("19.90")),
    ("numeric", "7", "long", 7),
    ("varchar(9)", f"'{LONG_TEXT}'", "string", LONG_TEXT),
    ("blob", "x'00ff'", "binary", b"\0\xff"),
    ("blob", "x''", "binary", b""),
    ("", "1.5", "double", 1.5),
    ("date", "'2024-02-29'", "date", date(2024, 2, 29)),
    ("time", "'08:30'", "time", time(8, 30)),
    ("datetime", "'1969-12-31T23:59:59.999999Z'", "timestamp", MOMENT),
    ("timestamptz", "'2024-03-01 12:00+02'", "timestamptz", datetime(2024, 3, 1, 10, tzinfo=UTC)),
    ("timestamp", "'1969-12-31 23:59:59.999999 +00:00'", "timestamp", MOMENT),
]


@pytest.fixture
def app(kind, project, request):
    if kind is SqliteApp:
        return kind(project)
    return kind(project, request.getfixturevalue("postgres" if kind is PostgresApp else "mariadb"))


def stored(project):
    return project.iceberg("raw.t").scan().to_arrow().sort_by("n").to_pylist()


@pytest.mark.parametrize(
    ("kind", "cases", "first"),
    [
        (
            PostgresApp,
            POSTGRES,
            "CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN price numeric(9,2)",
        ),
        (MariaDbApp, MARIADB, "SET time_zone = '+02:00'"),
        (SqliteApp, SQLITE, "SELECT 1"),
    ],
    ids=["postgres", "mariadb", "sqlite"],
)
def test_values_arrive_exactly(project, app, cases, first):
    columns = ", ".join(f"c{i} {case[0]}" for i, case in enumerate(cases))
    names = ", ".join(f"c{i}" for i in range(len(cases)))
    literals = ", ".join(case[1] for case in cases)
    app.sql(
        f"{first}; CREATE TABLE t (n int, {columns}); "
        f"INSERT INTO t (n, {names}) VALUES (1, {literals}); "
        "INSERT INTO t (n) VALUES (2)"
    )
    app.source("table: t\n")
    for _ in ("as found", "as `source add` declares them"):
        project.lakana("run")
        types = [column["type"] for column in project.json("table", "get", "raw.t")["columns"]]
        assert types[1:] == [case[2] for case in cases]
        full, empty = (list(row.values())[1:] for row in stored(project))
        assert full == [case[3] for case in cases]
        assert empty == [None] * len(cases)
        (project.path / "sources/raw/t.yaml").unlink()
        project.lakana("source", "add", "app.db" if isinstance(app, SqliteApp) else "shop")


@pytest.mark.parametrize(
    ("kind", "declared", "text"),
    [
        (PostgresApp, "numeric(9,2)", "NaN"),
        (PostgresApp, "timestamptz", "infinity"),
        (PostgresApp, "date", "-infinity"),
        (PostgresApp, "time", "24:00:00"),
        (PostgresApp, "int[]", "{{1},{2}}"),
        (PostgresApp, "int[]", "[0:0]={1}"),
        (MariaDbApp, "datetime", "0000-00-00 00:00:00"),
        (MariaDbApp, "time", "-100:00:00"),
        (SqliteApp, "integer", "n/a"),
        (SqliteApp, "decimal(9,2)", "0.125"),
        (SqliteApp, "date", "2023-02-29"),
    ],
)
def test_a_value_that_no_type_holds_is_named_with_the_way_out(project, app, declared, text):
    app.sql(f"CREATE TABLE t (n int, odd {declared}); INSERT INTO t VALUES (1, '{text}')")
    app.source("table: t\n")
    error = project.lakana("run", code=1).err
    assert "column `odd` holds" in error
    assert "`odd: {type: string}`" in error
    app.source("table: t\ncolumns:\n  odd: {type: string}\n")
    project.lakana("run")
    assert stored(project) == [{"n": 1, "odd": text}]


def test_a_sqlite_column_of_mixed_types_becomes_text(project):
    app = SqliteApp(project)
    app.sql("CREATE TABLE t (n int, v); INSERT INTO t VALUES (1, 1), (2, 0.1 + 0.2), (3, '007')")
    app.source("table: t\n")
    project.lakana("run")
    assert [row["v"] for row in stored(project)] == ["1", "0.30000000000000004", "007"]


def test_random_decimals_are_exact_in_binary_and_from_text(project, postgres):
    app, choose = PostgresApp(project, postgres), random.Random(3)
    shapes = [(p, choose.randrange(p + 1)) for p in (1, 4, 5, 9, 10, 18, 19, 27, 38, 38, 38)]

    def number(precision, scale):
        digits = "".join(choose.choices("0001234567899", k=choose.randint(1, precision)))
        return Decimal(f"{choose.choice('+-')}{digits}e-{scale}")

    rows = [[number(*shape) for shape in shapes] for _ in range(100)]
    columns = ", ".join(f"b{i} numeric({p},{s})" for i, (p, s) in enumerate(shapes))
    columns += "".join(f", t{i} numeric" for i in range(len(shapes)))
    literals = ", ".join(f"({n}, {', '.join(map(str, row * 2))})" for n, row in enumerate(rows))
    app.sql(f"CREATE TABLE t (n int, {columns}); INSERT INTO t VALUES {literals}")
    types = "".join(f'  t{i}: {{type: "decimal({p},{s})"}}\n' for i, (p, s) in enumerate(shapes))
    app.source(f"table: t\ncolumns:\n{types}")
    project.lakana("run")
    assert [list(row.values())[1:] for row in stored(project)] == [row * 2 for row in rows]
    app.sql("UPDATE t SET t0 = 0.123")
    assert "column `t0` holds `0.123`" in project.lakana("run", code=1).err


def test_many_blocks_of_lists_and_large_values_arrive_whole(project, postgres):
    app = PostgresApp(project, postgres)
    app.source(
        "query: |\n"
        "  SELECT n, CASE WHEN n % 7 > 0 THEN repeat('x', n % 30) END AS short,\n"
        "    repeat('y', CASE WHEN n < 20 THEN 700000 ELSE 0 END) AS large,\n"
        "    CASE WHEN n % 5 > 0 THEN ARRAY[repeat('z', n % 20), NULL, n::text] END AS list\n"
        "  FROM generate_series(0, 9999) n\n"
    )
    project.lakana("run")
    assert stored(project) == [
        {
            "n": n,
            "short": "x" * (n % 30) if n % 7 else None,
            "large": "y" * (700000 if n < 20 else 0),
            "list": ["z" * (n % 20), None, str(n)] if n % 5 else None,
        }
        for n in range(10000)
    ]


@pytest.mark.parametrize(
    ("before", "after", "fits", "misfit", "better"),
    [
        ("real", "float8", "0.1", "123456789.123", "double"),
        ("float8", "numeric(30,20)", "0.1", "0.12345678901234567891", '"decimal(30,20)"'),
        ("int", "bigint", "7", "3000000000", "long"),
    ],
)
def test_a_column_that_grew_is_never_rounded(
    project, postgres, before, after, fits, misfit, better
):
    app = PostgresApp(project, postgres)
    app.sql(f"CREATE TABLE t (n int PRIMARY KEY, v {before}); INSERT INTO t VALUES (1, {fits})")
    project.lakana("source", "add", "shop")
    app.sql(f"ALTER TABLE t ALTER v TYPE {after}")
    project.lakana("run")
    app.sql(f"INSERT INTO t VALUES (2, {misfit})")
    assert f"`v: {{type: {better}}}`" in project.lakana("run", code=1).err
    app.source(
        "table: t\nmaterialize: merge\nunique_key: [n]\nother_columns: skip\n"
        f"columns: {{n: {{type: int}}, v: {{type: {better}}}}}\n"
    )
    assert "full-refresh" in project.lakana("run", code=None).err
    project.lakana("run", "--full-refresh", "--yes")
    assert str(stored(project)[1]["v"]) == misfit


def test_a_time_does_not_lose_its_zone(project, postgres):
    app = PostgresApp(project, postgres)
    app.sql("CREATE TABLE t (n int, at timestamp)")
    project.lakana("source", "add", "shop")
    app.sql("ALTER TABLE t ALTER at TYPE timestamptz")
    assert "column `at` has a time zone in the database" in project.lakana("run", code=1).err
