SELECT region, sum(total) AS total FROM gold.gross WHERE region IN $regions GROUP BY ALL
