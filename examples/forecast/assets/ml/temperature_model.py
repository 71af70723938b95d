import pickle
from pathlib import Path

import polars as pl
from features import FEATURES
from sklearn.linear_model import LinearRegression

from lakana import asset, output_dir


@asset(inputs={"days": "silver.days"}, output="artifact", keep_versions=5)
def train(days: pl.DataFrame) -> Path:
    """A linear model of tomorrow's mean temperature."""
    training = days.filter(~pl.col("held_out"))
    model = LinearRegression().fit(training[FEATURES].to_numpy(), training["next_temp"].to_numpy())
    path = output_dir() / "model.pkl"
    path.write_bytes(pickle.dumps(model))
    return path
