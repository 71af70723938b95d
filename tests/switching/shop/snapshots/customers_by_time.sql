{% snapshot customers_by_time %}
{{ config(schema='history', unique_key='id', strategy='timestamp', updated_at='updated_at') }}
select * from {{ source('app', 'customers') }}
{% endsnapshot %}
