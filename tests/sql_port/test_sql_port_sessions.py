"""The protocol: errors, transactions, portals, cancelling, and who may connect."""

import contextlib
import socket
import struct
import subprocess
import sys
import threading
from pathlib import Path

import psycopg
import pytest
from psycopg import errors
from psycopg.pq import TransactionStatus

from harness.certificates import make_certificate
from harness.live import wait_for
from harness.project import LAKANA
from harness.served import Served
from harness.servers import free_ports
from harness.sql_port import BareClient, SqlPort, run_client, startup_message

ENDLESS = "SELECT count(*) FROM range(1000000000000000) r(n) WHERE n % 7 = 8 - n"
# Far more than any memory holds.
TORRENT = "SELECT n, repeat('x', 100) FROM range(1000000000000) r(n)"


@pytest.fixture
def bare(shop):
    with contextlib.closing(BareClient(shop)) as client:
        yield client


def active_queries(server):
    return server.metric("lakana_active_queries")


@pytest.mark.parametrize(
    ("sql", "state", "at"),
    [
        ("SELECT 'é', 1 / 2, nope FROM gold.orders", "42703", "nope"),
        ("SELECT 'é'; SELECT 1::float FROM gold.nope", "42P01", "gold.nope"),
        ("SELECT 1 FROM gold.orders WHERE )", "42601", ")"),
        ("SELECT 'é', 'open", "42601", "'open"),
        ("SELECT nope(1)", "42883", "nope"),
        ("SELECT * FROM halves", "42P09", "halves"),
        ("SELECT 1 / id FROM gold.orders", "22012", None),
        ("SELECT region::int FROM gold.orders", "22P02", None),
        ("SELECT $1", "42P02", None),
        ("SELECT 1; INSERT INTO gold.orders VALUES (1)", "25006", "INSERT"),
        ("CREATE TEMP TABLE t (n int)", "25006", "CREATE"),
        ("GRANT SELECT ON gold.orders TO ana", "25006", "GRANT"),
        ("SELECT 1 INTO t", "25006", None),
        ("WITH d AS (DELETE FROM gold.orders RETURNING *) SELECT * FROM d", "25006", "DELETE"),
        ("EXPLAIN ANALYZE UPDATE gold.orders SET id = 1", "25006", "UPDATE"),
        ("COPY gold.orders TO STDOUT", "0A000", None),
        ("SET TIME ZONE 'Asia/Tokyo'", "0A000", None),
        ("SELECT to_char(now(), 'Month')", "0A000", None),
        ("SELECT format('%s', 1)", "0A000", None),
        ("SET ROLE ana", "0A000", None),
        ("SET threads = 1", "42704", None),
        ("FETCH 1 FROM nope", "34000", None),
    ],
)
def test_an_error_has_a_state_and_a_position(db, sql, state, at):
    with pytest.raises(psycopg.Error) as caught:
        db.execute(sql)
    assert caught.value.sqlstate == state, caught.value
    if at:
        assert int(caught.value.diag.statement_position) == sql.index(at) + 1
    assert db.execute("SELECT 1").fetchall() == [(1,)]


def test_a_transaction_fails_and_recovers_with_its_settings(db):
    def name():
        return db.execute("SHOW application_name").fetchone()[0]

    db.execute("SET application_name = 'first'")
    db.execute("BEGIN; SET application_name = 'second'; SAVEPOINT s; SET application_name TO third")
    with pytest.raises(errors.UndefinedColumn):
        db.execute("SELECT nope")
    assert db.info.transaction_status == TransactionStatus.INERROR
    with pytest.raises(errors.InFailedSqlTransaction):
        name()
    db.execute("ROLLBACK TO s")
    assert name() == db.info.parameter_status("application_name") == "second"
    db.execute("ROLLBACK; BEGIN; SET LOCAL application_name = 'local'")
    assert name() == "local"
    db.execute("COMMIT")
    assert (name(), db.info.transaction_status) == ("first", TransactionStatus.IDLE)


def test_a_time_zone_on_connecting_is_no_error(shop):
    with shop.session(options="-c TimeZone=Asia/Tokyo -c search_path=gold") as db:
        assert db.execute("SELECT current_setting('TimeZone'), current_schema").fetchone() == (
            "UTC",
            "gold",
        )


