"""`make freeze`: keeps what this version stores and answers, for every later one to match."""

import io
import json
import re
import shutil
import socket
import subprocess
import tarfile
import zipfile
import zlib

import pyarrow.fs

from harness import LAKANA, ROOT, Project
from harness.package_index import wheel
from harness.releases import RELEASES, Player, restore_team, root_of, surface, unpack

NEXT = RELEASES / "next"
RELEASE = RELEASES / (ROOT / "VERSION").read_text().split("+")[0]
# Tables hold absolute paths, so the program is shown a place that says nothing of this machine.
IN_A_NEUTRAL_PLACE = """#!/bin/sh
exec unshare --user --map-root-user --mount --uts sh -c \
  'hostname lakana && mount --bind .. /srv && cd /srv/shop && exec "$0" "$@"' '{}' "$@"
"""


def steps(name):
    lines = (NEXT / f"{name}.txt").read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def make_instance(folder, environment):
    project = Project(folder / "shop", environment)
    shutil.copytree(NEXT / "project", project.path, dirs_exist_ok=True)
    # A lock of the real Polars would name this machine's package index. So it gets an empty one,
    # and the Python assets are deployed here, but first run after the script's `lock`.
    name, content = wheel("polars", version="1.30")
    project.write(f"wheelhouse/{name}", content)
    project.write("uv.toml", "no-index = true\nfind-links = ['wheelhouse']\n")
    project.lakana("lock")
    (project.path / "uv.toml").unlink()

    project.program = folder / "lakana"
    project.program.write_text(IN_A_NEUTRAL_PLACE.format(LAKANA))
    project.program.chmod(0o755)
    player = Player(project, {})
    for step in steps("make"):
        player.play(step)
    project.write("out/kept.json", json.dumps(player.kept))
    shutil.rmtree(project.path / ".git")
    return project


def back_up(project, postgres, s3):
    url = project.env["LAKANA_DATABASE__URL"]
    schema = postgres.sql("SELECT current_schema()", url)
    command = [postgres.programs / "pg_dump", "--no-owner", "--inserts", "--schema", schema, url]
    dump = subprocess.check_output(command, text=True)
    # Without its schema and its session's settings, it restores into any.
    setting = r"(?m)^(-- ?.*|\\.*|SET .*|SELECT pg_catalog.set_config.*|CREATE SCHEMA .*)\n"
    project.write("out/backup/database.sql", re.sub(setting, "", dump).replace(f"{schema}.", ""))
    store = project.path / "out/backup/store"
    root = root_of(RELEASE).removeprefix("s3://")
    for file in s3.files().get_file_info(pyarrow.fs.FileSelector(root, recursive=True)):
        if file.is_file:
            with s3.files().open_input_file(file.path) as content:
                project.write(store / file.path.removeprefix(f"{root}/"), content.read())
    shutil.move(project.path / ".lakana/secrets.key", store.parent)
    shutil.rmtree(project.path / ".lakana")


def unpacked(content):
    """The bytes, and whatever is compressed in them as a zip or in Avro's blocks."""
    yield content
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        yield from map(archive.read, archive.namelist())
    elif content.startswith(b"Obj\x01") and b"deflate" in content:
        for block in content.split(content[-16:])[1:-1]:
            yield zlib.decompress(re.sub(rb"(?s)^([\x80-\xff]*[\x00-\x7f]){2}", b"", block), -15)


def pack(project, form, local):
    def anonymous(member):
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    for file in filter(lambda path: path.is_file(), project.path.rglob("*")):
        for content in unpacked(file.read_bytes()):
            hosts = re.findall(rb"https?://([\w.-]+)", content)
            assert all(host.endswith(b".example.com") for host in hosts), (file, hosts)
            assert not [text for text in local if text.encode() in content], file
    with tarfile.open(RELEASE / f"{form}.tar.xz", "w:xz") as archive:
        for entry in sorted(project.path.iterdir()):
            archive.add(entry, entry.name, filter=anonymous)


def record(player, form, scripts):
    lines = []
    for script in scripts:
        for step in steps(script):
            line = {"script": script, "step": step, "answer": player.play(step)}
            text = json.dumps(line, ensure_ascii=False, separators=(",", ":"))
            text = text.replace(str(player.project.path), "/srv/shop")
            lines.append(text.replace(str(player.project.env.get("LAKANA_URL")), "URL") + "\n")
    (RELEASE / f"{form}.jsonl").write_text("".join(lines))


def test_freeze(request, project_at, environment, postgres, s3, tmp_path):
    may_write = not RELEASE.exists() or request.config.getoption("--update")
    assert may_write, f"{RELEASE} exists; until it is released, ARGS=--update makes it again"
    shutil.rmtree(RELEASE, ignore_errors=True)
    RELEASE.mkdir()
    local = [str(ROOT), str(tmp_path.parent), f"{environment['HOME']}/", "127.0.0.1"]
    local += [socket.gethostname()] * (len(socket.gethostname()) > 5)

    pack(make_instance(tmp_path / "embedded", environment), "embedded", local)
    copy = project_at(tmp_path / "embedded-copy")
    record(unpack(RELEASE, "embedded", copy), "embedded", ["read", "write", "use"])

    storage = {"LAKANA_DATABASE__URL": postgres.new_database()} | s3.env
    storage["LAKANA_STORAGE__ROOT"] = root_of(RELEASE)
    team = make_instance(tmp_path / "team", environment | storage)
    back_up(team, postgres, s3)
    pack(team, "team", local)
    player = restore_team(RELEASE, project_at(tmp_path / "team-copy"), postgres, s3)
    record(player, "team", ["read", "write"])

    (RELEASE / "surface.txt").write_text("".join(f"{name}\n" for name in sorted(surface(copy))))
    for file in RELEASE.glob("*.jsonl"):
        assert not [text for text in local if text in file.read_text()], file
