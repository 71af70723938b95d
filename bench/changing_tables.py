"""A history that takes a few changes, and the backfill of one month."""

import json
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import duckdb

from bench.contenders import HERE, Lakana
from bench.measure import Measurement, measure

HISTORY_ROWS = 10_000_000
BACKFILL_ROWS = 50_000_000
MEMORY = "1GB"
MAX_HISTORY_RATIO = 1.5
MAX_BACKFILL_RATIO = 0.1

COMPARED = ("name", "city", "tier", "balance")
DAYS = 1096  # Three years, from 2023.
MONTH = ("2024-06-01", "2024-07-01")


def lakana(project: Path, *words: str, variables: dict[str, str] | None = None) -> Measurement:
    return measure([*Lakana.command, *words], project, variables)


def start(project: Path, assets: dict[str, str]) -> None:
    (project / "assets/gold").mkdir(parents=True)
    (project / "lakana.yaml").write_text("repo: bench\n")
    for name, text in assets.items():
        (project / f"assets/gold/{name}.sql").write_text(text)


def answer(project: Path, sql: str) -> list[int]:
    line = lakana(project, "sql", sql, "--format", "csv").output.splitlines()[1]
    return [int(cell) for cell in line.split(",")]


def row_of(name: str, runs: list[Measurement]) -> str:
    seconds = [run.seconds for run in runs]
    times = (statistics.median(seconds), min(seconds), max(seconds))
    peak = max(run.peak_bytes for run in runs) / 1e6
    return f"| {name} | {' | '.join(f'{each:.3f} s' for each in times)} | {peak:,.0f} MB |"


def compare(runs: dict[str, list[Measurement]], target: float) -> Iterator[str]:
    """Holds the first to the second, without their first rounds."""
    yield "| | Median | Fastest | Slowest | Peak memory |"
    yield "|---|---|---|---|---|"
    yield from (row_of(name, each[1:]) for name, each in runs.items())
    ours, other = (statistics.median(run.seconds for run in each[1:]) for each in runs.values())
    yield f"\nRatio of the medians: {ours / other:.3f}"
    yield f"Target, at most {target}: {'met' if ours / other <= target else 'MISSED'}\n"


def customers(size: int, turn: int) -> str:
    """In each turn, another hundredth changes. Those rows are scattered over all files."""
    return (
        "SELECT range AS id, 'Customer ' || range AS name, 'City ' || hash(range) % 500 AS city, "
        "(hash(range, 1) % 5)::INT AS tier, "
        f"(hash(range, 2) % 100000 / 100 + (range % 100 < {turn})::INT)::DECIMAL(12, 2) AS balance "
        f"FROM range({size})"
    )


def bare_history(old: Path, given: Path, new: Path) -> list[str]:
    """One join finds the changes, and one pass writes the table again, compressed as ours is."""
    differs = " OR ".join(f"o.{name} IS DISTINCT FROM g.{name}" for name in COMPARED)
    return [
        f"SET memory_limit = '{MEMORY}'",
        "SET preserve_insertion_order = false",
        f"CREATE TEMP TABLE changed AS SELECT g.* FROM '{given}' g LEFT JOIN (FROM '{old}' "
        f"WHERE valid_to IS NULL) o USING (id) WHERE o.id IS NULL OR {differs}",
        "COPY (SELECT * REPLACE (CASE WHEN valid_to IS NULL AND id IN (SELECT id FROM changed) "
        f"THEN now() ELSE valid_to END AS valid_to) FROM '{old}' UNION ALL SELECT *, now(), NULL "
        f"FROM changed) TO '{new}' (COMPRESSION zstd, COMPRESSION_LEVEL 1)",
    ]


