import pickle
from pathlib import Path

import polars as pl
from features import FEATURES

from lakana import asset


@asset(inputs={"days": "silver.days", "model": "ml.temperature_model"})
def score(days: pl.DataFrame, model: Path) -> pl.DataFrame:
    """The model's forecast for the days that it wasn't trained on."""
    unseen = days.filter("held_out")
    predicted = pickle.loads(model.read_bytes()).predict(unseen[FEATURES].to_numpy())
    return unseen.select("origin", "day", "temp", predicted=predicted, actual="next_temp")
