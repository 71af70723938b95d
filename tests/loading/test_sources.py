"""A source takes each file exactly once, and reads only where it may."""

import ctypes
import gzip
import os
import random
import shutil
import signal
import time
from datetime import date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.live import finish, read_until


def source(project, path="drops/*.csv", more="materialize: incremental\n"):
    project.write("sources/raw/t.yaml", f"path: '{path}'\n{more}")


def drop(project, name, *ids):
    return project.write(f"drops/{name}", "id\n" + "".join(f"{each}\n" for each in ids))


def run(project, *args, **options):
    (task,) = project.json("run", *args, **options)["tasks"]
    return task


def rows(project):
    return project.rows("SELECT id, _file FROM raw.t ORDER BY ALL")


def opened_during(folder, action):
    """The names of the files in `folder` that any process opened."""
    libc = ctypes.CDLL(None)
    in_open = 0x20
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
        assert libc.inotify_add_watch(events.fileno(), bytes(folder), in_open) >= 0
        action()
        data, names = events.read(1 << 20) or b"", set()
    while data:
        end = 16 + int.from_bytes(data[12:16], "little")
        names.add(data[16:end].rstrip(b"\0").decode())
        data = data[end:]
    return names - {""}


def test_old_files_are_not_opened_deployed_or_committed_again(project):
    source(project)
    old = drop(project, "a.csv", 1)
    run(project)

    def opened():
        return opened_during(old.parent, lambda: run(project))

    assert opened() == set()
    drop(project, "b.csv", 2)
    drop(project, "c.csv.part", 3)
    assert opened() == {"b.csv"}
    old.touch()
    assert opened() == {"a.csv"}
    assert opened() == set()
    assert len(project.iceberg("raw.t").snapshots()) == 2
    assert project.json("deploy")["version"] == 1
    assert rows(project) == [(1, "drops/a.csv"), (2, "drops/b.csv")]


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(project):
    source(project)
    before = drop(project, "a.csv", 1).stat()
    run(project)
    os.utime(drop(project, "a.csv", 2), ns=(before.st_atime_ns, before.st_mtime_ns))
    run(project)
    assert rows(project) == [(2, "drops/a.csv")]


def test_a_file_that_is_open_for_writing_waits(project):
    source(project)
    drop(project, "a.csv", 1)
    with open(project.path / "drops/b.csv", "w") as slow:
        print("id\n2", end="", file=slow, flush=True)
        assert "b.csv: the file is still being written" in run(project)["warnings"][0]
        refused = run(project, "--full-refresh", "--yes", code=1)
        assert refused["error"]["message"] == "the file is still being written"
        assert rows(project) == [(1, "drops/a.csv")]
        print("3", file=slow)
    run(project)
    assert rows(project) == [(1, "drops/a.csv"), (23, "drops/b.csv")]


def test_a_renamed_file_takes_its_rows_along_and_a_copy_is_new(project):
    source(project, "drops/**")
    file = drop(project, "a.csv", 1)
    run(project)
    (project.path / "drops/done").mkdir()
    file = file.rename(project.path / "drops/done/a.csv")
    run(project)
    assert rows(project) == [(1, "drops/done/a.csv")]
    source(project, f"{project.path}/drops/**")
    run(project)
    assert rows(project) == [(1, str(file))]
    drop(project, "b.csv", 1)
    file.unlink()
    assert "same content" in run(project)["warnings"][0]
    assert len(rows(project)) == 2


def test_a_copied_project_takes_nothing_twice(project, project_at, tmp_path):
    source(project)
    drop(project, "a.csv", 1)
    run(project)
    copy = project_at(shutil.copytree(project.path, tmp_path / "copy"))
    shutil.rmtree(project.path)
    assert run(copy)["rows"] == 0
    drop(copy, "b.csv", 2)
    assert run(copy, "--no-deploy", "-C", "sources")["rows"] == 1
    assert rows(copy) == [(1, "drops/a.csv"), (2, "drops/b.csv")]


def test_links_are_followed_but_double_nothing(project, tmp_path):
    source(project, "drops/**/*.csv")
    (tmp_path / "disk").mkdir()
    (project.path / "drops").symlink_to(tmp_path / "disk")
    drop(project, "b.csv", 1)
    (tmp_path / "far.csv").write_text("id\n2\n")
    links = {"a.csv": "b.csv", "c.csv": "../far.csv", "gone.csv": "nowhere", "loop": "."}
    for name, target in links.items():
        (tmp_path / "disk" / name).symlink_to(target)
    os.mkfifo(tmp_path / "disk/pipe.csv")
    assert project.json("validate")["warnings"] == []
    run(project)
    assert rows(project) == [(1, "drops/b.csv"), (2, "drops/c.csv")]


def test_no_source_reads_the_instance(project):
    project.lakana("sql", "SELECT 7 AS id", "--into", "secret.t")
    (stored,) = (project.path / ".lakana").rglob("*.parquet")
    drop(project, "a.csv", 1)
    (project.path / "drops/file.parquet").symlink_to(stored)
    (project.path / "drops/folder").symlink_to(stored.parent)
    paths = [".lakana/**/*.parquet", stored, "drops/../.lakana/lakana.db", ".l*/**"]
    for path in [*paths, "drops/*.parquet", "drops/folder/*", "drops/fol*/*"]:
        source(project, path)
        expected = "not_found" if path == ".l*/**" else "forbidden"
        assert run(project, code=1)["error"]["type"] == expected, path


