"""Folders such as `region=eu/` give a source columns."""

from datetime import date

import duckdb
import pytest


def source(project, more=""):
    project.write("sources/raw/t.yaml", f"path: drops/**/*\n{more}")


def run(project, *args):
    return "\n".join(project.json("run", *args)["tasks"][0]["warnings"])


def rows(project):
    return project.records("FROM raw.t ORDER BY n")


def read_by_pyiceberg(project):
    return project.iceberg("raw.t").scan().to_arrow().drop("_lakana_file").sort_by("n").to_pylist()


@pytest.mark.parametrize("extension", ["csv", "parquet", "json"])
def test_the_folders_that_duckdb_writes(project, extension):
    values = "(1, 'e/u ''é', 2024, DATE '2024-01-31', '007'), (2, NULL, -1, NULL, '12')"
    duckdb.execute(
        f"COPY (FROM (VALUES {values}) t(n, region, year, day, code)) TO '{project.path}/drops' "
        f"(FORMAT {extension}, PARTITION_BY (region, year, day, code))"
    )
    source(project, "partition_by: [year]\n")
    run(project)
    assert read_by_pyiceberg(project) == [
        {"n": 1, "region": "e/u 'é", "year": 2024, "day": date(2024, 1, 31), "code": "007"},
        {"n": 2, "region": None, "year": -1, "day": None, "code": "12"},
    ]


def test_validate_knows_the_columns_before_the_first_run(project):
    source(project)
    project.write("drops/region=eu/a.csv", "n\n1\n")
    project.write("assets/gold/own.sql", "SELECT *, 'eu' AS region FROM raw.t")
    assert "two columns named `region`" in project.lakana("validate", code=None).err


def test_a_files_own_column_wins(project):
    source(project)
    project.write("drops/region=eu/a.csv", "n,Region\n1,Europe\n")
    project.write("drops/region=us/b.csv", "n\n2\n")
    project.write("drops/c=d.csv", "n\n3\n")
    run(project)
    assert [row["Region"] for row in rows(project)] == ["Europe", "us", None]
    assert list(rows(project)[0]) == ["n", "Region"]


def test_later_folders_must_fit_the_type(project):
    source(project, "materialize: incremental\ncolumns: {shop: {type: string}}\n")
    project.write("drops/shop=1/month=12/a.csv", "n\n1\n")
    run(project)
    project.write("drops/shop=2/month=01/a.csv", "n\n2\n")
    assert "keeps no leading zero" in run(project)
    project.write("drops/shop=2/month=may/a.csv", "n\n3\n")
    assert "is long, but the file's folder gives it `may`" in project.lakana("run", code=1).err
    assert rows(project) == [{"n": 1, "shop": "1", "month": 12}, {"n": 2, "shop": "2", "month": 1}]


def test_a_new_kind_of_folder_needs_evolve_schema(project):
    source(project, "materialize: incremental\n")
    project.write("drops/a.csv", "n\n1\n")
    run(project)
    project.write("drops/region=eu/a.csv", "n\n2\n")
    assert "no column for the folders `region=...`" in run(project)
    # The table now has rows from such folders but not their column, as release 0.1.0 left it.
    source(project, "materialize: incremental\nevolve_schema: true\n")
    project.write("drops/region=us/shop=5/a.csv", "n\n3\n")
    assert "no column for the folders `region=...`" in run(project)
    assert rows(project) == [{"n": 1, "shop": None}, {"n": 2, "shop": None}, {"n": 3, "shop": 5}]
    assert run(project, "--full-refresh", "--yes").count("folders") == 0
    assert [row["region"] for row in rows(project)] == [None, "eu", "us"]


def test_a_table_source_keeps_its_columns_until_it_is_asked(project):
    project.write("drops/region=eu/a.csv", "n\n1\n")
    source(project, "renamed_columns: {other: region}\n")  # So the table lacks `region`.
    run(project)
    source(project)
    assert "no column for the folders `region=...`" in run(project)
    assert rows(project) == [{"n": 1}]
    reader = project.write("assets/gold/own.sql", "SELECT *, _file[14:15] AS region FROM raw.t")
    assert "two columns" not in project.lakana("validate").err
    reader.unlink()
    source(project, "columns: {region: {type: string}}\n")
    run(project)
    assert rows(project) == [{"n": 1, "region": "eu"}]


def test_a_folders_column_can_be_renamed(project):
    source(project, "materialize: incremental\n")
    project.write("drops/region=eu/a.csv", "n\n1\n")
    run(project)
    source(project, "materialize: incremental\nrenamed_columns: {area: region}\n")
    project.write("drops/region=us/a.csv", "n\n2\n")
    run(project)
    assert rows(project) == [{"n": 1, "area": "eu"}, {"n": 2, "area": "us"}]
