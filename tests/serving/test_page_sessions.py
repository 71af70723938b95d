"""The web page shows one person only what they may see now."""

import re

import pytest
from playwright.sync_api import expect

from harness.page import (
    JOBS,
    add_person,
    card,
    cells,
    editor,
    follow,
    press,
    run_query,
    sign_in,
    slow_down,
    visit,
    wait_for_beats,
)
from harness.served import Served

GOLD = ["--kind", "NAMESPACE", "--ns", "gold", "--role", "ANALYST"]


def enter_token(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


@pytest.mark.parametrize("ending", ["sign out", "sign out offline", "revoke"])
def test_the_end_of_a_session_hides_the_data_and_says_why(page, shop, ending):
    server = Served(shop)
    shop.lakana("run")
    token = shop.json("token", "issue", "admin", "laptop")
    sign_in(page, server, token["token"])
    visit(page, "assets/gold.orders/rows")
    expect(cells(page)).to_have_count(9)
    slow_down(page, 4)
    asked = []
    page.on("request", lambda request: asked.append(request.url))

    if ending == "revoke":
        shop.lakana("token", "revoke", token["id"], "--yes")
    else:
        if ending == "sign out offline":
            page.route("**/*", lambda route: route.abort())
        press(page, "Sign out")
    reason = "the session has ended" if ending == "revoke" else "You signed out"
    expect(page.get_by_role("status")).to_contain_text(reason)
    expect(cells(page)).to_have_count(0)
    assert not [url for url in asked if "/whoami" in url]

    page.unroute("**/*")
    enter_token(page, server.token)
    # Only someone who didn't choose to leave comes back to where they were.
    expect(cells(page).first if ending == "revoke" else card(page, "gold.orders")).to_be_visible()


def test_a_revoked_grant_and_a_new_policy_show_without_a_denial(page, shop):
    server = Served(shop)
    shop.lakana("run")
    token, gold = add_person(shop, "ana", *GOLD)
    ana = ["--principal", "ana"]
    raw = shop.json("grant", "create", *ana, "--kind", "NAMESPACE", "--ns", "raw", *GOLD[-2:])
    page.clock.set_fixed_time("2030-01-01")  # Each minute's new graph could cross a revocation.
    sign_in(page, server, token)
    visit(page, "assets/gold.orders/rows")
    expect(cells(page)).to_have_count(9)

    shop.lakana("row-filter", "create", "gold.orders", *ana, "--expression", "id = 2")
    expect(cells(page)).to_have_text(["2", "2@example.com", "19"])
    expect(page.get_by_role("note")).to_have_text("The rows of gold.orders are filtered for you.")

    page.keyboard.press("/")
    expect(page.get_by_role("listbox")).to_contain_text("gold.orders")
    shop.lakana("grant", "revoke", gold["id"], "--yes")
    expect(page.get_by_text("No such asset")).to_be_visible()
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_text(
        ["raw.eventsTable", "raw.payrollTable"]
    )
    shop.lakana("grant", "revoke", raw["id"], "--yes")
    expect(page.get_by_text("ana has no access yet")).to_be_visible()
    wait_for_beats(page, 3)
    assert shop.json("audit", "list", "--action", "access.denied") == []

    shop.lakana("grant", "create", *ana, *GOLD)
    expect(cells(page)).to_have_count(3)


def test_tabs_agree_and_nobody_inherits_an_address_or_a_draft(page, shop):
    server = Served(shop)
    shop.lakana("run")
    token, _ = add_person(shop, "ana", *GOLD)
    own = shop.json("token", "issue", "admin", "laptop")
    sign_in(page, server, own["token"])
    visit(page, "assets/raw.payroll")
    follow(page, "Rows")
    page.get_by_label("Views").get_by_role("link", name="Query").click()
    run_query(page, "FROM raw.payroll")
    expect(cells(page)).to_have_text(["1"])
    other = page.context.new_page()
    other.goto(server.url)
    expect(other.locator(".who")).to_have_text("admin")

    shop.lakana("token", "revoke", own["id"], "--yes")
    enter_token(other, token)
    expect(page.locator(".who")).to_have_text("ana")
    page.wait_for_url("**/dev/graph")
    page.evaluate("history.back()")
    wait_for_beats(page, 1)
    page.wait_for_url("**/dev/graph")
    follow(page, "Query")
    expect(editor(page)).to_have_text("SELECT … FROM namespace.table")

    press(other, "Sign out")
    expect(page.get_by_role("status")).to_have_text("You signed out in another tab.")


def test_a_button_without_its_right_says_why(page, shop):
    server = Served(shop)
    shop.write("lakana.yaml", JOBS)
    shop.write("assets/gold/bad.sql", "SELECT email::INTEGER AS n FROM gold.orders")
    run = shop.json("run", code=1)["id"]
    token, _ = add_person(shop, "ana", "--kind", "ENVIRONMENT", "--action", "READ_ENVIRONMENT")
    sign_in(page, server, token)
    for view, name in [
        ("graph", "Run all"),
        ("assets/gold.orders", "Run 1 asset"),
        ("jobs", "Pause"),
        ("jobs/yearly", "Run now"),
        (f"runs/{run}", "Resume"),
    ]:
        visit(page, view)
        button = page.get_by_role("button", name=name)
        expect(button).to_be_disabled()
        button.press("Enter")
        expect(page.locator(".notice")).to_contain_text("You lack the right RUN on dev")
        press(page, "Dismiss")

    # The log is refused once, and isn't asked for again.
    expect(page.get_by_role("heading", name="You may not see this")).to_be_visible()
    denials = shop.json("audit", "list", "--action", "access.denied")
    wait_for_beats(page, 3)
    assert shop.json("audit", "list", "--action", "access.denied") == denials
    shop.lakana("grant", "create", "--kind", "ENVIRONMENT", "--principal", "ana", "--action", "RUN")
    expect(page.get_by_role("button", name="Resume")).to_be_enabled()


def test_the_pulse_tells_nothing_of_what_is_hidden(shop, postgres):
    server = Served(shop, LAKANA_DATABASE__URL=postgres.new_database())
    shop.lakana("run")
    shop.lakana("env", "create", "hidden")
    token, _ = add_person(shop, "ana", *GOLD)

    def pulse(env="dev"):
        return server.request("GET", f"/api/v1/pulse?env={env}", token=token).json()

    before = pulse()
    assert [each["name"] for each in before["environments"]] == ["dev"]
    assert pulse("hidden") == pulse("missing") == before | {"revisions": None}
    shop.write("assets/raw/payroll.sql", "/* lakana\ndescription: Pay.\n*/\nSELECT 2 AS salary")
    shop.lakana("run", "--select", "raw.payroll")
    add_person(shop, "ben", *GOLD)
    assert pulse() == before

    shop.lakana("table", "describe", "gold.totals", "--text", "All of it.")
    after = pulse()["revisions"]
    assert [key for key in after if after[key] != before["revisions"][key]] == ["catalog"]
    assert server.request("GET", "/api/v1/pulse?env=dev").json()["projects"] == [
        {"name": "project", "deployed": True}
    ]

    # Someone who sees runs and names, but no rows, learns of a new table and not of a write.
    token, _ = add_person(shop, "cai", "--kind", "ENVIRONMENT", "--action", "READ_ENVIRONMENT")
    names = ["--kind", "NAMESPACE", "--ns", "raw", "--action", "READ_NAMESPACE"]
    shop.lakana("grant", "create", "--principal", "cai", *names)
    before = pulse()
    shop.lakana("sql", "SELECT 3 AS salary", "--into", "raw.payroll", "--mode", "append")
    shop.lakana("table", "describe", "raw.payroll", "--column", "salary", "--text", "Too low.")
    shop.lakana("sql", "SELECT 1 AS n", "--into", "secret.plans")
    assert pulse() == before
    shop.lakana("sql", "SELECT 1 AS n", "--into", "raw.more")
    assert pulse()["revisions"]["catalog"] != before["revisions"]["catalog"]


def test_search_and_notes_name_only_what_the_reader_may_see(page, project):
    front = "/* lakana\ncolumns:\n  {}\n*/\n"
    project.write("assets/raw/staff.sql", front.format("pay: Hidden words.") + "SELECT 5 AS pay")
    project.write("assets/gold/copy.sql", "SELECT pay AS wage FROM raw.staff")
    project.write("assets/gold/own.sql", front.format("n: Open words.") + "SELECT 1 AS n")
    server = Served(project)
    project.lakana("run")
    token, _ = add_person(project, "ana", *GOLD)
    ana = ["--principal", "ana"]
    project.lakana("column-mask", "create", "raw.staff", "pay", *ana, "--expression", "0")
    sign_in(page, server, token)
    visit(page, "assets/gold.copy/rows")
    expect(cells(page)).to_have_text(["0"])
    expect(page.get_by_role("note")).to_have_text("In gold.copy, wage is masked for you.")
    visit(page, "graph?search=words")
    hits = page.get_by_role("listbox").get_by_role("option")
    expect(hits).to_have_text([re.compile("^gold.own.n")])
    names = ["--kind", "NAMESPACE", "--ns", "raw", "--role", "VIEWER"]
    project.lakana("grant", "create", *ana, *names)
    expect(hits).to_have_count(3)
