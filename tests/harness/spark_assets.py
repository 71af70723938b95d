"""Writing assets that run on Spark."""

import textwrap

PREAMBLE = "import lakana\nfrom pyspark.sql import SparkSession, functions as F\n"


def write_sql(project, name, sql, *keys):
    """The query starts on line 4, and one lower for each of `keys`."""
    head = "".join(f"{key}\n" for key in ["engine: spark", *keys])
    project.write(f"assets/{name.replace('.', '/')}.sql", f"/* lakana\n{head}*/\n{sql}")


def write_function(project, name, body, arguments="", **inputs):
    """The body starts on line 5."""
    project.write(
        f"assets/{name.replace('.', '/')}.py",
        f"{PREAMBLE}@lakana.asset(engine='spark', inputs={inputs!r}, {arguments})\n"
        f"def build({', '.join(inputs)}):\n"
        + textwrap.indent(textwrap.dedent(body).strip("\n"), "    "),
    )
