"""Spark on its own, with a user's token, as a client of the REST catalog."""

import datetime
import hashlib
import uuid
from decimal import Decimal

import pytest
from pyspark.errors import PySparkException
from pyspark.sql.connect.session import SparkSession

from harness import spark_views
from harness.served import Served


@pytest.fixture
def spark(project, cluster):
    server = Served(project)
    session = SparkSession.builder.remote(cluster.remote).create()
    session.conf.set("spark.sql.catalog.lakana", "org.apache.iceberg.spark.SparkCatalog")
    options = {"type": "rest", "uri": server.url, "warehouse": "dev", "token": server.token}
    for name, value in (options | {"cache-enabled": "false"}).items():
        session.conf.set(f"spark.sql.catalog.lakana.{name}", value)
    session.conf.set("spark.sql.defaultCatalog", "lakana")
    session.conf.set("spark.sql.session.timeZone", "UTC")
    yield session
    session.stop()


def rows(spark, query):
    return [tuple(row) for row in spark.sql(query).collect()]


def test_it_reads_our_tables(project, spark):
    query = (
        "SELECT range AS id, 'é' || range AS \"the name\", -1.5::DECIMAL(20, 1) AS d, "
        "[range] AS l, {'a': 1} AS s, DATE '2024-01-01' + range::INT AS day FROM range(3)"
    )
    project.write(
        "assets/raw/t.sql", f"/* lakana\npartition_by: ['bucket(2, id)', day]\n*/ {query}"
    )
    project.write(
        "assets/raw/m.sql", "/* lakana\nmaterialize: merge\nunique_key: id\n*/ FROM raw.t"
    )
    project.lakana("run")
    project.write("assets/raw/t.sql", query.replace("'é'", "'new'") + " WHERE id = 2")
    project.lakana("run", "--select", "raw.t")
    project.lakana("run", "--select", "raw.m")
    assert rows(spark, "SELECT `the name` FROM raw.m ORDER BY id") == [("é0",), ("é1",), ("new2",)]
    first = project.json("table", "history", "raw.t")[-1]["snapshot_id"]
    assert rows(spark, f"SELECT * FROM raw.t VERSION AS OF {first} WHERE id = 1") == [
        (1, "é1", Decimal("-1.5"), [1], (1,), datetime.date(2024, 1, 2))
    ]
    assert sorted(row[1] for row in rows(spark, "SHOW TABLES IN raw")) == ["m", "t"]


def test_it_reads_a_plain_view_and_is_refused_one_that_it_would_misread(project, spark):
    project.write("assets/raw/t.sql", "SELECT 1 AS id, 'a' AS name, [10, 20] AS l")
    view = "/* lakana\nmaterialize: view\n*/ SELECT {} FROM raw.t"
    project.write("assets/gold/plain.sql", view.format("id + 1 AS n, name"))
    project.write("assets/gold/ours.sql", view.format('"name", l[1] AS n'))
    project.lakana("run")
    assert rows(spark, "SELECT * FROM gold.plain") == [(2, "a")]
    with pytest.raises(PySparkException, match="which Spark could misread"):
        spark.sql("SELECT count(*) FROM gold.ours").collect()


def test_a_view_is_refused_where_it_would_convert_values_otherwise(project, spark):
    spark.conf.set("spark.sql.session.timeZone", "Asia/Kolkata")
    spark_views.create_inputs(project)
    for n, sql in enumerate(spark_views.SAME):
        project.lakana("sql", sql, f"--into=raw.same{n}", "--mode=view")
    queries = [f"SELECT * FROM raw.same{n}" for n in range(len(spark_views.SAME))]
    counts = [f"(SELECT count(*) FROM ({sql}) q)" for sql in queries + spark_views.DIFFERENT]
    both = "SELECT " + ", ".join(f"{count} AS c{n}" for n, count in enumerate(counts))
    assert project.rows(both) == [(1,) * len(counts)]
    assert rows(spark, both) == [(1,) * len(queries) + (0,) * len(spark_views.DIFFERENT)]
    project.lakana("sql", spark_views.DIFFERENT[0], "--into=raw.v", "--mode=view")
    with pytest.raises(PySparkException, match="which Spark could misread"):
        spark.sql("SELECT count(*) FROM raw.v").collect()


