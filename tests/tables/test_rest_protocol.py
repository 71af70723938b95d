"""The REST catalog's requests and errors that PyIceberg doesn't send or show."""

import pyarrow as pa
import pytest

from harness.rest import commit, outcome, rest_catalog, table_path, token_with
from harness.served import Served
from harness.upkeep import local

BAD = (400, "BadRequest")
CONFLICT = (409, "CommitFailed")


def schema(*types):
    fields = [
        {"id": number, "name": f"c{number}", "type": type_, "required": False}
        for number, type_ in enumerate(types, 1)
    ]
    return {"type": "struct", "fields": fields}


def use_schema(wanted):
    return {"action": "add-schema", "schema": wanted}, {
        "action": "set-current-schema",
        "schema-id": -1,
    }


def set_properties(**updates):
    return {"action": "set-properties", "updates": updates}


def metadata(served, name):
    return served.request("GET", table_path(name)).json()["metadata"]


def view_version(**sql_by_dialect):
    queries = [{"type": "sql", "dialect": key, "sql": sql} for key, sql in sql_by_dialect.items()]
    constant = {"version-id": 1, "schema-id": 0, "timestamp-ms": 1, "summary": {}}
    return constant | {"default-namespace": ["raw"], "representations": queries}


@pytest.fixture
def served(project):
    served = Served(project)
    for name in ("t", "u"):
        project.lakana("sql", "SELECT 1::BIGINT c1", "--into", f"raw.{name}")
    return served


def test_errors_have_the_status_and_type_that_clients_branch_on(served):
    tables = "/v1/dev/namespaces/raw/tables"
    new = {"name": "new", "schema": schema("int")}
    defaulted = schema("int")
    defaulted["fields"][0]["initial-default"] = 5
    twins = schema("int", "int")
    twins["fields"][1]["name"] = "C1"
    both = {"removals": ["a"], "updates": {"a": ""}}
    for method, path, body, expected in [
        ("GET", "/v1/config?warehouse=nope", None, (404, "NoSuchWarehouse")),
        ("GET", "/v1/dev/namespaces/nope", None, (404, "NoSuchNamespace")),
        ("GET", "/v1/dev/namespaces/nope/tables", None, (404, "NoSuchNamespace")),
        ("GET", "/v1/dev/namespaces?parent=nope", None, (404, "NoSuchNamespace")),
        ("GET", f"{tables}/nope", None, (404, "NoSuchTable")),
        ("POST", f"{tables}/nope", {"updates": []}, (404, "NoSuchTable")),
        ("GET", "/v1/dev/namespaces/raw/views/t", None, (404, "NoSuchView")),
        ("DELETE", "/v1/dev/namespaces/raw/views/t", None, (404, "NoSuchView")),
        ("DELETE", "/v1/dev/namespaces/raw", None, (409, "NamespaceNotEmpty")),
        ("POST", tables, new | {"name": "T"}, (409, "AlreadyExists")),
        ("POST", "/v1/dev/namespaces/nope/tables", new, (404, "NoSuchNamespace")),
        ("POST", "/v1/dev/namespaces/raw/properties", both, (422, "UnprocessableEntity")),
        ("POST", "/v1/dev/namespaces/raw/register", {}, (406, "UnsupportedOperation")),
        ("POST", tables, new | {"name": "a.b"}, BAD),
        ("POST", tables, new | {"properties": {"format-version": "3"}}, BAD),
        ("POST", tables, new | {"schema": schema("variant")}, BAD),
        ("POST", tables, new | {"schema": schema()}, BAD),
        ("POST", tables, new | {"schema": defaulted}, BAD),
        ("POST", tables, new | {"schema": twins}, BAD),
        ("POST", tables, {"name": 1}, BAD),
        ("POST", tables, b"{", BAD),
        ("POST", tables, b'{"name":' + b"[" * 100_000 + b"]" * 100_000 + b"}", BAD),
        ("GET", f"{tables}/%FF%00", None, BAD),
        ("GET", f"{tables}?pageToken=&pageSize=0", None, BAD),
    ]:
        assert outcome(served.request(method, path, body)) == expected, (method, path)
    for token in ("", "lk_nope"):
        assert outcome(served.request("GET", "/v1/config", token=token)) == (401, "NotAuthorized")
    too_large = {"content-length": str(5 << 20)}
    assert served.request("POST", tables, headers=too_large).status == 413
    assert served.request("HEAD", f"{tables}/t").status == 204
    assert served.request("HEAD", f"{tables}/new").status == 404


