"""A source loses no rows by accident, says how many it loses otherwise, and keeps its ledger."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_sources import drop, rows, run, source

from harness.releases import RELEASES, unpack
from harness.upkeep import local, referenced, stored, sweep


def failure(project, *args):
    return project.lakana("run", *args, code=1).err


@pytest.mark.parametrize("away", ["link leads nowhere", "mount point is empty", "file is linked"])
@pytest.mark.parametrize("materialize", ["table", "incremental"])
def test_a_linked_disk_that_is_away_fails_a_replace(project, tmp_path, away, materialize):
    source(project, "drops/*/*.csv", f"materialize: {materialize}\n")
    drop(project, "here/a.csv", 1)
    disk = tmp_path / "disk"
    disk.mkdir()
    (disk / "b.csv").write_text("id\n2\n3\n")
    if away == "file is linked":
        (link := project.path / "drops/here/b.csv").symlink_to(disk / "b.csv")
    else:
        (link := project.path / "drops/there").symlink_to(disk)
    run(project)
    before = rows(project)
    shutil.rmtree(disk)
    if away == "mount point is empty":
        disk.mkdir()
    again = ["--full-refresh", "--yes"] if materialize == "incremental" else []
    message = failure(project, *again)
    assert f"{link.relative_to(project.path)}: the link no longer leads to" in message
    assert "would lose 2 rows" in message
    assert rows(project) == before
    link.unlink()
    (warning,) = run(project, *again)["warnings"]
    assert warning.endswith("b.csv: the file is gone, so the table loses its 2 rows")


def test_a_broken_link_that_never_gave_rows_is_a_warning(project):
    source(project, more="")
    drop(project, "a.csv", 1)
    (project.path / "drops/b.csv").symlink_to("nowhere")
    assert run(project)["warnings"] == [
        "drops/b.csv: the symbolic link is broken, so it is skipped"
    ]


def test_a_file_that_had_rows_and_is_empty_fails_a_table_source(project):
    source(project, more="")
    drop(project, "a.csv", 1)
    drop(project, "b.csv", 2, 3)
    drop(project, "c.csv")
    run(project)
    project.write("drops/c.csv", "")
    assert run(project)["rows"] == 3
    project.write("drops/b.csv", "")
    assert "drops/b.csv: the file is now empty, so the table would lose 2 rows" in failure(project)
    assert len(rows(project)) == 3


@pytest.mark.parametrize("kind", ["csv", "json", "parquet"])
def test_a_file_that_is_cut_to_no_rows_says_how_many_went(project, kind):
    def write(name, *ids):
        path = f"drops/{name}.{kind}"
        if kind == "parquet":
            (project.path / "drops").mkdir(exist_ok=True)
            pq.write_table(pa.table({"id": pa.array(ids, pa.int64())}), project.path / path)
        elif kind == "json":
            project.write(path, json.dumps([{"id": n} for n in ids]))
        else:
            project.write(path, "id\n" + "".join(f"{n}\n" for n in ids))

    source(project, f"drops/*.{kind}", "")
    for name, *ids in [("a", 1, 2, 3), ("b", 4), ("c", 5), ("never",)]:
        write(name, *ids)
    run(project)
    write("a")
    write("b")
    assert run(project)["warnings"] == [
        "2 files have no rows now, so the table loses 4 rows",
        f"drops/a.{kind}: the file has no rows now, so the table loses its 3 rows",
        f"drops/b.{kind}: the file has no rows now, so the table loses its 1 row",
    ]
    write("c", 6)
    assert run(project)["warnings"] == []


def test_files_that_are_gone_are_counted_and_renamed_ones_are_not(project):
    source(project, more="")
    files = [drop(project, "a.csv", 1), drop(project, "b.csv", 2, 3), drop(project, "c.csv", 4)]
    run(project)
    files[0].unlink()
    files[1].unlink()
    files[2].rename(files[2].with_name("d.csv"))
    assert run(project)["warnings"] == [
        "2 files are gone, so the table loses 3 rows",
        "drops/a.csv: the file is gone, so the table loses its 1 row",
        "drops/b.csv: the file is gone, so the table loses its 2 rows",
    ]


def test_an_overwritten_file_says_how_many_rows_went(project):
    source(project)
    drop(project, "today.csv", 1, 2, 2)
    run(project)
    drop(project, "today.csv", 0, 2, 1, 2)
    assert run(project)["warnings"] == []
    drop(project, "today.csv", 2, 5, 6, 7, 8)
    assert run(project)["warnings"] == [
        "drops/today.csv: the file has other rows now; the table loses 3 of its 4 earlier rows, "
        "and gets 4 new rows"
    ]


def ledgers(project):
    return set((project.path / ".lakana/warehouse/ledgers").glob("*.files"))


def remove_orphan_files(project, table):
    """As Trino does: whatever lies in the table's folder, and Iceberg's metadata doesn't name."""
    iceberg = project.iceberg(table)
    named = set(map(local, referenced(iceberg)))
    for file in local(iceberg.location()).rglob("*"):
        if file.is_file() and file not in named:
            file.unlink()


def test_the_ledger_survives_other_engines_and_is_collected_with_its_snapshots(project):
    source(project)
    for number in range(3):
        drop(project, f"{number}.csv", number)
        run(project)
    remove_orphan_files(project, "raw.t")
    earlier = ledgers(project)
    sweep(project, "raw.t")
    assert set() < ledgers(project) < earlier
    drop(project, "3.csv", 3)
    assert run(project)["rows"] == 1
    project.lakana("table", "delete", "raw.t", "--yes")
    sweep(project)
    assert ledgers(project) == set()


def test_a_released_ledger_moves_out_at_the_next_write(project_at, tmp_path):
    project = unpack(RELEASES / "0.1.0", "embedded", project_at(tmp_path / "moved")).project
    query = "SELECT id, _file FROM raw.orders ORDER BY ALL"
    before = project.rows(query)
    assert stored(project, "*.files")
    for number in (8, 9):
        project.write(f"drops/{number}.csv", f"id,region\n{number},eu\n")
        assert run(project, "--select", "raw.orders")["rows"] == 1
        remove_orphan_files(project, "raw.orders")
    assert project.rows(query) == [*before, (8, "drops/8.csv"), (9, "drops/9.csv")]
