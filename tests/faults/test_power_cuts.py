"""What a command has acknowledged is on the disk, wherever it keeps it."""

import contextlib
import math
import re
import sqlite3

import pytest

from harness.commits import UNDECIDED, Append, AtomicRun, Deploy, tables, values
from harness.disk import STRIKES_AT, ProjectOnDisk, read_tree
from harness.live import python_asset
from harness.upkeep import sweep, write


@pytest.fixture
def on_disk():
    with contextlib.ExitStack() as stack:
        yield lambda *args: stack.enter_context(contextlib.closing(ProjectOnDisk(*args)))


def count_calls(project, commit, fault, pattern):
    """Rehearses the commit, and counts the calls that match."""
    start = read_tree(project.path)
    commit.make(project, fault=fault, at=math.inf)
    project.disk.replace(start)
    exposed = [call for call in project.calls if call.effect in STRIKES_AT[fault]]
    return sum(bool(re.search(pattern, str(call))) for call in exposed)


def full_disk_at_the_commit(project, commit):
    """The options that fail the commit's sync. Only the log's syncs are counted, since a slow run
    writes its progress more often. The last of them is the checkpoint's."""
    syncs = "sync .*-wal$"
    at = count_calls(project, commit, "full disk", syncs) - 1
    return {"fault": "full disk", "at": at, "among": syncs}


def test_each_kind_of_stored_thing_survives(project, on_disk):
    def stored():
        with contextlib.closing(sqlite3.connect(instance / "lakana.db")) as database:
            rows = list(database.iterdump())
        return rows, read_tree(instance / "warehouse"), read_tree(instance / "secrets.key")

    def survives(*args, **options):
        project.lakana(*args, **options)
        before = stored()
        project.disk.cut_power()
        # A metadata file may have its staged name again, until its table is next shown.
        for environment in project.json("env", "list"):
            project.lakana("table", "list", "--env", environment["name"])
        assert stored() == before, args

    project.write("drops/1.csv", "id,v\n1,1\n2,2\n")
    project.write("sources/a/taken.yaml", "path: drops/*.csv\nmaterialize: incremental\n")
    project.write("seeds/a/seed.csv", "id\n1\n")
    project.write("assets/a/parts.sql", "/* lakana\npartition_by: [v]\n*/\nFROM a.taken")
    project.write("checks/a/parts/none.sql", "/* lakana\non_failure: warn\n*/\nFROM a.parts")
    python_asset(project, "a.frame", [])
    model = [
        "path = __import__('lakana').output_dir() / 'm'",
        "path.write_text('m')",
        "return path",
    ]
    python_asset(project, "a.model", model, "output='artifact'")
    instance = project.path / ".lakana"
    instance.mkdir()
    project = on_disk(project, instance)
    survives("secret", "create", "token", stdin="hunter2")
    survives("run")
    survives("load", "drops/1.csv", "a.loaded")
    survives("env", "create", "trial", "--from", "dev")
    survives("sql", "FROM a.loaded", "--into", "a.loaded", "--mode", "append", "--env", "trial")
    first = project.json("table", "get", "a.loaded")["snapshot_id"]
    survives("table", "restore", "a.loaded", "--snapshot", first, "--env", "trial")
    survives("table", "describe", "a.loaded", "--text", "Some rows")


@pytest.mark.parametrize("setting", ["LAKANA_STORAGE__ROOT", "LAKANA_DATA_DIR"])
def test_new_folders_on_another_file_system_survive(project, on_disk, setting):
    """Files reach such a root by a copy, and not by a rename."""
    shared_memory = project.marker("disk")
    shared_memory.mkdir()
    project.env[setting] = str(shared_memory / "new/and/deep")
    project = on_disk(project, shared_memory)
    write(project, values((1, 1)), "a.t")
    project.disk.cut_power()
    assert tables(project) == {"a.t": [(1, 1)]}


def test_a_commit_whose_sync_failed_is_called_unknown(project, on_disk):
    commit = Append()
    commit.prepare(project)
    project = on_disk(project)
    fault = full_disk_at_the_commit(project, commit)
    log = project.path / ".lakana/lakana.db-wal"
    log.touch()
    kept = project.path / "log"
    kept.hardlink_to(log)
    error = commit.make(project, code=1, **fault).err
    # The command deleted the log as it ended, but a power cut could bring it back.
    kept.replace(log)
    assert commit.read(project) == commit.new
    assert UNDECIDED in error


def test_a_run_does_not_recover_its_own_unsynced_commit(project, on_disk):
    """It would read that it had succeeded. SQLite recovers when a first connection opens."""
    commit = AtomicRun()
    commit.prepare(project)
    project = on_disk(project)
    commit.make(project, code=1, **full_disk_at_the_commit(project, commit))
    assert sum("open" in call.name and "-shm" in call.path for call in project.calls) == 1
    project.disk.cut_power()
    assert commit.read(project) == commit.old


def test_maintenance_removes_what_a_killed_deploy_was_writing(project, on_disk):
    commit = Deploy()
    commit.prepare(project)
    project = on_disk(project)
    partial = r"/code/\.partial-"
    middle = count_calls(project, commit, "kill", partial) // 2 + 1
    commit.make(project, code=None, fault="kill", at=middle, among=partial)
    # The manifest and the two new files are written side by side, so any of them may be done.
    assert len(list(project.path.rglob(".partial-*"))) in (1, 2, 3)
    sweep(project)
    assert list(project.path.rglob(".partial-*")) == []
    assert commit.read(project) == commit.old
