"""The files that a history touches, histories from Python, and what policies do to them."""

from harness.python_assets import run, write_asset
from harness.upkeep import write

HISTORY = "/* lakana\nmaterialize: history\nunique_key: id\n{}*/\n"


def data_files(project, table):
    return {task.file.file_path for task in project.iceberg(table).scan().plan_files()}


def test_only_files_with_a_changed_version_are_rewritten(project):
    def build(select):
        project.write("assets/a/h.sql", HISTORY.format("") + select)
        project.lakana("run")
        return data_files(project, "a.h")

    evens = build("SELECT range AS id, 0 AS v FROM range(0, 20, 2)")
    odds = build("SELECT range AS id, 0 AS v FROM range(1, 20, 2)") - evens
    first = build("SELECT range AS id, (range = 4)::INT AS v FROM range(20)")
    assert odds < first and not evens & first
    summary = project.iceberg("a.h").current_snapshot().summary
    assert summary["carried-files"] and summary["dropped-by-field-ids"] == "1,4"
    # The closed version has a file of its own, which stays when its key changes again.
    assert len(first - build("SELECT range AS id, (range = 4)::INT * 2 AS v FROM range(20)")) == 1


def test_a_history_goes_on_in_a_clone_and_after_compaction(project):
    def give(value, *where):
        columns = f"range AS id, {{'x': [{value}::DOUBLE]}} AS given0, 'a' AS __file, "
        columns += f"uuid '{0:032}' AS file_index"
        write(project, f"SELECT {columns} FROM range(2)", "raw.t", "replace", *where)

    project.write("assets/a/h.sql", HISTORY.format("") + "FROM raw.t")
    give("'0'")
    project.lakana("run")
    project.lakana("env", "create", "trial", "--from", "dev")
    give("'-0.0'", "--env", "trial")
    project.lakana("run", "--atomic", "--env", "trial")
    assert project.rows("SELECT count(*) FROM a.h") == [(2,)]
    project.lakana("env", "promote", "trial", "dev", "--yes")
    project.lakana("table", "maintain", "a.h")
    assert run(project)["h"]["rows"] == 0
    give("'nan'")
    assert [run(project)["h"]["rows"] for _ in range(2)] == [2, 0]
    versions = (
        "SELECT given0.x[1]::TEXT, valid_to IS NULL FROM a.h WHERE id = 1 ORDER BY valid_from"
    )
    assert project.rows(versions) == [("0.0", False), ("-0.0", False), ("nan", True)]


def test_python_histories_and_deletes(project):
    def build(body, code=0):
        keys = "unique_key='id', on_missing='delete', evolve_schema=True"
        write_asset(project, "h", body, f"materialize='history', {keys}")
        write_asset(project, "m", body, f"materialize='merge', {keys}")
        return run(project, code=code)

    project.lock()
    build("return pl.DataFrame({'id': [1, 2, 3], 'v': [[1.5], None, []]})")
    tasks = build("return pl.DataFrame({'id': [1, 2], 'v': [[1.5], [None]]})")
    assert tasks["h"]["warnings"] == []
    for body, said in [
        ("pl.DataFrame()", "no columns"),
        ("pl.DataFrame({'id': [1]})[:0]", "empty"),
    ]:
        assert all(said in task["error"]["message"] for task in build(f"return {body}", 1).values())
    replaces = (
        "import lakana\nname = 'py.' + os.path.basename(__file__)[0]\n"
        "lakana.Client().tables.replace(name, pl.DataFrame({'id': [1], 'v': [[1.5]]}))"
    )
    build(replaces)
    assert project.rows("FROM py.m") == [(1, [1.5])]
    assert project.rows("SELECT id, v, valid_to IS NULL FROM py.h ORDER BY id, v NULLS FIRST") == [
        (1, [1.5], True),
        (2, None, False),
        (2, [None], False),
        (3, [], False),
    ]


def test_rows_that_a_new_filter_hides_are_not_deleted_unasked(project):
    write(project, "FROM (VALUES (1, 'eu'), (2, 'us')) t(id, region)")
    project.write("assets/a/h.sql", HISTORY.format("on_missing: delete\n") + "FROM raw.t")
    project.write(
        "assets/a/m.sql",
        "/* lakana\n{materialize: merge, unique_key: id, on_missing: delete} */ FROM raw.t",
    )
    project.lakana("run")
    project.lakana("principal", "create", "etl", "--type", "service-account")
    project.lakana(
        "grant", "create", "--kind", "ENVIRONMENT", "--principal", "etl", "--role", "DATA_SCIENTIST"
    )
    project.lakana("deployments", "set-run-as", "--principal", "etl")
    project.lakana(
        "row-filter", "create", "raw.t", "--principal", "etl", "--expression", "region = 'eu'"
    )
    assert all(task["error"]["needs_confirmation"] for task in run(project, code=1).values())
    assert project.rows("SELECT count(*) FROM a.m") == [(2,)]
    project.lakana("runs", "resume", "--yes")
    assert project.rows("SELECT id FROM a.h WHERE valid_to IS NULL") == [(1,)]
    write(project, "SELECT 3 AS id, 'eu' AS region", mode="replace")
    project.lakana("run")  # The filter is no longer new.
    assert project.rows("SELECT id FROM a.m") == [(3,)]


def test_the_slightest_change_starts_a_version(project):
    pairs = [
        ("'a' COLLATE nocase", "'A' COLLATE nocase"),
        ("''", "NULL::VARCHAR"),
        ("'a'", "'a' || chr(0)"),
        ("'\\x00'::BLOB", "'\\x01\\x00'::BLOB"),
        ("0::DOUBLE", "'-0.0'::DOUBLE"),
        ("'inf'::DOUBLE", "'nan'::DOUBLE"),
        ("[0::FLOAT]", "['-0.0'::FLOAT]"),
        ("[]::INT[]", "NULL::INT[]"),
        ("[[1], [2]]", "[[1, 2], []]"),
        ("{'a': NULL::INT}", "NULL::STRUCT(a INT)"),
        ("{'a': 'xy', 'b': 'z'}", "{'a': 'x', 'b': 'yz'}"),
        ("1e-30::DECIMAL(38, 30)", "0::DECIMAL(38, 30)"),
    ]

    def build(changed):
        # Each key has one column of its own that changes, and the last key has none.
        columns = ", ".join(
            f"CASE WHEN {changed} AND id = {i} THEN {new} ELSE {old} END AS c{i}"
            for i, (old, new) in enumerate(pairs)
        )
        project.write(
            "assets/gold/h.sql",
            "/* lakana\n{materialize: history, unique_key: [id]}\n*/\n"
            f"SELECT id, {columns} FROM range({len(pairs) + 1}) t(id)",
        )
        project.lakana("run")
        return project.rows("SELECT id FROM gold.h WHERE valid_to IS NOT NULL ORDER BY id")

    assert build(False) == []
    assert build(True) == [(i,) for i in range(len(pairs))]
    assert build(True) == [(i,) for i in range(len(pairs))]
