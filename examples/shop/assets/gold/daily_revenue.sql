/* lakana
description: Paid orders, by the day they were placed and the customer's present city.
columns:
  revenue: Without VAT.
*/
SELECT
    o.ordered_on,
    c.city,
    count(*) AS orders,
    without_vat(sum(o.amount), $vat_percent) AS revenue
FROM silver.orders o
LEFT JOIN raw.customers c USING (customer_id)
WHERE o.status = 'paid'
GROUP BY ALL
