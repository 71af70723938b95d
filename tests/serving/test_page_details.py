"""What the web page says of assets, runs and the instance."""

import re

import psycopg
from playwright.sync_api import expect

from harness.live import Gate, python_asset, wait_for
from harness.page import add_person, card, follow, open_local, press, sign_in, visit
from harness.served import Served
from harness.sql_port import SqlPort

KINDS = """\
SELECT
  range AS id,
  CASE WHEN range % 4 > 0 THEN ['a', 'b', 'b'][range % 4] END AS "the ""kind",
  CASE WHEN range = 0 THEN 'nan'::DOUBLE ELSE range / 2 END AS half,
  DATE '2026-01-01' + range::INTEGER AS day,
  TIMESTAMPTZ '2026-01-01 00:00:00+00' + to_hours(range) AS moment,
  TIME '08:00' AS clock,
  range::DECIMAL(9, 2) AS price,
  range > 9 AS is_large,
  'n' || range AS word,
  NULL::INTEGER AS nothing,
  [range] AS list
FROM range(160)
"""


def row(page, name):
    return page.get_by_role("row").filter(has=page.get_by_text(name, exact=True))


def test_a_profile_describes_the_rows_that_the_reader_sees(page, project):
    project.write("assets/gold/kinds.sql", KINDS)
    server = Served(project)
    project.lakana("run")
    token, _ = add_person(project, "ana", "--kind", "ENVIRONMENT", "--role", "ANALYST")
    sign_in(page, server, token)
    visit(page, "assets/gold.kinds/profile")
    for name, figures, bars in [
        ("id", ["0", "160", "0", "159"], "^0 to 9: 10 rows; .*; 150 to 159: 10 rows$"),
        ('the "kind', ["40 (25%)", "2", "a", "b"], "^b: 80 rows; a: 40 rows$"),
        ("half", ["0", "160", "0.5", "nan"], "^0.5 to 5.4375: 10 rows; "),
        ("day", ["0", "160", "2026-01-01", "2026-06-09"], "^2026-01-01 to 2026-01-10: 10 rows; "),
        ("clock", ["0", "1", "08:00:00", "08:00:00"], "^08:00:00: 160 rows$"),
        ("is_large", ["0", "2", "false", "true"], "^true: 150 rows; false: 10 rows$"),
        ("word", ["0", "160", "n0", "n99"], "^2 characters: 10 rows; 3 characters: 90 rows; "),
        ("nothing", ["160 (100%)", "0", "", ""], None),
        ("list", ["0", "", "", ""], None),
    ]:
        expect(row(page, name).get_by_role("cell")).to_have_text(
            [name, re.compile("."), *figures, ""]
        )
        if bars:
            expect(row(page, name).get_by_role("img")).to_have_accessible_name(re.compile(bars))

    ana = ["--principal", "ana", "--expression"]
    project.lakana("row-filter", "create", "gold.kinds", *ana, "id < 3")
    project.lakana("column-mask", "create", "gold.kinds", "word", *ana, "'***'")
    expect(row(page, "word").get_by_role("img")).to_have_accessible_name("***: 3 rows")
    expect(page.get_by_role("note")).to_contain_text("filtered for you. In gold.kinds, word is")


def test_an_incomplete_incremental_is_backfilled(page, project):
    days = "SELECT unnest({}::DATE[]) AS day"
    project.lakana("sql", days.format(["2026-03-01", "2026-03-09"]), "--into", "raw.days")
    project.write(
        "assets/gold/days.sql",
        "/* lakana\nmaterialize: incremental\nincremental_key: day\n*/\nFROM raw.days",
    )
    project.lakana("run")
    project.lakana("sql", days.format(["2026-03-04"]), "--into", "raw.days", "--mode", "append")
    project.lakana("run")
    open_local(page, project)
    expect(card(page, "gold.days")).to_contain_text("Incomplete")
    visit(page, "assets/gold.days")
    expect(page.get_by_text("It lacks at least 1 row")).to_be_visible()
    expect(page.get_by_label("From", exact=True)).to_have_value("2026-03-04")
    page.get_by_label("Up to").fill("soon")
    press(page, "Backfill")
    expect(page.locator(".notice").get_by_role("alert")).to_contain_text("soon")
    page.get_by_label("Up to").fill("2026-03-05")
    press(page, "Backfill")
    expect(page.get_by_text("It lacks")).to_have_count(0)
    assert project.rows("SELECT count(*) FROM gold.days") == [(3,)]
    visit(page, f"runs/{project.json('runs', 'show')['id']}")
    expect(page.get_by_text("2026-03-04 up to 2026-03-05")).to_be_visible()


