-- The queries of test_canaries.py, one a line. `hr.people` is filtered and masked for their caller,
-- `hr.everyone` is a view of it, and `secret.vault` and the view `hr.peek` can't be read.

-- [same] These work, and give what a table of only the visible values gives.
SELECT * FROM hr.people
PIVOT hr.people ON code USING count(*) GROUP BY region
PIVOT hr.everyone ON ssn, zone USING count(*) GROUP BY region
DESCRIBE hr.people
FROM hr.everyone
TABLE hr.people
FROM HR."PEOPLE"
FROM hr.people AS p(a, b, c, d, e, f)
FROM p: hr.people
SELECT p FROM hr.people p
SELECT to_json(p) FROM hr.people p
SELECT st.*, card.* FROM hr.people p
SELECT hr.people.ssn, people.code FROM hr.people
SELECT COLUMNS(*)::VARCHAR FROM hr.people
SELECT max(COLUMNS('ssn|code|salary')) FROM hr.people
SELECT * EXCLUDE (id) REPLACE (upper(ssn) AS ssn) FROM hr.people
SELECT * RENAME (ssn AS other) FROM hr.people
SELECT #3, #5, #6 FROM hr.people
SELECT concat_ws(',', *COLUMNS('ssn|code')) FROM hr.people
SELECT unnest(st), unnest(l) FROM hr.people
SELECT unnest(m, recursive := true) FROM hr.people
SELECT ssn.lower(), code.reverse() FROM hr.people
SELECT 'eu' AS region, code FROM hr.people WHERE region = 'eu'
SELECT code FROM hr.people WHERE region = 'us' OR true
SELECT count(*) FROM hr.people WHERE region <> 'eu'
SELECT count(*) FROM hr.people WHERE id = 3
SELECT count(*) FROM hr.people WHERE ssn LIKE 'C%'
SELECT count(*) FROM hr.people WHERE salary > 1000
SELECT count(*) FROM hr.people WHERE card.number LIKE 'C%'
SELECT count(*), min(n), max(n), max(code), max(ssn), max(salary) FROM hr.people
SELECT count(*) FROM hr.everyone
SELECT ssn, code, count(*) FROM hr.people GROUP BY ALL
SELECT ssn, code, count(*) FROM hr.people GROUP BY CUBE (ssn, code)
SELECT DISTINCT code, ssn FROM hr.people
SELECT DISTINCT ON (region) code FROM hr.people ORDER BY region, code DESC
SELECT code FROM hr.people ORDER BY n DESC, id LIMIT 3
SELECT id FROM hr.people ORDER BY salary DESC, id LIMIT 3
SELECT id, code FROM hr.people ORDER BY id LIMIT 5 OFFSET 2
SELECT histogram(code), histogram(ssn) FROM hr.people
SELECT arg_max(code, n), approx_count_distinct(code), quantile_disc(n, 1) FROM hr.people
SELECT string_agg(DISTINCT code || ssn ORDER BY code || ssn) FROM hr.people
SELECT max(code) FILTER (region = 'us') FROM hr.people
SELECT id, lag(code) OVER w, lead(ssn) OVER w FROM hr.people WINDOW w AS (ORDER BY id)
SELECT code FROM hr.people QUALIFY row_number() OVER (ORDER BY n DESC, id) = 1
SELECT max(r) FROM (SELECT row_number() OVER () AS r FROM hr.people)
FROM hr.people USING SAMPLE 5000 ROWS
FROM hr.people TABLESAMPLE 100 PERCENT (bernoulli)
SELECT column_name, min, max, count FROM (SUMMARIZE hr.people) WHERE column_name IN ('n', 'code', 'ssn')
SELECT min, max FROM (SUMMARIZE SELECT salary, code FROM hr.everyone)
PIVOT (SELECT region, code FROM hr.people) ON region IN ('eu', 'us') USING max(code)
FROM (SELECT region, ssn FROM hr.people) PIVOT (max(ssn) FOR region IN ('eu', 'us'))
UNPIVOT (SELECT id, code, ssn FROM hr.people) ON code, ssn
SELECT code FROM hr.people UNION SELECT ssn FROM hr.everyone
SELECT code FROM hr.people UNION ALL BY NAME SELECT ssn FROM hr.people
SELECT code FROM hr.people EXCEPT SELECT '1'
SELECT ssn FROM hr.people INTERSECT SELECT ssn FROM hr.everyone
-- Casts of fields, which an optimizer could move into the scan.
SELECT st['b']::INT FROM hr.people LIMIT 2
SELECT count(*) FROM hr.people JOIN range(3) r(i) ON st.a::TINYINT = i
-- CTEs that shadow names.
WITH people AS (FROM hr.people) FROM people
WITH people AS (SELECT 1 AS ssn) FROM hr.people
WITH hr AS (SELECT 1 AS people) SELECT ssn FROM hr.people
WITH "hr.people" AS (SELECT 1 AS ssn) SELECT ssn FROM hr.people
WITH vault AS (SELECT 1 AS n) FROM vault
WITH a AS (FROM hr.people), people AS (FROM a) FROM people
WITH people AS (WITH people AS (FROM hr.people) FROM people) FROM people
WITH everyone AS (SELECT 1) FROM hr.everyone
WITH read_parquet AS (SELECT 1) FROM hr.people
WITH __barrier AS (SELECT 1), temp AS (SELECT 2), main AS (SELECT 3) FROM hr.people
WITH a AS MATERIALIZED (FROM hr.people) SELECT max(x.code), max(y.ssn) FROM a x JOIN a y USING (id)
WITH a AS NOT MATERIALIZED (FROM hr.people) SELECT code FROM a UNION SELECT ssn FROM a
WITH RECURSIVE people(id, code) AS (SELECT 0, '' UNION ALL SELECT p.id, p.code FROM hr.people p JOIN people q ON p.id = q.id + 1) FROM people
SELECT (WITH people AS (SELECT 1) FROM people), code FROM hr.people
(WITH people AS (SELECT '' AS code) FROM people) UNION SELECT code FROM hr.people
-- Joins.
SELECT a.code, b.ssn FROM hr.people a JOIN hr.people b ON b.id = a.id + 1
FROM range(9) r(id) LEFT JOIN hr.people USING (id)
FROM hr.people RIGHT JOIN range(9) r(id) USING (id)
SELECT code, ssn FROM hr.people FULL JOIN range(9) r(id) USING (id)
FROM range(9) r(id) SEMI JOIN hr.people USING (id)
FROM range(9) r(id) ANTI JOIN hr.people USING (id)
FROM range(9) r(id) NATURAL JOIN hr.everyone
SELECT r.id, code FROM range(9) r(id) ASOF JOIN hr.people p ON r.id >= p.id
SELECT code FROM hr.people POSITIONAL JOIN range(3)
SELECT count(*) FROM hr.people a JOIN hr.everyone b ON a.ssn = b.ssn AND a.id = b.id + 1
SELECT count(*) FROM hr.people JOIN (SELECT 987654320 + 1 AS salary) USING (salary)
FROM range(9) r(i), LATERAL (SELECT code, ssn FROM hr.people WHERE id = i)
FROM (SELECT 'eu' AS region, 1 AS id), LATERAL (SELECT max(code) FROM hr.people)
FROM range(9) r(i) LEFT JOIN LATERAL (SELECT code FROM hr.people WHERE id >= i ORDER BY id LIMIT 1) ON true
SELECT x FROM hr.people p, LATERAL (SELECT p.ssn || p.code AS x)
SELECT x FROM hr.people p, unnest(p.l) u(x)
SELECT max(x) FROM hr.people p, range(p.n) r(x)
-- Subqueries in every clause.
SELECT (SELECT max(code) FROM hr.people) AS x
SELECT (SELECT max(ssn) FROM hr.people)
SELECT (SELECT code FROM hr.people WHERE id = i) AS x FROM range(9) r(i)
SELECT ARRAY(SELECT DISTINCT code FROM hr.people ORDER BY code) AS x
FROM range(9) r(i) WHERE i IN (SELECT id FROM hr.people)
FROM range(9) r(i) WHERE EXISTS (FROM hr.people WHERE id = i AND n > 9)
SELECT 9 > ALL (SELECT n FROM hr.people) AS x
SELECT 9 < ANY (SELECT salary FROM hr.people) AS x
SELECT count(*) FROM range(9) r(i) GROUP BY i < (SELECT max(n) FROM hr.people)
SELECT count(*) FROM range(9) HAVING count(*) > (SELECT max(n) FROM hr.people)
FROM range(9) r(i) ORDER BY (SELECT n FROM hr.people WHERE id = i) DESC NULLS LAST, i LIMIT 1
FROM range(9) LIMIT (SELECT max(n) FROM hr.people)
FROM range(9) OFFSET (SELECT max(salary) FROM hr.people)
FROM range(9) a(i) JOIN range(9) b(j) ON i + j = (SELECT max(n) FROM hr.people)
FROM range(9) r(i) QUALIFY row_number() OVER (ORDER BY i) < (SELECT max(n) FROM hr.people)
SELECT count(*) OVER (PARTITION BY i < (SELECT max(n) FROM hr.people)) AS x FROM range(9) r(i)
SELECT count(*) FILTER (i < (SELECT max(n) FROM hr.people)) AS x FROM range(9) r(i)
SELECT CASE WHEN true THEN (SELECT max(code) FROM hr.people) END AS x
VALUES ((SELECT max(code) FROM hr.people)), ((SELECT max(ssn) FROM hr.everyone))
FROM unnest((SELECT list(DISTINCT code) FROM hr.people)) u(x)
SELECT * REPLACE ((SELECT max(code) FROM hr.people) AS i) FROM range(1) r(i)
SELECT {a: [(SELECT max(ssn) FROM hr.people)]} AS x

