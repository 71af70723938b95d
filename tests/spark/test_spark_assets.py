"""Assets on a real Spark cluster."""

import signal
import subprocess
import sys
from uuid import UUID

import pyarrow as pa
import pytest

from harness import ROOT
from harness.large_frame import FRAME
from harness.live import finish, wait_for
from harness.python_assets import run, write_asset
from harness.rest import rest_catalog
from harness.served import Served
from harness.spark_assets import write_function, write_sql
from harness.team import Team

ORDERS = """
SELECT range AS id, ['north', 'süd', 'it''s', NULL][range % 4 + 1] AS region,
  ((range * 37 % 1000 - 300) / 100)::DECIMAL(9, 2) AS price, (range / 8)::DOUBLE AS weight,
  TIMESTAMP '2024-03-30 22:00:00.000001' + INTERVAL (range) MINUTE AS placed,
  TIMESTAMPTZ '2024-03-30 22:00:00+00' + INTERVAL (range) MINUTE AS paid,
  range % 2 = 0 AS "is even", [range, NULL] AS parts, {'n': range, 'b': 'x'::BLOB} AS detail
FROM range(3000)
"""
# Each means the same to both engines.
SHARED_SQL = {
    "silver.orders": "SELECT *, CAST(paid AS DATE) AS day FROM raw.orders WHERE id >= $lowest",
    "gold.totals": "SELECT region, sum(n) AS n, max(top) AS top FROM gold.regions GROUP BY region",
}
DOUBLED = """import polars as pl
from lakana import asset
@asset(inputs={"orders": "silver.orders"}, decimals="exact")
def build(orders):
    return orders.select("id", "region", "day", "price", twice=pl.col("id") * 2)
"""
ENDLESS = "SELECT count(*) AS n FROM range(0, 1000000000000000, 1, 2) WHERE xxhash64(id) = 1"


def columns(project, table):
    return [(each["name"], each["type"]) for each in project.json("table", "get", table)["columns"]]


def field_ids(project, table):
    return {field.name: field.field_id for field in project.iceberg(table).schema().fields}


def test_a_mixed_graph_gives_what_duckdb_alone_gives(on_spark, project_at, tmp_path, cluster):
    mixed, plain = on_spark, project_at(tmp_path / "plain")
    earlier = len(cluster.history())
    for project in (mixed, plain):
        project.write("lakana.yaml", "repo: project\nvars: {lowest: 10}\n")
        project.write("assets/raw/orders.sql", ORDERS)
        project.write("assets/gold/totals.sql", SHARED_SQL["gold.totals"])
    write_sql(mixed, "silver.orders", SHARED_SQL["silver.orders"], "partition_by: [region]")
    mixed.write("assets/silver/doubled.py", DOUBLED)
    mixed.write("src/labels.py", "def label(region):\n    return (region or 'none').upper()\n")
    body = """
        print("counting on", SparkSession.active().version)
        return rows.groupBy(F.udf(label)("region").alias("region"), "day").agg(
            F.count("*").alias("n"), F.max("price").alias("top"), F.min("twice").alias("low"))
    """
    write_function(mixed, "gold.regions", body, rows="silver.doubled")
    function = mixed.path / "assets/gold/regions.py"
    function.write_text("from labels import label\n" + function.read_text())

    plain.write("assets/silver/orders.sql", SHARED_SQL["silver.orders"])
    doubled = "SELECT id, region, day, price, id * 2 AS twice FROM silver.orders"
    plain.write("assets/silver/doubled.sql", doubled)
    plain.write(
        "assets/gold/regions.sql",
        "SELECT upper(coalesce(region, 'none')) AS region, day, count(*) AS n, max(price) AS top, "
        "min(twice) AS low FROM silver.doubled GROUP BY ALL",
    )
    assert mixed.json("run", "--atomic")["state"] == plain.json("run")["state"] == "succeeded"

    for table in ["silver.orders", "silver.doubled", "gold.regions", "gold.totals"]:
        assert columns(mixed, table) == columns(plain, table)
        query = f"FROM {table} ORDER BY ALL"
        assert mixed.records(query) == plain.records(query) != []
    theirs, ours = (each.iceberg("silver.orders") for each in (mixed, plain))
    assert theirs.scan().to_arrow().sort_by("id").to_pylist() == ours.scan().to_arrow().to_pylist()
    assert len(list(theirs.scan(row_filter="region = 'süd'").plan_files())) == 1
    assert mixed.rows("SELECT count(*) FROM silver.orders WHERE region = 'süd'") == [(747,)]
    lineage = [each.json("table", "lineage", "gold.totals")["nodes"] for each in (mixed, plain)]
    assert [node["name"] for node in lineage[0]] == [node["name"] for node in lineage[1]]

    log = mixed.lakana("runs", "logs").out
    assert "counting on 4.1" in log
    assert len({line.split()[-1] for line in log.splitlines() if ", session " in line}) == 2
    assert set(cluster.jobs("silver.orders").values()) == {"JobSucceeded"}
    history = cluster.history()[earlier:]
    assert history.count("spark.sql.catalog.lakana_output.warehouse") > 0
    assert (log + history + cluster.logs()).count("lakana_task_") == 0
    # Now its columns are known, and its readers are checked.
    mixed.write("assets/gold/wrong.sql", "SELECT missing FROM silver.orders")
    assert "missing" in mixed.lakana("validate", code=1).err


