"""What differs on PostgreSQL: its URL, its restarts, and processes that share nothing else."""

import contextlib
import json
import threading

import pytest

from harness.certificates import make_certificate, start_with_tls
from harness.live import ENDLESS, wait_for, wait_for_tasks
from harness.relay import tcp_relay
from harness.servers import Postgres


@pytest.fixture
def url(postgres, project):
    project.env["LAKANA_DATABASE__URL"] = postgres.new_database()
    return project.env["LAKANA_DATABASE__URL"]


def test_processes_that_start_at_once_migrate_once(project, postgres, url, tmp_path):
    shared = {"LAKANA_STORAGE__ROOT": str(tmp_path / "root")}
    starts = [
        project.start(
            *["env", "list", "--output", "json"],
            env=shared | {"LAKANA_DATA_DIR": str(tmp_path / f"machine{number}")},
        )
        for number in range(6)
    ]
    outputs = [process.communicate() for process in starts]
    assert [err for _, err in outputs] == [""] * 6
    assert len({json.loads(out)[0]["id"] for out, _ in outputs}) == 1
    assert postgres.sql("SELECT count(*) FROM principals", url) == "1"


def test_another_folder_sees_the_same_tables(project, url, tmp_path):
    project.lakana("sql", "SELECT 1 AS n", "--into", "raw.t")
    project.env["LAKANA_DATA_DIR"] = str(tmp_path / "elsewhere")
    project.lakana("sql", "SELECT 2 AS n", "--into", "raw.t", "--mode", "append")
    assert project.rows("FROM raw.t ORDER BY n") == [(1,), (2,)]


def test_a_newer_database_is_refused(project, postgres, url):
    project.lakana("env", "list")
    postgres.sql("INSERT INTO migrations VALUES (999)", url)
    assert "has version 999" in project.lakana("env", "list", code=1).err


@pytest.mark.parametrize(
    ("password", "code"),
    [("wrong-hunter2", 11), ("hunter2@x", 2), ("a%zzhunter2", 2), ("a/hunter2", 2)],
)
def test_errors_never_show_the_password(project, postgres, password, code):
    project.env["LAKANA_DATABASE__URL"] = postgres.url().replace(postgres.password, password)
    error = project.lakana("env", "list", "--verbose", code=code).err
    assert "LAKANA_DATABASE__URL" in error
    assert "hunter2" not in error


def test_the_systems_authorities_vouch_for_the_server(project, tmp_path):
    with contextlib.closing(Postgres()) as postgres:
        project.env["SSL_CERT_FILE"] = str(start_with_tls(postgres))
        url = project.env["LAKANA_DATABASE__URL"] = f"{postgres.new_database()}&sslrootcert=system"
        project.lakana("env", "list")
        stranger = {"SSL_CERT_FILE": str(make_certificate(tmp_path)[0])}
        assert "verify failed" in project.lakana("env", "list", env=stranger, code=11).err
        misnamed = {"LAKANA_DATABASE__URL": url.replace("127.0.0.1", "localhost")}
        assert "does not match" in project.lakana("env", "list", env=misnamed, code=11).err


def test_a_folder_stays_with_its_database(project, url):
    project.lakana("env", "list")
    error = project.lakana("env", "list", code=8, env={"LAKANA_DATABASE__URL": ""}).err
    assert "belongs to an instance on PostgreSQL" in error


@pytest.mark.parametrize(("cut", "code", "rows"), [("after", 0, 2), ("before", 11, 1)])
def test_a_lost_reply_to_a_commit_is_settled(project, postgres, url, cut, code, rows):
    project.lakana("sql", "SELECT 1 AS n", "--into", "raw.t")
    cuts = [cut]

    def intercept(sent):
        return cuts.pop() if b"COMMIT\0" in sent and cuts else None

    with tcp_relay(postgres.port, intercept) as port:
        relayed = {"LAKANA_DATABASE__URL": url.replace(f":{postgres.port}/", f":{port}/")}
        append = ["sql", "SELECT 2 AS n", "--into", "raw.t", "--mode", "append"]
        project.lakana(*append, env=relayed, code=code)
    assert not cuts
    assert project.rows("SELECT count(*) FROM raw.t") == [(rows,)]


def test_commits_are_synced_on_a_server_that_would_not(project, postgres, url):
    project.lakana("env", "list")
    seen = "ALTER TABLE commits ADD synced TEXT DEFAULT current_setting('synchronous_commit')"
    postgres.sql(seen, url)
    lax = {"LAKANA_DATABASE__URL": f"{url}%20-csynchronous_commit%3Doff"}
    project.lakana("sql", "SELECT 1 AS n", "--into", "raw.t", env=lax)
    assert postgres.sql("SELECT synced FROM commits", url) == "on"


def test_a_run_keeps_its_lock_on_a_server_that_ends_idle_sessions(project, postgres, url, tmp_path):
    project.write("assets/gold/slow.sql", ENDLESS)
    strict = f"{url}%20-cidle_session_timeout%3D300&application_name=strict"
    run = project.start("run", env={"LAKANA_DATABASE__URL": strict})
    wait_for_tasks(project, run, {"gold.slow": "running"})
    holder = (
        "SELECT now() - state_change > '0.6 s' FROM pg_stat_activity "
        "WHERE application_name = 'strict' AND query LIKE '%pg_advisory_lock_shared%'"
    )
    wait_for(lambda: postgres.sql(holder) != "f")
    elsewhere = {"LAKANA_DATA_DIR": str(tmp_path / "elsewhere")}
    assert project.json("runs", "show", env=elsewhere)["state"] == "running"


@pytest.fixture
def own_postgres():
    """The shared one would take long to recover all that other tests wrote."""
    with contextlib.closing(Postgres()) as server:
        server.start()
        yield server


def test_pooled_connections_survive_a_restart(project, own_postgres):
    postgres = own_postgres
    project.env["LAKANA_DATABASE__URL"] = postgres.url()
    project.lakana("env", "list")
    load = project.start("load", "/dev/stdin", "raw.t", stdin=-1)
    # Past the pipe's size, so the write ends only once the command is connected and reading.
    load.stdin.write("n\n" + "1\n" * 100_000)
    load.stdin.flush()
    postgres.stop()
    restart = threading.Timer(0.5, postgres.start)
    restart.start()
    _, error = load.communicate()
    restart.join()
    assert load.returncode == 0, error
    assert project.rows("SELECT count(*) FROM raw.t") == [(100_000,)]


def test_another_programs_database_is_refused_and_left_alone(project, postgres, url):
    postgres.sql("CREATE TABLE runs (n INT)", url)
    assert "holds another program's tables" in project.lakana("env", "list", code=None).err
    assert (
        postgres.sql("SELECT count(*) FROM pg_tables WHERE schemaname = current_schema", url) == "1"
    )