def test_a_name_that_cannot_be_given_does_not_exist(served):
    served.project.lakana("sql", "SELECT 1 AS n", "--into", "raw.eu.t")
    for path, missing in [
        ("namespaces/raw/tables/eu.t", "NoSuchTable"),
        ("namespaces/raw.eu/tables/t", "NoSuchTable"),
        ("namespaces/raw/tables/%20t", "NoSuchTable"),
        ("namespaces/raw/views/a.b", "NoSuchView"),
        ("namespaces/raw.eu", "NoSuchNamespace"),
    ]:
        assert served.request("HEAD", f"/v1/dev/{path}").status == 404
        for method in ("GET", "DELETE"):
            assert outcome(served.request(method, f"/v1/dev/{path}")) == (404, missing), path
    listing = served.request("GET", "/v1/dev/namespaces?parent=raw.eu")
    assert outcome(listing) == (404, "NoSuchNamespace")
    assert "holds a dot" in listing.json()["error"]["message"]
    assert not rest_catalog(served).table_exists(("raw", "eu.t"))


def test_a_table_can_be_created_under_its_namespaces_location(project, served):
    """Trino asks for that location, stages a table there, and refuses a folder that has files."""
    token = token_with(project, "trino", ("CREATE_TABLE", "raw"))
    space = served.request("GET", "/v1/dev/namespaces/raw", token=token).json()["properties"]
    catalog = rest_catalog(served, token=token)
    rows = pa.table({"n": [1]})
    wanted = space["location"] + "/new-0123"
    with catalog.create_table_transaction("raw.new", rows.schema, location=wanted) as staged:
        folder = local(staged.table_metadata.location)
        assert not folder.exists()
        staged.append(rows)
    assert project.rows("FROM raw.new") == [(1,)]
    assert folder.name == project.json("table", "get", "raw.new")["id"].replace("-", "")
    assert not local(space["location"]).exists()

    reader = token_with(project, "reader", ("READ_TABLE", "raw.t"))
    assert served.request("GET", "/v1/dev/namespaces/raw", token=reader).json()["properties"] == {}


def test_lists_come_in_pages(served):
    path = "/v1/dev/namespaces/raw/tables?pageSize=1&pageToken="
    first = served.request("GET", path).json()
    assert first["identifiers"] == [{"namespace": ["raw"], "name": "t"}]
    second = served.request("GET", path + first["next-page-token"]).json()
    assert second == {"identifiers": [{"namespace": ["raw"], "name": "u"}]}


def test_each_requirement_holds_only_for_the_state_that_it_names(served):
    table = metadata(served, "raw.t")
    snapshot = table["current-snapshot-id"]
    for kind, key, right, wrong, more in [
        ("table-uuid", "uuid", table["table-uuid"], metadata(served, "raw.u")["table-uuid"], {}),
        ("ref-snapshot-id", "snapshot-id", snapshot, snapshot - 1, {"ref": "main"}),
        ("ref-snapshot-id", "snapshot-id", snapshot, None, {"ref": "main"}),
        ("ref-snapshot-id", "snapshot-id", None, snapshot, {"ref": "side"}),
        ("last-assigned-field-id", "last-assigned-field-id", 1, 2, {}),
        ("current-schema-id", "current-schema-id", 0, 1, {}),
        ("last-assigned-partition-id", "last-assigned-partition-id", 999, 1000, {}),
        ("default-spec-id", "default-spec-id", 0, 1, {}),
        ("default-sort-order-id", "default-sort-order-id", 0, 1, {}),
    ]:
        failed, held = (
            commit(
                served,
                "raw.t",
                set_properties(last=f"{value}"),
                requirements=[{"type": f"assert-{kind}", key: value} | more],
            )
            for value in (wrong, right)
        )
        assert outcome(failed) == CONFLICT, kind
        assert held.json()["metadata"]["properties"]["last"] == f"{right}"
    assert outcome(commit(served, "raw.t", requirements=[{"type": "assert-create"}])) == CONFLICT
    assert outcome(commit(served, "raw.t", requirements=[{"type": "assert-luck"}])) == BAD