def test_a_replace_keeps_ids_and_policies_and_a_check_blocks_it(on_spark):
    project = on_spark
    project.write("assets/big/t.sql", "SELECT 1 AS id, 'a' AS secret, 1 AS kind, 1 AS gone")
    project.lakana("run")
    project.lakana("principal", "create", "ada")
    project.lakana(
        "grant", "create", "--kind", "ENVIRONMENT", "--principal", "ada", "--role", "ANALYST"
    )
    mask = ["big.t", "secret", "--principal", "ada", "--expression", "'*'"]
    project.lakana("column-mask", "create", *mask)
    before = project.json("table", "get", "big.t")["id"]

    check = "checks: {not_null: [id]}"
    write_sql(project, "big.t", "SELECT 'b' AS secret, 2L AS id, 'x' AS kind, 1 AS fresh", check)
    project.lakana("run")
    assert project.json("table", "get", "big.t")["id"] == before
    assert field_ids(project, "big.t") == {"secret": 2, "id": 1, "kind": 5, "fresh": 6}
    assert project.json("sql", "SELECT secret FROM big.t", "--as", "ada") == [{"secret": "*"}]

    write_sql(project, "big.t", "SELECT 'c' AS secret, CAST(NULL AS LONG) AS id", check)
    assert "not_null" in run(project, code=1)["t"]["error"]["message"]
    assert project.rows("FROM big.t") == [("b", 2, "x", 1)]
    assert len(project.json("table", "history", "big.t")) == 2

    write_sql(project, "big.t", "SELECT secret, id + 1 AS id FROM big.t")  # It reads itself.
    project.lakana("run")
    assert project.rows("FROM big.t") == [("b", 3)]

    first = project.json("table", "history", "big.t")[-1]["snapshot_id"]
    write_sql(project, "big.past", f"SELECT old.secret FROM big.t VERSION AS OF {first} old")
    project.lakana("run", "--select", "big.past")
    assert project.rows("FROM big.past") == [("a",)]


def test_an_incremental_appends_what_is_new(on_spark):
    project = on_spark
    keys = ["materialize: incremental", "incremental_key: at", "partition_by: ['day(at)']"]
    query = "SELECT id, timestamp_micros(id) AS `at`, {} FROM range({})"
    write_sql(project, "big.t", query.format("'old' AS v", 3), *keys)
    project.lakana("run")
    assert run(project)["t"]["rows"] == 0
    write_sql(project, "big.t", query.format("1 AS v", 5), *keys)
    assert "`v` changes from string to int" in run(project, code=1)["t"]["error"]["message"]

    (project.path / "assets/big/t.sql").unlink()
    body = """
        assert lakana.watermark().microsecond == 2
        return SparkSession.active().range(5).withColumn("at", F.timestamp_micros("id"))
    """
    keys = "materialize='incremental', incremental_key='at'"
    write_function(project, "big.t", body, keys)
    assert "`v` (string) is missing" in run(project, code=1)["t"]["error"]["message"]
    write_function(project, "big.t", body, keys + ", evolve_schema=True")
    assert run(project)["t"]["rows"] == 2
    rows = [(0, "old"), (1, "old"), (2, "old"), (3, None), (4, None)]
    assert project.rows("SELECT id, v FROM big.t ORDER BY id") == rows
    assert [each["operation"] for each in project.json("table", "history", "big.t")] == [
        "append"
    ] * 2


