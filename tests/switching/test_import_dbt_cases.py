"""`lakana import dbt` on small manifests that are written here, so that dbt needn't start."""

import json
import os

import duckdb
import pytest
import yaml

EVENTS = '"db"."main"."events"'
THIS = '"db"."main"."m"'


def model(name, raw, compiled=None, inputs=(), **config):
    return {
        "resource_type": "model",
        "name": name,
        "alias": name,
        "database": "db",
        "schema": "main",
        "package_name": "small",
        "original_file_path": f"models/{name}.sql",
        "relation_name": f'"db"."main"."{name}"',
        "raw_code": raw,
        "compiled_code": compiled or raw,
        "depends_on": {"nodes": [f"model.small.{name}" for name in inputs]},
        "config": {"materialized": "table"} | config,
    }


class Small:
    def __init__(self, outside):
        self.outside = outside
        self.lakana = outside.lakana
        self.path = outside.path

    def write(self, *nodes, macros=(), **metadata):
        self.outside.write("dbt/dbt_project.yml", "name: small\n")
        for node in nodes:
            self.outside.write(f"dbt/{node['original_file_path']}", node["raw_code"])
        manifest = {
            "metadata": {
                "dbt_schema_version": "dbt/manifest/v12.json",
                "project_name": "small",
                "adapter_type": "duckdb",
            }
            | metadata,
            "nodes": {f"{node['resource_type']}.small.{node['name']}": node for node in nodes},
            "macros": {
                f"macro.small.{name}": {"name": name, "package_name": "small", "macro_sql": sql}
                for name, sql in dict(macros).items()
            },
        }
        self.outside.write("dbt/target/manifest.json", json.dumps(manifest))

    def run(self, *more, code=0):
        """The notes for a person, joined for each file."""
        self.result = self.outside.json("import", "dbt", "dbt", "--to", "new", *more, code=code)
        notes = {}
        for note in self.result["notes"]:
            if note["needs_person"]:
                notes[note["file"]] = notes.get(note["file"], "") + note["message"]
        return notes

    def refusal(self, *more, code):
        message = self.lakana("import", "dbt", "dbt", "--to", "new", *more, code=code).err
        assert not (self.path / "new").exists()
        return message

    def asset(self, name):
        """Its keys, and its SQL on one line."""
        keys, _, sql = (self.path / f"new/assets/main/{name}.sql").read_text().rpartition("*/")
        return yaml.safe_load(keys.removeprefix("/* lakana")) or {}, " ".join(sql.split())


@pytest.fixture
def small(project_at, tmp_path):
    return Small(project_at(tmp_path))


def test_a_variable_stays_one_only_where_it_is_a_whole_value(small):
    n, s = "{{ var('n') }}", "{{ var('s') }}"
    kept = [
        (f"select 1 as a limit {n}", "select 1 as a limit 2", "select 1 as a limit $n"),
        (f"select '{s}' as a", "select 'x y' as a", "select $s as a"),
        ("select {{ twice(var('n')) }} as a", "select 2 * 2 as a", "select 2 * $n as a"),
        (f"select 2 + {n} + 2 as a", "select 2 + 2 + 2 as a", "select 2 + $n + 2 as a"),
    ]
    frozen = [
        (f"select 1 as a, 2 as b order by 1, {n}", "select 1 as a, 2 as b order by 1, 2"),
        (f"select 'a{s}' as a", "select 'ax y' as a"),
        (f"select 1 as a{n}", "select 1 as a2"),
        (f"select 1::decimal(9, {n}) as a", "select 1::decimal(9, 2) as a"),
        ("select {{ var('n') + 1 }} as a", "select 3 as a"),
        ("select 1 {% if var('n') %} + 1 {% endif %} as a", "select 1 + 1 as a"),
        ("select {{ hidden() }} as a", "select 2 as a"),
        (f"select {{{{ f() }}}} + {n} + {{{{ f() }}}} as a", "select 2 + 2 + 2 + 2 + 2 as a"),
        (f"select 1 + {n} as a", "select 'not from this template' as a"),
        ("select {{ var('n', 5) }} as a", "select 5 as a"),
    ]
    small.write(
        *(model(f"a{i}", raw, compiled) for i, (raw, compiled, _) in enumerate(kept)),
        *(model(f"b{i}", raw, compiled) for i, (raw, compiled) in enumerate(frozen)),
        macros={
            "twice": "{% macro twice(x) %}2 * {{ x }}{% endmacro %}",
            "hidden": "{% macro hidden() %}{{ return(var('n')) }}{% endmacro %}",
        },
    )
    notes = small.run()
    assert [small.asset(f"a{i}")[1] for i in range(len(kept))] == [sql for *_, sql in kept]
    assert [small.asset(f"b{i}")[1] for i in range(len(frozen))] == [sql for _, sql in frozen]
    assert list(notes) == [f"models/b{i}.sql" for i in range(len(frozen))]
    assert all("Frozen variables" in note for note in notes.values())


