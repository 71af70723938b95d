"""Loads a file with the real program, and reads the table back with PyIceberg."""

from dataclasses import dataclass

TABLE = "raw.loaded"
INVALID = 8


@dataclass(frozen=True)
class Loaded:
    types: dict
    columns: dict
    said: str


def read_back(project, said=""):
    table = project.iceberg(TABLE)
    types = {field.name: str(field.field_type) for field in table.schema().fields}
    return Loaded(types, table.scan().to_arrow().to_pydict(), said)


def load(project, content, *flags, name="data.csv"):
    project.write(name, content)
    result = project.lakana("load", name, TABLE, *flags)
    return read_back(project, result.out + result.err)


def refusal(project, content, *flags, name="data.csv"):
    """The message for a file that must be refused as bad input."""
    project.write(name, content)
    return project.lakana("load", name, TABLE, *flags, code=INVALID).err
