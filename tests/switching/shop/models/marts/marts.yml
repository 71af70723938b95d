groups:
  - {name: finance, owner: {name: Finance}}
exposures:
  - {name: dashboard, type: dashboard, owner: {name: Finance}, depends_on: ["ref('sales')"]}
models:
  - name: sales
    description: |
      One row for each order.

      It includes VAT: see */ below.
    config:
      grants: {select: [analysts]}
    columns:
      - {name: id, description: The order's number., data_tests: [unique, not_null]}
      - name: customer_id
        data_tests:
          - relationships: {arguments: {to: "ref('by_customer')", field: id}}
      - name: status
        data_tests:
          - accepted_values: {arguments: {values: [open, paid, refunded]}}
      - name: coupon
        data_tests:
          - not_null: {config: {severity: warn}}
      - name: total
        data_tests:
          - at_least: {name: few_refunds, arguments: {least: 0}, config: {error_if: ">2", warn_if: ">0"}}
          - at_least: {name: paid_is_positive, arguments: {least: 0}, config: {where: "status = 'paid'"}}
  - name: by_customer
    config: {group: finance, meta: {owner: null}}
    columns:
      - name: id
        data_tests:
          - relationships: {arguments: {to: "ref('sales')", field: customer_id}, config: {severity: warn}}
  - name: ranking
    description: The largest orders.
    config: {top: 2}
    columns:
      - {name: id, data_tests: [unique]}
  - name: catalog
    latest_version: 2
    config:
      contract: {enforced: true}
    columns:
      - {name: sku, data_type: varchar, constraints: [{type: primary_key}]}
      - {name: price, data_type: "decimal(9,2)", constraints: [{type: check, expression: price > 0}]}
    versions:
      - v: 1
      - v: 2
        columns:
          - include: all
          - {name: weight, data_type: double}
unit_tests:
  - name: vat_is_added
    model: sales
    overrides: {vars: {vat: 0.5}}
    given:
      - input: ref('stg_orders')
        rows:
          - {id: 1, net: 10, updated_at: "2024-02-01"}
          - {id: 2, net: 10, updated_at: "2023-02-01"}
    expect:
      format: csv
      rows: |
        id,total,status
        1,15,
  - name: large_orders_are_counted
    model: by_customer
    given:
      - {input: "ref('large_paid')", format: sql, rows: select 1 as customer_id union all select 1}
      - {input: "source('app', 'customers')", rows: [{id: 1, country: DE}, {id: 2}]}
      - {input: "ref('countries')", rows: [{code: DE, name: Germany}]}
      - {input: "ref('stg_orders')", rows: []}
    expect:
      rows: [{id: 1, country: Germany, large: 2}, {id: 2, country: null, large: null}]
