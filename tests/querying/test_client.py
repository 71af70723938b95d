"""`lakana.Client`: against a server, in a notebook, and inside a task."""

import datetime
import decimal
import os
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

import lakana
from harness import LAKANA
from harness.live import ENDLESS, wait_for
from harness.python_assets import write_asset
from harness.served import Served
from lakana import errors

FRAME = pl.DataFrame(
    {
        "id": [2**62, None],
        'a "b", c': ["", "é\n"],
        "price": pl.Series([decimal.Decimal("0.10"), None], dtype=pl.Decimal(9, 2)),
        "at": [datetime.datetime(2013, 7, 1, tzinfo=datetime.timezone.utc), None],
        "tags": [["x"], []],
    }
)


@pytest.fixture
def notebook(project, monkeypatch):
    """Returns a function that makes a Client as a process in the project would."""

    def connect(*args, **options):
        for name in set(os.environ) - set(project.env) - {"PYTEST_CURRENT_TEST"}:
            monkeypatch.delenv(name)
        for name, value in project.env.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("PATH", str(LAKANA.parent), prepend=os.pathsep)
        monkeypatch.chdir(project.path)
        return lakana.Client(*args, **options)

    return connect


@pytest.fixture(params=["embedded", "server"])
def client(request, project, notebook):
    if request.param == "server":
        Served(project)
    with notebook() as client:
        yield client


def test_tables(client, project):
    tables = client.tables
    made = tables.create("raw.t", FRAME.schema)
    types = ["long", "string", "decimal(9, 2)", "timestamptz", "list<string>"]
    assert [c["type"].replace(" ", "") for c in made["columns"]] == [
        each.replace(" ", "") for each in types
    ]
    assert tables.create("raw.arrow", FRAME.to_arrow().schema)["columns"] == made["columns"]
    assert tables.create("raw.list", made["columns"])["columns"] == made["columns"]
    assert tables.append("raw.t", FRAME)["rows"] == 2
    tables.append("raw.t", FRAME.to_arrow())
    assert tables.get("raw.t")["rows"] == 4
    tables.replace("raw.t", FRAME.lazy())
    result = client.sql("FROM raw.t ORDER BY id")
    assert result.to_polars().equals(FRAME)
    assert result.to_arrow().to_pylist() == FRAME.to_dicts()
    tables.create("raw.pairs", [("n", "long")])
    tables.append("raw.pairs", project.write("n.csv", "n\n7\n"))
    with ThreadPoolExecutor(4) as pool:
        sums = pool.map(lambda i: client.sql(f"SELECT n + {i} FROM raw.pairs"), range(4))
        assert [each.to_polars().item() for each in sums] == [7, 8, 9, 10]
    assert tables.describe("raw.t", "Text")["description"] == "Text"
    assert tables.describe("raw.t", None)["description"] is None
    tables.rename("raw.arrow", "raw.moved")
    tables.delete("raw.moved")
    tables.undrop("raw.moved")
    tables.delete("raw.moved")
    assert [table["name"] for table in tables.list("raw")] == ["raw.list", "raw.pairs", "raw.t"]

    for kind, call in {
        errors.NotFoundError: lambda: client.sql("SELECT 1", "prod"),
        errors.ConflictError: lambda: tables.create("raw.t", {"n": "long"}),
        errors.QueryError: lambda: client.sql("DROP TABLE raw.t"),
        errors.InvalidError: lambda: tables.create("raw.u", [("n", "lung")]),
        errors.UsageError: lambda: tables.append("raw.t", [1]),
    }.items():
        with pytest.raises(kind):
            call()


def test_artifacts(client, project, tmp_path):
    project.write("model/deep/é.bin", bytes(range(256)) * 5000)
    os.link(project.path / "model/deep/é.bin", project.path / "model/twin.bin")
    assert client.artifacts.upload("ml.model", "model")["kind"] == "folder"
    client.artifacts.upload("ml.model", project.write("one.txt", "one"))
    assert client.artifacts.download("ml.model", tmp_path / "new").read_text() == "one"
    old = client.artifacts.download("ml.model", tmp_path / "old", version=1)
    for name in ["deep/é.bin", "twin.bin"]:
        assert (old / name).read_bytes() == bytes(range(256)) * 5000
    with pytest.raises(errors.ConflictError):
        client.artifacts.download("ml.model", tmp_path / "new")
    project.lakana("artifact", "upload", "ml.model", "model/")
    project.lakana("artifact", "download", "ml.model", "copy")
    assert (project.path / "copy/deep/é.bin").read_bytes() == bytes(range(256)) * 5000
    client.artifacts.delete_version("ml.model", 2)
    assert [each["version"] for each in client.artifacts.versions("ml.model")] == [3, 1]
    client.artifacts.drop("ml.model")
    assert client.artifacts.list() == []