def test_unit_tests_run_again_when_a_file_is_saved(page, shop):
    shop.lakana("deploy")
    open_local(page, shop)
    visit(page, "assets/gold.totals/tests")
    press(page, "Run unit tests")
    expect(page.get_by_text("It has no unit tests")).to_be_visible()
    case = "- {name: adds up, given: {gold.orders: [{net: 1}, {net: 2}]}, expect: [{revenue: 4}]}"
    shop.write("tests/gold/totals.yaml", case)
    expect(row(page, "adds up")).to_contain_text(re.compile("Failed.*revenue.*totals.yaml:1", re.S))
    shop.write("assets/gold/totals.sql", "SELECT sum(net) + 1 AS revenue FROM gold.orders")
    expect(row(page, "adds up")).to_contain_text("Passed")
    shop.write("tests/gold/totals.yaml", "- name: [")
    expect(page.get_by_role("alert")).to_contain_text("tests/gold/totals.yaml")
    assert shop.json("runs", "list") == []


def test_a_timeline_shows_attempts_and_methods_and_is_filtered(page, shop):
    tried = shop.marker("tried")
    body = [f"if not os.path.exists({str(tried)!r}): open({str(tried)!r}, 'w'); raise OSError()"]
    python_asset(shop, "gold.flaky", body, "retries=1, retry_delay=0")
    shop.write("assets/gold/bad.sql", "SELECT email::INTEGER AS n FROM gold.orders")
    run = shop.json("run", code=1)
    open_local(page, shop)
    visit(page, f"runs/{run['id']}")
    tasks = page.locator(".task")
    expect(tasks.filter(has_text="gold.flaky").get_by_title("Try 1 failed after")).to_be_attached()
    tasks.filter(has_text="gold.totals").filter(has_text=", full").click()
    [reason] = [task["refresh_reason"] for task in run["tasks"] if task["asset"] == "gold.totals"]
    expect(page.get_by_role("region", name="Task")).to_contain_text(reason.replace("`", ""))
    press(page, "1 failed")
    expect(tasks).to_have_text([re.compile("gold.bad")])


def test_a_log_is_plain_and_holds_still_while_it_is_read(page, project):
    noisy = [r"print('\x1b[31mred\x1b[0m', flush=True)", r"print('10%\r55%\rdone', flush=True)"]
    Gate(project, "a.noisy", noisy).open()
    run = project.json("run")["id"]
    open_local(page, project)
    visit(page, f"runs/{run}")
    expect(page.get_by_role("log")).to_contain_text(re.compile(r"red[^%]*done"))
    assert not re.search(r"[\x1b\r%]|\[31m", page.get_by_role("log").text_content())

    # A real task would need a minute to log so many separate entries.
    lines = list(range(600))

    def answer(route):
        reply = route.fetch().json()
        after = int((re.search(r"after=(\d+)", route.request.url) or [0, 0])[1])
        entry = {"asset": "a.noisy", "attempt": 1, "logged_at": reply["started_at"]}
        entries = [entry | {"text": f"line {n}\n"} for n in lines[after:]]
        route.fulfill(json=reply | {"state": "running", "cursor": len(lines), "entries": entries})

    page.route("**/logs?*", answer)
    page.reload()
    expect(page.get_by_text("line 599")).to_be_in_viewport()
    read = page.get_by_text("line 150", exact=True)
    read.evaluate("line => line.scrollIntoView()")
    expect(read).to_be_in_viewport()
    place = read.bounding_box()
    lines.extend(range(600, 900))
    expect(page.get_by_text("line 899")).to_be_attached()
    assert read.bounding_box() == place
    page.unroute_all(behavior="wait")


def test_search_ranks_folds_and_says_where_it_cuts(page, shop):
    front = "/* lakana\n{}\n*/\n"
    wide = ", ".join(f"{n} AS c{n}_finance" for n in range(60))
    shop.write("assets/raw/wide.sql", front.format("description: Of Zürich.") + f"SELECT {wide}")
    shop.write("assets/gold/copy.sql", front.format("tags: [more]") + "SELECT net FROM gold.orders")
    shop.lakana("run")
    open_local(page, shop)
    visit(page, "graph?search=finance")
    hits = page.get_by_role("listbox").get_by_role("option")
    expect(page.get_by_role("dialog")).to_contain_text("The first 50 of 61 results")
    expect(hits.first).to_contain_text("gold.orders")
    press(page, "Show more")
    expect(hits).to_have_count(61)
    for words, found in [
        ("owner:finance", ["gold.orders"]),
        ("tag:more", ["gold.copy"]),
        ("tax", ["gold.copy.net", "gold.orders.net"]),
        ("tag:core tax", ["gold.orders.net"]),
        ("zurich", ["raw.wide"]),
    ]:
        page.get_by_role("combobox", name="Search").fill(words)
        expect(hits).to_have_text([re.compile(f"^{name}") for name in found])
    expect(hits.locator("mark")).to_have_text("Zürich")


