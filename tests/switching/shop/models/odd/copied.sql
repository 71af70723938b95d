{{ config(materialized='plain_copy') }}
select * from {{ ref('days') }}
