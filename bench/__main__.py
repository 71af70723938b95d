import argparse
import os
import platform
import tempfile
from pathlib import Path

from bench import appends, clone, new_file, spark, workers
from bench.compare import compare, report
from bench.contenders import HERE, PEERS, Contender, Lakana
from bench.workloads import WORKLOADS


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """Not in /tmp, which may be memory, where durable writes cost nothing."""
    return tempfile.TemporaryDirectory(prefix="bench-", dir=HERE.parent / "build")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench")
    alone = {
        "new-file": new_file,
        "clone": clone,
        "appends": appends,
        "spark": spark,
        "workers": workers,
    }
    names = [*WORKLOADS, *alone]
    parser.add_argument("--workload", action="append", choices=names, help="default: all")
    parser.add_argument("--size", type=positive, help="default: the size that the targets are for")
    parser.add_argument("--rounds", type=positive, default=5)
    options = parser.parse_args()
    # Measure the defaults, in a scratch instance, whatever this shell is set up for.
    for variable in [name for name in os.environ if name.startswith("LAKANA_")]:
        del os.environ[variable]

    machine = f"{len(os.sched_getaffinity(0))} {platform.machine()} cores"
    for name in options.workload or names:
        if name in alone:
            size = options.size or alone[name].SIZE
            print(f"\n{name}, size {size}, {options.rounds} rounds; {machine}")
            with scratch_folder() as scratch:
                print(*alone[name].report(size, options.rounds, Path(scratch)), sep="\n")
            continue
        workload = WORKLOADS[name]
        size = options.size or workload.size
        peers = {peer: PEERS[peer] for peer in workload.max_ratios}
        contenders: dict[str, Contender] = {"lakana": Lakana(), **peers}
        with scratch_folder() as scratch:
            results = compare(contenders, workload.tables(size), options.rounds, Path(scratch))
        versions = ", ".join(f"{tool} {each.version()}" for tool, each in contenders.items())
        print(f"\n{name}, size {size}, {options.rounds} rounds; {versions}; {machine}")
        print("All built the same tables.\n")
        print(*report(results, workload if size == workload.size else None), sep="\n")


if __name__ == "__main__":
    main()