def test_updates_that_would_damage_a_table_are_refused(served):
    before = metadata(served, "raw.t")
    snapshot = before["snapshots"][0]
    own = snapshot["snapshot-id"]
    child = snapshot | {"snapshot-id": 5, "parent-snapshot-id": own}
    main = {"action": "set-snapshot-ref", "ref-name": "main", "type": "branch"}
    lost = {"spec-id": 1, "fields": [{"source-id": 9, "name": "p", "transform": "identity"}]}
    for updates, expected in [
        ([{"action": "add-snapshot", "snapshot": child}], CONFLICT),
        ([{"action": "add-snapshot", "snapshot": snapshot}], BAD),
        ([{"action": "add-snapshot", "snapshot": child | {"sequence-number": 2**63 - 1}}], BAD),
        ([{"action": "remove-snapshots", "snapshot-ids": [own]}], CONFLICT),
        ([main | {"snapshot-id": 5}], CONFLICT),
        ([main | {"snapshot-id": own, "type": "tag"}], BAD),
        ([{"action": "remove-schemas", "schema-ids": [0]}], BAD),
        ([{"action": "remove-partition-specs", "spec-ids": [0]}], BAD),
        ([{"action": "set-current-schema", "schema-id": -1}], BAD),
        ([{"action": "set-default-sort-order", "sort-order-id": 4}], BAD),
        (
            [{"action": "add-spec", "spec": lost}, {"action": "set-default-spec", "spec-id": -1}],
            BAD,
        ),
        ([{"action": "upgrade-format-version", "format-version": 1}], BAD),
        ([{"action": "upgrade-format-version", "format-version": 3}], BAD),
        ([{"action": "assign-uuid", "uuid": metadata(served, "raw.u")["table-uuid"]}], BAD),
        ([{"action": "add-encryption-key"}], BAD),
        ([set_properties(**{"gc.enabled": "true"})], BAD),
        (use_schema(schema("int")), BAD),
        (use_schema(schema("string")), BAD),
    ]:
        assert outcome(commit(served, "raw.t", *updates)) == expected, updates
    assert metadata(served, "raw.t") == before

    emptied = {"action": "remove-snapshot-ref", "ref-name": "main"}
    assert commit(served, "raw.t", emptied, *use_schema(schema("string"))).status == 200
    assert served.project.rows("SELECT count(*), any_value(typeof(c1)) FROM raw.t") == [(0, None)]


def test_statistics_last_until_their_snapshot_goes(project, served):
    table = rest_catalog(served).load_table("raw.t")
    first = table.current_snapshot().snapshot_id
    path = f"{table.location()}/metadata/a.stats"
    with table.io.new_output(path).create() as file:
        file.write(b"x")
    plain = {"snapshot-id": first, "statistics-path": path, "file-size-in-bytes": 1}
    full = plain | {"file-footer-size-in-bytes": 1, "blob-metadata": []}
    kinds = {"statistics": full, "partition-statistics": plain}

    def set_both():
        updates = [{"action": f"set-{kind}", kind: file} for kind, file in kinds.items()]
        assert commit(served, "raw.t", *updates).status == 200

    set_both()
    project.lakana("sql", "SELECT 2 c1", "--into=raw.t", "--mode=append")
    assert {kind: metadata(served, "raw.t")[kind][0] for kind in kinds} == kinds
    commit(served, "raw.t", *({"action": f"remove-{kind}", "snapshot-id": first} for kind in kinds))
    assert not kinds.keys() & metadata(served, "raw.t").keys()
    set_both()
    table.refresh().maintenance.expire_snapshots().by_id(first).commit()
    after = metadata(served, "raw.t")
    assert not kinds.keys() & after.keys()
    assert len(after["snapshots"]) == len(after["snapshot-log"]) == 1


