/* lakana
description: The summary counts each station's every hour with a temperature.
*/
SELECT station, observed, hours
FROM (SELECT station, count(temp_f) AS observed FROM bronze.observations GROUP BY ALL)
FULL JOIN gold.station_summary USING (station)
WHERE observed IS DISTINCT FROM hours
