"""The SQL shell and other prompts, on a real terminal."""

import stat
from pathlib import Path

import pytest

from harness.live import ENDLESS
from harness.served import Served
from harness.terminal import Terminal


def answer(shell, keys):
    """Types the keys, and returns what is shown up to the next time taken."""
    before = len(shell.text)
    shell.type(keys)
    shell.expect("Took", after=before)
    shell.expect("dev> ", after=shell.text.rindex("Took"))
    return shell.text[before:]


@pytest.mark.parametrize("on_server", [False, True])
def test_a_shell_completes_cancels_and_remembers(project, on_server):
    project.lakana("sql", "SELECT 41 AS quantity, 'Zürich;' AS city", "--into", "raw.orders")
    if on_server:
        Served(project)
    shell = Terminal(project, "sql")
    shell.expect("dev> ")
    assert "42" in answer(shell, "FROM raw.or\t\nSELECT quan\t + 1 AS n;\n")
    assert "true" in answer(shell, "SELECT city = 'Zürich;' AS is_same FROM raw.orders;\n")

    shell.type("FROM raw.nothing;\n")
    shell.expect("raw.nothing`")
    shell.type(f"SELECT 6 * 111 AS started; {ENDLESS};\n")
    shell.expect("666")
    shell.expect("Took", after=shell.text.index("666"))
    shell.type("\x03")
    shell.expect("Cancelled")
    shell.expect("dev> ", after=shell.text.index("Cancelled"))
    assert "777" in answer(shell, "SELECT 7 * 111 AS n;\n")
    shell.type_at_line_editor("\x04")
    shell.finish()

    again = Terminal(project, "sql")
    again.expect("dev> ")
    assert "777" in answer(again, "\x1b[A\n")
    again.type("exit\n")
    again.finish()
    folder = Path(project.env["XDG_STATE_HOME"]) / "lakana/shell"
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_maintenance_asks_before_it_expires_more_than_usual(project):
    for _ in range(3):
        project.lakana("sql", "SELECT 1 AS n", "--into", "raw.t", "--mode", "append")
    options = ("table", "maintain", "--keep-days", "0", "--keep-last", "1")
    refused = Terminal(project, *options)
    refused.expect("snapshots that would otherwise be kept")
    refused.type("n\n")
    refused.finish(code=2)
    assert len(project.json("table", "history", "raw.t")) == 3
    Terminal(project, "table", "maintain", "--keep-days", "30").finish()
    project.lakana(*options)
    assert len(project.json("table", "history", "raw.t")) == 1
