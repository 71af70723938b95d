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
    """A project's first `lakana run`, so its deploy too; for merges, a later run of those."""

    command = (str(HERE.parent / "build/bin/lakana"), "--local")

    def version(self) -> str:
        return subprocess.check_output([*self.command, "--version"], text=True).split()[-1]

    def build(self, tables: list[Table], folder: Path) -> Measurement:
        (folder / "lakana.yaml").write_text("repo: bench\n")

        def write(table: Table, text: str) -> None:
            file = folder / "assets" / f"{table.name.replace('.', '/')}.sql"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)

        for table in tables:
            write(table, table.before or table.sql())
        first = measure([*self.command, "run"], folder)
        merges = [table for table in tables if table.unique_key]
        if not merges:
            return first
        for table in merges:
            key = ", ".join(table.unique_key)
            write(table, f"/* lakana\nmaterialize: merge\nunique_key: [{key}]\n*/\n{table.sql()}")
        measure([*self.command, "deploy"], folder)
        return measure([*self.command, "run", *(f"--select={t.name}" for t in merges)], folder)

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

        def execute(statements: list[str]) -> Measurement:
            (folder / "statements.json").write_text(json.dumps(statements))
            command = [sys.executable, str(HERE / "bare_duckdb.py"), "statements.json"]
            result = measure(command, folder)
            return dataclasses.replace(result, seconds=float(result.output))

        statements, merges = [], []
        for table in tables:
            rows = table.sql(file)
            if not table.unique_key:
                statements.append(f"COPY ({rows}) TO {file(table.name)}")
                continue
            old = file(f"{table.name}.before")
            statements.append(f"COPY ({table.before}) TO {old}")
            match = " AND ".join(f"o.{c} IS NOT DISTINCT FROM b.{c}" for c in table.unique_key)
            merged = f"FROM {old} o ANTI JOIN ({rows}) b ON {match} UNION ALL {rows}"
            merges.append(f"COPY ({merged}) TO {file(table.name)}")
        first = execute(statements)
        return execute(merges) if merges else first

    def read(self, table: Table, folder: Path) -> pl.DataFrame:
        return pl.read_parquet(folder / f"{table.name}.parquet")


PEERS: dict[str, Contender] = {"duckdb": BareDuckDB()}