def test_a_repeatable_read_never_mixes_two_moments(project):
    server = SqlPort(project)
    for table in ["raw.a", "raw.b"]:
        project.lakana("sql", "SELECT 1 AS n", "--into", table)
    project.lakana("sql", "FROM raw.b", "--into", "raw.v", "--mode", "view")
    with server.session() as plain, server.session() as begun, server.session() as session:
        plain.execute("BEGIN")
        begun.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        session.execute("SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL SERIALIZABLE")
        session.execute("BEGIN")
        for db in [plain, begun, session]:
            db.execute("SELECT n FROM raw.a")
        project.lakana("sql", "SELECT 2 AS n", "--into", "raw.b", "--mode", "replace")
        assert plain.execute("SELECT n FROM raw.v").fetchall() == [(2,)]
        for db, level_after in [(begun, "read committed"), (session, "serializable")]:
            assert db.execute("SELECT n FROM raw.a").fetchall() == [(1,)]
            with pytest.raises(errors.SerializationFailure):
                db.execute("SELECT n FROM raw.v")
            db.execute("ROLLBACK")
            assert db.execute("SELECT n FROM raw.v").fetchall() == [(2,)]
            assert db.execute("SHOW transaction_isolation").fetchone() == (level_after,)


def test_a_table_may_be_named_as_tools_name_it(db):
    for name in ["orders", '"dev"."gold"."orders"']:
        assert db.execute(f"SELECT count(*) FROM {name}").fetchone() == (10,)
    assert db.execute('SELECT "sales.eu".halves.n FROM "sales.eu".halves').fetchone() == (7,)
    db.execute('SET search_path = "sales.eu", gold')
    assert db.execute("SELECT * FROM halves").fetchall() == [(7,)]


def test_a_cursor_reads_a_little_of_an_endless_result(db):
    with db.transaction(), db.cursor("c") as cursor:
        cursor.execute(TORRENT + " WHERE n >= %s", [5])
        assert [n for n, _ in cursor.fetchmany(2)] == [5, 6]
        cursor.scroll(3000)
        assert db.execute("SELECT 1").fetchall() == [(1,)]
        assert cursor.fetchone()[0] == 3007


def test_a_portal_stops_at_its_limit_and_an_error_skips_to_sync(bare):
    bare.send(b"P", b"\0SELECT * FROM range(3)\0\0\0")
    bare.send(b"B", b"\0\0" + bytes(6))
    for _ in range(2):
        bare.send(b"E", b"\0" + struct.pack("!i", 2))
    bare.send(b"E", b"nope\0" + bytes(4))
    bare.send(b"Q", b"SELECT 1\0")
    bare.send(b"S")
    assert bare.summary() == "1 2 D D s D C 34000 Z"
    bare.send(b"Q", b" ; \0")
    assert bare.summary() == "I Z"


@pytest.mark.parametrize(
    "message", [b"?\0\0\0\4", b"Q\0\0\0\1", b"Q\x7f\0\0\0", b"Q\0\0\0\5x", b"B\0\0\0\x08\0\0\0\1"]
)
def test_a_malformed_message_ends_only_its_session(bare, db, message):
    bare.socket.sendall(message)
    assert bare.summary() == "08P01"
    assert db.execute("SELECT 1").fetchall() == [(1,)]


def test_a_newer_client_is_told_the_servers_version(shop):
    with contextlib.closing(BareClient(shop, log_in=False)) as client:
        client.socket.sendall(startup_message((3 << 16) + 2, user="x", **{"_pq_.new": "1"}))
        assert client.receive() == (b"v", struct.pack("!ii", 3 << 16, 1) + b"_pq_.new\0")


def cancel(server, key):
    with socket.create_connection(("127.0.0.1", server.port)) as other:
        other.sendall(struct.pack("!ihh", 16, 1234, 5678) + key)
        assert other.recv(1) == b""


def test_only_the_right_key_cancels_a_query(shop, bare):
    bare.send(b"Q", b"BEGIN; DECLARE c CURSOR FOR " + TORRENT.encode() + b"; FETCH 200000 c\0")
    bare.until(b"D")
    cancel(shop, bare.key[:7] + bytes([bare.key[7] ^ 1]))
    assert bare.summary().endswith("D C Z")
    bare.send(b"Q", ENDLESS.encode() + b"\0")
    wait_for(lambda: active_queries(shop) == 1)
    cancel(shop, bare.key)
    assert bare.summary().endswith("57014 Z")


def test_a_cancel_between_two_steps_counts_and_one_while_idle_does_not(shop, bare):
    bare.send(b"P", b"\0" + ENDLESS.encode() + bytes(3))
    bare.send(b"B", bytes(8))
    bare.send(b"H")
    bare.until(b"2")
    cancel(shop, bare.key)
    bare.send(b"E", bytes(5))
    bare.send(b"S")
    assert bare.summary() == "57014 Z"
    cancel(shop, bare.key)
    bare.send(b"Q", b"SELECT 1\0")
    assert bare.summary() == "T D C Z"


