{{ config(unique_key='id') }}
select id, city from {{ source('app', 'customers') }}
