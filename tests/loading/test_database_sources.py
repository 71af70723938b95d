"""Sources that read PostgreSQL, MariaDB and SQLite, against the real servers."""

import contextlib
import json
import random
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.certificates import make_certificate, start_with_tls
from harness.databases import MariaDbApp, PostgresApp, SqliteApp
from harness.live import finish, wait_for
from harness.served import Served
from harness.servers import MariaDb, Postgres

CURSOR = "table: t\nmaterialize: incremental\nincremental_key: seen\n"
MIRROR = CURSOR + "unique_key: [id]\non_missing: delete\n"


def open_app(kind, project, request):
    if kind == "sqlite":
        return SqliteApp(project)
    app = PostgresApp if kind == "postgres" else MariaDbApp
    return app(project, request.getfixturevalue(kind))


@pytest.fixture(params=["postgres", "mariadb", "sqlite"])
def app(request, project):
    return open_app(request.param, project, request)


@pytest.fixture(params=["postgres", "mariadb"])
def remote(request, project):
    return open_app(request.param, project, request)


def make_table(app, *rows):
    app.sql(f"CREATE TABLE t (id int PRIMARY KEY, v varchar(20), seen {app.time_type})")
    insert(app, *rows)


def insert(app, *rows):
    """Each row's time is one of 1 March 2024, or None."""
    for number, value, time in rows:
        seen = f"'2024-03-01 {time}:00'" if time else "NULL"
        app.sql(f"INSERT INTO t VALUES ({number}, '{value}', {seen})")


def run(project, *options):
    """Returns the log of the first task."""
    project.lakana("run", *options)
    return project.lakana("runs", "logs").out


def values(project):
    return project.rows("SELECT id, v FROM raw.t ORDER BY ALL")


def test_a_cursor_reads_only_recent_rows_and_finds_deleted_keys(project, app):
    make_table(app, (1, "a", "08:00"), (2, "b", "12:00"), (3, "c", "12:00"))
    app.sql("INSERT INTO t VALUES (8, 'old', '2020-01-01'), (9, 'old', '2020-01-01')")
    app.source(MIRROR)
    assert "read 5 rows" in run(project)
    insert(app, (4, "tied", "12:00"), (5, "late", "11:10"), (6, "undated", None))
    app.sql("UPDATE t SET v = 'A', seen = '2024-03-01 13:00:00' WHERE id = 1")
    app.sql("DELETE FROM t WHERE id IN (2, 9)")
    log = run(project)
    assert "read 5 rows" in log
    assert "added 3 rows, changed 1 row, deleted 2 rows" in log
    expected = [(1, "A"), (3, "c"), (4, "tied"), (5, "late"), (6, "undated"), (8, "old")]
    assert values(project) == expected
    assert project.iceberg("raw.t").scan().to_arrow().num_rows == 6

    snapshots = project.json("table", "history", "raw.t")
    assert "no new or changed rows" in run(project)
    assert project.json("table", "history", "raw.t") == snapshots
    app.sql("INSERT INTO t VALUES (7, 'too late', '2021-01-01')")
    assert "lacks 1 row that came later than `lookback`" in run(project)
    app.sql("DELETE FROM t")
    assert "would delete every key" in project.lakana("run", code=1).err
    assert values(project) == expected


def test_without_a_key_tied_and_late_rows_are_appended_once(project, app):
    make_table(app, (1, "a", "11:30"), (2, "b", "12:00"))
    app.source(CURSOR)
    run(project)
    insert(app, (3, "tied", "12:00"), (4, "late", "11:10"), (5, "undated", None))
    app.sql("DELETE FROM t WHERE id = 1")
    assert "skipped 1 new row whose `seen` is NULL" in run(project)
    assert "no new rows" in run(project)
    assert values(project) == [(1, "a"), (2, "b"), (3, "tied"), (4, "late")]


