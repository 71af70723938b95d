"""The code of a frame that is large enough to be adopted, with each type that may be."""

ROWS = 250_000  # Over two row groups.
FRAME = f"""
n = pl.col("n")
frame = pl.select(n=pl.int_range({ROWS}, 0, -1)).with_columns(
    small=pl.when(n % 7 > 0).then(n - 1000).cast(pl.Int32),
    even=n % 2 == 0,
    real=(n / 8).cast(pl.Float32),
    nan=pl.when(n == 5).then(float("nan")).otherwise(-n / 3),
    text=pl.format("größe, more than a bound holds: {{}}", n % 1000),
    long=pl.when(n == 9).then(pl.lit("z" * 300)).otherwise(pl.lit("")),
    blob=(n % 10).cast(pl.String).cast(pl.Binary),
    day=(n // 100).cast(pl.Date),
    naive=n.cast(pl.Datetime("us")),
    zoned=n.cast(pl.Datetime("us", "UTC")),
    price=(n % 500).cast(pl.Decimal(7, 2)),
    debt=(5 - n).cast(pl.Decimal(18, 2)),
    nothing=pl.lit(None, pl.String),
)
"""
