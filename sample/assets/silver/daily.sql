/* lakana
description: One row for each station and day.
columns:
  mean_c: The mean of the day's readings, in degrees Celsius.
*/
SELECT station, observed_at::DATE AS day, avg(temp_c) AS mean_c, max(temp_c) AS high_c
FROM silver.readings
GROUP BY ALL
