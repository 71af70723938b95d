"""The web page, in a real browser, against `lakana ui` and a team server."""

import csv
import io
import re
import tarfile

import pytest
from playwright.sync_api import expect

from bench.graph_page import measure, write_project
from harness.live import ENDLESS, Gate, wait_for
from harness.page import (
    JOBS,
    card,
    download,
    download_workbook,
    follow,
    open_local,
    press,
    run_query,
    sign_in,
    visit,
)
from harness.served import LocalPage, Served
from harness.team import Team

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"


def test_a_run_is_started_and_watched_to_its_end(page, shop):
    gate = Gate(shop, "gold.slow")
    open_local(page, shop)
    press(page, "Deploy files")
    expect(card(page, "gold.totals")).to_contain_text("Never built")

    press(page, "Run all")
    expect(card(page, "gold.slow")).to_contain_text("Running")
    follow(page, "1 running")
    expect(page.get_by_role("log")).to_contain_text("at the gate")
    expect(page.get_by_role("log")).not_to_contain_text("through the gate")
    gate.open()
    expect(page.get_by_role("log")).to_contain_text("through the gate")
    expect(page.get_by_text("5 succeeded")).to_be_visible()

    follow(page, "Graph")
    expect(card(page, "gold.totals")).to_contain_text("Fresh")
    shop.write("assets/gold/totals.sql", "SELECT 7 AS revenue FROM gold.orders LIMIT 1")
    press(page, "Deploy files")
    card(page, "gold.totals").click()
    expect(page.get_by_role("complementary")).to_contain_text("its code changed")
    press(page, "Run 1 asset")
    expect(card(page, "gold.totals")).to_contain_text("Fresh")
    assert [task["asset"] for task in shop.json("runs", "show")["tasks"]] == ["gold.totals"]
    assert shop.rows("FROM gold.totals") == [(7,)]


def test_a_failure_is_followed_to_its_line_and_resumed(page, shop):
    shop.write("assets/gold/bad.sql", "SELECT\n  id,\n  email::INTEGER AS n\nFROM gold.orders\n")
    shop.lakana("run", code=1)
    shop.write("assets/gold/bad.sql", "SELECT id FROM gold.orders")
    shop.lakana("deploy")
    open_local(page, shop)
    expect(card(page, "gold.bad")).to_contain_text("Failed")
    card(page, "gold.bad").click()
    follow(page, "See why")
    expect(page.get_by_role("alert")).to_contain_text("Could not convert")
    line = page.locator("[aria-current=location]")
    expect(line).to_have_text("email::INTEGER AS n")  # As it ran, not as it is now.
    expect(line).to_have_attribute("data-line", "3")

    press(page, "Resume")
    expect(page.get_by_text("1 succeeded")).to_be_visible()
    follow(page, "Graph")
    expect(card(page, "gold.bad")).to_contain_text("Fresh")
    follow(page, "Runs")
    states = page.locator("tbody .status")
    expect(states).to_have_text(["Succeeded", "Failed"])
    expect(page.get_by_role("row", name="Failed")).to_contain_text(
        "gold.bad, gold.orders and 3 more"
    )
    page.get_by_label("Asset").select_option("raw.events")
    expect(states).to_have_text(["Failed"])
    page.get_by_label("State").select_option("succeeded")
    expect(page.get_by_text("No match in the last 2 runs")).to_be_visible()


def test_a_commands_run_shows_its_critical_path_and_is_cancelled(page, shop):
    shop.write("assets/gold/endless.sql", f"SELECT n FROM gold.totals, ({ENDLESS})")
    shop.start("run", "--select", "gold.endless", "--upstream")
    open_local(page, shop)
    follow(page, "1 running")
    critical = page.locator(".task").filter(has=page.get_by_label("on the critical path"))
    chain = ["raw.events", "gold.orders", "gold.totals", "gold.endless"]
    expect(critical).to_contain_text(chain)
    press(page, "Cancel")
    expect(page.get_by_text("1 cancelled")).to_be_visible()
    assert shop.json("runs", "show")["state"] == "cancelled"


