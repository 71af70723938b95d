"""Unit tests of small SQL models, against the same cases in dbt."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench.compare import Comparison
from bench.contenders import Lakana, write
from bench.peers.dbt import Dbt, Dbt2, OfflineDbt, model
from bench.report import against, figures
from bench.workloads import Table

CASES = 500
CASES_OF_MODEL = 5
ORDERS = Table(
    "raw.orders", "SELECT 1 AS id, 1 AS customer_id, 0::DECIMAL(9, 2) AS net, 'open' AS status"
)
CUSTOMERS = Table("raw.customers", "SELECT 1 AS id, 'FR' AS country")
TOTALS = """SELECT c.country, sum(o.net) + {number} AS total, count(*) AS orders
FROM {{0}} o JOIN {{1}} c ON c.id = o.customer_id
WHERE o.status <> 'void'
GROUP BY c.country"""

Rows = list[dict[str, object]]


def rows_of_case(number: int, case: int) -> tuple[dict[str, Rows], Rows]:
    orders: Rows = [
        {"id": 1, "customer_id": 1, "net": 10 + case, "status": "open"},
        {"id": 2, "customer_id": 1, "net": -2.5, "status": "refunded"},
        {"id": 3, "customer_id": 2, "net": 7, "status": "void"},
    ]
    customers: Rows = [{"id": 1, "country": "FR"}, {"id": 2, "country": "DE"}]
    expected: Rows = [{"country": "FR", "total": 7.5 + case + number, "orders": 2}]
    return {ORDERS.name: orders, CUSTOMERS.name: customers}, expected


def write_projects(size: int, scratch: Path, peers: list[Dbt]) -> list[Table]:
    """Returns the models. Each tool's project is in the folder that is named after it."""
    tables = [ORDERS, CUSTOMERS]
    theirs: Rows = []
    for number in range(max(size // CASES_OF_MODEL, 1)):
        name = f"gold.totals{number}"
        tables.append(Table(name, TOTALS.format(number=number), (ORDERS.name, CUSTOMERS.name)))
        ours: Rows = []
        for case in range(CASES_OF_MODEL):
            given, expected = rows_of_case(number, case)
            ours.append({"name": f"case {case}", "given": given, "expect": expected})
            inputs = [{"input": f"ref('{model(t)}')", "rows": rows} for t, rows in given.items()]
            theirs.append(
                {"name": f"case_{number}_{case}", "model": model(name)}
                | {"given": inputs, "expect": {"rows": expected}}
            )
        write(scratch / f"lakana/tests/gold/totals{number}.yaml", json.dumps(ours))
    write(scratch / "lakana/lakana.yaml", "repo: bench\n")
    for table in tables:
        write(scratch / f"lakana/assets/{table.name.replace('.', '/')}.sql", table.sql())
    for peer in peers:
        write(
            scratch / type(peer).__name__ / "models/cases.yml", json.dumps({"unit_tests": theirs})
        )
    return tables


def report(size: int, rounds: int, scratch: Path, with_peers: bool = True) -> Iterator[str]:
    """Markdown lines. Each tool fails if a case does. dbt needs its models built first."""
    peers = [Dbt2(), OfflineDbt()] if with_peers else []
    tables, outcome = write_projects(size, scratch, peers), Comparison(scratch)
    for _ in range(rounds):
        outcome.record("lakana", Lakana().run(scratch / "lakana", "test"))
    for peer in peers:
        folder = scratch / type(peer).__name__
        try:
            peer.build(tables, folder)
            outcome.record(peer.version(), peer.run(folder, "test"))
        except (RuntimeError, subprocess.CalledProcessError) as error:
            yield f"{'FAILED, ' if peer is peers[-1] else ''}{folder.name} can't run: {error}\n"
    yield "Every case passed in Lakana.\n"
    yield from figures(outcome.results)
    for name in list(outcome.results)[1:]:
        yield against(outcome.results["lakana"], outcome.results, name, 1 / 20)
