"""The tools that are compared. Each builds a workload's tables in an empty folder."""

import dataclasses
import json
import subprocess
import sys
from pathlib import Path
from typing import Protocol

import polars as pl
from pyiceberg.table import StaticTable

from bench.measure import Measurement, measure
from bench.workloads import Table

HERE = Path(__file__).resolve().parent


class Contender(Protocol):
    def version(self) -> str: ...

    def build(self, tables: list[Table], folder: Path) -> Measurement: ...

    def read(self, table: Table, folder: Path) -> pl.DataFrame: ...


class Lakana:
    """A project's first `lakana run`, so its deploy too."""

    command = (str(HERE.parent / "build/bin/lakana"), "--local")

    def version(self) -> str:
        return subprocess.check_output([*self.command, "--version"], text=True).split()[-1]

    def build(self, tables: list[Table], folder: Path) -> Measurement:
        (folder / "lakana.yaml").write_text("repo: bench\n")
        for table in tables:
            file = folder / "assets" / f"{table.name.replace('.', '/')}.sql"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(table.sql())
        return measure([*self.command, "run"], folder)

    def read(self, table: Table, folder: Path) -> pl.DataFrame:
        get = [*self.command, "table", "get", table.name, "--output", "json"]
        location = json.loads(subprocess.check_output(get, cwd=folder))["metadata_location"]
        return StaticTable.from_metadata(location).scan().to_polars()


class BareDuckDB:
    """The same SELECTs, each copied to a Parquet file, one at a time on one connection."""

    def version(self) -> str:
        script = "import duckdb; print(duckdb.__version__)"
        return subprocess.check_output([sys.executable, "-c", script], text=True).strip()

    def build(self, tables: list[Table], folder: Path) -> Measurement:
        def file(name: str) -> str:
            return f"'{name}.parquet'"

        statements = [f"COPY ({table.sql(file)}) TO {file(table.name)}" for table in tables]
        (folder / "statements.json").write_text(json.dumps(statements))
        result = measure([sys.executable, str(HERE / "bare_duckdb.py"), "statements.json"], folder)
        return dataclasses.replace(result, seconds=float(result.output))

    def read(self, table: Table, folder: Path) -> pl.DataFrame:
        return pl.read_parquet(folder / f"{table.name}.parquet")


PEERS: dict[str, Contender] = {"duckdb": BareDuckDB()}