def test_a_query_ends_with_its_timeout_or_its_client(shop, db, bare):
    db.execute("SET statement_timeout = '1s'")
    with pytest.raises(errors.QueryCanceled, match="timed out"):
        db.execute(ENDLESS)
    bare.send(b"Q", ENDLESS.encode() + b"\0")
    wait_for(lambda: active_queries(shop) == 1)
    bare.close()
    wait_for(lambda: active_queries(shop) == 0)


def test_the_limits_apply_and_a_slow_client_holds_up_nobody(project):
    limits = {
        "LAKANA_SERVER__MAX_QUERIES": 1,
        "LAKANA_SERVER__MAX_CONNECTIONS": 2,
        "LAKANA_QUERY_LIMITS__MAX_RESULT_ROWS": 5000,
    }
    server = SqlPort(project, **limits)
    with contextlib.closing(BareClient(server)) as slow, server.session() as db:
        slow.send(b"Q", b"SELECT repeat('x', 20000) FROM range(5000)\0")
        slow.until(b"D")
        assert db.execute("SELECT * FROM range(5000)").rowcount == 5000
        with pytest.raises(errors.ProgramLimitExceeded, match="more than 5,000 rows"):
            db.execute("SELECT * FROM range(5001)")
        with pytest.raises(psycopg.OperationalError, match="too many connections"):
            server.session()
        assert server.metric("process_resident_memory_bytes") < 80e6  # The result has 100 MB.
        assert slow.summary() == "D " * 4999 + "C Z"
        server.stop()
        assert slow.summary() == "57P01"


def test_rights_are_checked_and_denials_are_audited(shop):
    with pytest.raises(psycopg.OperationalError, match="token is unknown"):
        shop.session("wrong")
    with pytest.raises(psycopg.OperationalError, match="the database is an environment"):
        shop.session(database="nope")
    with pytest.raises(psycopg.OperationalError, match="lacks"):
        shop.session(shop.ana, database="nope")
    with shop.session(shop.ana) as db:
        assert db.execute("SELECT current_user, count(*) FROM gold.orders").fetchone() == (
            "ana",
            10,
        )
        for name in ["secret.vault", "secret.nope", "vault"]:
            with pytest.raises(errors.InsufficientPrivilege):
                db.execute(f"SELECT * FROM {name}")
    entries = shop.project.json("audit", "list", "--principal", "ana")
    assert any(e["object"] == "secret.vault" and "sql_port" in str(e["detail"]) for e in entries)


def test_a_revoked_token_ends_its_sessions(project):
    server = SqlPort(project)
    issued = project.json("token", "issue", "admin", "sql")
    server.token, kept = issued["token"], server.token
    with contextlib.ExitStack() as stack:
        idle, busy = (stack.enter_context(contextlib.closing(BareClient(server))) for _ in range(2))
        db, other = (stack.enter_context(server.session(token)) for token in (None, kept))
        db.execute("SELECT 1")
        busy.send(b"Q", ENDLESS.encode() + b"\0")
        project.lakana("token", "revoke", issued["id"], "--yes")
        with pytest.raises(psycopg.OperationalError, match="revoked"):
            db.execute("SELECT 1")
        assert idle.summary() == "28P01"
        assert busy.summary().endswith("28P01")
        assert other.execute("SELECT 1").fetchall() == [(1,)]


def test_a_prepared_statement_sees_new_rows_and_new_policies(project):
    server = SqlPort(project)
    project.lakana("sql", "SELECT 1 AS n", "--into", "raw.t")
    with server.session() as db:

        def rows():
            return db.execute("SELECT n FROM raw.t ORDER BY n", prepare=True).fetchall()

        assert rows() == [(1,)]
        project.lakana("sql", "SELECT 2 AS n", "--into", "raw.t", "--mode", "append")
        assert rows() == [(1,), (2,)]
        project.lakana(
            "row-filter", "create", "raw.t", "--principal", "admin", "--expression", "n > 1"
        )
        assert rows() == [(2,)]


