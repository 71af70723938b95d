import polars as pl

from lakana import asset


@asset(
    inputs={"summary": "gold.station_summary", "daily": "silver.daily"},
    checks={"not_null": ["rank"], "unique": ["station"]},
    columns={"longest_dry_spell": "The most days in a row without precipitation."},
)
def station_ranking(summary: pl.DataFrame, daily: pl.DataFrame) -> pl.DataFrame:
    """The stations from warmest to coldest, each with its longest dry spell."""
    wet = pl.col("precip_in") > 0
    spells = (
        daily.sort("station", "day")
        .with_columns(spell=wet.cum_sum().over("station"))
        .group_by("station", "spell")
        .agg(dry_days=(~wet).sum())
        .group_by("station")
        .agg(longest_dry_spell=pl.col("dry_days").max())
    )
    return (
        summary.join(spells, on="station")
        .with_columns(rank=pl.col("mean_f").rank("min", descending=True))
        .select("rank", "station", "airport", "mean_f", "precip_in", "longest_dry_spell")
        .sort("rank")
    )
