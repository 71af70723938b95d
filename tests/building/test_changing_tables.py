"""Histories, deletes and periods, held to plain models over seeded changes. PyIceberg reads the
tables, and a plain table below each must follow it by automatic refresh."""

import math
import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from harness.upkeep import write

KEYS = [None, *range(6)]
VALUES = [None, 0.0, -0.0, math.nan, 1.5]
COLUMNS = ("id", "t", "v", "noise", "gone")
EPOCH = datetime(2020, 1, 1, tzinfo=UTC)


def give(project, rows):
    """Makes raw.t, in which `t` counts days."""

    def literal(value):
        return "NULL" if value is None else f"'{value}'"

    listed = ", ".join(f"({', '.join(map(literal, row))})" for row in rows or [(None,) * 5])
    select = "id::INT AS id, t::INT AS t, v::DOUBLE AS v, noise::INT AS noise, gone::BOOL AS gone"
    sql = f"SELECT {select} FROM (VALUES {listed}) r({', '.join(COLUMNS)}) WHERE {bool(rows)}"
    write(project, sql, mode="replace")


def counted(rows):
    """By their text, in which NaN equals itself and -0.0 isn't 0.0."""
    return Counter(map(repr, rows))


class Models:
    """Each asset, with its model. A model has `keys`, `query`, `rows`, and `take(result, run)`."""

    def __init__(self, project, **models):
        self.project, self.models = project, models
        self.snapshots = dict.fromkeys(models, 0)
        project.env["LAKANA_REFRESH__IGNORE_COST"] = "true"
        for name, model in models.items():
            project.write(f"assets/a/{name}.sql", f"/* lakana\n{{{model.keys}}} */ {model.query}")
            project.write(
                f"assets/b/{name}.sql",
                f"SELECT id, count(*) AS n, sum(t) AS t FROM a.{name} GROUP BY id",
            )

    def run(self, result, *options, period=None):
        give(self.project, result)
        if period:
            options += ("--from", period[0], "--to", period[1])
        run = self.project.json("run", *options)
        now = datetime.fromisoformat(run["started_at"])
        for name, model in self.models.items():
            before = counted(model.rows)
            model.take(result, now, period)
            table = self.project.iceberg(f"a.{name}")
            found = table.scan().to_arrow().to_pylist()
            stored = [tuple(as_utc(row[c]) for c in model.columns) for row in found]
            assert counted(stored) == counted(model.rows), (name, result, period)
            self.snapshots[name] += self.snapshots[name] == 0 or counted(model.rows) != before
            assert len(table.snapshots()) == self.snapshots[name], (name, "one for each change")
            below = self.project.iceberg(f"b.{name}").scan().to_arrow().to_pylist()
            sums = {
                key: (len(times), sum(times))
                for key in KEYS
                if (times := [row["t"] for row in found if row["id"] == key])
            }
            assert {row["id"]: (row["n"], row["t"]) for row in below} == sums, name


def as_utc(value):
    return value.astimezone(UTC) if isinstance(value, datetime) else value


class History:
    columns = (*COLUMNS, "valid_from", "valid_to")
    query = "SELECT *, DATE '2020-01-01' + t AS day FROM raw.t"

    def __init__(self, dated, deletes_missing, more=""):
        self.dated, self.deletes_missing, self.rows = dated, deletes_missing, []
        self.keys = "materialize: history, unique_key: id, delete_when: gone, "
        self.keys += f"ignore_changes: [t, noise, day]{more}"
        self.keys += ", changed_at: day" * dated
        self.keys += ", on_missing: delete, allow_empty: true" * deletes_missing

    def versions(self, key):
        mine = [row for row in self.rows if row[0] == key]
        current = next((row for row in mine if row[-1] is None), None)
        times = [time for row in mine for time in row[-2:] if time]
        return current, max(times, default=EPOCH - timedelta(1))

    def apply(self, key, row, time):
        """`row` is None for a deletion."""
        current, last = self.versions(key)
        if current and row and repr(current[2]) == repr(row[2]):
            return
        if current:
            self.rows.remove(current)
            self.rows.append((*current[:-1], max(time, last)))
        if row:
            self.rows.append((*row, max(time, last), None))

    def take(self, result, now, period):
        for key in KEYS:
            given = sorted((row for row in result if row[0] == key), key=lambda row: row[1])
            current, last = self.versions(key)
            for row in given:
                time = EPOCH + timedelta(row[1]) if self.dated else now
                if self.dated and (row[1] < current[1] if current else time < last):
                    if current or row is not given[-1] or row[4] or not self.deletes_missing:
                        continue
                    time = now
                self.apply(key, None if row[4] else row, time)
            if self.deletes_missing and not given:
                self.apply(key, None, now)
        for key in KEYS:
            spans = sorted(
                (row[-2], row[-1] or now.max.replace(tzinfo=UTC))
                for row in self.rows
                if row[0] == key
            )
            times = [time for span in spans for time in span]
            assert times == sorted(times), "the model's versions overlap"


