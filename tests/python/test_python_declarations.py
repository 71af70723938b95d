"""What a deploy reads in a Python asset's file, and what it refuses there."""

import re

import pytest

from harness.python_assets import run
from harness.users import as_each_user

IMPORT = "from lakana import asset\n"


@pytest.fixture(autouse=True)
def locked(project):
    project.lock()
    project.write("assets/raw/t.sql", "SELECT 1 AS n")


def decorated(arguments, parameters=""):
    return f"{IMPORT}@asset({arguments})\ndef f({parameters}): ...\n"


ONE_INPUT = "inputs={'t': 'raw.t'}"
# The source, then the line and a part of its only problem, hint included.
REFUSALS = [
    ("x = (\n", 1, "syntax error: '(' was never closed"),
    (decorated("") + "return\n", 4, "syntax error: 'return' outside function"),
    (decorated("").encode("utf-16"), 1, "save it as UTF-8"),
    ((IMPORT + "x = 'größe'\n").encode("cp1252"), 2, "isn't UTF-8"),
    ("# coding: klingon\n", 1, "klingon"),
    ("x = " + "-" * 100_000 + "1", 1, "too"),
    ("def helper(): ...\n", 1, "put helpers at the project's root or in src/"),
    ("@asset()\ndef f(): ...\n", 1, "add `from lakana import asset`"),
    ("from other import asset\n@asset()\ndef f(): ...\n", 2, "isn't imported from `lakana`"),
    (decorated("") + "@asset()\ndef g(): ...\n", 4, "a second `@asset` function, `g`"),
    (f"{IMPORT}class C:\n  @asset()\n  def f(): ...\n", 3, "at the top level"),
    (f"{IMPORT}@asset()\nclass C: ...\n", 2, "on a function"),
    (decorated("") + "f = print(f)\n", 4, "`f` is defined again"),
    (f"{IMPORT}@asset\ndef f(): ...\n", 2, "needs parentheses"),
    (f"{IMPORT}@asset()\n@staticmethod\ndef f(): ...\n", 3, "only decorator"),
    (decorated("{'t': 'raw.t'}", "t"), 2, "no positional argument"),
    (decorated("\n input={'t': 'raw.t'}", "t"), 3, "did you mean `inputs`?"),
    (decorated("retrys=1"), 2, "did you mean `retries`?"),
    (decorated("owner='a', owner='b'"), 2, "repeated: owner"),
    (decorated("inputs={'t': 'raw.t', 't': 'raw.t'}", "t"), 2, "the key `t` twice"),
    (decorated("**options"), 2, "`**` can't be used"),
    (decorated("inputs={**more}"), 2, "`**` can't be used"),
    (decorated("owner=OWNER"), 2, "`owner` must be a literal"),
    (decorated("tags=['a', f'{b}']"), 2, "`tags` must be a literal"),
    (decorated("timeout=5 * 60"), 2, "`timeout` must be a literal"),
    (decorated("tags='daily'"), 2, "`tags` must be a list of strings"),
    (decorated("columns={'n': 1}"), 2, "`columns` must be a dict such as"),
    (decorated("description=None"), 2, "`description` must be a string"),
    (decorated("owner='\\ud800'"), 2, "surrogate"),
    (decorated("retries=True"), 2, "must be a whole number"),
    (decorated("retries=-1"), 2, "from 0 up"),
    (decorated("retries=10000000000000000000"), 2, "too large"),
    (decorated("retry_delay=1.5"), 2, "whole seconds"),
    (decorated("\n timeout='soon'"), 3, "timeout"),
    (decorated("\n retries=6"), 3, "retries"),
    (decorated("\n timeout='13h'"), 3, "timeout"),
    (decorated("materialize='view'"), 2, "it builds a table"),
    (decorated("decimals='exacts'"), 2, "did you mean `exact`?"),
    (decorated("lazy=1"), 2, "True or False"),
    (decorated("memory=2"), 2, "a size such as"),
    (decorated("memory='2'"), 2, "from 1MB up"),
    (decorated("memory='lots'"), 2, "from 1MB up"),
    (decorated("cpus=0"), 2, "from 1 up"),
    (decorated("cpus=0.5"), 2, "from 1 up"),
    (decorated(ONE_INPUT, "t, /"), 3, "positional-only"),
    (decorated("", "*args"), 3, "`*args`"),
    (decorated("", "**kwargs"), 3, "`**kwargs`"),
    (decorated(ONE_INPUT, "*, t=None"), 3, "default value"),
    (f"{IMPORT}@asset()\nasync def f():\n  if f:\n    yield\n", 5, "generator"),
    (decorated(ONE_INPUT), 2, "`f` has no such parameter"),
    (decorated("", "t"), 3, "parameter `t` isn't a key of `inputs`"),
    (decorated("inputs={\n 't': 't'}", "t"), 3, "namespace"),
    (decorated("inputs={\n 't': 'raw.tt'}", "t"), 3, "did you mean `raw.t`?"),
]


