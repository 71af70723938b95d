{% macro gross(net) -%}
round({{ net }} * (1 + {{ var('vat') }}), 2)
{%- endmacro %}

{% macro recent(column) %}
  {% if is_incremental() %} where {{ column }} > (select max({{ column }}) from {{ this }}) {% endif %}
{% endmacro %}

{% macro statuses() %}
  {% if not execute %}{{ return([]) }}{% endif %}
  {{ return(run_query("select distinct status from " ~ source('drops', 'orders') ~ " order by 1").columns[0].values()) }}
{% endmacro %}

{% test at_least(model, column_name, least) %}
select * from {{ model }} where {{ column_name }} < {{ least }}
{% endtest %}

{% materialization plain_copy, default %}
  {% call statement('main') %} create or replace table {{ this }} as {{ sql }} {% endcall %}
  {% do adapter.commit() %}
  {{ return({'relations': [this.incorporate(type='table')]}) }}
{% endmaterialization %}
