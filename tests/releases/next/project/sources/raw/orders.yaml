description: Orders as they arrive.
path: drops/*.csv
materialize: incremental
evolve_schema: true
columns:
  id: {type: bigint, description: Order number.}
  net: {type: "decimal(9,2)"}
