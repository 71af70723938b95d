/* lakana
description: A day's figures rest on at least half of its hours.
on_failure: warn
*/
SELECT station, day, hours FROM silver.daily WHERE hours < 12
