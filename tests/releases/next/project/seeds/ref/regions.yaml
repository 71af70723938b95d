decimal_mark: comma
date_order: dmy
null_text: ["-"]
columns:
  share: {type: "decimal(3,2)", description: Of the market.}
checks: {unique: [region]}
