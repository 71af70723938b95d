"""Which files a query reads."""

import os
import random
from urllib.parse import unquote

import pytest

from harness.foreign import local
from harness.python_assets import write_asset
from harness.relay import http_relay
from harness.served import Served

LONG = "a" * 16
# For each column, its type and values near which a bound, a transform or a cast could go wrong.
VALUES = {
    "i": ("INTEGER", ["-11", "-10", "-1", "0", "9", "10", "2147483647"]),
    "m": ("DECIMAL(20,2)", ["-1.50", "-0.01", "0", "0.10", "1.28", "9.99"]),
    "f": ("FLOAT", ["'-inf'", "'-0.0'", "0", "0.1", "'inf'", "'nan'"]),
    "x": ("DOUBLE", ["-1", "'-0.0'", "0.1", "5", "'nan'"]),
    "s": ("VARCHAR", ["''", "'A'", "'a'", "'ab'", f"'{LONG}a'", f"'{LONG}z'", "'é'", "'💥'"]),
    "b": ("BLOB", ["''", r"'\x00'", r"'\x5C'", r"'\xFF'", r"'\xFF\xFF'"]),
    "u": ("UUID", [f"'{digit * 32}'" for digit in "078f"]),
    "y": ("BOOLEAN", ["true", "false"]),
    "d": ("DATE", ["'1969-12-31'", "'1970-01-01'", "'2024-01-31'", "'2024-02-01'", "'infinity'"]),
    "ts": ("TIMESTAMP", ["'1969-12-31 23:59:59.9'", "'2024-01-31 23:59:59'", "'2024-02-01'"]),
    "tz": ("TIMESTAMPTZ", ["'1970-01-01'", "'2024-02-01 00:30+01'", "'2024-01-31 23:30-01'"]),
}
KIN = [["i", "m", "f", "x"], ["d", "ts", "tz"]]
SPECS = [
    [],
    ["truncate(10, i)", "day(ts)"],
    ["bucket(3, s)", "x"],
    ["truncate(1, s)", "month(tz)"],
    ["bucket(2, m)", "u"],
    ["truncate(100, m)", "year(ts)", "y"],
    ["hour(tz)", "truncate(1, b)", "bucket(2, i)"],
    ["d", "f", "bucket(2, u)"],
]
# {t} is the table, {p} and {q} are conditions on `a`, and {r} is one on `b`.
SHAPES = [
    *["SELECT a.id FROM {t} a WHERE {p}"] * 8,
    "SELECT a.id FROM (SELECT * FROM {t} ORDER BY id LIMIT 40) a WHERE {p}",
    "SELECT a.id + 100 * n FROM (SELECT *, row_number() OVER (ORDER BY id) n FROM {t}) a WHERE {p}",
    "SELECT a.id FROM {t} a WHERE {p} UNION ALL SELECT count(*) FROM {t}",
    "SELECT a.id FROM {t} a LEFT JOIN {t} b ON a.id = b.id + 1 AND {r} WHERE {p} AND b.id IS NULL",
    "SELECT a.id FROM {t} a LEFT JOIN {t} b ON a.id = b.id + 1 AND {q} WHERE {p} AND {r}",
    "SELECT coalesce(a.id, -b.id) FROM {t} a FULL JOIN {t} b ON a.id = b.id + 9 AND {q} WHERE {r}",
    "SELECT a.id FROM {t} a WHERE {p} AND a.i NOT IN (SELECT b.i FROM {t} b WHERE {r})",
    "SELECT a.id FROM {t} a WHERE {p} AND EXISTS (FROM {t} b WHERE b.s = a.s AND {r})",
    "WITH c AS (FROM {t}) SELECT a.id FROM c a WHERE {p} UNION ALL SELECT id FROM c b WHERE {r}",
    "SELECT a.id FROM (SELECT * REPLACE (-i AS i, ts AS tz, upper(s) AS s) FROM {t}) a WHERE {p}",
]


def literal(rng, name):
    kind, values = VALUES[name]
    return f"CAST({rng.choice([*values * 3, 'NULL'])} AS {kind})"


