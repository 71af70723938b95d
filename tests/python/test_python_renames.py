"""Python assets that take over a table, and rename its columns."""

import pytest

from harness.python_assets import log_of, run, write_asset

INCREMENTAL = "materialize='incremental', incremental_key="
RENAMED = INCREMENTAL + "'n', renamed_from='py.old', renamed_columns={'n': 'id'}"


@pytest.fixture
def project(project):
    project.lock()
    write_asset(project, "old", "return pl.DataFrame({'id': [1, 2]})", INCREMENTAL + "'id'")
    run(project)
    (project.path / "assets/py/old.py").unlink()
    return project


def test_the_watermark_and_the_assets_own_rows_are_there_under_the_new_names(project):
    body = "import lakana\nprint('mark', lakana.watermark(), own['n'].sum())\n"
    body += "return pl.DataFrame({'n': [2, 3]})"
    project.write(
        "assets/py/new.py",
        "import polars as pl\nfrom lakana import asset\n"
        f"@asset(inputs={{'own': 'py.new'}}, {RENAMED})\ndef new(own):\n"
        + "".join(f"    {line}\n" for line in body.splitlines()),
    )
    assert run(project)["new"]["rows"] == 1
    assert "mark 2 3" in log_of(project, "new")
    assert sorted(project.iceberg("py.new").scan().to_arrow()["n"].to_pylist()) == [1, 2, 3]
    assert [table["name"] for table in project.json("table", "list")] == ["py.new"]


def test_a_quiet_day_still_renames(project):
    write_asset(project, "new", "return pl.DataFrame()", RENAMED)
    run(project)
    assert project.records("FROM py.new") == [{"n": 1}, {"n": 2}]


def test_a_write_through_the_client_goes_to_the_renamed_table(project):
    body = "import lakana\nlakana.Client().tables.append('py.new', pl.DataFrame({'n': [3]}))"
    write_asset(project, "new", body, RENAMED)
    run(project)
    assert project.records("FROM py.new ORDER BY n") == [{"n": 1}, {"n": 2}, {"n": 3}]


def test_the_error_offers_the_rename_in_python(project):
    write_asset(project, "old", "return pl.DataFrame({'n': [3]})", INCREMENTAL + "'n'")
    hint = run(project, code=1)["old"]["error"]["hint"]
    assert 'renamed_columns={"n": "id"}' in hint and "evolve_schema" not in hint


def test_an_artifact_keeps_its_versions(project):
    project.lakana("artifact", "upload", "ml.old", project.write("model.txt", "1"))
    body = "import lakana\npath = lakana.output_dir() / 'model.txt'\npath.write_text('2')\n"
    write_asset(project, "model", body + "return path", "output='artifact', renamed_from='ml.old'")
    run(project)
    assert [each["name"] for each in project.json("artifact", "list")] == ["py.model"]
    assert len(project.json("artifact", "versions", "list", "py.model")) == 2
