"""What a person may type at a prompt shows nothing that they may not see."""

import pytest

from harness.served import Served

DEV = "/api/v1/environments/dev"
ROWS = "SELECT range AS id, if(range < 7, 'open', 'classified') AS kind FROM range(31337)"


@pytest.mark.parametrize("statement", ["EXPLAIN", "EXPLAIN ANALYZE"])
@pytest.mark.parametrize("name", ["raw.t", "raw.v"])
def test_a_plan_under_a_filter_has_no_trace_of_it(project, statement, name):
    project.lakana("sql", ROWS, "--into", "raw.t")
    project.lakana("sql", "FROM raw.t", "--into", "raw.v", "--mode", "view")
    project.lakana("principal", "create", "ana")
    project.lakana("grant", "create", "--kind", "INSTANCE", "--principal", "ana", "--role", "ADMIN")
    hiding = ("--principal", "ana", "--expression", "kind <> 'classified'")
    project.lakana("row-filter", "create", "raw.t", *hiding)
    query = f"{statement} SELECT kind, sum(id) FROM {name} GROUP BY kind"

    def plan(*options):
        return project.lakana("sql", query, *options).out.replace(",", "")

    assert "31337" in plan()
    hidden = plan("--as", "ana")
    assert "7 rows" in hidden
    assert "31337" not in hidden and "classified" not in hidden


def test_a_server_gives_each_caller_only_their_share(project):
    project.write("lakana.yaml", "search_path: [raw]\nvars: {least: 3}\n")
    project.write("macros/salted.sql", "CREATE MACRO salted(x) AS x || 'pepper';")
    project.write("assets/raw/t.sql", ROWS)
    project.write("assets/hr/payroll.sql", "SELECT 1 AS salary")
    project.write("local.csv", "n\n1\n")
    server = Served(project)
    project.lakana("run")
    project.lakana("principal", "create", "ana")
    for_ana = ("--principal", "ana")
    project.lakana(
        "grant", "create", "--kind", "NAMESPACE", "--ns", "raw", *for_ana, "--role", "ANALYST"
    )
    project.lakana("row-filter", "create", "raw.t", *for_ana, "--expression", "kind = 'open'")
    ana = project.json("token", "create", "ana", "page")["token"]

    def ask(query, token=None):
        return server.request("POST", f"{DEV}/queries/preview", {"query": query}, token=token)

    from_deploy = "SELECT salted(kind) FROM t WHERE id = $least"
    assert ask(from_deploy).json()["rows"] == [["openpepper"]]
    for file in ("local.csv", project.path / "local.csv"):
        assert "is not a table's name" in ask(f"FROM '{file}'").message()

    assert ask("SHOW TABLES", ana).json()["rows"] == [["raw.t"]]
    assert ask("SHOW SCHEMAS", ana).json()["rows"] == [["raw"]]
    listed = ask("SELECT column_name FROM information_schema.columns", ana)
    assert listed.json()["rows"] == [["id"], ["kind"]]
    pivot = ask("PIVOT raw.t ON kind USING count(id)", ana).json()
    assert ([column["name"] for column in pivot["columns"]], pivot["rows"]) == (["open"], [["7"]])
    for statement in ("DESCRIBE {}", "EXPLAIN FROM {}", "PIVOT {} ON salary"):
        real, missing = (
            ask(statement.format(f"hr.{name}"), ana) for name in ("payroll", "nothing")
        )
        assert real.status == 403
        assert real.message().replace("payroll", "nothing") == missing.message()

    # A macro's body is code, which someone under a policy may not see.
    project.lakana("grant", "create", "--kind", "ENVIRONMENT", *for_ana, "--role", "ANALYST")
    assert ask("SELECT id FROM t WHERE id = $least", ana).json()["rows"] == [["3"]]
    refused = ask(f"EXPLAIN {from_deploy}", ana)
    assert "salted does not exist" in refused.message() and b"pepper" not in refused.body
