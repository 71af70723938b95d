/* lakana
description: The airports that report weather.
materialize: view
checks:
  unique: [station]
*/
SELECT faa AS station, name AS airport
FROM raw.airports
WHERE faa IN (SELECT station FROM bronze.observations)
