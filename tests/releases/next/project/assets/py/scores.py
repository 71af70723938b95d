from pathlib import Path

import polars as pl

import lakana
from lakana import asset


@asset(
    inputs={"orders": "silver.orders", "model": "ml.report"},
    owner="science",
    tags=["python"],
    columns={"score": "The order's value, with tax."},
    column_lineage={"score": ["silver.orders.net"]},
    secrets=["api_key"],
    materialize="incremental",
    incremental_key="id",
    checks={"not_null": ["id"]},
    decimals="float",
    lazy=True,
    timeout="5m",
)
def scores(orders: pl.LazyFrame, model: Path) -> pl.LazyFrame:
    """A score for each order."""
    return orders.select(
        "id",
        score=(pl.col("net") * (1 + lakana.var("vat"))).round(2),
        model=pl.lit(model.read_text()),
        secret=pl.lit(lakana.secret("api_key")),
        is_first=pl.lit(lakana.watermark() is None),
    )