class Keyed:
    """A merge, or with a `lookback` an incremental."""

    columns, query = COLUMNS, "FROM raw.t"

    def __init__(self, deletes_missing=False, lookback=None, more=""):
        self.deletes_missing, self.lookback, self.by_key = deletes_missing, lookback, {}
        kind = (
            "merge"
            if lookback is None
            else f"incremental, incremental_key: t, lookback: {lookback}"
        )
        self.keys = f"materialize: {kind}, unique_key: id, delete_when: gone{more}"
        self.keys += ", on_missing: delete, allow_empty: true" * deletes_missing

    @property
    def rows(self):
        return list(self.by_key.values())

    def take(self, result, now, period):
        if period:
            start, end = period
            inside = {k for k, r in self.by_key.items() if start <= r[1] < end}
            result = [
                r for r in result if r[0] in inside or (start <= r[1] and (r[1] < end or r[4]))
            ]
            # A key whose latest row no run has reached yet stays as it is.
            reached = max([end - 1, *(row[1] for row in self.rows)])
            latest = {row[0]: row for row in sorted(result, key=lambda row: row[1])}
            ahead = {k for k, r in latest.items() if r[1] > reached and not r[4]}
            result = [row for row in result if row[0] not in ahead]
            self.by_key = {k: r for k, r in self.by_key.items() if k not in inside - ahead}
        elif self.lookback is not None and self.rows:
            start = max(row[1] for row in self.rows) - self.lookback
            result = [row for row in result if row[1] >= start]
        if self.deletes_missing:
            self.by_key = {}
        for key, row in {row[0]: row for row in sorted(result, key=lambda row: row[1])}.items():
            if self.lookback is not None and self.by_key.get(key, row)[1] > row[1]:
                continue
            self.by_key.pop(key, None)
            if not row[4]:
                self.by_key[key] = row


class Unkeyed:
    columns, query = COLUMNS, "FROM raw.t"

    def __init__(self, lookback=None, more=""):
        self.lookback, self.rows = lookback, []
        self.keys = f"materialize: incremental, incremental_key: t{more}"
        self.keys += "" if lookback is None else f", lookback: {lookback}"

    def take(self, result, now, period):
        highest = max((row[1] for row in self.rows), default=-math.inf)
        start, end = period or (
            highest + 1 if self.lookback is None else highest - self.lookback,
            math.inf,
        )
        self.rows = [row for row in self.rows if not start <= row[1] < end]
        self.rows += [row for row in result if start <= row[1] < end]


def random_row(choose, key, time):
    flag = choose.choice([None, False, False, False, True])
    return key, time, choose.choice(VALUES), choose.randrange(3), flag


@pytest.mark.parametrize("seed", [1])
def test_results_with_one_row_for_each_key(project, seed):
    choose = random.Random(seed)
    models = Models(
        project,
        by_run=History(dated=False, deletes_missing=False),
        by_run_whole=History(dated=False, deletes_missing=True, more=", partition_by: id"),
        dated=History(dated=True, deletes_missing=False),
        dated_whole=History(dated=True, deletes_missing=True),
        merged=Keyed(),
        merged_whole=Keyed(deletes_missing=True, more=", partition_by: noise"),
    )
    rows = {}
    for turn in range(10):
        for key in choose.sample(KEYS, choose.choice((0, 3, 7))):
            rows[key] = random_row(choose, key, max(turn - choose.choice((0, 0, 1, 3)), 0))
        models.run([] if turn == 6 else [row for row in rows.values() if choose.random() < 0.85])


def change_log(choose, log, turn):
    """Adds rows, some of them late, corrects one, and now and then forgets one."""
    for _ in range(choose.choice((0, 4, 9))):
        key, time = choose.choice(KEYS), max(turn * 3 + choose.randrange(-5, 3), 0)
        log[key, time] = random_row(choose, key, time)
    for place in choose.sample(sorted(log, key=repr), min(len(log), choose.choice((0, 0, 2)))):
        log[place] = random_row(choose, *place)
        if choose.random() < 0.5:
            del log[place]
    return list(log.values())


@pytest.mark.parametrize("seed", [1])
def test_a_log_of_changes(project, seed):
    choose, log = random.Random(seed), {}
    models = Models(
        project,
        dated=History(dated=True, deletes_missing=False),
        dated_whole=History(
            dated=True, deletes_missing=True, more=", partition_by: month(valid_to)"
        ),
        feed=Keyed(lookback=0),
        feed_back=Keyed(lookback=4),
    )
    for turn in range(10):
        models.run(change_log(choose, log, turn))


@pytest.mark.parametrize("seed", [1])
def test_periods(project, seed):
    choose, log = random.Random(seed), {}
    models = Models(
        project,
        appended=Unkeyed(),
        partitioned=Unkeyed(more=', partition_by: "truncate(4, t)"'),
        recent=Unkeyed(lookback=4),
        feed=Keyed(lookback=1),
    )
    for turn in range(12):
        start = choose.randrange(turn * 3 + 1)
        period = (start, start + choose.choice((1, 4, 20))) if turn % 2 else None
        models.run(change_log(choose, log, turn), "--yes", period=period)
