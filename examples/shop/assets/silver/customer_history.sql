/* lakana
description: Each name and city that a customer has had, and when.
materialize: history
unique_key: [customer_id]
ignore_changes: [revision]
*/
FROM raw.customers
