"""What a source's old files cost: one new file among many, against one among a hundredth."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from bench.contenders import Lakana
from bench.measure import measure
from bench.workloads import Table

SIZE = 10_000
MAX_RATIO = 3
ROWS = 100  # In each file.


def drop(project: Path, number: int) -> None:
    rows = "".join(f"{number * ROWS + row},item {row},{row}.5\n" for row in range(ROWS))
    (project / f"drops/orders-{number:06}.csv").write_text("id,label,amount\n" + rows)


def run(project: Path) -> float:
    return measure([*Lakana.command, "run"], project).seconds


def start(project: Path, files: int) -> float:
    """Makes a project, and returns the time for taking its first files."""
    for folder in ("drops", "sources/raw"):
        (project / folder).mkdir(parents=True)
    (project / "lakana.yaml").write_text("repo: bench\n")
    (project / "sources/raw/orders.yaml").write_text(
        "path: drops/*.csv\nmaterialize: incremental\n"
    )
    for number in range(files):
        drop(project, number)
    return run(project)


def report(size: int, rounds: int, scratch: Path) -> Iterator[str]:
    """Markdown lines. The projects take turns, and the first round isn't timed."""
    projects = {files: scratch / str(files) for files in (max(size // 100, 1), max(size, 2))}
    first = {files: start(project, files) for files, project in projects.items()}
    seconds: dict[int, list[float]] = {files: [] for files in projects}
    for turn in range(rounds + 1):
        for files, project in projects.items():
            drop(project, files + turn)
            seconds[files].append(run(project))
    for files, project in projects.items():
        [orders] = Lakana().read([Table("raw.orders", "")], project)
        ids = orders.collect()["id"].sort().to_list()
        if ids != list(range((files + rounds + 1) * ROWS)):
            raise RuntimeError(f"among {files} files, one was not taken exactly once")
    yield "Each file was taken once.\n"
    yield "| Old files | Taking them | One new file: median | Fastest | Slowest |"
    yield "|---|---|---|---|---|"
    medians = []
    for files, (_, *timed) in seconds.items():
        medians.append(statistics.median(timed))
        times = (first[files], medians[-1], min(timed), max(timed))
        yield f"| {files:,} | {' | '.join(f'{each:.3f} s' for each in times)} |"
    ratio = medians[1] / medians[0]
    yield f"\nRatio of the medians: {ratio:.2f}"
    if size == SIZE:
        yield f"Target, at most {MAX_RATIO}: {'met' if ratio <= MAX_RATIO else 'MISSED'}"
