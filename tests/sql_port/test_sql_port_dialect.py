"""SQL that the engine would silently read in another way gives PostgreSQL's answer, or an error."""

import asyncio
import datetime as dt
from decimal import Decimal

import asyncpg
import psycopg
import pytest

TABLE = """WITH t AS (SELECT id, (id * 1.25)::numeric(9,2) AS net, nullif(id, 2) AS n,
  date '2026-01-01' + id AS d, timestamp '2026-01-01 00:00:00.5' AS ts, id || '.50' AS s
  FROM (VALUES (1), (2), (3), (4)) v(id)) """

QUERIES = r"""
SELECT id % 2 AS k FROM t GROUP BY 1 HAVING sum(net) > '4.999' ORDER BY 1
SELECT max(s) = '4.50', max(s) = '4.5', '12.499' < sum(net),
  sum(net) FILTER (WHERE id = 1) = '1.251' FROM t
SELECT coalesce(net, 0) > '1.249', '1.249' < net, net * 2 - 1 >= '1.501', '-1.249' > -net FROM t
SELECT net = ANY('{1.251}'), net <> ALL('{1.251,2.5}'), net > ANY('{1.249}'),
  s = ANY('{1.5}') FROM t
SELECT net + 0 BETWEEN '1.251' AND '2.499', '1.251' IN (net, 7.0), net > ('1249e-3'),
  net IS DISTINCT FROM '1.251', '1.251' NOT BETWEEN 0.0 AND net, sum(net) OVER () > '12.499' FROM t
SELECT nullif(net, '1.251'), greatest(net, '1.251'), net + '0.001', net * '0.001',
  CASE net WHEN '1.251' THEN 1 END, CASE WHEN id = 1 THEN '0.001' ELSE net END FROM t
SELECT s || '' = '1.5', lower(s) = '1.50', '1.5' = '1.50', coalesce(s, '1.0'), s = '1.2.3',
  '{"1.5": 1}'::json ->> '1.5', s < '01/03/26', (SELECT min(net) FROM t) = '1.251' FROM t
SELECT DISTINCT ON (id) net > '1.249' FROM t ORDER BY id
SELECT net > '1.249', count(*) FROM t GROUP BY net > '1.249'
SELECT count(*) FROM t a JOIN t b ON (a.id, a.n) = (b.id, b.n)
SELECT (n, id) > (3, 0), (id, n) <= (2, 1), (id, n) <> (2, 1), ROW(n, 1, id) >= ROW(3, 1, 3),
  (net, id) > ('1.249', 9), (id, n) BETWEEN (2, 0) AND (3, 3) FROM t
SELECT (id, n) IN ((2, NULL), (1, 1)), (id, n) NOT IN ((2, 2), (3, 3)), id IN (1, n) IS NULL,
  (id, n) IN (SELECT id, n FROM t), (id, n) IS DISTINCT FROM (2, NULL::int) FROM t
SELECT ((id, n)) = ((id, n)), (ROW(id, n)) IS NOT NULL, ((id)) IS NULL FROM t
SELECT (1, NULL) IS NOT NULL, (1, NULL) IS NULL, (NULL, NULL) IS NULL, NOT (1, 2) IS NOT NULL
SELECT numeric '1.23456', 1.23456::dec, float '0.123456789012', bytea '\x4142', varchar(2) 'abc',
  decimal(4,1) '1.26', timestamp with time zone '2026-01-01 00:00+02', date '2026-01-01'
SELECT E'caf\u00e9', E'\U0001F600\ud83d\ude00\u20ac\u0041', E'\303\251\x41\n\q\\u0041''\'', $a$'$a$
SELECT (-1.000000000001)::numeric, CAST(-1.000000000001 AS decimal), '{1.000000000001}'::numeric[]
SELECT date_part('sec', ts), date_part(lower('SECOND'), ts), date_part(lower('EPOCH'), ts) FROM t
SELECT sum(length('ssn-' || id)) / 3, sum(d - date '2026-01-01') / 3, sum(net - 1) / 2 FROM t
SELECT sum(d - date '2026-01-01') OVER () / 3 FROM t
SELECT sum(max(id)) OVER () / 3, sum(count(*)) OVER () / 2 FROM t
SELECT substring('ssn-1' FROM '1'), substring('ab12' FROM '[a-z](\d)'), substring('a' FROM 'x'),
  substring('a(b', '[(].')
SELECT ARRAY[1] || NULL::int[], NULL::int[] || ARRAY[1] || ARRAY[2], NULL::int[] || NULL::int[],
  ARRAY[1] || NULL, 'a' || NULL, (ARRAY['a'])[1] || 'b'
SELECT lag(id, 1, 0.5) OVER (ORDER BY id), lead(s, 1, 'x') OVER (ORDER BY id) FROM t
SELECT date_trunc('century', ts), date_trunc('millennium', timestamp '2000-12-31'),
  date_trunc(lower('CENTURY'), ts), date_trunc(lower('DAY'), ts), date_trunc('decade', ts) FROM t
"""

