/* lakana
materialize: incremental
incremental_key: placed_at
partition_by: ["month(placed_at)", "bucket(2, id)", region]
evolve_schema: true
*/
SELECT * EXCLUDE (_file) FROM raw.orders