def test_a_parameter_skips_files(project):
    project.write(
        "assets/raw/t.sql", "/* lakana\npartition_by: [k]\n*/\nSELECT range AS k FROM range(3)"
    )
    project.lakana("run")
    [lost] = project.iceberg("raw.t").scan("k = 0").plan_files()
    with SqlPort(project).session() as db:
        Path(lost.file.file_path.removeprefix("file://")).unlink()
        assert db.execute("SELECT k FROM raw.t WHERE k = %s", [2]).fetchall() == [(2,)]
        with pytest.raises(psycopg.Error):
            db.execute("SELECT k FROM raw.t WHERE k = %s", [0])


def test_it_serves_a_team_instance_and_its_clones(project, shared_storage, tmp_path):
    server = SqlPort(project, LAKANA_DATA_DIR=tmp_path / "server", **shared_storage)
    project.lakana("sql", "SELECT 1 AS n", "--into", "raw.t")
    project.lakana("env", "create", "trial", "--from", "dev")
    project.lakana("sql", "SELECT 2 AS n", "--into", "raw.t", "--mode", "replace")
    for environment, n in [("dev", 2), ("trial", 1)]:
        with server.session(database=environment) as db:
            sql = "SELECT current_database(), n FROM raw.t WHERE n > %s"
            assert db.execute(sql, [0]).fetchall() == [(environment, n)]


def test_many_clients_get_their_own_answers(shop):
    answers = {}

    def ask(n):
        with shop.session() as db:
            answers[n] = [
                db.execute("SELECT %s + count(*) FROM orders", [n]).fetchone()[0] for _ in "ab"
            ]

    threads = [threading.Thread(target=ask, args=[n]) for n in range(16)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert answers == {n: [n + 10] * 2 for n in range(16)}


def test_tls_uses_the_servers_certificate(project, tmp_path):
    certificate, key = make_certificate(tmp_path)
    server = SqlPort(
        project, LAKANA_SERVER__TLS_CERTIFICATE=certificate, LAKANA_SERVER__TLS_KEY=key
    )
    assert server.started["sql_url"].endswith("/dev?sslmode=verify-full")
    with server.session(sslmode="verify-full", sslrootcert=certificate) as db:
        assert db.pgconn.ssl_in_use
        assert db.execute("SELECT n FROM range(300000) r(n)").fetchall()[-1] == (299999,)
    with contextlib.closing(BareClient(server, log_in=False)) as client:
        client.socket.sendall(struct.pack("!ihh", 8, 1234, 5679) + startup_message(user="x"))
        assert client.summary() == "08P01"


def test_the_port_is_a_setting_and_is_closed_by_default(project):
    server = Served(project, "--no-worker")
    assert server.started["sql_url"] is None
    server.stop()
    [port] = free_ports(1)
    server = Served(project, "--no-worker", LAKANA_SERVER__SQL_PORT=port)
    assert server.started["sql_url"] == f"postgresql://lakana@127.0.0.1:{port}/dev"
    assert project.json("status")["sql_url"] == server.started["sql_url"]
    assert server.started["sql_url"] in project.lakana("status").out
    assert (
        run_client(
            ["psql", "-XAtc", "SELECT 1", server.started["sql_url"]], {"PGPASSWORD": server.token}
        )
        == "1\n"
    )


# It runs in a network of its own, whose only interface also has an address that isn't loopback.
FROM_AFAR = """
import json, pathlib, subprocess, sys, psycopg
subprocess.run("ip link set lo up && ip address add 192.0.2.1/32 dev lo", shell=True, check=True)
start = "server start --host 192.0.2.1 --port 0 --sql-port 0 --no-worker --output json"
with subprocess.Popen([sys.argv[1], *start.split()], stdout=subprocess.PIPE) as server:
    try:
        started = json.loads(server.stdout.readline())
        token = pathlib.Path(started["token_file"]).read_text().strip()
        print(psycopg.connect(started["sql_url"], password=token).execute("SELECT 1").fetchone())
    except psycopg.OperationalError as error:
        print(error)
    finally:
        server.terminate()
"""


@pytest.mark.parametrize(("allowed", "said"), [("false", "must use TLS"), ("true", "(1,)")])
def test_another_machine_needs_tls_or_a_setting(project, tmp_path, allowed, said):
    settings = {"LAKANA_SERVER__SQL_WITHOUT_TLS": allowed, "LAKANA_DATA_DIR": str(tmp_path / "d")}
    settings["PATH"] = project.env["PATH"] + ":/usr/sbin"
    command = ["unshare", "--map-root-user", "--net", sys.executable, "-c", FROM_AFAR, LAKANA]
    assert said in subprocess.check_output(
        command, env=project.env | settings, cwd=tmp_path, text=True
    )
