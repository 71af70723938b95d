"""What a function receives and may return, on the oldest Polars and on the newest."""

import datetime as dt
import json
import random
from decimal import Decimal

import polars as pl
import pytest

from harness.python_assets import (
    DECORATOR_LINE,
    RETRY_ONCE,
    lock_polars,
    log_of,
    run,
    write_asset,
    write_pyproject,
)
from harness.users import as_each_user

VIEW = "/* lakana\nmaterialize: view\n*/\n"
UUID = "550e8400-e29b-41d4-a716-446655440000"
DESCRIBE = """
rows = [(c.name, str(c.dtype), repr(c.to_list())) for c in t.get_columns()]
return pl.DataFrame(rows, schema=["name", "type", "items"], orient="row")
"""
ARROW_ONLY = """
class Rows:
    def __arrow_c_stream__(self, requested_schema=None):
        return pl.DataFrame({"*": [1, 2], "s": ["a", None]}).__arrow_c_stream__()
return Rows()
"""


@pytest.fixture(params=[1, 2], ids=["polars-1.30", "polars-2"])
def polars(request, project):
    """Locks `project` to a version of Polars, and gives its major number."""
    lock_polars(project, request.param)
    return request.param


def received(project, name):
    return {name: (type_, items) for name, type_, items in project.rows(f"FROM py.{name}")}


def stored(project, name):
    """Each column's Iceberg type and values, as PyIceberg reads them."""
    table = project.iceberg(f"py.{name}")
    values = table.scan().to_arrow().to_pydict()
    return {f.name: (str(f.field_type), values[f.name]) for f in table.schema().fields}


def test_inputs_arrive_as_they_are(project, polars):
    project.write(
        "assets/raw/t.sql",
        f"""SELECT 1 AS "a.b", 2 AS "größe kg", 3 AS "order", 4 AS "q""x",
            1.5 AS "*", 2.5 AS "^a.*$",
            (SELECT sum(x) FROM (VALUES (9007199254740992), (1)) v(x)) AS total,
            UUID '{UUID}' AS u, 'x'::BLOB AS b, TIME '01:02:03.000004' AS t, DATE '1500-01-02' AS d,
            TIMESTAMPTZ '2020-01-01 02:00:00.000001+02' AS tz, 'NaN'::DOUBLE AS nan,
            [{{'u': UUID '{UUID}', '*': [0.1, NULL]}}, NULL, {{'u': NULL, '*': []}}] AS nested""",
    )
    project.write(
        "assets/raw/v.sql",
        VIEW + """SELECT MAP {'a': 1.5} AS m, '[1]'::JSON AS j, sum(9007199254740993) AS total""",
    )
    write_asset(project, "table", DESCRIBE, t="raw.t")
    write_asset(project, "view", DESCRIBE, t="raw.v")
    write_asset(project, "exact", DESCRIBE, 'decimals="exact"', t="raw.t")
    write_asset(project, "version", 'return pl.DataFrame({"v": [pl.__version__]})')
    run(project)

    assert project.rows("FROM py.version")[0][0].startswith({1: "1.30.", 2: "2."}[polars])
    table = received(project, "table")
    assert table.pop("tz")[1].startswith("[datetime.datetime(2020, 1, 1, 0, 0, 0, 1, tzinfo=")
    assert table == {
        "a.b": ("Int32", "[1]"),
        "größe kg": ("Int32", "[2]"),
        "order": ("Int32", "[3]"),
        'q"x': ("Int32", "[4]"),
        "*": ("Float64", "[1.5]"),
        "^a.*$": ("Float64", "[2.5]"),
        "total": ("Int64", "[9007199254740993]"),
        "u": ("String", repr([UUID])),
        "b": ("Binary", "[b'x']"),
        "t": ("Time", "[datetime.time(1, 2, 3, 4)]"),
        "d": ("Date", "[datetime.date(1500, 1, 2)]"),
        "nan": ("Float64", "[nan]"),
        "nested": (
            "List(Struct({'u': String, '*': List(Float64)}))",
            repr([[{"u": UUID, "*": [0.1, None]}, None, {"u": None, "*": []}]]),
        ),
    }
    exact = received(project, "exact")
    assert exact["*"] == ("Decimal(precision=2, scale=1)", "[Decimal('1.5')]")
    assert "[Decimal('0.1'), None]" in exact["nested"][1]
    assert received(project, "view") == {
        "m": {
            1: (
                "List(Struct({'key': String, 'value': Float64}))",
                "[[{'key': 'a', 'value': 1.5}]]",
            ),
            2: ("Map(String, Float64)", "[{'a': 1.5}]"),
        }[polars],
        "j": ("String", "['[1]']"),
        "total": ("Int64", "[9007199254740993]"),
    }


