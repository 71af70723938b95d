"""The SQL port, against PostgreSQL itself and against the bare engine."""

import asyncio
import contextlib
import os
import random
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import duckdb
import psycopg

from bench.measure import ENDED, family
from bench.report import verdict
from bench.server_load import CLIENTS, MAX_GROWTH
from bench.workers import LAKANA, Postgres, started  # type: ignore[attr-defined]

ROWS = 1_000_000
REPEATS = 2000
TABLE = """
SELECT n AS id, (n % 1000)::int AS k, (n % 100000 * 0.01)::numeric(9,2) AS price,
  n * 0.25::float8 AS weight, 'customer ' || n AS name,
  timestamp '2026-01-01' + n * interval '1 second' AS seen
FROM generate_series(1::int8, {rows}) s(n)
"""
Connection = psycopg.Connection[tuple[Any, ...]]


@contextlib.contextmanager
def served(rows: int, scratch: Path) -> Iterator[str]:
    """Gives the address, with a token, of a server that has `raw.t`."""
    folder = scratch / "instance"
    fill = [LAKANA, "--local", "sql", TABLE.format(rows=rows), "--into", "raw.t"]
    subprocess.run(["env", f"LAKANA_DATA_DIR={folder}", *fill], check=True, capture_output=True)
    limit = {"LAKANA_QUERY_LIMITS__MAX_RESULT_ROWS": str(max(rows, ROWS))}
    with started("server start --port 0 --sql-port 0 --no-worker", folder, limit) as server:
        token = Path(server["token_file"]).read_text().strip()
        yield server["sql_url"].replace("@", f":{token}@")


def medians(rounds: int, tasks: dict[str, Callable[[], object]]) -> dict[str, float]:
    """Runs the tasks in turn. The first round only warms them up."""
    seconds: dict[str, list[float]] = {name: [] for name in tasks}
    for _ in range(rounds + 1):
        for name, task in tasks.items():
            start = time.perf_counter()
            task()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def many_rows(rows: int, rounds: int, scratch: Path) -> Iterator[str]:
    with contextlib.ExitStack() as stack:
        postgres = stack.enter_context(contextlib.closing(Postgres()))
        postgres.start()
        theirs = stack.enter_context(psycopg.connect(postgres.url(), autocommit=True))
        theirs.execute(f"CREATE SCHEMA raw; CREATE TABLE raw.t AS {TABLE.format(rows=rows)}")
        theirs.execute("VACUUM ANALYZE raw.t")
        address = stack.enter_context(served(rows, scratch))
        ours = stack.enter_context(psycopg.connect(address, autocommit=True))
        ordered = "SELECT * FROM raw.t ORDER BY id"
        if ours.execute(ordered).fetchall() != theirs.execute(ordered).fetchall():
            raise RuntimeError("the two servers' rows differ")

        def reader(db: Connection, binary: bool) -> Callable[[], object]:
            return lambda: db.execute("SELECT * FROM raw.t", binary=binary)

        yield "The time until psycopg holds all rows, before it makes Python's values of them:\n"
        for form, binary in (("text", False), ("binary", True)):
            took = medians(rounds, {"ours": reader(ours, binary), "pg": reader(theirs, binary)})
            yield f"As {form}, Lakana took {took['ours']:.3f} s, and PostgreSQL {took['pg']:.3f} s."
            yield verdict(took["ours"] / took["pg"], 1, "the time of PostgreSQL") + "\n"
    yield "Both gave the same rows."


def select_one(repeats: int, rounds: int, scratch: Path) -> Iterator[str]:
    with served(1, scratch) as address, psycopg.connect(address, autocommit=True) as db:
        engine = duckdb.connect()

        def ask_port() -> None:
            for _ in range(repeats):
                if db.pgconn.exec_(b"SELECT 1").get_value(0, 0) != b"1":
                    raise RuntimeError("the port gave a wrong answer")

        def ask_engine() -> None:
            for _ in range(repeats):
                if engine.execute("SELECT 1").fetchall() != [(1,)]:
                    raise RuntimeError("the engine gave a wrong answer")

        took = medians(rounds, {"port": ask_port, "engine": ask_engine})
    port, bare = (took[name] / repeats * 1e6 for name in ("port", "engine"))
    yield f"Through libpq it took {port:.0f} µs, and in DuckDB's own process {bare:.0f} µs."
    yield verdict(port / bare, 2, "the time of bare DuckDB")
    yield "Both answered 1."


def memory_of_children() -> int:
    """The resident bytes of the server and its engine."""
    total = 0
    for member in list(family(os.getpid()))[1:]:
        with ENDED:
            pages = int(Path(f"/proc/{member}/statm").read_text().split()[1])
            total += pages * os.sysconf("SC_PAGE_SIZE")
    return total


def many_clients(seconds: int, _rounds: int, scratch: Path) -> Iterator[str]:
    """Each client looks rows up, and connects again after every 20. A wrong answer ends it all."""
    rows = 1000

    async def look_up(address: str, until: float) -> int:
        answers = 0
        while time.monotonic() < until:
            async with await psycopg.AsyncConnection.connect(address) as db:
                for key in random.sample(range(1, rows), 20):
                    cursor = await db.execute("SELECT name FROM raw.t WHERE id = %s", [key])
                    if await cursor.fetchall() != [(f"customer {key}",)]:
                        raise RuntimeError("a wrong answer")
                    answers += 1
                    if time.monotonic() >= until:
                        break
        return answers

    async def load(address: str) -> tuple[int, list[int]]:
        until = time.monotonic() + seconds
        clients = asyncio.gather(*(look_up(address, until) for _ in range(CLIENTS)))
        samples = []
        for _ in range(40):
            await asyncio.sleep(seconds / 41)
            samples.append(memory_of_children())
        return sum(await clients), samples

    with served(rows, scratch) as address:
        answers, samples = asyncio.run(load(address))
    early, late = statistics.median(samples[10:20]), statistics.median(samples[30:])
    yield f"{CLIENTS} clients got {answers / seconds:,.0f} answers a second, for {seconds} s."
    yield f"The server and its engine held {early / 1e6:.0f} MB, and then {late / 1e6:.0f} MB."
    yield verdict(late / early, MAX_GROWTH, "the memory of the second quarter, in the last")
    yield "Every answer was right."
