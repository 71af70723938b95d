description: The till's daily files. An order has a row for each time that it changed.
path: drops/orders/*.csv
materialize: incremental
evolve_schema: true
columns:
  order_id: {type: bigint, description: The order's number.}
  amount: {type: "decimal(9,2)", description: With VAT.}
