CREATE MACRO gross(net, rate := $vat) AS round(net * (1 + rate), 2);
