"""Runs a workload on Lakana and its peers, checks that they agree, and reports."""

import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from polars.testing import assert_frame_equal

from bench.contenders import Contender
from bench.measure import Measurement
from bench.workloads import Table, Workload

Results = dict[str, list[Measurement]]


def compare(
    contenders: dict[str, Contender], tables: list[Table], rounds: int, scratch: Path
) -> Results:
    """Contenders take turns. An extra first round warms the caches, and is checked, not timed."""
    results: Results = {name: [] for name in contenders}
    for turn in range(rounds + 1):
        for name, contender in contenders.items():
            folder = scratch / str(turn) / name
            folder.mkdir(parents=True)
            measurement = contender.build(tables, folder)
            if turn > 0:
                results[name].append(measurement)
                print(f"round {turn}: {name} {measurement.seconds:.2f} s", file=sys.stderr)
        if turn == 0:
            check_agreement(contenders, tables, scratch / "0")
    return results


def check_agreement(contenders: dict[str, Contender], tables: list[Table], folder: Path) -> None:
    for table in tables:
        first, *others = (tool.read(table, folder / name) for name, tool in contenders.items())
        for other in others:
            try:
                assert_frame_equal(first, other, check_row_order=False, check_exact=True)
            except AssertionError as difference:
                raise RuntimeError(f"the contenders disagree on {table.name}") from difference


def report(results: Results, targets: Workload | None) -> Iterator[str]:
    """Markdown lines."""
    medians = {name: statistics.median(m.seconds for m in runs) for name, runs in results.items()}
    peaks = {name: max(m.peak_bytes for m in runs) / 1e6 for name, runs in results.items()}
    yield "| | Median | Fastest | Slowest | Peak memory | Lakana's time over this |"
    yield "|---|---|---|---|---|---|"
    for name, runs in results.items():
        seconds = [m.seconds for m in runs]
        times = " | ".join(f"{s:.2f} s" for s in (medians[name], min(seconds), max(seconds)))
        ratio = medians["lakana"] / medians[name]
        yield f"| {name} | {times} | {peaks[name]:.0f} MB | {ratio:.2f} |"
    if targets is None:
        return
    goals = {
        f"at most {limit} times {peer}'s time": medians["lakana"] <= limit * medians[peer]
        for peer, limit in targets.max_ratios.items()
    }
    if targets.max_megabytes is not None:
        goals[f"under {targets.max_megabytes} MB"] = peaks["lakana"] < targets.max_megabytes
    yield ""
    for goal, met in goals.items():
        yield f"Target, {goal}: {'met' if met else 'MISSED'}"
