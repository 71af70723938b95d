{{ config(unique_key='day') }}
select updated_at::date as day, id, net from {{ ref('stg_orders') }}
{% if is_incremental() %} where day >= (select max(day) from {{ this }}) {% endif %}
