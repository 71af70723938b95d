"""What only a server does. The plain-text cases play every command against one."""

import contextlib
import io
import json
import os
import signal
import socket
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.certificates import make_certificate
from harness.live import (
    ENDLESS,
    engines,
    finish,
    read_until,
    wait_for,
    wait_for_tasks,
    wait_until_gone,
)
from harness.python_assets import write_asset
from harness.served import Served

DEV = "/api/v1/environments/dev"
NO_SERVER = {"LAKANA_URL": "", "LAKANA_TOKEN": ""}


def tar_of(*entries, **options):
    """Each entry is a TarInfo, or a name and its text."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", **options) as tar:
        for entry in entries:
            if isinstance(entry, tarfile.TarInfo):
                tar.addfile(entry)
                continue
            info = tarfile.TarInfo(entry[0])
            info.size = len(entry[1].encode())
            tar.addfile(info, io.BytesIO(entry[1].encode()))
    return archive.getvalue()


def test_every_operation_needs_a_token(project):
    server = Served(project)
    for page in ["/healthz", "/readyz"]:
        assert server.request("GET", page, token="").json() == {"status": "ok"}
    paths = server.request("GET", "/openapi.json", token="").json()["paths"]
    paths = {path: methods for path, methods in paths.items() if path.startswith("/api/")}
    routes = [(method.upper(), path) for path in paths for method in paths[path]]
    assert ("POST", "/api/v1/environments/{environment}/runs") in routes
    for method, path in [*routes, ("GET", "/api/v1/nothing"), ("POST", "/metrics")]:
        for token in ["", server.token[:-1]]:
            reply = server.request(method, path, token=token)
            assert (reply.status, reply.headers["www-authenticate"]) == (401, "Bearer"), path
    assert server.request("GET", "/api/v1/nothing").status == 404
    assert server.request("GET", "/api/v1/whoami").json()["name"] == "admin"
    assert server.metric('lakana_requests_total{operation="principals.whoami",status="200"}') == 1
    assert server.metric("process_resident_memory_bytes") > 1e6


def test_the_first_token_is_written_once(project):
    server = Served(project)
    file = server.folder / "admin-token"
    assert file.stat().st_mode & 0o777 == 0o600
    file.unlink()
    server.restart()
    assert not file.exists()
    status = project.json("status")
    assert (status["kind"], status["url"]) == ("server", server.url)
    taken = project.lakana("server", "start", "--port", server.url.rpartition(":")[2], code=7)
    assert "Address already in use" in taken.err
    project.lakana("token", "revoke", "--yes", project.json("token", "list")[0]["id"])
    assert "revoked" in project.lakana("whoami", code=4).err


def test_profiles_choose_the_instance(project, tmp_path):
    server = Served(project)
    project.env |= NO_SERVER | {"XDG_CONFIG_HOME": str(tmp_path / "config")}
    config = tmp_path / "config/lakana/config.toml"
    login = ["login", "--url", server.url + "/", "--token-stdin"]

    def kind(*args, **env):
        return project.json("status", *args, env=env)["kind"]

    project.lakana(*login, stdin="wrong", code=4)
    project.lakana(*login, stdin="\n", code=3)
    assert not config.exists()
    project.lakana(*login, "--profile", "the team", stdin=f"\ufeff{server.token}\r\n")
    assert config.stat().st_mode & 0o777 == 0o600
    assert kind() == "embedded"
    assert kind("--profile", "the team") == kind(LAKANA_PROFILE="the team") == "server"
    project.lakana(*login, stdin=server.token)
    assert (kind(), kind("--local")) == ("server", "embedded")
    project.lakana("whoami", env={"LAKANA_URL": server.url}, code=3)
    project.lakana("whoami", env={"LAKANA_URL": server.url, "LAKANA_TOKEN": "wrong"}, code=4)
    config.chmod(0o644)
    assert "chmod 600" in project.lakana("whoami", code=3).err
    config.chmod(0o600)
    project.lakana("logout")
    assert kind() == "embedded"
    server.stop()
    assert server.url in project.lakana("whoami", "--profile", "the team", code=11).err
    project.lakana("logout", "--profile", "the team")
    assert server.token not in config.read_text()


def test_tls(project, tmp_path):
    certificate, key = make_certificate(tmp_path)
    half = {"LAKANA_SERVER__TLS_CERTIFICATE": str(certificate)}
    assert "TLS_KEY" in project.lakana("server", "start", "--port", 0, env=half, code=2).err
    server = Served(project, **half, LAKANA_SERVER__TLS_KEY=key)
    assert server.url.startswith("https://")
    assert "certificate" in project.lakana("whoami", code=11).err
    assert project.json("whoami", env={"SSL_CERT_FILE": str(certificate)})["name"] == "admin"


def test_lists_are_paged_while_they_change(project):
    server = Served(project)
    for name in "bcdef":
        server.request("POST", f"{DEV}/namespaces", {"name": name})
    first = server.request("GET", f"{DEV}/namespaces?_page_size=2")
    server.request("POST", f"{DEV}/namespaces", {"name": "a"})
    rest = server.request("GET", f"{DEV}/namespaces?_page={first.headers['lakana-next-page']}")
    assert [each["name"] for each in first.json() + rest.json()] == list("bcdef")
    assert "lakana-next-page" not in rest.headers


def test_a_page_of_tables_follows_one_that_is_gone(project):
    server = Served(project)
    for name in ["raw.B", "raw.a", "raw.c", "raw.d", "zoo.e"]:
        server.request("POST", f"{DEV}/tables", {"name": name, "columns": "n:long"})
    path = f"{DEV}/tables?namespace=raw&_page_size=2"
    first = server.request("GET", path)
    server.request("DELETE", f"{DEV}/tables/raw.B")
    rest = server.request("GET", f"{path}&_page={first.headers['lakana-next-page']}")
    names = [table["name"] for table in first.json() + rest.json()]
    assert names == ["raw.a", "raw.B", "raw.c", "raw.d"]
    assert "lakana-next-page" not in rest.headers
    assert server.request("GET", f"{path}&_page=x").status == 400


def test_growing_lists_are_read_a_page_at_a_time(project):
    server = Served(project)

    def run(n):
        project.write("assets/gold/a.sql", f"SELECT {n} AS n")
        project.lakana("run")

    for n in range(5):
        run(n)
    lists = [f"{DEV}/runs?limit=4", f"{DEV}/projects/project/deploys?", "/api/v1/audit?limit=9"]
    wholes = [server.request("GET", path).json() for path in lists]
    firsts = [server.request("GET", f"{path}&_page_size=2") for path in lists]
    assert [len(whole) for whole in wholes] == [4, 5, 9]
    run(5)
    for path, whole, page in zip(lists, wholes, firsts, strict=True):
        items = page.json()
        while token := page.headers["lakana-next-page"]:
            page = server.request("GET", f"{path}&_page_size=2&_page={token}")
            assert 1 <= len(page.json()) <= 2
            items += page.json()
        assert items == whole
        assert server.request("GET", f"{path}&_page=x").status == 400


def test_an_upload_is_refused_before_it_is_read(project):
    server = Served(project)
    project.lakana("principal", "create", "ana")
    token = project.json("token", "issue", "ana", "test")["token"]
    # The body is never sent.
    headers = {"content-length": "1000000", "content-type": "application/x-tar"}
    for path in ["deploys", "deploys?_as=admin", "runs?project=p", "validations"]:
        assert server.request("POST", f"{DEV}/{path}", None, headers, token).status == 403
    assert server.request("POST", f"{DEV}/deploys?_as=ana", None, headers).status == 403
    assert len(project.json("audit", "list", "--action", "access.denied")) == 5
    project.write("seeds/raw/big.csv", "n\n" + "1234567\n" * 2_000_000)
    assert "DEPLOY" in project.lakana("deploy", env={"LAKANA_TOKEN": token}, code=5).err


def test_limits_refuse_clearly(project):
    server = Served(
        project,
        LAKANA_SERVER__MAX_BODY_BYTES=1000,
        LAKANA_SERVER__MAX_UPLOAD_BYTES=2000,
        LAKANA_QUERY_LIMITS__MAX_RESULT_ROWS=10,
    )
    assert "MAX_BODY_BYTES" in project.lakana("sql", "SELECT 1" + " " * 1000, code=10).err
    rows = "n\n" + "1\n" * 1000
    project.write("big.csv", rows)
    for file in ["big.csv", "-"]:  # A pipe's length isn't known ahead.
        refused = project.lakana("load", file, "raw.t", stdin=rows, code=10)
        assert "MAX_UPLOAD_BYTES" in refused.err
    assert len(project.rows("FROM range(10)")) == 10
    too_many = project.lakana("sql", "FROM range(11)", "--format", "csv", code=10)
    assert (too_many.out, "MAX_RESULT_ROWS" in too_many.err) == ("", True)
    assert server.request("GET", "/healthz", headers={"x": "x" * 66_000}).status == 431
    for body in [b"{", b"[1]", b'{"name": 1}', b'{"nme": "a"}', b'{"name":' + b"[" * 900]:
        assert server.request("POST", f"{DEV}/namespaces", body).status == 400
    assert project.json("table", "list") == []


def test_connections_are_limited_and_idle_ones_closed(project):
    server = Served(project, LAKANA_SERVER__MAX_CONNECTIONS=1)
    with contextlib.closing(server.connect()) as held:
        held.request("GET", "/healthz")
        held.getresponse().read()
        assert "MAX_CONNECTIONS" in project.lakana("whoami", code=11).err
    wait_for(lambda: server.request("GET", "/healthz").status == 200)
    server.settings = {
        "LAKANA_SERVER__IDLE_TIMEOUT_SECONDS": "1",
        "LAKANA_QUERY_LIMITS__TIMEOUT_SECONDS": "3",
    }
    server.restart()
    with socket.create_connection(("127.0.0.1", server.connect().port), timeout=60) as idle:
        # Waiting for a query is not idle.
        assert "TIMEOUT_SECONDS" in project.lakana("sql", ENDLESS, code=9).err
        assert idle.recv(1) == b""


def test_a_query_ends_with_its_client_and_a_crash_spares_the_server(project):
    server = Served(project, LAKANA_SERVER__MAX_QUERIES=1)
    client = project.start("sql", ENDLESS)
    wait_for(lambda: server.metric("lakana_active_queries") == 1)
    assert "MAX_QUERIES" in project.lakana("sql", "SELECT 1", code=11).err
    project.lakana("table", "list")
    client.kill()
    wait_for(lambda: server.metric("lakana_active_queries") == 0)
    assert project.rows("SELECT 1") == [(1,)]
    [engine] = engines(server.process)
    os.kill(engine, signal.SIGSEGV)
    wait_until_gone([engine])
    assert project.rows("SELECT 2") == [(2,)]


def test_a_run_outlives_its_client_and_the_server_but_not_ctrl_c(project):
    project.write("assets/a/slow.sql", ENDLESS)
    server = Served(project, LAKANA_RUN__DRAIN_GRACE_SECONDS=0)

    def start():
        client = project.start("run")
        wait_for_tasks(project, client, {"a.slow": "running"})
        return client

    for ending in [signal.SIGKILL, signal.SIGHUP]:
        client = start()
        client.send_signal(ending)
        finish(client, -ending)
        assert "still active" in project.lakana("runs", "resume", code=7).err
        assert project.json("runs", "cancel")["state"] == "cancelled"
    client = start()
    client.send_signal(signal.SIGINT)
    finish(client, 130)
    wait_for(lambda: project.json("runs", "show")["state"] == "cancelled")

    client = start()
    reader = project.start("runs", "logs", "--follow")
    read_until(reader.stdout, "attempt 1 started")
    server.stop()
    for waiting in [client, reader]:
        read_until(waiting.stderr, "Waiting for the server")
    reader.send_signal(signal.SIGINT)
    reader.wait()
    server.start(server.url.rpartition(":")[2])
    assert project.json("runs", "cancel")["state"] == "cancelled"
    assert "1 cancelled" in finish(client, 1)[1]


def test_clients_write_side_by_side(project):
    server = Served(project)
    project.lakana("table", "create", "raw.t", "--columns", "n:long")

    def append(n):
        path = f"{DEV}/tables/raw.t/load?file=t.csv&mode=append"
        return server.request("POST", path, f"n\n{n}\n".encode()).status

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(append, range(12))) == [200] * 12
    plain = server.request(
        "POST", f"{DEV}/queries/export", {"query": "FROM raw.t ORDER BY n", "format": "csv"}
    )
    assert plain.body.decode().split() == ["n", *map(str, range(12))]


def test_an_upload_is_unpacked_only_inside_its_folder(project, tmp_path):
    server = Served(project)
    config = ("p/lakana.yaml", "repo: other\n")

    def special(kind):
        info = tarfile.TarInfo("p/assets")
        info.type, info.linkname = kind, str(tmp_path)
        return info

    refusals = [
        (tar_of(config, ("p/../../../../../../outside", "x")), "lies outside"),
        (tar_of(config, (f"{tmp_path}/outside", "x")), "lies outside"),
        (tar_of(config, special(tarfile.SYMTYPE), ("p/assets/outside", "x")), "is a link"),
        (tar_of(config, special(tarfile.LNKTYPE)), "is a link"),
        (tar_of(config, special(tarfile.FIFOTYPE)), "special file"),
        (tar_of(config, config), "twice"),
        (tar_of(config, ("p/lakana.yaml/x", "x")), "also a file"),
        (tar_of(config, ("q/x", "x")), "at its top"),
        (tar_of(("p/x", "x")), "no lakana.yaml"),
        (tar_of(config)[:700], "cut short"),
        (b"x" * 1024, "not a tar file"),
        (b"", "lacks a project"),
    ]
    for archive, why in refusals:
        reply = server.request("POST", f"{DEV}/deploys", archive)
        assert (reply.status, why in reply.message()) == (400, True), reply.body
    assert not list(tmp_path.rglob("outside"))
    name = "é" * 60
    for form in [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT]:
        archive = tar_of(config, (f"./p/assets/a/{name}.sql", "SELECT 1 AS n"), format=form)
        [asset] = server.request("POST", f"{DEV}/validations", archive).json()["assets"]
        assert asset["name"] == f"a.{name}"


def test_a_deploy_takes_the_same_files_as_an_embedded_one(project):
    project.write(".gitignore", "*.txt\n.lakanaignore\n")
    project.write(".lakanaignore", "!kept.txt\n")
    for name in ["kept.txt", "private.txt", ".env", "long/" * 30 + "e\u0301.md"]:
        project.write(name, "x")
    project.write("assets/a/t.sql", "SELECT 1 AS n")
    project.write("id_rsa", "x")
    project.lock()
    project.write("assets/a/p.py", "from lakana import asset\n@asset()\ndef p(): ...\n")
    embedded = project.json("deploy")
    Served(project)
    again = project.json("deploy")
    assert (again["created"], again["warnings"]) == (False, embedded["warnings"])
    assert len(again["warnings"]) == 1


@pytest.mark.parametrize("is_team", [False, True], ids=["personal", "team"])
def test_what_sources_and_tasks_may_read(project, tmp_path, is_team):
    for folder in ["open", "closed"]:
        file = project.write(f"../{folder}/t.csv", "n\n1\n").resolve()
        project.write(f"sources/raw/{folder}.yaml", f"path: {json.dumps(str(file))}\n")
    project.lock()
    write_asset(project, "reader", f"return pl.read_csv({str(file)!r})", "retries=0")
    team = {"LAKANA_DATA_DIR": tmp_path / "data", "LAKANA_SOURCES__ROOTS": tmp_path / "open"}
    server = Served(project, **(team if is_team else {}))
    assert server.started["mode"] == ("team" if is_team else "personal")
    tasks = project.json("run", code=int(is_team))["tasks"]
    failed = {task["asset"] for task in tasks if task["state"] != "succeeded"}
    assert failed == ({"raw.closed", "py.reader"} if is_team else set())
