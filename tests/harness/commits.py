"""Each kind of commit: how to set it up and make it, and what may be found after a fault."""

import tempfile
from pathlib import Path

from harness.upkeep import NO_GRACE, ONLY_CURRENT, write

UNDECIDED = "it is unknown whether the change was stored"


def values(*rows):
    return f"FROM (VALUES {', '.join(map(str, rows))}) AS t(id, v)"


def rows_of(scan):
    return sorted((row["id"], row["v"]) for row in scan.to_arrow().to_pylist())


def tables(project, namespace="a"):
    """The rows of each table in the namespace, as PyIceberg reads them."""
    return {
        table["name"]: rows_of(project.iceberg_at(table["metadata_location"]).scan())
        for table in project.json("table", "list")
        if table["name"].startswith(f"{namespace}.")
    }


def artifact(project):
    """The newest version's files."""
    with tempfile.TemporaryDirectory() as folder:
        project.lakana("artifact", "download", "ml.model", folder)
        return {file.name: file.read_text() for file in Path(folder).rglob("*") if file.is_file()}


def deployed(project):
    """The version, and the stored text of its assets."""
    from pyiceberg.io import load_file_io

    root = project.env.get("LAKANA_STORAGE__ROOT", f"{project.path}/.lakana/warehouse")
    files = load_file_io(project.iceberg_properties(), root)
    deploy = project.json("deploys", "show")
    texts = {}
    for asset in deploy["assets"]:
        with files.new_input(f"{root}/code/{deploy['files'][asset['path']]}").open() as file:
            texts[asset["name"]] = file.read().decode()
    return deploy["version"], texts


class Commit:
    """`read` gives `old` before the command, and `new` after it."""

    command = ()
    old = new = None
    between = ()  # What a command of several commits may also leave.

    def prepare(self, project):
        pass

    def read(self, project):
        return tables(project)

    def after_next(self, found):
        return self.new

    def make(self, project, **options):
        return project.lakana(*self.command, **options)

    def may_be_new(self, project, result):
        """Whether a command that failed has left the user a way to know of its commit."""
        return UNDECIDED in result.err

    def check_undisturbed(self, project):
        """Judges what the command leaves when it meets no fault."""
        assert self.read(project) == self.new

    def check(self, project, result):
        """Judges what a command that met a fault has left, and returns it."""
        found = self.read(project)
        assert found in (self.old, *self.between, self.new), "neither old nor new"
        if result.code == 0:
            assert found == self.new, "acknowledged, and lost"
        elif result.code > 0:
            assert result.err.strip() and "unexpected failure" not in result.err, "no clear error"
            assert found != self.new or self.may_be_new(project, result), "refused, and stored"
        return found

    def check_next(self, project, found, afterwards=lambda: None):
        """The same command succeeds as it is, and clears away what the last one left."""
        self.make(project)
        instance = project.path / ".lakana"
        left = [*instance.glob("tmp/*"), *instance.glob("runs/*")]
        assert not left, f"{left} stayed"
        afterwards()
        assert self.read(project) == self.after_next(found), "the next command went wrong"

    def __str__(self):
        return type(self).__name__


class Run(Commit):
    command = ("run", "--jobs", 1)

    def may_be_new(self, project, result):
        """A run's record tells which of its tasks published."""
        return all(task["state"] == "succeeded" for task in project.json("runs", "show")["tasks"])


class FirstRun(Run):
    """It also makes the instance."""

    def __init__(self):
        self.old, self.new = {}, {"a.t": [(1, 1)]}

    def prepare(self, project):
        project.write("assets/a/t.sql", values((1, 1)))

    def check_next(self, project, found, afterwards):
        super().check_next(project, found, afterwards)
        assert (project.path / ".lakana/.gitignore").read_text() == "*\n", "git would take it in"


class Replace(Run):
    """With a check, so that the change is staged first."""

    front_matter = "/* lakana\nchecks: {not_null: [id]}\n*/\n"

    def __init__(self):
        self.old, self.new = {"a.t": [(1, 0), (2, 0)]}, {"a.t": [(2, 1), (3, 1)]}

    def prepare(self, project):
        project.write("assets/a/t.sql", self.front_matter + values((1, 0), (2, 0)))
        project.lakana("run")
        project.write("assets/a/t.sql", self.front_matter + values((2, 1), (3, 1)))
        project.lakana("deploy")


class Append(Commit):
    command = ("sql", values((2, 1)), "--into", "a.t", "--mode", "append")

    def __init__(self):
        self.old, self.new = {"a.t": [(1, 0)]}, {"a.t": [(1, 0), (2, 1)]}

    def prepare(self, project):
        write(project, values((1, 0)), "a.t")

    def after_next(self, found):
        return {"a.t": [*found["a.t"], (2, 1)]}


