"""Sources that read, and exports that write, `s3://` paths."""

import gzip

import duckdb
import pyarrow.parquet as pq
import pytest
from pyarrow.fs import FileSelector, FileType

from harness.relay import http_relay
from harness.served import Served


@pytest.fixture
def place(project, s3):
    project.env |= s3.env | {"LAKANA_STORAGE__S3_RETRIES": "0"}
    return s3.new_root("größe & co+1")


def through(port):
    return {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}"}


def read(s3, url):
    with s3.files().open_input_stream(url.removeprefix("s3://"), compression=None) as file:
        return file.read()


def keys(s3, url):
    folder = url.removeprefix("s3://")
    found = s3.files().get_file_info(FileSelector(folder, recursive=True))
    return sorted(f.path.removeprefix(folder + "/") for f in found if f.type == FileType.File)


def source(project, path):
    project.write("sources/raw/s.yaml", f"path: '{path}'\nmaterialize: incremental")


def test_a_source_takes_each_object_once(project, s3, place):
    source(project, f"{place}/**/*.csv*")
    s3.write(f"{place}/a 1.csv", b"n\n1\n")
    s3.write(f"{place}/2024/01/b.csv.gz", gzip.compress(b"n\n2\n"))
    for passed in [".hidden.csv", "c.csv.tmp", "_temporary/d.csv", "e.txt"]:
        s3.write(f"{place}/{passed}", b"n\n100\n")
    s3.write(f"{place}-beside/f.csv", b"n\n100\n")
    project.lakana("run")
    assert project.rows("SELECT *, _file FROM raw.s ORDER BY n") == [
        (1, f"{place}/a 1.csv"),
        (2, f"{place}/2024/01/b.csv.gz"),
    ]

    requests = []
    with http_relay(s3.ports[0], lambda r: requests.append(r.path)) as port:
        assert project.json("plan", env=through(port))["stale"] == []
        project.lakana("run", env=through(port))
        assert requests and all("list-type" in path for path in requests)
        s3.write(f"{place}/a 1.csv", b"n\n3\n")
        s3.write(f"{place}/new.csv", b"n\n4\n")
        project.lakana("run", "--stale", env=through(port))
    assert len([path for path in requests if "list-type" not in path]) == 2
    assert project.rows("SELECT n FROM raw.s ORDER BY n") == [(2,), (3,), (4,)]

    for path, rows in [("*.csv", [(3,), (4,)]), ("new.csv", [(4,)]), ("2*/0[1-3]/b*", [(2,)])]:
        source(project, f"{place}/{path}")
        project.lakana("run", "--full-refresh", "--yes")
        assert project.rows("SELECT n FROM raw.s ORDER BY n") == rows


def test_an_object_that_changes_after_the_listing_is_left_for_later(project, s3, place):
    source(project, f"{place}/*.csv")
    s3.write(f"{place}/a.csv", b"n\n1\n")
    s3.write(f"{place}/b.csv", b"n\n2\n")

    def change(request):
        if request.path.endswith("/b.csv"):
            s3.write(f"{place}/b.csv", b"n\n3\n")

    with http_relay(s3.ports[0], change) as port:
        assert "left for a later run" in project.lakana("run", env=through(port)).err
    assert project.rows("SELECT n FROM raw.s") == [(1,)]
    with http_relay(s3.ports[0], lambda r: r.path.endswith("/b.csv") and (403, b"")) as port:
        assert "403" in project.lakana("run", env=through(port), code=1).err
    project.lakana("run")
    assert project.rows("SELECT n FROM raw.s ORDER BY n") == [(1,), (3,)]


def test_a_teams_source_reads_only_its_roots_and_never_the_instance(project, s3, place, tmp_path):
    team = {"LAKANA_DATA_DIR": tmp_path / "data", "LAKANA_STORAGE__ROOT": f"{place}/lake"}
    server = Served(project, **team)
    project.lakana("sql", "SELECT 1 AS n", "--into", "hr.secret")
    s3.write(f"{place}/drops/a.csv", b"n\n1\n")

    def refusal(path):
        source(project, path)
        return project.lakana("run", code=1).err

    assert "LAKANA_SOURCES__ROOTS" in refusal(f"{place}/drops/*.csv")
    server.settings["LAKANA_SOURCES__ROOTS"] = f"{tmp_path}/open, {place}/"
    server.restart()
    assert "LAKANA_SOURCES__ROOTS" in refusal(f"{place}-beside/*.csv")
    assert "LAKANA_SOURCES__ROOTS" in refusal(f"{place}*/*.csv")
    assert "Lakana's own files" in refusal(f"{place}/lake/**/*.parquet")
    assert "no file matches" in refusal(f"{place}/**/*.parquet")
    assert "`..`" in refusal(f"{place}/drops/../lake/**/*.parquet")
    source(project, f"{place}/*/*.csv")
    project.lakana("run")
    assert project.rows("SELECT n FROM raw.s") == [(1,)]