def test_an_incremental_notices_late_files_and_refuses_a_numeric_retype(on_spark):
    project = on_spark
    keys = ["materialize: incremental", "incremental_key: id", "evolve_schema: true"]
    project.lakana("sql", "SELECT 5 AS id", "--into", "raw.t")
    write_sql(project, "big.t", "SELECT id, 10 AS v FROM raw.t", *keys)
    project.lakana("run")
    for new_id, is_late in [(6, False), (2, True)]:
        project.lakana("sql", f"SELECT {new_id} AS id", "--into", "raw.t", "--mode", "append")
        assert ("may be incomplete" in str(run(project)["t"]["warnings"])) == is_late
    write_sql(project, "big.t", "SELECT id, 7.75 AS v FROM raw.t", *keys)
    assert "would hide the table's values" in run(project, code=1)["t"]["error"]["message"]


def test_variables_are_typed_literals(on_spark):
    text = "it's \\ ${java:user.home} \n\"é\" '); --"
    on_spark.write(
        "lakana.yaml",
        "repo: project\nvars: {text: a, ids: [1, 3], none: [], rate: 0.25,\n"
        "  big: 1e300, yes_no: true,\n"
        "  day: 2024-01-31, local: 2024-01-31 12:00:00, moment: 2024-01-31 12:00:00+01:00}\n",
    )
    query = (
        "SELECT id, $text, '$text' AS plain, $ids, $rate, $big, $yes_no, $day, $local, $moment "
        "FROM {} WHERE id IN $ids AND id NOT IN $none"
    )
    write_sql(on_spark, "big.t", query.format("range(5)"))
    on_spark.write("assets/small/t.sql", query.format("range(5) r(id)"))
    on_spark.lakana("run", "--var", f"text={text}")
    assert columns(on_spark, "big.t") == columns(on_spark, "small.t")
    rows = on_spark.records("FROM big.t ORDER BY id")
    assert rows == on_spark.records("FROM small.t ORDER BY id")
    assert [row["text"] for row in rows] == [text, text]


def test_failures_have_their_place_and_only_passing_ones_are_retried(on_spark):
    project, retry = on_spark, ["retries: 1", "retry_delay: 0"]
    project.write("assets/raw/other.sql", "SELECT 1 AS n")
    write_sql(project, "big.column", "SELECT id,\n  missing FROM range(3)", *retry)
    write_sql(project, "big.zero", "SELECT 1 / id AS n FROM range(3)", *retry)
    write_sql(project, "big.type", "SELECT map('a', 1) AS m", *retry)
    write_function(project, "big.undeclared", "return SparkSession.active().table('raw.other')")
    flag = str(project.marker("tried"))
    body = f"""
        def once(id):
            import os
            if not os.path.exists({flag!r}):
                open({flag!r}, "w").close()
                raise OSError("a passing fault")
            return id
        return SparkSession.active().range(1).select(F.udf(once, "long")("id").alias("id"))
    """
    write_function(project, "big.flaky", body, "retries=1, retry_delay=0")
    tasks = run(project, code=1)
    for name, line, words in [
        ("column", 7, "`missing` cannot be resolved"),
        ("zero", 6, "DIVIDE_BY_ZERO"),
        ("type", 6, "column 'm' has type map<string,int>"),
        ("undeclared", 3, "a task token lacks the right READ_TABLE on `raw.other`"),
    ]:
        error = tasks[name]["error"]
        assert words in error["message"]
        assert (error["line"], tasks[name]["attempt"]) == (line, 1)
    assert (tasks["flaky"]["state"], tasks["flaky"]["attempt"]) == ("succeeded", 2)
    assert "OSError: a passing fault" in project.lakana("runs", "logs", "--task", "big.flaky").out
    assert [table["name"] for table in project.json("table", "list")] == ["big.flaky", "raw.other"]


