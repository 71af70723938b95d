"""Watches and steers commands while they run."""

import json
import os
import time
from pathlib import Path

from harness.project import HANG_SECONDS

ENDLESS = "SELECT count(*) AS n FROM range(1000000000000000) WHERE hash(range) = 1"
# One call of this function takes minutes, and notices no interrupt.
STUBBORN = "SELECT levenshtein(repeat('a', 400000 + range), repeat('b', 400000)) AS n FROM range(9)"


def wait_for(condition):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + HANG_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.03)
    return value


def finish(process, code=0):
    """Waits for a started command, and returns its standard output and error."""
    out, err = process.communicate(timeout=HANG_SECONDS)
    assert process.returncode == code, f"{out}{err}"
    return out, err


def read_until(stream, text):
    """Reads lines up to the first that holds `text`."""
    assert any(text in line for line in stream), f"no line holds {text}"


def states(run):
    return {task["asset"]: task["state"] for task in run["tasks"]}


def wait_for_tasks(project, process, expected):
    """Returns the latest run, once its tasks are in the `expected` states."""

    def reached():
        assert process.poll() is None, process.communicate()
        shown = project.lakana("runs", "show", "--output", "json", code=None)
        run = json.loads(shown.out) if shown.code == 0 else {"tasks": []}
        return expected.items() <= states(run).items() and run

    return wait_for(reached)


def status(pid):
    """The fields of /proc/PID/stat after the name, or None for a process that has ended."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    return fields if fields and fields[0] != "Z" else None


def descendants(pid):
    pids = [int(entry.name) for entry in Path("/proc").glob("[0-9]*")]
    parents = {other: int(fields[1]) for other in pids if (fields := status(other))}
    found = [pid]
    for parent in found:
        found += [child for child in parents if parents[child] == parent]
    return found[1:]


def engines(process):
    """The ids of the command's SQL engine processes."""

    def is_engine(pid):
        try:
            return b"\0__engine\0" in Path(f"/proc/{pid}/cmdline").read_bytes()
        except OSError:
            return False

    return [pid for pid in descendants(process.pid) if is_engine(pid)]


def wait_until_busy(process):
    """Returns once the engine has worked for longer than it takes to start and plan a query."""

    def ticks():
        assert process.poll() is None, process.communicate()
        return sum(int(fields[11]) for pid in engines(process) if (fields := status(pid)))

    wait_for(lambda: ticks() > os.sysconf("SC_CLK_TCK") / 2)


def wait_until_gone(pids):
    wait_for(lambda: not any(map(status, pids)))


def python_asset(project, name, body, options=""):
    """Writes an asset that runs the lines of `body`, and returns one row."""
    project.lock()
    lines = "".join(f"    {line}\n" for line in body)
    project.write(
        f"assets/{name.replace('.', '/')}.py",
        "import os, time\nimport polars as pl\nfrom lakana import asset\n\n"
        f"@asset({options})\ndef {name.split('.')[-1]}():\n{lines}"
        "    return pl.DataFrame({'n': [1]})\n",
    )


class Gate:
    """A Python asset that waits until the test opens it, and then runs the lines of `then`."""

    def __init__(self, project, name, then=()):
        self._reached = project.marker(f"{name}.reached")
        self._opened = project.marker(f"{name}.opened")
        body = [
            "print('at the gate')",
            f"open({str(self._reached)!r}, 'w').close()",
            f"while not os.path.exists({str(self._opened)!r}): time.sleep(0.02)",
            "print('through the gate')",
        ]
        python_asset(project, name, [*body, *then])

    def wait(self, process):
        wait_for(lambda: self._reached.exists() or process.poll() is not None)
        assert process.poll() is None, process.communicate()

    def open(self):
        self._opened.touch()