def test_lazy_inputs_hold_what_eager_ones_do(project, polars):
    project.write(
        "assets/raw/t.sql",
        VIEW
        + f"""SELECT 1.5 AS "a.b", 9007199254740993::DECIMAL(20, 0) AS id, UUID '{UUID}' AS u,
            0.1::DECIMAL(38, 23) AS wide, MAP {{'a': 1.5}} AS m, '[1]'::JSON AS j,
            [{{'u': UUID '{UUID}', '*': [0.1, NULL]}}, NULL, {{'u': NULL, '*': []}}] AS nested""",
    )
    collect = (
        "promised, t = t.collect_schema(), t.collect(engine='streaming')\n"
        "assert t.schema == promised, promised"
    )
    for decimals in ("float", "exact"):
        said = f"decimals='{decimals}'"
        write_asset(project, f"eager_{decimals}", DESCRIBE, said, t="raw.t")
        write_asset(
            project, f"lazy_{decimals}", collect + DESCRIBE, said + ", lazy=True", t="raw.t"
        )
    run(project)
    for decimals in ("float", "exact"):
        assert received(project, f"lazy_{decimals}") == received(project, f"eager_{decimals}")
    assert received(project, "lazy_float")["u"] == ("String", repr([UUID]))


def test_a_lazy_input_pushes_down_and_has_no_row_limit(project, polars):
    project.write(
        "assets/raw/t.sql", "SELECT range AS n, 1.5 AS price, 'x' AS unused FROM range(100)"
    )
    project.write("assets/raw/odd.sql", 'SELECT 1.5 AS "*"')
    body = "t = t.filter(pl.col('n') > 97).select('n', 'price')\nprint(t.explain())\nreturn t"
    write_asset(project, "lazy", body, "lazy=True", t="raw.t")
    write_asset(project, "eager", "return t", t="raw.t")
    write_asset(project, "odd", "return t", "lazy=True", t="raw.odd")
    tasks = run(project, code=1, env={"LAKANA_QUERY_LIMITS__MAX_RESULT_ROWS": "10"})
    assert "`lazy=True`" in tasks["eager"]["error"]["hint"]
    assert "treats its name as a pattern" in tasks["odd"]["error"]["message"]
    assert stored(project, "lazy") == {"n": ("long", [98, 99]), "price": ("double", [1.5, 1.5])}
    plan = log_of(project, "lazy")
    assert "PROJECT 2/3 COLUMNS" in plan
    assert "SELECTION" in plan


def test_a_lazy_input_scans_its_tables_own_files_while_they_fit(project, polars):
    def append(table, select, *options):
        project.lakana("sql", f"SELECT {select}", "--into", table, "--mode", "append", *options)

    rest = f"1.5 AS d, UUID '{UUID}' AS u, [{{'a': 1}}] AS l, TIMESTAMPTZ '2020-01-01' AS z"
    for n in (1, 2):
        append("raw.plain", f"{n} AS n, {rest}")
    header = "/* lakana\nmaterialize: incremental\nincremental_key: n\nevolve_schema: true\n*/\n"
    for grown, widened in [("1 AS n", "1 AS n"), ("2 AS n, 'x' AS more", "2::BIGINT AS n")]:
        project.write("assets/raw/grown.sql", f"{header}SELECT {grown}")
        project.write("assets/raw/widened.sql", f"{header}SELECT {widened}")
        run(project)
    project.write("assets/raw/view.sql", VIEW + "FROM raw.plain WHERE n = 1")
    project.write("assets/raw/empty.sql", "SELECT 1 AS n WHERE false")
    inputs = {name: f"raw.{name}" for name in ("plain", "grown", "widened", "view", "empty")}
    given = f"frames = dict(zip({list(inputs)}, [{', '.join(inputs)}]))\n"
    shown = "return pl.DataFrame({k: [repr((f.schema, f.rows()))] for k, f in frames.items()})"
    lazy = """
print("own:", [k for k, f in frames.items() if "/warehouse/" in f.explain()])
frames = {k: f.collect() for k, f in frames.items()}
"""
    write_asset(project, "eager", given + shown, **inputs)
    write_asset(project, "lazy", given + lazy + shown, "lazy=True", **inputs)
    run(project)
    assert project.records("FROM py.lazy") == project.records("FROM py.eager")
    assert "own: ['plain']" in log_of(project, "lazy")


