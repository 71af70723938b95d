"""Values and SQL mean what they do on a real PostgreSQL server."""

import datetime as dt
import json
import random
import uuid
from decimal import Decimal

import psycopg
import pytest

from harness.sql_port import SqlPort

# Each gives the same type and the same bytes on both servers, in both formats.
VALUES = r"""
true, false, NULL::bool, (-32768)::int2, 2147483647::int4, (-9223372036854775808)::int8
0.1::float4, 1e6::float4, 123456::float4, 0.1::float8, 1e15::float8, 1e14::float8, 1e-5::float8
'NaN'::float8, 'Infinity'::float8, '-Infinity'::float4, 5e-324::float8, 0.1::float
0::numeric(9,2), (-0.05)::numeric(4,2), 10000::numeric(18,0), 1.00001::numeric(12,5)
'-99999999999999999999999999999999999999'::numeric(38,0)
'0.000000000000000000000000000001'::numeric
''::text, 'é😀''"\'::text, 'a text of more than twelve bytes'::text, '\x00ff5c'::bytea
'00000000-0000-0000-0000-000000000001'::uuid, 'ffffffff-0000-4000-8000-0123456789ab'::uuid
date '1969-12-31', date '0001-01-01' - 1, date '9999-12-31' + 40000000, 'infinity'::date
time '00:00:00', time '23:59:59.999999', time '24:00:00', time '01:02:03.5'
timestamp '1969-12-31 23:59:59.999999', timestamptz '2026-03-01 00:00+02', '-infinity'::timestamp
timestamp '0001-01-01 01:00' - interval '1 day', 'infinity'::timestamptz
interval '0 days', interval '14 months 1 day 100 hours', interval '-1 month 2 days -3 seconds'
ARRAY[1, NULL, 3], '{}'::int8[], NULL::int4[], ARRAY[1.5, NULL]::numeric(3,1)[], ARRAY[true]
ARRAY['', 'null', NULL, 'a b', 'c,"d"\', '{'], ARRAY['\x01'::bytea], ARRAY[timestamp '2026-01-01']
"""

