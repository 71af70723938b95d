"""What a release keeps under tests/releases/, and the scripts that are played against it.

A script has a step on each line:

    lakana ARGS [< INPUT]             a command, under `--output json`
    GET|POST PATH [BODY] [as TOKEN]   a request, after `serve`
    python FILE                       a program that prints JSON
    pyiceberg TABLE, show FILE        its rows, and its text
    copy FROM TO, commit, lock, serve

`fails` before a step expects a refusal. `NAME = ` keeps its answer, for a later `@NAME.key.0`.
"""

import inspect
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile

import lakana
from harness.project import ROOT
from harness.served import Served

RELEASES = ROOT / "tests/releases"
# A team's instance can't move, since its database names its root.
TEAM_ROOT = "s3://lake/release-{}"


def root_of(release):
    return TEAM_ROOT.format(release.name)


class Player:
    def __init__(self, project, kept):
        self.project = project
        self.kept = kept
        # No round of maintenance comes due, however old the instance is.
        project.env["LAKANA_MAINTENANCE__INTERVAL"] = "0"

    def play(self, line):
        """The step's answer, as JSON values."""
        name, fails, step = re.fullmatch(r"(?:(\w+) = )?(fails )?(.*)", line).groups()
        verb, _, rest = re.sub(r"(?<!\w)@([\w.-]+)", self._recall, step).partition(" ")
        if verb == "lakana":
            answer = self._command(rest, bool(fails))
        elif verb.isupper():
            answer = self._request(verb, rest, bool(fails))
        else:
            answer = getattr(self, f"_{verb}")(*rest.split())
        if name:
            self.kept[name] = answer
        return answer

    def _recall(self, match):
        value = self.kept
        for key in match[1].split("."):
            value = value[int(key) if isinstance(value, list) else key]
        return str(value)

    def _command(self, text, fails):
        words, _, stdin = text.partition(" < ") if text.startswith("secret") else (text, "", "")
        args = [*shlex.split(words), "--output", "json"]
        result = self.project.lakana(*args, stdin=stdin, code=None if fails else 0)
        if fails:
            return {"exit": result.code} | json.loads(result.err)
        return result.json() if result.out else None

    def _request(self, method, text, fails):
        path, body, token = re.fullmatch(r"(\S+)( \{.*\})?(?: as (\S+))?", text).groups()
        reply = self.project.server.request(method, path, body and json.loads(body), token=token)
        assert (reply.status != 200) == fails, reply.body
        return {"status": reply.status, "body": reply.json()}

    def _python(self, file):
        path = f"{self.project.program.parent}{os.pathsep}{self.project.env['PATH']}"
        env = self.project.env | {"PYTHONPATH": str(ROOT / "sdk"), "PATH": path}
        command = [sys.executable, "-B", file]
        return json.loads(subprocess.check_output(command, cwd=self.project.path, env=env))

    def _pyiceberg(self, name):
        rows = self.project.iceberg(name).scan().to_arrow().to_pylist()
        return {"rows": sorted(json.dumps(row, default=str, ensure_ascii=False) for row in rows)}

    def _show(self, file):
        return (self.project.path / file).read_text()

    def _copy(self, source, target):
        shutil.copy(self.project.path / source, self.project.path / target)

    def _commit(self):
        self.project.commit()

    def _lock(self):
        shutil.rmtree(self.project.path / "wheelhouse")
        self.project.lock()

    def _serve(self):
        self.project.env["LAKANA_TOKEN"] = self.kept["admin"]["token"]
        Served(self.project)


def unpack(release, form, project):
    """Puts a copy of the release's project and instance in the project's folder."""
    with tarfile.open(release / f"{form}.tar.xz") as archive:
        # Whoever runs the tests must own the files.
        for member in archive:
            member.uid, member.gid, member.uname, member.gname = os.getuid(), os.getgid(), "", ""
        archive.extractall(project.path)
    return Player(project, json.loads((project.path / "out/kept.json").read_text()))


def restore_team(release, project, postgres, s3):
    """Likewise for the instance on PostgreSQL and S3, from its backup."""
    player = unpack(release, "team", project)
    backup = project.path / "out/backup"
    url = postgres.new_database()
    postgres.sql((backup / "database.sql").read_text(), url)
    s3.files().delete_dir_contents(root_of(release).removeprefix("s3://"), missing_dir_ok=True)
    for file in (backup / "store").rglob("*"):
        if file.is_file():
            s3.write(f"{root_of(release)}/{file.relative_to(backup / 'store')}", file.read_bytes())
    key = (backup / "secrets.key").read_text().strip()
    project.env |= s3.env | {"LAKANA_DATABASE__URL": url, "LAKANA_SECRETS__MASTER_KEY": key}
    return player


def _signatures(name, thing):
    yield name
    if inspect.isfunction(thing):
        parameters = [each for each in inspect.signature(thing).parameters if each != "self"]
        yield from (f"{name}({each})" for each in parameters)
    elif inspect.isclass(thing) or inspect.ismodule(thing):
        for member, value in vars(thing).items():
            is_own = getattr(value, "__module__", "").startswith("lakana")
            if is_own and (member == "__init__" or not member.startswith("_")):
                yield from _signatures(f"{name}.{member}", value)


def surface(project):
    """Each command, option, setting, route, parameter and Python name that users can depend on."""
    names = set()
    for section in project.lakana("__manual", "commands").out.split("\n#"):
        command = re.match(r"#* `(lakana(?: [a-z-]+)+)", section)
        owner = command[1] if command else "lakana"
        rows = re.findall(r"(?m)^\| `(?:(-\w), )?(-[\w-]+)", section)
        names |= {owner, *(f"{owner} {option}" for row in rows for option in row if option)}
    names |= set(re.findall(r"(?m)^\| `(\w+)`", project.lakana("__manual", "settings").out))
    names |= set(re.findall(r"(?m)^\| `(\w+)`", project.lakana("__manual", "rights").out))
    routes = project.lakana("__manual", "routes").out
    for route, parameters in re.findall(r"(?m)^\| `[\w.]+` \| `(.+?)` \|(.*?)\|", routes):
        names |= {route, *(f"{route} {each}" for each in re.findall(r"`(\w+)`", parameters))}
    for path, methods in re.findall(r"(?m)^\| `(/v1/.+)` \| (.+) \|", routes):
        names |= {f"{method} {path}" for method in methods.split(", ")}
    for name in lakana.__all__:
        names |= set(_signatures(f"lakana.{name}", getattr(lakana, name)))
    with lakana.Client(url="http://127.0.0.1", token="unused") as client:
        for part in ["artifacts", "deploys", "runs", "tables"]:
            names |= set(_signatures(f"lakana.Client.{part}", type(getattr(client, part))))
    return {name for name in names if not re.match(r"lakana\.Client\.\w+\.__init__", name)}
