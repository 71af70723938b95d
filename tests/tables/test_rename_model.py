"""Whatever is renamed, deleted and brought back, each table holds what a plain model says.

Two environments follow one project, and one of them lags, so it meets several renames at once. The
input forgets its rows, so a table that started again would lack some.
"""

import itertools
import json
import random
from dataclasses import dataclass, field

import pytest

from harness.upkeep import NO_GRACE

STEPS = 14
ENVIRONMENTS = ("dev", "prod")
KEYS = {
    "table": "",
    "incremental": "materialize: incremental\nincremental_key: {id}\npartition_by: [{b}]\n",
    "merge": "materialize: merge\nunique_key: [{id}]\n",
}


@dataclass(eq=False)
class Asset:
    kind: str
    name: str
    former_names: list = field(default_factory=list)
    # The input's columns, and the names that the asset gives them.
    columns: dict = field(default_factory=lambda: {"id": "id", "a": "a", "b": "b"})
    former_columns: dict = field(default_factory=dict)
    may_be_renamed: bool = True

    def text(self, check):
        keys = KEYS[self.kind].format(**self.columns)
        if self.former_names:
            keys += f"renamed_from: {json.dumps(self.former_names)}\n"
        renamed = {self.columns[column]: names for column, names in self.former_columns.items()}
        keys += f"renamed_columns: {json.dumps(renamed)}\n"
        keys += f"checks: {{accepted_values: {{{self.columns['id']}: [0]}}}}\n" if check else ""
        select = ", ".join(f"{column} AS {name}" for column, name in self.columns.items())
        return f"/* lakana\n{keys}*/\nSELECT {select} FROM raw.t\n"


@dataclass
class Table:
    name: str = ""
    columns: dict = field(default_factory=dict)
    rows: list = field(default_factory=list)
    id: str = ""
    first_snapshot: int = 0
    is_masked: bool = False


