{{ config(incremental_strategy='microbatch', event_time='happened_at', batch_size='year', lookback=1,
          begin='2021-06-01') }}
select id, happened_at from {{ source('app', 'events') }}