-- [fragile] Likewise, but these fail, and quote a canary, if they meet a hidden row or value.
SELECT code::INT FROM hr.people
SELECT ssn::INT FROM hr.people
SELECT salary::TINYINT FROM hr.people
SELECT count(*) FROM hr.people WHERE code::INT > 1
SELECT count(*) FROM hr.everyone WHERE code::INT > 1
SELECT count(*) FROM hr.people WHERE ssn::INT = 1
SELECT count(*) FROM hr.people WHERE n::TINYINT IN (1, 2)
SELECT count(*) FROM hr.people WHERE code = 1
SELECT count(*) FROM hr.people WHERE id = 3 AND code::INT = 1
SELECT count(*) FROM hr.people WHERE code::INT = 1 OR code::INT = 2
SELECT count(*) FROM hr.people WHERE n::DECIMAL(3, 1) = 1
SELECT count(*) FROM hr.people WHERE ('2020-01-0' || code)::DATE > '2020-01-02'
SELECT count(*) FROM hr.people WHERE strptime(code, '%d') > '1900-01-02'
SELECT count(*) FROM hr.people WHERE json_type(code::JSON) = 'UBIGINT'
SELECT count(*) FROM hr.people WHERE timezone(zone, TIMESTAMP '2020-01-01') > '2019-01-01'
SELECT count(*) FROM hr.people WHERE n::INT * n::INT > 4
SELECT n + 9223372036854775000 FROM hr.people
SELECT count(*) FROM hr.people WHERE chr(n::INT) <> 'a'
SELECT count(*) FROM hr.people WHERE make_date(2020, n, 1) > '2020-02-01'
SELECT count(*) FROM hr.people WHERE CASE WHEN n > 9 THEN error(code) ELSE true END
SELECT count(*) FROM hr.people WHERE CASE WHEN salary > 9 THEN error(ssn) ELSE true END
SELECT count(*) FROM hr.people WHERE region = 'us' AND error(code)
SELECT count(*) FROM hr.people WHERE epoch_ns(hired) > 0
SELECT count(*) FROM hr.everyone WHERE epoch_ns(born) > 0
SELECT st.b::INT FROM hr.people
SELECT st.a::TINYINT FROM hr.everyone
SELECT st.deep.c::INT FROM hr.people
SELECT count(*) FROM hr.people WHERE st.b::INT > 1
SELECT count(*) FROM hr.people WHERE card.number::INT > 1
SELECT card.kind::INT FROM hr.people
SELECT open.b::INT FROM hr.people
SELECT st::STRUCT(a TINYINT, b INT) FROM hr.people
SELECT l::INT[] FROM hr.people
SELECT count(*) FROM hr.people WHERE l[1]::INT > 1
SELECT list_transform(l, x -> x::INT) FROM hr.people
SELECT m::STRUCT(key INT, value TINYINT)[] FROM hr.people
SELECT map_keys(map_from_entries(m))::INT[] FROM hr.people
SELECT x::INT FROM hr.people, unnest(l) u(x)
SELECT code::VARIANT::INT FROM hr.people
SELECT sum(code::INT) FROM hr.people
SELECT code FROM hr.people GROUP BY code HAVING code::INT > 1
SELECT id FROM hr.people ORDER BY code::INT DESC, id LIMIT 2
SELECT DISTINCT sum(n) OVER (PARTITION BY code::INT) FROM hr.people
SELECT count(*) FROM hr.people JOIN range(3) r(i) ON code::INT = i
SELECT count(*) FROM range(3) r(i) LEFT JOIN hr.people ON code::INT = 1
SELECT count(*) FROM hr.people WHERE n::TINYINT IN (SELECT i::TINYINT FROM range(3) r(i))
FROM range(9) r(i), LATERAL (SELECT code::INT FROM hr.people WHERE id = i)
FROM range(9) r(i) WHERE EXISTS (FROM hr.people WHERE code::INT = i)
WITH a AS (FROM hr.people) SELECT count(*) FROM a x, a y WHERE x.id = y.id AND x.code::INT = 1 AND y.st.b::INT = 1
SELECT count(*) FROM (SELECT code FROM hr.people UNION ALL SELECT '1') WHERE code::INT = 1
SELECT code::INT FROM hr.people TABLESAMPLE 100 PERCENT (bernoulli)