def test_deploys_and_runs(client, project):
    project.write("assets/a/one.sql", "SELECT 1 AS n")
    project.write("assets/a/two.sql", "FROM a.missing")
    with pytest.raises(errors.FailedError) as refusal:
        client.deploys.create()
    assert refusal.value.details["problems"][0]["path"] == "assets/a/two.sql"
    project.write("assets/a/two.sql", "FROM a.one")
    project.write("assets/a/bad.sql", "SELECT CAST(error('no good') AS INT) AS n")
    assert client.deploys.create()["version"] == 1
    run = client.runs.wait(client.runs.start("a.two", upstream=True))
    assert {task["asset"] for task in run["tasks"]} == {"a.one", "a.two"}
    assert "wrote 1 row" in client.runs.log(run, task="a.two")[-1]["text"]
    assert {node["name"] for node in client.tables.lineage("a.two")["nodes"]} == {"a.one", "a.two"}
    with pytest.raises(errors.FailedError, match="no good"):
        client.runs.wait(client.runs.start("a.bad"))
    project.write("assets/a/slow.sql", ENDLESS)
    slow = client.runs.start("a.slow", deploy=True)
    with pytest.raises(TimeoutError):
        client.runs.wait(slow, timeout=0)
    assert client.runs.cancel(slow)["state"] == "cancelled"
    assert client.deploys.rollback()["version"] == client.deploys.get()["version"] == 1
    assert (len(client.deploys.list()), len(client.runs.list())) == (2, 3)
    again = client.runs.wait(client.runs.start("a.one", stale=True, atomic=True))
    assert (again["tasks"], again["atomic"]) == ([], True)


def test_deploys_from_git(project, notebook, tmp_path):
    project.env["LAKANA_REPO_ROOTS"] = str(tmp_path)
    project.write("assets/gold/a.sql", "SELECT 1 AS n")
    commit = project.commit()
    project.write("assets/gold/b.sql", "SELECT 2 AS n")
    project.lakana("env", "create", "prod")
    project.lakana("repo", "add", "shop", "--url", project.path)
    with notebook(environment="prod") as client:
        tried = client.deploys.create(dry_run=True)
        assert (tried["commit"], tried["version"], tried["added"]) == (commit, None, ["gold.a"])
        assert "assets/gold/b.sql" in tried["warnings"][0]["message"]
        assert client.deploys.create(working_tree=True)["added"] == ["gold.a", "gold.b"]
        assert client.deploys.create("shop", ref="main")["removed"] == ["gold.b"]
        assert client.deploys.create(ref="main", environment="dev")["commit"] == commit
        with pytest.raises(lakana.errors.NotFoundError):
            client.deploys.create(ref="none")


def test_a_backfill_is_confirmed_by_name(client, project):
    front_matter = "/* lakana\n{materialize: incremental, incremental_key: n} */ "
    project.write("assets/a/t.sql", front_matter + "FROM range(5) t(n)")
    client.runs.wait(client.runs.start(deploy=True))
    project.write("assets/a/t.sql", front_matter + "FROM range(0) t(n)")
    refused = client.runs.wait(client.runs.start(deploy=True, period=(1, 3)), check=False)
    assert refused["tasks"][0]["error"]["needs_confirmation"]
    run = client.runs.wait(client.runs.start(period=(1, 3), allow_shrink="a.t"))
    assert run["backfill"] == {"from": "1", "to": "3", "piece": 1, "pieces": 1}
    assert client.tables.get("a.t")["rows"] == 3


def test_a_run_deploys_the_commit_outside_dev_and_clones(project, client):
    project.write("assets/gold/a.sql", "SELECT 1 AS n")
    project.commit()
    project.write("assets/gold/uncommitted.sql", "SELECT 2 AS n")
    project.lakana("env", "create", "prod")
    project.lakana("env", "create", "trial", "--from", "prod")

    def tasks(environment, **options):
        run = client.runs.start(deploy=True, environment=environment, **options)
        return len(client.runs.wait(run, environment=environment)["tasks"])

    assert [tasks(name) for name in ("dev", "prod", "trial")] == [2, 1, 2]
    assert tasks("prod", working_tree=True) == 2