def test_a_date_in_the_future_hides_no_change(project, app):
    make_table(app, (1, "a", "12:00"))
    app.sql("INSERT INTO t VALUES (2, 'b', '2999-01-01')")
    app.source(MIRROR)
    run(project)
    app.sql("UPDATE t SET v = 'x', seen = '2024-03-02'")
    assert "lies in the future" in run(project)
    assert values(project) == [(1, "x"), (2, "x")]
    assert "lies in the future" not in run(project)


@pytest.mark.parametrize("keys", [CURSOR, MIRROR], ids=["append", "merge"])
def test_a_backfill_reads_a_period_again(project, app, keys):
    make_table(app, (1, "a", "12:00"))
    app.sql("INSERT INTO t VALUES (2, 'b', '2023-05-05'), (3, 'c', '2023-06-01')")
    app.source(keys)
    run(project)
    app.sql("UPDATE t SET v = 'x'")
    run(project, "--from", "2023-05-01", "--to", "2023-06-01")
    assert values(project) == [(1, "a"), (2, "x"), (3, "c")]


def test_every_materialization_follows_random_changes(project, app):
    choose, model, ever, versions = random.Random(7), {}, {}, 0
    app.sql("CREATE TABLE t (id int PRIMARY KEY, v int, seen bigint)")
    keyed = "table: t\nunique_key: [id]\n"
    app.source("query: SELECT id, v FROM t -- A comment.\n", "whole")
    app.source(keyed + "materialize: merge\n", "kept")
    app.source(keyed + "materialize: merge\non_missing: delete\n", "merged")
    app.source(keyed + "materialize: history\non_missing: delete\nignore_changes: seen\n", "past")
    app.source(MIRROR + "partition_by: ['bucket(2, id)']\n", "recent")
    for turn in range(4):
        for key in choose.sample(range(30), 12):
            app.sql(f"DELETE FROM t WHERE id = {key}")
            before = model.pop(key, None)
            if choose.random() < 0.7:
                ever[key] = model[key] = choose.randrange(3)
                versions += before != model[key]
                seen = turn * 5000 - choose.randrange(900)
                app.sql(f"INSERT INTO t VALUES ({key}, {model[key]}, {seen})")
        project.lakana("run")
        for table in ["whole", "merged", "recent", "past WHERE valid_to IS NULL"]:
            assert project.rows(f"SELECT id, v FROM raw.{table} ORDER BY 1") == sorted(
                model.items()
            )
        assert project.rows("SELECT id, v FROM raw.kept ORDER BY 1") == sorted(ever.items())
        assert project.rows("SELECT count(*) FROM raw.past") == [(versions,)]


def test_added_sources_validate_without_a_connection_and_run(project, app):
    make_table(app, (1, "a", "12:00"))
    app.sql("CREATE VIEW names AS SELECT v FROM t; CREATE TABLE unwanted (n int)")
    where = "app.db" if isinstance(app, SqliteApp) else "shop"
    added = project.json("source", "add", where, "--tables", "t", "--tables", "na*")
    assert added["written"] == ["sources/raw/names.yaml", "sources/raw/t.yaml"]
    assert "unique_key: [id]" in (project.path / "sources/raw/t.yaml").read_text()
    assert project.json("source", "add", where, "--tables", "t")["written"] == []

    project.write("assets/gold/a.sql", "SELECT id + 1 AS n, year(seen) AS y, w FROM raw.t")
    elsewhere = {"LAKANA_DATA_DIR": str(project.path.parent / "no-secrets")}
    assert '"w"' in project.lakana("validate", code=1, env=elsewhere).err
    project.write("assets/gold/a.sql", "SELECT id + 1 AS n, year(seen) AS y FROM raw.t")
    assert project.json("validate", env=elsewhere)["unchecked"] == []
    app.sql("ALTER TABLE t ADD COLUMN private int")
    project.lakana("run", "--select", "raw.t", "--select", "gold.a")
    assert project.rows("FROM gold.a") == [(2, 2024)]
    assert list(project.records("FROM raw.t")[0]) == ["id", "v", "seen"]
    tasks = project.json("run", "--stale", "--select", "raw.t", "--select", "gold.a")["tasks"]
    assert {task["asset"]: task["state"] for task in tasks} == {
        "raw.t": "succeeded",
        "gold.a": "fresh",
    }


