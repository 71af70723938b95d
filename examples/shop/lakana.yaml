repo: shop
vars:
  api_url: http://127.0.0.1:8642
  vat_percent: 25
