"""`lakana import dbt` on the project `shop`, against the tables that real dbt built from it."""

import json
import shutil

import duckdb
import pytest
import yaml

# dbt dates this snapshot by the clock, so two runs agree only on which versions are open.
BY_THE_CLOCK = {
    "main.customers_by_city": "* EXCLUDE (dbt_scd_id, dbt_updated_at, since, dbt_valid_to), "
    "dbt_valid_to = '9999-12-31'"
}


def tables_in(folder, file, columns=None):
    """Each table's column names and sorted rows, as Python's own DuckDB reads them."""
    with duckdb.connect(folder / file, read_only=True) as database:
        database.execute("SET file_search_path = ?", [str(folder)])
        names = database.sql("SELECT table_schema, table_name FROM information_schema.tables")
        tables = {}
        for schema, name in names.fetchall():
            selected = (columns or {}).get(f"{schema}.{name}", "*")
            rows = database.sql(f'SELECT {selected} FROM "{schema}"."{name}" ORDER BY ALL')
            tables[f"{schema}.{name}"] = (rows.columns, rows.fetchall())
        return tables


def our_tables(project, names, columns=None):
    selection = [word for name in names for word in ("--select", name)]
    project.lakana("export", *selection, "--to", "ours.duckdb")
    return tables_in(project.path, "ours.duckdb", columns)


def load_outside_tables(project, dbt_folder):
    with duckdb.connect(dbt_folder / "shop.duckdb", read_only=True) as database:
        for table in ("app.customer", "app.events"):
            file = project.path.parent / "rows.parquet"
            database.table(table).write_parquet(str(file))
            project.lakana("load", file, table, "--mode", "replace")


