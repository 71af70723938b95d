"""Tables with a history, and the files that they leave."""

import sqlite3
from contextlib import closing
from pathlib import Path

NO_GRACE = {"LAKANA_MAINTENANCE__GRACE": "0"}
ONLY_CURRENT = ("--keep-days", 0, "--keep-last", 1)


def write(project, sql, table="raw.t", mode="append", *more):
    project.lakana("sql", sql, "--into", table, "--mode", mode, *more)


def snapshots(project, table="raw.t", *more):
    """Their ids, oldest first."""
    history = project.json("table", "history", table, *more)
    return [snapshot["snapshot_id"] for snapshot in reversed(history)]


def sweep(project, *more, code=0):
    """Expires and deletes all that can go, at once. Returns the report."""
    return project.json("table", "maintain", *ONLY_CURRENT, *more, env=NO_GRACE, code=code)


def delete_long_ago(project, table):
    """Deletes an embedded instance's table, as if that was eight days ago."""
    project.lakana("table", "delete", table, "--yes")
    with closing(sqlite3.connect(project.path / ".lakana/lakana.db", timeout=60)) as db, db:
        db.execute("UPDATE recoverable_objects SET dropped_at = dropped_at - 8 * 86400000")


def stored(project, pattern="*"):
    """The files of an embedded instance's tables."""
    root = project.path / ".lakana/warehouse"
    return {file for file in root.glob(f"{'?' * 32}/**/{pattern}") if file.is_file()}


def local(location):
    return Path(location.removeprefix("file://"))


def referenced(table):
    """The locations of all that a PyIceberg table refers to."""
    found = {table.metadata_location} | {old.metadata_file for old in table.metadata.metadata_log}
    for snapshot in table.snapshots():
        found.add(snapshot.manifest_list)
        for manifest in snapshot.manifests(table.io):
            found.add(manifest.manifest_path)
            found |= {each.data_file.file_path for each in manifest.fetch_manifest_entry(table.io)}
    return found
