-- A row of every type that a table holds, and one of NULLs.
SELECT 1 AS id, true AS a_boolean, 9007199254740993 AS a_long, 1.5::FLOAT AS a_float,
  'nan'::DOUBLE AS a_double, -1.25::DECIMAL(9,2) AS a_decimal,
  1234567890123456789012.345::DECIMAL(25,3) AS a_wide_decimal, DATE '1969-12-31' AS a_date,
  TIME '23:59:59.999999' AS a_time, TIMESTAMP '2024-02-29 01:02:03.456789' AS a_timestamp,
  TIMESTAMPTZ '2024-02-29 01:02:03+02' AS a_timestamptz, 'größe "東京"' AS "a string",
  '12345678-9abc-def0-1234-56789abcdef0'::UUID AS a_uuid, '\x00\xFF'::BLOB AS a_binary,
  [1, NULL] AS a_list, {name: 'x', parts: [{n: 2}]} AS a_struct
UNION ALL BY NAME SELECT 2 AS id
