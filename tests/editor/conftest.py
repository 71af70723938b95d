import contextlib
import json

import pytest

from harness.editor import Editor

SHOP = {
    "lakana.yaml": """repo: project
vars:
  vat: 0.20
  regions: [eu, us]
""",
    "macros/money.sql": """-- Prices.
CREATE MACRO cents(x) AS round(x * 100);
CREATE MACRO gross(net) AS cents(net * (1 + $vat)) / 100;
""",
    "seeds/raw/customers.csv": "id,name,region\n1,Ana,eu\n",
    "seeds/raw/customers.yaml": "description: Who buys.\ncolumns:\n  name: The full name.\n",
    "assets/raw/orders.sql": """/* lakana
description: Every order.
owner: sales
columns:
  amount: Before tax.
*/
SELECT 1 AS id, 1 AS customer_id,
  9.5::DECIMAL(9, 2) AS amount,
  {'city': 'Lyon', 'zip': 69001} AS address
""",
    "assets/silver/orders.sql": "SELECT * FROM raw.orders WHERE amount > 0\n",
    "assets/silver/sales.sql": """WITH paid AS (
  SELECT id, customer_id, amount AS net FROM orders
)
SELECT c.name, p.net, gross(p.net) AS total
FROM paid p JOIN raw.customers c ON c.id = p.customer_id
""",
    "assets/gold/report.sql": """SELECT name, sum(net) AS revenue, max(total) AS largest
FROM silver.sales
GROUP BY name
""",
    "checks/silver/sales/positive.sql": "FROM sales WHERE net < 0\n",
}


@pytest.fixture
def shop(project):
    for path, text in SHOP.items():
        project.write(path, text)
    return project


@pytest.fixture
def start_editor():
    with contextlib.ExitStack() as stack:

        def start(*args, **options):
            editor = Editor(*args, **options)
            stack.callback(editor.quit)
            return editor

        yield start


@pytest.fixture
def editor(shop, start_editor):
    return start_editor(shop)


@pytest.fixture
def check_agreement():
    """Returns a function that compares the editor's diagnostics with those of `validate`."""

    def check(editor, project):
        result = project.lakana("validate", "--output", "json", code=None)
        report = json.loads(result.err)["error"] if result.code else result.json()
        theirs = [
            (
                each.get("path", "lakana.yaml"),
                severity,
                each["message"] + (f"\nhint: {each['hint']}" if "hint" in each else ""),
            )
            for severity, key in ((1, "problems"), (2, "warnings"))
            for each in report.get(key, [])
        ]
        ours = [
            (path, each.severity, each.message)
            for path, diagnostics in editor.diagnostics().items()
            for each in diagnostics
            if each.severity <= 2
        ]
        assert sorted(ours) == sorted(theirs)
        return len(ours)

    return check
