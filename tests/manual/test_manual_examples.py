"""Runs the manual's shell examples as they are written, and the README's walk-through."""

import json
import re
import sys

import pytest

from harness import ROOT
from harness.manual import MANUAL, blocks, page_named, shell
from harness.served import Served
from harness.users import as_each_user

README = ROOT / "README.md"
# The pages whose examples need no other machine. They go on from the sample and `NAMED`.
PAGES = [
    *("access", "artifacts", "backup", "checks", "clones", "deploys", "export", "jobs", "loading"),
    *("maintenance", "materializations", "policies", "queries", "runs", "sandbox", "secrets"),
    *("sql-assets", "stale", "time-travel", "troubleshooting", "variables-and-macros"),
    "renames",
]
NEEDS_A_HOST = re.compile(r"s3://|example\.com|docker compose")
# What those examples name.
NAMED = {
    "lakana.yaml": "repo: project\nvars: {since: 2024-01-01, regions: [eu]}\njobs: {nightly: {}}\n",
    "assets/gold/orders.sql": "/* lakana\ntags: [bi, nightly]\n*/ FROM silver.orders",
    "assets/gold/staff.sql": "SELECT 1 AS n",
    "assets/gold/big_one.sql": "SELECT 1 AS n",
    "assets/gold/ranking.sql": "/* lakana\ntags: [nightly]\n*/ SELECT 1 AS n",
    "assets/gold/station_ranking.sql": "SELECT 1 AS n",
    "assets/hr/people.sql": "SELECT 'eu' AS region, '123456789' AS ssn",
    "assets/raw/orders.sql": "SELECT 1 AS id",
    "assets/silver/orders.sql": "FROM raw.orders",
    "assets/silver/readings.sql": "SELECT 30 AS temp_c",
    "assets/silver/weather.sql": "FROM silver.readings",
    "checks/silver/orders/unique_id.sql": "/* lakana\non_failure: warn\n*/ FROM silver.orders",
    "key.txt": "a key\n",
    "prices.csv": "sku,price\na,1.50\n",
    "report.sql": "SELECT 1 AS n",
    "weather.csv": "temp_c\n1\n",
    "webhook-url.txt": "https://example.com/hook\n",
    "words/a.txt": "a",
}
BEFORE = {
    "artifacts": "for _ in 1 2 3; do lakana artifact upload ml.model words; done",
    "clones": "lakana env create prod --from dev",
    "deploys": "lakana env create prod && git tag v1.4",
    "loading": """echo '{"n": 1}' | gzip > today.jsonl.gz""",
    "policies": "lakana principal create ana && lakana group create emea && "
    "lakana grant create --kind INSTANCE --principal ana --role ANALYST",
    "queries": "lakana table delete raw.orders --yes",
    "sandbox": "mkdir -p ~/.aws",
}
# The ids that a page makes up, and where a reader finds the real ones.
IDS = {
    "3fa1": "runs list",
    "3f2a9c1e": "row-filter list",
    "4183020680887155442": "table history raw.orders",
}


def as_a_reader_types_it(project, line):
    for made_up, command in IDS.items():
        if f" {made_up}" in line:
            newest = project.json(*command.split())[0]
            line = line.replace(made_up, str(newest.get("id") or newest["snapshot_id"]))
    # A reader would answer the question.
    return re.sub(r"(lakana \w+ (?:versions )?(?:delete|drop) [^#]*)", r"\1 --yes ", line)


@pytest.mark.parametrize("name", PAGES)
def test_a_pages_commands_succeed(project, name):
    for path, text in NAMED.items():
        project.write(path, text)
    if name == "deploys":
        project.commit()
    if name == "sandbox":
        project.env["HOME"] = str(project.path.parent / "home")
    shell(project, f"lakana run\n{BEFORE.get(name, '')}")
    examples = [each for each in blocks(page_named(name), "sh") if not NEEDS_A_HOST.search(each)]
    assert examples
    for line in "".join(examples).splitlines():
        shell(project, as_a_reader_types_it(project, line))


def problems(project):
    """What a deploy finds, but for the tables and the lock that an excerpt takes for granted."""
    error = project.lakana("validate", "--output", "json", code=None).err
    found = json.loads(error)["error"]["problems"] if error else []
    granted = r"neither built by this project|needs this file at its root|uv.lock lacks"
    return [each for each in found if not re.search(granted, each["message"])]


def is_python_asset(block):
    return re.search(r"(?m)^@(lakana\.)?asset", block) and "def " in block


