"""What plain-text cases can't show of policies under renames: lifts, and other engines' renames."""

import pytest

from harness.rest import rest_catalog
from harness.served import Served


@pytest.fixture
def project(project):
    project.write("assets/gold/pay.sql", "SELECT 'secret' AS ssn")
    project.write("assets/gold/open.sql", "FROM gold.pay")
    project.lakana("run")
    project.lakana("sql", "FROM gold.open", "--into", "kept.open")
    project.lakana("sql", "FROM gold.pay", "--into", "kept.closed")
    project.lakana("principal", "create", "ana")
    project.lakana("grant", "create", "--kind=INSTANCE", "--principal=ana", "--role=ANALYST")
    project.lakana(
        "column-mask", "create", "gold.pay", "ssn", "--principal=ana", "--expression='*'"
    )
    return project


def seen(project, table, *more):
    [row] = project.json("sql", f"FROM {table}", "--as", "ana", *more)
    return row


def test_a_lift_survives_renames_of_the_policys_table_and_of_its_own(project):
    [inherited] = project.json("column-mask", "list", "gold.open")
    project.lakana("column-mask", "revoke", inherited["id"], "--yes")
    for old, new, columns, sql in [
        ("pay", "wages", "{tax_id: ssn}", "SELECT 'secret' AS tax_id"),
        ("open", "public", "{n: ssn}", "SELECT tax_id AS n FROM gold.wages"),
    ]:
        (project.path / f"assets/gold/{old}.sql").unlink()
        keys = f"/* lakana\nrenamed_from: gold.{old}\nrenamed_columns: {columns}\n*/\n"
        project.write(f"assets/gold/{new}.sql", keys + sql)
    project.lakana("run")
    assert seen(project, "gold.wages") == {"tax_id": "*"}
    assert seen(project, "kept.closed") == {"ssn": "*"}
    assert seen(project, "gold.public") == {"n": "secret"}
    assert seen(project, "kept.open") == {"ssn": "secret"}


def test_another_engines_renames_leave_copies_masked_in_a_clone(project):
    catalog = rest_catalog(Served(project))
    table = catalog.rename_table("gold.pay", "gold.wages")
    table.update_schema().rename_column("ssn", "tax_id").commit()
    project.lakana("sql", "FROM gold.wages", "--into", "kept.later")
    project.lakana("env", "create", "trial", "--from", "dev")
    assert seen(project, "kept.closed", "--env", "trial") == {"ssn": "*"}
    assert seen(project, "kept.later", "--env", "trial") == {"tax_id": "*"}
