-- It reads two tables.
select s.id from {{ ref('stg_orders') }} s anti join {{ ref('by_customer') }} c on c.id = s.customer_id
where s.updated_at >= '{{ var("since") }}'
