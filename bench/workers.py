"""Small assets on two workers, with PostgreSQL and S3, against the same run embedded."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from bench.contenders import HERE, Lakana
from bench.measure import measure
from bench.workloads import Table, small_joins

sys.path.append(str(HERE.parent / "tests"))
from harness.servers import S3, Postgres  # type: ignore[import-not-found]

SIZE = 1000
MAX_RATIO = 4
MAX_START_MILLIS = 100
WORKERS = 2
CHAIN = 20
LAKANA = Lakana.command[0]


@contextlib.contextmanager
def shared_storage() -> Iterator[Callable[[], dict[str, str]]]:
    """Starts PostgreSQL and S3. Gives a function that returns the settings of a new instance."""
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    weed = subprocess.check_output(HERE.parent / "scripts/fetch-seaweedfs.sh", text=True).strip()
    with contextlib.closing(Postgres()) as postgres, contextlib.closing(S3(weed)) as s3:
        postgres.start()
        s3.start()
        yield lambda: {
            "LAKANA_DATABASE__URL": postgres.new_database(),
            "LAKANA_STORAGE__ROOT": s3.new_root(),
            **s3.env,
        }


@contextlib.contextmanager
def started(command: str, folder: Path, settings: dict[str, str]) -> Iterator[Any]:
    """Gives the first line that it prints."""
    env = os.environ | settings | {"LAKANA_DATA_DIR": str(folder)}
    words = [LAKANA, *command.split(), "--output=json"]
    with subprocess.Popen(words, env=env, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout is not None
            yield json.loads(process.stdout.readline())
        finally:
            process.terminate()


@contextlib.contextmanager
def team(folder: Path, settings: dict[str, str]) -> Iterator[list[str]]:
    """Gives the command that reaches its server."""
    with contextlib.ExitStack() as stack:
        serve = "server start --port 0 --no-worker"
        server = stack.enter_context(started(serve, folder / "server", settings))
        for number in range(WORKERS):
            stack.enter_context(started("worker start", folder / f"worker{number}", settings))
        command = ["env", f"XDG_CONFIG_HOME={folder / 'config'}", LAKANA]
        login = [*command, "login", "--url", server["url"], "--token-stdin"]
        token = Path(server["token_file"]).read_bytes()
        subprocess.run(login, input=token, check=True, capture_output=True)
        yield command


def write_project(name: str, tables: list[Table], folder: Path) -> Path:
    (folder / "assets" / tables[0].name.partition(".")[0]).mkdir(parents=True)
    (folder / "lakana.yaml").write_text(f"repo: {name}\n")
    for table in tables:
        (folder / "assets" / f"{table.name.replace('.', '/')}.sql").write_text(table.sql())
    return folder


def checksums(command: list[str], tables: list[Table], folder: Path) -> list[str]:
    """Of each table that no other reads, and so of all."""
    read = {name for table in tables for name in table.inputs}
    return [
        measure([*command, "sql", f"SELECT sum(hash(t)) FROM {table.name} t"], folder).output
        for table in tables
        if table.name not in read
    ]


def start_delays(command: list[str], folder: Path) -> list[float]:
    """In a chain on idle workers: from the run's start, or a task's end, to the next start."""
    chain = [Table("chain.t000", "SELECT 1 AS n")]
    for number in range(1, CHAIN):
        chain.append(Table(f"chain.t{number:03}", "FROM {0}", (chain[-1].name,)))
    write_project("chain", chain, folder)
    run = json.loads(measure([*command, "run", "--output=json"], folder).output)
    ready = [run["started_at"], *(task["finished_at"] for task in run["tasks"][:-1])]
    return [
        (datetime.fromisoformat(task["started_at"]) - datetime.fromisoformat(at)).total_seconds()
        * 1000
        for at, task in zip(ready, run["tasks"], strict=True)
    ]


def report(size: int, rounds: int, scratch: Path) -> Iterator[str]:
    """Markdown lines. The first round is checked, not timed."""
    tables = small_joins(size)
    seconds: dict[str, list[float]] = {"Embedded": [], f"{WORKERS} workers": []}
    delays: list[float] = []
    with shared_storage() as new_instance:
        for turn in range(rounds + 1):
            folder = write_project("bench", tables, scratch / str(turn) / "project")
            with team(folder.parent, new_instance()) as remote:
                commands = [list(Lakana.command), remote]
                for times, command in zip(seconds.values(), commands, strict=True):
                    start = time.perf_counter()
                    subprocess.run([*command, "run"], cwd=folder, check=True, capture_output=True)
                    times.append(time.perf_counter() - start)
                if turn > 0:
                    delays += start_delays(remote, folder.parent / "chain")
                elif checksums(commands[0], tables, folder) != checksums(remote, tables, folder):
                    raise RuntimeError("the workers built other rows than the embedded run")

    yield "The workers built the same tables.\n"
    yield "| | Median | Fastest | Slowest | Over embedded |"
    yield "|---|---|---|---|---|"
    embedded, on_workers = (statistics.median(times[1:]) for times in seconds.values())
    for name, (_, *timed) in seconds.items():
        median = statistics.median(timed)
        cells = " | ".join(f"{each:.2f} s" for each in (median, min(timed), max(timed)))
        yield f"| {name} | {cells} | {median / embedded:.2f} |"
    usual, longest = statistics.median(delays), max(delays)
    yield f"\nA ready task started after {usual:.0f} ms, and {longest:.0f} ms at most."
    if size == SIZE:
        goals = {
            f"at most {MAX_RATIO} times the embedded time": on_workers <= MAX_RATIO * embedded,
            f"a start within {MAX_START_MILLIS} ms": longest <= MAX_START_MILLIS,
        }
        for goal, met in goals.items():
            yield f"Target, {goal}: {'met' if met else 'MISSED'}"
