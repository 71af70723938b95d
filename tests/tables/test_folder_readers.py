"""Engines that go by a table's folder see what is published, and delete nothing of a clone's."""

import shutil
import subprocess
import sys

import pyarrow as pa
import pytest
from pyarrow.fs import FileSelector

from harness.rest import rest_catalog
from harness.served import Served
from harness.upkeep import NO_GRACE, local, sweep, write

CHECKED = "/* lakana\nchecks: {not_null: [n]}\n*/\nSELECT {}::INT AS n"
READ = """
import chdb, sys
print(chdb.query(f"SELECT n FROM icebergLocal('{sys.argv[1]}/') ORDER BY n", "CSV"), end="")
"""
READ_CATALOG = """
import chdb.session, sys
url, token, bucket, key, secret = sys.argv[1:]
session = chdb.session.Session()
session.query("SET allow_experimental_database_iceberg = 1")
session.query(
    f"CREATE DATABASE lake ENGINE = DataLakeCatalog('{url}/v1', '{key}', '{secret}') SETTINGS "
    f"catalog_type = 'rest', warehouse = 'trial', auth_header = 'Authorization: Bearer {token}', "
    f"storage_endpoint = '{bucket}', vended_credentials = false"
)
print(session.query("SELECT n FROM lake.`raw.t` ORDER BY n", "CSV"), end="")
"""


def location(project, name="gold.t", *more):
    return project.json("table", "get", name, *more)["metadata_location"]


def folder_of(project, *table):
    return local(location(project, *table)).parents[1]


def clickhouse(folder):
    """The rows that ClickHouse reads, with no network."""
    command = ["unshare", "--map-root-user", "--net", sys.executable, "-c", READ, folder]
    return subprocess.check_output(command, cwd="/", text=True).split()


def build(project, value, *more, code=0):
    project.write("assets/gold/t.sql", CHECKED.replace("{}", str(value)))
    project.lakana("run", *more, code=code)


def test_clickhouse_reads_only_what_is_published(project):
    build(project, 1)
    folder = folder_of(project)
    build(project, "NULL", code=1)
    assert clickhouse(folder) == ["1"]

    failing = project.write("assets/gold/u.sql", "SELECT error('no' || n)::INT AS n FROM gold.t")
    build(project, 2, "--atomic", code=1)
    assert clickhouse(folder) == ["1"]
    failing.unlink()
    build(project, 3, "--atomic")
    assert clickhouse(folder) == ["3"]

    project.lakana("env", "create", "trial", "--from", "dev")
    build(project, 4, "--env", "trial")
    assert clickhouse(folder) == ["3"]
    project.lakana("env", "promote", "trial", "dev", "--yes")
    assert [file.name for file in sorted(folder.glob("metadata/*.json"))][-1] == local(
        location(project)
    ).name


def test_clickhouse_reads_a_clone_through_the_catalog(project, s3, shared_storage):
    def read():
        storage = [f"{s3.endpoint}/{s3.bucket}", s3.key_id, s3.secret]
        command = [sys.executable, "-c", READ_CATALOG, served.url, token, *storage]
        env = {"AWS_EC2_METADATA_DISABLED": "true", "AWS_DEFAULT_REGION": "us-east-1"}
        return subprocess.check_output(command, cwd="/", env=env, text=True).split()

    project.env |= shared_storage
    write(project, "SELECT 1 AS n")
    project.lakana("env", "create", "trial", "--from", "dev")
    write(project, "SELECT 2 AS n")
    served = Served(project)
    # With the right to, ClickHouse would drop the table as it drops its own database at the end.
    project.lakana("principal", "create", "house")
    grant = ("--kind=ENVIRONMENT", "--principal=house", "--role=analyst", "--env=trial")
    project.lakana("grant", "create", *grant)
    token = project.json("token", "issue", "house", "engine")["token"]
    assert read() == ["1"]
    write(project, "SELECT 3 AS n", "raw.t", "append", "--env", "trial")
    assert read() == ["1", "3"]


