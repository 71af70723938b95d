"""`table maintain`, the collector, and the rounds that an instance does on its own."""

import itertools
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from harness.live import Gate, finish, wait_for
from harness.relay import http_relay
from harness.served import Served
from harness.team import Team
from harness.upkeep import (
    NO_GRACE,
    ONLY_CURRENT,
    delete_long_ago,
    local,
    referenced,
    snapshots,
    stored,
    sweep,
    write,
)


def append_each(project, values, table="raw.t"):
    for value in values:
        write(project, f"SELECT {value} AS n", table)


def numbers(project, table="raw.t", env="dev"):
    return [row["n"] for row in project.json("sql", f"SELECT n FROM {table}", "--env", env)]


def grow_older(project, seconds):
    """As if that time had passed, for the grace period and the rounds."""
    with closing(sqlite3.connect(project.path / ".lakana/lakana.db", timeout=60)) as db, db:
        db.execute("UPDATE unused_files SET found_at = found_at - ?", [seconds * 1000])
        db.execute("UPDATE principals SET created_at = created_at - ?", [seconds * 1000])
        older = "UPDATE instance SET value = value - ? WHERE name = 'maintained_at'"
        db.execute(older, [seconds * 1000])


def test_only_what_pyiceberg_can_reach_is_left(project):
    append_each(project, [3, 1, 2])
    write(project, "SELECT 1 AS n", "raw.gone")
    project.lakana("table", "delete", "raw.gone", "--yes")
    root = project.path / ".lakana/warehouse"
    (next(root.glob("*/data")) / "orphan.parquet").write_text("x")
    foreign = project.write(".lakana/warehouse/notes/mine.txt", "x")

    before = stored(project)
    planned = sweep(project, "--dry-run")
    assert stored(project) == before
    report = sweep(project)
    assert planned["tables"] == report["tables"]
    assert 0 < planned["deleted"]["files"] <= report["deleted"]["files"]
    assert [report["tables"][0][key] for key in ("compacted_files", "new_files")] == [3, 1]

    table = project.iceberg("raw.t")
    assert stored(project) == set(map(local, referenced(table)))
    assert len(stored(project)) == 4
    assert len(list(root.glob("?" * 32))) == 1
    assert foreign.exists()
    assert table.current_snapshot().summary.operation.value == "replace"
    assert numbers(project) == table.scan().to_arrow()["n"].to_pylist() == [3, 1, 2]
    assert project.lakana("table", "maintain").err == "Nothing to compact, expire or delete\n"


def test_the_grace_period_counts_from_when_a_file_was_found_unused(project):
    write(project, "SELECT 1 AS n")
    (old,) = stored(project, "*.parquet")
    grow_older(project, 1_000_000)
    write(project, "SELECT 2 AS n", mode="replace")
    assert "grace period of 24h" in project.lakana("table", "maintain", *ONLY_CURRENT).out
    grow_older(project, 86_000)
    project.lakana("table", "maintain")
    assert old.exists()
    grow_older(project, 400)
    assert project.lakana("table", "maintain").out.startswith("Deleted ")
    assert not old.exists()


def test_a_name_limits_the_work_to_that_table(project):
    append_each(project, [1, 2])
    ours = stored(project)
    append_each(project, [1, 2], "raw.other")
    others = stored(project) - ours
    project.lakana("principal", "create", "ann")
    grant = ("--principal=ann", "--action=MAINTAIN_TABLE", "--kind=TABLE", "--table=raw.t")
    project.lakana("grant", "create", *grant)
    project.lakana("env", "protect", "dev")
    project.lakana("table", "maintain", "--as", "ann", code=5)
    sweep(project, "raw.t", "--as", "ann")
    assert stored(project) & (ours | others) == others


def test_nothing_goes_stale_and_a_source_still_replaces_one_files_rows(project):
    project.write("sources/raw/t.yaml", "path: in/*.csv\nmaterialize: incremental\n")
    project.write("assets/gold/sum.sql", "SELECT sum(n)::INT AS n FROM raw.t")
    for n in (1, 2, 4):
        project.write(f"in/{n}.csv", f"n\n{n}\n")
        project.lakana("run")
    assert sweep(project)["tables"][1]["compacted_files"] == 3
    assert project.json("run", "--stale")["tasks"] == []
    project.write("in/2.csv", "n\n20\n")
    run = project.json("run")
    (warning,), others = (task["warnings"] for task in run["tasks"])
    assert warning.startswith("in/2.csv: the file has other rows now") and others == []
    assert sorted(numbers(project)) == [1, 4, 20]