def comparison(rng, alias):
    name = rng.choice(list(VALUES))
    kin = next((group for group in KIN if name in group), [name])
    value = f"{alias}.{name}"
    if rng.random() < 0.25:
        value = f"TRY_CAST({value} AS {VALUES[rng.choice(kin)][0]})"
    if name == "s" and rng.random() < 0.4:
        return rng.choice(
            [f"{value} COLLATE nocase = 'A'", f"{value} LIKE '{rng.choice(['a', LONG])}%'"]
        )
    source = rng.choice([name, name, *kin])
    form = rng.randrange(8)
    negation = rng.choice(["", "", "NOT"])
    if form == 0:
        return f"{value} IS {negation} NULL"
    if form == 1:
        items = [literal(rng, source) for _ in range(rng.choice([2, 7]))]
        return f"{value} {negation} IN ({', '.join(items)})"
    if form == 2:
        return f"{value} {negation} BETWEEN {literal(rng, source)} AND {literal(rng, source)}"
    operators = ["=", "=", "<>", "<", "<=", ">", ">=", f"IS {negation} DISTINCT FROM"]
    return f" {rng.choice(operators)} ".join(rng.sample([value, literal(rng, source)], 2))


def condition(rng, alias, depth=2):
    form = rng.randrange(6) if depth else 5
    if form > 2:
        return f"({comparison(rng, alias)})"
    left, right = (condition(rng, alias, depth - 1) for _ in range(2))
    return [f"({left} AND {right})", f"({left} OR {right})", f"(NOT {left})"][form]


def test_skipping_changes_no_result(project):
    rng = random.Random(int(os.environ.get("SEED", "0")))
    Served(project)
    for step, terms in enumerate(SPECS):
        rows = [
            f"({12 * step + i}, {', '.join(literal(rng, name) for name in VALUES)})"
            for i in range(12)
        ]
        project.write(
            "assets/gold/split.sql",
            f"/* lakana\nmaterialize: incremental\nincremental_key: id\npartition_by: {terms}\n*/\n"
            f"FROM (VALUES {', '.join(rows)}) v(id, {', '.join(VALUES)})",
        )
        project.lakana("run")
    # One file, so that nothing is skipped.
    project.lakana("sql", "FROM gold.split ORDER BY id", "--into", "gold.whole")
    for _ in range(int(os.environ.get("ROUNDS", "6"))):
        queries = [
            rng.choice(SHAPES).format(
                t="{t}", p=condition(rng, "a"), q=condition(rng, "a"), r=condition(rng, "b")
            )
            for _ in range(20)
        ]
        listed = [f"(SELECT list(n ORDER BY n) FROM ({query}) v(n))" for query in queries]
        columns = ", ".join(f"{query} AS q{i}" for i, query in enumerate(listed))
        [expected] = project.rows("SELECT " + columns.format(t="gold.whole"))
        for query, ids in zip(listed, expected, strict=True):
            assert project.rows(f"SELECT {query.format(t='gold.split')} AS q") == [(ids,)], query


DAYS = (
    "SELECT range AS id, TIMESTAMPTZ '2024-01-01' + INTERVAL (range * 6) HOUR AS ts, "
    "'k' || range // 4 AS k, {{'n': range}} AS s FROM range({})"
)
ADMIN = ("--principal", "admin", "--expression")


@pytest.fixture
def second_day(project):
    """`raw.t` has ids 4 to 7 in its second day, and the files of its other days are gone."""
    project.write("assets/raw/t.sql", "/* lakana\npartition_by: day(ts)\n*/\n" + DAYS.format(12))
    project.lakana("run")
    (project.path / "assets/raw/t.sql").unlink()
    for task in project.iceberg("raw.t").scan().plan_files():
        if task.file.partition[0] != 19724:
            local(task.file.file_path).unlink()


