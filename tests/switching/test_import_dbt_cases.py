"""`lakana import dbt` on small manifests that are written here, so that dbt needn't start."""

import json
import os
import re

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


ROWS = model("events", "select 1 as id, 'a' as name, timestamp '2024-01-01' as ts")
NEWER = "ts > (select max(ts) from {{ this }})"


def incremental(name, raw, is_later=False, values=(), **config):
    """Reads `events`. In `raw`, `<<a>>` or `<<a||b>>` are the arms of `is_incremental()`."""
    arms = r"<<(.*?)(?:\|\|(.*?))?>>"
    compiled = re.sub(arms, r"\1" if is_later else r"\2", raw).replace("events", EVENTS)
    for tag, value in {"{{ this }}": f'"db"."main"."{name}"', **dict(values)}.items():
        compiled = compiled.replace(tag, value)
    raw = re.sub(arms, r"{% if is_incremental() %}\1{% else %}\2{% endif %}", raw)
    raw = raw.replace("{% else %}{% endif %}", "{% endif %}")
    raw = raw.replace("events", "{{ ref('events') }}")
    return model(name, raw, compiled, ["events"], materialized="incremental", **config)


def generic(kind, table, column, **config):
    return model(f"{kind}_{table}_{column}", "select 1 where false", inputs=[table]) | {
        "resource_type": "test",
        "attached_node": f"model.small.{table}",
        "test_metadata": {"name": kind, "kwargs": {"column_name": column}},
        "config": config,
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


@pytest.mark.parametrize("is_later", [False, True])
def test_only_a_cursor_that_reaches_the_result_needs_no_person(small, is_later):
    where, cte = f"<<where {NEWER}>>", f"with n as (from events <<where {NEWER}>>)"
    same = [
        f"select id + 1 as id, ts from events {where} order by id",
        f"from events where (id = 1 or id = 2) <<and {NEWER}>>",
        f"select e.*, o.id o from events e left join events o on o.id = e.id <<where e.{NEWER}>>",
        f"{cte}, f as (select n.ts, o.name from n left join events o using (id)) from f",
        f"{cte} select n.ts, (select count(*) from events) c from events o join n using (id)",
        f"with g as (select max(ts) as ts from events group by id) from g {where}",
        f"select t as ts from (select ts as t from events {where})",
        f"with e as (select ts as t from events) select t as ts from e <<where t{NEWER[2:]}>>",
    ]
    different = [
        f"select count(*) n, max(ts) ts from events {where}",
        f"{cte} select id, ts, (select count(*) from n) as total from n",
        f"{cte} select e.id, n.ts from events e left join n on n.id = e.id",
        f"select id, date_trunc('month', e.ts) ts from events e <<where e.{NEWER}>>",
        f"from events where id = 1 or id = 2 <<and {NEWER}>>",
        f"from events where id = 1 <<and {NEWER}>> or id = 2",
        f"from events where ts < now() <<and {NEWER}>> + interval 1 day",
        f"select * replace (ts + interval 1 day as ts) from events {where}",
        f"select o.ts from events e join events o using (id) <<where e.{NEWER}>>",
        f"select * from events o join events e using (id) <<where e.{NEWER}>>",
        f"select e.id, o.ts from events e left join events o on e.id = o.id <<and o.{NEWER}>>",
        f"{cte} select a.ts from n a join n b using (id)",
        f"{cte} from events where id in (select id from n)",
        f"{cte} select n.ts from events e asof join n on e.ts >= n.ts",
        f"{cte} from n except from events",
        f"{cte} select distinct on (id) * from n",
        f"select ts, row_number() over () as n from events {where}",
        f"from events {where} limit 5",
    ]
    queries = same + different
    small.write(ROWS, *(incremental(f"m{i}", sql, is_later) for i, sql in enumerate(queries)))
    notes = small.run()
    assert all(small.asset(f"m{i}")[0]["incremental_key"] == "ts" for i in range(len(queries)))
    assert [sql for i, sql in enumerate(queries) if f"models/m{i}.sql" in notes] == different
    assert all("filters the result" in note for note in notes.values())


def test_a_batch_that_combines_rows_needs_a_person(small):
    batches = {"incremental_strategy": "microbatch", "batch_size": "day", "begin": "2024-01-01"}
    small.write(
        ROWS | {"config": {"materialized": "table", "event_time": "ts"}},
        incremental("m", "select id, ts from events", event_time="ts", **batches),
        incremental("n", "select count(*) n, max(ts) ts from events", event_time="ts", **batches),
    )
    notes = small.run()
    assert list(notes) == ["models/n.sql"] and "one batch" in notes["models/n.sql"]


@pytest.mark.parametrize("is_later", [False, True])
def test_code_for_the_first_run_alone_needs_a_person(small, is_later):
    small.write(
        ROWS,
        incremental("m", f"from events <<where {NEWER}||where name = 'a'>>", is_later),
        incremental("n", f"from events <<where {NEWER}||where 1 = 1 /* All. */>>", is_later),
    )
    notes = small.run()
    assert list(notes) == ["models/m.sql"] and "now applies to every run" in notes["models/m.sql"]


def test_a_key_is_trusted_only_as_far_as_tests_cover_it(small):
    both = {"unique": {}, "not_null": {}}
    cases = [
        ("id", both, []),
        ("id", {}, ["several rows", "NULLs"]),
        ("id", {"unique": {}}, ["NULLs"]),
        ("id", {"not_null": {}}, ["several rows"]),
        ("id", both | {"unique": {"severity": "warn"}}, ["several rows"]),
        ("id", both | {"unique": {"error_if": ">5"}}, ["several rows"]),
        ("id", both | {"not_null": {"where": "id > 0"}}, ["NULLs"]),
        (["id", "name"], both, ["NULLs"]),
    ]
    nodes, expected = [], {}
    for i, (key, tests, parts) in enumerate(cases):
        for name, sql in ((f"m{i}", "from events"), (f"n{i}", f"from events <<where {NEWER}>>")):
            nodes.append(
                incremental(name, sql, unique_key=key, incremental_strategy="delete+insert")
            )
            nodes += [generic(kind, name, "id", **config) for kind, config in tests.items()]
            expected[name] = parts
    small.write(ROWS, *nodes)
    with duckdb.connect(small.path / "dbt/db.duckdb") as database:
        for name in expected:  # Today's rows have no repeated key and no NULL.
            database.execute(f"CREATE TABLE {name} AS {ROWS['raw_code']}")
    notes = small.run()
    assert expected == {
        name: [p for p in ("several rows", "NULLs") if p in notes.get(f"models/{name}.sql", "")]
        for name in expected
    }


@pytest.mark.parametrize("is_later", [False, True])
def test_a_cursor_may_have_variables(small, is_later):
    start, days, hours = "{{ var('start') }}", "{{ var('days', 9) }}", "{{ var('hours', 2) }}"
    values = {start: "2020-01-01", days: "4", hours: "2"}
    bounds = {
        "m": f"coalesce(max(ts), '{start}')",
        "n": f"max(ts) - interval '{days} days'",
        "o": f"max(ts) - interval {hours} hour",
    }
    sql = "from events <<where ts > (select %s from {{ this }})>>"
    small.write(ROWS, *(incremental(n, sql % b, is_later, values) for n, b in bounds.items()))
    # A value that dbt compiled, as from `--vars`, comes before the project's.
    small.outside.write("dbt/dbt_project.yml", "name: small\nvars: {days: 1, small: {days: 3}}\n")
    notes = small.run()
    cursor = {"materialize": "incremental", "incremental_key": "ts"}
    assert small.asset("m")[0] == cursor and "models/m.sql" not in notes
    assert small.asset("n")[0] == cursor | {"lookback": "4d" if is_later else "3d"}
    assert small.asset("o")[0] == cursor | {"lookback": "2h"}
    assert "Frozen variables: `days`" in notes["models/n.sql"]


def test_an_awkward_use_of_a_variable_freezes_no_other(small):
    sql = "select '{s}' as s, round(1.5, {n}) as r, 1::decimal(9,{n}) as z limit {n}"
    raw = sql.format(s="{{ var('s') }}", n="{{ var('n') }}")
    small.write(model("m", raw, sql.format(s="x", n=2)))
    note = small.run()["models/m.sql"]
    assert (
        small.asset("m")[1] == "select $s as s, round(1.5, $n) as r, 1::decimal(9,2) as z limit $n"
    )
    assert "`n` is frozen in `decimal(9,2)`" in note and "`s`" not in note


def test_a_renamed_built_in_and_a_tests_labels_are_reported(small):
    uses = {
        "target": "{% set t = target %}select '{{ t.name }}' as a",
        "flags.WHICH": "select '{{ flags[\"WHICH\"] }}' as a",
        "env_var": "{% set e = env_var %}select '{{ e(\"X\") }}' as a",
        "modules": "{% set m = modules %}select '{{ m.datetime.date.today() }}' as a",
        "adapter": "select '{{ look(adapter) }}' as a",
    }
    small.write(
        *(model(f"m{i}", raw, "select 'x' as a") for i, raw in enumerate(uses.values())),
        model("n", "select '{{ f(target=1) }}{{ target.type }}' as a", "select 'x' as a"),
        generic("not_null", "n", "a", tags=["critical"], meta={"team": "x"}),
    )
    notes = small.run()
    assert len(notes) == len(uses)
    assert all(f"`{name}`" in notes[f"models/m{i}.sql"] for i, name in enumerate(uses))
    report = (small.path / "new/IMPORT.md").read_text()
    assert all(f"`{label}` of the test `not_null_n_a`" in report for label in ("tags", "meta"))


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
