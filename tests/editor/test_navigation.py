"""Completion, hover, definitions and references in `lakana lsp`."""

import pytest

RAW, ORDERS = "assets/raw/orders.sql", "assets/silver/orders.sql"
SALES, REPORT = "assets/silver/sales.sql", "assets/gold/report.sql"
NEW, CHECK = "assets/gold/new.sql", "checks/silver/sales/positive.sql"
CUSTOMERS, MACROS = "seeds/raw/customers.csv", "macros/money.sql"
ORDER_COLUMNS = ["id", "customer_id", "amount", "address"]
FIELD = 5


@pytest.fixture
def at(shop):
    """Returns a function that gives a saved file's path, and its text with the cursor in it."""

    def place(path, around):
        text = (shop.path / path).read_text()
        assert around.replace("‸", "") in text
        return path, text.replace(around.replace("‸", ""), around, 1)

    return place


def test_the_columns_in_scope_are_completed_in_half_typed_text(editor):
    for text, columns in [
        ("SELECT ‸ FROM raw.orders", ORDER_COLUMNS),
        ("SELECT id, am‸\nFROM raw.orders WHERE", ORDER_COLUMNS),
        ("SELECT sum(‸ FROM raw.orders", ORDER_COLUMNS),
        ("SELECT extract(year FROM ‸) FROM raw.orders", ORDER_COLUMNS),
        ("FROM raw.orders WHERE id IS DISTINCT FROM ‸", ORDER_COLUMNS),
        ("SELECT c.‸ FROM raw.orders o, raw.customers AS c", ["id", "name", "region"]),
        ("SELECT raw.orders.‸ FROM raw.orders", ORDER_COLUMNS),
        ("FROM o: raw.orders JOIN raw.customers c ON o.‸", ORDER_COLUMNS),
        ("FROM (raw.orders o JOIN raw.customers c USING (id)) WHERE o.‸", ORDER_COLUMNS),
        ("SELECT o.address.‸ FROM raw.orders o", ["city", "zip"]),
        ("SELECT address.‸ FROM raw.orders", ["city", "zip"]),
        ("WITH a AS (SELECT id AS k FROM raw.orders), b AS (FROM a) SELECT ‸ FROM b", ["k"]),
        ("WITH bad AS (SELECT FROM), a(k) AS (SELECT 1) SELECT ‸ FROM a", ["k"]),
        ("WITH a AS (SELECT ‸ FROM raw.orders", ORDER_COLUMNS),
        ("WITH a AS (SELECT 1 AS x) FROM (WITH a AS (SELECT 2 AS y) SELECT ‸ FROM a)", ["y"]),
        ("SELECT ‸ FROM (SELECT * EXCLUDE (id, name) FROM raw.customers)", ["region"]),
        ("SELECT u.‸ FROM raw.orders o, unnest([o.id]) u(item)", ["item"]),
        ('SELECT ‸ FROM (VALUES (1, 2)) v(a, "select")', ["a", '"select"']),
        ("FROM range(3) WHERE EXISTS (FROM (SELECT 1 AS x) WHERE ‸)", ["x", "range"]),
        ("SELECT id FROM raw.customers UNION ALL SELECT ‸ FROM raw.orders", ORDER_COLUMNS),
        ("SELECT range + 1 AS n FROM range(3) ORDER BY ‸", ["range", "n"]),
        ("SELECT ‸ FROM raw.nope", []),
    ]:
        items = editor.complete(NEW, text)
        assert [label for label, item in items.items() if item.kind == FIELD] == columns, text
    amount = editor.complete(NEW, "SELECT o.‸ FROM raw.orders o")["amount"]
    assert (amount.detail, amount.documentation) == ("decimal(9,2)", "Before tax.")
    assert "net" in editor.complete(CHECK, "FROM sales WHERE ‸")

    editor.type(RAW, "SELECT FROM WHERE")
    assert list(editor.complete(NEW, "SELECT o.‸ FROM silver.orders o")) == ORDER_COLUMNS


