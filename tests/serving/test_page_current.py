"""Every view of the web page follows what happens elsewhere, also through failed requests."""

import random
import re

from playwright.sync_api import expect

from harness.live import ENDLESS, Gate, wait_for_tasks
from harness.page import (
    card,
    cells,
    follow,
    open_local,
    press,
    sign_in,
    slow_down,
    visit,
    wait_for_beats,
)
from harness.served import Served

EVENTS = "SELECT 7 AS id, 'new@example.com' AS email, 5 AS amount"


def test_an_edit_shows_as_it_is_saved(page, shop):
    shop.lakana("run")
    open_local(page, shop)
    files = page.get_by_label("Your files")
    expect(card(page, "gold.totals")).to_contain_text("Fresh")

    shop.write("assets/raw/events.sql", EVENTS)
    expect(card(page, "raw.events")).to_contain_text("Stale")
    expect(card(page, "gold.totals")).to_contain_text("May be stale")
    expect(files).to_contain_text("Not deployed: 1 changed")

    totals = (shop.path / "assets/gold/totals.sql").read_text()
    shop.write("assets/gold/totals.sql", "SELECT\n  nothing FROM gold.orders")
    expect(card(page, "gold.totals")).to_contain_text("Has a problem")
    expect(card(page, "raw.events")).to_contain_text("Stale")
    expect(files.get_by_role("alert")).to_contain_text("assets/gold/totals.sql:2")
    shop.write("assets/gold/totals.sql", totals)
    config = shop.write("lakana.yaml", "repo: [")
    expect(files.get_by_role("alert")).to_contain_text("lakana.yaml")
    expect(card(page, "raw.events")).to_contain_text("Unknown")
    page.reload()
    expect(files.get_by_role("alert")).to_contain_text("lakana.yaml")
    expect(card(page, "raw.events")).to_contain_text("Unknown")
    config.write_text("repo: project\n")
    shop.write("assets/more/new.sql", "SELECT 1 AS n")
    expect(files).to_contain_text("Not deployed: 1 added, 1 changed")
    expect(card(page, "raw.events")).to_contain_text("Stale")
    assert len(shop.json("deploys", "list")) == 1

    press(page, "Run all")
    expect(page.get_by_role("button", name="5 fresh")).to_be_visible()
    expect(files).to_have_count(0)


def test_open_views_follow_rebuilds_and_deploys(page, shop):
    shop.write(
        "assets/gold/seen.sql", "/* lakana\nmaterialize: view\n*/\nSELECT id FROM raw.events"
    )
    server = Served(shop)
    shop.lakana("run")
    sign_in(page, server, server.token)

    visit(page, "assets/gold.seen/rows")
    expect(cells(page)).to_have_text(["0", "1", "2"])
    shop.lakana("sql", EVENTS, "--into", "raw.events", "--mode", "replace")
    expect(cells(page)).to_have_text(["7"])
    shop.write("assets/gold/seen.sql", "/* lakana\nmaterialize: view\n*/\nSELECT 8 AS id")
    shop.lakana("run", "--select", "gold.seen")
    expect(cells(page)).to_have_text(["8"])

    visit(page, "graph?asset=gold.totals&column=revenue")
    expect(card(page, "raw.events")).to_contain_text("amount")
    shop.write("assets/gold/totals.sql", "SELECT sum(id) AS revenue FROM gold.orders")
    shop.lakana("run")
    expect(card(page, "raw.events")).to_have_text("eventsSQLid")

    visit(page, "assets/gold.totals/checks")
    expect(page.get_by_text("It has no checks")).to_be_visible()
    shop.write("checks/gold/totals/positive.sql", "FROM gold.totals WHERE revenue < 0")
    shop.lakana("deploy")
    expect(page.get_by_role("row", name="positive")).to_contain_text("Not run")
    shop.lakana("run")
    expect(page.get_by_role("row", name="positive")).to_contain_text("Passed")
    shop.write("checks/gold/totals/positive.sql", "FROM gold.totals WHERE revenue > 0")
    shop.lakana("deploy")
    expect(page.get_by_role("row", name="positive")).to_contain_text("Not run")

    visit(page, "assets/gold.totals?search=kroner")
    expect(page.get_by_text("Nothing in dev matches")).to_be_visible()
    shop.lakana("table", "describe", "gold.totals", "--column", "revenue", "--text", "In kroner.")
    expect(page.get_by_role("listbox")).to_contain_text("gold.totals.revenue")
    page.keyboard.press("Escape")
    expect(page.get_by_role("row", name="revenue")).to_contain_text("In kroner.")

    shop.lakana("env", "create", "trial")
    expect(page.get_by_label("Environment").locator("option")).to_have_text(["dev", "trial"])


