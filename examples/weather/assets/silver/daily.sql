/* lakana
description: One row per station and UTC day.
columns:
  hours: Hours with a temperature.
  temp_sum_f: The sum of those temperatures, so that a longer period's mean weighs hours equally.
*/
SELECT
    station,
    observed_at::DATE AS day,
    count(temp_f) AS hours,
    sum(temp_f) AS temp_sum_f,
    min(temp_f) AS min_f,
    max(temp_f) AS max_f,
    sum(precip_in) AS precip_in
FROM bronze.observations
GROUP BY ALL
