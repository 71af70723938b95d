-- depends_on: {{ ref('prices') }}
select sku, price from {{ source('seeded', 'prices') }}
