"""Which files a deploy takes."""

import itertools
import os
import random
import subprocess

import pytest

NAMES = ["a", "b.csv", "ab", "c d", "#e", "!f", "g ", "[h]", "é"]
GLOBS = ["*", "**", "***", "a", "a", "b.*", "*.csv", "a*", "?**", "?", "[a-b]*", "[!a]*", "c d"]
GLOBS += [r"\#e", "#e", r"\!f", "g ", r"g\ ", r"\[h]", "[[:alpha:]]b", "é", "d1", "d2", "d?"]


def deployed(project):
    project.lakana("deploy")
    return set(project.json("deploys", "show")["files"])


def random_rules(rng):
    def rule():
        path = "/".join(rng.choices(GLOBS, k=rng.choice([1, 1, 2, 3])))
        return rng.choice(["", "", "/", "!", "!/"]) + path + rng.choice(["", "", "/", "  "])

    return rng.choice(["\n", "\r\n"]).join(rule() for _ in range(rng.randint(1, 4)))


@pytest.mark.parametrize("seed", range(3))
def test_ignore_rules_are_gits(project, seed):
    rng = random.Random(seed)
    for n in range(40):
        for folder, name in itertools.product(["", "d1/", "d2/", "d1/d2/"], NAMES):
            project.write(f"{n}/{folder}{name}", "")
        project.write(f"{n}/.gitignore", random_rules(rng))
        project.write(f"{n}/d1/.gitignore", random_rules(rng))

    def git(*args):
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.check_output(["git", *args], cwd=project.path, env=env, text=True)

    git("init", "--quiet")
    kept = set(git("ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1])
    assert 100 < len(kept) < 40 * 4 * len(NAMES)
    assert deployed(project) == kept


def test_some_files_are_never_deployed(project):
    never = [".git/config", ".venv/x", ".env", "src/.env", "src/.lakana/x", "src/__pycache__/x.pyc"]
    for path in [*never, "venv/pyvenv.cfg", "venv/lib/x.py"]:
        project.write(path, "hunter2")
    project.write(".lakanaignore", "!*\n")
    project.write("src/helper.py", "")
    assert deployed(project) == {".lakanaignore", "lakana.yaml", "src/helper.py"}
    stored = (path for path in (project.path / ".lakana").rglob("*") if path.is_file())
    assert not any(b"hunter2" in path.read_bytes() for path in stored)


def test_only_rules_inside_the_project_count(project):
    project.write("../.gitignore", "*\n")
    project.write(".gitignore", "*.log\n")
    project.write(".lakanaignore", "\ufeffdrafts/\r\n!kept.log\r\n")
    for path in ("a.log", "kept.log", "assets/drafts/broken.sql"):
        project.write(path, "x")
    assert deployed(project) == {".gitignore", ".lakanaignore", "lakana.yaml", "kept.log"}


def test_a_data_folder_inside_the_project_is_not_deployed(project):
    project.env["LAKANA_DATA_DIR"] = str(project.path / "state")
    assert deployed(project) == {"lakana.yaml"}
    assert not project.json("deploy")["created"]


def test_python_assets_refuse_any_link(project):
    project.lock()
    project.write("assets/a/b.py", "from lakana import asset\n@asset()\ndef b(): ...\n")
    (project.path / "helper.py").symlink_to(project.write("../helper.py", ""))
    assert "helper.py: a symbolic link can't be deployed" in project.lakana("deploy", code=1).err


def test_links_are_never_followed(project):
    outside = project.write("../outside.sql", "SELECT 1 AS n")
    (project.path / "notes.sql").symlink_to(outside)
    assert "notes.sql: warning: a symbolic link is left out" in project.lakana("deploy").err
    assert deployed(project) == {"lakana.yaml"}

    (project.path / "assets/gold").mkdir(parents=True)
    (project.path / "assets/gold/a.sql").symlink_to(outside)
    error = project.lakana("deploy", code=1).err
    assert "assets/gold/a.sql: a symbolic link can't be deployed" in error