def test_a_changed_check_has_no_outcome(project):
    def write(limit="20", variable="20", macro="20", comment=""):
        project.write("lakana.yaml", f"repo: project\nvars: {{most: {variable}}}\n")
        project.write("macros/most.sql", f"CREATE MACRO most() AS {macro};")
        project.write(
            "assets/a/t.sql",
            "/* lakana\nchecks:\n  unique: [id]\n  warn:\n"
            f"    expression: {{small: id < {limit}}}\n*/\nSELECT 1 AS id",
        )
        project.write("checks/a/t/by_variable.sql", f"{comment}FROM a.t WHERE id > $most")
        project.write("checks/a/t/by_macro.sql", "FROM a.t WHERE id > most()")

    write()
    project.lakana("run")
    for change, outdated in [
        ({"limit": "0"}, ["expression_small"]),
        ({"variable": "0"}, ["by_variable"]),
        ({"macro": "0"}, ["by_macro"]),
        ({"comment": "-- The same query.\n"}, []),
    ]:
        write(**change)
        project.lakana("deploy")
        checks = project.json("check", "list")
        assert len(checks) == 4
        assert [check["name"] for check in checks if not check["latest"]] == outdated


def test_an_idle_page_asks_only_what_has_changed(page, shop):
    server = Served(shop)
    shop.lakana("run")
    page.clock.set_fixed_time("2030-01-01")  # The graph is also loaded again each minute.
    sign_in(page, server, server.token)
    visit(page, "assets/gold.orders/rows")
    expect(cells(page)).to_have_count(9)
    wait_for_beats(page, 1)
    asked = set()
    page.on("request", lambda request: asked.add(request.url.removeprefix(server.url)))
    wait_for_beats(page, 3)
    assert {path for path in asked if "/assets/" not in path} == {"/api/v1/pulse?env=dev"}


def test_a_view_says_that_it_is_out_of_date_and_recovers(page, shop):
    shop.lakana("run")
    open_local(page, shop)
    visit(page, "assets/raw.payroll/rows")
    expect(cells(page)).to_have_text(["1"])
    page.route("**/queries/preview*", lambda route: route.fulfill(status=502, body="Bad gateway"))
    shop.lakana("sql", "SELECT 2 AS salary", "--into", "raw.payroll", "--mode", "replace")
    expect(page.get_by_role("banner")).to_contain_text("Out of date")
    expect(cells(page)).to_have_text(["1"])
    page.unroute_all()
    expect(cells(page)).to_have_text(["2"])
    expect(page.get_by_role("banner")).not_to_contain_text("Out of date")

    held = []
    page.route("**/graph*", lambda route: held.append(route))
    shop.lakana("sql", "SELECT 3 AS salary", "--into", "raw.payroll", "--mode", "replace")
    expect(page.get_by_title("the server is slow to answer")).to_contain_text("Out of date")
    expect(cells(page)).to_have_text(["2"])
    page.route("**/graph*", lambda route: route.continue_())
    for route in held:
        route.continue_()
    expect(cells(page)).to_have_text(["3"])
    expect(page.get_by_role("banner")).not_to_contain_text("Out of date")

    page.route("**/pulse*", lambda _: None)  # The requests are never answered.
    expect(page.get_by_role("banner")).to_contain_text("No connection since")
    page.unroute_all()
    expect(page.get_by_role("banner")).not_to_contain_text("No connection")