def test_tables_macros_and_variables_are_completed(editor):
    tables = ["gold.new", "gold.report", "raw.customers", "raw.orders", "silver.orders"]
    assert list(editor.complete(NEW, "WITH a AS (SELECT 1) FROM ‸"))[:6] == ["a", *tables]
    for text in ("SELECT * FROM raw.‸ WHERE true", "FROM silver.sales JOIN RAW.cu‸"):
        items = editor.complete(NEW, text)
        assert list(items) == ["customers", "orders"]
    assert items["customers"].documentation == "Who buys."
    assert list(editor.complete(NEW, "SELECT ‸")) == ["cents", "gross", "$regions", "$vat"]
    assert list(editor.complete(NEW, "SELECT $‸")) == ["regions", "vat"]
    for text in ("SELECT 'a ‸'", "SELECT 'a ‸", "SELECT 1 -- a ‸", "SELECT /* a‸ */ 1"):
        assert editor.complete(NEW, text) == {}, text


def test_a_name_that_needs_quotes_gets_them(editor):
    editor.type("assets/my data/order.sql", 'SELECT 1 AS "Order Date"')
    assert '"my data"."order"' in editor.complete(NEW, "FROM ‸")
    for typed, replaced in (("Ord‸", "Ord"), ('"Ord‸"', '"Ord"')):
        item = editor.complete(NEW, f'SELECT {typed} FROM "my data"."order"')['"Order Date"']
        assert editor.text_at(NEW, item.text_edit.range) == replaced
        assert item.filter_text.startswith(typed.split("‸")[0])
    item = editor.complete(NEW, 'FROM "my data"."order" WHERE "Ord‸')['"Order Date"']
    assert editor.text_at(NEW, item.text_edit.range) == '"Ord'


def test_keys_and_their_values_are_completed(editor):
    for text in ("/* lakana\nowner: me\nmat‸\n*/\nSELECT 1", "/* lakana\n‸", "/* lakana ‸ */"):
        items = editor.complete(NEW, text)
        assert items["materialize"].text_edit.new_text == "materialize: "
        assert "inputs" not in items and "path" not in items
    assert "](" not in items["unique_key"].documentation
    assert {"view", "merge"} < set(editor.complete(NEW, "/* lakana\nmaterialize: ‸\n*/ SELECT 1"))
    editor.type(NEW, "SELECT 1 AS a, 2 AS b")
    assert editor.diagnostics() == {}
    for keys in ("unique_key: [a, ‸]", "columns:\n  a: One.\n  ‸", "unique_key:\n- ‸"):
        assert list(editor.complete(NEW, f"/* lakana\n{keys}\n*/ SELECT 1 AS a, 2 AS b")) == [
            "a",
            "b",
        ]
    assert editor.complete(NEW, "/* lakana\ndescription: |\n  Some ‸\n*/") == {}
    assert list(editor.complete(CHECK, "/* lakana\n‸\n*/")) == ["description", "on_failure"]
    assert "path" in editor.complete("sources/raw/drops.yaml", "pa‸")


@pytest.mark.parametrize("like", ["visual-studio-code", "neovim@v0.11.0", "emacs"])
def test_hover_shows_types_and_descriptions(shop, start_editor, at, like):
    editor = start_editor(shop, like=like)
    assert editor.hover(*at(ORDERS, "raw.or‸ders")) == (
        "`raw.orders` (table)\n\nEvery order.\n\nOwner: sales\n\n"
        "- `id`: `int`\n- `customer_id`: `int`\n- `amount`: `decimal(9,2)`. Before tax.\n"
        "- `address`: `struct<city: string, zip: int>`"
    )
    # The description comes through a star, a CTE and a new name.
    assert editor.hover(*at(REPORT, "sum(‸net)")) == (
        "`net`: `decimal(9,2)`\n\nBefore tax.\n\nFrom `silver.sales.net`"
    )
    assert editor.hover(*at(SALES, "AS ‸total")) == (
        "`total`: `double`\n\nComputed from `silver.orders.amount`"
    )
    assert editor.hover(*at(SALES, "FROM ‸paid")).startswith("`paid` (CTE)\n\n- `id`: `int`")
    assert "Who buys." in editor.hover(*at(SALES, "‸c.name"))
    assert "CREATE MACRO gross(net) AS" in editor.hover(*at(SALES, "gr‸oss"))
    assert editor.hover(*at(MACROS, "‸$vat")) == "`$vat`: `decimal(18,2)`\n\n`0.20`"
    assert editor.hover(*at(RAW, "ow‸ner")) == "Who is responsible for the table."
    assert editor.hover(NEW, "SELECT address.‸zip FROM raw.orders").startswith("`zip`: `int`")
    assert editor.hover(*at(REPORT, "GR‸OUP")) is None