def test_columns_change_only_as_the_source_allows(project, postgres):
    app = PostgresApp(project, postgres)
    make_table(app, (1, "a", "08:00"), (2, "b", "12:00"))
    app.source(MIRROR)
    run(project)
    app.sql("ALTER TABLE t RENAME v TO w; ALTER TABLE t ALTER id TYPE bigint, ADD n int DEFAULT 5")
    assert "renamed_columns" in project.lakana("run", code=1).err
    app.source(MIRROR + "evolve_schema: true\nrenamed_columns: {w: v}\n")
    run(project)
    assert project.rows("SELECT id, w, n FROM raw.t ORDER BY 1") == [(1, "a", 5), (2, "b", 5)]


def test_a_clone_reads_on_and_is_promoted(project, postgres):
    app = PostgresApp(project, postgres)
    make_table(app, (1, "a", "08:00"), (2, "b", "12:00"))
    app.source(MIRROR + "checks:\n  not_null: [v]\n")
    run(project)
    project.lakana("env", "create", "trial", "--from", "dev")
    insert(app, (3, "c", "13:00"))
    project.lakana("run", "--env", "trial")
    assert len(values(project)) == 2
    project.lakana("env", "promote", "trial", "dev", "--yes")
    assert len(values(project)) == 3
    app.sql("UPDATE t SET v = NULL WHERE id = 3")
    project.lakana("run", code=1)
    assert values(project)[2] == (3, "c")


def test_odd_names_stay_names(project, postgres):
    app = PostgresApp(project, postgres)
    app.sql(
        """CREATE SCHEMA "a.b";
        CREATE TABLE "a.b"."Order"" x" ("k: 1" int PRIMARY KEY, "é';--" text);
        INSERT INTO "a.b"."Order"" x" VALUES (1, 'v')"""
    )
    project.lakana("source", "add", "shop")
    project.lakana("run")
    assert project.records("FROM raw.Order__x") == [{"k: 1": 1, "é';--": "v"}]


def test_comments_become_descriptions(project, remote):
    if isinstance(remote, PostgresApp):
        remote.sql("""CREATE TABLE t (a int, b int); COMMENT ON COLUMN t.a IS 'No. #1: "é"'""")
    else:
        remote.sql("""CREATE TABLE t (a int COMMENT 'No. #1: "é"', b int)""")
    remote.source("table: t\ncolumns: {b: Our own words.}\n")
    project.lakana("source", "add", "shop", "--namespace", "added")
    project.lakana("run")
    for table, second in [("raw.t", "Our own words."), ("added.t", "")]:
        columns = project.json("table", "get", table)["columns"]
        assert [column["description"] or "" for column in columns] == ['No. #1: "é"', second]
    assert project.iceberg("raw.t").schema().fields[0].doc == 'No. #1: "é"'


def test_a_query_can_only_read(project, app):
    make_table(app, (1, "a", "12:00"))
    for query in [
        "DELETE FROM t",
        "SELECT 1; DELETE FROM t",
        "SELECT 1) x; DELETE FROM t; (FROM t",
    ]:
        app.source(f"query: {query}\n")
        project.lakana("run", code=1)
    app.source("query: SELECT id, v FROM t;\n")
    run(project)
    assert values(project) == [(1, "a")]


def test_a_function_that_writes_is_refused(project, remote):
    remote.sql("CREATE SEQUENCE s")
    name = "'s'" if isinstance(remote, PostgresApp) else "s"
    remote.source(f"query: SELECT nextval({name}) AS n\n")
    assert "read-only" in project.lakana("run", code=1).err.lower().replace(
        "read only", "read-only"
    )


