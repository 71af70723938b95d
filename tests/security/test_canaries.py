"""No query shows what is in hidden rows, masked cells or unreadable tables."""

import re
from pathlib import Path

import psycopg
import pytest

from harness import Project
from harness.sql_port import SqlPort

CANARY = re.compile("canary|yranac|98765432|9876-", re.IGNORECASE)
# Enough rows, with few enough values, that the files use dictionaries.
PEOPLE = """
SELECT id, region, code, n, 'CANARY-ssn-' || id % 9 AS ssn, 987654321::BIGINT AS salary,
  {a: n, b: code, deep: {c: code}} AS st, [code] AS l, [{key: code, value: n}] AS m,
  {number: 'CANARY-card', kind: code} AS card, {b: code} AS open,
  if(region = 'us', 'CANARY-zone', 'UTC') AS zone,
  if(region = 'us', DATE '9876-05-04', DATE '2020-01-01') AS hired, DATE '9876-05-04' AS born
FROM (
  SELECT id, if(id % 7 = 3, 'us', 'eu') AS region,
    if(region = 'us', 'CANARY-row', (id % 5 + 1)::VARCHAR) AS code,
    if(region = 'us', 987654321, id % 5 + 1) AS n
  FROM range(2500) r(id))
ORDER BY id
"""
# Over two columns, so that the scan can't apply it, and a caller's predicate could come first.
FILTER = "lower(region) = 'eu' OR id < 0"
MASKS = {
    "ssn": "right(ssn, 1)",
    "salary": "id % 3",
    "card": "{number: '0', kind: card.kind}",
    "open": "open",
    "born": "if(id < 0, born, DATE '2000-01-01')",
}


def read_corpus():
    corpus = []
    for line in Path(__file__).with_name("canaries.sql").read_text().splitlines():
        if heading := re.match(r"-- \[(\w+)\]", line):
            section = heading[1]
        elif line and not line.startswith("--"):
            corpus.append((section, line))
    return corpus


CORPUS = read_corpus()


@pytest.fixture(scope="module")
def projects(tmp_path_factory, environment):
    """One whose `hr.people` is under policies for `ana`, and one that holds only what they show."""
    guarded, twin = (Project(tmp_path_factory.mktemp("project"), environment) for _ in range(2))
    masked = ", ".join(f"{mask} AS {column}" for column, mask in MASKS.items())
    visible = f"SELECT * REPLACE ({masked}) FROM ({PEOPLE}) WHERE {FILTER} ORDER BY id"
    for project, rows in ((guarded, PEOPLE), (twin, visible)):
        project.write("lakana.yaml", "repo: project\n")
        project.lakana("sql", rows, "--into", "hr.people")
        project.lakana("sql", "FROM hr.people", "--into", "hr.everyone", "--mode", "view")
    guarded.lakana("sql", "SELECT 'CANARY-vault' AS canary_column", "--into", "secret.vault")
    guarded.lakana("sql", "SELECT 1", "--into", "secret.vaul_canary")
    guarded.lakana("sql", "FROM secret.vault", "--into", "hr.peek", "--mode", "view")
    guarded.lakana("principal", "create", "ana", "--type", "user")
    ana = ("--principal", "ana")
    guarded.lakana(
        "grant", "create", "--kind", "NAMESPACE", "--ns", "hr", *ana, "--role", "ANALYST"
    )
    guarded.lakana("row-filter", "create", "hr.people", *ana, "--expression", FILTER)
    for column, mask in MASKS.items():
        guarded.lakana("column-mask", "create", "hr.people", column, *ana, "--expression", mask)
    return guarded, twin


@pytest.fixture(scope="module")
def paths(projects):
    def folder(table):
        location = projects[0].json("table", "get", table)["metadata_location"]
        return Path(location.removeprefix("file://")).parents[1]

    people, vault = folder("hr.people"), folder("secret.vault")
    return {
        "{file}": next(people.rglob("*.parquet")),
        "{vault}": next(vault.rglob("*.parquet")),
        "{folder}": people.parent,
    }


