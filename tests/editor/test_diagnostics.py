"""`lakana lsp` underlines what `validate` would report, as the text is typed."""

import shutil

import pytest

from harness.editor import INFORMATION, WARNING
from harness.served import Served

ORDERS, SALES = "assets/raw/orders.sql", "assets/silver/sales.sql"
REPORT, NEW = "assets/gold/report.sql", "assets/gold/new.sql"


def test_each_kind_of_mistake_has_its_exact_range(editor):
    assert editor.diagnostics() == {}
    for text, marked in [
        ("SELECT id, amuont FROM raw.orders", "amuont"),
        ("SELECT o.amuont FROM raw.orders o", "o.amuont"),
        ('SELECT "no such" FROM raw.orders', '"no such"'),
        ("SELECT id\nFROM raw.ordres AS o", "raw.ordres"),
        ("SELECT id FROM raw.orders WHERE WHERE id", "WHERE"),
        ("SELECT id FROM raw.orders\nWHERE\n", "WHERE"),
        ("SELECT $vta AS x", "$vta"),
        ("SELECT 1 + grosss(id) AS x FROM raw.orders", "grosss(id)"),
        ("SELECT 'open AS x", "'open AS x"),
        ("/* lakana\nowner: me\nmaterialise: view\n*/\nSELECT 1 AS x", "materialise"),
        ("/* lakana\nmaterialize: merge\nunique_key: [nope]\n*/\nSELECT 1 AS x", "nope"),
    ]:
        editor.type(NEW, text)
        assert editor.marks() == {NEW: [marked]}, text
    editor.type(NEW, "SELECT 1 AS x")
    assert editor.diagnostics() == {}


def test_an_unsaved_edit_breaks_the_files_downstream_until_it_is_undone(editor, shop):
    editor.type(SALES)
    editor.replace(SALES, "p.net, gross", "p.net AS value, gross")
    assert editor.marks() == {REPORT: ["net"], "checks/silver/sales/positive.sql": ["net"]}
    editor.replace(SALES, " AS value", "")
    assert editor.diagnostics() == {}

    editor.type(ORDERS, "SELECT 1 AS id")
    assert editor.marks() == {"assets/silver/orders.sql": ["amount"]}
    editor.close(ORDERS)
    assert editor.diagnostics() == {}


def test_edits_of_macros_variables_and_seeds_reach_their_users(editor):
    macros, seed = "macros/money.sql", "seeds/raw/customers.csv"
    editor.type(macros, "CREATE MACRO gross(net) AS net +;")
    broken = editor.marks()
    assert macros in broken
    editor.type(NEW, "SELECT 1 AS x")  # The cache mustn't hide the unchanged file's error.
    assert editor.marks() == broken
    editor.close(macros)

    editor.type("lakana.yaml", "repo: project\n")
    assert editor.marks()[macros] == ["$vat"]
    editor.close("lakana.yaml")

    editor.type(seed, "id,title\n1,Ana\n")
    assert editor.marks() == {SALES: ["c.name"]}


def test_files_that_are_not_saved_yet_are_assets(editor, shop):
    editor.type(NEW, "SELECT n FROM fresh.numbers")
    assert editor.marks() == {NEW: ["fresh.numbers"]}
    editor.type("seeds/fresh/numbers.csv", "n\n1\n")
    assert editor.diagnostics() == {}
    editor.type(NEW, "SELECT m FROM fresh.numbers")
    assert editor.marks() == {NEW: ["m"]}
    editor.close(NEW)
    assert editor.diagnostics() == {}


def test_a_file_that_a_deploy_leaves_out_is_not_checked(shop, start_editor):
    shop.write(".lakanaignore", "new.sql\n")
    shop.write(NEW, "SELECT 1")
    editor = start_editor(shop)
    editor.type(NEW, "SELECT nope")
    editor.type("notes/query.sql", "SELECT nope")
    assert editor.diagnostics() == {}


