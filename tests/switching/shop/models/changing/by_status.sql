{{ config(unique_key='customer_id') }}
select customer_id, status, count(*) as n from {{ ref('stg_orders') }} where id > 1 group by all
