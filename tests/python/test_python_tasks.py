"""An attempt's process: what it sees, how it fails, and how it ends."""

import json
import signal
from pathlib import Path

import pytest

from harness import ROOT
from harness.live import finish
from harness.python_assets import (
    BODY_LINE,
    DECORATOR_LINE,
    IS_FORKED,
    ONE_ROW,
    PREAMBLE,
    RETRY_ONCE,
    log_of,
    processes_in,
    processes_naming,
    run,
    wait_until,
    write_asset,
)
from harness.users import as_each_user, hide_close_range


@pytest.fixture(autouse=True)
def locked(project):
    project.lock()


def test_the_sample_runs_as_it_comes(project_at, tmp_path):
    project_at(tmp_path).lakana("init", "analytics")
    sample = project_at(tmp_path / "analytics")
    sample.lakana("run")
    assert sample.rows("FROM gold.station_ranking") == [
        (1, "Valley", 20.0, 68.0, 27.5),
        (2, "Harbour", 17.5, 63.5, 21.0),
        (3, "Summit", 10.0, 50.0, 13.0),
    ]
    assert "Nothing is stale" in sample.lakana("run", "--stale").err
    for column in sample.records("FROM gold.station_ranking")[0]:
        lineage = sample.lakana("table", "lineage", "gold.station_ranking", "--column", column).out
        assert f"raw.readings.{'station' if column == 'station' else 'temp_c'}" in lineage
        assert "no column known" not in lineage


def test_what_a_task_sees(project):
    project.write("at_root.py", "WHERE = 'root'\n")
    project.write("src/package/inner.py", "WHERE = 'src'\n")
    for shadow in ("colorsys", "lakana", "polars"):
        project.write(f"{shadow}.py", "raise RuntimeError('the project is searched last')\n")
    project.write("notes/data.txt", "größe")
    write_asset(
        project,
        "sees",
        """
        import colorsys, json, lakana, at_root
        from package import inner
        given = open("/proc/self/environ").read().split("\\0")
        return pl.DataFrame({"seen": [json.dumps({
            "helpers": [at_root.WHERE, inner.WHERE],
            "lakana": lakana.__file__,
            "file": open("notes/data.txt").read(),
            "writable": [p for p in (".", "notes", "at_root.py") if os.stat(p).st_mode & 0o222],
            "variables": [v.partition("=")[0] for v in given],
            "folders": [os.getcwd(), os.environ["TMPDIR"], os.environ["HOME"]],
            "stdin": sys.stdin.read(),
        })]})
        """,
    )
    run(project, env={"MY_SECRET": "x", "PYTHONPATH": str(project.path)})
    seen = json.loads(project.rows("FROM py.sees")[0][0])
    assert not any(Path(folder).exists() for folder in seen.pop("folders"))
    assert sorted(filter(None, seen.pop("variables"))) == [
        "HOME",
        "PATH",
        "POLARS_OOC_SPILL_DIR",
        "PYTHONDONTWRITEBYTECODE",
        "PYTHONUNBUFFERED",
        "TMPDIR",
    ]
    assert seen == {
        "helpers": ["root", "src"],
        "lakana": str(ROOT / "build/lib/lakana/sdk/lakana/__init__.py"),
        "file": "größe",
        "writable": [],
        "stdin": "",
    }


def test_async_functions_processes_and_leftover_threads(project):
    project.write(
        "assets/py/awaits.py",
        f"{PREAMBLE}import asyncio\n@asset()\nasync def build():\n"
        "    return pl.DataFrame({'n': [await asyncio.sleep(0, 7)]})\n",
    )
    project.write(
        "assets/py/pool.py",
        f"{PREAMBLE}import multiprocessing\ndef square(n):\n    return n * n\n"
        "@asset()\ndef build():\n    with multiprocessing.get_context('spawn').Pool(1) as pool:\n"
        "        return pl.DataFrame({'n': pool.map(square, [2, 3])})\n",
    )
    forever = "import threading\nthreading.Thread(target=time.sleep, args=[9999]).start()\n"
    write_asset(project, "thread", forever + ONE_ROW)
    run(project)
    assert project.rows("FROM py.awaits") == [(7,)]
    assert project.rows("FROM py.pool") == [(4,), (9,)]