def test_the_critical_path_is_the_longer_branch(page, project):
    project.write("assets/a/quick.sql", "SELECT 1 AS n")
    project.write(
        "assets/a/slow.sql", "SELECT count(*) AS n FROM range(5000000) WHERE hash(range) > 1"
    )
    project.write("assets/a/both.sql", "FROM a.quick UNION ALL FROM a.slow")
    run = project.json("run")
    took = {task["asset"]: task["elapsed_ms"] for task in run["tasks"]}
    longer = max("a.quick", "a.slow", key=took.get)
    open_local(page, project)
    visit(page, f"runs/{run['id']}")
    page.get_by_role("button", name="Critical path:").click()
    expect(page.locator(".task")).to_have_count(2)
    expect(page.locator(".task")).to_contain_text([longer, "a.both"])


def test_a_column_is_found_and_traced_from_the_keyboard(page, shop):
    shop.lakana("run")
    open_local(page, shop)
    expect(card(page, "raw.events")).to_be_visible()
    page.keyboard.press("/")
    hits = page.get_by_role("listbox").get_by_role("option")
    for words, found in [
        ("financ", "gold.ordersOwner: finance"),
        ("core", "gold.ordersTag: core"),
        ("each order", "gold.ordersOne row"),
        ("salary", "raw.payroll.salary"),
        ("tax", "gold.orders.net"),
    ]:
        page.get_by_role("combobox", name="Search").fill(words)
        expect(hits).to_have_text([re.compile(f"^{found}")])
    page.keyboard.press("Enter")
    for _ in "once", "from the address":
        expect(page.locator(".traced")).to_have_count(3)
        expect(card(page, "raw.events")).to_have_text("eventsSQLamount")
        expect(card(page, "gold.totals")).to_have_text("totalsSQLrevenue")
        expect(card(page, "raw.payroll")).to_have_class(re.compile("dim"))
        page.reload()

    shop.write("assets/gold/later.sql", "SELECT 1 AS n")
    shop.lakana("deploy")
    expect(card(page, "gold.later")).to_contain_text("Never built")  # With no reload.
    press(page, "Focus")
    expect(page.locator("[data-asset]")).to_have_count(3)
    card(page, "raw.events").focus()
    page.keyboard.press("Enter")
    expect(page.get_by_role("complementary", name="raw.events")).to_be_visible()


def test_an_asset_shows_its_source_checks_snapshots_and_files(page, shop, tmp_path):
    shop.write(
        "checks/gold/orders/paid.sql",
        "/* lakana\non_failure: warn\n*/\nFROM gold.orders WHERE net < 0",
    )
    run = shop.json("run")["id"]
    shop.lakana("artifact", "upload", "ml.model", shop.write("weights.txt", "1 2 3"))
    open_local(page, shop)
    card(page, "gold.orders").click()
    follow(page, "Details")
    expect(page.get_by_role("row", name="net")).to_contain_text("longWithout the tax.")
    follow(page, "Source")
    expect(page.locator(".code-keyword")).to_have_text(["SELECT", "AS", "FROM"])
    follow(page, "Checks")
    expect(page.get_by_role("row", name="unique_id")).to_contain_text("Passed")
    expect(page.locator(".grid td")).to_have_text(["0", "0@example.com", "-1"])
    assert download(page, "CSV") == b"id,email,net\n0,0@example.com,-1\n"
    assert download_workbook(page) == [["id", "email", "net"], [0, "0@example.com", -1]]
    follow(page, "History")
    snapshot = shop.json("table", "get", "gold.orders")["snapshot_id"]
    expect(page.get_by_role("row", name=str(snapshot))).to_contain_text(run[:8])
    expect(page.get_by_role("figure")).to_contain_text(["Rows3", "Build time"])

    visit(page, "assets/ml.model")
    expect(page.get_by_role("row", name="weights.txt")).to_contain_text("5 B")
    with tarfile.open(fileobj=io.BytesIO(download(page, "Download tar"))) as tar:
        assert tar.extractfile("download/weights.txt").read() == b"1 2 3"