def test_roots_bound_what_is_read(project, tmp_path):
    inside = drop(project, "a.csv", 1).parent
    outside = project.write("drops-too/b.csv", "id\n2\n")
    roots = {"LAKANA_SOURCES__ROOTS": f"{tmp_path}/other, {inside}/"}
    source(project)
    assert run(project, env=roots)["rows"] == 1
    (inside / "link.csv").symlink_to(outside)
    project.write(".lakanaignore", "drops\n")
    for path in ["drops/*.csv", "drops-too/*.csv", "drops/../drops-too/b.csv", "missing/*.csv"]:
        source(project, path)
        error = run(project, env=roots, code=1)["error"]
        assert "leads outside the folders that sources may read" in error["message"], path
    for value in [",", "drops"]:
        source(project)
        run(project, env={"LAKANA_SOURCES__ROOTS": value}, code=1)
    assert rows(project) == [(1, "drops/a.csv")]


def test_formats_mix_and_names_stay_text(project):
    source(project, "drops/*")
    names = ['drops/it\'s "a", [1]*.csv.gz', "drops/b\n\\é.json", "drops/c'.parquet"]
    project.write(names[0], gzip.compress(b"id,on\n1,2024-01-02\n"))
    project.write(names[1], '{"id": 2.5}')
    pq.write_table(
        pa.table({"ON": [date(2024, 3, 4)], "id": pa.array([3], pa.int32()), "x": pa.nulls(1)}),
        project.path / names[2],
    )
    run(project)
    project.write(names[0], gzip.compress(b"id,on\n1.5,2024-01-02\n"))
    run(project)
    assert project.rows('SELECT id, "on", _file FROM raw.t ORDER BY id') == [
        (1.5, "2024-01-02", names[0]),
        (2.5, None, names[1]),
        (3, "2024-03-04", names[2]),
    ]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (pa.array(["noon"]), "column `at` is timestamp, unlike"),
        (pa.array([1], pa.timestamp("ns")), "a table keeps whole microseconds"),
    ],
)
def test_a_parquet_file_that_does_not_fit_is_named(project, second, message):
    source(project, "drops/*.parquet")
    (project.path / "drops").mkdir()
    pq.write_table(pa.table({"at": [datetime(2024, 1, 1)]}), project.path / "drops/a.parquet")
    pq.write_table(pa.table({"at": second}), project.path / "drops/b.parquet")
    said = project.lakana("run", code=1).err
    assert message in said
    assert ("drops/a.parquet: " if "unlike" in message else "drops/b.parquet: ") in said


def test_a_damaged_list_of_files_is_an_error(project):
    source(project)
    drop(project, "a.csv", 1)
    run(project)
    (ledger,) = (project.path / ".lakana").rglob("*.files")
    ledger.chmod(0o600)
    ledger.write_bytes(ledger.read_bytes().replace(b"a.csv", b"b.csv"))
    assert str(ledger) in run(project, code=1)["error"]["message"]
    run(project, "--full-refresh", "--yes")
    assert rows(project) == [(1, "drops/a.csv")]


def test_kills_and_races_take_each_file_once(project):
    source(project)
    choose = random.Random(5)
    files = {f"{n:03}.csv": [n] for n in range(200)}
    for name, ids in files.items():
        drop(project, name, *ids)
    run(project)
    assert len(project.iceberg("raw.t").inspect.files()) == 1
    for turn in range(8):
        for name in [f"new{turn}.csv", *choose.sample(sorted(files), 3)]:
            files[name] = choose.sample(range(1000), choose.randint(0, 3))
            drop(project, name, *files[name])
        killed = project.start("run", "--verbose")
        read_until(killed.stderr, "engine: COPY")
        time.sleep(choose.uniform(0, 0.06))
        os.killpg(killed.pid, signal.SIGKILL)
        killed.wait()
        if turn % 2:
            continue
        racers = [project.start("run") for _ in range(2)]
        for racer in racers:
            racer.wait()
            finish(racer, 7 if racer.returncode else 0)
    run(project)
    expected = sorted((each, f"drops/{name}") for name, ids in files.items() for each in ids)
    assert rows(project) == expected
    read = project.iceberg("raw.t").scan().to_arrow().to_pylist()
    assert sorted((row["id"], row["_lakana_file"]) for row in read) == expected