# Each gives the same names and values on both servers. Most wouldn't in the engine's own SQL.
QUERIES = r"""
SELECT 7 / 2, -7 / 2, 7.0 / 2, 7 / 2.0, 7::float / 2, 1 + 7 / 2 * 3
SELECT sum(a) / count(*), sum(b) / count(*), sum(DISTINCT b) / 2
  FROM (VALUES (1, 1::int8), (2, 2)) t(a, b)
SELECT sum(sum(b)) OVER () / 2 AS x FROM (VALUES (1::int8), (2)) t(b) GROUP BY b
SELECT a FROM (VALUES (1), (NULL), (2)) t(a) ORDER BY a DESC
SELECT a, rank() OVER (ORDER BY a DESC) FROM (VALUES (1), (NULL)) t(a) ORDER BY a DESC NULLS LAST
SELECT 'a_c' LIKE 'a\_c', 'abc' LIKE 'a\_c', 'A%' ILIKE 'a' || '\%', 'a\' NOT LIKE 'a\' ESCAPE '!'
SELECT 'abc' SIMILAR TO 'a%', 'abc' SIMILAR TO 'a.c', 'abc' SIMILAR TO '(a|b)_[c%]', 'abc' ~ 'b'
SELECT 16777217::float, CAST(a AS float), round(a::numeric, 5) FROM (VALUES (0.123456)) t(a)
SELECT '1.23456789012345'::numeric, 1e-3::float8, 'abcd'::varchar(2), CAST('abcd' AS varchar(3))
SELECT extract(second FROM t), extract(month FROM t) / 2 AS m, date_part('milliseconds', t),
  extract(epoch FROM t) FROM (VALUES (timestamp '2026-03-01 00:00:01.5')) v(t)
SELECT substring('abcdef' FROM -1 FOR 4), substr('abcdef', -2),
  substr('abcdef', 0, 3), substring('abcdef' FOR 2)
SELECT substr('abcdef', a, 2) FROM (VALUES (-5), (0), (3), (NULL)) t(a)
SELECT 2 = ANY('{1,2}'), 'b' <> ALL('{a,"b"}'), '{1, 2}'::int[], array_length('{}'::int[], 1)
SELECT 3 <> ALL('{1,2}'), 1 != ALL('{1}'), 1 = ANY('{}'), 3 = ANY('{1,NULL}'), 'b' >= ANY('{a}')
SELECT d > '3.749', d = '3.751', d NOT IN ('3.751', '1'), d BETWEEN '3.751' AND '4.0', t = '1.50',
  t IN ('1.5', 'a'), t < '1.5' || '1' FROM (VALUES (3.75::numeric(9,2), '1.5'::text)) v(d, t)
SELECT round(7) / 2, trunc(7) / 2, sign(7) / 2, round(7, 1) / 2, round(2.5::numeric(2,1)) / 2
SELECT count(*) * 3 / sum(count(*)) OVER () AS x FROM (VALUES (1), (2)) t(a) GROUP BY a
SELECT sum(s) / 2 AS x FROM (SELECT sum(a) AS s FROM (VALUES (1), (2)) t(a)) u
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY d DESC) FROM (VALUES (0.25), (0.5)) t(d)
SELECT TO_DATE('2026-02-01', 'YYYY-MM-DD'), to_timestamp(1.5),
  TO_TIMESTAMP('2026-01-01 13:00:00.000500', 'YYYY-MM-DD HH24:MI:SS.US')
SELECT to_char(t, 'yyyy-mm-dd"T%"HH12:MI:SS.MS AM'), to_char(t, 'Dy FMDay Mon FMMonth IYYY IW DDD')
  FROM (VALUES (timestamp '2027-01-03 13:02:03.5')) v(t)
SELECT btrim(' a '), to_hex(255), string_to_array('', ','), string_to_array('a,b', ','), 1::integer,
  date_bin('1 hour', timestamp '2026-01-01 10:30', timestamp '2026-01-01 00:10')
SELECT generate_series(1, 3)
SELECT n, x, unnest(ARRAY[1]) y FROM generate_series(1, 2) n, unnest(ARRAY['a']) AS x ORDER BY n
SELECT count(*), max(a), a::text, CASE WHEN true THEN 1 END, a AS Upper, a AS "Kept",
  (SELECT 1 AS one), a + 1 FROM (VALUES (1)) t(a) GROUP BY a
SELECT count FROM (SELECT count(*) FROM (VALUES (1)) t(a)) s
SELECT pg_catalog.lower('A'), 1::pg_catalog.int2, quote_ident('a b'),
  format_type(1700, 589830), 23::regtype::text
"""

PARAMETERS = [
    True,
    -(2**63),
    10**30,
    0.1,
    float("inf"),
    Decimal("-12345678901234567890.123456789012345678"),
    Decimal("0.000100"),
    Decimal("1E+5"),
    "'); SELECT $2 -- \\ \"é\n",
    b"\x00\\x\xff",
    uuid.UUID(int=2**127 + 5),
    dt.date(1, 1, 1),
    dt.time(1, 2, 3, 4),
    dt.datetime(1969, 12, 31, 23, 59, 59, 999999),
    dt.datetime(2026, 3, 1, tzinfo=dt.timezone(dt.timedelta(hours=5, minutes=30))),
    dt.timedelta(days=-3, microseconds=5),
    [1, None, 2**40],
    [Decimal("1.50"), Decimal("100.25")],
    [b"\x00\\"],
    [dt.date(2026, 1, 1)],
]


def raw_row(connection, sql, binary):
    result = connection.execute(sql, binary=binary).pgresult
    return [(result.ftype(at), result.get_value(0, at)) for at in range(result.nfields)]


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("values", VALUES.strip().splitlines())
def test_values_are_written_as_postgres_writes_them(db, real, values, binary):
    assert raw_row(db, f"SELECT {values}", binary) == raw_row(real, f"SELECT {values}", binary)


@pytest.mark.parametrize("binary", [False, True])
def test_random_numbers_and_times_are_written_as_postgres_writes_them(db, real, binary):
    choose = random.Random(1)
    values = []
    for _ in range(100):
        digits = choose.randint(1, 38)
        scale = choose.randint(0, digits)
        unscaled = choose.randrange(1 - 10**digits, 10**digits)
        number = f"{Decimal(f'{unscaled}e-{scale}'):f}"
        months, days, seconds = (choose.randint(-30, 30) for _ in range(3))
        values += [
            f"'{number}'::numeric({digits},{scale})",
            f"date '2000-01-01' + {choose.randint(-2_000_000, 2_000_000)}",
            f"interval '{months} months {days} days {seconds * 1000} seconds'",
        ]
    sql = "SELECT " + ", ".join(values)
    assert raw_row(db, sql, binary) == raw_row(real, sql, binary)


