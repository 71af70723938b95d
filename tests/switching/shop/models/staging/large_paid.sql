{{ config(materialized='ephemeral') }}
{% set least = var('least', 25) %}
with orders as (select * from {{ ref('paid') }})
select * from orders where net >= {{ least }}
