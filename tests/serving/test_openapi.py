"""The OpenAPI document, the replies that it describes, and the types that are generated from it."""

import contextlib
import json
import re

import pytest
from jsonschema import Draft202012Validator

import lakana
from harness import ROOT
from harness.databases import SqliteApp
from harness.live import ENDLESS
from harness.recorder import Recorder
from harness.releases import Player
from harness.served import LocalPage, Served
from lakana import types
from scripts.reply_types import GENERATORS

CONFIG = """\
repo: project
jobs:
  nightly:
    select: [gold.orders]
    schedule: {cron: "@yearly"}
  endless:
    select: [slow.endless]
"""
ORDERS = """\
/* lakana
checks:
  unique: [id]
*/
SELECT id, email FROM raw.events
"""
# Together these call every operation. tests/harness/releases.py has the steps' forms.
STEPS = """\
lakana status --verify
lakana whoami
lakana worker list
lakana load events.csv raw.events
lakana validate
lakana plan
lakana deploy
lakana run --select gold.orders
lakana runs list
lakana runs logs
lakana runs show
lakana check list
lakana check rows gold.orders.unique_id
GET {dev}/runs/-/checks/gold.orders.unique_id/rows
GET /api/v1/pulse?env=dev
GET {dev}/graph
GET {dev}/columns
GET {dev}/assets/gold.orders/builds
GET {dev}/projects/project/code?path=assets/gold/orders.sql
run = POST {dev}/runs?project=project&select=slow.endless
lakana runs cancel @run.body.id
lakana job list
job = POST {dev}/jobs/endless/runs
POST {dev}/job-runs/@job.body.id/cancel
lakana job run nightly
lakana job show nightly
lakana job pause nightly
lakana job resume nightly
lakana sql "FROM gold.orders"
POST {dev}/queries/preview {"query": "SELECT NULL AS n, 1 AS m"}
lakana sql "FROM gold.orders" --into spare.recent --mode view
lakana ns create spare.inner
lakana ns list
lakana ns delete spare.inner --yes
lakana table create spare.t --columns id:long
lakana table describe spare.t --text Spare.
lakana table list
GET {dev}/tables?_page_size=1
lakana table get spare.recent
lakana table rename spare.t spare.u
GET {dev}/tables/spare.u/dependents
lakana table delete spare.u --yes
lakana table list --deleted
lakana table undrop spare.u
lakana table prune --yes
history = lakana table history raw.events
lakana table restore raw.events --snapshot @history.0.snapshot_id
lakana table lineage gold.orders
lakana table lineage gold.orders --column id
lakana table acknowledge gold.orders
lakana table maintain raw.events
lakana table maintain --dry-run
lakana storage adopt --yes
lakana export --select gold.orders --to out/export
lakana artifact upload ml.model events.csv
lakana artifact upload ml.model events.csv
lakana artifact list
lakana artifact versions list ml.model
lakana artifact download ml.model out/model
lakana artifact versions delete ml.model 1 --yes
lakana artifact drop ml.model --yes
lakana principal create ana
lakana principal list
lakana group create analysts
lakana group add-member analysts ana
lakana group members analysts
lakana group list
grant = lakana grant create --kind NAMESPACE --ns gold --group analysts --role ANALYST
lakana grant list
filter = lakana row-filter create raw.events --group analysts --expression "id > 1"
mask = lakana column-mask create raw.events email --principal ana --expression "'***'"
lakana row-filter list gold.orders
lakana column-mask list
lakana access explain ana
lakana row-filter revoke @filter.id --yes
lakana column-mask revoke @mask.id --yes
lakana grant revoke @grant.id --yes
lakana group remove-member analysts ana
lakana group delete analysts --yes
token = lakana token issue ana laptop --expires 1d
lakana token list
lakana token revoke @token.id --yes
lakana principal deactivate ana --yes
lakana principal activate ana
lakana secret create key < one
lakana secret rotate key < two
lakana secret list
lakana source add app.db --namespace app
lakana secret revoke key --yes
lakana index add corp --url http://127.0.0.1/simple
lakana index list
lakana index show corp
lakana index remove corp --yes
lakana env create trial --from dev
lakana sql "SELECT 3 AS id, 'c' AS email" --into raw.events --mode append --env trial
lakana table diff raw.events --env trial --against-env dev --key id
lakana env promote trial dev --yes
lakana env protect trial
lakana env unprotect trial
lakana env list
lakana env delete trial --yes
copy gold.sql assets/gold/more.sql
commit
lakana repo add shop --url {project}
lakana repo list
lakana repo show shop
lakana deploy shop
lakana repo remove shop --yes
lakana deploys list
lakana deploys show
lakana deployments list
lakana deployments set-run-as --clear
lakana rollback
lakana deploys purge 2 --yes
lakana undeploy --yes
lakana audit list
fails lakana sql "SELECT nothing"
copy events.csv assets/gold/more.sql
fails lakana deploy
GET /healthz
GET /readyz
GET /session
GET /openapi.json
"""


