"""Loading text files, against bare DuckDB reading them and writing Parquet as Lakana does."""

import json
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import duckdb

from bench.changing_tables import answer, compare, lakana
from bench.contenders import HERE
from bench.measure import Measurement, measure

CSV_ROWS = 4_000_000
JSON_ROWS = 1_000_000
MAX_RATIO = 1.25

COLUMNS = {
    "id": "range",
    "customer": "(hash(range) % 100000)::BIGINT",
    "status": "['new', 'paid', 'shipped', 'returned'][1 + (hash(range, 1) % 4)::INT]",
    "amount": "(hash(range, 2) % 100000 / 100)::DOUBLE",
    "score": "CASE WHEN hash(range, 3) % 10 > 0 THEN hash(range, 4) / 2 ^ 64 END",
    "due": "DATE '2024-01-01' + (hash(range, 5) % 700)::INT",
    "placed_at": "TIMESTAMP '2024-01-01' + to_seconds(hash(range, 6) % 60000000)",
    "note": "'Call first, then ring ' || hash(range, 7) % 5000000",
    "is_gift": "hash(range, 8) % 5 = 0",
}


@dataclass(frozen=True)
class Loading:
    """One file is read by `lakana load`, and several by a source."""

    extension: str
    files: int = 1

    def write(self, size: int, folder: Path) -> None:
        folder.mkdir()
        columns = ", ".join(f"{value} AS {name}" for name, value in COLUMNS.items())
        for number in range(self.files):
            rows = f"range({size * number // self.files}, {size * (number + 1) // self.files})"
            path = folder / f"{number:03}.{self.extension}"
            duckdb.execute(f"COPY (SELECT {columns} FROM {rows}) TO '{path}'")

    def load(self, folder: Path, project: Path) -> Measurement:
        shutil.rmtree(project, ignore_errors=True)
        (project / "sources/raw").mkdir(parents=True)
        (project / "lakana.yaml").write_text("repo: bench\n")
        lakana(project, "table", "list")  # This creates the instance.
        if self.files == 1:
            return lakana(project, "load", f"{folder}/000.{self.extension}", "raw.orders")
        (project / "sources/raw/orders.yaml").write_text(f"path: {folder}/*.{self.extension}\n")
        return lakana(project, "run")

    def report(self, size: int, rounds: int, scratch: Path) -> Iterator[str]:
        """Markdown lines. The two take turns, and the first round isn't timed."""
        folder, project, bare = scratch / "files", scratch / "project", scratch / "bare.parquet"
        self.write(max(size, self.files), folder)
        options = "COMPRESSION zstd, COMPRESSION_LEVEL 1"
        copy = f"COPY (FROM '{folder}/*.{self.extension}') TO '{bare}' ({options})"
        (scratch / "bare.json").write_text(json.dumps([copy]))
        runs: dict[str, list[Measurement]] = {"Lakana": [], "Bare DuckDB": []}
        for _ in range(rounds + 1):
            runs["Lakana"].append(self.load(folder, project))
            bare.unlink(missing_ok=True)
            run = measure([sys.executable, str(HERE / "bare_duckdb.py"), "bare.json"], scratch)
            runs["Bare DuckDB"].append(Measurement(float(run.output), run.peak_bytes, ""))
        totals = f"SELECT count(*), sum(hash({', '.join(COLUMNS)}) % 999983)"
        [expected] = duckdb.execute(f"{totals} FROM '{bare}'").fetchall()
        if answer(project, f"{totals} FROM raw.orders") != list(expected):
            raise RuntimeError("the two tables differ")
        megabytes = sum(file.stat().st_size for file in folder.iterdir()) / 1e6
        yield f"Both read the same {expected[0]:,} rows, from {megabytes:,.0f} MB.\n"
        yield from compare(runs, MAX_RATIO)
