import argparse
import os
import platform
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from bench import appends, clone, edits, growth, new_file, spark, start_up, workers
from bench.compare import compare, figures, verdicts
from bench.contenders import HERE, BareDuckDB, BarePolars, Contender, Editable, Lakana
from bench.peers import PEERS
from bench.workloads import WORKLOADS

# Each with the size that its targets are for.
OTHERS: dict[str, tuple[int, Callable[[int, int, Path], Iterator[str]]]] = {
    "many-assets": (growth.ASSETS, growth.many_assets),
    "long-incremental": (growth.ROWS, growth.long_incremental),
    "select-one": (start_up.REPEATS, start_up.report),
    "new-file": (new_file.SIZE, new_file.report),
    "clone": (clone.SIZE, clone.report),
    "appends": (appends.SIZE, appends.report),
    "workers": (workers.SIZE, workers.report),
    "spark": (spark.SIZE, spark.report),
}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """Not in /tmp, which may be memory, where durable writes cost nothing."""
    return tempfile.TemporaryDirectory(prefix="bench-", dir=HERE.parent / "build")


def versions(tools: Mapping[str, Contender]) -> str:
    return ", ".join(f"{name} {tool.version()}" for name, tool in tools.items())


def report(
    name: str, size: int | None, rounds: int, scratch: Path, allowed: Mapping[str, Editable]
) -> Iterator[str]:
    """Markdown lines."""
    if name in OTHERS:
        yield from OTHERS[name][1](size or OTHERS[name][0], rounds, scratch)
        return
    workload = WORKLOADS["small-joins" if name == "edits" else name]
    size = size or workload.size
    peers = {peer: allowed[peer] for peer in workload.peers if peer in allowed}
    if name == "edits":
        yield f"Size {size}; {versions({'lakana': Lakana(), **peers})}"
        yield from edits.report(size, rounds, scratch, peers)
        return
    floor = BarePolars() if workload.floor == "polars" else BareDuckDB(workload.memory_limit)
    tools: dict[str, Contender] = {"lakana": Lakana(workload.memory_limit), workload.floor: floor}
    yield f"Size {size}; {versions({**tools, **peers})}"
    results = compare(tools, workload.tables(size), rounds, scratch, peers)
    yield "All built the same tables.\n"
    yield from figures(results)
    if size == workload.size:
        yield from verdicts(results, workload)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench")
    names = [*WORKLOADS, "edits", *OTHERS]
    parser.add_argument("--workload", action="append", choices=names, help="default: all")
    parser.add_argument("--peer", action="append", choices=[*PEERS, "none"], help="default: all")
    parser.add_argument("--size", type=positive, help="default: the size that the targets are for")
    parser.add_argument("--rounds", type=positive, default=5)
    options = parser.parse_args()
    peers = {name: peer for name, peer in PEERS.items() if name in (options.peer or PEERS)}
    # Measure the defaults, in a scratch instance, whatever this shell is set up for.
    for variable in [name for name in os.environ if name.startswith("LAKANA_")]:
        del os.environ[variable]

    machine = f"{len(os.sched_getaffinity(0))} {platform.machine()} cores"
    for name in options.workload or names:
        print(f"\n## {name}: {options.rounds} rounds on {machine}\n")
        with scratch_folder() as scratch:
            for line in report(name, options.size, options.rounds, Path(scratch), peers):
                print(line, flush=True)


if __name__ == "__main__":
    main()
