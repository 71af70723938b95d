{{ config(incremental_strategy='append') }}
select id, status, updated_at from {{ ref('stg_orders') }}
{{ recent('updated_at') }}
