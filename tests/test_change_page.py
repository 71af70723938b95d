"""Plays docs/changing-a-project.md: its files are written, and its commands' output is compared."""

import re
import subprocess

from harness import ROOT
from harness.case_runner import arguments, stable

PAGE = ROOT / "docs/changing-a-project.md"
BLOCK = re.compile(r'^```(?:\w+ title="(.+)"|console)\n((?s:.*?))^```', re.MULTILINE)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def test_the_page_shows_what_the_commands_print(project, request):
    commands = []

    def words(text):
        return [line.split() for line in stable(text, project).splitlines()]

    def play_command(match):
        command, shown = match.groups()
        commands.append(command)
        process = project.start(*arguments(command), stderr=subprocess.STDOUT)
        printed = process.communicate()[0]
        assert (process.returncode != 0) == ("a deploy would be refused" in printed), printed
        return match[0] if words(printed) == words(shown) else f"$ {command}\n{printed}"

    def play_block(match):
        path, body = match.groups()
        if not path:
            return f"```console\n{COMMAND.sub(play_command, body)}```"
        project.write(path, body)
        return match[0]

    played = BLOCK.sub(play_block, PAGE.read_text())
    if request.config.getoption("--update"):
        PAGE.write_text(played)
    assert PAGE.read_text() == played, "`make snapshots` rewrites it"
    for step in ("plan", "--from", "--stale", "table diff", "env promote"):
        assert any(step in command for command in commands)
