/* lakana
description: The latest state of each order.
materialize: merge
unique_key: [id]
columns:
  net: Before tax.
checks:
  not_null: [id]
  unique: [id]
  accepted_values: {region: [eu, us, asia]}
  references: {region: ref.regions.region}
*/
SELECT id, region, email, net, placed_at FROM silver.events
QUALIFY row_number() OVER (PARTITION BY id ORDER BY placed_at DESC) = 1