def history(size: int, rounds: int, scratch: Path) -> Iterator[str]:
    """Markdown lines. The two take turns, and the first round isn't timed."""
    project, given = scratch / "project", scratch / "given.parquet"
    front_matter = "/* lakana\nmaterialize: history\nunique_key: [id]\n*/\n"
    start(project, {"history": front_matter + "FROM raw.customers"})
    limit = {"LAKANA_QUERY_LIMITS__MEMORY_LIMIT": MEMORY}

    def give(turn: int) -> None:
        duckdb.sql(f"COPY ({customers(size, turn)}) TO '{given}' (COMPRESSION zstd)")
        lakana(project, "load", str(given), "raw.customers", "--mode", "replace")

    give(0)
    first = lakana(project, "run", variables=limit)
    versions = f"SELECT *, now() AS valid_from, NULL::TIMESTAMPTZ AS valid_to FROM '{given}'"
    duckdb.sql(f"COPY ({versions}) TO '{scratch}/0.parquet' (COMPRESSION zstd)")
    runs: dict[str, list[Measurement]] = {"Lakana": [], "Bare DuckDB": []}
    for turn in range(1, rounds + 2):
        give(turn)
        runs["Lakana"].append(lakana(project, "run", variables=limit))
        old, new = scratch / f"{turn - 1}.parquet", scratch / f"{turn}.parquet"
        (scratch / "bare.json").write_text(json.dumps(bare_history(old, given, new)))
        bare = measure([sys.executable, str(HERE / "bare_duckdb.py"), "bare.json"], scratch)
        runs["Bare DuckDB"].append(Measurement(float(bare.output), bare.peak_bytes, ""))
        old.unlink()
    totals = "SELECT count(*), count(valid_to), sum(hash(id, balance, valid_to IS NULL) % 999983)"
    [expected] = duckdb.execute(f"{totals} FROM '{new}'").fetchall()
    if answer(project, f"{totals} FROM gold.history") != list(expected):
        raise RuntimeError("the two histories differ")
    yield f"Both have {expected[0]:,} versions. Our first build took {first.seconds:.3f} s.\n"
    yield from compare(runs, MAX_HISTORY_RATIO)


def backfill(size: int, rounds: int, scratch: Path) -> Iterator[str]:
    """Markdown lines. Each round corrects a hundredth of the month, through a small table."""
    front_matter = "/* lakana\nmaterialize: incremental\nincremental_key: ts\n"
    query = (
        "*/\nSELECT e.* REPLACE (amount + CASE WHEN id % 100 = 0 AND "
        f"ts >= '{MONTH[0]}' AND ts < '{MONTH[1]}' THEN (SELECT n FROM raw.fix) ELSE 0 END "
        "AS amount) FROM raw.events e"
    )
    layouts = {"plain": "", "partitioned": 'partition_by: ["month(ts)"]\n'}
    project, events = scratch / "project", scratch / "events.parquet"
    start(project, {name: front_matter + keys + query for name, keys in layouts.items()})
    duckdb.sql(
        "COPY (SELECT range AS id, TIMESTAMP '2023-01-01' + to_seconds(range * "
        f"{DAYS * 86400} // {size}) AS ts, (hash(range) % 1000000)::INT AS customer, "
        "'page ' || hash(range, 1) % 5000 AS page, (hash(range, 2) % 10000)::INT AS amount "
        f"FROM range({size})) TO '{events}'"
    )
    lakana(project, "load", str(events), "raw.events")
    events.unlink()
    lakana(project, "sql", "SELECT 0 AS n", "--into", "raw.fix")
    lakana(project, "run")
    fix = 0
    for name in layouts:
        run = ("run", "--select", f"gold.{name}")
        totals = f"SELECT count(*), sum(hash(id, amount) % 999983) FROM gold.{name}"
        runs: dict[str, list[Measurement]] = {"One month": [], "Full refresh": []}
        for _ in range(rounds + 1):
            fix += 1
            lakana(project, "sql", f"SELECT {fix} AS n", "--into", "raw.fix", "--mode", "replace")
            runs["One month"].append(lakana(project, *run, "--from", MONTH[0], "--to", MONTH[1]))
            backfilled = answer(project, totals)
            runs["Full refresh"].append(lakana(project, *run, "--full-refresh", "--yes"))
            if backfilled != answer(project, totals):
                raise RuntimeError(f"the backfill of gold.{name} differs from its full refresh")
        yield f"Each backfill of the {name} table gave the rows of a full refresh.\n"
        yield from compare(runs, MAX_BACKFILL_RATIO)