def test_a_seed_in_another_encoding_is_read_as_it_is_saved(editor, shop):
    shop.write("seeds/raw/towns.csv", "région\nLyon\n".encode("cp1252"))
    shop.write("seeds/raw/towns.yaml", "encoding: cp1252\n")
    editor.type("seeds/raw/towns.csv", "région\nLyon\n")
    editor.type(NEW, "SELECT région, nope FROM raw.towns")
    assert editor.marks() == {NEW: ["nope"]}


@pytest.mark.parametrize("encoding", [None, "utf-8", "utf-32"])
def test_positions_are_right_for_any_text(shop, start_editor, encoding):
    shop.write("assets/gold/saved.sql", "\ufeffSELECT '𝄞é' AS \"größe 📦\", nope\r\n")
    editor = start_editor(shop, encoding=encoding)
    assert editor.encoding == (encoding or "utf-16")
    assert editor.marks() == {"assets/gold/saved.sql": ["nope"]}
    for start in ("", "\ufeff", "/* lakana\r\ndescription: 😀\r\n*/\r\n", "-- é\r\r"):
        editor.type(NEW, start + "SELECT '😀日本' AS \"ü\",\u00a0prénom😀 FROM raw.orders\r\n")
        assert editor.marks()[NEW] == ["prénom😀"]
        editor.replace(NEW, "prénom😀", "amount, zzz")
        assert editor.marks()[NEW] == ["zzz"]
        text = start + "SELECT '😀日本' AS a, o.‸id, '😀' AS b FROM raw.orders o"
        assert editor.hover(NEW, text).startswith("`id`: `int`")
        item = editor.complete(NEW, text.replace("‸id", "am‸"))["amount"]
        assert editor.text_at(NEW, item.text_edit.range) == "am"
    editor.type(NEW, "/* lakana\n{description: 😀é, nope: 1}\n*/ SELECT 1 AS x")
    assert editor.marks()[NEW] == ["nope"]


def test_changes_on_disk_are_noticed_whether_or_not_the_editor_reports_them(editor, shop):
    assert editor.diagnostics() == {}
    shop.write(NEW, "SELECT nope FROM raw.orders")
    editor.report_changes_on_disk()
    assert editor.marks() == {NEW: ["nope"]}

    (shop.path / NEW).unlink()
    (shop.path / ORDERS).unlink()
    editor.wait_for_marks({"assets/silver/orders.sql": ["raw.orders"]})
    (shop.path / "lakana.yaml").unlink()
    editor.wait_for_marks({})


def test_the_instances_tables_count_and_are_followed(shop, start_editor, check_agreement):
    editor = start_editor(shop)
    editor.type(NEW, "SELECT k FROM loaded.t")
    assert editor.marks() == {NEW: ["loaded.t"]}
    shop.lakana("table", "create", "loaded.t", "--columns", "k:int")
    editor.wait_for_marks({})
    shop.lakana("table", "describe", "loaded.t", "--column", "k", "--text", "The key.")
    editor.save(NEW)
    assert "The key." in editor.hover(NEW, "SELECT ‸k FROM loaded.t")

    # A server keeps the write-ahead log open, so the newest commits are only there.
    direct = dict(shop.env)
    Served(shop)
    shop.lakana("run")
    shop.env = direct
    (shop.path / ORDERS).rename(shop.path / "assets/raw/placed.sql")
    editor.report_changes_on_disk()
    assert check_agreement(editor, shop) == 1
    assert editor.marks() == {"assets/silver/orders.sql": ["raw.orders"]}
    assert "no longer built" in editor.diagnostics()["assets/silver/orders.sql"][0].message

    shop.write("assets/raw/placed.sql", "/* lakana\nrenamed_from: raw.orders\n*/ SELECT 1 AS id")
    editor.report_changes_on_disk()
    assert check_agreement(editor, shop) > 0
    editor.type(NEW, "SELECT k + 0 AS k FROM loaded.t")
    assert check_agreement(editor, shop) > 0


