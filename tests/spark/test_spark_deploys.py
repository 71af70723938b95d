"""What a deploy makes of assets on Spark, and a run that can't reach it. These need no cluster."""

import socket

import pytest

from harness.python_assets import run
from harness.spark_assets import write_function, write_sql

# Each reads `raw.a`, and nothing else.
DIALECT = [
    r"""SELECT `my ``col`, "it's FROM raw.no", 'a\' FROM raw.no' 'b', r'\' FROM `raw`.`a`""",
    "SELECT /*+ BROADCAST(a) */ 1L, 2.5BD, 7 DIV 2, x'AB' FROM raw.a -- FROM raw.no's",
    "SELECT array(1, 2)[0], struct(1 AS n), CAST(x AS MAP<STRING, ARRAY<INT>>) FROM raw.a",
    "SELECT k, v FROM raw.a LATERAL VIEW OUTER explode(map('a', 1)) t AS k, v WHERE k RLIKE 'a'",
    "WITH b AS (FROM raw.a SELECT x) SELECT * FROM b LEFT ANTI JOIN b c ON b.x <=> c.x",
    "SELECT first(x) IGNORE NULLS OVER (ORDER BY x) FROM raw.a DISTRIBUTE BY x SORT BY x;",
    "SELECT * EXCEPT (x), filter(l, v -> v) FROM raw.a MINUS SELECT * FROM explode(array(1))",
    "SELECT CAST((SELECT max(x) FROM raw.a) AS STRING), extract(DAY FROM t.d) FROM VALUES (1) t(d)",
    "SELECT x, sum(y) FROM raw.a GROUP BY ALL HAVING max(d) > current_date - INTERVAL 3 DAYS",
    "SELECT * FROM raw.a PIVOT (sum(y) FOR x IN (1 AS one, 2 AS two))",
    "SELECT version AS of FROM raw.a VERSION AS OF 4183020680887155442 AS old",
    "SELECT * FROM raw.a FOR TIMESTAMP AS OF (current_timestamp() - INTERVAL 1 DAY) old",
    "SELECT * FROM raw.a TIMESTAMP AS OF TIMESTAMP '2026-03-01 08:00:00' WHERE x = 1",
]


def test_sparks_own_sql_gives_its_inputs(locked):
    locked.write("assets/raw/a.sql", "SELECT 1 AS x")
    for number, sql in enumerate(DIALECT):
        write_sql(locked, f"big.q{number}", sql)
    locked.lakana("validate")
    (locked.path / "assets/raw/a.sql").unlink()
    errors = locked.lakana("validate", code=1).err
    for number in range(len(DIALECT)):
        assert errors.count(f"assets/big/q{number}.sql:4: ") == 1
    assert errors.count("`raw.a`") == len(DIALECT)


def test_every_problem_is_named_at_its_place(locked):
    locked.write("macros/m.sql", "CREATE MACRO twice(x) AS x * 2;")
    locked.write("assets/raw/v.sql", "/* lakana\nmaterialize: view\n*/ SELECT 1 AS x")
    locked.write("assets/big/name.sql", "/* lakana\nengine: sprak\n*/ SELECT 1")
    write_sql(locked, "big.syntax", "SELECT 1 FROM\nWHERE")
    write_sql(locked, "big.quote", "SELECT 'a\\' AS x")
    write_sql(locked, "big.write", "DROP TABLE raw.v")
    write_sql(locked, "big.macro", "SELECT twice(1)")
    write_sql(locked, "big.variable", "SELECT array($none)")
    write_sql(locked, "big.past", "SELECT * FROM raw.t AT (VERSION => 1)")
    write_sql(locked, "big.view", "SELECT 1", "materialize: view")
    write_sql(locked, "big.merge", "SELECT 1 AS id", "materialize: merge", "unique_key: id")
    write_sql(locked, "big.reader", "SELECT * FROM raw.v")
    write_function(locked, "big.model", "pass", "output='artifact'")
    errors = locked.lakana("validate", code=1).err
    for expected in [
        "name.sql:2: `engine` is `spark` or `duckdb`, not `sprak`",
        "syntax.sql:5: syntax error",
        "quote.sql:4: this quote is never closed",
        "write.sql:4: A query reads data and cannot change it",
        "macro.sql:4: `twice` is a macro, which is DuckDB's SQL",
        "variable.sql:4: there is no variable `none`",
        "past.sql:4: `AT (...)` is DuckDB's SQL",
        "view.sql:3: an asset on Spark can't have this `materialize`",
        "merge.sql:3: an asset on Spark can't have this `materialize`",
        "reader.sql:4: the input `raw.v` is a view",
        "model.py:3: an asset on Spark can't have this `output`",
    ]:
        assert expected in errors


def test_neither_it_nor_its_readers_are_type_checked_before_it_ran(locked):
    write_sql(locked, "big.t", "SELECT only_spark_has(1) AS n", "checks: {not_null: [n]}")
    locked.write("assets/gold/reader.sql", "SELECT n + 1 AS m FROM big.t")
    assert "`big.t` hasn't run yet" in locked.lakana("validate").err


@pytest.mark.parametrize("has_lock", [False, True])
def test_the_lock_must_have_sparks_client(project, has_lock):
    if has_lock:
        project.lock()
    write_sql(project, "big.t", "SELECT 1 AS n")
    errors = project.lakana("validate", code=1).err
    assert "assets/big/t.sql:4: an asset on Spark needs Spark's client" in errors


def test_a_run_says_what_it_lacks(locked):
    write_sql(locked, "big.t", "SELECT 1 AS n", "retries: 1", "retry_delay: 0")
    task = run(locked, code=1)["t"]
    assert "LAKANA_SPARK__REMOTE isn't set" in task["error"]["message"]
    assert task["attempt"] == 1
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        remote = f"sc://127.0.0.1:{closed.getsockname()[1]}"
        task = run(locked, code=1, env={"LAKANA_SPARK__REMOTE": remote})["t"]
    assert task["error"]["message"].startswith("Spark doesn't answer")
    assert task["attempt"] == 2
