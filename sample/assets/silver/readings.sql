/* lakana
description: Readings that have a temperature. Each run adds those that are newer.
materialize: incremental
incremental_key: observed_at
*/
SELECT station, observed_at, temp_c
FROM raw.readings
WHERE temp_c IS NOT NULL
