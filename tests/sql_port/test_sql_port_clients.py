"""Real clients browse the catalog and run queries."""

import asyncio
import datetime as dt
import json
import re
from decimal import Decimal
from pathlib import Path

import asyncpg
import pyodbc
import pytest
import sqlalchemy as sa

from harness import ROOT
from harness.live import wait_for
from harness.sql_port import SqlPort, run_client

HERE = Path(__file__).parent
COLUMNS = ["id", "region", "net", "day", "tags", "address"]


def cells(text):
    return [[cell.strip() for cell in line.split("|")] for line in text.splitlines()]


def test_psql(shop):
    assert [row[0] for row in cells(shop.psql(r"\dn"))[3:-2]] == [
        "gold",
        "sales",
        "sales.eu",
        "secret",
    ]
    assert cells(shop.psql(r"\dt", token=shop.ana))[3:-2] == [["gold", "orders", "table", "lakana"]]
    assert "One row for each order" in shop.psql(r"\dt+ gold.*")
    assert [(row[0], row[1], row[-1]) for row in cells(shop.psql(r"\d+ gold.orders"))[3:9]] == [
        ("id", "bigint", ""),
        ("region", "text", ""),
        ("net", "numeric(9,2)", "Without tax"),
        ("day", "date", ""),
        ("tags", "text[]", ""),
        ("address", "json", ""),
    ]
    assert "id / 2 AS half" in shop.psql(r"\d+ gold.halves")
    assert "dev" in shop.psql(r"\l", r"\dv", r"\di", r"\df", r"\du", r"\dT")
    assert "(10 rows)" in shop.psql(r"\set FETCH_COUNT 3", "SELECT * FROM gold.orders")


def test_the_catalog_shows_only_what_the_caller_may_see(shop):
    source = (ROOT / "src/pgwire/sql/system_table_list.cc").read_text()
    names = re.findall(r'\{"((?:pg_|information_schema\.)\w+)",', source)
    assert len(names) > 40
    for token, shows_secrets in [(shop.token, True), (shop.ana, False)]:
        with shop.session(token) as db:
            rows = str([db.execute(f"SELECT * FROM {name}").fetchall() for name in names])
            found = db.execute("SELECT to_regclass('secret.vault') IS NOT NULL").fetchone()
        assert found == (shows_secrets,)
        for word in ["secret", "vault", "classified", "Classified too"]:
            assert (word in rows) == shows_secrets


def test_information_schema(db):
    sql = """SELECT data_type, udt_name, numeric_precision, numeric_scale,
        col_description('gold.orders'::regclass, ordinal_position)
        FROM information_schema.columns WHERE table_name = 'orders'
        AND column_name IN ('net', 'tags') ORDER BY ordinal_position"""
    assert db.execute(sql).fetchall() == [
        ("numeric", "numeric", 9, 2, "Without tax"),
        ("ARRAY", "_text", None, None, None),
    ]
    assert ("gold.orders",) in db.execute("SHOW TABLES").fetchall()
    assert db.execute("DESCRIBE gold.orders").fetchone() == ("id", "BIGINT")


def test_asyncpg(shop):
    async def use():
        async with asyncpg.create_pool(shop.address(), min_size=1, max_size=1) as pool:
            sql = "SELECT net, tags, address, [id] FROM gold.orders WHERE id = $1 AND day >= $2"
            row = await pool.fetchrow(sql, 2, dt.date(2026, 1, 1))
            assert tuple(row) == (Decimal("2.50"), ["a", "b c"], '{"city":"Oslo","zip":2}', [2])
            sql = "SELECT count(*) FROM orders WHERE id = ANY($1) AND net > $2 AND region LIKE $3"
            assert await pool.fetchval(sql, [1, 2, 3], Decimal("1.249"), "u%") == 2
            async with pool.acquire() as db, db.transaction():
                cursor = db.cursor("SELECT id FROM gold.orders ORDER BY 1", prefetch=3)
                assert [row["id"] async for row in cursor] == list(range(10))
                await db.set_type_codec(
                    "json", schema="pg_catalog", encoder=str, decoder=json.loads
                )
                assert await db.fetchval("SELECT {a: 1}") == {"a": 1}
            sql = "SELECT max(hash(n)) FROM range(1e15::int8) r(n)"
            endless = asyncio.create_task(pool.execute(sql))
            await asyncio.to_thread(wait_for, lambda: shop.metric("lakana_active_queries") == 1)
            endless.cancel()
            with pytest.raises(asyncio.CancelledError):
                await endless
            assert await pool.fetchval("SELECT $1::numeric", Decimal("0.123456789012")) == Decimal(
                "0.123456789012"
            )

    asyncio.run(use())