def test_it_finds_and_deletes_rows_by_a_uuid_or_a_wide_decimal(project, spark):
    def uuid_of(n):
        return uuid.UUID(hashlib.md5(str(n).encode()).hexdigest())

    def count(where):
        return rows(spark, f"SELECT count(*) FROM raw.t WHERE {where}")[0][0]

    query = (
        "SELECT md5(range::VARCHAR)::UUID AS u, md5((range % 3)::VARCHAR)::UUID AS few, "
        "md5('0')::UUID AS one, (range % 4)::DECIMAL(20, 2) AS d FROM range(1200)"
    )
    project.lakana("sql", query, "--into=raw.t")
    assert count("d = 2") == 300
    assert count(f"few = '{uuid_of(1)}'") == 400
    # Every value of these two starts with `c`, which Java takes for less than `1`.
    low = uuid.UUID(int=1)
    assert count(f"few > '{low}' AND one > '{low}'") == 1200
    # The later rounds read the file that Spark wrote. Of these values, one starts below `8`.
    for done, n in enumerate([5, 6, 7], 1):
        assert count(f"u = '{uuid_of(n)}'") == 1
        spark.sql(f"DELETE FROM raw.t WHERE u = '{uuid_of(n)}'")
        assert project.rows("SELECT count(*) FROM raw.t") == [(1200 - done,)]
    spark.sql("ALTER TABLE raw.t RENAME COLUMN u TO id")
    spark.sql("ALTER TABLE raw.t SET TBLPROPERTIES ('a' = 'b')")
    assert count(f"id = '{uuid_of(8)}'") == 1


def test_our_assets_read_what_it_writes(project, spark):
    def agree(expected):
        project.lakana("run")
        assert project.rows("SELECT * EXCLUDE (ts) FROM gold.copy ORDER BY id") == expected
        assert rows(spark, "SELECT * EXCEPT (ts) FROM ext.t ORDER BY id") == expected

    project.write("assets/gold/copy.sql", "FROM ext.t")
    modes = ", ".join(f"'write.{how}.mode' = 'merge-on-read'" for how in ("delete", "update"))
    spark.sql("CREATE NAMESPACE ext")
    spark.sql(
        f"CREATE TABLE ext.t PARTITIONED BY (days(ts), region) TBLPROPERTIES ({modes}) AS "
        "SELECT CAST(id AS INT) AS id, IF(id < 3, 'a', 'b/c') AS region, "
        "TIMESTAMP '2024-01-01 10:00:00' AS ts FROM range(5)"
    )
    spark.sql("INSERT INTO ext.t VALUES (5, NULL, NULL)")
    agree([(0, "a"), (1, "a"), (2, "a"), (3, "b/c"), (4, "b/c"), (5, None)])

    spark.sql("DELETE FROM ext.t WHERE id % 5 = 1")
    spark.sql("UPDATE ext.t SET id = 30 WHERE id = 3")
    assert rows(spark, "SELECT count(*) FROM ext.t.delete_files") == [(2,)]
    agree([(0, "a"), (2, "a"), (4, "b/c"), (5, None), (30, "b/c")])

    spark.sql("ALTER TABLE ext.t ALTER COLUMN id TYPE BIGINT")
    spark.sql("ALTER TABLE ext.t RENAME COLUMN region TO area")
    spark.sql("ALTER TABLE ext.t ADD COLUMN note STRING")
    spark.sql("INSERT OVERWRITE ext.t PARTITION (area = 'a') VALUES (5000000000, NULL, 'new')")
    spark.sql("ALTER TABLE ext.t ADD PARTITION FIELD bucket(4, id)")
    spark.sql("INSERT INTO ext.t VALUES (6, 'a', NULL, 'x')")
    kept = [(4, "b/c", None), (5, None, None), (6, "a", "x"), (30, "b/c", None)]
    agree([*kept, (5000000000, "a", "new")])

    before = project.json("table", "get", "ext.t")["id"]
    spark.sql("CREATE OR REPLACE TABLE ext.t AS SELECT 7L AS id, current_timestamp() AS ts")
    agree([(7,)])
    assert project.json("table", "get", "ext.t")["id"] == before

    project.lakana("env", "protect", "dev")
    with pytest.raises(PySparkException, match="protected"):
        spark.sql("INSERT INTO ext.t VALUES (8, NULL)")
