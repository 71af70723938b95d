/* lakana
description: Each day's weather at each airport, beside the next day's temperature. One day in four is held out of training.
*/
WITH days AS (
  SELECT origin, time_hour::DATE AS day, avg(temp) AS temp, arg_max(temp, time_hour) AS last_temp,
    avg(dewp) AS dew_point, avg(pressure) AS pressure
  FROM raw.weather
  GROUP BY ALL
)
SELECT today.*, tomorrow.temp AS next_temp, dayofyear(today.day) % 4 = 0 AS held_out
FROM days AS today
JOIN days AS tomorrow ON tomorrow.origin = today.origin AND tomorrow.day = today.day + 1
WHERE COLUMNS(today.*) IS NOT NULL
