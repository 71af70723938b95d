import psycopg
import pytest

from harness import Project
from harness.sql_port import SqlPort

ORDERS = """
SELECT id, ['eu', 'us'][id % 2 + 1] AS region, (id * 1.25)::DECIMAL(9,2) AS net,
  DATE '2026-01-01' + id::INT AS day, ['a', 'b c'] AS tags, {city: 'Oslo', zip: id} AS address
FROM range(10) r(id) ORDER BY id
"""


@pytest.fixture(scope="session")
def shop(tmp_path_factory, environment):
    """A server that no test changes. Its `ana` is the token of one who may read only `gold`."""
    project = Project(tmp_path_factory.mktemp("project"), environment)
    project.write("lakana.yaml", "repo: project\n")
    server = SqlPort(project)
    project.lakana("sql", ORDERS, "--into", "gold.orders")
    halves = "SELECT id, id / 2 AS half FROM gold.orders"
    project.lakana("sql", halves, "--into", "gold.halves", "--mode", "view")
    project.lakana("sql", "SELECT 1 AS classified", "--into", "secret.vault")
    project.lakana("sql", "SELECT 7 AS n", "--into", "sales.eu.halves")
    project.lakana("table", "describe", "gold.orders", "--text", "One row for each order")
    project.lakana("table", "describe", "gold.orders", "--text", "Without tax", "--column", "net")
    project.lakana("table", "describe", "secret.vault", "--text", "Classified too")
    project.lakana("principal", "create", "ana", "--type", "user")
    grant = ("--kind", "NAMESPACE", "--ns", "gold", "--principal", "ana", "--role", "ANALYST")
    project.lakana("grant", "create", *grant)
    server.ana = server.token_of("ana")
    yield server
    project.close()


@pytest.fixture
def db(shop):
    with shop.session() as connection:
        yield connection


@pytest.fixture(scope="module")
def real(postgres):
    with psycopg.connect(postgres.url(), autocommit=True, options="-c TimeZone=UTC") as connection:
        yield connection
