/* lakana
materialize: view
*/
SELECT id, region, gross(net) AS total FROM silver.orders WHERE placed_at >= $since