HOUR = dt.timedelta(hours=1)
WITH_PARAMETERS = [
    ("SELECT id + $1, $2 - id, id * 2 + $3 * 3, id / $4, id % $5 FROM t", [2] * 5),
    ("SELECT net * $1, round(net, $2) FROM t WHERE id > $3", [Decimal("1.001"), 1, 2]),
    (
        "SELECT ts + $1, ts - $2, d - $3 FROM t",
        [HOUR, dt.datetime(2026, 1, 1), dt.date(2026, 1, 1)],
    ),
    ("SELECT ts - $1 * interval '1 day' FROM t WHERE id = $2 + 1", [2, 1]),
    ("SELECT sum(net) * $1 FROM t HAVING count(*) + $2 > $3", [Decimal("0.5"), 1, 2]),
    ("SELECT coalesce(n, $1), CASE WHEN id = 1 THEN $2 ELSE id END FROM t", [7, 8]),
    ("SELECT substr(s, $1, $2), left(s, $3), power(id, $4) FROM t", [1, 2, 3, 0.5]),
    ("SELECT lag(id, $1, $2) OVER (ORDER BY id) FROM t", [1, 9]),
    ("SELECT date_part($1, ts), date_trunc($2, ts) FROM t", ["second", "century"]),
    ("SELECT date_part($1, ts), date_trunc($2, ts) FROM t", ["year", "month"]),
    ("SELECT id FROM t WHERE (n, id) > ($1, $2)", [3, 0]),
    ("SELECT id FROM t WHERE s = $1 || '.50' AND id + $2 > 0", ["1", 1]),
    ("SELECT $1, id + $2 FROM t WHERE starts_with(s, $3) AND net > $4", ["a", 1, "1", 1]),
    ("SELECT id FROM t WHERE reverse($1) = s AND (id = $2 OR $2 IS NULL)", ["05.1", 1]),
    ("SELECT $1::numeric[]", [[Decimal("1.000000000001"), None]]),
]


@pytest.mark.parametrize("sql", QUERIES.replace("\n  ", " ").strip().splitlines())
def test_a_query_gives_the_rows_that_postgres_does(db, real, sql):
    assert db.execute(TABLE + sql).fetchall() == real.execute(TABLE + sql).fetchall()


@pytest.mark.parametrize(("sql", "values"), WITH_PARAMETERS)
def test_parameters_take_the_types_that_postgres_gives_them(shop, postgres, sql, values):
    async def fetch(address):
        db = await asyncpg.connect(address)
        try:
            return [tuple(row) for row in await db.fetch(TABLE + sql, *values)]
        finally:
            await db.close()

    assert asyncio.run(fetch(shop.address())) == asyncio.run(fetch(postgres.url()))


def test_parameters_that_are_sent_as_text_keep_their_digits(db, real):
    sql = TABLE + "SELECT %s < net, coalesce(net, 0) > %s, net + %s, date_part(%s, ts) FROM t"
    values = ["1.249", "1.249", "0.001", "second"]
    assert db.execute(sql, values).fetchall() == real.execute(sql, values).fetchall()


def test_classes_of_a_regular_expression_hold_all_letters(db):
    # A PostgreSQL server's answer depends on its locale. This is the one for UTF-8.
    sql = r"""SELECT regexp_replace('Zoë Müller', '\W', '', 'g'), 'é-' ~ '^[\w-]+$',
        'é' ~ '[[:alpha:]]', 'é' ~ '[[:upper:]]', '\w' ~ '^\\w$'"""
    assert db.execute(sql).fetchall() == [("ZoëMüller", True, True, False, True)]


@pytest.mark.parametrize(
    ("condition", "values"),
    [
        ("day > '01/03/26'", None),
        ("'1-3-26' < day + 1", None),
        ("day IN ('01/03/26')", None),
        ("day = ANY('{01/03/26}')", None),
        ("day > date '01/03/26'", None),
        ("day > '01/03/26 10:00'::timestamp", None),
        ("day > %s", ["01/03/26"]),
    ],
)
def test_a_date_that_does_not_start_with_its_year_is_refused(db, condition, values):
    with pytest.raises(psycopg.Error, match="year of four digits"):
        db.execute(f"SELECT id FROM gold.orders WHERE {condition}", values)


@pytest.mark.parametrize("escape", [r"\u12", r"\ud83d", r"\U00110000", r"\0", r"\xff"])
def test_a_bad_escape_is_refused(db, escape):
    with pytest.raises(psycopg.DataError, match="no valid character"):
        db.execute(f"SELECT E'{escape}'")


def test_privileges_are_the_callers(shop, db):
    calls = {
        "has_table_privilege('gold.orders', 'select')": True,
        "has_table_privilege(current_user, 'gold.orders'::regclass, 'INSERT, SELECT')": True,
        "has_table_privilege('pg_catalog.pg_class', 'select')": True,
        "has_schema_privilege('gold', 'usage')": True,
        "has_database_privilege('dev', 'connect')": True,
        "has_table_privilege('gold.orders', 'insert')": False,
        "has_table_privilege('gold.orders', 'select with grant option')": False,
        "has_table_privilege('secret.vault', 'select')": False,
        "has_table_privilege('secret.absent', 'select')": False,
        "has_column_privilege('secret.vault', 'classified', 'select')": False,
        "has_any_column_privilege('secret.vault', 'select')": False,
        "has_schema_privilege('secret', 'usage')": False,
    }
    with shop.session(shop.ana) as ana:
        assert ana.execute("SELECT " + ", ".join(calls)).fetchone() == (*calls.values(),)
        listed = "SELECT relname FROM pg_class WHERE has_table_privilege(oid, 'select') ORDER BY 1"
        assert ana.execute(listed).fetchall() == [("halves",), ("orders",)]
    assert db.execute("SELECT has_table_privilege('secret.vault', 'select')").fetchone() == (True,)
    with pytest.raises(psycopg.Error, match="your own privileges"):
        db.execute("SELECT has_table_privilege('ana', 'secret.vault', 'select')")