def test_a_clones_copy_of_its_metadata_lasts_until_its_first_write(project):
    write(project, "SELECT 1::BIGINT AS n")
    project.lakana("env", "create", "trial", "--from", "dev")
    table = rest_catalog(Served(project, **NO_GRACE), "trial").load_table("raw.t")
    assert table.metadata_location.startswith(table.location() + "/")
    copy = local(table.metadata_location)
    sweep(project, "--env", "trial")
    assert copy.exists()

    table.append(pa.table({"n": [2]}))
    assert newest(copy.parents[1]) == [local(location(project, "raw.t", "--env", "trial"))]
    sweep(project, "--env", "trial")
    assert not copy.exists()
    assert project.rows("FROM raw.t") == [(1,)]


def newest(folder):
    """The metadata files that have the highest number."""
    files = sorted(folder.glob("metadata/*.metadata.json"))
    return [file for file in files if file.name[:5] == files[-1].name[:5]]


def test_of_writers_that_race_only_each_winner_is_seen(project):
    write(project, "SELECT 0 AS n", "gold.t")
    folder = folder_of(project)
    append = ("sql", "SELECT 1 AS n", "--into", "gold.t", "--mode", "append")
    assert [each.wait() for each in [project.start(*append) for _ in range(6)]] == [0] * 6
    assert sorted(int(file.name[:5]) for file in folder.glob("metadata/*.json")) == list(range(7))


def test_the_newest_file_is_the_current_one_after_a_move(project, project_at, tmp_path):
    for n in range(2):
        write(project, f"SELECT {n} AS n", "gold.t")
    moved = project_at(project.path.rename(tmp_path / "moved"))
    for _ in range(2):
        assert newest(folder_of(moved)) == [local(location(moved))]
        write(moved, "SELECT 2 AS n", "gold.t")


@pytest.mark.parametrize("mend", [("table", "get", "gold.t"), ("table", "maintain")])
def test_a_commit_whose_process_died_at_once_is_whole_and_comes_to_be_seen(project, mend):
    build(project, 1)
    file = local(location(project))
    file.rename(f"{file}.staged")
    assert project.rows("FROM gold.t") == [(1,)]
    project.lakana(*mend)
    assert newest(file.parents[1]) == [file]


def test_maintenance_hides_what_an_earlier_release_left_unpublished(project):
    build(project, 1)
    build(project, "NULL", code=1)
    folder = folder_of(project)
    [staged] = folder.glob("metadata/*.staged")
    shutil.move(staged, staged.with_suffix(""))
    project.lakana("table", "maintain")
    assert newest(folder) == [local(location(project))]
    assert staged.exists()  # The failed check may run again.


def test_on_s3_too(project, s3, shared_storage):
    project.env |= shared_storage
    root = shared_storage["LAKANA_STORAGE__ROOT"].removeprefix("s3://")

    def listed(ending):
        found = s3.files().get_file_info(FileSelector(root, recursive=True))
        return [f"s3://{file.path}" for file in found if file.path.endswith(ending)]

    build(project, 1)
    build(project, "NULL", code=1)
    [published] = listed(".metadata.json")
    assert published == location(project)
    # As if the process had died just after its commit, on another machine.
    s3.files().delete_file(published.removeprefix("s3://"))
    shutil.rmtree(project.path / ".lakana/cache")
    assert project.rows("FROM gold.t") == [(1,)]
    sweep(project)
    assert listed(".metadata.json") == [published]
    assert len(listed(".staged")) == 1  # That of the failed check.


def test_a_client_cannot_turn_on_deleting_old_metadata(project):
    write(project, "SELECT 1::BIGINT AS n")
    project.lakana("env", "create", "trial", "--from", "dev")
    table = rest_catalog(Served(project)).load_table("raw.t")
    deleting = "write.metadata.delete-after-commit.enabled"
    with table.transaction() as change:
        change.set_properties({deleting: "true", "write.metadata.previous-versions-max": "1"})
    for n in range(3):
        table.append(pa.table({"n": [n]}))
    assert table.properties[deleting] == "false"
    assert project.lakana("sql", "FROM raw.t", "--env", "trial", "--format", "csv").out == "n\n1\n"