def test_a_table_that_is_only_read_has_its_checks_and_a_field_its_trace(page, project):
    project.lakana("sql", "SELECT {'zip': 1, 'city': 'Oslo'} AS address", "--into", "raw.people")
    project.write("assets/gold/zips.sql", "SELECT address.zip AS zip FROM raw.people")
    project.write("checks/raw/people/has_zip.sql", "FROM raw.people WHERE address.zip IS NULL")
    open_local(page, project)
    follow(page, "Runs")
    press(page, "Run all")  # Nothing is deployed yet.
    expect(page.get_by_role("row", name="Succeeded")).to_be_visible()
    visit(page, "assets/raw.people/checks")
    expect(page.get_by_role("row", name="has_zip")).to_contain_text("Passed")
    visit(page, "graph?asset=gold.zips&column=zip")
    page.get_by_role("link", name="address.zip").click()
    expect(page.get_by_role("region", name="Goes to")).to_contain_text("gold.zips")


def test_rollbacks_undeploys_and_broken_policies_are_shown(page, shop):
    server = Served(shop)
    shop.lakana("run")
    shop.lakana("principal", "create", "ana")
    shop.lakana(
        "row-filter", "create", "raw.payroll", "--principal", "ana", "--expression", "salary > 1"
    )
    sign_in(page, server, server.token)
    visit(page, "instance/policies")
    expect(page.get_by_role("row", name="raw.payroll")).not_to_contain_text("Broken")
    shop.write("assets/raw/payroll.sql", "SELECT 1 AS wage")
    shop.lakana("run")
    expect(page.get_by_role("row", name="raw.payroll")).to_contain_text("Broken")

    follow(page, "Deploys")
    shop.lakana("rollback")
    expect(page.get_by_text("is rolled back to v1")).to_be_visible()
    expect(page.locator(".reversal")).to_contain_text("project was rolled back to v1")
    shop.lakana("undeploy", "--yes")
    expect(page.get_by_text("is undeployed")).to_be_visible()
    expect(page.locator("summary b")).to_have_text(["project v2", "project v1"])


def test_the_connection_string_reaches_the_chosen_environment(page, project):
    server = SqlPort(project)
    project.lakana("env", "create", "trial")
    project.lakana("sql", "SELECT 7 AS n", "--into", "gold.only", "--env", "trial")
    token, _ = add_person(project, "ana", "--kind", "INSTANCE", "--role", "ANALYST")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    sign_in(page, server, token)
    visit(page, "instance/connect")
    page.get_by_label("Environment").select_option("trial")
    shown = page.get_by_role("region", name="SQL port")
    url = f"postgresql://lakana@127.0.0.1:{server.port}/trial"
    expect(shown).to_contain_text(url)
    press(page, "Copy")
    expect(page.locator(".notice")).to_contain_text("Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    with psycopg.connect(copied, password=token, gssencmode="disable") as database:
        assert database.execute("SELECT n FROM gold.only").fetchall() == [(7,)]

    # These are the replies of a server with TLS on every address, and of one with no SQL port.
    status = {}
    page.route("**/api/v1/status*", lambda route: route.fulfill(json=status))
    for sql_url, text in [
        ("postgresql://lakana@[::]:5433/dev?sslmode=verify-full", "127.0.0.1:5433/trial?sslmode="),
        (None, "There is no SQL port"),
    ]:
        status["sql_url"] = sql_url
        page.reload()
        expect(page.get_by_role("main")).to_contain_text(text)


def test_long_names_fit_and_stay_distinct(page, project):
    name = "customer_lifetime_value_by_region_and_acquisition_channel_for_the_year_"
    for year in 2025, 2026:
        project.write(f"assets/gold/{name}{year}.sql", "SELECT 1 AS n")
    server = Served(project)
    project.lakana("run")
    token, _ = add_person(project, "a" * 60, "--kind", "INSTANCE", "--role", "ADMIN")
    project.lakana("table", "describe", f"gold.{name}2025", "--text", "Long.", "--as", "a" * 60)
    page.set_viewport_size({"width": 1100, "height": 800})
    sign_in(page, server, token)
    titles = page.locator("[data-asset] b")
    expect(titles).to_have_text([re.compile("2025$"), re.compile("2026$")])
    fits = "box => box.scrollWidth <= box.clientWidth && box.scrollHeight <= box.clientHeight"
    wait_for(lambda: page.evaluate("document.fonts.status") == "loaded")
    assert titles.first.evaluate(fits)
    assert card(page, f"gold.{name}2025").evaluate(fits)
    visit(page, "instance/audit")
    expect(page.get_by_role("table")).to_contain_text(name)
    assert page.locator(".listing").evaluate(fits)
    assert page.get_by_role("banner").evaluate(fits)