def test_definitions(editor, at):
    for place, wanted in [
        (at(REPORT, "silver.sa‸les"), [(SALES, 1, "")]),
        (at(SALES, "FROM ‸orders"), [(ORDERS, 1, "")]),
        (at(ORDERS, "‸raw.orders"), [(RAW, 7, "")]),
        (at(CHECK, "‸sales"), [(SALES, 1, "")]),
        (at(SALES, "FROM pa‸id"), [(SALES, 1, "paid")]),
        (at(SALES, "‸c.name"), [(SALES, 5, "c")]),
        (at(SALES, "‸gross"), [(MACROS, 3, "gross")]),
        (at(MACROS, "AS ‸cents"), [(MACROS, 2, "cents")]),
        (at(MACROS, "$v‸at"), [("lakana.yaml", 3, "vat")]),
        # One column, step by step to its origin. The last step passes a star.
        (at(REPORT, "sum(n‸et)"), [(SALES, 4, "net")]),
        (at(SALES, "p.n‸et"), [(SALES, 2, "net")]),
        (at(SALES, "AS n‸et"), [(RAW, 8, "amount")]),
        (at(SALES, "c.‸name"), [(CUSTOMERS, 1, "name")]),
        (at(REPORT, "AS ‸largest"), [(SALES, 4, "total")]),
        (
            (NEW, "SELECT ‸id FROM (SELECT c.* FROM raw.orders, raw.customers c)"),
            [(CUSTOMERS, 1, "id")],
        ),
        (
            (NEW, "FROM raw.orders JOIN raw.customers USING (‸id)"),
            [(RAW, 7, "id"), (CUSTOMERS, 1, "id")],
        ),
        ((NEW, "SELECT -id AS id\nFROM raw.orders ORDER BY ‸id"), [(NEW, 1, "id")]),
        ((NEW, "SELECT ‸k FROM (SELECT *\nRENAME (id AS k) FROM raw.orders)"), [(NEW, 2, "k")]),
        ((NEW, "SELECT ‸nope FROM raw.orders"), []),
    ]:
        assert editor.definitions(*place) == wanted, place


def test_references_to_tables_ctes_macros_and_variables(editor, at):
    referring = "/* lakana\nchecks:\n  references: {n: silver.sales.net}\n*/\n"
    editor.type(NEW, referring + "WITH sales AS (SELECT 1 AS n) FROM sales -- silver.sales")
    assert editor.references(*at(REPORT, "silver.‸sales")) == [
        (NEW, 3, "silver.sales"),
        (REPORT, 2, "silver.sales"),
        (CHECK, 1, "sales"),
    ]
    assert editor.references(*at(SALES, "WITH ‸paid")) == [(SALES, 5, "paid")]
    assert len(editor.references(*at(SALES, "WITH ‸paid"), declaration=True)) == 2
    assert editor.references(*at(MACROS, "MACRO ‸gross")) == [(SALES, 4, "gross")]
    assert editor.references(NEW, "SELECT $‸vat AS v") == [(NEW, 1, "$vat"), (MACROS, 3, "$vat")]


def test_references_to_a_column_follow_its_copies_downstream(editor, at):
    # Neither another table's `amount` nor the computed `total` is this column.
    editor.type(NEW, "SELECT amount FROM (SELECT 1 AS amount), silver.sales WHERE total > 0")
    assert editor.references(*at(RAW, "AS ‸amount")) == [
        (REPORT, 1, "net"),
        (ORDERS, 1, "amount"),
        (SALES, 2, "amount"),
        (SALES, 4, "net"),
        (SALES, 4, "net"),
        (CHECK, 1, "net"),
    ]
    assert editor.references(*at(SALES, "AS ‸total")) == [(NEW, 1, "total"), (REPORT, 1, "total")]

    editor.type(REPORT, "SELECT m FROM gold.new")
    local = "WITH a AS (SELECT id + 1 AS ‸n FROM raw.orders),\nb AS (SELECT n AS m FROM a)\nFROM b"
    assert editor.references(NEW, local) == [(NEW, 2, "n"), (REPORT, 1, "m")]


def test_a_python_assets_inputs_are_references(editor):
    path = "assets/gold/model.py"
    text = """from lakana import asset
@asset(inputs={"t": "gold.‸report"})
def model(t): ...
"""
    assert editor.definitions(path, text) == [(REPORT, 1, "")]
    assert editor.references(path, text) == [(path, 2, "gold.report")]
