"""Runs a workload on Lakana, its floor and its peers, checks that they agree, and reports."""

import shutil
import statistics
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from bench.contenders import Contender
from bench.measure import Measurement
from bench.workloads import FASTEST, Table, Workload

Results = dict[str, list[Measurement]]


def compare(
    contenders: Mapping[str, Contender],
    tables: list[Table],
    rounds: int,
    scratch: Path,
    peers: Mapping[str, Contender] | None = None,
) -> Results:
    """Contenders take turns, after a round that is checked and not timed. Peers run once."""
    everyone = {**contenders, **(peers or {})}
    results: Results = {name: [] for name in everyone}
    for turn in range(rounds + 1):
        for name, contender in (contenders if turn > 0 else everyone).items():
            folder = scratch / str(turn) / name
            folder.mkdir(parents=True)
            measurement = contender.build(tables, folder)
            print(f"round {turn}: {name} {measurement.seconds:.2f} s", file=sys.stderr)
            if turn > 0 or name not in contenders:
                results[name].append(measurement)
        if turn == 0:
            check_agreement(everyone, tables, scratch / "0")
        shutil.rmtree(scratch / str(turn))
    return results


def digest(rows: pl.LazyFrame) -> tuple[object, ...]:
    """The columns, their types, and the count and the sum of the rows' hashes."""
    total = pl.struct(pl.all()).hash().cast(pl.Int128).sum()
    sums = rows.select(rows=pl.len(), total=total).collect(engine="streaming")
    return (*rows.collect_schema().items(), *sums.row(0))


def check_agreement(contenders: Mapping[str, Contender], tables: list[Table], folder: Path) -> None:
    for table in tables:
        found = {name: digest(tool.read(table, folder / name)) for name, tool in contenders.items()}
        if len(set(found.values())) > 1:
            raise RuntimeError(f"the contenders disagree on {table.name}: {found}")


def median(runs: list[Measurement]) -> float:
    return statistics.median(run.seconds for run in runs)


def peak(runs: list[Measurement]) -> int:
    return max(run.peak_bytes for run in runs)


def figures(results: Results) -> Iterator[str]:
    """A Markdown table, with each row held against the first."""
    first, ours = next(iter(results.items()))
    yield f"| | Runs | Median | Fastest | Slowest | Peak memory | Time of {first} over this |"
    yield "|---|---|---|---|---|---|---|"
    for name, runs in results.items():
        seconds = [run.seconds for run in runs]
        times = " | ".join(f"{s:.3f} s" for s in (median(runs), min(seconds), max(seconds)))
        ratio = median(ours) / median(runs)
        yield f"| {name} | {len(runs)} | {times} | {peak(runs) / 1e6:.0f} MB | {ratio:.3g} |"
    yield ""


def verdict(ratio: float, limit: float, of: str) -> str:
    def words(value: float) -> str:
        return f"{value:.3g} times" if value >= 1 else f"1/{1 / value:.3g} of"

    met = "met" if ratio <= limit else "MISSED"
    return f"Target, at most {words(limit)} {of}: {met}, with {words(ratio)} it"


def verdicts(results: Results, workload: Workload) -> Iterator[str]:
    """Leaves out a target whose peer didn't run."""
    ours, others = results["lakana"], dict(results)
    if peers := [results[name] for name in workload.peers if name in results]:
        others[FASTEST] = min(peers, key=median)
    for what, limits, figure in (
        ("time", workload.max_times, median),
        ("memory", workload.max_memory, peak),
    ):
        for name, limit in limits.items():
            if name in others:
                yield verdict(figure(ours) / figure(others[name]), limit, f"the {what} of {name}")
