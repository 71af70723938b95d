"""Backfills: the files that they touch, their pieces, their questions, and Python's window."""

import signal

import pytest

from harness.live import wait_for
from harness.python_assets import log_of, run, write_asset
from harness.served import Served
from harness.terminal import Terminal
from harness.upkeep import write

INCREMENTAL = "/* lakana\nmaterialize: incremental\nincremental_key: t\n{}*/\n"


def give(project, value, where="true"):
    write(project, f"SELECT range AS t, {value} AS v FROM range(30) WHERE {where}", mode="replace")


def test_only_the_periods_files_are_rewritten(project):
    def files():
        return {task.file.file_path for task in project.iceberg("a.i").scan().plan_files()}

    project.write("assets/a/i.sql", INCREMENTAL.format("") + "FROM raw.t")
    tens = []
    for end in (10, 20, 30):
        give(project, 0, f"t < {end}")
        project.lakana("run")
        tens += files() - set(tens)
    give(project, 1)
    project.lakana("run", "--from", 5, "--to", 20)
    assert files() & set(tens) == {tens[2]}
    assert project.iceberg("a.i").current_snapshot().summary["added-records"] == "20"
    assert project.rows("SELECT min(t), max(t), count(*) FROM a.i WHERE v = 1") == [(5, 19, 15)]


def test_a_large_period_is_written_only_if_a_row_changed(project):
    def build(is_changed, *period):
        rows = f"SELECT range AS t, ({is_changed})::INT AS v FROM range(210000)"
        project.write("assets/a/i.sql", INCREMENTAL.format("") + rows)
        return run(project, *period)["i"]

    period = ("--from", 0, "--to", 210000)
    build("false")
    assert build("false", *period)["rows"] == 0
    assert "removed 1 row" in build("t = 209999", *period)["warnings"][0]
    assert "had 210,000 rows" in build("t % 100 = 0", *period)["warnings"][0]
    assert project.rows("SELECT count(*), sum(v) FROM a.i") == [(210000, 2100)]


def test_other_assets_run_once_unless_they_lie_between_backfills(project):
    give(project, 0)
    project.write("assets/a/before.sql", "FROM raw.t")
    project.write("assets/a/first.sql", INCREMENTAL.format("") + "FROM a.before")
    project.write("assets/a/middle.sql", "FROM a.first")
    project.write("assets/a/second.sql", INCREMENTAL.format("") + "FROM a.middle")
    project.write("assets/a/after.sql", "FROM a.second")
    last = project.json("run", "--from", 0, "--to", 25, "--step", 10)
    each = {"a.first", "a.middle", "a.second"}
    assert [
        (piece["backfill"]["to"], {task["asset"] for task in piece["tasks"]})
        for piece in [*last["earlier_runs"], last]
    ] == [("10", {"a.before", *each}), ("20", each), ("25", {*each, "a.after"})]
    assert project.rows("SELECT count(*) FROM a.after") == [(25,)]


@pytest.mark.parametrize("where", ["embedded", "served"])
def test_a_terminal_is_asked_for_each_loss(project, where):
    if where == "served":
        Served(project)
    give(project, 0)
    project.write("assets/a/i.sql", INCREMENTAL.format("") + "FROM raw.t")
    project.lakana("run")
    give(project, 1, "t >= 20")
    terminal = Terminal(project, "run", "--from", 0, "--to", 30, "--step", 10)
    terminal.expect("lose all of its 10 rows with `t` from 0 to 10. Go ahead? [y/N]")
    terminal.type("y\n")
    terminal.expect("from 10 to 20. Go ahead? [y/N]")
    terminal.type("n\n")
    terminal.finish(code=1)
    assert project.rows("SELECT min(t), count(*), sum(v) FROM a.i") == [(10, 20, 0)]
    project.lakana("runs", "resume", "--yes")
    assert project.rows("SELECT min(t), count(*), sum(v) FROM a.i") == [(20, 10, 10)]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_backfill_is_resumed(project, stop):
    reached, opened = project.marker("reached"), project.marker("opened")
    body = f"""
        import lakana
        start, end = lakana.window()
        while start == 10 and not os.path.exists({str(opened)!r}):
            open({str(reached)!r}, 'w').close()
            time.sleep(0.02)
        return pl.DataFrame({{'t': range(start, end)}})
    """
    project.lock()
    write_asset(project, "i", body, "materialize='incremental', incremental_key='t'")
    command = project.start("run", "--from", 0, "--to", 30, "--step", 10)
    wait_for(lambda: reached.exists() or command.poll() is not None)
    command.send_signal(stop)
    assert command.wait() != 0
    assert project.rows("SELECT count(*) FROM py.i") == [(10,)]
    opened.touch()
    project.lakana("runs", "resume")
    assert project.rows("SELECT count(*), count(DISTINCT t) FROM py.i") == [(30, 30)]
    assert len(project.iceberg("py.i").snapshots()) == 3
    assert "nothing to resume" in project.lakana("runs", "resume", code=None).err


def test_python_gets_its_window(project):
    body = """
        import datetime, lakana
        print('got', *lakana.window(), lakana.watermark(), sep='|')
        days = [datetime.datetime(2026, 1, day, tzinfo=datetime.timezone.utc) for day in (1, 2, 9)]
        return pl.DataFrame({'t': days, 'id': [1, 2, 3], 'gone': False})
    """
    keys = "materialize='incremental', incremental_key='t'"
    project.lock()
    write_asset(project, "i", body, keys)
    run(project, "--from", "2026-01-01", "--to", "2026-01-02")
    assert "got|2026-01-01|2026-01-02|2025-12-31\n" in log_of(project, "i")
    [warning] = run(project, "--from", "2026-01-09T01:00+01", "--to", "2026-01-10T00:00Z")["i"][
        "warnings"
    ]
    assert "--from 2026-01-01 --to 2026-01-09` gets them" in warning
    assert (
        "got|2026-01-09 00:00:00+00:00|2026-01-10 00:00:00+00:00|2026-01-08 23:59:59.999999"
        in log_of(project, "i")
    )
    [warning] = run(project)["i"]["warnings"]
    assert "--from 2026-01-02 --to 2026-01-03` gets them" in warning
    assert "got|2026-01-09 00:00:00+00:00|None|" in log_of(project, "i")

    write_asset(project, "i", body, keys + ", unique_key='id', delete_when='gone'")
    early = run(project, "--from", "2026-01-02", "--to", "2026-01-03", code=1)
    assert "could bring back keys" in early["i"]["error"]["message"]
    run(project, "--from", "2026-01-02", "--to", "2026-01-10")
    assert project.rows("SELECT id FROM py.i ORDER BY id") == [(1,), (2,), (3,)]


def test_a_python_backfill_asks_before_it_deletes_a_key(project):
    keys = "materialize='incremental', incremental_key='n', unique_key='id'"
    project.lock()
    write_asset(project, "i", "return pl.DataFrame({'n': range(20), 'id': range(20)})", keys)
    run(project)
    write_asset(project, "i", "return pl.DataFrame({'n': range(9), 'id': range(9)})", keys)
    refused = run(project, "--from", "0", "--to", "10", code=1)["i"]["error"]
    assert refused["needs_confirmation"]
    assert "moved out of the period" in refused["hint"]
    assert project.rows("SELECT count(*) FROM py.i") == [(20,)]
    project.lakana("runs", "resume", "--yes")
    assert project.rows("SELECT count(*), count(*) FILTER (id = 9) FROM py.i") == [(19, 0)]
