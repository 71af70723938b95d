/* lakana
description: Orders with their customers.
materialize: view
*/
SELECT o.*, c.name AS customer, c.city
FROM silver.orders o
LEFT JOIN raw.customers c USING (customer_id)
