import argparse
import functools
import os
import platform
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import (
    appends,
    changing_tables,
    clone,
    database,
    editor,
    growth,
    loading,
    new_file,
    refresh,
    refresh_dbt,
    refresh_tpch,
    scale,
    server_load,
    spark,
    sql_port,
    start_up,
    unit_tests,
    workers,
)
from bench.contenders import HERE
from bench.peers import PEERS
from bench.side_by_side import SideBySide
from bench.workloads import WORKLOADS

ROUNDS = 3
# Each with the size that its targets are for, and its rounds.
OTHERS: dict[str, tuple[int, int, Callable[[int, int, Path], Iterator[str]]]] = {
    "many-assets": (growth.ASSETS, 1, growth.many_assets),
    "long-incremental": (growth.ROWS, 5, growth.long_incremental),
    "select-one": (start_up.REPEATS, ROUNDS, start_up.report),
    "refresh": (refresh.SIZE, ROUNDS, refresh.report),
    "refresh-history": (refresh.SIZE, 5, refresh.long_history),
    "refresh-dbt": (refresh.SIZE, 5, refresh_dbt.report),
    "refresh-tpch": (refresh_tpch.SIZE, ROUNDS, refresh_tpch.report),
    "history": (changing_tables.HISTORY_ROWS, ROUNDS, changing_tables.history),
    "backfill": (changing_tables.BACKFILL_ROWS, ROUNDS, changing_tables.backfill),
    "database": (database.SIZE, ROUNDS, database.report),
    "load-csv": (loading.CSV_ROWS, 5, loading.Loading("csv").report),
    "load-json": (loading.JSON_ROWS, 5, loading.Loading("jsonl").report),
    "load-gzip": (loading.CSV_ROWS, 5, loading.Loading("csv.gz").report),
    "load-source": (loading.CSV_ROWS, 5, loading.Loading("csv", files=200).report),
    "unit-tests": (unit_tests.CASES, ROUNDS, unit_tests.report),
    "editor": (editor.ASSETS, 30, editor.report),
    "new-file": (new_file.SIZE, ROUNDS, new_file.report),
    "clone": (clone.SIZE, ROUNDS, clone.report),
    "appends": (appends.SIZE, ROUNDS, appends.report),
    "deep-chain": (scale.DEPTH, 1, scale.against_a_tenth(scale.deep_chain)),
    "fan-in": (scale.INPUTS, 1, scale.against_a_tenth(scale.fan_in)),
    "long-history": (scale.RUNS, 1, scale.against_a_tenth(scale.long_history)),
    "many-files": (scale.FILES, 1, scale.against_a_tenth(scale.many_files)),
    "workers": (workers.SIZE, ROUNDS, workers.report),
    "sql-port-rows": (sql_port.ROWS, 5, sql_port.many_rows),
    "sql-port-select-one": (sql_port.REPEATS, 5, sql_port.select_one),
    "sql-port-clients": (server_load.SECONDS, 1, sql_port.many_clients),
    "spark": (spark.SIZE, ROUNDS, spark.report),
}
MAIN = [
    "select-one",
    "python-large",
    "long-incremental",
    "small-joins",
    "refresh",
    "tpch",
    "refresh-tpch",
    "python-chain",
    "many-assets",
    "tpch-spilling",
]


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """Not in /tmp, which may be memory, where durable writes cost nothing."""
    return tempfile.TemporaryDirectory(prefix="bench-", dir=HERE.parent / "build")


def report(name: str, options: argparse.Namespace) -> Iterator[str]:
    """Markdown lines."""
    if name in OTHERS:
        if options.prepare:
            return
        size, rounds, run = OTHERS[name]
        if name == "refresh-dbt" and "dbt" not in (options.peer or PEERS):
            run = functools.partial(refresh_dbt.report, peers=())
        if name == "database" and options.peer:
            run = functools.partial(database.report, peers=())
        if name == "unit-tests" and "dbt" not in (options.peer or PEERS):
            run = functools.partial(unit_tests.report, with_peers=False)
    else:
        peers = {peer: tool for peer, tool in PEERS.items() if peer in (options.peer or PEERS)}
        work = SideBySide(WORKLOADS[name], peers, options.floor_codec)
        size, rounds, run = work.workload.size, work.workload.rounds, work.report
        if options.prepare:
            yield from work.prepare(options.size or size)
            return
    machine = f"{len(os.sched_getaffinity(0))} {platform.machine()} cores"
    yield f"\n## {name}, at size {options.size or size:,}, on {machine}\n"
    if options.size not in (None, size):
        yield f"The targets are for size {size:,}.\n"
    start = time.monotonic()
    with scratch_folder() as scratch:
        yield from run(options.size or size, options.rounds or rounds, Path(scratch))
    yield f"\nWith its set-up and checks, {name} took {time.monotonic() - start:.0f} s."


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench")
    add = parser.add_argument
    names = [*WORKLOADS, *OTHERS, "all"]
    add("--workload", action="extend", nargs="+", choices=names, help=f"default: {' '.join(MAIN)}")
    add("--peer", action="extend", nargs="+", choices=[*PEERS, "none"], help="default: all")
    add("--size", type=positive, help="default: the size that the targets are for")
    add("--rounds", type=positive, help="default: the workload's own")
    add("--floor-codec", choices=["zstd"], default="", help="default: DuckDB's own, snappy")
    add("--prepare", action="store_true", help="only install the peers and generate the data")
    return parser.parse_args()


def main() -> None:
    """Exits with 1, after the last workload, if any tool failed. A missed target is no failure."""
    options = parse_options()
    names = options.workload or MAIN
    # Measure the defaults, in a scratch instance, whatever this shell is set up for.
    for variable in [name for name in os.environ if name.startswith("LAKANA_")]:
        del os.environ[variable]
    os.environ["POLARS_ICEBERG_PLANNER"] = "pyiceberg"
    failed = False
    for name in [*WORKLOADS, *OTHERS] if "all" in names else names:
        try:
            for line in report(name, options):
                print(line, flush=True)
                failed |= line.startswith("FAILED")
        except Exception as error:
            print(f"FAILED, {name}: {type(error).__name__}: {error}", flush=True)
            failed = True
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