@as_each_user
def test_failures_have_a_place_and_a_retry_class(project):
    project.write("src/helper.py", "def divide():\n    return 1 / 0\n")
    project.write("src/broken.py", "\ndef (:\n")
    bodies = {
        "raises": "print('before')\nimport helper\nhelper.divide()",
        "in_polars": "pl.DataFrame({'a': [1]}).select('b')",
        "in_lazy": "return pl.LazyFrame({'a': ['x']}).cast(pl.Int8)",
        "type_error": "len(1)",
        "memory_error": "raise MemoryError",
        "exit": "sys.exit(0)",
        "hard_exit": "os._exit(0)",
        "signal": "os.kill(os.getpid(), signal.SIGKILL)",
    }
    for name, body in bodies.items():
        write_asset(project, name, body, RETRY_ONCE)
    for name in ("absent", "broken"):
        text = f"{PREAMBLE}import {name}\n@asset({RETRY_ONCE})\ndef build(): ...\n"
        project.write(f"assets/py/import_{name}.py", text)

    tasks = run(project, code=1)
    for name, (attempts, path, line, text) in {
        "raises": (2, "src/helper.py", 2, "ZeroDivisionError: division by zero"),
        "in_polars": (2, None, BODY_LINE, "ColumnNotFoundError"),
        "in_lazy": (2, None, DECORATOR_LINE, "InvalidOperationError"),
        "type_error": (1, None, BODY_LINE, "TypeError"),
        "memory_error": (1, None, BODY_LINE, "MemoryError"),
        "exit": (2, None, BODY_LINE, "`exit(0)`"),
        "hard_exit": (2, None, DECORATOR_LINE, "exited with code 0 without a result"),
        "signal": (2, None, DECORATOR_LINE, "killed by SIGKILL"),
        "import_absent": (1, None, 4, "can't be imported: ModuleNotFoundError"),
        "import_broken": (1, "src/broken.py", 2, "can't be imported: SyntaxError"),
    }.items():
        error = tasks[name]["error"]
        place = (path or f"assets/py/{name}.py", line)
        assert (tasks[name]["attempt"], error["path"], error["line"]) == (attempts, *place), name
        assert text in error["message"], name

    traceback = 'before\nTraceback (most recent call last):\n  File "assets/py/raises.py", line 8'
    assert log_of(project, "raises").count(traceback) == 2


@as_each_user
def test_an_asset_reads_its_own_table_once_it_exists(project):
    def read_itself():
        write_asset(project, "t", "return pl.concat([old, old + 1])", RETRY_ONCE, old="py.t")

    read_itself()
    task = run(project, code=1)["t"]
    assert task["attempt"] == 1
    assert task["error"]["message"].startswith(
        "py.t reads its own table as an input, but the table does not exist yet"
    )
    write_asset(project, "t")
    run(project)
    read_itself()
    run(project)
    assert project.rows("FROM py.t") == [(1,), (2,)]


@as_each_user
def test_an_input_past_the_row_limit_fails_for_good(project):
    project.write("assets/raw/t.sql", "FROM range(4)")
    write_asset(project, "copy", "return t", RETRY_ONCE, t="raw.t")
    task = run(project, code=1, env={"LAKANA_QUERY_LIMITS__MAX_RESULT_ROWS": "3"})["copy"]
    assert (task["attempt"], task["error"]["type"]) == (1, "too_large")
    assert run(project, env={"LAKANA_QUERY_LIMITS__MAX_RESULT_ROWS": "4"})["copy"]["rows"] == 4


@as_each_user
def test_a_missing_input_fails_for_good_and_an_unreadable_one_is_retried(project):
    for name in ("dropped", "lost"):
        project.lakana("sql", "SELECT 1 AS n", "--into", f"raw.{name}")
        write_asset(project, name, "return t", RETRY_ONCE, t=f"raw.{name}")
    write_asset(project, "lost_lazy", "return t", f"lazy=True, {RETRY_ONCE}", t="raw.lost")
    project.lakana("deploy")
    project.lakana("table", "delete", "raw.dropped", "--yes")
    for file in project.path.glob(".lakana/warehouse/*/data/*.parquet"):
        file.unlink()
    tasks = run(project, "--no-deploy", code=1)
    assert {name: (task["attempt"], task["error"]["type"]) for name, task in tasks.items()} == {
        "dropped": (1, "not_found"),
        "lost": (2, "corrupt"),
        "lost_lazy": (2, "corrupt"),
    }


@as_each_user
def test_losing_a_race_costs_an_attempt_the_second_time(project):
    calls = project.marker("calls")
    calls.mkdir()
    calls.chmod(0o777)
    body = f"""
        call = {str(calls)!r} + f"/{{len(os.listdir({str(calls)!r}))}}"
        open(call, "w").close()
        while not os.path.getsize(call): time.sleep(0.02)
        {ONE_ROW}
        """
    write_asset(project, "t", body, RETRY_ONCE)
    worker = project.start("run", "--output", "json")
    for call in range(4):
        wait_until((calls / str(call)).exists)
        if call < 3:
            project.lakana("sql", "SELECT 7::BIGINT AS n", "--into", "py.t", "--mode", "replace")
        with open(calls / str(call), "r+") as file:
            file.write("go")
    assert json.loads(finish(worker)[0])["tasks"][0]["attempt"] == 2
    assert project.rows("FROM py.t") == [(1,)]