class Merge(Replace):
    """The same two results, merged."""

    front_matter = "/* lakana\nmaterialize: merge\nunique_key: [id]\n*/\n"

    def __init__(self):
        self.old, self.new = {"a.t": [(1, 0), (2, 0)]}, {"a.t": [(1, 0), (2, 1), (3, 1)]}


class MergeWithDeletes(Replace):
    front_matter = "/* lakana\nmaterialize: merge\nunique_key: [id]\non_missing: delete\n*/\n"


class History(Replace):
    """One version is closed, one is followed by another, and one is new."""

    front_matter = "/* lakana\nmaterialize: history\nunique_key: [id]\non_missing: delete\n*/\n"

    def __init__(self):
        self.old = [(1, 0), (2, 0)], []
        self.new = [(2, 1), (3, 1)], [(1, 0), (2, 0)]

    def read(self, project):
        table = project.iceberg("a.t")
        return tuple(rows_of(table.scan(f"valid_to IS {test}")) for test in ("NULL", "NOT NULL"))


class Backfill(Run):
    """The period shares its file with other rows."""

    command = (*Run.command, "--from", 2, "--to", 4)
    front_matter = "/* lakana\nmaterialize: incremental\nincremental_key: id\n*/\n"

    def __init__(self):
        self.old = {"a.t": [(1, 0), (2, 0), (3, 0), (4, 0)]}
        self.new = {"a.t": [(1, 0), (2, 1), (4, 0)]}

    def prepare(self, project):
        project.write("assets/a/t.sql", self.front_matter + values(*self.old["a.t"]))
        project.lakana("run")
        project.write("assets/a/t.sql", self.front_matter + values((1, 1), (2, 1), (4, 1)))
        project.lakana("deploy")


class Refresh(Run):
    """A plain table takes in what its input gained. After a fault it must do so just once."""

    method = query = None

    def prepare(self, project):
        project.env["LAKANA_REFRESH__IGNORE_COST"] = "true"
        write(project, values((1, 1), (2, 1)))
        project.write("assets/a/t.sql", self.query)
        project.lakana("run")
        write(project, values((2, 2), (3, 2)))

    def check_undisturbed(self, project):
        super().check_undisturbed(project)
        assert project.json("runs", "show")["tasks"][0]["refresh"] == self.method


class RefreshByAppend(Refresh):
    """With a check, so that the change is staged first."""

    method, query = "append", f"{Replace.front_matter}FROM raw.t"

    def __init__(self):
        self.old, self.new = {"a.t": [(1, 1), (2, 1)]}, {"a.t": [(1, 1), (2, 1), (2, 2), (3, 2)]}


class RefreshByKeys(Refresh):
    method, query = "keys", "SELECT id, count(DISTINCT v) AS v FROM raw.t GROUP BY id"

    def __init__(self):
        self.old, self.new = {"a.t": [(1, 1), (2, 1)]}, {"a.t": [(1, 1), (2, 2), (3, 1)]}


class RefreshByMerge(Refresh):
    """With no key, so that no other method serves."""

    method, query = "merge", "SELECT max(id) AS id, sum(v) AS v FROM raw.t"

    def __init__(self):
        self.old, self.new = {"a.t": [(2, 2)]}, {"a.t": [(3, 6)]}


class AtomicRun(Run):
    command = (*Run.command, "--atomic")

    def __init__(self):
        self.old, self.new = {"a.t": [(1, 0)]}, {"a.t": [(1, 1)], "a.u": [(1, 1)]}

    def prepare(self, project):
        project.write("assets/a/t.sql", values((1, 0)))
        project.lakana("run")
        project.write("assets/a/t.sql", values((1, 1)))
        project.write("assets/a/u.sql", "FROM a.t")
        project.lakana("deploy")


class Promote(Commit):
    """One table changes and one goes, with an artifact and the deployment."""

    command = ("env", "promote", "trial", "dev", "--yes")

    def __init__(self):
        first, second = values((1, 0)), values((1, 1))
        self.old = {"a.t": [(1, 0)], "a.u": [(1, 0)]}, {"model": "0"}, (1, {"a.t": first})
        self.new = {"a.t": [(1, 1)]}, {"model": "1"}, (2, {"a.t": second})

    def prepare(self, project):
        def build(version, *where):
            project.write("assets/a/t.sql", values((1, version)))
            project.lakana("run", *where)
            model = project.write("model", str(version))
            project.lakana("artifact", "upload", "ml.model", model, *where)
            model.unlink()

        build(0)
        write(project, "FROM a.t", "a.u")
        project.lakana("env", "create", "trial", "--from", "dev")
        build(1, "--env", "trial")
        project.lakana("table", "delete", "a.u", "--yes", "--env", "trial")

    def read(self, project):
        return tables(project), artifact(project), deployed(project)


