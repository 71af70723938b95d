/* lakana
materialize: history
unique_key: [id]
changed_at: placed_at
ignore_changes: [region]
delete_when: is_void
on_missing: delete
allow_empty: true
*/
SELECT id, region, net, placed_at, net = 0 AS is_void FROM silver.orders