def test_a_query_is_completed_run_located_cancelled_and_saved(page, shop):
    shop.lakana("run")
    server = Served(shop)
    sign_in(page, server, server.token)
    follow(page, "Query")
    expect(page.get_by_label("Tables")).to_contain_text("gold.orders")
    editor = page.get_by_role("textbox", name="SQL")
    for typed, offered in [("FROM gold.or", "gold.orders"), (" o SELECT o.em", "email")]:
        editor.press_sequentially(typed)
        page.get_by_role("option", name=offered).click()
    expect(editor).to_have_text("FROM gold.orders o SELECT o.email")
    editor.press("Control+a")
    editor.press_sequentially("(")
    expect(editor).to_have_text("(")
    editor.press_sequentially("1)")
    expect(editor).to_have_text("(1)")

    run_query(page, "SELECT 1,\n  '🦎', nothing FROM gold.orders")
    expect(page.get_by_role("alert")).to_contain_text('"nothing" not found')
    expect(page.locator(".cm-lintRange-error")).to_have_text("nothing")

    run_query(page, "DESCRIBE gold.orders")
    expect(page.get_by_role("cell", name="email", exact=True)).to_be_visible()
    run_query(page, "EXPLAIN SELECT sum(net) FROM gold.orders")
    expect(page.locator("pre.plan")).to_contain_text("sum(")

    run_query(page, ENDLESS)
    wait_for(lambda: page.title() and server.metric("lakana_active_queries") == 1)
    press(page, "Cancel")
    wait_for(lambda: server.metric("lakana_active_queries") == 0)

    exact = ["9223372036854775807", "-12345678901234567890.100000000"]
    formulas = "'=1+1' AS \"@a\", '+1'::BLOB, '-1'::JSON, union_value(s := '@x')"
    run_query(page, f"SELECT {exact[0]} AS i, {exact[1]} AS d, {formulas} FROM range(1001)")
    expect(page.get_by_role("status")).to_contain_text("The first 1,000 rows")
    first = page.locator(".grid tbody tr").nth(1).locator("td")
    expect(first).to_have_text([*exact, "=1+1", "+1", "-1", "@x"])
    page.get_by_role("region", name="Rows").evaluate("box => box.scrollTo(0, 1e6)")
    expect(page.locator(".grid th").get_by_text("1000", exact=True)).to_be_in_viewport()
    header, *rows = csv.reader(download(page, "CSV").decode().splitlines())
    assert header[2] == "'@a"
    assert rows == [[*exact, "'=1+1", "'+1", "'-1", "'@x"]] * 1001


def test_markup_stays_text(page, project):
    project.write(
        "assets/a/t.sql",
        f'/* lakana\ndescription: "{MARKUP}"\n*/\nSELECT \'{MARKUP}\' AS "{MARKUP}"',
    )
    project.write("assets/a/bad.sql", f'SELECT error("{MARKUP}")::INTEGER AS n FROM a.t')
    run = project.json("run", code=1)["id"]
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    open_local(page, project)
    for view, where in [
        ("graph?asset=a.t", ".panel .description"),
        ("graph?asset=a.t", ".columns"),
        ("assets/a.t", "td b"),
        ("assets/a.t/rows", ".grid td"),
        ("assets/a.t/source", ".code"),
        (f"runs/{run}", ".log"),
        (f"runs/{run}", ".problem"),
        ("runs?search=onerror", "#hit-0"),
    ]:
        visit(page, view)
        expect(page.locator(where)).to_contain_text(MARKUP)
        expect(page.locator("body script, img[src=x]")).to_have_count(0)
    assert {url.split("/")[2] for url in asked} == {page.url.split("/")[2]}
    with pytest.raises(Exception, match="TrustedHTML"), page.context.new_page() as other:
        other.goto(page.url)
        other.evaluate("document.body.innerHTML = '<b>'")


