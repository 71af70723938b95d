{{ config(incremental_strategy='delete+insert', unique_key=['id', 'customer_id'], full_refresh=false) }}
select id, customer_id, net, updated_at from {{ ref('stg_orders') }}
where id > 0
{% if is_incremental() -%}
  and updated_at >= (select max(updated_at) - interval '5 days' from {{ this }})
{%- endif %}