def test_a_damaged_instance_is_reported_and_the_rest_is_checked(shop, start_editor):
    shop.write(".lakana/lakana.db", "Not a database. " * 100)
    editor = start_editor(shop)
    editor.type(NEW, "SELECT nope")
    assert editor.marks() == {NEW: ["nope"]}
    assert "lakana.db is damaged" in editor.diagnostics()["lakana.yaml"][0].message
    shutil.rmtree(shop.path / ".lakana")
    editor.report_changes_on_disk()
    assert editor.marks(WARNING) == {}


def test_a_sources_columns_follow_its_files(shop, start_editor):
    shop.write("sources/raw/drops.yaml", "path: drops/*.csv\n")
    editor = start_editor(shop)
    editor.type(NEW, "SELECT a, b FROM raw.drops")
    assert editor.marks(INFORMATION) == {NEW: ["SELECT a, b FROM raw.drops"]}
    shop.write("drops/1.csv", "a,c\n1,2\n")
    editor.report_changes_on_disk()
    assert editor.marks() == {NEW: ["b"]}
    shop.write("2.csv", "a,b,c\n1,2,3\n").rename(shop.path / "drops/2.csv")
    editor.wait_for_marks({})


def test_a_servers_tables_count_as_far_as_the_user_may_read_them(shop, start_editor):
    served = Served(shop)
    nested = "SELECT 1 AS k, [[1.5]] AS m, {'x': 1, 'y': {'z': 'a'}} AS s"
    shop.lakana("sql", nested, "--into", "shared.t")
    shop.lakana("table", "describe", "shared.t", "--column", "k", "--text", "The key.")
    shop.lakana("table", "create", "shared.other", "--columns", "n:int")
    shop.lakana("table", "create", "secret.t", "--columns", "pay:int")
    shop.lakana("table", "create", "seen.t", "--columns", "pay:int")
    admin = dict(shop.env)
    shop.lakana("principal", "create", "ana")
    grant = ["grant", "create", "--kind=NAMESPACE", "--principal=ana"]
    shop.lakana(*grant, "--ns=shared", "--role=ANALYST")
    shop.lakana(*grant, "--ns=seen", "--action=READ_NAMESPACE")
    shop.env["LAKANA_TOKEN"] = shop.lakana("token", "issue", "ana", "laptop").out.strip()
    shop.write(NEW, "SELECT k, m[1][1] AS v, s.y.z, nope FROM shared.t")
    shop.write("assets/gold/pay.sql", "SELECT pay FROM secret.t UNION FROM seen.t")
    editor = start_editor(shop)
    assert editor.marks() == {NEW: ["nope"], "assets/gold/pay.sql": ["secret.t", "seen.t"]}
    tables = editor.complete(REPORT, "FROM ‸")
    assert "shared.other" in tables and "secret.t" not in tables
    assert list(editor.complete(REPORT, "SELECT o.‸ FROM shared.other o")) == ["n"]
    assert "The key." in editor.hover(REPORT, "SELECT ‸k FROM shared.t")

    shop.lakana("sql", "SELECT 1 AS j", "--into", "shared.t", "--mode", "replace", env=admin)
    editor.save(REPORT)
    assert editor.marks()[REPORT] == ["k"]

    served.stop()
    editor.save(REPORT)
    assert "may be reported as missing" in editor.diagnostics()["lakana.yaml"][0].message
    assert editor.marks()[REPORT] == ["k"]


def test_the_environment_chooses_the_variables(project, start_editor):
    project.write("lakana.yaml", "repo: project\nenvironments:\n  prod:\n    vars: {n: 1}\n")
    project.write(NEW, "SELECT $n AS n")
    assert start_editor(project).marks() == {NEW: ["$n"]}
    assert start_editor(project, "--env", "prod", "--stdio").diagnostics() == {}
