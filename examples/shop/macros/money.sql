CREATE MACRO without_vat(amount, percent) AS CAST(amount * 100 / (100 + percent) AS DECIMAL(18,2));