def test_a_deploy_takes_each_pages_assets(project):
    project.write("lakana.yaml", "repo: project\nvars: {vat: 0.20}\n")
    for page in MANUAL:
        if page.stem == "checks":  # Those blocks are checks.
            continue
        assets = {f"{n}.sql": b for n, b in enumerate(blocks(page, "sql")) if "/* lakana" in b}
        for number, block in enumerate(blocks(page, "python")):
            if is_python_asset(block):
                assets[f"p{number}.py"] = block
        for name, text in assets.items():
            project.write(f"assets/{page.stem}/{name}", text)
    project.write("sources/a/b.yaml", blocks(page_named("sources"), "yaml")[0])
    for number, block in enumerate(blocks(page_named("databases"), "yaml")):
        project.write(f"sources/a/database{number}.yaml", block)
    assert len(list(project.path.glob("assets/*/*"))) > 10
    assert problems(project) == []
    project.write("assets/a/wrong.sql", "/* lakana\nmaterialise: view\n*/ SELECT 1")
    assert problems(project)


@pytest.mark.parametrize("name", ["artifacts", "backfills", "client", "python-assets", "secrets"])
def test_a_pages_python_assets_run_as_they_are_written(project, name):
    project.lock()
    project.lakana("secret", "create", "api_key", stdin="a key")
    project.write("assets/silver/daily.sql", "SELECT 1.5 AS mean_c")
    assets = list(filter(is_python_asset, blocks(page_named(name), "python")))
    assert assets
    for number, block in enumerate(assets):
        project.write(f"assets/gold/p{number}.py", block)
    if name == "client":  # Its asset names its own table.
        (project.path / "assets/gold/p0.py").unlink()
        project.write("assets/raw/events.py", assets[0])
    else:
        project.write("assets/raw/events.sql", "SELECT 200 AS amount")
    project.lakana("run")


def test_the_ci_scripts_work_as_the_account_that_the_page_creates(project):
    without_a_server, account, pull_request, merge = blocks(page_named("ci"), "sh")
    project.write("assets/gold/orders.sql", "SELECT 1 AS id")
    shell(project, without_a_server)
    project.commit()
    shell(project, "lakana env create prod && lakana run --env prod")
    Served(project)
    [token] = re.findall(r"lakana_pat_\S+", shell(project, account).out)
    project.env |= {"LAKANA_TOKEN": token, "PR": "7"}

    project.write(
        "assets/gold/orders.sql", "/* lakana\nchecks: {not_null: [id]}\n*/ SELECT NULL::INT AS id"
    )
    project.commit()
    assert "not_null_id" in shell(project, f"exec 2>&1\n{pull_request}", code=1).out
    project.write("assets/gold/orders.sql", "SELECT 2 AS id")
    project.commit()
    assert re.search(r"gold.orders +changed +1 +1\n", shell(project, pull_request).out)
    assert "ready to deploy" in (project.path / "comment.md").read_text()
    assert {each["name"] for each in project.json("env", "list")} == {"dev", "prod"}

    shell(project, merge)
    assert project.json("sql", "FROM gold.orders", "--env", "prod") == [{"id": 2}]


@pytest.mark.parametrize("name", ["jobs", "projects", "variables-and-macros"])
def test_and_its_lakana_yaml(project, name):
    project.write("lakana.yaml", "".join(blocks(page_named(name), "yaml")))
    project.write("assets/gold/t.sql", "SELECT 1 AS n")
    project.lakana("validate")


@as_each_user
def test_the_readmes_walk(project):
    (project.path / "lakana.yaml").unlink()
    [walk] = [block for block in blocks(README, "sh") if block.startswith("lakana init")]
    # The page serves until it is stopped; tests/serving/test_page.py opens it.
    printed = shell(project, walk.replace("lakana ui\n", "")).out
    assert walk.replace("lakana ui\n", "") in blocks(page_named("installation"), "sh")
    project.path /= "analytics"
    assert project.rows("SELECT station FROM gold.station_ranking")[0][0] in printed

    project.write("assets/silver/daily.sql", *blocks(README, "sql"))
    project.write("assets/gold/warmest.py", *blocks(README, "python"))
    project.lakana("run")
    assert project.rows("SELECT count(*) FROM gold.warmest") == [(6,)]


def test_the_samples_notes_for_assistants_work(project):
    (project.path / "lakana.yaml").unlink()
    project.lakana("init")
    shell(project, *blocks(project.path / "AGENTS.md", "sh"))


def test_the_clients_examples_work_on_the_sample(project):
    (project.path / "lakana.yaml").unlink()
    shell(project, "lakana init && lakana run")
    served = Served(project)
    project.write("auth.txt", f"Authorization: Bearer {served.token}\n")
    project.env["PYTHONPATH"] = str(ROOT / "sdk")

    def on_our_port(block):
        return block.replace("http://127.0.0.1:8765", served.url)

    rows = shell(project, on_our_port(blocks(page_named("http-api"), "sh")[-1])).out
    assert rows == project.lakana("sql", "FROM gold.station_ranking", "--format", "csv").out
    for page, table in [("client", "raw.targets"), ("other-engines", "raw.orders")]:
        project.write("example.py", on_our_port(blocks(page_named(page), "python")[0]))
        shell(project, f"'{sys.executable}' example.py")
        assert project.rows(f"FROM {table}")
