"""A real browser, and a small project, for the web page's tests."""

import pytest
from playwright.sync_api import expect

from bench.browser import chromium
from harness.project import HANG_SECONDS

PATIENCE = HANG_SECONDS * 1000 / 2  # In milliseconds.
ORDERS = """\
/* lakana
description: One row for each order.
owner: finance
tags: [core]
columns:
  net: Without the tax.
checks:
  unique: [id]
*/
SELECT id, email, amount - 1 AS net FROM raw.events
"""


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE)
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """It fails the test if a script throws, the policy blocks anything, or a dialog opens."""
    troubles = []

    def note_message(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            troubles.append(message.text)

    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE)
        page.on("console", note_message)
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        yield page
    assert troubles == []


@pytest.fixture
def shop(project):
    project.write(
        "assets/raw/events.sql",
        "SELECT range AS id, range || '@example.com' AS email, 10 * range AS amount FROM range(3)",
    )
    project.write("assets/raw/payroll.sql", "SELECT 1 AS salary")
    project.write("assets/gold/orders.sql", ORDERS)
    project.write("assets/gold/totals.sql", "SELECT sum(net) AS revenue FROM gold.orders")
    return project
