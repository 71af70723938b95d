"""What Spark needs of our tables and views. tests/spark/ sees the same with Spark itself."""

import duckdb
import pyarrow.parquet as pq
import pytest

from harness import spark_views
from harness.rest import rest_catalog
from harness.served import Served
from harness.upkeep import local

UUIDS = """
SELECT range % 2 AS part, [range] AS l, md5(range::VARCHAR)::UUID AS u,
  {'n': range, 'few': md5((range % 6)::VARCHAR)::UUID} AS s, md5('')::UUID AS one
FROM range(1000)
"""


def data_files(table):
    return [task.file for task in table.scan().plan_files()]


def chunks(file):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        found = connection.execute("FROM parquet_metadata(?)", [str(local(file.file_path))])
        names = [column[0] for column in found.description]
        rows = [dict(zip(names, row, strict=True)) for row in found.fetchall()]
    return {row["path_in_schema"]: row for row in rows}


@pytest.mark.parametrize("partitions", ["[]", "[part, one]"])
def test_a_uuid_has_no_statistics_that_java_would_misread(project, partitions):
    project.write("assets/raw/t.sql", f"/* lakana\npartition_by: {partitions}\n*/ {UUIDS}")
    project.lakana("run")
    table = project.iceberg("raw.t")
    for file in data_files(table):
        assert local(file.file_path).stat().st_size == file.file_size_in_bytes
        bounded = map(table.schema().find_column_name, {*file.lower_bounds, *file.upper_bounds})
        assert set(bounded) == {"part", "s.n"}
        found = chunks(file)
        assert found["s, n"]["stats_min_value"] is not None
        for name in ("u", "s, few", "one"):
            assert found[name]["stats_min_value"] is found[name]["stats_max_value"] is None
            assert found[name]["stats_null_count"] == 0
            assert "PLAIN" in found[name]["encodings"].split(", ")
        assert found["u"]["stats_min"] < found["u"]["stats_max"]  # DuckDB skips by these.
        assert found["one"]["stats_min"] is None
        assert pq.read_table(local(file.file_path)).num_rows == file.record_count
    assert not any(each.partitions for each in table.current_snapshot().manifests(table.io))
    assert project.rows("SELECT l[1] FROM raw.t WHERE u = md5('7')::UUID") == [(7,)]
    assert project.rows("SELECT count(*) FROM raw.t WHERE s.few = md5('5')::UUID") == [(166,)]


def test_clients_are_told_to_write_no_bounds_for_a_uuid(project):
    project.lakana("sql", UUIDS, "--into=raw.t")
    table = rest_catalog(Served(project)).load_table("raw.t")
    assert table.properties["write.metadata.metrics.column.s.few"] == "counts"
    assert table.properties["write.parquet.stats-enabled.column.u"] == "false"
    table.transaction().set_properties(table.properties | {"a": "b"}).commit_transaction()
    stored = project.iceberg("raw.t").properties
    assert stored["a"] == "b" and not any(".column." in name for name in stored)


def test_a_decimal_that_is_wider_than_specified_has_no_bloom_filter(project):
    """Java would hash such a value at the specified width, miss it, and skip the row group."""
    widths = range(19, 36)
    columns = ", ".join(f"(range % 3)::DECIMAL({digits}, 2) AS d{digits}" for digits in widths)
    query = f"SELECT range % 3 AS n, {columns}, {{'d': d20}} AS s FROM range(10000)"
    project.lakana("sql", query, "--into=raw.t")
    [file] = data_files(project.iceberg("raw.t"))
    filtered = [name for name, chunk in chunks(file).items() if chunk["bloom_filter_offset"]]
    assert filtered == ["n"]  # So DuckDB does write one for values like these.


def test_spark_gets_a_refusal_for_a_view_whose_values_it_would_convert_otherwise(project):
    served = Served(project)
    spark_views.create_inputs(project)
    for sql in spark_views.SAME + spark_views.DIFFERENT:
        project.lakana("sql", sql, "--into=raw.v", "--mode=view")
        view = served.request("GET", "/v1/dev/namespaces/raw/views/v").json()["metadata"]
        dialects = [each["dialect"] for each in view["versions"][0]["representations"]]
        assert ("spark" in dialects) == (sql in spark_views.DIFFERENT), sql
