"""Lakana against itself, on a job and on a much larger one."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from bench.compare import SAME, check_agreement, digests, set_aside
from bench.contenders import BareDuckDB, Lakana, write
from bench.report import Results, figures, median, peak, verdict
from bench.workloads import Table, events, small_joins

ASSETS = 10_000
ROWS = 50_000_000


def with_ancestors(some: list[Table], tables: list[Table]) -> list[Table]:
    needed = {table.name for table in some}
    for table in reversed(tables):
        if table.name in needed:
            needed.update(table.inputs)
    return [table for table in tables if table.name in needed]


def many_assets(size: int, rounds: int, scratch: Path) -> Iterator[str]:
    """Markdown lines, for `size` assets and a tenth as many."""
    lakana, ours = Lakana(), scratch / "lakana"
    work: dict[str, Results] = {"validate": {}, "run": {}}
    for turn in range(rounds):
        for count in (max(size, 2), max(size // 10, 1)):
            tables = small_joins(count)
            lakana.write(tables, ours)
            for command, results in work.items():
                results.setdefault(f"{command} {count:,}", []).append(lakana.run(ours, command))
            if turn == 0:  # The last ones rest on a long line of the others.
                last, bare = tables[-20:], scratch / f"duckdb{count}"
                bare.mkdir(exist_ok=True)
                BareDuckDB().build(with_ancestors(last, tables), bare)
                check_agreement(digests(lakana, last, ours), digests(BareDuckDB(), last, bare))
            set_aside(ours)
    yield f"{SAME} The last 20 were compared.\n"
    for command, results in work.items():
        yield from figures(results)
        large, small = results.values()
        for what, figure in (("time", median), ("memory", peak)):
            yield verdict(figure(large) / figure(small), 11, f"the {what} to {command} a tenth")
        yield ""


def long_incremental(size: int, rounds: int, scratch: Path) -> Iterator[str]:
    """Markdown lines: an append to a table of `size` rows, and to one a hundredth as long."""
    lakana = Lakana()
    batch = min(size, 10_000)
    projects = {rows: scratch / str(rows) for rows in (size, size // 100)}
    results: Results = {f"onto {rows:,} rows": [] for rows in projects}

    def append(project: Path, start: int, end: int) -> None:
        """To the input, which so holds all the old rows too."""
        select = events(0).template.replace("range(0)", f"range({start}, {end})")
        lakana.run(project, "sql", select, "--into=raw.events", "--mode=append")

    for rows, project in projects.items():
        lakana.write([], project)
        front_matter = "/* lakana\nmaterialize: incremental\nincremental_key: id\n*/\n"
        write(project / "assets/kept/events.sql", front_matter + "FROM raw.events")
        append(project, 0, rows)
        lakana.run(project, "run", "--select=kept.events")
    for turn in range(rounds):
        for (rows, project), runs in zip(projects.items(), results.values(), strict=True):
            append(project, rows + turn * batch, rows + (turn + 1) * batch)
            runs.append(lakana.run(project, "run", "--select=kept.events"))
    for rows, project in projects.items():
        [kept] = lakana.read([Table("kept.events", "")], project)
        ids = kept.select(pl.len(), pl.sum("id"))
        count = rows + rounds * batch
        if ids.collect(engine="streaming").row(0) != (count, count * (count - 1) // 2):
            raise RuntimeError(f"onto {rows} rows, one was not appended exactly once")
    yield "Each row was appended once.\n"
    yield from figures(results)
    long, short = map(median, results.values())
    yield verdict(long / short, 1.5, "the time onto a hundredth as many")
