"""`partition_by`, checked by PyIceberg. tests/cases/partitioning.test has its errors."""

import json
import math
import resource
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.conversions import from_bytes

from harness.foreign import local
from harness.python_assets import run, write_asset

# For each column: its type, values that are hard on a transform, and the transforms that it takes.
COLUMNS = {
    "i": ("INTEGER", "-11, -1, 0, 34, 2147483647", "identity bucket truncate void"),
    "l": ("BIGINT", "-10, -1, 34, 9223372036854775807", "identity bucket truncate"),
    "d4": ("DECIMAL(4,2)", "-0.05, 14.20, 1.28", "identity bucket truncate"),
    "d9": ("DECIMAL(9,0)", "-129, 128", "identity bucket"),
    "d38": ("DECIMAL(38,2)", f"-1.28, {'9' * 25}.99", "identity bucket truncate"),
    "s": (
        "VARCHAR",
        f"'', 'iceberg', '../a=b/%é💥💥', 'NULL', '{'x' * 300}'",
        "identity bucket truncate",
    ),
    "b": ("BLOB", r"'', '\x00\x01\x02\x03\xFF'", "identity bucket truncate"),
    "u": ("UUID", "'f79c3e09-677c-4bbd-a479-3f349cb785e7'", "identity bucket"),
    "yes": ("BOOLEAN", "true, false", "identity"),
    "f": ("FLOAT", "-0.5, 'inf'", "identity"),
    "x": ("DOUBLE", "0.25, 'nan'", "identity"),  # PyIceberg reads these as floats.
    "t": ("TIME", "'22:31:08.000001'", "identity bucket"),
    "d": ("DATE", "'1969-12-31', '0001-01-01', '2024-02-29'", "identity bucket year"),
    "ts": (
        "TIMESTAMP",
        "'1969-12-31 23:59:59.999999', '2017-11-16 22:31:08'",
        "identity bucket hour",
    ),
    "tz": ("TIMESTAMPTZ", "'2024-01-01 00:30+01', '1900-03-01 00:00+00'", "identity bucket month"),
    "at day": ("TIMESTAMP", "'1969-12-31 12:00', '1970-01-01'", "day"),
}
EVENTS = (
    "SELECT range AS id, TIMESTAMP '2024-01-01' + INTERVAL (range * 6) HOUR AS ts, "
    "['eu', 'us'][range % 2 + 1] AS region FROM range({})"
)


def write_sql(project, sql, name="gold/t", **keys):
    front = "".join(f"{key}: {json.dumps(value)}\n" for key, value in keys.items())
    project.write(f"assets/{name}.sql", f"/* lakana\n{front}*/\n{sql}" if front else sql)


def plain(value):
    if isinstance(value, float) and math.isnan(value):
        return "nan"
    return value.bytes if isinstance(value, UUID) else value


def raw_values(values):
    """With dates and times as Iceberg counts them."""
    if pa.types.is_temporal(values.type):
        values = values.cast(pa.int32() if pa.types.is_date(values.type) else pa.int64())
    return values.to_pylist()


def check_partitions(table):
    """Each row is in the partition that PyIceberg gives it. Returns the files."""
    files = [task.file for task in table.scan().plan_files()]
    for file in files:
        rows = pq.read_table(local(file.file_path))
        for field, value in zip(table.specs()[file.spec_id].fields, file.partition, strict=True):
            source = table.schema().find_field(field.source_id)
            transform = field.transform.transform(source.field_type)
            found = {plain(transform(raw)) for raw in raw_values(rows[source.name])}
            assert found == {plain(value)}, field
    return files


def test_every_transform_of_every_type(project):
    items, terms = [], []
    for name, (kind, values, transforms) in COLUMNS.items():
        cast = ", ".join(f"CAST({value} AS {kind})" for value in values.split(", "))
        items.append(f'unnest([{cast}, NULL]) AS "{name}"')
        widths = {"bucket": "1000003, ", "truncate": "10, " if name[0] in "ild" else "3, "}
        terms += [f"{kind}({widths.get(kind, '')}{name})" for kind in transforms.split()]
    write_sql(project, "SELECT " + ", ".join(items), partition_by=terms)
    project.lakana("run")
    table = project.iceberg("gold.t")
    assert len(table.spec().fields) == len(terms)
    files = check_partitions(table)
    assert len(files) == len(table.scan().to_arrow()) == 6

    # A manifest that is partitioned by a uuid has no summaries, since Java would misread them.
    terms.remove("identity(u)")
    write_sql(project, "SELECT " + ", ".join(items), partition_by=terms)
    project.lakana("run")
    table = project.iceberg("gold.t")
    files = check_partitions(table)
    [manifest] = [each for each in table.current_snapshot().manifests(table.io) if each.partitions]
    results = table.spec().partition_type(table.schema()).fields
    for i, (summary, result) in enumerate(zip(manifest.partitions, results, strict=True)):
        values = {plain(file.partition[i]) for file in files}
        assert (summary.contains_null, summary.contains_nan) == (True, "nan" in values)
        if ordered := sorted(values - {None, "nan"}):
            bounds = [summary.lower_bound, summary.upper_bound]
            bounds = [plain(from_bytes(result.field_type, bound)) for bound in bounds]
            assert bounds == [ordered[0], ordered[-1]], result