def test_asyncpg_is_never_given_rows_of_another_type(project):
    server = SqlPort(project)
    project.lakana("sql", "SELECT 1::BIGINT AS n", "--into", "raw.t")

    async def use():
        db = await asyncpg.connect(server.address())
        statement = await db.prepare("SELECT n FROM raw.t")
        assert await statement.fetchval() == 1
        project.lakana("sql", "SELECT 1.5::DOUBLE AS n", "--into", "raw.t", "--mode", "replace")
        with pytest.raises(asyncpg.FeatureNotSupportedError, match="result type"):
            await statement.fetchval()
        await db.close()

    asyncio.run(use())


def test_sqlalchemy(shop):
    engine = sa.create_engine(shop.address(shop.ana).replace("postgresql", "postgresql+psycopg"))
    inspector = sa.inspect(engine)
    assert inspector.get_schema_names() == ["gold"]
    assert inspector.get_table_names("gold") == ["orders"]
    assert inspector.get_view_names("gold") == ["halves"]
    assert "AS half" in inspector.get_view_definition("halves", "gold")
    assert not inspector.has_table("vault", "secret")
    metadata = sa.MetaData()
    metadata.reflect(engine, schema="gold", views=True)
    orders = metadata.tables["gold.orders"]
    assert [column.name for column in orders.c] == COLUMNS
    types = [column.type.compile(engine.dialect) for column in orders.c]
    assert types == ["BIGINT", "TEXT", "NUMERIC(9, 2)", "DATE", "TEXT[]", "JSON"]
    assert (orders.comment, orders.c.net.comment) == ("One row for each order", "Without tax")
    query = sa.select(orders.c.id / 2, orders.c.id // 2, orders.c.address)
    with engine.connect() as db:
        rows = db.execute(query.where(orders.c.net == Decimal("3.75")).limit(5)).all()
    assert rows == [(1.5, 1, {"city": "Oslo", "zip": 3})]
    engine.dispose()


def test_pgjdbc(shop):
    java = ["java", "-Duser.timezone=Asia/Tokyo", "-XX:TieredStopAtLevel=1"]
    java += ["-cp", "/usr/share/java/postgresql.jar", HERE / "Browse.java"]
    out = run_client([*java, f"jdbc:postgresql://127.0.0.1:{shop.port}/dev", shop.ana], {})
    assert out.splitlines() == [
        "catalogs: dev;",
        "schemas: gold;pg_catalog;",
        "tables: orders,TABLE,One row for each order;halves,VIEW,null;",
        "columns: id,int8,19,null;region,text,2147483647,null;net,numeric,9,Without tax;"
        "day,date,13,null;tags,_text,2147483647,null;address,json,2147483647,null;",
        "keys: ",
        "foreign keys: ",
        "indexes: ",
        "functions: ",
        *["row: 3.75,2026-01-04,a|b c,2026-03-01 10:00:00;"] * 7,
        "paged: 0;1;2;3;4;5;6;7;8;9;",
        "write: 25006",
    ]


def test_node_postgres(shop, tmp_path):
    install = [
        "npm",
        "install",
        "--prefix",
        tmp_path,
        "--no-audit",
        "--no-fund",
        "--ignore-scripts",
    ]
    run_client([*install, "pg@8.16.3"], {"NO_UPDATE_NOTIFIER": "1"})
    modules = {"NODE_PATH": str(tmp_path / "node_modules")}
    assert json.loads(run_client(["node", HERE / "query.cjs", shop.address()], modules)) == [
        [{"net": "3.75", "tags": ["a", "b c"], "address": {"city": "Oslo", "zip": 3}}],
        [{"count": "2"}],
        "25006",
    ]


@pytest.mark.parametrize("options", ["", "UseDeclareFetch=1;Fetch=3"])
def test_psqlodbc(shop, options):
    [driver] = Path("/usr/lib").glob("*/odbc/psqlodbcw.so")
    address = f"Server=127.0.0.1;Port={shop.port};Database=dev;Uid=lakana;Pwd={shop.ana}"
    db = pyodbc.connect(f"Driver={driver};{address};{options}")
    cursor = db.cursor()
    tables = [(row.table_name, row.table_type) for row in cursor.tables(schema="gold")]
    assert sorted(tables) == [("halves", "VIEW"), ("orders", "TABLE")]
    assert [row.column_name for row in cursor.columns("orders", schema="gold")] == COLUMNS
    assert cursor.primaryKeys("orders", schema="gold").fetchall() == []
    assert cursor.statistics("orders", schema="gold").fetchall() == []
    sql = "SELECT id, net, day FROM gold.orders WHERE day >= ? AND region = ? ORDER BY id"
    rows = cursor.execute(sql, dt.date(2026, 1, 2), "eu").fetchall()
    assert [row.id for row in rows] == [2, 4, 6, 8]
    assert tuple(rows[0]) == (2, Decimal("2.50"), dt.date(2026, 1, 3))
    with pytest.raises(pyodbc.Error, match="25006"):
        cursor.execute("DELETE FROM gold.orders")
    db.close()