def test_a_run_is_followed_on_a_slow_machine_that_drops_requests(page, shop):
    gate = Gate(shop, "gold.slow")
    running = shop.start("run")
    gate.wait(running)
    open_local(page, shop)
    slow_down(page, 4)
    chance, seen = random.Random(1), set()

    def drop_some(route):
        is_new = route.request.url not in seen
        seen.add(route.request.url)
        return route.abort() if is_new or chance.random() < 0.3 else route.fallback()

    page.route("**/api/v1/**", drop_some)
    follow(page, "1 running")
    expect(page.get_by_role("log")).to_contain_text("at the gate")
    gate.open()
    expect(page.get_by_text("5 succeeded")).to_be_visible()
    expect(page.get_by_role("log").get_by_text("through the gate")).to_have_count(1)
    follow(page, "Graph")
    expect(card(page, "gold.slow")).to_contain_text("May be stale")


def test_a_long_run_stays_in_sight_below_newer_ones(page, project):
    server = Served(project)
    project.write("assets/a/quick.sql", "SELECT 1 AS n")
    gate = Gate(project, "a.slow")
    running = project.start("run", "--select", "a.slow")
    gate.wait(running)
    runs = "/api/v1/environments/dev/runs"
    for _ in range(101):
        body = {"project": "project", "select": ["a.quick"], "stale": True}
        started = server.request("POST", runs, body, {"content-type": "application/json"}).json()
        source = f"{runs}/{started['id']}?wait_ms=1000"
        while server.request("GET", source).json()["state"] == "running":
            pass
    sign_in(page, server, server.token)
    visit(page, "runs?state=running")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.get_by_role("link", name="1 running")).to_be_visible()
    gate.open()
    expect(page.locator("tbody tr")).to_have_count(0)
    expect(page.get_by_role("link", name="1 running")).to_have_count(0)


def test_failed_goes_with_its_cause(page, shop):
    server = Served(shop)
    shop.lakana("run")
    good = (shop.path / "assets/gold/totals.sql").read_text()
    shop.write("assets/gold/totals.sql", "SELECT email::INTEGER AS revenue FROM gold.orders")
    shop.lakana("run", code=1)
    sign_in(page, server, server.token)
    expect(card(page, "gold.totals")).to_contain_text("Failed")
    shop.write("assets/gold/totals.sql", good)
    shop.lakana("deploy")
    assert shop.json("plan")["stale"] == []
    expect(card(page, "gold.totals")).to_contain_text("Fresh")


def test_a_double_click_does_not_undo_itself(page, project):
    project.write("lakana.yaml", "repo: project\njobs:\n  all: {schedule: {cron: '@yearly'}}\n")
    project.write("assets/a/endless.sql", ENDLESS)
    wait_for_tasks(project, project.start("run"), {"a.endless": "running"})
    open_local(page, project)

    def click_twice(first, second):
        """The second click comes only when the other button has taken the first one's place."""
        press(page, first)
        page.get_by_role("button", name=second, exact=True).hover()
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        wait_for_beats(page, 2)
        expect(page.get_by_role("button", name=second, exact=True)).to_be_visible()

    follow(page, "1 running")
    click_twice("Cancel", "Resume")
    assert [run["state"] for run in project.json("runs", "list")] == ["cancelled"]
    follow(page, "Jobs")
    click_twice("Pause", "Resume")
    visit(page, f"query?sql={ENDLESS}")
    expect(page.get_by_role("textbox", name="SQL")).to_contain_text(re.compile("^SELECT"))
    click_twice("Run", "Cancel")