def test_the_conditions_that_skip(project, second_day):
    snapshot = project.json("table", "get", "raw.t")["snapshot_id"]
    project.lakana(
        "sql", "SELECT id AS n, ts::DATE AS day FROM raw.t WHERE id = 4", "--into", "raw.one"
    )
    view = "SELECT id AS n, ts::DATE AS day FROM raw.t WHERE id BETWEEN 4 AND 7"
    project.lakana("sql", view, "--into", "raw.v", "--mode", "view")
    Served(project)
    for source in [
        "raw.t WHERE ts >= '2024-01-02' AND ts < '2024-01-03'",
        "raw.t WHERE ts::DATE = '2024-01-02'",
        "raw.t WHERE date_trunc('day', ts) = '2024-01-02'",
        "raw.t WHERE ts BETWEEN '2024-01-02 01:00+01' AND '2024-01-02 13:00-05'",
        "raw.t WHERE NOT (id < 4 OR id > 7.5)",
        "raw.t WHERE id IN (4, 5, 6, 7, 50, 51, 52, NULL)",
        "raw.t WHERE k LIKE 'k1%' OR id IS NULL",
        "raw.t WHERE s.n > 3 AND s.n < 8",
        "raw.t WHERE k = 'k1' AND ts < now() AND ts < current_date",
        f"raw.t AT (VERSION => {snapshot}) WHERE k = 'k1'",
        "raw.v WHERE day > '2024-01-01'",
        "raw.t a JOIN raw.t b USING (id, k) WHERE a.k = 'k1'",
        "raw.one LEFT JOIN raw.t ON k = 'k1'",
        "(SELECT k, id FROM raw.t GROUP BY ALL) WHERE k = 'k1'",
    ]:
        assert project.rows(f"SELECT count(*) FROM {source}") == [(4,)], source
    assert project.rows("SELECT count(*) FROM raw.t WHERE ts > now() - INTERVAL 1 DAY") == [(0,)]
    clock = "typeof([now()]) AS a, typeof(current_date) AS b, now() > '2025-01-01' AS c"
    stopped = project.rows(f"SELECT {clock} FROM raw.t WHERE id = 4")
    assert stopped == project.rows(f"SELECT {clock}")
    nothing = project.records("SELECT (SELECT max(id) FROM raw.t WHERE id > 99)")
    assert nothing == [{"(SELECT max(id) FROM t WHERE (id > 99))": None}]
    assert '"idd" not found' in project.lakana("sql", "FROM raw.t WHERE idd = 1", code=9).err
    project.lakana("sql", "FROM raw.t WHERE k = 'k1' OR id % 2 = 0", code=1)


def test_variables_macros_and_python_inputs_skip(project, second_day):
    project.lock()
    project.write("lakana.yaml", "repo: project\nvars:\n  key: k1\n")
    project.write("sources/raw/t.yaml", "external: true\n")
    project.write("macros/is.sql", "CREATE MACRO is_key(k) AS k = $key;")
    project.write(
        "assets/gold/v.sql", "/* lakana\nmaterialize: view\n*/\nFROM raw.t WHERE is_key(k)"
    )
    write_asset(project, "t", "return rows.select('id')", rows="gold.v")
    project.lakana("run")
    assert project.rows("SELECT count(*) FROM py.t") == [(4,)]


def test_policies_keep_hidden_values_out_of_it(project, second_day):
    count = "SELECT count(*) FROM raw.t WHERE "
    project.lakana("column-mask", "create", "raw.t", "k", *ADMIN, "'masked'")
    assert project.rows(count + "k = 'masked' AND id BETWEEN 4 AND 7") == [(4,)]
    # Whether a missing file is needed mustn't depend on what a policy hides.
    answers = {project.lakana("sql", count + f"k = '{k}'", code=None) for k in ["k0", "k1", "k9"]}
    assert len(answers) == 1
    project.lakana("row-filter", "create", "raw.t", *ADMIN, "id % 2 = 9")
    answers = {project.lakana("sql", count + f"id = {n}", code=None) for n in [0, 4, 99]}
    assert len(answers) == 1


def test_one_day_of_a_thousand_files_on_s3(project, s3):
    root = s3.new_root()
    project.env |= s3.env | {"LAKANA_STORAGE__ROOT": root, "LAKANA_STORAGE__CACHE_BYTES": "1"}
    front = "/* lakana\nmaterialize: incremental\nincremental_key: ts\n{}*/\n"
    by_day = front.format("partition_by: day(ts)\n")
    project.write("assets/raw/t.sql", by_day + DAYS.format(3996))
    project.write(
        "assets/gold/t.sql", front.format("") + "SELECT id, ts FROM raw.t WHERE id > 3990"
    )
    project.lakana("run")
    project.write("assets/raw/t.sql", by_day + DAYS.format(4000))
    project.lakana("run", "--select", "raw.t")
    table = project.iceberg("raw.t")
    days = {
        task.file.file_path: task.file.partition[0] - 19723 for task in table.scan().plan_files()
    }
    assert len(days) == 1000

    def fetched_days(*command):
        paths = []
        with http_relay(s3.ports[0], lambda request: paths.append(request.path)) as port:
            project.lakana(*command, env={"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}"})
        # How often the root's marker is renewed depends on how long the command takes.
        assert len([path for path in paths if not path.endswith("/lakana-instance")]) < 27
        return [days["s3:/" + unquote(path)] for path in paths if "s3:/" + unquote(path) in days]

    assert fetched_days("sql", "FROM raw.t WHERE ts::DATE = '2024-01-11'") == [10]
    project.write("assets/gold/t.sql", front.format("") + "SELECT id, ts FROM raw.t")
    assert fetched_days("run", "--select", "gold.t") == [999]
    assert project.rows("SELECT min(id), count(*) FROM gold.t") == [(3991, 9)]