def test_a_long_result_keeps_its_order(project):
    project.lock()
    rows = 3_000_000
    write_asset(project, "t", f"return pl.select(n=pl.int_range({rows}, 0, -1)).lazy()")
    run(project, env={"LAKANA_QUERY_LIMITS__THREADS": "8"})
    assert (
        project.iceberg("py.t")
        .scan()
        .to_polars()["n"]
        .equals(pl.int_range(rows, 0, -1, eager=True))
    )


def test_a_decimal_becomes_the_nearest_float(project, polars):
    generator = random.Random(1)
    texts = [str(Decimal(generator.randrange(-(10**14), 10**14)).scaleb(-7)) for _ in range(200)]
    project.write(
        "assets/raw/t.sql",
        "SELECT text, text::DECIMAL(15, 7) AS narrow, text::DECIMAL(38, 23) AS wide "
        f"FROM unnest({texts}) v(text)",
    )
    write_asset(project, "floats", "return t", t="raw.t")
    write_asset(project, "exact", "return t", 'decimals="exact"', t="raw.t")
    run(project)
    floats, exact = stored(project, "floats"), stored(project, "exact")
    assert floats["narrow"] == floats["wide"] == ("double", [float(text) for text in texts])
    assert exact["wide"] == ("decimal(38, 23)", [Decimal(text) for text in texts])


def test_results_are_stored_without_loss(project, polars):
    write_asset(
        project,
        "types",
        """
        from decimal import Decimal
        nanos = pl.Series([1700000000000001000, None])
        return pl.DataFrame({
            "u32": pl.Series([4_000_000_000, None], dtype=pl.UInt32),
            "u64": pl.Series([2**63, None], dtype=pl.UInt64),
            "i8": pl.Series([-128, None], dtype=pl.Int8),
            "enum": pl.Series(["z", "a"], dtype=pl.Enum(["z", "a"])),
            "category": pl.Series(["z", "a"], dtype=pl.Categorical),
            "zoned": nanos.cast(pl.Datetime("ns", "Europe/Oslo")),
            "naive": nanos.cast(pl.Datetime("ns")),
            "time": pl.Series([1000, None]).cast(pl.Time),
            "decimal": pl.Series([Decimal("1.25"), None], dtype=pl.Decimal(5, 2)),
            "x": [2.0, float("nan")],
            "array": pl.Series([[1, 2], None], dtype=pl.Array(pl.UInt8, 2)),
            "struct": [{"a.b": [1]}, None],
        })
        """,
    )
    write_asset(project, "lazy", "return pl.LazyFrame({'n': [1, 3, 2]}).sort('n').tail(2)")
    write_asset(project, "arrow", ARROW_ONLY)
    run(project)

    moment = dt.datetime(2023, 11, 14, 22, 13, 20, 1)
    columns = stored(project, "types")
    assert columns.pop("struct")[1] == [{"a.b": [1]}, None]
    assert json.dumps(columns.pop("x")) == '["double", [2.0, NaN]]'
    assert columns == {
        "u32": ("long", [4_000_000_000, None]),
        "u64": ("decimal(20, 0)", [2**63, None]),
        "i8": ("int", [-128, None]),
        "enum": ("string", ["z", "a"]),
        "category": ("string", ["z", "a"]),
        "zoned": ("timestamptz", [moment.replace(tzinfo=dt.UTC), None]),
        "naive": ("timestamp", [moment, None]),
        "time": ("time", [dt.time(0, 0, 0, 1), None]),
        "decimal": ("decimal(5, 2)", [Decimal("1.25"), None]),
        "array": ("list<int>", [[1, 2], None]),
    }
    assert project.rows("SELECT count(*) FROM py.types WHERE x > 5") == [(1,)]
    lowest = project.iceberg("py.types").scan(row_filter="enum < 'b'", selected_fields=("enum",))
    assert lowest.to_arrow().to_pylist() == [{"enum": "a"}]
    assert stored(project, "lazy") == {"n": ("long", [2, 3])}
    assert stored(project, "arrow") == {"*": ("long", [1, 2]), "s": ("string", ["a", None])}


def assert_refused(project, refusals):
    """Each result fails for good, with a message that holds the text, and makes no table."""
    for name, (result, _) in refusals.items():
        write_asset(project, name, f"return {result}", RETRY_ONCE)
    tasks = run(project, code=1)
    for name, (_, text) in refusals.items():
        error = tasks[name]["error"]
        assert text in error["message"], name
        assert (tasks[name]["attempt"], error["path"]) == (1, f"assets/py/{name}.py")
        assert error["line"] == DECORATOR_LINE
        project.lakana("table", "get", f"py.{name}", code=6)


