{{ config(incremental_strategy='merge', unique_key='id', on_schema_change='sync_all_columns') }}
select o.id, o.status, o.net, o.updated_at from {{ ref('stg_orders') }} o
{% if is_incremental() %}
-- Only the changes.
where o.updated_at >= (select coalesce(max(updated_at), '1900-01-01') from {{ this }})
{% else %}
where true
{% endif %}
