"""Views over columns whose values Spark and DuckDB convert differently."""

ID = "f79c3e09-677c-4bbd-a479-3f349cb785e7"
TABLE = f"""
SELECT 1 AS n, 1.1::FLOAT AS f, 1.1::DOUBLE AS d, {{'g': 1.1::FLOAT}} AS s, '{ID}'::UUID AS u,
  TIMESTAMPTZ '2024-01-01 23:00:00+00' AS ts, 1.25::DECIMAL(38, 2) AS price,
  0.0000000001::DECIMAL(38, 10) AS rate
"""
# Both engines give the same rows for these.
SAME = [
    "SELECT f, t.s.g, u AS id FROM raw.typed t WHERE d = 1.1 AND ts IS NOT NULL",
    "SELECT n FROM raw.typed WHERE f > 0.5 AND 2 >= f AND f <> -1",
    "WITH x AS (SELECT n, f AS h FROM raw.typed) SELECT max(h) AS m, sum(h) AS a FROM x",
    "SELECT a.n FROM raw.typed a JOIN raw.typed b ON a.u = b.u AND a.ts <= b.ts",
    f"SELECT n FROM raw.typed WHERE u = '{ID}' AND ts < '2024-01-02 00:00:00+00'",
    "SELECT n FROM raw.typed WHERE price * price * 1.25 > 1 AND rate > 0",
]
# They don't for these, if Spark's zone is east of UTC.
DIFFERENT = [
    "SELECT n FROM raw.typed WHERE f = 1.1",
    "SELECT n FROM raw.typed WHERE 1.1 IN (0, s.g, 2)",
    "SELECT n FROM (SELECT n, f AS h FROM raw.typed) x WHERE h <= 1.1",
    "SELECT n FROM raw.typed GROUP BY n HAVING max(f) = 1.1",
    "SELECT n FROM raw.typed WHERE 1.1 = (SELECT f FROM raw.typed)",
    "SELECT n FROM raw.inner_view WHERE renamed = 1.1",
    f"SELECT n FROM raw.typed WHERE u = '{ID.upper()}'",
    "SELECT n FROM raw.typed WHERE ts < '2024-01-02'",
    "SELECT n FROM raw.typed WHERE rate + 1 > 1",
    "SELECT n FROM (SELECT n, rate AS r FROM raw.typed) x WHERE r * 2 > 0",
]


def create_inputs(project):
    project.lakana("sql", TABLE, "--into=raw.typed")
    inner = "SELECT n, f AS renamed FROM raw.typed"
    project.lakana("sql", inner, "--into=raw.inner_view", "--mode=view")