@as_each_user
def test_results_that_a_table_would_change_are_refused(project, polars):
    def frame(series):
        return f"pl.DataFrame({{'odd': {series}}})"

    refusals = {
        "nothing": ("None", "returned None"),
        "series": ("pl.Series([1])", "type Series, not a frame"),
        "no_columns": ("pl.DataFrame()", "no columns"),
        "twins": ("pl.LazyFrame({'a': [1], 'A': [2]})", "columns 'a' and 'A'"),
        "inner_twins": (frame("[[{'a': 1, 'A': 2}]]"), "columns 'odd.a' and 'odd.A'"),
        "nameless": ("pl.DataFrame({'a': [1], '': [2]})", "column 2 has no name"),
        "wide": (
            frame("pl.Series([1], dtype=pl.Int128)"),
            "column 'odd' has type Int128, which cannot be stored in a table; cast it to Int64",
        ),
        "duration": (frame("pl.Series([[1]], dtype=pl.List(pl.Duration))"), "'odd' has type Dur"),
        "object": (frame("[object()]"), "'odd' has type Object"),
        "untyped": ("pl.DataFrame({'id': [1], 'odd': [None]})", "odd"),
        "nanos": (frame("pl.Series([1001]).cast(pl.Datetime('ns'))"), "odd"),
        "zoned_nanos": (
            frame("pl.Series([[1001]]).cast(pl.List(pl.Datetime('ns', 'UTC')))"),
            "odd",
        ),
        "time_nanos": (frame("pl.Series([1001]).cast(pl.Time)"), "odd"),
    }
    if polars == 2:
        refusals["map"] = (
            frame("pl.Series([{'k': 1}], dtype=pl.Map(pl.String, pl.Int64))"),
            "Column 'odd' has an unsupported Arrow type: map<",
        )
        refusals["extension"] = (
            frame("pl.Series([1]).ext.to(pl.Extension('my.type', pl.Int64))"),
            'pl.col("odd").ext.storage()',
        )
    assert_refused(project, refusals)


def test_arrow_types_that_polars_would_misread_are_refused(project):
    write_pyproject(project, "polars==1.30.0", "pyarrow")
    project.lakana("lock")

    def table(code):
        return f"(lambda pa: pa.table({code}))(__import__('pyarrow'))"

    unsupported = "Column 'odd' has an unsupported Arrow type: "
    assert_refused(
        project,
        {
            "narrow": (
                table("{'odd': pa.array([[1, 2]], pa.list_(pa.decimal32(5, 2)))}"),
                unsupported,
            ),
            "map": (
                table("{'odd': pa.array([[(1, 1)]], pa.map_(pa.int8(), pa.int8()))}"),
                unsupported,
            ),
            "uuid": (table("{'odd': pa.array([bytes(16)], pa.uuid())}"), "extension<arrow.uuid>"),
            "twins": (table("[[1], [2]], names=['a', 'a']"), "columns 'a' and 'a'"),
        },
    )


@as_each_user
def test_a_table_keeps_its_schema(project):
    project.lock()

    def rebuild(frame, code=0):
        write_asset(project, "t", f"return {frame}", RETRY_ONCE)
        return run(project, code=code)["t"]

    rebuild("pl.DataFrame({'id': [1], 'n': ['a']})")
    rebuild("pl.DataFrame({'n': [None], 'id': [2]})")
    assert stored(project, "t") == {"id": ("long", [2]), "n": ("string", [None])}

    changed = rebuild("pl.DataFrame({'id': ['x'], 'extra': [1]})", code=1)
    assert changed["attempt"] == 1
    assert all(f"`{name}`" in changed["error"]["message"] for name in ("id", "n", "extra"))
    rebuild("pl.DataFrame()", code=1)
    assert project.rows("SELECT id, n FROM py.t") == [(2, None)]

    rebuild("pl.DataFrame(schema={'id': pl.Int64, 'n': pl.String})")
    assert stored(project, "t") == {"id": ("long", []), "n": ("string", [])}
    assert len(project.iceberg("py.t").snapshots()) == 3