def test_rows_keep_their_order_around_a_large_file(project):
    ordered = "SELECT range AS n, {} AS pad FROM range({}, {}) ORDER BY n"
    noise = "unhex(sha256(range::VARCHAR) || sha256((-range)::VARCHAR))"
    bounds = [0, 150_000, 150_010, 750_000, 750_005, 750_010]
    for start, end in itertools.pairwise(bounds):
        write(project, ordered.format(noise if end == 750_000 else "''::BLOB", start, end))
    (table,) = sweep(project)["tables"]
    assert (table["compacted_files"], table["new_files"]) == (4, 2)
    places = "SELECT n, row_number() OVER () - 1 AS place FROM raw.t"
    assert project.rows(f"SELECT count(*), bool_and(n = place) FROM ({places})") == [
        (750_010, True)
    ]


def test_each_partition_is_compacted_alone_under_its_own_spec(project):
    def run(partitioning, start):
        head = "/* lakana\nmaterialize: incremental\nincremental_key: n\n"
        head += f"partition_by: [{partitioning}]\n*/\n"
        rows = f"SELECT range::INT AS n, (range % 2)::INT AS odd FROM range({start}, {start + 2})"
        project.write("assets/raw/t.sql", head + rows)
        project.lakana("run")

    run("odd", 0)
    run("odd", 2)
    run('"truncate(100, n)"', 4)
    run('"truncate(100, n)"', 6)
    sweep(project)
    table = project.iceberg("raw.t")
    files = [task.file for task in table.scan().plan_files()]
    found = sorted((file.record_count, file.partition[0]) for file in files)
    assert found == [(2, 0), (2, 1), (4, 0)]
    assert sorted(table.scan("odd = 1").to_arrow()["n"].to_pylist()) == [1, 3, 5, 7]
    assert sorted(numbers(project)) == list(range(8))


def test_files_live_as_long_as_any_environment_uses_them(project):
    append_each(project, [1, 2])
    project.lakana("env", "create", "trial", "--from", "dev")
    project.lakana("env", "create", "keeper", "--from", "dev")
    write(project, "SELECT 3 AS n", "raw.t", "append", "--env", "trial")
    sweep(project)
    sweep(project, "--env", "trial")
    project.lakana("env", "promote", "trial", "dev")
    project.lakana("env", "delete", "trial", "--yes")
    sweep(project)
    assert numbers(project) == [1, 2, 3]
    assert numbers(project, env="keeper") == [1, 2]
    project.lakana("env", "delete", "keeper", "--yes")
    sweep(project)
    assert stored(project) == set(map(local, referenced(project.iceberg("raw.t"))))


def test_a_deleted_environments_own_root_is_emptied(project, tmp_path):
    root = tmp_path / "root"
    project.lakana("env", "create", "far", "--storage-root", root)
    write(project, "SELECT 1 AS n", "raw.t", "create", "--env", "far")
    project.lakana("env", "delete", "far", "--yes")
    sweep(project)
    assert [file.name for file in root.iterdir()] == ["lakana-instance"]


def test_nothing_is_deleted_under_another_instances_marker(project, tmp_path):
    root = tmp_path / "root"
    project.lakana("env", "create", "far", "--storage-root", root)
    orphan = root / ("0" * 32) / "data/x.parquet"
    orphan.parent.mkdir(parents=True)
    orphan.touch()
    (root / "lakana-instance").write_text("another")
    (error,) = sweep(project, "--env", "far", code=1)["errors"]
    assert "doesn't bear this instance's marker" in error["message"]
    assert orphan.exists()


def test_a_copy_of_an_instance_deletes_only_its_own_files(project, project_at, tmp_path):
    append_each(project, [1, 2])
    before = stored(project)
    copy = project_at(shutil.copytree(project.path, tmp_path / "copy"))
    sweep(copy)
    assert stored(project) == before
    assert len(stored(copy)) == 4
    assert numbers(copy) == [1, 2]


def overwrite(file):
    file.write_bytes(b"junk")


def cut_after_header(file):
    """Leaves a well-formed Avro file with no block."""
    whole = file.read_bytes()
    file.write_bytes(whole[: whole.index(whole[-16:]) + 16])


@pytest.mark.parametrize("pattern", ["snap-*.avro", "*-m*.avro"])
@pytest.mark.parametrize("harm", [overwrite, Path.unlink, cut_after_header])
def test_damage_stops_all_deleting_and_expiring(project, pattern, harm):
    write(project, "SELECT 1 AS n")
    earlier = stored(project)
    write(project, "SELECT 2 AS n", mode="replace")
    for file in stored(project, pattern) - earlier:
        harm(file)
    before = stored(project)
    report = sweep(project, code=1)
    assert "`raw.t` in `dev`" in report["errors"][0]["message"]
    assert stored(project) == before
    assert len(snapshots(project)) == 2


