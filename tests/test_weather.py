"""examples/weather gives the answers that were computed from the same data without Lakana."""

import csv
import itertools
import shutil
from decimal import Decimal

import pytest

from harness import ROOT

COLUMNS = ["station", "airport", "hours", "mean_f", "min_f", "max_f", "days", "precip_in"]
SUMMARY = [
    ["EWR", "Newark Liberty Intl", "8702", "55.5466", "10.94", "100.04", "364", "43.88"],
    ["JFK", "John F Kennedy Intl", "8706", "54.4722", "12.02", "98.06", "364", "34.69"],
    ["LGA", "La Guardia", "8706", "55.7626", "12.02", "98.96", "364", "38.14"],
]


@pytest.fixture
def weather(project, nycflights13):
    leftovers = shutil.ignore_patterns(".lakana")
    shutil.copytree(ROOT / "examples/weather", project.path, dirs_exist_ok=True, ignore=leftovers)
    project.lock()
    project.lakana("load", nycflights13 / "airports.csv", "raw.airports")
    return project


def load_and_run(project, file):
    project.lakana("load", file, "raw.weather", "--mode", "replace")
    return {task["asset"]: task["rows"] for task in project.json("run")["tasks"]}


def read(project, table, order):
    return project.iceberg(table).scan().to_arrow().sort_by(order).to_pylist()


def longest_dry_spell(lines, station):
    wet = {}
    for row in csv.DictReader(lines):
        if row["origin"] == station:
            day = row["time_hour"][:10]
            wet[day] = wet.get(day, False) or Decimal(row["precip"]) > 0
    spells = itertools.groupby(wet[day] for day in sorted(wet))
    return max(len(list(days)) for is_wet, days in spells if not is_wet)


def test_half_the_year_and_then_the_whole(weather, nycflights13, tmp_path):
    whole = nycflights13 / "weather.csv"
    header, *lines = whole.read_text().splitlines(keepends=True)
    half = tmp_path / "half.csv"
    half.write_text(header + "".join(x for x in lines if x.rsplit(",", 1)[1] < "2013-07-01"))

    assert load_and_run(weather, half)["bronze.observations"] == 13_002
    assert weather.rows("SELECT sum(hours) FROM gold.station_summary") == [(13_002,)]
    assert load_and_run(weather, whole)["bronze.observations"] == 26_115 - 13_002
    assert load_and_run(weather, whole)["bronze.observations"] == 0

    observations = weather.iceberg("bronze.observations")
    assert len(observations.snapshots()) == 2
    assert observations.scan().to_arrow().num_rows == 26_115
    assert observations.scan(row_filter="temp_f IS NOT NULL").to_arrow().num_rows == 26_114

    summary = read(weather, "gold.station_summary", "station")
    assert [[str(row[column]) for column in COLUMNS] for row in summary] == SUMMARY

    ranking = read(weather, "gold.station_ranking", "rank")
    assert [(row["rank"], row["station"], row["longest_dry_spell"]) for row in ranking] == [
        (rank, station, longest_dry_spell([header, *lines], station))
        for rank, station in enumerate(["LGA", "EWR", "JFK"], 1)
    ]


def test_an_impossible_reading_is_never_published(weather, nycflights13):
    load_and_run(weather, nycflights13 / "weather.csv")
    assert {check["latest"]["state"] for check in weather.json("check", "list")} == {"passed"}

    late = "SELECT * REPLACE (time_hour + INTERVAL 2 YEAR AS time_hour, 451.0::DOUBLE AS temp)"
    weather.lakana("sql", f"{late} FROM raw.weather LIMIT 1", "--into=raw.weather", "--mode=append")
    weather.lakana("run", code=1)
    assert [row["temp_f"] for row in weather.json("check", "rows", "plausible")] == [451]
    assert weather.iceberg("bronze.observations").scan().to_arrow().num_rows == 26_115