def files_of(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def keys_of(text):
    return yaml.safe_load(text.removeprefix("/* lakana").partition("*/")[0])


@pytest.fixture
def outside(project_at, tmp_path, dbt_rounds):
    """The folder that holds a copy of the first round, as `shop`."""
    shutil.copytree(dbt_rounds / "first", tmp_path / "shop")
    return project_at(tmp_path)


def test_every_table_equals_dbts_before_and_after_an_update(outside, project_at, dbt_rounds):
    shop = outside.path / "shop"
    untouched = files_of(shop)
    result = outside.json("import", "dbt", "shop", "--to", "new", "--compare", "shop/shop.duckdb")
    assert files_of(shop) == untouched
    project = project_at(outside.path / "new")
    first = tables_in(shop, "shop.duckdb")
    assert len(first) > 25
    assert our_tables(project, first) == first
    compared = {table["name"]: table["result"] for table in result["tables"]}
    files = {"drops.orders", "files.rates"}
    assert compared == dict.fromkeys(set(first) - {"app.customer", "app.events"} | files, "equal")

    tested = project.json("test")
    assert (tested["passed"], tested["failed"]) == (3, 0)
    outcomes = {check["check"]: check["latest"]["state"] for check in project.json("check", "list")}
    assert {name for name, state in outcomes.items() if state != "passed"} == {
        "main_marts.order.not_null_coupon",
        "main_marts.order.few_refunds_2",
        "main_marts.order.relationships_by_customer_id__customer_id__ref_sales_",
    }

    second = dbt_rounds / "second"
    shutil.copy(second / "data/orders.csv", shop / "data")
    shutil.copy(second / "seeds/countries.csv", project.path / "seeds/main")
    load_outside_tables(project, second)
    project.lakana("run")
    expected = tables_in(second, "shop.duckdb", BY_THE_CLOCK)
    assert our_tables(project, expected, BY_THE_CLOCK) == expected
    changing = {f"main.{file.stem}" for file in shop.glob("models/changing/*.sql")}
    assert all(expected[name] != first[name] for name in changing)

    # The variables are live, also the one inside a macro.
    project.lakana("run", "main_marts.order", "--var", "vat=0.5", "--var", "since=2024-01-08")
    assert project.rows('SELECT total FROM main_marts."order" WHERE id IN (4, 6)') == [(60,)]


def test_without_dbts_database_the_report_says_what_is_unknown(outside, project_at, dbt_rounds):
    (outside.path / "shop/shop.duckdb").unlink()
    notes = outside.json("import", "dbt", "shop", "--to", "new", code=1)["notes"]
    found = "\n".join(f"{n['file']}: {n['message']}" for n in notes if n["needs_person"])
    assert "late.sql: If the result has several rows" in found
    assert "customers_by_time.sql: A change in any column" in found
    assert "sources.yml: The columns of `app.events` are unknown" in found
    project = project_at(outside.path / "new")
    load_outside_tables(project, dbt_rounds / "first")
    project.lakana("validate")


def test_the_files_and_the_report(outside, project_at, dbt_rounds):
    notes = outside.json("import", "dbt", "shop", "--to", "new")["notes"]
    project = project_at(outside.path / "new")
    assert not (project.path / ".lakana").exists()

    def text(path):
        return (project.path / path).read_text()

    assert yaml.safe_load(text("lakana.yaml"))["vars"] == {
        "days": 3,
        "least": 25,
        "since": "2024-01-02",
        "vat": 0.25,
        "with_refunds": True,
    }
    staged = text("assets/main/stg_orders.sql")
    for kept in ("-- One row for", "-- Refunds are negative.", "/* Not the account. */"):
        assert kept in staged
    assert "from main.large_paid group by 1" in text("assets/main_marts/by_customer.sql")
    assert keys_of(text("assets/main_marts/by_customer.sql"))["owner"] == "Finance"
    assert keys_of(text("assets/main_marts/order.sql")) == {
        "description": "One row for each order.\n\nIt includes VAT: see */ below.",
        "owner": "data-eng",
        "tags": ["published"],
        "columns": {"id": "The order's number."},
        "checks": {
            "not_null": ["id"],
            "unique": ["id"],
            "accepted_values": {"status": ["open", "paid", "refunded"]},
            "references": {"customer_id": "main_marts.by_customer.id"},
            "warn": {"not_null": ["coupon"]},
        },
    }
    assert keys_of(text("assets/main_marts/catalog_v1.sql"))["checks"] == {
        "expression": ["price > 0"],
        "not_null": ["sku"],
        "unique": ["sku"],
    }
    assert (
        text("seeds/main/countries.csv") == (outside.path / "shop/seeds/countries.csv").read_text()
    )

    expected = {
        "dbt_project.yml": ["target.name", "on-run-end"],
        "main.customers_by_city": ["past versions"],
        "main_history.customers_by_time": ["past versions"],
        "models/changing/by_status.sql": ["several rows"],
        "models/changing/every_row.sql": ["the run now fails", "`not_null` test covers `id`"],
        "models/changing/late.sql": ["no warning", "`not_null` test covers `id`, `customer_id`"],
        "models/changing/merged.sql": ["`not_null` test covers `id`"],
        "models/changing/unseen.sql": ["plain table"],
        "models/marts/by_customer.sql": ["`measure`"],
        "models/marts/sales.sql": ["`grants`"],
        "models/odd/copied.sql": ["`plain_copy`"],
        "models/odd/hooked.sql": [
            "`run_started_at`",
            "`env_var('SHOP_REGION')`, `target.name`",
            "`post-hook`",
            "`sql_header`",
        ],
        "models/odd/pivoted.sql": ["`run_query`"],
        "models/sources.yml": ["`app.customer` is only declared", "`app.events` is only declared"],
        "snapshots/customers_by_time.sql": ["`not_null` test covers `id`"],
        "snapshots/snapshots.yml": ["`not_null` test covers `id`"],
    }
    found = [(note["file"], note["message"]) for note in notes if note["needs_person"]]
    wanted = [(file, part) for file, parts in expected.items() for part in parts]
    assert [file for file, _ in found] == [file for file, _ in wanted]
    for (_, message), (_, part) in zip(found, wanted, strict=True):
        assert part in message
    for left_out in ("`retired`", "`dashboard`", "`idea`", "`run_query`"):
        assert left_out in text("IMPORT.md")

    # SQL that was compiled with its incremental branches gives the same assets.
    manifest = dbt_rounds / "second/target/manifest.json"
    compiled = json.loads(manifest.read_text())["nodes"]["model.shop.whole_days"]["compiled_code"]
    assert "select max(day)" in compiled
    outside.lakana("import", "dbt", "shop", "--to", "later", "--manifest", manifest)
    later, earlier = files_of(outside.path / "later/assets"), files_of(project.path / "assets")
    assert later.pop("main/hooked.sql") != earlier.pop("main/hooked.sql")  # It has dbt's clock.
    assert later == earlier

    # Histories that start empty get dbt's versions too.
    snapshots = ["main.customers_by_city", "main_history.customers_by_time"]
    for folder in (dbt_rounds / "first", dbt_rounds / "second"):
        load_outside_tables(project, folder)
        project.lakana("run", *(f"+{name}" for name in snapshots))
        dbts = tables_in(folder, "shop.duckdb", BY_THE_CLOCK)
        assert our_tables(project, snapshots, BY_THE_CLOCK) == {n: dbts[n] for n in snapshots}
