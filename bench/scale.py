"""What each command costs on a deep, wide, old or scattered instance, against a tenth of it.

The time here is CPU time, the engine's included, which other work on the machine disturbs least.
"""

import contextlib
import dataclasses
import json
import resource
import sqlite3
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bench.contenders import Lakana, write
from bench.report import Results, median, peak, verdict

DEPTH = 10_000
INPUTS = 1_000
RUNS = 10_000
FILES = 10_000
MAX_RATIO = 11
SAMPLED_SECONDS = 0.03  # A briefer command may have its memory read only as it starts.


class Trial:
    """A project, and what the commands that were run in it took."""

    def __init__(self, folder: Path, results: Results) -> None:
        self.folder, self.results = folder, results
        write(folder / "lakana.yaml", "repo: bench\nvars:\n  n: 0\n")

    def asset(self, name: str, sql: str, settings: str = "") -> None:
        front_matter = f"/* lakana\n{settings}\n*/\n" if settings else ""
        write(self.folder / f"assets/{name.replace('.', '/')}.sql", front_matter + sql)

    def do(self, *arguments: str) -> Any:
        return json.loads(Lakana().run(self.folder, *arguments, "--output=json").output)

    def time(self, label: str, *arguments: str) -> Any:
        def used() -> float:
            return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

        before = used()
        taken = Lakana().run(self.folder, *arguments, "--output=json")
        self.results.setdefault(label, []).append(
            dataclasses.replace(taken, seconds=used() - before)
        )
        return json.loads(taken.output)

    def value(self, label: str, sql: str) -> int:
        [[value]] = (row.values() for row in self.time(label, "sql", sql))
        return int(value)


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise RuntimeError(f"{what} is {found}, and not {wanted}")


def time_graph(trial: Trial, count: int, first: str, last: str, total: int) -> None:
    """All `count` assets lead to `last`, whose `n` adds up to `total`."""
    trial.time("validate", "validate")
    trial.time("run", "run")
    expect("the sum", trial.value("sql", f"SELECT sum(n) FROM {last}"), total)
    tasks = trial.time("run --stale, all fresh", "run", "--stale")["tasks"]
    expect("the stale tasks", tasks, [])
    trial.time("plan", "plan")
    expect("the tables", len(trial.time("table list", "table", "list")), count)
    [column] = trial.time("table get", "table", "get", last)["columns"]
    expect("the inherited description", column["description"], "A number.")
    lineage = trial.time("table lineage", "table", "lineage", last)
    expect("the lineage", len(lineage["nodes"]), count)
    lineage = trial.time("table lineage --column", "table", "lineage", last, "--column=n")
    expect("the column's lineage", len(lineage["nodes"]), count)
    trial.time("env create --from", "env", "create", "trial", "--from=dev")
    trial.asset(first, "SELECT 1::BIGINT AS n", "columns: {n: A number.}")
    trial.time("plan, after an edit at the top", "plan")
    trial.time("table maintain", "table", "maintain")


def deep_chain(trial: Trial, size: int) -> None:
    trial.asset("chain.t0", "SELECT 1 AS n", "columns: {n: A number.}")
    for number in range(1, size + 1):
        trial.asset(f"chain.t{number}", f"SELECT n FROM chain.t{number - 1}")
    time_graph(trial, size + 1, "chain.t0", f"chain.t{size}", 1)


def fan_in(trial: Trial, size: int) -> None:
    for number in range(size):
        trial.asset(f"parts.t{number}", "SELECT 1 AS n", "columns: {n: A number.}")
    selects = (f"SELECT n FROM parts.t{number}" for number in range(size))
    trial.asset("whole.t", "\nUNION ALL ".join(selects))
    time_graph(trial, size + 1, "parts.t0", "whole.t", size)