def problems_of(project):
    """The line and the text of each problem, by path."""
    found = {}
    for text in re.split(r"(?m)^(?=assets/)", project.lakana("validate", code=1).err):
        if place := re.match(r"(assets/\S+?)(?::(\d+))?: ", text):
            found.setdefault(place[1], []).append((int(place[2] or 0), text))
    return found


@as_each_user
def test_each_refusal_has_its_line(project):
    for number, (source, _, _) in enumerate(REFUSALS):
        project.write(f"assets/py/a{number}.py", source)
    problems = problems_of(project)
    for number, (source, line, part) in enumerate(REFUSALS):
        found = problems.get(f"assets/py/a{number}.py", [])
        assert [(at, part in text) for at, text in found] == [(line, True)], (source[:200], found)


def test_a_files_problems_come_together(project):
    project.write("assets/py/t.py", decorated("owner='größe', tags=1,\n  retrys=1", "t"))
    found = problems_of(project)["assets/py/t.py"]
    assert [line for line, _ in found] == [2, 3, 4]
    assert found[0][1].splitlines()[1:3] == [
        "    @asset(owner='größe', tags=1,",
        "                               ^",
    ]


@pytest.mark.parametrize(
    ("path", "source", "part"),
    [
        ("assets/py/__init__.py", "", "`__init__.py` can't be under assets/"),
        ("assets/raw/t.py", decorated(""), "assets/raw/t.sql"),
    ],
)
@as_each_user
def test_a_misplaced_file_is_refused(project, path, source, part):
    project.write(path, source)
    problems = project.lakana("validate", code=1).err
    assert path in problems
    assert part in problems


@as_each_user
def test_a_cycle_and_a_link_are_refused(project):
    for name, other in ("ab", "ba"):
        project.write(f"assets/py/{name}.py", decorated(f"inputs={{'t': 'py.{other}'}}", "t"))
    (project.path / "assets/py/link.py").symlink_to("a.py")
    for key in ("output: artifact", "keep_versions: 1", "decimals: exact"):
        project.write(f"assets/raw/{key[0]}.sql", f"/* lakana\n{key}\n*/\nSELECT 1 AS n")
    problems = {path: found[0] for path, found in problems_of(project).items()}
    assert "py.a -> py.b -> py.a" in problems["assets/py/a.py"][1]
    assert "link" in problems["assets/py/link.py"][1].partition(": ")[2]
    for letter in "okd":
        line, text = problems[f"assets/raw/{letter}.sql"]
        assert (line, "only for Python assets" in text) == (2, True)


def test_a_deploy_runs_no_code(project, tmp_path):
    project.write("assets/py/t.py", f"open({str(tmp_path / 'ran')!r}, 'w')\n" + decorated(""))
    project.write("ast.py", f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    project.lakana("deploy", env={"PYTHONPATH": str(project.path)})
    assert not (tmp_path / "ran").exists()


def test_files_are_read_as_python_reads_them(project):
    def source(imports, decorator):
        return (
            f'{imports}\n@{decorator}({ONE_INPUT}, columns={{"N": "Maß."}}, tags=("a",))\n'
            'def f(*, t):\n  """Größe,\n  wrapped.\n\n  More."""\n'
            "  def inner():\n    yield\n  return t\n"
        )

    plain = source("from lakana import asset", "asset")
    files = {
        "bom": b"\xef\xbb\xbf" + plain.replace("\n", "\r\n").encode(),
        "latin": ("# coding: latin-1\n" + source("import lakana", "lakana.asset")).encode(
            "latin-1"
        ),
        "größe kg": source("from lakana import asset as table", "table"),
        "aliased": source("import os, lakana as lk", "lk.asset"),
    }
    for name, content in files.items():
        project.write(f"assets/py/{name}.py", content)
    assert set(run(project, "--select", "tag:a", "--upstream")) == {"t", *files}
    for name in files:
        table = project.json("table", "get", f"py.{name}")
        assert (table["description"], table["rows"]) == ("Größe, wrapped.", 1)
        assert table["columns"][0]["description"] == "Maß."
