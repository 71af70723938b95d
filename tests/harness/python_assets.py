"""Writing Python assets, and reading what became of them."""

import contextlib
import textwrap
import time
from pathlib import Path

from harness.project import HANG_SECONDS

PREAMBLE = (
    "import os, signal, subprocess, sys, time\nimport polars as pl\nfrom lakana import asset\n"
)
DECORATOR_LINE = 4
BODY_LINE = 6
ONE_ROW = 'return pl.DataFrame({"n": [1]})'
# A retried failure takes two attempts, and a permanent one takes one.
RETRY_ONCE = "retries=1, retry_delay=0"
# True in an attempt that was forked from a template, as those after a run's first are.
IS_FORKED = "'lakana_worker.template' in sys.modules"


def write_asset(project, name, body=ONE_ROW, arguments="", **inputs):
    """Writes `py.<name>`. Each further keyword is a parameter and its table."""
    project.write(
        f"assets/py/{name}.py",
        f"{PREAMBLE}@asset(inputs={inputs!r}, {arguments})\ndef build({', '.join(inputs)}):\n"
        + textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
        + "\n",
    )


def write_pyproject(project, *dependencies):
    project.write(
        "pyproject.toml",
        '[project]\nname = "mine"\nversion = "1"\nrequires-python = ">=3.10"\n'
        f"dependencies = {list(dependencies)!r}\n",
    )


def lock_polars(project, major):
    """Locks the oldest Polars that works, for 1, or the newest."""
    if major == 1:
        write_pyproject(project, "polars==1.30.0")
        project.lakana("lock")
    else:
        project.lock()


def run(project, *args, code=0, env=None):
    """The run's tasks, by the last part of their asset's name."""
    tasks = project.json("run", *args, code=code, env=env)["tasks"]
    return {task["asset"].rpartition(".")[2]: task for task in tasks}


def log_of(project, name):
    return project.lakana("runs", "logs", "--task", f"py.{name}").out


def wait_until(condition):
    deadline = time.monotonic() + HANG_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def processes_naming(text):
    """The living processes with `text` on their command line. A task has ids of its own."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if text.encode() in (folder / "cmdline").read_bytes():
                found.append(int(folder.name))
    return found


def processes_in(folder):
    """The living processes that work under `folder`, even if it has been removed."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if str((process / "cwd").readlink()).startswith(f"{folder}/"):
                found.append(int(process.name))
    return found
