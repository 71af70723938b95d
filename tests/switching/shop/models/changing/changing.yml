models:
  - name: merged
    columns:
      - {name: id, data_tests: [unique]}
unit_tests:
  - name: a_later_row_replaces
    model: merged
    overrides: {macros: {is_incremental: true}}
    given:
      - input: ref('stg_orders')
        rows:
          - {id: 1, net: 12, updated_at: "2024-01-03"}
          - {id: 3, net: 1, updated_at: "2023-01-01"}
      - input: this
        rows:
          - {id: 1, net: 10, updated_at: "2024-01-01"}
          - {id: 2, net: 5, updated_at: "2024-01-02"}
    expect:
      rows: [{id: 1, net: 12}]