def test_changing_it_rewrites_no_old_file(project):
    paths = set()
    steps = [[], ["day(ts)"], ["day(ts)", "bucket(4, id)", "region"], ["month(ts)"], []]
    for step, terms in enumerate(steps, 1):
        keys = {"materialize": "incremental", "incremental_key": "id", "partition_by": terms}
        write_sql(project, EVENTS.format(8 * step), **keys)
        project.lakana("run")
        table = project.iceberg("gold.t")
        assert len(table.spec().fields) == len(terms)
        assert project.json("table", "get", "gold.t")["partition_by"] == terms
        before, paths = paths, {file.file_path for file in check_partitions(table)}
        assert before < paths
    assert [field.field_id for spec in table.specs().values() for field in spec.fields] == [
        *[1000],
        *[1000, 1001, 1002],
        *[1003],
    ]
    assert len(table.scan(row_filter="ts >= '2024-01-04T00:00:00'").to_arrow()) == 28
    assert project.rows("SELECT count(*) FROM gold.t WHERE ts >= '2024-01-04'") == [(28,)]


def test_a_partitions_column_may_go(project):
    keys = {"materialize": "incremental", "incremental_key": "id", "evolve_schema": True}
    write_sql(project, EVENTS.format(4), partition_by=["region"], **keys)
    project.lakana("run")
    write_sql(project, f"SELECT id, ts FROM ({EVENTS.format(8)})", partition_by=["day(ts)"], **keys)
    project.lakana("run")
    assert project.rows("SELECT count(*) FROM gold.t WHERE id > 1") == [(6,)]
    assert len(project.iceberg("gold.t").scan().to_arrow()) == 8
    replaced = project.lakana("sql", "SELECT 1 AS id", "--into", "gold.t", "--mode", "replace")
    assert "no longer partitioned by `ts_day`" in replaced.err
    assert project.iceberg("gold.t").scan().to_arrow().to_pylist() == [{"id": 1}]


def test_a_merge_moves_a_row_to_its_new_partition(project):
    keys = {"materialize": "merge", "unique_key": "id", "partition_by": ["region"]}
    write_sql(project, EVENTS.format(4), **keys)
    project.lakana("run")
    write_sql(project, f"SELECT id, ts, 'asia' AS region FROM ({EVENTS.format(1)})", **keys)
    project.lakana("run")
    files = check_partitions(project.iceberg("gold.t"))
    assert {file.partition[0]: file.record_count for file in files} == {"asia": 1, "eu": 1, "us": 2}


def test_python_assets_and_sources(project):
    project.lock()
    project.write("drops/a.csv", "id,day\n1,2024-01-01\n2,2024-02-01\n")
    project.write("sources/raw/t.yaml", "path: drops/*.csv\npartition_by: month(day)\n")
    write_asset(project, "t", "return rows", 'lazy=True, partition_by=["id"]', rows="raw.t")
    write_asset(project, "typo", "return rows", 'partition_by="day(dya)"', rows="raw.t")
    assert "did you mean `day`?" in json.dumps(run(project, code=1)["typo"])
    for name, values in {"raw.t": [648, 649], "py.t": [1, 2]}.items():
        files = check_partitions(project.iceberg(name))
        assert sorted(file.partition[0] for file in files) == values
    write_asset(project, "typo", "return rows", 'partition_by="week(day)"', rows="raw.t")
    assert "assets/py/typo.py:4" in project.lakana("validate", code=1).err


def test_a_promotion_shares_files_whatever_their_specs_are_numbered(project):
    write_sql(project, EVENTS.format(8), partition_by=["region"])
    project.lakana("run")
    project.lakana("env", "create", "trial", "--from", "dev")
    for terms in [["bucket(2, id)"], ["day(ts)", "region"]]:
        write_sql(project, EVENTS.format(8), partition_by=terms)
        project.lakana("run", "--env", "trial")
    project.lakana("env", "promote", "trial", "dev", "--yes")
    assert project.json("table", "get", "gold.t")["partition_by"] == terms
    promoted, tried = (project.iceberg("gold.t", "--env", name) for name in ["dev", "trial"])
    paths = [{file.file_path for file in check_partitions(table)} for table in [promoted, tried]]
    assert paths[0] == paths[1]


def test_many_partitions_take_few_descriptors_and_little_memory(project):
    project.env["LAKANA_QUERY_LIMITS__MEMORY_LIMIT"] = "200MB"
    write_sql(
        project, "SELECT range % 2100 AS k, range AS n FROM range(210000)", partition_by=["k"]
    )
    process = project.start(
        "run", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    )
    assert process.communicate() and process.returncode == 0
    table = project.iceberg("gold.t")
    assert table.current_snapshot().summary["total-data-files"] == "2100"
    assert len(table.current_snapshot().manifests(table.io)) == 2
    assert project.rows("SELECT count(*) FROM gold.t WHERE k = 2099") == [(100,)]

    write_sql(project, "SELECT range AS k FROM range(60000)", partition_by=["k"])
    assert "over 50,000 partitions" in project.lakana("run", code=1).err
