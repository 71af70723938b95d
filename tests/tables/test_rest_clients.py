"""PyIceberg and Polars as outside engines, through the REST catalog."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date
from unittest.mock import ANY
from urllib.parse import urlparse

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import exceptions
from pyiceberg.schema import Schema
from pyiceberg.transforms import IdentityTransform
from pyiceberg.types import ListType, LongType, NestedField, StringType

from harness.rest import rest_catalog
from harness.served import Served
from harness.upkeep import NO_GRACE, sweep


def ids(*values):
    return pa.table({"id": pa.array(values, pa.int64())})


def read(table, **options):
    return sorted(tuple(row.values()) for row in table.scan(**options).to_arrow().to_pylist())


@pytest.fixture
def catalog(project):
    catalog = rest_catalog(Served(project))
    catalog.create_namespace("raw")
    return catalog


@pytest.mark.parametrize("storage", ["local", "s3"])
def test_engines_and_assets_read_what_the_others_write(project, request, storage):
    settings = request.getfixturevalue("shared_storage") if storage == "s3" else {}
    catalog = rest_catalog(Served(project, **settings))
    catalog.create_namespace("raw")
    first = pa.table({"id": pa.array([1, 2], pa.int32()), "city": ["Oslo", "a/../b %2e"]})
    table = catalog.create_table("raw.t", first.schema)
    table.append(first)
    project.write("assets/gold/copy.sql", "SELECT * FROM raw.t")

    def expect(rows):
        assert [each["asset"] for each in project.json("plan")["stale"]] == ["gold.copy"]
        project.lakana("run", "--stale")
        assert project.json("plan")["stale"] == []
        assert project.rows("FROM gold.copy ORDER BY 1") == rows
        ours = catalog.load_table("gold.copy")
        assert read(ours) == rows
        assert sorted(pl.scan_iceberg(ours).collect().rows()) == rows

    expect([(1, "Oslo"), (2, "a/../b %2e")])

    with table.update_schema() as schema:
        schema.update_column("id", LongType())
        schema.rename_column("city", "town")
        schema.add_column("note", StringType())
    with table.update_spec() as spec:
        spec.add_field("town", IdentityTransform())
    pl.DataFrame({"id": [2**40], "town": ["x/../y"], "note": ["new"]}).write_iceberg(
        table, "append"
    )
    expect([(1, "Oslo", None), (2, "a/../b %2e", None), (2**40, "x/../y", "new")])

    table.refresh().delete("id = 1")
    expect([(2, "a/../b %2e", None), (2**40, "x/../y", "new")])

    pl.DataFrame({"id": [7], "town": ["Bern"], "note": ["all"]}).write_iceberg(table, "overwrite")
    expect([(7, "Bern", "all")])

    project.lakana("sql", "SELECT 8 id, 'Rome' town, 'ours' note", "--into=raw.t", "--mode=append")
    assert read(table.refresh()) == [(7, "Bern", "all"), (8, "Rome", "ours")]


def test_our_writes_keep_what_an_engine_declared(project, catalog):
    schema = Schema(
        NestedField(1, "id", LongType(), required=True, doc="The key."),
        NestedField(2, "tags", ListType(3, StringType(), element_required=False)),
        identifier_field_ids=[1],
    )
    table = catalog.create_table("raw.t", schema, properties={"team": "red"})
    table.append(pa.Table.from_pylist([{"id": 1, "tags": ["a"]}], schema.as_arrow()))
    first = table.current_snapshot().snapshot_id
    with table.manage_snapshots() as refs:
        refs.create_tag(first, "v1", max_ref_age_ms=10**10)
        refs.create_branch(first, "side", min_snapshots_to_keep=3)
    with table.update_sort_order() as order:
        order.desc("id", IdentityTransform())
    table.append(pa.Table.from_pylist([{"id": 9, "tags": []}], schema.as_arrow()), branch="side")
    before = table.metadata

    project.lakana("sql", "SELECT 2 id, ['b'] tags", "--into=raw.t", "--mode=append")
    null = "SELECT NULL::BIGINT id, ['c'] tags"
    refused = project.lakana("sql", null, "--into=raw.t", "--mode=append", code=9)
    assert "`id` is required" in refused.err
    assert read(table.refresh()) == [(1, ["a"]), (2, ["b"])]

    project.lakana("sql", "SELECT 3 id, ['c'] tags, 1 n", "--into=raw.t", "--mode=replace")
    after = table.refresh().metadata
    assert table.schema().fields[:2] == schema.fields
    assert table.schema().identifier_field_ids == [1]
    assert (after.table_uuid, after.properties) == (before.table_uuid, before.properties)
    assert table.sort_order() == before.sort_order_by_id(before.default_sort_order_id)
    assert [after.refs[name] for name in ("v1", "side")] == [before.refs["v1"], before.refs["side"]]
    assert read(table, snapshot_id=after.refs["side"].snapshot_id) == [(1, ["a"]), (9, [])]
    assert len(after.snapshot_log) == 3
    at_first = table.snapshot_as_of_timestamp(table.snapshot_by_id(first).timestamp_ms)
    assert at_first.snapshot_id == first

    project.lakana("sql", null, "--into=raw.t", "--mode=replace")
    assert read(table.refresh()) == [(None, ["c"])]
    assert not table.schema().fields[0].required
    assert table.schema().identifier_field_ids == []


def test_a_staged_create_shows_nothing_until_it_commits(project, catalog):
    with catalog.create_table_transaction("raw.t", ids().schema) as transaction:
        transaction.append(ids(1, 2))
        late = catalog.create_table_transaction("raw.t", ids().schema)
        assert catalog.list_tables("raw") == []
    assert project.rows("FROM raw.t ORDER BY 1") == [(1,), (2,)]
    with pytest.raises(exceptions.CommitFailedException, match="already exists"):
        late.commit_transaction()


def test_a_table_of_version_1_becomes_2_at_our_first_write(project, catalog):
    table = catalog.create_table("raw.t", ids().schema, properties={"format-version": "1"})
    table.append(ids(1))
    assert table.refresh().format_version == 1
    assert project.rows("FROM raw.t") == [(1,)]
    project.lakana("sql", "SELECT 2 id", "--into=raw.t", "--mode=append")
    assert table.refresh().format_version == 2
    table.append(ids(3))
    assert read(table) == project.rows("FROM raw.t ORDER BY 1") == [(1,), (2,), (3,)]


def test_files_without_field_ids_can_be_added(project, catalog):
    rows = pa.table({"id": [1], "day": [date(2024, 1, 2)]})
    table = catalog.create_table("raw.t", rows.schema)
    pq.write_table(rows, urlparse(table.location()).path + "/mine.parquet")
    table.add_files([table.location() + "/mine.parquet"])
    assert project.rows("FROM raw.t") == [(1, "2024-01-02")]


def test_racing_appends_each_land_once(project, catalog):
    catalog.create_table("raw.t", ids().schema)

    def append(first):
        own = rest_catalog(project.server)
        for value in range(first, first + 3):
            while True:
                try:
                    own.load_table("raw.t").append(ids(value))
                    break
                except exceptions.CommitFailedException:
                    pass

    with ThreadPoolExecutor() as pool:
        appends = [pool.submit(append, first) for first in (0, 3, 6)]
        project.lakana("sql", "SELECT 9 id", "--into=raw.t", "--mode=append")
        for each in appends:
            each.result()
    assert project.rows("FROM raw.t ORDER BY 1") == [(value,) for value in range(10)]


def test_a_clone_writes_to_its_own_folder_and_keeps_inherited_files(project, catalog):
    source = catalog.create_table("raw.t", ids().schema)
    with source.transaction() as transaction:
        transaction.set_properties({"commit.manifest-merge.enabled": "true"})
        transaction.set_properties({"commit.manifest.min-count-to-merge": "2"})
    source.append(ids(1))
    source.append(ids(2, 3))
    project.lakana("env", "create", "trial", "--from", "dev")
    clone = rest_catalog(project.server, "trial").load_table("raw.t")
    assert clone.location() != source.location()
    assert clone.metadata.table_uuid != source.metadata.table_uuid

    project.lakana("sql", "SELECT 4 id", "--into=raw.t", "--mode=append", "--env=trial")
    uuid = clone.metadata.table_uuid
    assert clone.refresh().metadata.table_uuid == uuid
    clone.append(ids(5))
    clone.delete("id = 2")
    assert read(clone) == [(1,), (3,), (4,), (5,)]
    assert read(source.refresh()) == [(1,), (2,), (3,)]

    project.lakana("env", "promote", "trial", "dev", "--yes")
    source.refresh().append(ids(6))
    source.delete("id = 5")
    assert project.rows("FROM raw.t ORDER BY 1") == [(1,), (3,), (4,), (6,)]


def test_namespaces_nest_and_keep_properties(project, catalog):
    catalog.create_namespace(("raw", "é u+/x"), {"a": "1", "b": "2"})
    nested = ("raw", "é u+/x")
    summary = catalog.update_namespace_properties(nested, {"a", "z"}, {"c": "3"})
    assert (summary.removed, summary.missing, summary.updated) == (["a"], ["z"], ["c"])
    assert catalog.list_namespaces() == [("raw",)]
    assert catalog.list_namespaces("raw") == [nested]
    catalog.create_table((*nested, "t 1+"), ids().schema).append(ids(1))
    assert catalog.list_tables(nested) == [(*nested, "t 1+")]
    assert project.rows('FROM raw."é u+/x"."t 1+"') == [(1,)]

    project.lakana("env", "create", "trial", "--from", "dev")
    clone = rest_catalog(project.server, "trial")
    assert clone.load_namespace_properties(nested) == {"b": "2", "c": "3", "location": ANY}
    with pytest.raises(exceptions.NamespaceAlreadyExistsError):
        catalog.create_namespace("RAW")
    with pytest.raises(exceptions.NamespaceNotEmptyError):
        catalog.drop_namespace(nested)
    catalog.purge_table((*nested, "t 1+"))
    catalog.drop_namespace(nested)
    assert not catalog.namespace_exists(nested)
    assert read(clone.load_table((*nested, "t 1+"))) == [(1,)]


def test_a_renamed_table_keeps_its_rows_and_takes_writes(project, catalog):
    catalog.create_table("raw.t", ids().schema).append(ids(1))
    catalog.create_table("raw.taken", ids().schema)
    with pytest.raises(exceptions.TableAlreadyExistsError):
        catalog.rename_table("raw.t", "raw.taken")
    with pytest.raises(exceptions.NoSuchNamespaceError):
        catalog.rename_table("raw.t", "old.t")
    catalog.create_namespace("old")
    catalog.rename_table("raw.t", "old.u").append(ids(2))
    assert not catalog.table_exists("raw.t")
    assert project.rows("FROM old.u ORDER BY 1") == [(1,), (2,)]
    entries = project.json("audit", "list", "--action", "table")
    assert [(entry["action"], entry["object"]) for entry in entries[:2]] == [
        ("table.write", "old.u"),
        ("table.rename", "raw.t"),
    ]


def test_an_outside_table_survives_a_move_of_the_instance(project, catalog):
    table = catalog.create_table("raw.t", ids().schema)
    table.update_spec().add_identity("id").commit()
    table.append(ids(1, 2))
    table.manage_snapshots().create_tag(table.current_snapshot().snapshot_id, "v1").commit()
    table.delete("id = 1")
    project.server.stop()
    project.path = project.path.rename(project.path.with_name("moved"))
    project.server.start()
    table = rest_catalog(project.server).load_table("raw.t")
    table.append(ids(3))
    assert project.rows("FROM raw.t ORDER BY 1") == [(2,), (3,)]
    assert read(table, snapshot_id=table.refs()["v1"].snapshot_id) == [(1,), (2,)]


def test_a_commit_whose_files_maintenance_deleted_is_refused(project):
    catalog = rest_catalog(Served(project, **NO_GRACE))
    catalog.create_namespace("raw")
    table = catalog.create_table("raw.t", ids().schema)
    table.append(ids(1))
    transaction = table.transaction()
    transaction.append(ids(2))
    sweep(project)
    with pytest.raises(exceptions.BadRequestError, match="doesn't exist"):
        transaction.commit_transaction()
    assert project.rows("FROM raw.t") == [(1,)]