def test_a_folder_is_replaced_only_once_all_is_sent(project, s3, place):
    def export(pattern, code=0, env=None):
        return project.lakana("export", "--select", pattern, "--to", place, code=code, env=env).err

    def value(name):
        path = f"{place}/{name}.parquet".removeprefix("s3://")
        return pq.read_table(path, filesystem=s3.files())["n"].to_pylist()

    for name in ["gold.a", "gold.b", "old.c"]:
        project.lakana("sql", "SELECT 1 AS n", "--into", name)
    export("*")
    assert keys(s3, place) == [
        ".lakana-export",
        "gold/a.parquet",
        "gold/b.parquet",
        "old/c.parquet",
    ]
    for name in ["gold.a", "gold.b"]:
        project.lakana("sql", "SELECT 2 AS n", "--into", name, "--mode", "replace")

    def failing(verb, part):
        return http_relay(
            s3.ports[0], lambda r: r.command == verb and part in r.path and (500, b"")
        )

    with failing("PUT", "b.parquet") as port:
        assert "500" in export("gold.*", None, through(port))
    assert (value("gold/a"), value("gold/b"), value("old/c")) == ([1], [1], [1])
    with failing("POST", "b.parquet?uploadId") as port:
        assert "500" in export("gold.*", None, through(port))
    assert read(s3, f"{place}/.lakana-export").startswith(b"/unfinished\n")
    export("gold.*")
    assert read(s3, f"{place}/.lakana-export") == b"gold/a.parquet\ngold/b.parquet\n"
    assert keys(s3, place) == [".lakana-export", "gold/a.parquet", "gold/b.parquet"]
    assert (value("gold/a"), value("gold/b")) == ([2], [2])
    s3.write(f"{place}/mine.txt", b"keep")
    assert "mine.txt, which isn't part of an earlier export" in export("gold.*", 7)


def test_an_export_is_written_with_the_callers_own_credentials(project, s3, place, tmp_path):
    Served(project, LAKANA_DATA_DIR=tmp_path / "data", LAKANA_STORAGE__ROOT=f"{place}/lake")

    def export(to, code=0, env=None):
        return project.lakana("export", "--select", "gold.a", "--to", to, code=code, env=env).err

    for n in [1, 2]:
        project.lakana("sql", f"SELECT {n} AS n", "--into", "gold.a", "--mode", "replace")
        export(f"{place}/bi/shop.duckdb")
    copy = project.write("../copy.duckdb", read(s3, f"{place}/bi/shop.duckdb"))
    with duckdb.connect(copy, config={"autoinstall_known_extensions": False}) as connection:
        assert connection.execute("FROM gold.a").fetchall() == [(2,)]
        connection.execute("CREATE TABLE mine AS SELECT 1")
    s3.write(f"{place}/bi/shop.duckdb", copy.read_bytes())
    assert "changed after the export" in export(f"{place}/bi/shop.duckdb", 7)
    assert "403" in export(f"{place}/other", None, {"AWS_SECRET_ACCESS_KEY": "wrong"})
    assert "storage root" in export(f"{place}/lake/code/out", 7)
    assert "isn't an earlier export" in export(place, 7)
    assert "`..`" in export(f"{place}/bi/../lake/out", 8)


def test_a_job_exports_only_under_the_roots_and_never_into_the_instance(
    project, s3, place, tmp_path
):
    team = {"LAKANA_DATA_DIR": tmp_path / "data", "LAKANA_STORAGE__ROOT": f"{place}/lake"}
    server = Served(project, **team)
    project.write("assets/gold/a.sql", "SELECT 1 AS n")

    def export(to, code=1):
        job = f"{{select: [gold.*], export: {{to: '{to}', format: csv}}}}"
        project.write(
            "lakana.yaml", f"repo: project\nenvironments: {{dev: {{jobs: {{nightly: {job}}}}}}}"
        )
        project.lakana("deploy")
        ended = project.lakana("job", "run", "nightly", code=code)
        return ended.out + ended.err

    assert "LAKANA_EXPORTS__ROOTS" in export(f"{place}/bi")
    server.settings["LAKANA_EXPORTS__ROOTS"] = f"{place},{tmp_path}/open,{tmp_path}/data"
    server.restart()
    (tmp_path / "open").symlink_to(tmp_path / "real")
    (tmp_path / "real").mkdir()
    (tmp_path / "real/link").symlink_to(tmp_path)
    for outside in [f"{place}-beside/bi", f"{tmp_path}/open/link/bi"]:
        assert "LAKANA_EXPORTS__ROOTS" in export(outside)
    for own in [f"{place}/lake/bi", f"{tmp_path}/data/bi"]:
        assert "Lakana's own files" in export(own)
    export(f"{place}/bi", code=0)
    assert read(s3, f"{place}/bi/gold/a.csv").split() == [b"n", b"1"]