def test_the_instance_is_chosen_as_by_the_command_line(project, notebook, tmp_path):
    with pytest.raises(errors.UsageError, match=r"no lakana\.yaml"):
        notebook(folder=tmp_path).whoami()
    server = Served(project, LAKANA_DATA_DIR=tmp_path / "data", LAKANA_SERVER__MAX_UPLOAD_BYTES=99)
    project.lakana("principal", "create", "ada")
    token = project.json("token", "issue", "ada", "laptop")["token"]
    with pytest.raises(errors.TooLargeError):
        notebook().tables.append("raw.t", project.write("big.csv", "n\n" + "1\n" * 5_000_000))
    project.env |= {"LAKANA_URL": "", "XDG_CONFIG_HOME": str(tmp_path / "config")}
    project.lakana("login", "--url", server.url, "--token-stdin", stdin=token)
    ada = notebook()
    assert (ada.whoami()["name"], notebook(local=True).whoami()["name"]) == ("ada", "admin")
    with pytest.raises(errors.ForbiddenError):
        ada.tables.list()
    with pytest.raises(errors.UnauthenticatedError):
        notebook(server.url, "wrong").whoami()
    with pytest.raises(errors.NoCredentialsError):
        notebook(profile="other")
    server.stop()
    with pytest.raises(errors.UnavailableError):
        ada.whoami()


def test_a_task_has_its_tokens_rights_and_no_token(project, project_at, tmp_path):
    project.lock()
    project.env["LAKANA_DATA_DIR"] = str(tmp_path / "instance")
    project.lakana("env", "create", "test")
    other = project_at(tmp_path / "other")  # So that the task's project isn't the only one.
    other.write("lakana.yaml", "repo: other\n")
    other.write("assets/other/one.sql", "SELECT 1 AS n")
    project.lakana("-C", other.path, "deploy", "--env", "test")
    project.lakana("sql", "SELECT 4 AS n", "--into", "raw.other", "--env", "test")
    project.write("assets/raw/input.sql", "SELECT 5 AS n")
    body = """
        import lakana
        client = lakana.Client()
        refused = []
        for name, call in {
            "other": lambda: client.sql("FROM raw.other"),
            "environment": lambda: client.runs.list(environment="dev"),
            "list": client.tables.list,
            "drop": lambda: client.tables.delete("raw.input"),
            "write": lambda: client.tables.replace("raw.input", t),
            "run": client.runs.start,
            "local": lambda: lakana.Client(local=True).tables.get("raw.other"),
        }.items():
            try:
                call()
            except lakana.errors.ForbiddenError:
                refused.append(name)
        assert "lakana_task_" not in str([os.environ, sys.argv, open(sys.argv[-1]).read()])
        assert client.tables.get("raw.input")["rows"] == 1
        return client.sql("FROM raw.input").to_polars().with_columns(
            refused=pl.lit(" ".join(refused)),
            run=pl.lit(client.runs.get()["state"]),
            version=pl.lit(client.deploys.get()["version"]),
        )
    """
    write_asset(project, "task", body, t="raw.input")
    project.lakana("run", "--env", "test", "--atomic")  # So the input is only staged.
    row = project.json("sql", "FROM py.task", "--env", "test")
    refused = "other environment list drop write run local"
    assert row == [{"n": 5, "refused": refused, "run": "running", "version": 1}]
    assert "lakana_task_" not in project.lakana("runs", "logs", "--env", "test").out


def test_a_tasks_query_ends_with_its_attempt(project):
    project.lock()
    asked = project.marker("asked")
    body = f"import lakana\nclient = lakana.Client()\nopen({str(asked)!r}, 'w').close()\n"
    write_asset(project, "task", body + f"client.sql({ENDLESS!r})")
    server = Served(project)
    run = project.start("run")
    wait_for(lambda: asked.exists() or run.poll() is not None)
    assert project.json("runs", "cancel")["state"] == "cancelled"
    server.stop()
    assert server.process.returncode == 0


def test_pandas_frames_keep_their_values(client):
    result = client.sql(
        "FROM (VALUES (9007199254740993, 1.10, '<b>'), (NULL, NULL, NULL)) t(n, d, s)"
    )
    frame = result.to_pandas()
    assert frame["n"][0] == 9007199254740993 and str(frame["d"][0]) == "1.10"
    client.tables.replace("raw.frame", frame.set_index("s"))
    assert client.sql("SELECT n, d, s FROM raw.frame").to_arrow() == result.to_arrow()
    assert "<td>&lt;b&gt;</td>" in result._repr_html_()
