"""A server's Iceberg REST catalog, through PyIceberg or bare HTTP."""

from harness.project import S3_PROPERTIES


def storage_properties(served):
    """What an outside engine needs of its own to reach the files."""
    env = served.project.env | served.settings
    s3 = {key: env[name] for key, name in S3_PROPERTIES.items() if name in env}
    return s3 | {"s3.region": "us-east-1"} if s3 else {}


def rest_catalog(served, warehouse="dev", token=None, **properties):
    """PyIceberg's client, by default as `admin`."""
    from pyiceberg.catalog.rest import RestCatalog  # Slow to import.

    connection = {"uri": served.url, "warehouse": warehouse, "token": token or served.token}
    return RestCatalog("lakana", **connection, **storage_properties(served), **properties)


def token_with(project, name, *grants):
    """Makes a principal. A grant is an action, and `dev`, a namespace or a table."""
    project.lakana("principal", "create", name)
    for action, target in grants:
        if target == "dev":
            where = ["ENVIRONMENT"]
        else:
            where = ["TABLE", "--table", target] if "." in target else ["NAMESPACE", "--ns", target]
        project.lakana("grant", "create", "--kind", *where, "--principal", name, "--action", action)
    return project.json("token", "issue", name, "engine")["token"]


def table_path(name, warehouse="dev"):
    space, table = name.split(".")
    return f"/v1/{warehouse}/namespaces/{space}/tables/{table}"


def commit(served, name, *updates, requirements=(), warehouse="dev", token=None):
    body = {"requirements": list(requirements), "updates": list(updates)}
    return served.request("POST", table_path(name, warehouse), body, token=token)


def outcome(reply):
    """The status and the type of an error, which clients branch on."""
    error = reply.json()["error"]
    assert error["code"] == reply.status
    return reply.status, error["type"].removesuffix("Exception")
