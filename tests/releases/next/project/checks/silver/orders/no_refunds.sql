/* lakana
description: Refunds are rare.
on_failure: warn
*/
SELECT id, net FROM silver.orders WHERE net < 0
