/* lakana
description: No reading is beyond what New York's weather can be.
*/
FROM bronze.observations
WHERE temp_f NOT BETWEEN -30 AND 120 OR precip_in NOT BETWEEN 0 AND 10
