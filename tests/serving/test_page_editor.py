"""The web page's editor writes only what was typed or chosen, and loses none of it."""

import re

import duckdb
import pytest
from playwright.sync_api import expect

from harness import ROOT
from harness.page import (
    cells,
    download,
    download_workbook,
    editor,
    follow,
    open_local,
    run_query,
    visit,
)


@pytest.fixture
def query(page, shop):
    shop.write("assets/gold/words.sql", 'SELECT 1 AS "default", 2 AS "check", 3 AS "two words"')
    shop.lakana("run")
    open_local(page, shop)
    follow(page, "Query")
    expect(page.get_by_label("Tables")).to_contain_text("gold.words")
    return editor(page)


def type_until_offered(page, typed, offered):
    editor(page).press_sequentially(typed)
    # The list is disabled until it has caught up with the last key.
    current = page.locator(".cm-tooltip-autocomplete:not(.cm-tooltip-autocomplete-disabled)")
    expect(current.get_by_role("option").first).to_contain_text(offered)


def test_enter_takes_only_a_chosen_suggestion(page, query):
    type_until_offered(page, "SELECT orders", "gold.orders")
    query.press("Enter")
    type_until_offered(page, "FROM gold.tot", "gold.totals")
    query.press("ArrowDown")
    query.press("Enter")
    type_until_offered(page, " WHERE rev", "revenue")
    query.press("Tab")
    expect(page.locator(".cm-line")).to_have_text(
        ["SELECT orders", "FROM gold.totals WHERE revenue"]
    )


def test_what_is_typed_is_what_is_run(page, query):
    for typed, result in [
        ("SELECT length('a\nb')", "3"),
        ("  SELECT length('a  \n  \n(\n)')", "10"),
        ("WITH a AS (\nSELECT 1 AS x\n)\nFROM a", "1"),
        ("SELECT 1 -- since the '90s\n+ 1", "2"),
    ]:
        query.press("Control+a")
        query.press_sequentially(typed)
        with page.expect_request("**/queries/preview*") as sent:
            query.press("Control+Enter")
        assert sent.value.post_data_json["query"] == typed
        expect(cells(page)).to_have_text([result])
    query.press("Control+a")
    query.press_sequentially("SELECT length('a")
    for key in ["Shift+Enter", *["Space"] * 4, "Backspace", "'", ")", "Control+Enter"]:
        query.press(key)
    expect(cells(page)).to_have_text(["5"])


def test_completion_quotes_a_name_once(page, query):
    for typed, offered in [
        ('FROM "gold"."wo', "gold.words"),
        (" w SELECT defa", "default"),
        (", w.chec", "check"),
        (', "two w', "two words"),
        (', w."def', "default"),
    ]:
        type_until_offered(page, typed, offered)
        query.press("Tab")
    expect(query).to_have_text(
        'FROM gold.words w SELECT "default", w."check", "two words", w."default"'
    )
    query.press("Control+Enter")
    expect(cells(page)).to_have_text(["1", "2", "3", "1"])

    # Each is completed at the bar: in the middle of a name, or before a word that must stay.
    for text, offered, completed in [
        ('FROM gold.words SELECT "tw|o words"', "two words", 'FROM gold.words SELECT "two words"'),
        (
            'FROM gold.words SELECT "tw|, "a"',
            "two words",
            'FROM gold.words SELECT "two words", "a"',
        ),
        ("FROM gold.orders SELECT ema|il, id", "email", "FROM gold.orders SELECT email, id"),
        ("FROM gold.tot|als t", "gold.totals", "FROM gold.totals t"),
        ("FROM payr|raw.events e", "raw.payroll", "FROM raw.payroll raw.events e"),
        ("SELECT ema|FROM gold.orders", "email", "SELECT email FROM gold.orders"),
        ("FROM gold.orders SELECT ema|l", "email", "FROM gold.orders SELECT email l"),
        ("SELECT DIST|id FROM gold.orders", "DISTINCT", "SELECT DISTINCT id FROM gold.orders"),
        ("SELEC|T 1", "SELECT", "SELECT 1"),
    ]:
        before, after = text.split("|")
        query.press("Control+a")
        page.keyboard.insert_text(before[:-1] + after)
        for _ in after:
            query.press("ArrowLeft")
        type_until_offered(page, before[-1], offered)
        query.press("Tab")
        expect(page.locator(".cm-tooltip-autocomplete")).to_have_count(0)
        expect(query).to_have_text(completed)