@pytest.fixture
def recorder(project):
    server = Served(project, LAKANA_REPO_ROOTS=project.path)
    with contextlib.closing(Recorder(server)) as recorder:
        yield recorder


def document_of(server):
    return server.request("GET", "/openapi.json").json()


def check_reply(document, method, path, reply):
    """Checks the reply against its schema, and returns the route that it came from."""
    [route] = [
        (method, template)
        for template, methods in document["paths"].items()
        if method.lower() in methods and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path)
    ]
    described = document["paths"][route[1]][method.lower()]["responses"]["200"]
    if reply.status != 200:
        described = document["components"]["responses"]["error"]
    kind = reply.headers["content-type"]
    assert kind in described["content"]
    assert "lakana-next-page" not in reply.headers or "Lakana-Next-Page" in described["headers"]
    value = json.loads(reply.body.partition(b"\n")[0])
    schema = described["content"]["application/json"]["schema"]
    validator = Draft202012Validator(schema | {"components": document["components"]})
    validator.validate(value if kind == "application/json" else value["result"])
    return route


def test_every_reply_fits_its_schema(project, recorder):
    project.write("lakana.yaml", CONFIG)
    project.write("assets/gold/orders.sql", ORDERS)
    project.write("assets/slow/endless.sql", ENDLESS)
    project.write("events.csv", "id,email\n1,a\n2,b\n")
    project.write("gold.sql", "SELECT 1 AS n")
    SqliteApp(project).sql("CREATE TABLE notes (id integer PRIMARY KEY)")
    document = document_of(project.server)
    player = Player(project, {})
    steps = STEPS.replace("{dev}", "/api/v1/environments/dev")
    for step in steps.replace("{project}", str(project.path)).splitlines():
        player.play(step)

    succeeded = set()
    for method, path, reply in recorder.exchanges:
        route = check_reply(document, method, path, reply)
        if reply.status == 200:
            succeeded.add(route)
    assert {
        (method.upper(), path)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
        if "operationId" in operation
    } - succeeded == set()


def test_the_replies_to_the_page_fit_their_schemas(project):
    local = LocalPage(project)
    started = local.request("POST", "/session", local.link.partition("link=")[2])
    session = {
        "cookie": started.headers["set-cookie"].partition(";")[0],
        "lakana-session-key": started.json()["key"],
    }
    document = local.request("GET", "/openapi.json", headers=session).json()
    check_reply(document, "POST", "/session", started)
    project.write("assets/gold/one.sql", "SELECT 1 AS n")
    project.write("tests/gold/one.yaml", "- {name: two, given: {}, expect: [{n: 2}]}")
    for method, path, body in [
        ("GET", "/working-tree", None),
        ("POST", "/unit-tests", {"environment": "dev", "asset": "gold.one"}),
        ("DELETE", "/session", None),
    ]:
        reply = local.request(method, path, body, session)
        assert reply.status == 200
        check_reply(document, method, path, reply)


def test_every_operation_has_a_named_schema(project):
    document = document_of(Served(project))
    for schema in document["components"]["schemas"].values():
        Draft202012Validator.check_schema(schema)
    for path, methods in document["paths"].items():
        for operation in filter(lambda each: "operationId" in each, methods.values()):
            schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
            options = schema.get("anyOf") or [schema.get("items", schema)]
            assert all("$ref" in option for option in options), path


def test_the_generated_types_are_current(project, request):
    schemas = document_of(Served(project))["components"]["schemas"]
    for name, generate in GENERATORS.items():
        if request.config.getoption("--update"):
            (ROOT / name).write_text(generate(schemas))
        assert (ROOT / name).read_text() == generate(schemas), "`make snapshots` rewrites it"


def test_the_python_types_of_the_first_release_keep_their_names():
    names = """Artifact ArtifactFile ArtifactVersion Column Deploy DeployWithAssets DescribedColumn
        Identity Lineage LineageNode LogEntry NewDeploy Run RunSummary Table TableSummary Task
        Written"""
    assert set(names.split()) <= set(vars(types))
    assert set(types.Run.__annotations__) > {"tasks", *types.RunSummary.__annotations__}


def test_a_reply_that_lacks_a_key_gives_a_clear_error(project, recorder):
    project.lakana("table", "create", "raw.t", "--columns", "id:long")
    recorder.rewrite = lambda table: table["columns"][0].pop("type")
    assert "lacks the key `columns[0].type`" in project.lakana("table", "get", "raw.t", code=1).err

    with lakana.Client(project.server.url, project.server.token) as client:
        [column] = client.tables.get("raw.t")["columns"]
        assert column == {"name": "id", "description": None}
        with pytest.raises(lakana.errors.FailedError, match=r"lacks the key `columns\[0\].type`"):
            column["type"]
        with pytest.raises(KeyError):
            column["undeclared"]
        with pytest.raises(lakana.errors.FailedError, match="another release"):
            client.tables.create("raw.u", [("id", "long")])
        recorder.rewrite = lambda table: table.update(columns=None)
        with pytest.raises(lakana.errors.FailedError, match="wrong type at `columns`"):
            client.tables.get("raw.t")
