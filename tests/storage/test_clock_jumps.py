"""Commands that run with a wrong clock."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from harness.upkeep import delete_long_ago, snapshots, stored, write


def clock(offset):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"))
    return {"LD_PRELOAD": str(library), "FAKETIME": offset, "FAKETIME_DONT_FAKE_MONOTONIC": "1"}


def build(project, n, env=None):
    project.write("assets/gold/t.sql", f"SELECT {n} AS n")
    return project.lakana("run", env=env)


def times(project):
    history = reversed(project.json("table", "history", "gold.t"))
    return [datetime.fromisoformat(snapshot["committed_at"]) for snapshot in history]


def at(time):
    return f"FROM gold.t AT (TIMESTAMP => '{time.isoformat()}')"


def test_one_run_a_year_ahead_changes_no_later_time_and_expires_nothing(project):
    for n in range(7):
        build(project, n)
    write(project, "SELECT 1 AS n", "raw.gone")
    delete_long_ago(project, "raw.gone")
    project.lakana("table", "maintain")  # Its files now wait for the grace period.
    before, files = times(project), stored(project)

    assert "Tending" in build(project, 7, clock("+365d")).err
    assert "may have jumped" in project.lakana("table", "maintain", env=clock("+365d")).err
    assert stored(project) >= files
    assert project.rows("FROM gold.t AT (TIMESTAMP => now())") == [(7,)]

    build(project, 8)
    after = times(project)
    assert (after[:7], len(after)) == (before, 9)
    assert after == sorted(after)
    assert after[-1] < datetime.now(UTC)
    assert project.rows("FROM gold.t AT (TIMESTAMP => now())") == [(8,)]
    assert project.rows(at(before[2] + timedelta(milliseconds=1))) == [(2,)]
    # Nobody knows when the commit from a year ahead was really made.
    unknown = project.lakana("sql", at(after[7] - timedelta(milliseconds=1)), code=None)
    assert "unknown which snapshot" in unknown.err
    log = [entry.timestamp_ms for entry in project.iceberg("gold.t").history()]
    assert log == [round(time.timestamp() * 1000) for time in after]


def test_one_run_a_year_behind_expires_nothing_and_gives_no_wrong_rows(project):
    for n in range(7):
        build(project, n)
    before = times(project)
    build(project, 7, clock("-365d"))
    project.lakana("table", "maintain", "--keep-last", 1)
    assert len(snapshots(project, "gold.t")) == 8
    assert project.rows("FROM gold.t AT (TIMESTAMP => now())") == [(7,)]
    assert "unknown which snapshot" in project.lakana("sql", at(before[2]), code=None).err


@pytest.mark.parametrize(("later", "kept"), [("+721h", 3), ("+733h", 1)])
def test_after_a_pause_the_new_time_counts_once_it_has_lasted(project, later, kept):
    for n in range(3):
        build(project, n)
    for offset in ["+720h", later]:
        project.lakana("table", "maintain", "--keep-last", 1, env=clock(offset))
    assert len(snapshots(project, "gold.t")) == kept


def test_a_checks_latest_result_is_that_of_the_latest_run(project):
    for value, env, code in [(1, clock("+365d"), 0), ("NULL::INT", None, 1)]:
        project.write(
            "assets/gold/t.sql", f"/* lakana\nchecks: {{not_null: [n]}}\n*/ SELECT {value} AS n"
        )
        project.lakana("run", env=env, code=code)
    assert "blocked" in project.lakana("check", "list").out
