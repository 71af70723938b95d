"""Each command, option, setting, link and source file that the manual names exists."""

import re
import shlex
import subprocess

import pytest

from harness import ROOT
from harness.manual import MANUAL
from harness.releases import surface

NOTES = [ROOT / "bench/README.md", *ROOT.glob("tests/*/README.md")]  # For contributors.
PAGES = sorted([*ROOT.glob("*.md"), *MANUAL, *ROOT.glob("[es]*/**/[AR]*.md"), *NOTES])
FENCED = re.compile(r"(?ms)^```(\w*)[^\n]*\n(.*?)^```")
# Their options are other programs'.
OTHER_TOOLS = {"coming-from-dbt.md", "dbt-import.md", "development.md"}


def spans(page):
    """The page's inline code."""
    prose = FENCED.sub("", page.read_text()).replace("\\|", "|")
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose)]


def command_lines(page, commands):
    """The arguments of each `lakana ...` in a page, also where prose leaves the program out."""
    lines = [f"lakana {span}" for span in spans(page) if is_short_form(span, commands)]
    lines += spans(page)
    for language, block in FENCED.findall(page.read_text()):
        if language == "console":
            lines += re.findall(r"(?m)^\$ (.*)", block)
        elif language in ("", "sh"):
            lines += block.splitlines()
    for line in lines:
        for text in re.findall(r"(?:^\s*(?:\w+=\S+ )*|&& |<\()lakana (.*?)(?= &&|$)", line):
            lexer = shlex.shlex(text, posix=True, punctuation_chars="<>|)")
            lexer.whitespace_split = True
            words = []
            for word in lexer:
                if word[:1] in set("<>|)") or word == "...":
                    break
                # A placeholder may stand for a number.
                words.append("1" if re.fullmatch(r"\[?[A-Z]+\]?", word) else word.strip("[]"))
            if words and not words[0].startswith("__"):
                yield tuple(words)


def is_short_form(span, commands):
    first, _, rest = span.partition(" ")
    is_group = any(re.match(f"lakana {re.escape(first)} [a-z]", each) for each in commands)
    return f"lakana {first}" in commands and bool(re.match("--|[a-z]" if is_group else "--", rest))


def refusal(project, words):
    """With `--version`, a command line is parsed whole, and nothing is run."""
    return project.lakana("--version", *words, code=None).err


@pytest.fixture
def names(project):
    return surface(project)


def test_every_command_line_parses(project, names):
    places = {words: page.name for page in PAGES for words in command_lines(page, names)}
    assert ("runs", "logs", "--task", "gold.ranking", "--follow") in places
    assert ("table", "diff") in places
    refused = {(page, words): refusal(project, words) for words, page in places.items()}
    assert {place: error for place, error in refused.items() if error} == {}
    assert not (project.path / ".lakana").exists()


@pytest.mark.parametrize(
    "line", ["tabel list", "table lis", "run --sel x", "ns list a", "rollback x"]
)
def test_a_wrong_command_line_is_noticed(project, line):
    assert refusal(project, line.split())


def test_every_option_and_setting_exists(names):
    options = {name.split()[-1] for name in names if name.startswith("lakana ")} | {"--help"}
    # What chooses an instance, which docs/reference/cli.md covers, and CMake's switch.
    others = {"LAKANA_DATA_DIR", "LAKANA_ENV", "LAKANA_PROFILE", "LAKANA_TOKEN", "LAKANA_URL"}
    unknown = []
    for page in PAGES:
        named = set(re.findall(r"\bLAKANA_\w*[A-Z0-9]\b(?!\*)", page.read_text())) - others - names
        if page.name not in OTHER_TOOLS and page not in NOTES:
            named |= {span.split()[0] for span in spans(page) if re.match(r"--\w", span)} - options
        unknown += [(page.name, name) for name in named]
    assert unknown == []


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", FENCED.sub("", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_index_to_every_page():
    broken = []
    for page in PAGES:
        prose = re.sub(r"`[^`]*`", "", FENCED.sub("", page.read_text()))
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, file, anchor))
    assert broken == []
    index = (ROOT / "docs/README.md").read_text()
    unlisted = [page for page in MANUAL if f"({page.relative_to(ROOT / 'docs')})" not in index]
    assert unlisted == [ROOT / "docs/README.md"]


def test_every_page_that_the_code_cites_exists():
    listed = subprocess.check_output(
        ["git", "grep", "-hoE", r"docs/[a-z/-]+\.md"], cwd=ROOT, text=True
    )
    assert [path for path in set(listed.split()) if not (ROOT / path).exists()] == []


def test_the_architecture_page_names_real_folders_files_and_symbols():
    page = ROOT / "docs/contributing/architecture.md"
    listed = re.findall(r"(?m)^\| `(\w+)/` \|", page.read_text())[1:]
    assert sorted(listed) == sorted(folder.name for folder in ROOT.glob("src/*/"))
    missing = []
    for span in spans(page):
        symbol = re.fullmatch(r"(\w+)::(\w+)", span)
        if symbol and symbol[1] in listed:
            headers = "".join(file.read_text() for file in ROOT.glob(f"src/{symbol[1]}/**/*.h"))
            missing += [span] * (not re.search(rf"\b{symbol[2]}\b", headers))
        elif re.fullmatch(r"\w+/[\w/.]*", span):
            missing += [span] * (not (ROOT / span).exists() and not (ROOT / "src" / span).exists())
    assert missing == []
