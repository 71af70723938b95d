def model(dbt, session):
    dbt.config(materialized="table")
    # The largest orders come first.
    sales = dbt.ref("sales").order("total desc, id").limit(dbt.config.get("top"))
    prices = dbt.ref("catalog", v=1).aggregate("sum(price) as listed, sum(1) as articles")
    return sales.project("id, total, due_at").cross(prices)
