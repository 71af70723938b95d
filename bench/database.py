"""A table of nine mixed columns, copied from PostgreSQL."""

import contextlib
import json
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

import duckdb
from pyiceberg.table import StaticTable

from bench.changing_tables import lakana, row_of
from bench.contenders import HERE, Lakana, write
from bench.measure import Measurement
from bench.peers.common import run_offline
from bench.venvs import installed_versions, venv

sys.path.append(str(HERE.parent / "tests"))
from harness.servers import Postgres  # type: ignore[import-not-found]

SIZE = 5_000_000
MAX_MEGABYTES = 300
ARROW = ("adbc", "adbc-driver-postgresql==1.13.0", "connectorx==0.4.6", "pyarrow")
# Each peer's venv, its package, and the most that our time may be as a share of its time.
PEERS = {
    "adbc": (ARROW, "adbc-driver-postgresql", 1.0),
    "connectorx": (ARROW, "connectorx", 1.0),
    "dlt": (("dlt", "dlt[sql_database,parquet,filesystem]==1.31.0", "psycopg[binary]"), "dlt", 0.5),
    # The newest releases download their program on first use. This one's wheel holds it.
    "ingestr": (("ingestr", "ingestr==1.0.32"), "ingestr", 0.5),
}
NO_TELEMETRY = {
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    "INGESTR_DISABLE_TELEMETRY": "true",
    "DISABLE_TELEMETRY": "true",
}
# Each column's type, and its value in the row `n`.
COLUMNS = {
    "id": ("bigint", "n"),
    "customer": ("int", "n * 7919 % 200000"),
    "amount": ("numeric(12, 2)", "n * 104729 % 1000000 / 100.0"),
    "ratio": ("float8", "sin(n)"),
    "paid": ("boolean", "n % 3 = 0"),
    "status": ("text", "(ARRAY['new', 'sent', 'returned', 'lost'])[1 + n % 4]"),
    "note": ("text", "CASE WHEN n % 10 > 0 THEN md5(n::text) END"),
    "day": ("date", "DATE '2023-01-01' + (n % 1096)::int"),
    "created": ("timestamptz", "TIMESTAMPTZ '2023-01-01 UTC' + n * INTERVAL '1.000007 s'"),
}


def digest(rows: str) -> object:
    """Peers choose their own types, so each column is first cast to the original's."""
    casts = ", ".join(f"{name}::{kind}" for name, (kind, _) in COLUMNS.items())
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.sql("SET TimeZone = 'UTC'")
        return connection.sql(f"SELECT count(*), sum(hash({casts})) FROM {rows}").fetchall()


def fill(postgres: Postgres, size: int, scratch: Path) -> object:
    """Returns the digest of the rows, as psql exports them."""
    items = ", ".join(f"({value})::{kind} AS {name}" for name, (kind, value) in COLUMNS.items())
    postgres.sql(
        f"CREATE UNLOGGED TABLE orders AS SELECT {items} FROM generate_series(1::bigint, {size}) n"
    )
    postgres.sql("VACUUM FREEZE ANALYZE orders")
    postgres.sql(f"\\copy orders TO '{scratch}/orders.csv' CSV HEADER")
    return digest(f"read_csv('{scratch}/orders.csv', all_varchar = true)")


def by_lakana(url: str, folder: Path) -> tuple[Measurement, list[str]]:
    write(folder / "lakana.yaml", "repo: bench\n")
    write(folder / "sources/raw/orders.yaml", "connection: shop\ntable: orders\n")
    store = [*Lakana.command, "secret", "create", "shop"]
    subprocess.run(store, cwd=folder, input=url.encode(), check=True, capture_output=True)
    taken = lakana(folder, "run")
    shown = json.loads(lakana(folder, "table", "get", "raw.orders", "--output", "json").output)
    tasks = StaticTable.from_metadata(shown["metadata_location"]).scan().plan_files()
    return taken, [task.file.file_path.removeprefix("file://") for task in tasks]


def by_peer(peer: str, url: str, folder: Path) -> tuple[Measurement, list[str]]:
    programs = venv(*PEERS[peer][0])
    command = [f"{programs}/python", "-I", f"{HERE}/peers/copy_table.py", peer, url, str(folder)]
    if peer == "ingestr":
        command = [f"{programs}/ingestr", "ingest", "--yes", "--progress=log"]
        command += [f"--source-uri={url}", "--source-table=public.orders"]
        command += [f"--dest-uri=parquet://{folder}/orders.parquet", "--dest-table=public.orders"]
    taken = run_offline(command, folder, NO_TELEMETRY)
    return taken, [str(file) for file in folder.rglob("*.parquet")]


def verdicts(runs: dict[str, list[Measurement]]) -> Iterator[str]:
    def said(is_met: bool) -> str:
        return "met" if is_met else "MISSED"

    medians = {name: statistics.median(run.seconds for run in each) for name, each in runs.items()}
    for peer in list(runs)[1:]:
        environment, package, most = PEERS[peer]
        ratio = medians["lakana"] / medians[peer]
        name = f"{peer} {installed_versions(venv(*environment), package)}"
        yield f"Target, at most {most} of {name}: {ratio:.2f}, {said(ratio <= most)}"
    peak = max(run.peak_bytes for run in runs["lakana"]) / 1e6
    yield f"Target, under {MAX_MEGABYTES} MB: {peak:.0f} MB, {said(peak < MAX_MEGABYTES)}"


def report(
    size: int, rounds: int, scratch: Path, peers: Sequence[str] = (*PEERS,)
) -> Iterator[str]:
    """Markdown lines. The tools take turns, over a Unix socket, so peers need no network."""
    with contextlib.closing(Postgres()) as postgres:
        postgres.start(f"--unix_socket_directories={postgres.folder}")
        expected = fill(postgres, size, scratch)
        login = f"postgresql://lakana:{postgres.password}@"
        url = f"{login}/postgres?host={postgres.folder}&port={postgres.port}"
        urls = {"connectorx": f"{login}{quote(str(postgres.folder), '')}:{postgres.port}/postgres"}
        runs: dict[str, list[Measurement]] = {name: [] for name in ("lakana", *peers)}
        for _ in range(rounds):
            for name in list(runs):
                (folder := scratch / name).mkdir()
                try:
                    taken, files = (
                        by_lakana(url, folder)
                        if name == "lakana"
                        else by_peer(name, urls.get(name, url), folder)
                    )
                    if digest(f"read_parquet({files})") != expected:
                        raise RuntimeError("its values differ from PostgreSQL's")
                    runs[name].append(taken)
                except RuntimeError as error:
                    if name == "lakana":
                        raise
                    yield f"FAILED, {name}: {error}"
                    del runs[name]
                shutil.rmtree(folder)
    yield "| | Median | Fastest | Slowest | Peak memory |"
    yield "|---|---|---|---|---|"
    yield from (row_of(name, each) for name, each in runs.items())
    yield "\nEach copy has PostgreSQL's values."
    yield from verdicts(runs)
