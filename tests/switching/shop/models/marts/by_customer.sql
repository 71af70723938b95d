-- The paid orders of each customer.
with large as (select customer_id, count(*) as n from {{ ref('large_paid') }} group by 1)
select
    c.id,
    k.name as country,
    {% for status in ['open', 'paid'] %}
    sum(case when o.status = '{{ status }}' then o.net * {{ var('vat') }} end) as {{ status }}_vat,
    {% endfor %}
    sum(o.{{ var('measure') }}) as measured,
    sum(o.id) as id_sum,
    any_value(large.n) as large
from {{ source('app', 'customers') }} c
left join {{ ref('countries') }} k on k.code = c.country
left join {{ ref('stg_orders') }} o on o.customer_id = c.id
left join large on large.customer_id = c.id
group by 1, 2