def test_keys_and_rows_come_from_one_snapshot(project, postgres):
    app = PostgresApp(project, postgres)
    make_table(app, (1, "a", "12:00"), (2, "b", "12:00"))
    app.sql("CREATE VIEW gated AS SELECT * FROM t WHERE pg_advisory_xact_lock_shared(1)::text = ''")
    app.source(MIRROR.replace("table: t", "table: gated"))
    run(project)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(app.sql, "SELECT pg_advisory_lock(1), pg_sleep(600)")
        [holding] = wait_for(lambda: app.sessions("pg_sleep"))
        try:
            process = project.start("run")
            wait_for(lambda: app.sessions("COPY"))
            app.sql("UPDATE t SET id = 3 WHERE id = 2")
        finally:
            app.end_session(holding)
    finish(process)
    assert values(project) == [(1, "a"), (2, "b")]
    run(project)
    assert values(project) == [(1, "a"), (3, "b")]


def test_a_live_sqlite_file_gives_its_committed_rows_and_is_not_deployed(project):
    app = SqliteApp(project)
    make_table(app, (1, "a", "12:00"))
    app.source("table: t\n")
    with app.connect() as writer:
        writer.execute("INSERT INTO t VALUES (2, 'in the log', NULL)")
        writer.commit()
        writer.execute("INSERT INTO t VALUES (3, 'not committed', NULL)")
        run(project)
        assert values(project) == [(1, "a"), (2, "in the log")]
        writer.commit()
        assert not project.json("deploy")["created"]


def test_a_timeout_stops_the_read(project, app):
    make_table(app)
    app.source(f"query: {app.endless}\ntimeout: 1s\n")
    assert project.json("run", code=1)["tasks"][0]["error"]["type"] == "timeout"
    if not isinstance(app, SqliteApp):
        wait_for(lambda: not app.sessions("slept"))


def test_an_interrupt_stops_the_databases_query(project, remote):
    remote.source(f"query: {remote.endless}\n")
    process = project.start("run")
    wait_for(lambda: remote.sessions("slept"))
    process.send_signal(signal.SIGINT)
    finish(process, 130)
    wait_for(lambda: not remote.sessions("slept"))


def test_a_broken_connection_publishes_nothing_and_is_retried(project, remote):
    is_postgres = isinstance(remote, PostgresApp)
    numbers = "generate_series(1, 50000) seq" if is_postgres else "seq_1_to_50000"
    sleep = "length(pg_sleep(seconds)::text)" if is_postgres else "sleep(seconds)"
    remote.sql("CREATE TABLE pause (seconds int); INSERT INTO pause VALUES (600)")
    late = f"CASE WHEN seq = 49000 THEN (SELECT {sleep} FROM pause WHERE seq > 0) END"
    query = f"query: SELECT seq, {late} AS slept FROM {numbers}\n"
    for retries, code in [(0, 1), (1, 0)]:
        remote.source(f"{query}retries: {retries}\nretry_delay: 0\n")
        process = project.start("run", "--output", "json")
        [session] = wait_for(lambda: remote.sessions("AS source"))
        remote.sql(f"UPDATE pause SET seconds = {0 if retries else 600}")
        remote.end_session(session)
        [task] = json.loads(finish(process, code)[0])["tasks"]
        if not retries:
            assert task["error"]["type"] == "transient"
            project.lakana("table", "get", "raw.t", code=6)
            wait_for(lambda: not remote.sessions("AS source"))
    assert project.rows("SELECT count(DISTINCT seq), count(*) FROM raw.t") == [(50000, 50000)]
    assert "attempt 2" in project.lakana("runs", "logs").out


def test_the_password_appears_nowhere(project, remote):
    password, shown = remote.server.password, []
    remote.source("table: missing\n")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = str(remote.server.port)
        mute = remote.url.replace(port, str(silent.getsockname()[1])) + "?connect_timeout=1"
        for url, said in [
            (remote.url, "missing"),
            (remote.url.replace(password, password + "x"), "can't connect"),
            (remote.url.replace(password, password + "/x"), "isn't a database's URL"),
            (remote.url.replace(password, password + "%x"), "isn't a database's URL"),
            (remote.url.replace("@127.0.0.1:" + port, ""), "isn't a database's URL"),
            (remote.url + "?colour=red", "colour"),
            (mute, "doesn't answer"),
        ]:
            remote.store_url(url)
            shown += [project.lakana("run", "--verbose", code=1).err]
            assert said in shown[-1]
    shown += [project.lakana("source", "add", remote.url, code=2).err]
    assert password not in "".join(shown)
    for file in project.path.rglob("*"):
        assert not file.is_file() or password.encode() not in file.read_bytes(), file
    project.write("sources/raw/t.yaml", f"connection: {remote.url}\ntable: t\n")
    assert password not in project.lakana("validate", code=1).err


