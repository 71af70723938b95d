"""The dbt project `shop`, which real dbt-duckdb builds twice for the whole session."""

import datetime
import fcntl
import os
import shutil
import subprocess
from pathlib import Path

import duckdb
import pytest

from bench.peers.dbt import Dbt

THIS_YEAR = datetime.date.today().year
FIRST_TABLES = f"""
    CREATE SCHEMA app;
    CREATE TABLE app.customer (id INT, name TEXT, city TEXT, country TEXT, updated_at TIMESTAMP);
    INSERT INTO app.customer VALUES
        (1, 'a', 'Oslo', 'NO', '2024-01-01'), (2, 'b', 'Bonn', 'DE', '2024-01-01'),
        (3, 'c', NULL, 'NA', '2024-01-01'), (4, 'd', 'Kiel', 'DE', '2024-01-01'),
        (5, 'e', 'Ulm', 'DE', '2024-01-01');
    CREATE TABLE app.events (id INT, happened_at TIMESTAMP);
    INSERT INTO app.events VALUES
        (1, '2020-06-01'), (2, '2021-02-01'), (3, '{THIS_YEAR}-01-01'), (4, '2999-01-01'),
        (6, '2022-01-01');
"""
# In turn: a move, a newer row with the same values, a change without a newer time, a deletion, and
# a new key. Of the events, an old one changes, which no batch reaches, and so does a recent one.
CHANGES = f"""
    UPDATE app.customer SET city = 'Bergen', updated_at = '2024-02-01' WHERE id = 1;
    UPDATE app.customer SET updated_at = '2024-02-02' WHERE id = 2;
    UPDATE app.customer SET name = 'x' WHERE id = 4;
    DELETE FROM app.customer WHERE id = 5;
    INSERT INTO app.customer VALUES (6, 'f', 'Graz', NULL, '2024-02-03');
    UPDATE app.events SET happened_at = '2021-03-01' WHERE id = 2;
    UPDATE app.events SET happened_at = '{THIS_YEAR}-01-02' WHERE id = 3;
    INSERT INTO app.events VALUES (5, '{THIS_YEAR}-01-01');
"""
# Order 1 is forgotten, 2 changes in the past, 3 is updated, 6 is new, and 7 arrives late.
SECOND_ORDERS = """\
id,customer_id,status,net,note,updated_at
2,1,paid,21,,2024-01-02 10:00:00
3,2,refunded,0.5,NA,2024-01-09 11:00:00
4,3,refunded,-5,,2024-01-03 12:00:00
5,3,open,7,,2024-01-08 08:00:00
6,2,paid,40,,2024-01-08 18:00:00
7,1,open,3,,2024-01-06 08:00:00
"""


def run_dbt(folder, *arguments):
    """With no network where the machine allows that, an empty home, and no telemetry."""
    unshare = ["unshare", "-n", *(["--map-root-user"] if os.geteuid() else [])]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        unshare = []
    home = folder.parent / "home"
    home.mkdir(exist_ok=True)
    quiet = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
    done = subprocess.run(
        [*unshare, Dbt().bin / "dbt", *arguments],
        cwd=folder,
        env={"HOME": str(home), "PATH": os.environ["PATH"]} | quiet,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def change_database(folder, sql):
    with duckdb.connect(folder / "shop.duckdb") as connection:
        connection.execute(sql)


def build_rounds(root):
    first, second = root / "first", root / "second"
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(Path(__file__).parent / "shop", second)
    change_database(second, FIRST_TABLES)
    run_dbt(second, "build", "--exclude", "a_later_row_replaces")  # That test needs its table.
    run_dbt(second, "compile", "--full-refresh")
    shutil.copytree(second, first)
    change_database(second, CHANGES)
    (second / "data/orders.csv").write_text(SECOND_ORDERS)
    with open(second / "seeds/countries.csv", "a") as seed:
        seed.write("AT,Austria,43,4,true,1995-01-01,\n")
    run_dbt(second, "build")
    run_dbt(second, "compile")


@pytest.fixture(scope="session")
def dbt_rounds(session_folder):
    """Holds `first`, compiled as a full refresh, and `second`, built again from changed data and
    compiled with its incremental branches. Tests must not change either."""
    root = session_folder / "dbt"
    with open(session_folder / "dbt.flock", "w") as guard:
        fcntl.flock(guard, fcntl.LOCK_EX)
        if not (root / "built").exists():
            build_rounds(root)
            (root / "built").touch()
    return root
