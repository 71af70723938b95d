"""Ten days of examples/shop end with the same tables as one rebuild, and as the shop's books."""

import os
import shutil
import signal
import threading
from collections import Counter, defaultdict
from decimal import Decimal

import duckdb
import pytest

from examples.shop.simulate import CORRECTION, LATE_ROW, NEW_COLUMN, QUIET, Shop
from harness import ROOT
from harness.live import wait_for_tasks

KILLED = 8
KEPT = ["raw.order_events", "raw.customers", "silver.orders", "silver.customer_history"]


class SlowShop(Shop):
    """Holds back the second page for as long as the test wants."""

    def __init__(self, project):
        super().__init__(project)
        self.asked, self.answers = threading.Event(), threading.Event()
        self.answers.set()

    def page(self, since, number):
        if number == 2 and not self.answers.is_set():
            self.asked.set()
            self.answers.wait()
        return super().page(since, number)


@pytest.fixture
def shop(project):
    leftovers = shutil.ignore_patterns(".lakana", "drops", "__pycache__")
    shutil.copytree(ROOT / "examples/shop", project.path, dirs_exist_ok=True, ignore=leftovers)
    project.lock()
    shop = SlowShop(project.path)
    with shop.serve(0) as server:
        config = (project.path / "lakana.yaml").read_text()
        project.write("lakana.yaml", config.replace("8642", str(server.server_port)))
        yield shop
        shop.answers.set()
        server.shutdown()


def export(project, select="gold.*"):
    """Each exported table's columns with their types, and its rows."""
    names = project.json("export", "--select", select, "--to", "shop.duckdb")["tables"]
    with duckdb.connect(project.path / "shop.duckdb", read_only=True) as file:
        tables = {each["name"]: file.sql(f"FROM {each['name']} ORDER BY ALL") for each in names}
        return {name: (t.columns, t.types, t.fetchall()) for name, t in tables.items()}


def books(shop):
    """What gold.daily_revenue should hold."""
    orders, amounts = Counter(), Counter()
    for order in shop.orders.values():
        if order["status"] == "paid":
            key = order["ordered_on"], shop.customers[order["customer_id"]]["city"]
            orders[key] += 1
            amounts[key] += Decimal(order["amount"])
    return sorted((*key, orders[key], amounts[key] / Decimal("1.25")) for key in orders)


def snapshots(project):
    return {t["name"]: t["snapshot_id"] for t in project.json("table", "list") if t["name"] in KEPT}


def kill_in_mid_run(project, shop):
    shop.answers.clear()
    run = project.start("run", "--jobs", "2")
    wait_for_tasks(project, run, {"raw.order_events": "succeeded", "raw.customers": "running"})
    assert shop.asked.wait(300)
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    shop.answers.set()


def test_ten_days(project, shop, project_at, tmp_path):
    cities = defaultdict(list)
    for day in range(1, 11):
        shop.next_day()
        for number, customer in shop.customers.items():
            if cities[number][-1:] != [customer["city"]]:
                cities[number].append(customer["city"])
        before = snapshots(project) if day == QUIET else None
        if day == KILLED:
            kill_in_mid_run(project, shop)
        taken = {task["asset"]: task["rows"] for task in project.json("run")["tasks"]}
        expected = {1: 20, LATE_ROW: 22, CORRECTION: 41, QUIET: 0, KILLED: 0}.get(day, 21)
        assert taken["raw.order_events"] == expected, day
        if day == QUIET:
            assert snapshots(project) == before
        gold = export(project)
        revenue = [(str(on), *rest) for on, *rest in gold["gold.daily_revenue"][2]]
        assert revenue == books(shop), day
        assert ("coupon" in gold["gold.orders"][0]) == (day >= NEW_COLUMN)
    assert project.json("deploy")["version"] == 1
    moves = (
        "SELECT customer_id, list(city ORDER BY valid_from) FROM silver.customer_history GROUP BY 1"
    )
    assert dict(project.rows(moves)) == cities
    assert any(len(each) > 1 for each in cities.values())

    no_data = shutil.ignore_patterns(".lakana", "*.duckdb")
    fresh = project_at(shutil.copytree(project.path, tmp_path / "fresh", ignore=no_data))
    fresh.lakana("run")
    tables, rebuilt = export(project, "*"), export(fresh, "*")
    assert len(tables) == 6
    # No rebuild has a history's old versions.
    assert tables.pop("silver.customer_history") != rebuilt.pop("silver.customer_history")
    assert tables == rebuilt
