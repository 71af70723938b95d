select sku, (price * 2)::decimal(9,2) as price, weight from {{ ref('prices') }}
