import json
from urllib.parse import urlencode
from urllib.request import urlopen

import polars as pl

import lakana
from lakana import asset


@asset(materialize="incremental", incremental_key="revision", unique_key=["customer_id"])
def customers() -> pl.DataFrame:
    """Each customer as the shop's API last had them."""
    rows = []
    query = {"since": lakana.watermark() or 0, "page": 1}
    while query["page"]:
        with urlopen(f"{lakana.var('api_url')}/customers?{urlencode(query)}", timeout=60) as reply:
            page = json.load(reply)
        rows += page["customers"]
        query["page"] = page["next_page"]
    schema = {"customer_id": pl.Int64, "name": pl.String, "city": pl.String, "revision": pl.Int64}
    # One who changes between two pages comes twice.
    return pl.DataFrame(rows, schema=schema).sort("revision").unique("customer_id", keep="last")
