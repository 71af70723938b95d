/* lakana
materialize: merge
unique_key: [id]
renamed_from: scratch.totals
renamed_columns: {total: amount}
*/
SELECT 2 AS id, 20 AS total
