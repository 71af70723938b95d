"""An export is whole, of one moment, and exact."""

import os
import signal
import threading
from datetime import date
from decimal import Decimal

import duckdb
import pyarrow.parquet as pq

from harness.live import ENDLESS, finish, read_until

OFFLINE = {"autoinstall_known_extensions": False}


def query(file, sql):
    with duckdb.connect(file, read_only=True, config=OFFLINE) as connection:
        return connection.execute(sql).fetchall()


def test_a_database_keeps_namespaces_types_and_descriptions(project):
    project.write(
        "assets/gold/eu/it's.sql",
        '/* lakana\ndescription: Ann\'s "best"; really.\ntags: [bi]\ncolumns: {PRICE: In €.}\n*/\n'
        "SELECT 1.50::DECIMAL(9,2) AS price, DATE '2024-01-02' AS \"a b\", [{'n': 1}] AS items,"
        "NULL::UUID AS id, NULL::TIMESTAMPTZ AS at",
    )
    project.write(
        "assets/main/total.sql",
        "/* lakana\nmaterialize: view\ntags: [bi]\n*/\n"
        "SELECT sum(9223372036854775807) AS n, INTERVAL 1 MICROSECOND AS i FROM range(2)",
    )
    project.write("assets/gold/private.sql", "SELECT 1 AS n")
    project.lakana("run")
    result = project.json("export", "--select", "tag:bi", "--to", "bi/shop.duckdb")
    assert [table["rows"] for table in result["tables"]] == [1, 1]

    file = project.path / "bi/shop.duckdb"
    assert os.listdir(file.parent) == ["shop.duckdb"]
    assert query(file, "SELECT schema_name, table_name, comment FROM duckdb_tables ORDER BY 1") == [
        ("gold.eu", "it's", 'Ann\'s "best"; really.'),
        ("main", "total", None),
    ]
    columns = "SELECT data_type, comment FROM duckdb_columns ORDER BY table_name, column_index"
    assert query(file, columns) == [
        ("DECIMAL(9,2)", "In €."),
        ("DATE", None),
        ("STRUCT(n INTEGER)[]", None),
        ("UUID", None),
        ("TIMESTAMP WITH TIME ZONE", None),
        ("HUGEINT", None),
        ("INTERVAL", None),
    ]
    assert query(file, 'SELECT price, "a b", items FROM "gold.eu"."it\'s"') == [
        (Decimal("1.50"), date(2024, 1, 2), [{"n": 1}])
    ]
    assert query(file, "SELECT n FROM total") == [(2**64 - 2,)]
    version = "SELECT tags['storage_version'] FROM duckdb_databases() WHERE database_name = 'shop'"
    assert query(file, version) == [("v1.0.0+",)]

    project.lakana("export", "--select", "gold.*", "--to", "files")
    exported = pq.read_table(project.path / "files/gold/eu/it's.parquet")
    assert exported["price"].to_pylist() == [Decimal("1.50")]
    assert project.json("deploy")["version"] == 1


def test_a_name_cannot_leave_the_folder(project, tmp_path):
    project.lakana("sql", "SELECT 1 AS n", "--into", "/a.b/c")
    (table,) = project.json("export", "--select", "*", "--to", tmp_path / "out")["tables"]
    assert table["file"] == "%2Fa/b%2Fc.parquet"
    assert pq.ParquetFile(tmp_path / "out" / table["file"]).metadata.num_rows == 1


def test_a_failed_or_killed_export_leaves_the_old_one(project):
    project.lakana("sql", "SELECT 1 AS n", "--into", "a.t")
    for target in ["out.duckdb", "out"]:
        project.lakana("export", "--select", "a.t", "--to", target)
    project.lakana("sql", "SELECT 2 AS n", "--into", "a.t", "--mode", "replace")
    project.lakana("sql", "SELECT error('no')::INT AS n", "--into", "b.bad", "--mode", "view")
    project.lakana("sql", ENDLESS, "--into", "c.slow", "--mode", "view")
    for target in ["out.duckdb", "out"]:
        export = ["export", "--to", target, "--select", "a.t", "--select"]
        assert "can't export `b.bad`" in project.lakana(*export, "b.bad", code=9).err
        killed = project.start(*export, "c.slow", "--verbose")
        for _ in range(2):
            read_until(killed.stderr, "engine: COPY" if target == "out" else "CREATE OR REPLACE")
        os.killpg(killed.pid, signal.SIGKILL)
        killed.wait()
    assert query(project.path / "out.duckdb", "FROM a.t") == [(1,)]
    assert pq.read_table(project.path / "out/a/t.parquet").to_pylist() == [{"n": 1}]
    left = sorted(os.listdir(project.path))
    assert left == [".gitignore", ".lakana", "lakana.yaml", "out", "out.duckdb"]


def test_a_write_during_an_export_is_not_in_it(project):
    project.lakana("sql", "SELECT 1 AS n", "--into", "z.t")
    slow = "SELECT count(*) AS n FROM range(30000000) WHERE hash(range) = 1"
    project.lakana("sql", slow, "--into", "a.slow", "--mode", "view")
    export = project.start("export", "--select", "*", "--to", "out.duckdb", "--verbose")
    read_until(export.stderr, "CREATE OR REPLACE")
    export.send_signal(signal.SIGSTOP)
    project.lakana("sql", "SELECT 2 AS n", "--into", "z.t", "--mode", "replace")
    export.send_signal(signal.SIGCONT)
    finish(export)
    assert query(project.path / "out.duckdb", "FROM z.t") == [(1,)]


def test_a_reader_always_finds_a_whole_export(project):
    project.lakana("sql", "FROM range(1000)", "--into", "a.t")
    exports = [("export", "--select", "a.t", "--to", to) for to in ["out", "out.duckdb"]]
    for export in exports:
        project.lakana(*export)
    seen, done = set(), threading.Event()

    def poll():
        while not done.wait(0.001):
            try:
                files = ["out/a/t.parquet", "out.duckdb"]
                seen.add(tuple((project.path / file).stat().st_size for file in files))
            except OSError as error:
                seen.add(error)

    reader = threading.Thread(target=poll)
    reader.start()
    try:
        with duckdb.connect(project.path / "out.duckdb", read_only=True, config=OFFLINE) as held:
            for process in [project.start(*export) for export in exports * 3]:
                finish(process)
            assert held.execute("SELECT count(*) FROM a.t").fetchall() == [(1000,)]
    finally:
        done.set()
        reader.join()
    assert len(seen) == 1


def test_only_an_untouched_export_is_replaced(project):
    project.lakana("sql", "SELECT 1 AS n", "--into", "a.t")
    export = ["export", "--select", "a.t", "--to"]
    project.lakana("deploy")
    for _ in range(2):
        project.lakana(*export, "OUT.DUCKDB")
        duckdb.connect(project.path / "OUT.DUCKDB", config=OFFLINE).close()
    assert project.json("deploy")["version"] == 1
    for name in ["OUT.DUCKDB", "mine.duckdb"]:
        with duckdb.connect(project.path / name, config=OFFLINE) as connection:
            connection.execute("CREATE TABLE mine AS SELECT 7")
        assert "isn't an earlier export" in project.lakana(*export, name, code=7).err
        assert query(project.path / name, "FROM main.mine") == [(7,)]
