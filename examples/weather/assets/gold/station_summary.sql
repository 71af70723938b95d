/* lakana
description: Each station's weather over the whole period.
*/
SELECT
    station,
    airport,
    count(*) AS days,
    sum(hours) AS hours,
    round(sum(temp_sum_f) / sum(hours), 4) AS mean_f,
    min(min_f) AS min_f,
    max(max_f) AS max_f,
    sum(precip_in) AS precip_in
FROM silver.daily
JOIN silver.stations USING (station)
GROUP BY ALL