@pytest.mark.parametrize("how", ["cancel", "timeout", "kill"])
def test_the_job_stops_with_its_attempt(on_spark, cluster, how):
    name = f"big.{how}"
    earlier = cluster.jobs(name)
    if how == "timeout":
        # It ends as a cancel does, whether or not the job has started by then.
        write_sql(on_spark, name, ENDLESS, "timeout: 10")
        assert run(on_spark, code=1)[how]["error"]["type"] == "timeout"
    else:
        write_sql(on_spark, name, ENDLESS)
        process = on_spark.start("run")
        wait_for(lambda: cluster.jobs(name) != earlier or process.poll() is not None)
        assert None in cluster.jobs(name).values()
        wait_for(lambda: not cluster.is_idle())
        if how == "cancel":
            assert on_spark.json("runs", "cancel")["state"] == "cancelled"
        else:
            process.kill()
        finish(process, 1 if how == "cancel" else -signal.SIGKILL)
    wait_for(lambda: None not in cluster.jobs(name).values())
    wait_for(cluster.is_idle)
    assert on_spark.json("table", "list") == []


def test_a_team_runs_it_on_s3_with_the_least_rights(on_spark, shared_storage):
    project = on_spark
    team = Team(project, shared_storage)
    team.start_worker(LAKANA_RUN__SERVER_URL=team.server.url)
    project.lakana("sql", "SELECT range AS id FROM range(10)", "--into", "raw.t")
    project.lakana("ns", "create", "big")
    project.lakana("principal", "create", "etl", "--type", "service-account")
    for place, action in [("raw", "READ_TABLE"), ("big", "CREATE_TABLE"), ("big", "WRITE_TABLE")]:
        grant = ["--kind", "NAMESPACE", "--ns", place, "--principal", "etl", "--action", action]
        project.lakana("grant", "create", *grant)
    write_sql(project, "big.t", "SELECT sum(id) AS n FROM raw.t")
    project.lakana("deployments", "set-run-as", "--principal", "etl")
    project.lakana("run")
    assert project.rows("FROM big.t") == [(45,)]
    assert project.json("table", "get", "big.t")["metadata_location"].startswith("s3://")
    project.lakana("run")  # A replace, of a table that it can't read.
    assert len(project.json("table", "history", "big.t")) == 2

    policy = ["raw.t", "--principal", "etl", "--expression", "id < 3"]
    project.lakana("row-filter", "create", *policy)
    error = run(project, code=1)["t"]["error"]
    assert error["message"].startswith("`etl` reads the input `raw.t` under a row filter or a mask")
    assert error["line"] == 4


def test_the_benchmark_works(cluster, environment):
    command = [sys.executable, "-m", "bench", "--workload=spark", "--size=50", "--rounds=1"]
    env = environment | {"TEST_SPARK_CLUSTER": str(cluster.folder)}
    result = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert "Both engines built the same tables." in result.stdout, result.stderr


def test_spark_reads_a_file_whose_pages_polars_wrote(on_spark):
    write_asset(on_spark, "large", FRAME + "return frame")
    chosen = "SELECT * FROM py.large WHERE n % 1000 = 5 AND day >= DATE '1973-01-01' OR n = 5"
    write_sql(on_spark, "gold.chosen", chosen)
    run(on_spark)
    found = on_spark.rows("FROM gold.chosen ORDER BY n")
    assert len(found) == 141
    assert str(found) == str(on_spark.rows(f"{chosen} ORDER BY n"))


def test_an_asset_finds_rows_by_a_uuid_whoever_wrote_the_files(on_spark):
    """PyArrow's file has the statistics that Java misreads, as those of release 0.1.0 do."""
    project = on_spark
    low, high = UUID(int=1), UUID(int=2**128 - 1)
    ids = pa.array([low.bytes, high.bytes], pa.uuid())
    rows = pa.table({"n": [1, 2], "Id": ids, "s": pa.StructArray.from_arrays([ids], ["u"])})
    catalog = rest_catalog(Served(project))
    catalog.create_namespace("ext")
    catalog.create_table("ext.t", rows.schema).append(rows)
    for name in ("LAKANA_URL", "LAKANA_TOKEN"):
        del project.env[name]
    write_sql(
        project,
        "gold.by_sql",
        f"SELECT t.* EXCEPT (s) FROM ext.t JOIN `ext`.`t` b ON ext.t.id = b.id "
        f"WHERE t.id = '{high}' AND b.s.u > '{low}'",
    )
    body = f"return t.where(F.col('id') == '{low}').select('n', 's.u')"
    write_function(project, "gold.by_python", body, t="ext.t")
    project.lakana("run")
    assert project.rows("FROM gold.by_sql") == [(2, str(high))]
    assert project.rows("FROM gold.by_python") == [(1, str(low))]
