name: shop
profile: shop
flags: {send_anonymous_usage_stats: false}
vars:
  vat: 0.25
  since: "2024-01-02"
  days: 3
  with_refunds: true
  measure: net
on-run-end: ["select 1"]
models:
  shop:
    +meta: {owner: data-eng}
    marts:
      +materialized: table
      +schema: marts
      +tags: [published]
    changing:
      +materialized: incremental
    odd:
      +materialized: "{{ 'table' if target.name == 'dev' else 'view' }}"
seeds:
  shop:
    prices:
      +delimiter: ";"
      +column_types: {sku: varchar, price: "decimal(9,2)"}