def test_each_incremental_gets_keys_or_a_note(small):
    def cursor(key, **more):
        return {"materialize": "incremental", "incremental_key": key} | more

    highest = "(select max(ts) from {{ this }})"
    merge = {"materialize": "merge", "unique_key": ["id"]}
    cases = [
        (f"where ts > {highest}", {}, cursor("ts"), ""),
        ("where id > coalesce((select max(t.id) from {{ this }} t), 0)", {}, cursor("id"), ""),
        (f"where ts >= {highest} - interval 2 hour", {}, cursor("ts", lookback="2h"), "duplicates"),
        (f"where ts::date > {highest}", {}, cursor("ts"), "filters the result"),
        (f"where ts > {highest}", {"unique_key": "id"}, cursor("ts", unique_key=["id"]), "several"),
        (f"where ts > {highest} or id = 1", {"unique_key": "id"}, merge, "left out"),
        ("where ts > (select max(ts) from {{ this }} where id = 1)", {}, {}, "plain table"),
        ("where name > (select max(name) from {{ this }})", {}, {}, "plain table"),
        ("where ts > current_date - 3", {}, {}, "plain table"),
        (f"where ts > {highest}", {"unique_key": "id || name"}, {}, "isn't a column"),
        (f"where ts > {highest}", {"incremental_strategy": "mine"}, {}, "`mine`"),
        (f"where ts > {highest}", {"merge_update_columns": ["ts"]}, cursor("ts"), "merge_update"),
        (f"where ts > {highest}", {"full_refresh": True}, {}, ""),
    ]
    nodes = [model("events", "select 1 as id, 'a' as name, timestamp '2024-01-01' as ts")]
    for i, (branch, config, *_) in enumerate(cases):
        raw = "from {{ ref('events') }} {% if is_incremental() %}" + branch + "{% endif %}"
        compiled = f"from {EVENTS} " + branch.replace("{{ this }}", f'"db"."main"."m{i}"')
        nodes.append(
            model(f"m{i}", raw, compiled, ["events"], materialized="incremental", **config)
        )
    raw = (
        "select now() as ts from {{ ref('events') }} {% if is_incremental() %}"
        + cases[0][0]
        + "{% endif %}"
    )
    nodes.append(
        model(
            "computed",
            raw,
            f"select now() as ts from {EVENTS}",
            ["events"],
            materialized="incremental",
        )
    )
    raw = "select 1 as n {% if is_incremental() and true %} where false {% endif %}"
    small.write(*nodes, model("odd", raw, "select 1 as n where false", materialized="incremental"))
    notes = small.run()
    for i, (_, _, keys, part) in enumerate(cases):
        assert small.asset(f"m{i}") == (keys, "from main.events")
        note = notes.get(f"models/m{i}.sql", "")
        assert part in note and bool(part) == bool(note), note
    assert "dbt compile --full-refresh" in notes["models/odd.sql"]
    assert "computes this column" in notes["models/computed.sql"]


def test_another_warehouses_functions_are_listed_even_downstream_of_an_error(small):
    first = model("m", "select iff(true, 1, 2) as a")
    second = model("n", "select zeroifnull(a) as a from `my-db`.`main`.`m`", inputs=["m"])
    small.write(first | {"relation_name": "`my-db`.`main`.`m`"}, second, adapter_type="bigquery")
    notes = small.run(code=1)
    assert "`iff`" in notes["models/m.sql"] and "`zeroifnull`" in notes["models/n.sql"]
    assert "bigquery" in notes["dbt_project.yml"] and "iff" in notes["assets/main/m.sql"]


