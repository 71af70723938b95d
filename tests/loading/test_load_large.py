"""A large file is read in pieces, with types that are guessed first. Neither may show."""

import contextlib
import json
import os
import random
from datetime import date
from pathlib import Path

import pytest

from harness.loading import load, refusal
from harness.terminal import Terminal

ROWS = 60_000  # With the padding, these make four pieces.
PAD = "x" * 100


def table(odd, usual="7"):
    """Row N is on line N + 2, and has the value `odd[N]` if there is one."""
    return "n,v,pad\n" + "".join(f"{n},{odd.get(n, usual)},{PAD}\n" for n in range(ROWS))


@pytest.mark.parametrize(
    ("usual", "odd", "kind", "first", "last", "said"),
    [
        ("7", "7.5", "double", 7, 7.5, ""),
        ("7", "007", "string", "7", "007", "`007` (line 50002)"),
        ("7", "9" * 20, "decimal(38, 0)", 7, int("9" * 20), "(line 50002) has more digits"),
        ("", "2024-01-31", "date", None, date(2024, 1, 31), ""),
        ("1/2/2024", "1/31/2024", "date", date(2024, 1, 2), date(2024, 1, 31), "month first"),
        ('"1,500"', '"1,5"', "double", 1.5, 1.5, "decimal commas"),
        ("NA", "1", "long", None, 1, "59,999 values like `NA`"),
        ("10:00:00", "2024-01-31", "string", "10:00:00", "2024-01-31", "(line 50002)"),
    ],
)
def test_one_late_value_settles_the_type(project, usual, odd, kind, first, last, said):
    loaded = load(project, table({50_000: odd}, usual))
    assert loaded.types["v"] == kind
    assert loaded.columns["n"] == list(range(ROWS))
    assert loaded.columns["v"] == [first] * 50_000 + [last] + [first] * 9_999
    assert said in loaded.said


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("odd", "flags"), [("1,2", []), ("x", ["--columns", "v:long"])])
def test_the_first_fault_is_named_by_its_line(project, end, odd, flags):
    content = table({5: '"\n\n7"' if not flags else "7", 45_000: odd, 59_000: odd})
    line = 45_002 if flags else 45_004
    assert f"data.csv:{line}:" in refusal(project, content.replace("\n", end).encode(), *flags)


def test_quotes_that_hide_where_rows_start(project):
    """After a quote that is a plain character, counting quotes points into the quoted cells."""
    text = "1,2\n" * 50
    content = 'n,v\n0,5" nail\n' + "".join(f'{n},"{text}"\n' for n in range(1, 30_000))
    assert load(project, content).columns == {
        "n": list(range(30_000)),
        "v": ['5" nail'] + [text] * 29_999,
    }


def test_blank_lines_of_one_column_are_kept_across_pieces(project):
    loaded = load(project, "v\n" + (PAD + "\n" * 21) * 40_000)
    assert loaded.columns["v"] == (([PAD] + [None] * 20) * 40_000)[:-20]


def random_records():
    choose = random.Random(1)

    def maybe(value):
        return None if choose.random() < 0.2 else value

    def several(make):
        return maybe([maybe(make()) for _ in range(choose.randrange(4))])

    def item():
        return {"n": maybe(choose.randrange(9)), "tags": several(lambda: several(choose.random))}

    return [
        {"n": n, "items": several(item), "o": maybe({"ok": maybe(n % 3 == 0)}), "pad": PAD}
        for n in range(25_000)
    ]


@pytest.mark.parametrize(
    "dump",
    [
        lambda records: "".join(json.dumps(record) + "\n" for record in records),
        json.dumps,
        lambda records: json.dumps(records, indent=1),
    ],
    ids=["lines", "one-line", "indented"],
)
def test_nested_json_with_a_late_key(project, dump):
    records = random_records()
    records[24_000]["late"] = [1]
    project.write("data.json", dump(records))
    project.lakana("load", "data.json", "raw.t")
    assert project.records("FROM raw.t") == [{"late": None} | record for record in records]


def test_late_faults_in_json_name_their_lines(project):
    lines = [f'{{"n": {n}, "pad": "{PAD}"}},' for n in range(ROWS)]
    assert "data.json:60001: the JSON is cut short" in refusal(
        project, "\n".join(["[", *lines]), name="data.json"
    )
    lines[50_000] = '{"n": 1, "N": 2},'
    assert "data.json:50001: an object has the key `N` twice" in refusal(
        project, "\n".join(lines), name="data.json"
    )


def test_a_file_that_is_cut_while_it_is_read_is_refused(project):
    path = project.write("data.csv", "a,b\n" + '"1 000,5",1 Jan 2024\n' * 3_000_000)
    process = project.start("load", "data.csv", "raw.t")
    with contextlib.suppress(FileNotFoundError):
        while (
            process.poll() is None
            and "data.csv" not in Path(f"/proc/{process.pid}/maps").read_text()
        ):
            pass
    os.truncate(path, 4)
    assert "still being written" in process.communicate()[1]
    assert project.json("table", "list") == []


def test_a_long_load_shows_progress_on_a_terminal(project):
    os.mkfifo(project.path / "slow.csv")
    terminal = Terminal(project, "load", "slow.csv", "raw.t")
    with open(project.path / "slow.csv", "w") as pipe:
        terminal.expect("receiving slow.csv: ")
        pipe.write("n\n1\n")
    assert "\r\x1b[K" + "Created" in terminal.finish()
