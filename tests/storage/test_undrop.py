"""A deleted table's files stay for as long as it can be brought back, and no longer."""

import shutil

from harness.upkeep import NO_GRACE, stored, sweep, write


def delete_one(project):
    for n in 1, 2:
        write(project, f"SELECT {n} AS n")
    project.lakana("table", "delete", "raw.t", "--yes")


def test_maintenance_keeps_every_snapshot_until_the_table_expires(project):
    delete_one(project)
    files = stored(project)
    assert project.json("table", "maintain", env=NO_GRACE)["expired_tables"] == 0
    assert sweep(project, "--dry-run")["expired_tables"] == 1
    assert stored(project) == files
    project.lakana("table", "undrop", "raw.t")
    table = project.iceberg("raw.t")
    counts = [table.scan(snapshot_id=each.snapshot_id).count() for each in table.snapshots()]
    assert counts == [1, 2]

    project.lakana("table", "delete", "raw.t", "--yes")
    assert sweep(project)["expired_tables"] == 1
    assert stored(project) == set()
    assert "can be brought back" in project.lakana("table", "undrop", "raw.t", code=6).err


def test_a_deleted_table_moves_with_its_instance(project, project_at, tmp_path):
    delete_one(project)
    moved = project_at(tmp_path / "moved")
    shutil.rmtree(moved.path)
    project.path.rename(moved.path)
    moved.lakana("table", "maintain", env=NO_GRACE)
    moved.lakana("table", "undrop", "raw.t")
    assert sorted(moved.iceberg("raw.t").scan().to_arrow()["n"].to_pylist()) == [1, 2]


def test_a_damaged_deleted_table_stops_no_collection(project):
    delete_one(project)
    for file in stored(project, "*.avro"):
        file.unlink()
    assert project.json("table", "maintain", env=NO_GRACE)["errors"] == []


def test_an_id_chooses_among_namesakes(project):
    delete_one(project)
    write(project, "SELECT 9 AS n")
    project.lakana("table", "delete", "raw.t", "--yes")
    _, older = project.json("table", "list", "--deleted")
    assert older["id"][:8] in project.lakana("table", "list", "--deleted").out
    project.lakana("table", "undrop", "raw.t", "--id", older["id"][:8])
    assert project.rows("FROM raw.t ORDER BY n") == [(1,), (2,)]