def test_a_team_server_reaches_only_the_listed_hosts(project, remote, tmp_path):
    make_table(remote, (1, "a", "12:00"))
    remote.source("table: t\nretries: 0\n")
    ambient = {"PGPASSWORD": remote.server.password, "MYSQL_PWD": remote.server.password}
    server = Served(project, LAKANA_DATA_DIR=tmp_path / "instance", **ambient)
    remote.store_url()
    for hosts in ["", "127.0.0.1:1"]:
        server.settings["LAKANA_SOURCES__HOSTS"] = hosts
        server.restart()
        assert "LAKANA_SOURCES__HOSTS" in project.lakana("run", code=1).err
        assert "may not connect" in project.lakana("source", "add", "shop", code=5).err
    server.settings["LAKANA_SOURCES__HOSTS"] += f", 127.0.0.1:{remote.server.port}"
    server.restart()
    project.lakana("run", "--atomic")
    assert values(project) == [(1, "a")]
    assert project.json("source", "add", "shop", "--namespace", "b")["written"]
    (project.path / "sources/b/t.yaml").unlink()

    remote.store_url(remote.url + "?hostaddr=127.0.0.1")
    assert "can't have the option `hostaddr`" in project.lakana("run", code=1).err
    remote.store_url(remote.url.replace(":" + remote.server.password, ""))
    assert "can't connect" in project.lakana("run", code=1).err


def test_a_run_needs_the_right_to_use_the_secret(project, postgres):
    app = PostgresApp(project, postgres)
    make_table(app)
    app.source("table: t\n")
    project.lakana("deploy")
    project.lakana("principal", "create", "bot", "--type", "service-account")
    grant = ["grant", "create", "--kind", "INSTANCE", "--principal", "bot"]
    project.lakana(*grant, "--role", "DATA_ENGINEER")
    project.lakana("deployments", "set-run-as", "--principal", "bot")
    assert "USE_SECRET" in project.lakana("run", code=1).err
    project.lakana(*grant, "--action", "USE_SECRET")
    project.lakana("run")


def test_an_instances_own_database_is_never_read(project, postgres, tmp_path):
    app = PostgresApp(project, postgres)
    [own] = (project.path / ".lakana").glob("*.db")
    project.write("sources/raw/t.yaml", f"path: {own}\ntable: tokens\n")
    assert "Lakana's own files" in project.lakana("run", code=1).err

    project.env |= {"LAKANA_DATABASE__URL": app.url, "LAKANA_DATA_DIR": str(tmp_path / "other")}
    project.env["LAKANA_STORAGE__ROOT"] = str(tmp_path / "storage")
    project.env["LAKANA_SECRETS__MASTER_KEY"] = "ab" * 32
    app.store_url()
    app.source("table: tokens\n")
    assert "metadata of a Lakana instance" in project.lakana("run", code=1).err
    assert "metadata of a Lakana instance" in project.lakana("source", "add", "shop", code=5).err


@pytest.mark.parametrize("kind", [Postgres, MariaDb])
def test_a_certificate_is_verified_when_the_url_asks(project, kind, tmp_path):
    with contextlib.closing(kind()) as server:
        if kind is Postgres:
            certificate = start_with_tls(server)
            app, option = PostgresApp(project, server), "sslmode=verify-full&sslrootcert"
        else:
            certificate, key = make_certificate(server.folder)
            server.start(f"--ssl-cert={certificate}", f"--ssl-key={key}")
            app, option = MariaDbApp(project, server), "ssl-ca"
        app.source("query: SELECT 1 AS n\n")
        project.lakana("run")
        app.store_url(f"{app.url}?{option}={make_certificate(tmp_path)[0]}")
        assert "certificate" in project.lakana("run", code=1).err
        app.store_url(f"{app.url}?{option}={certificate}")
        project.lakana("run")