def test_a_file_that_loses_rows_is_reported(project):
    source(project)
    drop(project, "a.csv", 1, 2)
    gone = drop(project, "b.csv", 3)
    run(project)
    gone.unlink()
    project.write("drops/a.csv", "")
    assert "the table keeps its earlier rows" in run(project)["warnings"][0]
    drop(project, "a.csv")
    drop(project, "b.csv", 4, 5)
    assert run(project)["warnings"] == [
        "drops/a.csv: the file shrank; "
        "the table loses 2 of its 2 earlier rows, and gets 0 new rows",
        "drops/b.csv: the file was gone, and is back with other content; "
        "the table loses 1 of its 1 earlier row, and gets 2 new rows",
    ]
    assert "removed 3 earlier rows" in project.lakana("runs", "logs", "--task", "raw.t").out
    drop(project, "b.csv", 4, 6)
    assert "the table loses 1 of its 2 earlier rows" in run(project)["warnings"][0]
    assert rows(project) == [(4, "drops/b.csv"), (6, "drops/b.csv")]


def test_a_file_that_is_gzipped_or_grows_and_is_renamed_is_the_same(project):
    source(project, "drops/*")
    packed, grown, kept, rewritten, removed = (
        drop(project, f"{name}.csv", n) for n, name in enumerate("abcde")
    )
    run(project)
    for file in (packed, kept):
        project.write(f"drops/{file.name}.gz", gzip.compress(file.read_bytes()))
    packed.unlink()
    grown.write_text("id\n1\n10\n")
    grown.rename(grown.with_name("b2.csv"))
    rewritten.write_text("id\n30\n")
    rewritten.rename(rewritten.with_name("d2.csv"))
    removed.unlink()
    drop(project, "e2.csv", 4, 40)  # It may get a removed file's inode.
    assert [
        each.removesuffix("; the table has the rows of both") for each in run(project)["warnings"]
    ] == [
        "drops/c.csv.gz: apart from `.gz`, it has the same name as drops/c.csv",
        "drops/d2.csv: it may be drops/d.csv, changed and renamed",
    ]
    assert [f"{n} {name.removeprefix('drops/')}" for n, name in rows(project)] == [
        *["0 a.csv.gz", "1 b2.csv", "2 c.csv", "2 c.csv.gz", "3 d.csv", "4 e.csv", "4 e2.csv"],
        *["10 b2.csv", "30 d2.csv", "40 e2.csv"],
    ]


def test_a_guessed_type_changes_no_value_quietly(project):
    source(project)
    project.write("drops/a.csv", "id,ok\n1,true\n")
    run(project)
    for row, why in [
        ("0123,true", "`0123` would become 123"),
        ("(4),true", "`(4)` would become -4"),
        ("2,1", "`1` is neither true nor false"),
    ]:
        project.write("drops/b.csv", f"id,ok\n{row}\n")
        assert why in run(project, code=1)["error"]["message"]
    project.write("drops/b.csv", "id,ok\n+4712,true\n")
    assert "`+4712`" in run(project)["warnings"][0]
    source(project, more="materialize: incremental\ncolumns: {id: {type: long}}\n")
    project.write("drops/c.csv", "id,ok\n(4),true\n")
    run(project)
    assert [n for n, _ in rows(project)] == [-4, 1, 4712]


def test_a_file_without_a_header_is_refused(project):
    source(project, more="materialize: incremental\nevolve_schema: true\n")
    for name in ("b", "c"):
        project.write(f"drops/{name}.csv", "name,city\nann,oslo\n")
    for others in ("drops/b.csv", "the table"):
        headless = project.write("drops/a.csv", "bob,rome\n")
        said = project.lakana("run", code=1).err
        assert f"drops/a.csv: the file shares no column with {others}" in said
        headless.unlink()
        run(project)


def test_a_path_that_is_a_folder_is_refused(project):
    source(project, "drops")
    drop(project, "a.csv", 1)
    assert "`drops/*`" in run(project, code=1)["error"]["hint"]


def test_the_recipe_for_an_objects_keys_invents_none(project):
    project.write("drops/a.jsonl", '{"doc": {"tags": {"x": "1"}}}\n{"doc": {"tags": {"y": null}}}')
    keys = (
        "SELECT entry.key FROM raw.t,"
        " unnest(map_entries((doc -> 'tags')::MAP(VARCHAR, VARCHAR))) AS tags(entry)"
    )
    source(project, "drops/*", "")
    run(project)
    assert project.rows(keys + " WHERE entry.value IS NOT NULL") == [("x",)]
    source(project, "drops/*", "columns: {doc: {type: json}}")
    run(project)
    assert project.rows(keys + " ORDER BY 1") == [("x",), ("y",)]


def test_one_files_decimal_commas_put_anothers_points_in_doubt(project):
    source(project, "drops/*.tsv")
    project.write("drops/a.tsv", "id\tprice\n1\t1.234\n")
    project.write("drops/b.tsv", "id\tprice\n2\t1.234,50\n")
    error = run(project, code=1)["error"]
    assert "1.234 with a decimal point, and 1234 with a decimal comma" in error["message"]
    source(project, "drops/*.tsv", "decimal_mark: comma\n")
    run(project)
    assert project.rows("SELECT price FROM raw.t ORDER BY id") == [(1234,), (1234.5,)]


def test_a_file_that_is_gzipped_twice_is_refused(project):
    source(project, "drops/*.gz")
    project.write("drops/a.csv.gz", gzip.compress(gzip.compress(b"id\n1\n")))
    assert "compressed twice" in run(project, code=1)["error"]["message"]