def repeat_the_run(file: Path, size: int) -> None:
    """Copies all that the database holds of its one run, until it holds `size` runs."""
    with contextlib.closing(sqlite3.connect(file)) as database, database:
        database.row_factory = sqlite3.Row
        tables = ("runs", "tasks", "task_logs", "check_results", "commits", "audit_log")
        originals = {
            table: database.execute(f"SELECT * FROM {table}").fetchall() for table in tables
        }
        for copy in range(1, size):
            run = uuid.uuid4().hex
            changes: dict[str, dict[str, Any]] = {
                "runs": {"id": run, "number": copy + 1},
                "commits": {"run_id": run, "version": -copy},
                "audit_log": {},
            }
            for table, rows in originals.items():
                for original in rows:
                    row = dict(original) | changes.get(table, {"run_id": run})
                    if table == "audit_log":
                        row["sequence"] += copy * len(rows)
                    marks = ", ".join("?" * len(row))
                    database.execute(f"INSERT INTO {table} VALUES ({marks})", [*row.values()])


def long_history(trial: Trial, size: int) -> None:
    """Each run appends a row, and checks it. The old runs are copies of one real run's records;
    what a table's own history costs, `appends` measures."""
    trial.asset("log.t", "SELECT $n AS n", "materialize: incremental\nincremental_key: n")
    write(trial.folder / "checks/log/t/known.sql", "FROM log.t WHERE n IS NULL")
    trial.do("run")
    repeat_the_run(trial.folder / ".lakana/lakana.db", size)
    expect("the runs", len(trial.do("runs", "list", f"--limit={size + 1}")), size)
    trial.time("table maintain", "table", "maintain")
    for number in range(1, 4):
        trial.time("run", "run", f"--var=n={number}")
        trial.time("plan", "plan")
        expect("the rows", trial.value("sql", "SELECT count(DISTINCT n) FROM log.t"), number + 1)
        for command in ("runs list", "runs show", "runs logs", "check list", "audit list"):
            trial.time(command, *command.split())
        for command in ("get", "history", "lineage"):
            trial.time(f"table {command}", "table", command, "log.t")


def many_files(trial: Trial, size: int) -> None:
    """Ten appends, each of a file to every partition."""
    parts = max(size // 10, 1)
    settings = "materialize: incremental\nincremental_key: turn\npartition_by: [part]"
    trial.asset("log.t", f"SELECT $n AS turn, range AS part FROM range({parts})", settings)
    for turn in range(10):
        trial.time("run, a tenth of the files", "run", f"--var=n={turn}")
    every_file = "SELECT sum(turn) FROM log.t"
    expect("the sum", trial.value("sql, every file", every_file), 45 * parts)
    expect("the sum", trial.value("sql, one partition", f"{every_file} WHERE part = 0"), 45)
    row = "SELECT 0 AS turn, 0::BIGINT AS part"
    trial.time("sql --into, one row", "sql", row, "--into=log.t", "--mode=append")
    for command in ("get", "history"):
        trial.time(f"table {command}", "table", command, "log.t")
    trial.time("env create --from", "env", "create", "trial", "--from=dev")
    trial.time("table maintain", "table", "maintain")
    expect("the sum", trial.value("sql, once compacted", every_file), 45 * parts)


def against_a_tenth(
    play: Callable[[Trial, int], None],
) -> Callable[[int, int, Path], Iterator[str]]:
    def report(size: int, rounds: int, scratch: Path) -> Iterator[str]:
        small: Results = {}
        large: Results = {}
        tenth = max(size // 10, 1)
        for turn in range(rounds):
            play(Trial(scratch / f"small{turn}", small), tenth)
            play(Trial(scratch / f"large{turn}", large), size)
        yield "Every answer was right.\n"
        yield f"| | CPU at {tenth:,} | At {size:,} | Ratio | Memory at {tenth:,} | At {size:,} |"
        yield "|---|---|---|---|---|---|"
        for label in small:
            few, many = small[label], large[label]
            seconds = f"{median(few):.2f} s | {median(many):.2f} s"
            memory = f"{peak(few) / 1e6:.0f} MB | {peak(many) / 1e6:.0f} MB"
            yield f"| `{label}` | {seconds} | {median(many) / median(few):.1f} | {memory} |"
        yield ""
        for what, figure in (("CPU time", median), ("memory", peak)):
            labels = [k for k in small if figure is median or median(small[k]) >= SAMPLED_SECONDS]
            ratios = {k: figure(large[k]) / figure(small[k]) for k in labels if figure(small[k])}
            worst = max(ratios, key=ratios.__getitem__)
            yield verdict(ratios[worst], MAX_RATIO, f"the {what} of a tenth (the worst: `{worst}`)")

    return report