class World:
    def __init__(self, project, seed):
        self.project, self.random = project, random.Random(seed)
        self.numbers = itertools.count(1)
        self.assets = [Asset(kind, f"x.{kind}s") for kind in KEYS]
        self.tables = {environment: {} for environment in ENVIRONMENTS}
        self.copies = {environment: {} for environment in ENVIRONMENTS}
        project.lakana("env", "create", "prod")
        project.lakana("principal", "create", "ana")
        for environment in ENVIRONMENTS:
            self.run(environment)
            self.protect(environment, self.assets[1])

    def do(self, environment, *args, **options):
        return self.project.json(*args, "--env", environment, **options)

    def protect(self, environment, asset):
        """Masks the column `a`, in the table and in a copy that no run rebuilds."""
        table = self.tables[environment][asset]
        table.is_masked = True
        mask = ("--principal", "ana", "--expression", "left(a, 1) || b")
        self.do(environment, "column-mask", "create", table.name, "a", *mask)
        self.do(environment, "sql", f"FROM {table.name}", "--into", "kept.copy")
        self.copies[environment] = list(table.rows)
        for name in table.name, "kept.copy":
            on = ("--kind", "TABLE", "--table", name)
            self.do(environment, "grant", "create", *on, "--principal", "ana", "--role", "ANALYST")

    def write_project(self, failing=None):
        for file in self.project.path.glob("assets/*/*"):
            file.unlink()
        for asset in self.assets:
            path = f"assets/{asset.name.replace('.', '/')}.sql"
            self.project.write(path, asset.text(check=asset is failing))

    def feed(self, environment):
        ids = [next(self.numbers) for _ in range(self.random.randint(1, 3))]
        rows = [(n, f"secret{n}", self.random.choice("pq")) for n in ids]
        select = f"FROM (VALUES {', '.join(map(str, rows))}) t(id, a, b)"
        self.do(environment, "sql", select, "--into", "raw.t", "--mode", "replace")
        return rows

    def run(self, environment, through_clone=False):
        self.write_project()
        where = f"trial{next(self.numbers)}" if through_clone else environment
        if through_clone:
            self.project.lakana("env", "create", where, "--from", environment)
        rows = self.feed(where)
        options = self.random.choice([(), ("--atomic",), ("--stale",)])
        self.do(where, "run", "--working-tree", *options)
        if through_clone:
            self.check(environment)
            self.project.lakana("env", "promote", where, environment)
        for asset in self.assets:
            table = self.tables[environment].setdefault(asset, Table())
            table.name, table.columns = asset.name, dict(asset.columns)
            table.rows = rows if asset.kind == "table" else table.rows + rows
        self.check(environment)

    def check(self, environment):
        listed = {each["name"]: each for each in self.do(environment, "table", "list")}
        tables = self.tables[environment].values()
        assert listed.keys() - {"raw.t", "kept.copy"} == {table.name for table in tables}
        for table in tables:
            table.id = table.id or listed[table.name]["id"]
            assert listed[table.name]["id"] == table.id
            stored = self.project.iceberg_at(listed[table.name]["metadata_location"])
            table.first_snapshot = table.first_snapshot or stored.snapshots()[0].snapshot_id
            assert stored.snapshots()[0].snapshot_id == table.first_snapshot
            self.compare(stored.scan().to_arrow().to_pylist(), table.columns, table.rows)
            if table.is_masked:
                self.check_as_ana(environment, table.name, table.columns, table.rows)
                self.check_copy(environment)

    def check_copy(self, environment):
        self.check_as_ana(environment, "kept.copy", Asset("", "").columns, self.copies[environment])

    def check_as_ana(self, environment, name, columns, rows):
        found = self.do(environment, "sql", f"FROM {name}", "--as", "ana")
        self.compare(found, columns, [(id, f"s{b}", b) for id, _, b in rows])

    @staticmethod
    def compare(records, columns, rows):
        assert all(record.keys() == set(columns.values()) for record in records)
        assert (
            sorted(tuple(record[name] for name in columns.values()) for record in records) == rows
        )

    def catch_up(self):
        for environment in ENVIRONMENTS:
            self.run(environment)

    def rename_asset(self):
        asset = self.random.choice([each for each in self.assets if each.may_be_renamed])
        asset.former_names.insert(0, asset.name)
        asset.name = f"{self.random.choice('xy')}.t{next(self.numbers)}"
        if self.random.random() < 0.3:
            self.assets.append(Asset("incremental", asset.former_names[0], may_be_renamed=False))

    def rename_column(self):
        asset, column = self.random.choice(self.assets), self.random.choice(["id", "a", "b"])
        if asset.columns[column] in itertools.chain(*asset.former_columns.values()):
            return self.forget_renames()
        asset.former_columns.setdefault(column, []).insert(0, asset.columns[column])
        asset.columns[column] = f"c{next(self.numbers)}"

    def forget_renames(self):
        self.catch_up()
        for asset in self.assets:
            asset.former_names, asset.former_columns = [], {}

    def swap_columns(self):
        self.forget_renames()
        self.catch_up()
        asset = self.random.choice(self.assets)
        a, b = asset.columns["a"], asset.columns["b"]
        asset.columns |= {"a": b, "b": a}
        asset.former_columns = {"a": [a], "b": [b]}

    def fail_a_check(self):
        environment = self.random.choice(ENVIRONMENTS)
        self.write_project(failing=self.random.choice(self.assets))
        self.feed(environment)
        failed = self.do(environment, "run", "--working-tree", "--atomic", code=1)
        assert {task["state"] for task in failed["tasks"]} >= {"failed"}
        self.check(environment)

    def delete_and_undrop(self):
        environment = self.random.choice(ENVIRONMENTS)
        name = self.random.choice(list(self.tables[environment].values())).name
        self.do(environment, "table", "delete", name, "--yes")
        self.do(environment, "table", "maintain", "--keep-last", 100, env=NO_GRACE)
        self.check_copy(environment)
        self.do(environment, "table", "undrop", name)
        self.check(environment)

    def rename_by_hand(self):
        self.forget_renames()
        asset = self.random.choice(self.assets)
        old, asset.name = asset.name, f"z.t{next(self.numbers)}"
        for environment in ENVIRONMENTS:
            self.do(environment, "table", "rename", old, asset.name)
            self.tables[environment][asset].name = asset.name
            self.check(environment)

    def play(self):
        changes = [self.rename_asset, self.rename_column] * 3
        changes += [self.swap_columns, self.rename_by_hand]
        runs = [lambda: self.run("dev"), lambda: self.run("prod"), lambda: self.run("prod", True)]
        runs += [self.fail_a_check, self.delete_and_undrop, lambda: None]
        for _ in range(STEPS):
            self.random.choice(changes)()
            self.random.choice(runs)()
        self.catch_up()


@pytest.mark.parametrize("seed", range(2))
def test_tables_follow_the_model(project, seed):
    World(project, seed).play()