def test_a_restricted_person_sees_masked_values_and_no_hidden_names(page, shop, tmp_path):
    server = Served(shop, LAKANA_DATA_DIR=tmp_path / "team")
    shop.lakana("run")
    shop.lakana("principal", "create", "ana")
    ana = ["--principal", "ana"]
    shop.lakana("grant", "create", "--kind", "NAMESPACE", "--ns", "gold", *ana, "--role", "ANALYST")
    shop.lakana("column-mask", "create", "gold.orders", "email", *ana, "--expression", "'***'")
    token = shop.json("token", "issue", "ana", "laptop")
    replies = []

    def keep_reply(route):
        response = route.fetch()
        replies.append(response.text())
        route.fulfill(response=response)

    page.route("**/api/v1/**", keep_reply)
    page.goto(server.url)
    page.get_by_label("Token").fill("wrong")
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("the token is unknown")
    sign_in(page, server, token["token"])
    expect(page.locator("[data-asset] b")).to_have_text(["orders", "totals"])
    expect(page.get_by_label("Views").get_by_role("link")).to_have_text(
        ["Graph", "Query", "Instance"]
    )
    expect(page.get_by_role("button", name="Run all")).to_be_disabled()
    visit(page, "graph?asset=gold.orders&column=net")
    expect(page.get_by_text("1 table that you may not read")).to_be_visible()
    visit(page, "assets/gold.orders/rows")
    expect(page.locator(".grid td:nth-of-type(2)")).to_have_text(["***"] * 3)
    expect(page.get_by_role("note")).to_have_text("In gold.orders, email is masked for you.")
    assert b"***" in download(page, "CSV")
    assert {email for _, email, _ in download_workbook(page)[1:]} == {"***"}
    visit(page, "query?search=e")
    expect(page.get_by_role("listbox")).to_contain_text("gold.orders.email")
    for view, text in [("assets/raw.events", "No such asset"), ("runs", "You may not see runs")]:
        visit(page, view)
        expect(page.get_by_role("heading", name=text)).to_be_visible()
    visit(page, "instance/audit")
    expect(page.get_by_label("Sections").get_by_role("link")).to_have_text(
        ["Environments", "Connect"]
    )
    expect(page.get_by_role("row", name="dev")).to_be_visible()
    page.unroute_all(behavior="wait")
    assert "gold.totals" in "".join(replies)
    assert not re.findall(r"raw|events|payroll|salary|amount|example\.com", "".join(replies))
    assert shop.json("audit", "list", "--action", "access.denied") == []

    assert token["token"] not in str(page.context.storage_state())
    assert page.evaluate("document.cookie") == ""
    shop.lakana("token", "revoke", token["id"], "--yes")
    follow(page, "Query")
    page.reload()
    expect(page.get_by_label("Token")).to_be_visible()


