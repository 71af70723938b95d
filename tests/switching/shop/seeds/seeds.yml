seeds:
  - name: countries
    description: "Countries, with /* odd */ text: \"quoted\"."
    config: {tags: [reference]}
    columns:
      - {name: code, description: ISO 3166., data_tests: [unique, not_null]}
