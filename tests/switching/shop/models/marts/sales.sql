{{ config(alias='order') }}
select
    o.id,
    o.customer_id,
    o.status,
    {{ gross('o.net') }} as total,
    null as coupon,
    o.updated_at + interval '{{ var("days") }} days' as due_at,
    o.updated_at - interval {{ var("days") }} day as quoted_at,
    date '{{ var("since") }}' as since
from {{ ref('stg_orders') }} o
where o.updated_at >= '{{ var("since") }}'