def test_required_tls_is_not_waived(project, remote):
    remote.source("query: SELECT 1 AS n\n")
    option = "sslmode=require" if isinstance(remote, PostgresApp) else "ssl-mode=required"
    remote.store_url(f"{remote.url}?{option}")
    assert "can't connect" in project.lakana("run", code=1).err


def test_a_changed_source_reads_its_older_rows_again(project, app):
    make_table(app, (2, "b", "12:00"))
    app.sql("INSERT INTO t VALUES (1, 'a', '2020-01-01')")
    keys = CURSOR + "unique_key: [id]\nevolve_schema: true\n"
    app.source(keys)
    run(project)
    app.sql("ALTER TABLE t ADD status varchar(9) NOT NULL DEFAULT 'active'")
    run(project)
    assert project.rows("SELECT DISTINCT status FROM raw.t") == [("active",)]
    app.sql("CREATE VIEW u AS SELECT * FROM t; UPDATE t SET v = 'x'")
    app.source(keys.replace("table: t", "table: u"))
    run(project)
    assert values(project) == [(1, "x"), (2, "x")]
    assert "read 1 row" in run(project)


def test_a_time_some_hours_ahead_hides_no_new_row(project, postgres):
    app = PostgresApp(project, postgres)
    make_table(app)
    app.sql("INSERT INTO t VALUES (1, 'a', now() + interval '5 hours')")
    app.source(CURSOR + "unique_key: [id]\n")
    run(project)
    app.sql("INSERT INTO t VALUES (2, 'b', now())")
    run(project)
    assert values(project) == [(1, "a"), (2, "b")]


def test_a_unix_time_looks_back_about_an_hour(project):
    app, now = SqliteApp(project), 1_800_000_000_000
    app.sql(f"CREATE TABLE t (id int, v text, seen int); INSERT INTO t VALUES (1, 'a', {now})")
    app.source(CURSOR + "unique_key: [id]\n")
    run(project)
    app.sql(f"INSERT INTO t VALUES (2, 'b', {now - 3_000_000}), (3, 'c', {now - 4_000_000})")
    run(project)
    assert values(project) == [(1, "a"), (2, "b")]


def test_a_user_may_have_only_some_columns(project, remote):
    make_table(remote, (1, "secret", "12:00"))
    user = remote.name[:20]
    login = "PASSWORD" if isinstance(remote, PostgresApp) else "IDENTIFIED BY"
    remote.sql(f"CREATE USER {user} {login} 'ab&hush=1'; GRANT SELECT (id, seen) ON t TO {user}")
    start, rest = remote.url.split("://")
    url = f"{start}://{rest.split('@')[-1]}?user={user}&password="
    remote.store_url(url + "ab&hush=1")
    assert "hush" not in project.lakana("source", "add", "shop", code=None).err
    remote.store_url(url + "ab%26hush=1")
    project.lakana("source", "add", "shop")
    run(project)
    assert project.iceberg("raw.t").schema().column_names == ["id", "seen"]


def test_source_add_writes_a_project_that_runs(project, postgres):
    app = PostgresApp(project, postgres)
    app.sql(
        'CREATE TABLE "User" (n int); CREATE TABLE "user" (n int); '
        "CREATE TABLE t (n int PRIMARY KEY); CREATE TABLE child () INHERITS (t); "
        "INSERT INTO t VALUES (1); INSERT INTO child VALUES (1)"
    )
    added = project.lakana("source", "add", "shop", "--tables", "*", "--tables", "typo")
    assert "no table matches `typo`" in added.err
    run(project)
    assert len(project.json("table", "list")) == 4
    assert project.rows("FROM raw.t") == [(1,), (1,)]
