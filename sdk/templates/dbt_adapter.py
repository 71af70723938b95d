"""Runs dbt's Python models as assets, with the objects that dbt-duckdb gives them.

`lakana import dbt` wrote this file. Delete it once no asset imports it.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import polars as pl


class Config:
    def __init__(self, values: dict[str, Any], meta: dict[str, Any]) -> None:
        self.get = values.get
        self.meta_get = meta.get

    def __call__(self, *args: Any, **settings: Any) -> None:
        """Does nothing, since the settings are now the keys of the asset."""


class Dbt:
    is_incremental = False

    def __init__(self, read: Callable[[str], duckdb.DuckDBPyRelation], config: Config) -> None:
        self._read = read
        self.config = config

    def ref(self, *names: str, v: Any = None, version: Any = None) -> duckdb.DuckDBPyRelation:
        version = v or version
        return self._read(".".join(names) + (f".v{version}" if version else ""))

    def source(self, *names: str) -> duckdb.DuckDBPyRelation:
        return self._read(".".join(names))


def run(
    model: Callable[[Dbt, duckdb.DuckDBPyConnection], Any],
    tables: dict[str, pl.LazyFrame],
    config: dict[str, Any],
    meta: dict[str, Any],
) -> pl.LazyFrame:
    """Rows pass through temporary Parquet files, so they may be of any size."""
    folder = Path(tempfile.mkdtemp())
    session = duckdb.connect(config={"temp_directory": str(folder / "spill")})
    session.execute("SET TimeZone = 'UTC'")

    def read(name: str) -> duckdb.DuckDBPyRelation:
        file = folder / f"input-{list(tables).index(name)}.parquet"
        if not file.exists():
            tables[name].sink_parquet(file)
        return session.read_parquet(str(file))

    result = model(Dbt(read, Config(config, meta)), session)
    if isinstance(result, pl.DataFrame | pl.LazyFrame):
        return result.lazy()
    session.register("result", result)
    rows = session.sql("FROM result")
    # Parquet would store the sum of integers as a float.
    casts = ["::BIGINT" if str(kind) == "HUGEINT" else "" for kind in rows.types]
    names = ['"' + name.replace('"', '""') + '"' for name in rows.columns]
    values = (f"{name}{cast} AS {name}" for name, cast in zip(names, casts, strict=True))
    rows.project(", ".join(values)).write_parquet(str(folder / "result.parquet"))
    return pl.scan_parquet(folder / "result.parquet")
