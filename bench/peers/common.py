"""What the peers share."""

import os
from pathlib import Path

import duckdb
import polars as pl

CORES = len(os.sched_getaffinity(0))
SAME_DUCKDB = f"duckdb=={duckdb.__version__}"
# No peer reports home, or looks for cloud credentials.
QUIET = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "DAGSTER_DISABLE_TELEMETRY": "1",
    "SQLMESH__DISABLE_ANONYMIZED_ANALYTICS": "true",
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_GCE_CHECK": "true",
}


def read_duckdb(file: Path, table: str) -> pl.LazyFrame:
    with duckdb.connect(file, True, {"autoinstall_known_extensions": False}) as connection:
        rows: pl.DataFrame = connection.table(table).pl()
    return rows.lazy()
