"""Measurements as Markdown, and held against targets."""

import statistics
from collections.abc import Callable, Iterable, Iterator

from bench.measure import Measurement
from bench.workloads import FASTEST, Workload

Results = dict[str, list[Measurement]]


def median(runs: list[Measurement]) -> float:
    return statistics.median(run.seconds for run in runs)


def peak(runs: list[Measurement]) -> int:
    return max(run.peak_bytes for run in runs)


FIGURES: dict[str, Callable[[list[Measurement]], float]] = {"time": median, "memory": peak}


def times(ratio: float) -> str:
    return f"{ratio:.3g}" if ratio > 0.5 else f"1/{float(f'{1 / ratio:.3g}'):g}"


def figures(results: Results) -> Iterator[str]:
    """A table, with the first row held against each."""
    first, ours = next(iter(results.items()))
    yield f"| | Runs | Median | Fastest | Slowest | Peak memory | Time of {first} over this |"
    yield "|---|---|---|---|---|---|---|"
    for name, runs in results.items():
        seconds = [run.seconds for run in runs]
        cells = " | ".join(f"{s:.3f} s" for s in (median(runs), min(seconds), max(seconds)))
        ratio = times(median(ours) / median(runs))
        yield f"| {name} | {len(runs)} | {cells} | {peak(runs) / 1e6:.0f} MB | {ratio} |"
    yield ""


def verdict(ratio: float | None, limit: float, of: str) -> str:
    target = f"Target, at most {times(limit)} {'times' if limit > 0.5 else 'of'} {of}"
    if ratio is None:
        return f"{target}: not measured"
    return f"{target}: {'met' if ratio <= limit else 'MISSED'}, with {times(ratio)}"


def against(
    ours: list[Measurement], others: Results, name: str, limit: float, what: str = "time"
) -> str:
    ratio = FIGURES[what](ours) / FIGURES[what](others[name]) if name in others else None
    return verdict(ratio, limit, f"the {what} of {name}")


def against_fastest(results: Results, peers: Iterable[str], limit: float) -> str:
    ran = {name: median(results[name]) for name in peers if name in results}
    if not ran:
        return verdict(None, limit, f"the time of {FASTEST}")
    name = min(ran, key=ran.__getitem__)
    of = f"the time of {FASTEST} ({name}, among {', '.join(ran)})"
    return verdict(median(results["lakana"]) / ran[name], limit, of)


def verdicts(results: Results, workload: Workload) -> Iterator[str]:
    for what, limits in (("time", workload.max_times), ("memory", workload.max_memory)):
        for name, limit in limits.items():
            if name == FASTEST:
                yield against_fastest(results, workload.peers, limit)
            else:
                yield against(results["lakana"], results, name, limit, what)