def test_an_admin_sees_the_instance(page, shop):
    server = Served(shop)
    shop.lakana("run")
    shop.lakana("env", "create", "trial", "--from", "dev")
    shop.write("assets/gold/totals.sql", "SELECT 1 AS revenue")
    (shop.path / "assets/raw/payroll.sql").unlink()
    shop.lakana("deploy")
    shop.lakana(
        "row-filter", "create", "gold.orders", "--principal", "admin", "--expression", "id > 1"
    )
    sign_in(page, server, server.token)
    follow(page, "Instance")
    expect(page.locator("details[open] dl")).to_have_text("Changedgold.totalsRemovedraw.payroll")
    for tab, text in [
        ("Grants", "adminADMINinstance"),
        ("Policies", "id > 1"),
        ("Audit", "token.sign_in"),
    ]:
        follow(page, tab)
        expect(page.get_by_role("table")).to_contain_text(
            re.compile(text.replace("admin", "admin "))
        )
    follow(page, "Deploys")
    page.get_by_label("Environment", exact=True).select_option("trial")
    expect(page.locator("summary b")).to_have_text(["project v1"])

    press(page, "Switch theme")
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    press(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()
    wait_for(lambda: page.context.cookies() == [])


def test_a_job_runs_and_exports_with_no_worker(page, shop):
    shop.write("lakana.yaml", JOBS)
    shop.lakana("run", "--select", "raw.payroll")
    open_local(page, shop)
    follow(page, "Jobs")
    row = page.get_by_role("row", name="yearly")
    due = shop.json("job", "show", "yearly")["next_at"]
    expect(row.locator("time").first).to_have_attribute("datetime", due)
    expect(row).to_contain_text(re.compile(r"12:00.AM GMT\+1"))  # Midnight in Oslo.
    expect(page.get_by_text("no schedule fires")).to_be_visible()
    press(page, "Pause")
    expect(row).to_contain_text("Paused")
    expect(row.locator("time")).to_have_count(0)
    press(page, "Resume")
    expect(row).to_contain_text("Active")

    press(page, "Run now")
    follow(page, "Query")  # It goes on under any view.
    wait_for(lambda: page.title() and (shop.path / "out.duckdb").exists())
    follow(page, "Runs")
    expect(page.locator("tbody tr")).to_have_count(2)
    page.get_by_label("Job", exact=True).select_option("yearly")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("table").get_by_role("link", name="yearly").click()
    expect(page.get_by_role("row", name="Succeeded")).to_contain_text("Exported to out.duckdb")

    (shop.path / "out.duckdb").unlink()
    (shop.path / "out.duckdb/in the way").mkdir(parents=True)
    press(page, "Run now")
    expect(page.get_by_role("row", name="Failed")).to_contain_text("The export failed: ")
    page.get_by_role("row", name="Failed").get_by_role("link").click()
    expect(page.get_by_role("region", name="Job")).to_contain_text("The export failed: ")


def test_a_teams_job_waits_for_a_worker_that_then_shows_its_task(page, project):
    team = Team(project, {})
    project.write("lakana.yaml", "repo: project\njobs:\n  all: {description: Everything.}\n")
    project.write("assets/a/endless.sql", ENDLESS)
    commit = project.commit()
    project.lakana("deploy")
    sign_in(page, team.server, team.server.token)
    follow(page, "Instance")
    expect(page.locator("summary")).to_contain_text(commit[:8])
    follow(page, "Workers")
    expect(page.get_by_role("heading", name="No workers")).to_be_visible()

    visit(page, "jobs/all")
    press(page, "Run now")
    expect(page.get_by_role("row", name="Waiting")).to_contain_text("no worker is active")
    press(page, "Cancel")
    expect(page.get_by_role("row", name="Cancelled")).to_be_visible()
    press(page, "Run now")
    worker = team.start_worker("--jobs", 3, folder=team.server.folder)
    visit(page, "instance/workers")
    row = page.get_by_role("row", name=worker.id[:8])
    expect(row).to_contain_text(re.compile("Active.*1 of 3"))
    follow(page, "a.endless")
    expect(page.get_by_role("region", name="Task")).to_contain_text(f"on worker {worker.id[:8]}")
    press(page, "Cancel")
    expect(page.get_by_text("1 cancelled")).to_be_visible()


def test_an_environments_admin_is_offered_nothing_of_the_whole_instance(page, shop):
    server = Served(shop)
    shop.write("lakana.yaml", JOBS)
    shop.lakana("deploy")
    shop.lakana("principal", "create", "ana")
    shop.lakana("grant", "create", "--kind", "ENVIRONMENT", "--principal", "ana", "--role", "ADMIN")
    sign_in(page, server, shop.json("token", "issue", "ana", "laptop")["token"])
    follow(page, "Jobs")
    expect(page.get_by_role("row", name="yearly")).to_be_visible()
    follow(page, "Instance")
    tabs = page.get_by_label("Sections").get_by_role("link")
    expect(tabs).to_have_text(["Deploys", "Environments", "Connect", "Policies"])
    assert shop.json("audit", "list", "--action", "access.denied") == []


def test_an_empty_project_says_where_assets_go(page, project):
    (project.path / "lakana.yaml").unlink()
    project.lakana("init", "--empty")
    open_local(page, project)
    expect(page.get_by_role("main")).to_contain_text("such as assets/silver/orders.sql")
    project.write("assets/silver/orders.sql", "SELECT 1 AS id")
    press(page, "Deploy files")
    expect(card(page, "silver.orders")).to_contain_text("Never built")


def test_a_project_with_problems_and_a_stopped_server_are_explained(page, project):
    project.write("assets/a/t.sql", "SELECT n\nFROM a.missing")
    local = LocalPage(project)
    page.goto(local.link)
    press(page, "Deploy files")
    expect(page.locator(".notice")).to_contain_text("assets/a/t.sql:2")
    local.stop()
    expect(page.get_by_text("No connection")).to_be_visible()
    follow(page, "Runs")
    expect(page.get_by_role("main").get_by_role("alert")).to_contain_text("doesn't answer")


def test_a_large_graph_has_cards_only_where_it_is_looked_at(page, project, capsys):
    write_project(project.path, 300)
    project.lakana("deploy")
    measure(page, LocalPage(project).link, 300, frames=4)
    assert capsys.readouterr().out.endswith("Every asset was in the graph.\n")
    expect(card(page, "n10.t0150")).to_be_in_viewport()
    assert page.locator("[data-asset]").count() < 150
    press(page, "Show all")
    expect(page.locator("[data-asset]")).to_have_count(0)