def test_a_failed_checks_rows_and_inputs_are_kept(project):
    write(project, "SELECT * FROM (VALUES (1), (2)) AS t(n)")
    project.write("assets/gold/t.sql", "FROM raw.t")
    project.write("checks/gold/t/small.sql", "FROM gold.t SEMI JOIN raw.t USING (n)")
    project.lakana("run", code=1)
    write(project, "SELECT 7 AS n", mode="replace")
    project.lakana("principal", "create", "ann")
    project.lakana("grant", "create", "--kind=INSTANCE", "--principal=ann", "--role=ANALYST")
    project.lakana("row-filter", "create", "raw.t", "--principal=ann", "--expression=n > 1")
    sweep(project)
    rows = ("check", "rows", "gold.t.small", "--format", "json")
    assert len(project.lakana(*rows).json()) == 2
    assert project.lakana(*rows, "--as", "ann").json() == [{"n": 2}]


@pytest.mark.parametrize("flags", [[], ["--atomic"]])
def test_a_run_keeps_its_tables_and_its_files(project, flags):
    head = "/* lakana\nmaterialize: incremental\nincremental_key: n\n*/\n"
    project.write("assets/raw/first.sql", head + "SELECT 1::BIGINT AS n")
    gate = Gate(project, "raw.slow")
    asset = project.path / "assets/raw/slow.py"
    options = "@asset(materialize='incremental', incremental_key='n', inputs={'x': 'raw.first'})"
    asset.write_text(asset.read_text().replace("@asset()\ndef slow()", options + "\ndef slow(x)"))
    for table in ("raw.first", "raw.slow"):
        append_each(project, ["-1::BIGINT", "0::BIGINT"], table)

    run = project.start("run", *flags)
    gate.wait(run)
    before = stored(project)
    report = sweep(project)
    postponed = [table["name"] for table in report["tables"] if table["postponed"]]
    assert postponed == (["raw.first", "raw.slow"] if flags else ["raw.slow"])
    assert stored(project) >= before
    gate.open()
    finish(run)
    assert "building it again" not in project.lakana("runs", "logs").out
    sweep(project)
    assert numbers(project, "raw.first") == numbers(project, "raw.slow") == [-1, 0, 1]


@pytest.fixture
def on_s3(project, s3):
    project.env |= s3.env | {"LAKANA_STORAGE__ROOT": s3.new_root()}
    project.env["LAKANA_STORAGE__CACHE_BYTES"] = "1"


def interrupted(project, s3, command, meanwhile):
    """Runs `meanwhile` while the command's new metadata is on its way to S3."""
    arrived, resume = threading.Event(), threading.Event()

    def hold(request):
        if request.command == "PUT" and request.path.endswith(".metadata.json.staged"):
            arrived.set()
            resume.wait()

    with http_relay(s3.ports[0], hold) as port:
        process = project.start(*command, env={"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}"})
        try:
            wait_for(lambda: arrived.is_set() or process.poll() is not None)
            meanwhile()
        finally:
            resume.set()
        return process.communicate(), process.returncode


def sweep_orphans(project):
    wait_for(lambda: project.json("table", "maintain", env=NO_GRACE)["deleted"]["files"])


def test_a_write_whose_files_were_swept_writes_them_again(project, s3, on_s3):
    write(project, "SELECT 1 AS n")
    append = ("sql", "SELECT 2 AS n", "--into", "raw.t", "--mode", "append")
    output, code = interrupted(project, s3, append, lambda: sweep_orphans(project))
    assert code == 0, output
    assert numbers(project) == [1, 2]


def test_a_restore_that_races_an_expiry_fails(project, s3, on_s3):
    write(project, "SELECT 1 AS n")
    write(project, "SELECT 2 AS n", mode="replace")
    restore = ("table", "restore", "raw.t", "--snapshot", snapshots(project)[0])
    output, code = interrupted(project, s3, restore, lambda: sweep(project))
    assert code == 6, output
    assert numbers(project) == [2]


def test_a_promotion_that_races_a_compaction_starts_over(project, s3, on_s3):
    write(project, "SELECT 1 AS n")
    project.lakana("env", "create", "trial", "--from", "dev")
    write(project, "SELECT 2 AS n", "raw.t", "append", "--env", "trial")
    promote = ("env", "promote", "trial", "dev")
    output, code = interrupted(project, s3, promote, lambda: sweep(project, "--env", "trial"))
    assert code == 0, output
    assert numbers(project) == [1, 2]


