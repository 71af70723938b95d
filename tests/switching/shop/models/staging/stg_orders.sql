-- One row for each order.
{# Refunds are negative. #}
select
    id,
    customer_id, /* Not the account. */
    status,
    net,
    note,
    updated_at,
    '{{ "{{ not Jinja }}" }}


' as braces
from {{ source('drops', 'orders') }}
where {{ var('with_refunds') }} or status <> 'refunded'
