"""Plays the manual's walks: their files are written, and their commands' output is compared."""

import re
from functools import partial

import pytest

from harness.case_runner import stable
from harness.manual import page_named, shell

STEPS = {
    "changing-a-project": ("plan", "--from", "--stale", "table diff", "env promote"),
    "first-project": ("init", "check rows", "runs resume", "lock", "git commit", "job run"),
}
# A block with a title is a file, or with `append`, the end of one. The commands of a
# `console fails` block must exit with an error.
BLOCK = re.compile(r'(?m)^```(?:\w+ title="(.+)"( append)?|console( fails)?)\n((?s:.*?))^```')
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


@pytest.mark.parametrize("name", STEPS)
def test_the_page_shows_what_the_commands_print(project, request, name):
    page = page_named(name)
    commands = []

    def words(text):
        return [line.split() for line in stable(text, project).splitlines()]

    def play_command(match, fails):
        command, shown = match.groups()
        commands.append(command)
        result = shell(project, f"exec 2>&1; {command}", code=None)
        printed = result.out
        assert (result.code != 0) == fails, printed
        if command.startswith("cd "):
            project.path /= command.removeprefix("cd ")
        return match[0] if words(printed) == words(shown) else f"$ {command}\n{printed}"

    def play_block(match):
        path, append, fails, body = match.groups()
        if not path:
            played = COMMAND.sub(partial(play_command, fails=bool(fails)), body)
            return f"```console{fails or ''}\n{played}```"
        project.write(path, (project.path / path).read_text() + body if append else body)
        return match[0]

    played = BLOCK.sub(play_block, page.read_text())
    if request.config.getoption("--update"):
        page.write_text(played)
    assert page.read_text() == played, "`make snapshots` rewrites it"
    for step in STEPS[name]:
        assert any(step in command for command in commands)