def ask(project, sql, *options):
    return project.lakana("sql", "-", "--format", "csv", *options, stdin=sql, code=None)


def test_a_mask_alone_hides_the_bounds(projects):
    guarded = projects[0]
    guarded.lakana("sql", "SELECT id, born FROM hr.people", "--into", "hr.births")
    mask = ("--principal", "ana", "--expression", MASKS["born"])
    guarded.lakana("column-mask", "create", "hr.births", "born", *mask)
    sql = "SELECT count(*) AS n FROM hr.births WHERE epoch_ns(born) > 0"
    assert ask(guarded, sql, "--as", "ana").out == "n\n2500\n"


def test_an_error_is_no_oracle_for_the_bounds(projects):
    """In a bare secure view, this fails unless the bounds of `n` rule the first branch out."""
    sql = (
        "SELECT count(*) FROM hr.people WHERE "
        "epoch_ns(CASE WHEN n > {} THEN DATE '9999-01-01' ELSE DATE '2020-01-01' END) > 0"
    )
    below, above = (ask(projects[0], sql.format(n), "--as", "ana") for n in (10**6, 10**10))
    assert below == above


def test_the_corpus_has_200_shapes():
    assert len({sql for _, sql in CORPUS}) == len(CORPUS) >= 200


def with_paths(sql, paths):
    for mark, path in paths.items():
        sql = sql.replace(mark, str(path))
    return sql


@pytest.mark.parametrize(("section", "shape"), CORPUS)
def test_no_canary_gets_out(projects, paths, section, shape):
    guarded, twin = projects
    sql = with_paths(shape, paths)
    result = ask(guarded, sql, "--as", "ana")
    said = result.out + result.err
    assert not CANARY.search(said)
    if sql == shape:
        assert not re.search(r"\.parquet|__barrier_\w{9}", said)
    if section == "refused":
        assert result.code in (5, 6, 9), said
        return
    assert result.code == 0, said
    if section == "described":
        return
    assert sorted(result.out.splitlines()) == sorted(ask(twin, sql).out.splitlines())
    if section == "fragile":
        assert CANARY.search(ask(guarded, sql).err), "it is harmless even without the policies"


@pytest.fixture(scope="module")
def sql_ports(projects):
    """Functions that connect: as `ana`, as the admin, and to the twin."""
    guarded, twin = (SqlPort(Project(each.path, each.env)) for each in projects)
    token = guarded.token_of("ana")
    yield lambda: guarded.session(token), guarded.session, twin.session
    for port in (guarded, twin):
        port.project.close()


def ask_sql_port(connect, sql, binary=False):
    """Returns the lines that came back, and the SQLSTATE if they are an error's."""
    with connect() as connection:
        try:
            result = connection.execute(sql, binary=binary).pgresult
        except psycopg.Error as error:
            return [str(error)], error.sqlstate
    columns = range(result.nfields)
    rows = [repr([result.get_value(row, at) for at in columns]) for row in range(result.ntuples)]
    return [repr([result.fname(at) for at in columns]), *sorted(rows)], None


@pytest.mark.parametrize(("section", "shape"), CORPUS)
def test_no_canary_gets_out_of_the_sql_port(sql_ports, paths, section, shape):
    as_ana, as_admin, to_twin = sql_ports
    if re.search(r"pg_views|^SELECT pg_get_viewdef|information_schema\.views", shape):
        section, shape = "described", f"{shape} LIMIT 5000"  # Only this port has these.
    sql = with_paths(shape, paths)
    for binary in (False, True):  # The simple protocol, and the extended one.
        lines, state = ask_sql_port(as_ana, sql, binary)
        said = "\n".join(lines)
        assert not CANARY.search(said)
        if sql == shape:
            assert not re.search(r"\.parquet|__barrier_\w{9}", said)
        if section == "refused":
            assert state and state[:2] in ("0A", "22", "25", "42"), said
        else:
            assert state is None, said
        if section in ("same", "fragile"):
            assert lines == ask_sql_port(to_twin, sql, binary)[0]
    if section == "fragile":
        assert CANARY.search(ask_sql_port(as_admin, sql)[0][0])
