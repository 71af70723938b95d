"""Dagster: an asset for each table, which writes a Parquet file with DuckDB or Polars."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from bench.contenders import ParquetFiles, parquet_select, polars_statement, write
from bench.measure import Measurement
from bench.peers.common import SAME_DUCKDB, run_peer
from bench.venvs import installed_versions, venv, warm
from bench.workloads import Table

DEFINITIONS = """
from pathlib import Path
import dagster as dg
{prelude}
for file in sorted(Path("assets").iterdir()):
    exec(file.read_text())
assets = [value for value in list(globals().values()) if isinstance(value, dg.AssetsDefinition)]
defs = dg.Definitions(assets=assets, executor=dg.{executor})
"""


def key(name: str) -> str:
    return name.replace(".", "_")


@dataclass
class Dagster(ParquetFiles):
    executor: str

    @property
    def bin(self) -> Path:
        return venv("dagster", "dagster==1.13.35", f"polars=={pl.__version__}", SAME_DUCKDB)

    def version(self) -> str:
        return installed_versions(self.bin, "dagster", "duckdb", "polars")

    def build(self, tables: list[Table], folder: Path) -> Measurement:
        timed = self.give(tables, folder)
        prelude = "import polars as pl" if timed[0].is_python else "import duckdb"
        write(folder / "defs.py", DEFINITIONS.format(prelude=prelude, executor=self.executor))
        write(folder / "home/dagster.yaml", "telemetry: {enabled: false}\n")
        warm(self.bin.parent)
        return self.materialize(timed, folder, "*")

    def rebuild(self, table: Table, folder: Path) -> Measurement:
        return self.materialize([table], folder, key(table.name))

    def materialize(self, tables: list[Table], folder: Path, selection: str) -> Measurement:
        for table in tables:
            copy = f"COPY ({parquet_select(table)}) TO '{table.name}.parquet'"
            body = polars_statement(table) if table.is_python else f"duckdb.execute({copy!r})"
            write(
                folder / f"assets/{key(table.name)}.py",
                f"@dg.asset(deps={[key(name) for name in table.inputs]!r})\n"
                f"def {key(table.name)}() -> None:\n    {body}\n",
            )
        command = [str(self.bin / "dagster"), "asset", "materialize", "-fdefs.py"]
        variables = {"DAGSTER_HOME": str(folder / "home")}
        return run_peer([*command, f"--select={selection}"], folder, variables)
