"""What a large project costs to clone, and to find fresh, against building it."""

import json
import statistics
from collections.abc import Iterator
from pathlib import Path

from bench.contenders import Lakana
from bench.measure import Measurement, measure
from bench.workloads import small_joins

SIZE = 1000
MAX_SECONDS = 1


def report(size: int, rounds: int, scratch: Path) -> Iterator[str]:
    """Markdown lines. The first round isn't timed."""

    def lakana(*args: str) -> Measurement:
        return measure([*Lakana.command, *args, "--output=json"], scratch)

    build = Lakana().build(small_joins(size), scratch).seconds
    files = set(scratch.rglob("*.parquet"))
    clones, runs = [], []
    for turn in range(rounds + 1):
        name = f"clone{turn}"
        clones.append(lakana("env", "create", name, "--from=dev").seconds)
        run = lakana("run", "--stale", f"--env={name}")
        runs.append(run.seconds)
        tables = json.loads(lakana("table", "list", f"--env={name}").output)
        if json.loads(run.output)["tasks"] or [table["rows"] for table in tables] != [1000] * size:
            raise RuntimeError("a clone is not as whole and as fresh as its source")
    if set(scratch.rglob("*.parquet")) != files:
        raise RuntimeError("cloning wrote data files")
    yield "Each clone was whole and fresh, and no data was copied.\n"
    yield f"| Work | Median | Fastest | Slowest | Share of the first run's {build:.2f} s |"
    yield "|---|---|---|---|---|"
    for work, (_, *timed) in {"`env create --from`": clones, "`run --stale`": runs}.items():
        median = statistics.median(timed)
        times = " | ".join(f"{each:.3f} s" for each in (median, min(timed), max(timed)))
        yield f"| {work} | {times} | {median / build:.1%} |"
    if size == SIZE:
        met = statistics.median(clones[1:]) < MAX_SECONDS
        yield f"\nTarget, a clone in under {MAX_SECONDS} s: {'met' if met else 'MISSED'}"
