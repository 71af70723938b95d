"""SQLMesh on DuckDB, with full models. It builds by applying a plan."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from bench.contenders import write
from bench.measure import Measurement
from bench.peers.common import SAME_DUCKDB, read_duckdb, run_peer
from bench.venvs import installed_versions, venv, warm
from bench.workloads import Table

CONFIG = """
gateways: {local: {connection: {type: duckdb, database: bench.duckdb}}}
model_defaults: {dialect: duckdb}
disable_anonymized_analytics: true
"""


class SqlMesh:
    @property
    def bin(self) -> Path:
        return venv("sqlmesh", "sqlmesh==0.236.3", SAME_DUCKDB)

    def version(self) -> str:
        return installed_versions(self.bin, "sqlmesh", "duckdb")

    def build(self, tables: list[Table], folder: Path) -> Measurement:
        write(folder / "config.yaml", CONFIG)
        for table in tables:
            text = f"MODEL (name {table.name}, kind FULL);\n{table.sql()}"
            write(folder / f"models/{table.name}.sql", text)
        warm(self.bin.parent)
        plan = [str(self.bin / "sqlmesh"), "plan", "--auto-apply", "--no-prompts"]
        return run_peer(plan, folder, {"SQLMESH_HOME": str(folder / "home")})

    def rebuild(self, table: Table, folder: Path) -> Measurement:
        return self.build([table], folder)

    def read(self, tables: list[Table], folder: Path) -> Iterator[pl.LazyFrame]:
        return read_duckdb(folder / "bench.duckdb", (table.name for table in tables))
