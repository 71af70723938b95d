-- depends_on: {{ source('drops', 'orders') }}
select count(*) as orders
{% for status in statuses() %}, count(*) filter (status = '{{ status }}') as {{ status }}{% endfor %}
from {{ ref('stg_orders') }}