def test_a_transaction_changes_all_of_its_tables_or_none(served):
    def transact(*schema_ids):
        changes = [
            {
                "identifier": {"namespace": ["raw"], "name": name},
                "requirements": [{"type": "assert-current-schema-id", "current-schema-id": wanted}],
                "updates": [set_properties(done="yes")],
            }
            for name, wanted in schema_ids
        ]
        return served.request("POST", "/v1/dev/transactions/commit", {"table-changes": changes})

    def done():
        return ["done" in metadata(served, name)["properties"] for name in ("raw.t", "raw.u")]

    assert outcome(transact(("t", 0), ("u", 1))) == CONFLICT
    assert outcome(transact(("t", 0), ("nope", 0))) == (404, "NoSuchTable")
    assert outcome(transact(("t", 0), ("T", 0))) == BAD
    assert done() == [False, False]
    assert transact(("t", 0), ("u", 0)).status == 204
    assert done() == [True, True]


def test_a_view_runs_here_only_in_our_dialect_and_after_our_checks(project, served):
    views = "/v1/dev/namespaces/raw/views"

    def replace(**sql):
        added = {"action": "add-view-version", "view-version": view_version(**sql)}
        current = {"action": "set-current-view-version", "view-version-id": -1}
        return served.request("POST", f"{views}/v", {"updates": [added, current]})

    foreign = view_version(spark='SELECT "c1" FROM raw.t')
    body = {"name": "v", "schema": schema("string"), "view-version": foreign}
    created = served.request("POST", views, body).json()
    assert created["metadata"]["versions"] == [foreign]
    assert served.request("GET", f"{views}/v").json() == created
    assert "`raw.v`, with no SQL in DuckDB's" in project.lakana("sql", "FROM raw.v", code=9).err
    project.write("assets/gold/a.sql", "FROM raw.v")
    assert "DuckDB's dialect" in project.lakana("run", code=1).err
    assert "DuckDB's dialect" in project.json("table", "get", "raw.v")["error"]["message"]

    for sql in ("FROM read_text('x')", "FROM raw.nope", "FROM raw.v", "DROP TABLE raw.t", ""):
        assert outcome(replace(duckdb=sql)) == BAD, sql
    replaced = replace(spark="SELECT 0", DuckDB="SELECT c1 + 1 n FROM raw.t").json()
    assert replaced["metadata"]["current-version-id"] == 2
    assert project.rows("FROM raw.v") == [(2,)]
    project.lakana("env", "create", "trial", "--from", "dev")
    cloned = served.request("GET", "/v1/trial/namespaces/raw/views/v").json()
    assert cloned["metadata"]["versions"] == replaced["metadata"]["versions"]

    project.lakana("sql", "SELECT [c1] l FROM raw.u", "--into=raw.v", "--mode=view")
    ours = served.request("GET", f"{views}/v").json()["metadata"]
    assert ours["view-uuid"] == created["metadata"]["view-uuid"]
    assert ours["schemas"][0]["fields"][0]["type"]["element"] == "long"
    sql = {"type": "sql", "dialect": "duckdb", "sql": "SELECT [c1] l FROM raw.u"}
    assert ours["versions"][0]["representations"][0] == sql
    assert replace(trino="SELECT 1").status == 200
    project.lakana("sql", "FROM raw.v", code=9)


def test_spark_gets_a_refusal_for_a_view_that_it_could_misread(project, served):
    plain = [
        'SELECT * FROM raw.t -- A "comment".',
        "SELECT t.c1 + 1 AS n, count(*) AS c FROM raw.t JOIN raw.u ON t.c1 <> u.c1 GROUP BY ALL",
        "SELECT CASE WHEN c1 IN (1, 2.5) THEN 'a / \"b\"' END AS s FROM raw.t;",
    ]
    doubtful = [
        'SELECT "c1" FROM raw.t',
        "SELECT [1, 2][1] AS n",
        "SELECT CAST(1.5 AS INT) AS n",
        "SELECT 1.0 / 3 AS n",
        "SELECT concat('a', NULL) AS s",
        "SELECT 'a\\n' AS s",
        "SELECT 'it''s' AS s",
        "FROM raw.t ORDER BY c1 LIMIT 1",
        "FROM raw.t JOIN raw.u USING (c1)",
        "FROM raw.t positional JOIN (SELECT 1 AS n)",
    ]
    for sql in plain + doubtful:
        project.lakana("sql", sql, "--into=raw.v", "--mode=view")
        view = served.request("GET", "/v1/dev/namespaces/raw/views/v").json()["metadata"]
        dialects = [each["dialect"] for each in view["versions"][0]["representations"]]
        assert dialects == (["duckdb"] if sql in plain else ["duckdb", "spark"]), sql
