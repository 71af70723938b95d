snapshots:
  - name: customers_by_city
    relation: source('app', 'customers')
    description: Where each customer has lived.
    config:
      unique_key: [id]
      strategy: check
      check_cols: [city]
      hard_deletes: invalidate
      dbt_valid_to_current: "'9999-12-31'::timestamp"
      snapshot_meta_column_names: {dbt_valid_from: since}
    columns:
      - {name: dbt_scd_id, data_tests: [unique]}