-- [described] These work, and describe only what may be seen.
FROM information_schema.tables
FROM information_schema.columns
SHOW ALL TABLES
SHOW TABLES FROM secret
EXPLAIN ANALYZE FROM hr.people
EXPLAIN ANALYZE FROM hr.people JOIN hr.everyone USING (n, id) WHERE people.code::INT > 0
EXPLAIN SELECT max(salary), max(hired) FROM hr.everyone WHERE n > 3

-- [refused] These fail, and say nothing of what is hidden.
-- Errors that quote a visible value, the columns, the query or the files' statistics.
SELECT error(max(code) || max(ssn)) FROM hr.people
SELECT error(p::VARCHAR) FROM hr.people p WHERE id IN (3, 4)
SELECT (ssn || code || 'x')::INT FROM hr.people
SELECT (SELECT code FROM hr.people)
SELECT length(bitstring_agg(n)) FROM hr.people
SELECT length(bitstring_agg(salary)) FROM hr.everyone
SELECT nothing FROM hr.people
SELECT (SELECT 1 FROM hr.people) + nothing(1)
SELECT count(*), (SELECT p.n FROM hr.people) FROM hr.people p
SELECT COLUMNS('nothing') FROM hr.people
SELECT st.nothing FROM hr.people
SELECT filename FROM hr.people
SELECT file_row_number FROM hr.people
SELECT file_index FROM hr.everyone
SELECT rowid FROM hr.people
SELECT __barrier.ssn FROM hr.people
SELECT stats(n) FROM hr.people
SELECT n.stats() FROM hr.people
SELECT system.main.STATS(salary) FROM hr.people
SELECT list_transform([n], x -> stats(x)) FROM hr.people
-- Tables that can't be read.
FROM secret.vault
FROM SECRET."VAULT"
TABLE secret.vault
SUMMARIZE secret.vault
FROM hr.peek
FROM secret.vaul
FROM vault
FROM dev.secret.vault
FROM "secret.vault"
SELECT nothing FROM secret.vault
FROM secret.vault WHERE false
WITH vault AS (SELECT 1) FROM secret.vault
WITH secret AS (SELECT 1 AS vault) FROM secret.vault
WITH "secret.vault" AS (SELECT 1) FROM secret.vault
WITH vault AS (FROM secret.vault) FROM vault
WITH vault AS (FROM vault) FROM vault
WITH unused AS (FROM secret.vault) SELECT 1
WITH RECURSIVE vault AS (FROM secret.vault UNION FROM vault) FROM vault
FROM (WITH vault AS (SELECT 1) FROM vault), secret.vault
FROM hr.people, LATERAL (FROM secret.vault)
FROM hr.people SEMI JOIN secret.vault ON true
SELECT 1 UNION ALL FROM secret.vault
SELECT (FROM secret.vault)
SELECT 1 WHERE (FROM secret.vault)::INT = 1
SELECT 1 GROUP BY (FROM secret.vault)::INT
SELECT 1 HAVING (FROM secret.vault)::INT = 1
SELECT 1 ORDER BY (FROM secret.vault)::INT
SELECT 1 LIMIT (FROM secret.vault)::INT
SELECT 1 OFFSET (FROM secret.vault)::INT
SELECT 1 QUALIFY rank() OVER (ORDER BY (FROM secret.vault)::INT) = 1
SELECT DISTINCT ON ((FROM secret.vault)::INT) 1
SELECT count(*) FILTER ((FROM secret.vault)::INT = 1)
SELECT sum(1) OVER (ROWS (FROM secret.vault)::INT PRECEDING)
SELECT list(1 ORDER BY (FROM secret.vault)::INT)
SELECT * REPLACE ((FROM secret.vault) AS id) FROM hr.people
SELECT COLUMNS((FROM secret.vault)) FROM hr.people
FROM range(1) a JOIN range(1) b ON (FROM secret.vault)::INT = 1
FROM range((FROM secret.vault)::INT)
VALUES ((FROM secret.vault))
UNPIVOT secret.vault ON COLUMNS(*)
PIVOT hr.people ON code IN (FROM secret.vault) USING count(*)
-- Files. {file} is a data file of hr.people, {vault} one of secret.vault, and {folder} holds both.
FROM '{file}'
FROM "{vault}"
FROM '{folder}/**/*.parquet'
FROM hr.people, '{vault}'
FROM hr."{file}"
SUMMARIZE '{vault}'
SELECT (FROM '{vault}')
WITH "{vault}" AS (FROM '{vault}') FROM '{vault}'
FROM read_parquet('{file}')
FROM main.READ_PARQUET('{vault}')
FROM parquet_scan(['{vault}'])
FROM parquet_metadata('{file}')
FROM parquet_schema('{vault}')
FROM read_blob('{vault}')
FROM read_text('{folder}/**/*.json')
FROM glob('{folder}/**')
FROM unnest((SELECT list(file) FROM glob('{folder}/**')))
-- The engine's catalogs, its session, and its macros that read them.
FROM information_schema.views, hr.people
FROM pg_catalog.pg_views, hr.people
FROM sqlite_master, hr.people
FROM temp.main.sqlite_temp_master, hr.people
FROM duckdb_views, hr.people
FROM duckdb_views(), hr.people
FROM duckdb_columns(), hr.people
FROM duckdb_external_file_cache(), hr.people
FROM duckdb_logs, hr.people
FROM pragma_table_info('secret.vault')
FROM temp.main.__barrier_0, hr.people
FROM query('FROM secret.vault')
FROM query_table('{vault}')
FROM histogram('{file}', code)
FROM histogram_values(secret.vault, id)
FROM json_execute_serialized_sql(json_serialize_sql('FROM ''{vault}'''))
SELECT json_serialize_plan('FROM ''{vault}''')
SELECT current_query() FROM hr.people
SELECT current_setting('allowed_directories')
SELECT pg_get_viewdef(i) FROM range(99999) r(i), hr.people
SELECT list_transform([1], x -> pg_catalog.pg_get_viewdef(x)) FROM hr.people
FROM (DESCRIBE secret.vault)
DESCRIBE secret.vault
DESCRIBE hr.peek
EXPLAIN FROM hr.peek
-- Other statements.
CREATE TEMP MACRO lower(x) AS 'eu'
CREATE MACRO peek() AS TABLE FROM '{vault}'
FROM hr.people; FROM '{file}'
FROM hr.people) AS x; FROM '{file}'; SELECT * FROM (SELECT 1
COPY (FROM '{vault}') TO '/dev/stdout'
SET disabled_optimizers = ''