def test_completion_knows_every_reserved_word():
    source = (ROOT / "web/src/query/names.ts").read_text()
    known = re.search(r"RESERVED = new Set\(\s*`([^`]*)`", source)[1].split()
    reserved = duckdb.sql(
        "SELECT keyword_name FROM duckdb_keywords() "
        "WHERE keyword_category IN ('reserved', 'type_function')"
    ).fetchall()
    assert ("default",) in reserved
    assert {word for (word,) in reserved} - set(known) == set()


def test_edits_outlast_a_reload_and_back(page, query):
    run_query(page, "SELECT 1")
    expect(cells(page)).to_have_text(["1"])
    page.keyboard.insert_text(" + 2")
    page.reload()
    expect(query).to_have_text("SELECT 1 + 2")
    visit(page, "assets/gold.orders")
    page.get_by_role("main").get_by_role("link", name="Query").click()
    expect(query).to_have_text('FROM "gold"."orders"')
    page.evaluate("history.go(-2)")
    expect(query).to_have_text("SELECT 1 + 2")


def test_an_old_result_is_marked(page, shop, query):
    marks = page.locator(".toolbar .status")
    run_query(page, "FROM raw.payroll")
    expect(cells(page)).to_have_text(["1"])
    expect(marks).to_have_count(0)
    page.keyboard.insert_text(" LIMIT 5")
    expect(marks).to_have_text("Result of an earlier query")
    query.press("Control+Enter")
    expect(page.get_by_role("status")).to_contain_text("1 row")
    expect(marks).to_have_count(0)
    shop.lakana("sql", "SELECT 2 AS salary", "--into", "raw.payroll", "--mode", "replace")
    expect(marks).to_have_text("Tables have changed since")
    run_query(page, "SELECT nothing")
    expect(page.get_by_role("alert")).to_contain_text("nothing")
    expect(marks).to_have_count(0)
    page.keyboard.insert_text("x")
    expect(marks).to_have_text("Error of an earlier query")


def test_a_workbook_is_exact_and_a_csv_file_says_when_it_is_not(page, query):
    run_query(page, """SELECT '+47 22 33 44 55' AS a, 'x,''=y' AS b, '"''=' AS c, -1 AS d""")
    assert download_workbook(page) == [list("abcd"), ["+47 22 33 44 55", "x,'=y", "\"'=", -1]]
    expect(page.locator(".notice")).to_have_count(0)
    rest = b""","x,'=y",\"\"\"'=",-1\n"""
    assert download(page, "CSV") == b"a,b,c,d\n'+47 22 33 44 55" + rest
    expect(page.locator(".notice")).to_contain_text("1 value with an apostrophe")
    assert download(page, "Download exact CSV") == b"a,b,c,d\n+47 22 33 44 55" + rest

    run_query(page, "SELECT '''+1' AS a, '+2' AS b")
    expect(cells(page)).to_have_text(["'+1", "+2"])
    assert download(page, "CSV") == b"a,b\n'+1,'+2\n"
    expect(page.locator(".notice")).to_contain_text("1 value with an apostrophe")
    run_query(page, "SELECT '''+1' AS a")
    expect(cells(page)).to_have_text(["'+1"])
    expect(page.locator(".notice")).to_have_count(0)
    assert download(page, "CSV") == b"a\n'+1\n"
    expect(page.get_by_role("button", name="CSV", exact=True)).to_have_attribute(
        "aria-busy", "false"
    )
    expect(page.locator(".notice")).to_have_count(0)
