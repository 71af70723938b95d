from pathlib import Path

import polars as pl

import lakana
from lakana import asset


@asset(inputs={"orders": "silver.orders"}, output="artifact", keep_versions=2, pure=True)
def report(orders: pl.DataFrame) -> Path:
    rows = lakana.Client().sql("FROM silver.orders").rows
    path = lakana.output_dir() / "report.txt"
    path.write_text(f"{orders.height} of {rows} orders")
    return path