@as_each_user
def test_a_timeout_is_sigterm_and_then_sigkill(project):
    write_asset(project, "sleeps", "time.sleep(9999)", f"timeout=4, {RETRY_ONCE}")
    stubborn = "signal.signal(signal.SIGTERM, lambda *_: print('got SIGTERM'))\ntime.sleep(9999)"
    write_asset(project, "stubborn", stubborn, "timeout=6")
    tasks = run(project, "--jobs", "2", code=1, env={"LAKANA_RUN__KILL_GRACE": "1"})
    assert [(t["attempt"], t["error"]["type"]) for t in (tasks["sleeps"], tasks["stubborn"])] == [
        (2, "timeout"),
        (1, "timeout"),
    ]
    assert f'assets/py/sleeps.py", line {BODY_LINE}' in log_of(project, "sleeps")
    assert "got SIGTERM" in log_of(project, "stubborn")


def test_a_long_log_keeps_its_start_and_its_end(project):
    body = "print('first')\nprint('ß' * 2_000_000)\nos.write(2, b'\\xff last')\n"
    write_asset(project, "talks", body + ONE_ROW)
    run(project)
    log = log_of(project, "talks")
    assert 1_000_000 < len(log.encode()) < 2**20 + 1000
    assert log.index("first\nß") < log.index("bytes cut here]\nß") < log.index(" last")


@pytest.fixture(params=["auto", "off", "auto, forked", "off, forked"])
def detached(request, project):
    """Starts a run whose task ignores SIGTERM and leaves an orphan in another session.

    Gives the worker, and a function that lists the attempt's processes. The marker `go` ends it.
    """
    attempt, go = project.marker("attempt"), project.marker("go")
    sandbox, _, is_forked = request.param.partition(", ")
    if is_forked:
        write_asset(project, "first")
    write_asset(
        project,
        "detaches",
        f"""
        assert ({IS_FORKED}) == {bool(is_forked)}
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        folder = os.path.dirname(os.getcwd())
        shell = f"python -c 'import time; time.sleep(600)' {{folder}}/orphan >/dev/null 2>&1 &"
        subprocess.run(shell, shell=True, start_new_session=True)
        print("detached")
        open({str(attempt)!r}, "w").write(folder)
        while not os.path.exists({str(go)!r}): time.sleep(0.02)
        {ONE_ROW}
        """,
        **({"first": "py.first"} if is_forked else {}),
    )
    env = {"LAKANA_RUN__SANDBOX": sandbox, "LAKANA_RUN__KILL_GRACE": "9999"}
    worker = project.start("run", env=env)
    folder = wait_until(lambda: attempt.exists() and attempt.read_text())
    wait_until(lambda: processes_naming(f"{folder}/orphan"))
    assert len(processes_in(folder)) >= 2
    return worker, lambda: processes_in(folder)


@as_each_user
def test_no_process_outlives_its_attempt(project, detached):
    worker, processes = detached
    project.marker("go").touch()
    finish(worker)
    assert processes() == []


@as_each_user
def test_the_log_streams_and_a_cancel_kills_without_a_grace(project, detached):
    worker, processes = detached
    wait_until(lambda: "detached" in log_of(project, "detaches"))
    worker.send_signal(signal.SIGINT)
    finish(worker, 130)
    assert processes() == []
    assert [t["state"] for t in project.json("runs", "show")["tasks"]].count("cancelled") == 1
    project.lakana("table", "get", "py.detaches", code=6)


@as_each_user
def test_no_process_outlives_a_killed_worker(project, detached):
    worker, processes = detached
    worker.kill()
    wait_until(lambda: not processes())
    write_asset(project, "detaches")
    assert run(project)["detaches"]["rows"] == 1


@pytest.mark.parametrize("kernel", [None, hide_close_range])
def test_a_task_inherits_no_stray_descriptor(project, kernel):
    look = """
        files = [os.path.realpath(f"/proc/self/fd/{fd}") for fd in os.listdir("/proc/self/fd")]
        return pl.DataFrame({"file": files})
    """
    write_asset(project, "look", look)
    with open(project.write("stray.txt", "")) as stray:
        process = project.start("run", pass_fds=[stray.fileno()], preexec_fn=kernel)
        assert process.wait() == 0, process.communicate()
    files = [file for (file,) in project.rows("FROM py.look")]
    assert files
    assert not [file for file in files if file.endswith("stray.txt")]
