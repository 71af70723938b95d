{{ config(post_hook="analyze {{ this }}", sql_header="select 1;") }}
select '{{ env_var("SHOP_REGION", "eu") }}' as region, '{{ target.name }}' as target_name
where '{{ run_started_at }}'::timestamptz > '2000-01-01'