def test_a_compaction_keeps_an_append_that_came_first(project, s3, on_s3):
    append_each(project, [1, 2])
    maintain = ("table", "maintain", "raw.t")
    (out, _), code = interrupted(project, s3, maintain, lambda: append_each(project, [3]))
    assert (code, out.splitlines()[0]) == (0, "raw.t: compacted 2 files into 1")
    assert numbers(project) == [1, 2, 3]


def test_a_compaction_gives_way_to_a_replace(project, s3, on_s3):
    append_each(project, [1, 2])
    (out, _), code = interrupted(
        project, s3, ("table", "maintain"), lambda: write(project, "SELECT 3 AS n", mode="replace")
    )
    assert code == 0
    assert "left for the next time" in out
    assert numbers(project) == [3]


def test_writers_beside_endless_maintenance_lose_nothing(project, shared_storage, tmp_path):
    Served(project, LAKANA_DATA_DIR=tmp_path / "team", **shared_storage, **NO_GRACE)
    append_each(project, [0])
    with ThreadPoolExecutor(2) as pool:
        writers = [pool.submit(append_each, project, range(n, 21, 2)) for n in (1, 2)]
        while not all(writer.done() for writer in writers):
            sweep(project)
        for writer in writers:
            writer.result()
    sweep(project)
    project.env |= {name: value for name, value in shared_storage.items() if "AWS" in name}
    assert sorted(project.iceberg("raw.t").scan().to_arrow()["n"].to_pylist()) == list(range(21))


def test_an_embedded_run_tends_files_only_now_and_then(project):
    project.env |= {"LAKANA_MAINTENANCE__KEEP_DAYS": "0", "LAKANA_MAINTENANCE__KEEP_LAST": "2"}
    project.write("assets/gold/t.sql", "/* lakana\nrefresh: full\n*/\nSELECT 1 AS n")
    for _ in range(3):
        assert "Tending" not in project.lakana("run").err
    grow_older(project, 86_400)
    assert "Tending" not in project.lakana("run", env={"LAKANA_MAINTENANCE__INTERVAL": "0"}).err
    assert "Tending" in project.lakana("run").err
    assert "Tending" not in project.lakana("run").err
    assert len(stored(project, "*.parquet")) == 6
    grow_older(project, 86_400)
    project.lakana("run")
    assert len(snapshots(project, "gold.t")) == 2
    assert len(stored(project, "*.parquet")) == 4


def test_a_server_tends_files_on_its_own(project):
    append_each(project, range(10))
    project.lakana("env", "create", "trial", "--from", "dev")
    append_each(project, range(9), "raw.few")
    write(project, "SELECT 1 AS n", "raw.gone")
    gone = local(project.iceberg("raw.gone").location())
    delete_long_ago(project, "raw.gone")
    Served(project, LAKANA_MAINTENANCE__INTERVAL=1, **NO_GRACE)
    wait_for(lambda: not gone.exists())
    assert len(snapshots(project)) == 11
    assert len(snapshots(project, "raw.few")) == 9
    assert len(snapshots(project, "raw.t", "--env", "trial")) == 10


def test_a_worker_tends_files_on_its_own(project, shared_storage):
    team = Team(project, shared_storage | {"LAKANA_MAINTENANCE__INTERVAL": "0"})
    append_each(project, range(2))
    keep = {"LAKANA_MAINTENANCE__KEEP_DAYS": 0, "LAKANA_MAINTENANCE__KEEP_LAST": 1}
    team.start_worker(LAKANA_MAINTENANCE__INTERVAL=1, **keep)
    wait_for(lambda: len(snapshots(project)) == 1)
    assert numbers(project) == [0, 1]


def test_appends_keep_manifests_and_metadata_small(project):
    server = Served(project)
    path = "/api/v1/environments/dev/queries/write"
    for n in range(210):
        body = {"query": f"SELECT {n} AS n", "into": "raw.t", "mode": "append"}
        reply = server.request("POST", path, body)
        assert reply.status == 200, reply.body
    table = project.iceberg("raw.t")
    assert 200 <= len(table.snapshots()) <= 201
    assert len(table.current_snapshot().manifests(table.io)) <= 32
    assert sorted(table.scan().to_arrow()["n"].to_pylist()) == list(range(210))
    assert project.rows("FROM raw.t") == [(n,) for n in range(210)]
    too_early = project.lakana("sql", "FROM raw.t AT (TIMESTAMP => '2020-01-01')", code=None)
    assert "beyond the newest 200, only each day's last is kept" in too_early.err
