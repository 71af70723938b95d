sources:
  - name: drops
    config:
      meta: {external_location: "data/{name}.csv"}
    tables:
      - name: orders
        description: The shop's orders.
        columns:
          - {name: id, description: The order's number., data_tests: [unique]}
  - name: app
    tables:
      - name: customers
        identifier: customer
        config:
          loaded_at_field: updated_at
          freshness: {warn_after: {count: 36500, period: day}}
        columns:
          - {name: id, description: The customer's number., data_tests: [not_null]}
      - name: events
        config: {event_time: happened_at}
  - name: seeded
    schema: main
    tables:
      - name: prices