def test_compare_finds_each_kind_of_difference(small):
    ours_and_dbts = {
        "rows": ("from (values (1), (1), (2)) t(a)", "from (values (1), (2), (2)) t(a)"),
        "names": ("select 1 as a", "select 1 as b"),
        "types": ("select 1 as a", "select '1' as a"),
        "nulls": ("select '' as a", "select null::text as a"),
        "floats": ("select 1.00001::double as a", "select 1::double as a"),
        "rounding": ("select 0.1::double + 0.2 as a", "select 0.3::double as a"),
        "broken": ("select error('no')::int as a", "select 1 as a"),
    }
    small.write(*(model(n, sql) for n, (sql, _) in ours_and_dbts.items()), model("m", "select 1 a"))
    with duckdb.connect(small.path / "other name.duckdb") as database:
        for name, (_, sql) in ours_and_dbts.items():
            database.execute(f'CREATE TABLE "{name}" AS {sql}')
    small.run("--compare", "other name.duckdb", code=1)
    assert {table["name"][5:]: table["result"] for table in small.result["tables"]} == {
        **dict.fromkeys(["rows", "names", "types", "nulls", "floats"], "different"),
        **dict.fromkeys(["broken", "m"], "not compared"),
        "rounding": "equal",
    }


def test_a_thresholds_check_blocks_only_above_it(small):
    def threshold(name, table, condition):
        sql = f'select * from "db"."main"."{table}"'
        return model(name, sql, inputs=[table], error_if=condition) | {"resource_type": "test"}

    rows = "from range(3) t(a)"
    small.write(
        model("m", rows), model("n", rows), threshold("s", "m", ">3"), threshold("t", "n", ">2")
    )
    small.run()
    tasks = small.outside.json("-C", "new", "run", code=1)["tasks"]
    assert {t["asset"]: t["state"] for t in tasks} == {"main.m": "succeeded", "main.n": "failed"}


def test_names_stay_inside_the_new_folder_and_apart(small):
    small.write(
        model("m", "select 1 as a") | {"schema": "../..", "alias": "../x"},
        model("n", "select 2 as a") | {"alias": "same"},
        model("o", "select 3 as a") | {"alias": "SAME"},
    )
    small.run()
    assets = [file for file in small.result["files"] if file.endswith(".sql")]
    assert assets == ["assets/_____/___x.sql", "assets/main/SAME_2.sql", "assets/main/same.sql"]


def test_nothing_is_overwritten(small):
    small.write(model("m", "select 1 as a"))
    mine = small.outside.write("mine/notes.txt", "mine")
    (small.path / "link").symlink_to("mine")
    for target in ("mine", "mine/notes.txt", "link", "dbt", "."):
        assert (
            "overwrites nothing" in small.lakana("import", "dbt", "dbt", "--to", target, code=7).err
        )
    assert [file.read_text() for file in mine.parent.iterdir()] == ["mine"]
    (small.path / "new").mkdir()
    small.run()


def test_a_manifest_that_is_missing_partial_or_old_is_refused(small):
    assert "dbt_project.yml" in small.refusal(code=6)
    small.outside.write("dbt/dbt_project.yml", "name: small\n")
    assert "dbt compile" in small.refusal(code=6)
    for text in ("", "[]", '{"nodes": {}}'):
        small.outside.write("dbt/target/manifest.json", text)
        assert "isn't a manifest" in small.refusal(code=8)
    good = model("m", "select 1 as a")
    small.write(good, dbt_schema_version="dbt/manifest/v20.json")
    assert "version 20" in small.refusal(code=8)
    small.write(good | {"compiled_code": None})
    assert "no compiled code" in small.refusal(code=8)
    empty = f"from (select * from {THIS} where false limit 0)"
    small.write(good, model("n", "from {{ ref('m') }}", empty, ["m"]))
    assert "`--empty`" in small.refusal(code=8)
    small.write(good)
    assert "there is no file" in small.refusal("--compare", "none.duckdb", code=6)
    assert "DuckDB database" in small.refusal("--compare", "dbt/dbt_project.yml", code=8)
    small.outside.write("dbt/models/m.sql", "select 2 as a")
    assert "has changed" in small.refusal(code=8)
    small.write(good)
    os.utime(small.path / "dbt/target/manifest.json", (0, 0))
    notes = small.run()
    assert "newer" in notes["dbt_project.yml"] and "manifest lacks it" in notes["models/n.sql"]