@pytest.mark.parametrize("sql", QUERIES.replace("\n  ", " ").strip().splitlines())
def test_a_query_means_what_it_does_in_postgres(db, real, sql):
    ours, theirs = db.execute(sql), real.execute(sql)
    assert ours.fetchall() == theirs.fetchall()
    assert [c.name for c in ours.description] == [c.name for c in theirs.description]


def test_a_view_keeps_its_own_meaning(db):
    assert db.execute("SELECT half, id / 2 FROM gold.halves WHERE id = 3").fetchall() == [(1.5, 1)]


def test_a_sum_in_a_view_divides_as_the_numeric_that_it_is_said_to_be(project):
    server = SqlPort(project)
    project.lakana("sql", "SELECT 7 AS n", "--into", "raw.t")
    sums = "SELECT sum(n) AS total, count(*) + 1 AS two FROM raw.t"
    project.lakana("sql", sums, "--into", "raw.sums", "--mode", "view")
    sql = """SELECT raw.sums.total * 3 / two, sum(total) OVER () / 2, raw.t.n / two
        FROM raw.sums, raw.t WHERE n > %s"""
    with server.session() as db:
        assert db.execute(sql, [0]).fetchall() == [(10.5, 3.5, 3)]
        assert db.execute("SELECT s.total / 2 FROM sums s").fetchall() == [(3.5,)]


@pytest.mark.parametrize("mark", ["%t", "%b"])
@pytest.mark.parametrize("value", PARAMETERS, ids=repr)
def test_a_parameter_comes_back_unchanged(db, value, mark):
    [(back,)] = db.execute(f"SELECT {mark}", [value], binary=mark == "%b")
    assert back == value
    if isinstance(value, Decimal):
        assert f"{back:f}" == f"{value:f}"


@pytest.mark.parametrize("mark", ["%t", "%b"])
def test_an_array_of_awkward_texts_comes_back_unchanged(db, mark):
    texts = ["", "NULL", None, " a ", "'", '"', "\\", "[a, b]", "{", "(", "\n"]
    assert db.execute(f"SELECT {mark}::text[]", [texts]).fetchall() == [(texts,)]


def test_a_parameter_without_a_type_takes_it_from_the_query(db):
    sql = "SELECT id FROM orders WHERE day > %s AND net < %s AND id = ANY(%s) ORDER BY 1 LIMIT %s"
    assert db.execute(sql, ["2026-01-02 +02", "3.751", "{1,2,3,4}", "5"]).fetchall() == [(2,), (3,)]
    with pytest.raises(psycopg.errors.InvalidTextRepresentation):
        db.execute("SELECT id FROM gold.orders WHERE id = %s", ["1.5"])
    with pytest.raises(psycopg.errors.NumericValueOutOfRange):
        db.execute("SELECT %s", [10**38])


@pytest.mark.parametrize("binary", [False, True])
def test_types_that_postgres_lacks_lose_nothing(db, binary):
    cases = {
        "255::UTINYINT": 255,
        "18446744073709551615::UBIGINT": 2**64 - 1,
        "'-170141183460469231731687303715884105728'::HUGEINT": -(2**127),
        "TIMESTAMP_NS '2026-01-01 00:00:00.123456789'": "2026-01-01 00:00:00.123456789",
        "'a'::ENUM('a', 'b')": "a",
        "[1, 2]::INT[2]": [1, 2],
        "[1::TINYINT, NULL]": [1, None],
        "[[1], [], [2, 3]]": [[1], [], [2, 3]],
        "[{a: 1}, NULL]": [{"a": 1}, None],
        "MAP {'k': [1]}": {"k": [1]},
        "{a: 'nan'::DOUBLE, b: NULL}": {"a": "nan", "b": None},
        "NULL": None,
    }
    assert db.execute("SELECT " + ", ".join(cases), binary=binary).fetchone() == (*cases.values(),)
    [(_, text)] = raw_row(db, "SELECT {n: 12345678901234567890.123456789}", binary)
    assert json.loads(text, parse_float=Decimal) == {"n": Decimal("12345678901234567890.123456789")}
