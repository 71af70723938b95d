"""Iceberg files that PyIceberg doesn't write, made by hand and committed through the catalog."""

import random
import time
import uuid
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq

from harness.rest import commit, rest_catalog

DATA, POSITIONS, EQUALITIES = range(3)
FILE_PATH_ID = 2147483546


def column(name, field_id, kind):
    return pa.field(name, kind, metadata={"PARQUET:field_id": str(field_id)})


def avro_record(name, *fields):
    listed = [{"field-id": number, "name": key, "type": kind} for number, key, kind in fields]
    return {"type": "record", "name": name, "fields": listed}


def entry_schema(partition, version):
    def since_v2(*fields):
        return fields if version == 2 else ()

    file = avro_record(
        "r2",
        *since_v2((134, "content", "int")),
        (100, "file_path", "string"),
        (101, "file_format", "string"),
        (102, "partition", avro_record("r102", *partition)),
        (103, "record_count", "long"),
        (104, "file_size_in_bytes", "long"),
        *since_v2(
            (135, "equality_ids", ["null", {"type": "array", "element-id": 136, "items": "int"}]),
            (143, "referenced_data_file", ["null", "string"]),
        ),
    )
    return avro_record(
        "manifest_entry",
        (0, "status", "int"),
        (1, "snapshot_id", ["null", "long"]),
        *since_v2((3, "sequence_number", ["null", "long"])),
        (2, "data_file", file),
    )


def list_schema(version):
    fields = [
        (500, "manifest_path", "string"),
        (501, "manifest_length", "long"),
        (502, "partition_spec_id", "int"),
        (503, "added_snapshot_id", "long"),
    ]
    since_v2 = [
        (517, "content", "int"),
        (515, "sequence_number", "long"),
        (516, "min_sequence_number", "long"),
        (504, "added_files_count", "int"),
        (505, "existing_files_count", "int"),
        (506, "deleted_files_count", "int"),
        (512, "added_rows_count", "long"),
        (513, "existing_rows_count", "long"),
        (514, "deleted_rows_count", "long"),
    ]
    return avro_record("manifest_file", *fields, *(since_v2 if version == 2 else ()))


def local(location):
    return Path(location.removeprefix("file://").removeprefix("file:"))


class HandWriter:
    """Adds snapshots to a table in local storage. Its partition fields must be strings."""

    def __init__(self, served, name, codec="deflate", version=2):
        self.served, self.name, self.codec, self.version = served, name, codec, version
        self.catalog = rest_catalog(served)
        self.folder = local(self.table().location())

    def table(self):
        return self.catalog.load_table(self.name)

    def _new_path(self, folder, suffix):
        (self.folder / folder).mkdir(parents=True, exist_ok=True)
        return self.folder / folder / f"{uuid.uuid4()}.{suffix}"

    def file(self, rows, *partition, spec=0, content=DATA, scheme="file://", **members):
        """Writes an Arrow table, and returns what a manifest says of it."""
        path = self._new_path("data", "parquet")
        pq.write_table(rows, path)
        return {
            "spec": spec,
            "content": content,
            "file_path": f"{scheme}{path}",
            "file_format": "PARQUET",
            "partition": {f"p{i}": value for i, value in enumerate(partition)},
            "record_count": len(rows),
            "file_size_in_bytes": path.stat().st_size,
        } | members

    def positions(self, places, *partition, **options):
        """`places` are pairs of a data file's path and a row's position in it."""
        fields = [
            column("file_path", FILE_PATH_ID, pa.string()),
            column("pos", FILE_PATH_ID - 1, pa.int64()),
        ]
        rows = pa.table(list(zip(*sorted(places), strict=True)), pa.schema(fields))
        return self.file(rows, *partition, content=POSITIONS, **options)

    def equalities(self, rows, *partition, **options):
        ids = [int(field.metadata[b"PARQUET:field_id"]) for field in rows.schema]
        return self.file(rows, *partition, content=EQUALITIES, **{"equality_ids": ids} | options)

    def _write_avro(self, path, schema, records):
        with path.open("wb") as out:
            header = {"format-version": str(self.version)}
            fastavro.writer(out, schema, records, codec=self.codec, metadata=header)

    def _manifest(self, table, snapshot, files):
        spec = table.specs()[files[0]["spec"]]
        fields = [(f.field_id, f"p{i}", ["null", "string"]) for i, f in enumerate(spec.fields)]
        path = self._new_path("metadata", "avro")
        entries = [{"status": 1, "snapshot_id": snapshot, "data_file": file} for file in files]
        self._write_avro(path, entry_schema(fields, self.version), entries)
        counts = {f"{s}_{n}_count": 0 for s in ["existing", "deleted"] for n in ["files", "rows"]}
        return counts | {
            "manifest_path": f"file://{path}",
            "manifest_length": path.stat().st_size,
            "partition_spec_id": spec.spec_id,
            "added_snapshot_id": snapshot,
            "content": min(files[0]["content"], 1),
            "sequence_number": table.metadata.last_sequence_number + 1,
            "min_sequence_number": table.metadata.last_sequence_number + 1,
            "added_files_count": len(files),
            "added_rows_count": sum(file["record_count"] for file in files),
        }

    def _manifests(self, table, snapshot, files):
        groups = {}
        for file in files:
            groups.setdefault((file["spec"], file["content"] == DATA), []).append(file)
        return [self._manifest(table, snapshot, group) for group in groups.values()]

    def commit(self, *files):
        """Returns the new snapshot's id."""
        table = self.table()
        snapshot = random.SystemRandom().randrange(1, 2**62)
        manifests = self._manifests(table, snapshot, files)
        if parent := table.current_snapshot():
            with local(parent.manifest_list).open("rb") as old:
                manifests += fastavro.reader(old)
        path = self._new_path("metadata", "avro")
        self._write_avro(path, list_schema(self.version), manifests)
        deletes = sum(m["added_files_count"] for m in manifests if m.get("content"))
        added = {
            "snapshot-id": snapshot,
            "parent-snapshot-id": parent and parent.snapshot_id,
            "sequence-number": table.metadata.last_sequence_number + 1,
            "timestamp-ms": int(time.time() * 1000),
            "manifest-list": f"file://{path}",
            "summary": {"operation": "overwrite", "total-delete-files": str(deletes)},
            "schema-id": table.schema().schema_id,
        }
        main = {"ref-name": "main", "type": "branch", "snapshot-id": snapshot}
        reply = commit(
            self.served,
            self.name,
            {"action": "add-snapshot", "snapshot": added},
            {"action": "set-snapshot-ref"} | main,
        )
        assert reply.status == 200, reply.body
        return snapshot

    def swap(self, *files):
        """Gives the current snapshot these files, behind the catalog's back."""
        table = self.table()
        snapshot = table.current_snapshot()
        manifests = self._manifests(table, snapshot.snapshot_id, files)
        self._write_avro(local(snapshot.manifest_list), list_schema(self.version), manifests)