def test_a_decimal_beyond_a_float_fails_unless_the_asset_chooses(project, polars):
    ids = "FROM unnest([12345678901234567891, 12345678901234567892]::DECIMAL(20, 0)[]) v(id)"
    shapes = {
        "flat": f"SELECT id {ids}",
        "nested": f"SELECT [{{'*': [NULL, id]}}, NULL] AS id {ids}",
        "map": f"{VIEW}SELECT MAP {{'a': id}} AS id {ids}",
        "negative": f"SELECT -{2**53}.5 AS id",
        "next": f"SELECT {2**53 + 1}::UBIGINT AS id",
    }
    for shape, sql in shapes.items():
        project.write(f"assets/raw/{shape}.sql", sql)
        write_asset(project, f"eager_{shape}", "return t", RETRY_ONCE, t=f"raw.{shape}")
        write_asset(project, f"lazy_{shape}", "return t", "lazy=True", t=f"raw.{shape}")
    write_asset(project, "exact", "return t", 'decimals="exact"', t="raw.flat")
    write_asset(project, "float", "return t", 'decimals="float"', t="raw.flat")
    tasks = run(project, code=1)

    for name in (f"{way}_{shape}" for shape in shapes for way in ("eager", "lazy")):
        error = tasks[name]["error"]
        assert "column 'id' of input `t` has a decimal beyond 2^53" in error["message"], name
        assert 'decimals="exact"' in error["hint"]
        assert tasks[name]["attempt"] == 1
    assert stored(project, "exact")["id"][1] == [12345678901234567891, 12345678901234567892]
    assert stored(project, "float")["id"][1] == [1.2345678901234567e19] * 2
    assert not tasks["float"]["warnings"]


def test_a_decimal_with_many_digits_is_a_warning_of_the_run(project, polars):
    project.write(
        "assets/raw/t.sql",
        f"""SELECT 0.1234567890123456 AS long, [{{'n': {2**53}::DECIMAL(20, 0)}}] AS nested,
            -1234567890.12345::DECIMAL(38, 20) AS fits, 0.0000123456789012345 AS small,
            NULL::DECIMAL(38, 2) AS blank, []::DECIMAL(38, 2)[] AS empty""",
    )
    write_asset(project, "eager", t="raw.t")
    write_asset(project, "lazy", arguments="lazy=True", t="raw.t")
    write_asset(project, "float", arguments='decimals="float"', t="raw.t")
    artifact = "from lakana import output_dir\n(f := output_dir() / 'f').write_text('x')\nreturn f"
    write_asset(project, "artifact", artifact, 'output="artifact"', t="raw.t")
    tasks = run(project)
    for name in ("eager", "lazy", "artifact"):
        assert [warning.partition(",")[0] for warning in tasks[name]["warnings"]] == [
            f"column '{column}' of input `t` has decimals with more than 15 significant digits"
            for column in ("long", "nested")
        ]
    assert not tasks["float"]["warnings"]


def test_a_variable_beyond_a_float_is_refused_unless_the_asset_chooses(project):
    project.lock()
    project.write("lakana.yaml", f"vars: {{big: {2**53}.5}}\n")
    body = "from lakana import var\nreturn pl.DataFrame({'v': [str(var('big'))]})"
    write_asset(project, "default", body)
    write_asset(project, "unused")
    for choice in ("exact", "float"):
        write_asset(project, choice, body, f"decimals='{choice}'")
    tasks = run(project, code=1)
    assert "`big` is a decimal beyond 2^53" in tasks["default"]["error"]["message"]
    assert tasks["unused"]["state"] == "succeeded"
    assert project.rows("SELECT e.v AS e, f.v AS f FROM py.exact e, py.float f") == [
        (f"{2**53}.5", f"{2**53}.0")
    ]


def test_an_interval_arrives_as_a_duration(project, polars):
    gap = "TIMESTAMP '2020-01-01' - TIMESTAMP '2020-01-03 00:00:00.000001'"
    project.write("assets/raw/t.sql", f"{VIEW}SELECT {gap} AS gap, [{{'g': gap}}, NULL] AS nested")
    project.write("assets/raw/months.sql", f"{VIEW}SELECT [INTERVAL 1 MONTH] AS gap")
    write_asset(project, "eager", DESCRIBE, t="raw.t")
    write_asset(project, "lazy", "t = t.collect()" + DESCRIBE, "lazy=True", t="raw.t")
    write_asset(project, "months", t="raw.months")
    tasks = run(project, code=1)
    expected = -dt.timedelta(days=2, microseconds=1)
    for name in ("eager", "lazy"):
        assert [items for _, items in received(project, name).values()] == [
            repr([expected]),
            repr([[{"g": expected}, None]]),
        ]
    assert "has an interval with months" in tasks["months"]["error"]["message"]
