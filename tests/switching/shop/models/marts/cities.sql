select id, city, dbt_valid_from from {{ ref('customers_by_time') }} where dbt_valid_to is null
