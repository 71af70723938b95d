repo: shop
defaults: {owner: data-eng, retries: 1, retry_delay: 0, timeout: 30m}
namespaces:
  gold: {tags: [published]}
requirements: {fields: [owner], column_docs: false}
vars: {vat: 0.20, since: 2024-01-01, regions: [eu, us]}
environments:
  prod:
    vars: {vat: 0.25}
jobs:
  nightly:
    description: The figures.
    select: ["gold.*"]
    exclude: [gold.unchanged]
    upstream: true
    stale: true
    schedule: {cron: "0 3 29 2 *", timezone: Europe/Oslo}
