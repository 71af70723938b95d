select id from {{ source('app', 'events') }}
{% if is_incremental() %} where id not in (select id from {{ this }}) {% endif %}