class Rename(Run):
    """An incremental and its column are renamed, as it gains a row."""

    keys = "/* lakana\nmaterialize: incremental\nincremental_key: id\n"

    def __init__(self):
        self.old, self.new = (
            {"a.t": [{"id": 1, "w": 0}]},
            {"a.u": [{"id": n, "v": 0} for n in (1, 2)]},
        )

    def prepare(self, project):
        old = project.write("assets/a/t.sql", f"{self.keys}*/ SELECT 1 AS id, 0 AS w")
        project.lakana("run")
        old.unlink()
        renames = "renamed_from: a.t\nrenamed_columns: {v: w}\n"
        project.write("assets/a/u.sql", f"{self.keys}{renames}*/ {values((2, 0))}")
        project.lakana("deploy")

    def read(self, project):
        return {
            table["name"]: project.iceberg_at(table["metadata_location"])
            .scan()
            .to_arrow()
            .sort_by("id")
            .to_pylist()
            for table in project.json("table", "list")
        }


class Once(Commit):
    """A command that can't succeed twice, so it is repeated only if it wasn't stored."""

    def check_next(self, project, found, afterwards=lambda: None):
        if found != self.new:
            super().check_next(project, found, afterwards)


class RenameByHand(Once):
    command = ("table", "rename", "a.t", "a.u")

    def __init__(self):
        self.old, self.new = {"a.t": [(1, 0)]}, {"a.u": [(1, 0)]}

    def prepare(self, project):
        write(project, values((1, 0)), "a.t")


class Undrop(Once):
    command = ("table", "undrop", "a.t")

    def __init__(self):
        self.old, self.new = {}, {"a.t": [(1, 0)]}

    def prepare(self, project):
        write(project, values((1, 0)), "a.t")
        project.lakana("table", "delete", "a.t", "--yes")


class Prune(Commit):
    command = ("table", "prune", "--yes")

    def __init__(self):
        self.old, self.new = {"a.t": [(1, 0)], "a.u": [(1, 0)]}, {}

    def prepare(self, project):
        files = [project.write(f"assets/a/{name}.sql", values((1, 0))) for name in "tu"]
        project.lakana("run")
        for file in files:
            file.unlink()
        project.write("assets/b/t.sql", values((1, 0)))
        project.lakana("deploy")


class Artifact(Commit):
    """One file is stored already, and one is new."""

    command = ("artifact", "upload", "ml.model", "model")

    def __init__(self):
        self.old, self.new = (1, {"same": "s", "other": "0"}), (2, {"same": "s", "other": "1"})

    def prepare(self, project):
        project.write("model/same", "s")
        project.write("model/other", "0")
        self.make(project)
        project.write("model/other", "1")

    def read(self, project):
        return len(project.json("artifact", "versions", "list", "ml.model")), artifact(project)

    def after_next(self, found):
        return found[0] + 1, self.new[1]


class Deploy(Commit):
    command = ("deploy",)

    def __init__(self):
        self.old = 1, {"a.t": values((1, 0))}
        self.new = 2, {"a.t": values((1, 1)), "a.u": "FROM a.t"}

    def prepare(self, project):
        project.write("assets/a/t.sql", values((1, 0)))
        self.make(project)
        project.write("assets/a/t.sql", values((1, 1)))
        project.write("assets/a/u.sql", "FROM a.t")

    def read(self, project):
        return deployed(project)


class Maintenance(Commit):
    """A compaction, an expiry, and the deletion of their files."""

    command = ("table", "maintain", *ONLY_CURRENT)

    def __init__(self):
        first, both = [(1, 0)], [(1, 0), (2, 0)]
        self.old, self.new = ([first, both], 2), ([both], 1)
        self.between = ([first, both, both], 1), ([both], 2)

    def prepare(self, project):
        project.env |= NO_GRACE
        for row in (1, 0), (2, 0):
            write(project, values(row), "a.t")

    def read(self, project):
        """Each snapshot's rows, and how many files the last one has."""
        table = project.iceberg("a.t")
        history = [rows_of(table.scan(snapshot_id=each.snapshot_id)) for each in table.snapshots()]
        return history, int(table.current_snapshot().summary["total-data-files"])

    def may_be_new(self, project, result):
        return True  # No row changes.


COMMITS = [kind() for kind in (Replace, Append, Merge, AtomicRun, Promote, Artifact, Deploy)]
COMMITS += [Maintenance(), RefreshByAppend(), RefreshByKeys(), RefreshByMerge()]
COMMITS += [MergeWithDeletes(), History(), Backfill()]
COMMITS += [Rename(), RenameByHand(), Undrop(), Prune()]
