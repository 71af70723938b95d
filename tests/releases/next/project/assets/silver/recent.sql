/* lakana
materialize: incremental
incremental_key: placed_at
unique_key: [id]
lookback: 3d
full_refresh: false
*/
SELECT id, placed_at FROM silver.orders
