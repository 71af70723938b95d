"""`lakana lsp` under odd workspaces, bad messages and mangled text, and what it leaves alone."""

import contextlib
import functools
import json
import os
import random
import re
import tempfile
from subprocess import DEVNULL, PIPE

import pytest

from harness.editor import CURSOR
from harness.file_calls import HeldCommand
from harness.project import HANG_SECONDS

NEW = "assets/gold/new.sql"
INITIALIZE = {"id": 0, "method": "initialize", "params": {"capabilities": {}}}
GOODBYE = [{"id": "bye", "method": "shutdown"}, {"method": "exit"}]


def frame(message):
    body = message if isinstance(message, bytes) else json.dumps(message).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def converse(project, sent, code=0, calls=None):
    """Gives the server all of its input at once. Its output must be nothing but messages.

    A list in `calls` gets the calls on files that it and its children make.
    """
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stdout:
        stdin.write(b"".join(each if isinstance(each, bytes) else frame(each) for each in sent))
        stdin.seek(0)
        start = functools.partial(project.start, "lsp", "--verbose", stdin=stdin, stderr=DEVNULL)
        if calls is None:
            process = start(stdout=stdout)
        else:
            held = HeldCommand(
                functools.partial(start, stdout=stdout), "", {"read", "write", "remove"}
            )
            with contextlib.closing(held):
                calls += (call for call in held if not call.path.endswith(" (deleted)"))
            process = held.process
        assert process.wait(HANG_SECONDS) == code
        stdout.seek(0)
        messages, rest = [], stdout.read()
    while rest:
        header = re.match(rb"Content-Length: (\d+)\r\n\r\n", rest)
        end = header.end() + int(header[1])
        messages.append(json.loads(rest[header.end() : end]))
        rest = rest[end:]
    return messages


def opening(file, text):
    document = {"uri": file.as_uri(), "version": 0, "text": text}
    return {"method": "textDocument/didOpen", "params": {"textDocument": document}}


def changing(file, version, text):
    document = {"uri": file.as_uri(), "version": version}
    parameters = {"textDocument": document, "contentChanges": [{"text": text}]}
    return {"method": "textDocument/didChange", "params": parameters}


def hovering(file, character=0):
    position = {"line": 0, "character": character}
    parameters = {"textDocument": {"uri": file.as_uri()}, "position": position}
    return {"id": "hover", "method": "textDocument/hover", "params": parameters}


def test_malformed_messages_are_refused_and_the_session_goes_on(shop):
    file = shop.path / NEW
    steps = [
        (hovering(file), -32002),
        (INITIALIZE, None),
        (INITIALIZE, -32600),
        (frame(b"{oops"), -32700),
        (frame(b'"\xff"'), -32700),
        (frame(b"[" * 100_000), -32700),
        (b"Content-Length: many\r\n\r\n", -32700),
        (b"Content-Length: -1\r\n\r\n", -32700),
        (b'Content-Length: 3\r\n\r\n{"id": 1}', -32700),
        ([1, 2], -32600),
        ({"id": {}, "method": "shutdown"}, -32600),
        ({"id": 1, "method": 5}, -32600),
        ({"id": 2, "method": "textDocument/rename"}, -32601),
        ({"id": 3, "method": "textDocument/hover", "params": []}, -32602),
        (hovering(file, -1), -32602),
        (b"content-type: text/json\r\ncontent-length: 2\r\n\r\n{}", -32600),
    ]
    unanswered = [
        {"method": "textDocument/didOpen"},
        {"method": "$/cancelRequest", "params": {"id": 7}},
        {"id": 9, "result": None},
        changing(file, 1, "It isn't open."),
        opening(file, "SELECT '\ud83d' AS a, id FROM raw.orders"),
    ]
    sent = [*(message for message, _ in steps), *unanswered, hovering(file, 17), *GOODBYE]
    *refusals, hover, _ = (each for each in converse(shop, sent) if "id" in each)
    assert [each.get("error", {}).get("code") for each in refusals] == [code for _, code in steps]
    assert hover["result"]["range"]["start"]["character"] == 17


def test_it_exits_with_1_unless_it_was_shut_down(project):
    converse(project, [INITIALIZE, {"method": "exit"}], code=1)
    converse(project, [INITIALIZE, b"Content-Length: 100\r\n\r\n{"], code=1)


def test_sigterm_leaves_no_temporary_files(shop, tmp_path):
    (tmp_path / "tmp").mkdir()
    server = shop.start("lsp", env={"TMPDIR": str(tmp_path / "tmp")}, stdin=PIPE, text=False)
    server.stdin.write(frame(INITIALIZE) + frame(opening(shop.path / NEW, "SELECT nope")))
    server.stdin.flush()
    received = b""
    while b"publishDiagnostics" not in received:
        received += server.stdout.read1() or pytest.fail("the server has ended")
    assert os.listdir(tmp_path / "tmp")
    server.terminate()
    server.wait(HANG_SECONDS)
    assert not os.listdir(tmp_path / "tmp")


def test_a_burst_of_edits_is_checked_once(shop):
    file, text = shop.path / NEW, "SELECT id, amount, nope FROM raw.orders"
    edits = [changing(file, end, text[:end]) for end in range(1, len(text) + 1)]
    received = converse(shop, [INITIALIZE, opening(file, ""), *edits, hovering(file), *GOODBYE])
    [published] = (each["params"] for each in received if "method" in each)
    assert published["version"] == len(text)
    assert [each["range"]["start"]["character"] for each in published["diagnostics"]] == [19]


def test_projects_may_be_in_subfolders_or_absent(project_at, start_editor, tmp_path):
    top = project_at(tmp_path / "mono repo")
    for name in ("één #1", "two%20"):
        top.write(f"data/{name}/lakana.yaml", "repo: project\n")
        top.write(f"data/{name}/assets/a/broken.sql", "SELECT nope")
    editor = start_editor(top)
    editor.type("loose/assets/a/t.sql", "SELECT wrong")
    assert editor.diagnostics() == {}
    assert editor.complete("loose/assets/a/t.sql", "SELECT wrong‸") == {}
    editor.type("data/één #1/assets/a/t.sql", "SELECT 1 AS n")
    editor.type("data/two%20/assets/a/u.sql", "FROM a.t")
    assert editor.marks() == {
        "data/één #1/assets/a/broken.sql": ["nope"],
        "data/two%20/assets/a/broken.sql": ["nope"],
        "data/two%20/assets/a/u.sql": ["a.t"],
    }
    editor.close("data/één #1/assets/a/t.sql")
    editor.close("data/two%20/assets/a/u.sql")
    top.write("loose/lakana.yaml", "repo: project\n")
    editor.wait_for_marks({"loose/assets/a/t.sql": ["wrong"]})


def test_files_keep_the_names_that_they_have_through_a_link(shop, start_editor, tmp_path):
    (tmp_path / "link").symlink_to(shop.path)
    editor = start_editor(shop, folder=tmp_path / "link")
    editor.type("assets/raw/orders.sql", "SELECT 1 AS id")
    assert editor.marks() == {"assets/silver/orders.sql": ["amount"]}
    assert editor.definitions(NEW, "FROM silver.‸sales") == [("assets/silver/sales.sql", 1, "")]


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in folder.rglob("*")}


@pytest.mark.parametrize("has_instance", [False, True])
def test_it_writes_nothing_and_runs_no_users_code(shop, tmp_path, has_instance):
    shop.lock()
    shop.commit()
    if has_instance:
        shop.lakana("run")
    boom = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    asset = f"from lakana import asset\n{boom}@asset(inputs={{'t': 'raw.ordres'}})\ndef f(t): ...\n"
    file = shop.write("assets/gold/model.py", asset)
    for module in ("sitecustomize", "ast", "json"):
        shop.write(f"{module}.py", boom)
    # Only uv knows whether this is the public index.
    lock = (shop.path / "uv.lock").read_text()
    shop.write(
        "uv.lock", re.sub(r'registry = "http[^"]*"', 'registry = "https://example.test"', lock)
    )
    for name in ("HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "TMPDIR"):
        shop.env[name] = str(tmp_path / "home" / name)
        os.makedirs(shop.env[name])
    shop.env["PYTHONPATH"] = str(shop.path)
    before = snapshot(shop.path), list(snapshot(tmp_path / "home"))

    sent, calls = [INITIALIZE, opening(file, asset + "\n"), hovering(file), *GOODBYE], []
    [published] = (each for each in converse(shop, sent, calls=calls) if "method" in each)
    [diagnostic] = published["params"]["diagnostics"]
    assert diagnostic["message"].startswith("`raw.ordres` is neither built")
    start, end = (diagnostic["range"][side] for side in ("start", "end"))
    assert asset.split("\n")[start["line"]][start["character"] : end["character"]] == "raw.ordres"

    assert (snapshot(shop.path), list(snapshot(tmp_path / "home"))) == before
    assert not (tmp_path / "ran").exists()
    written = {call.path for call in calls if call.effect != "read"}
    assert written
    assert {path for path in written if not path.startswith((shop.env["TMPDIR"], "/dev/"))} == set()
    assert not any(call.path.endswith("/uv") for call in calls)
    assert "neither the public index" in shop.lakana("validate", code=1).err  # This does ask uv.


PIECES = [
    *"()[]{}'\"$.,;:*\n\r\0\\",
    *("/*", "*/", "--", "/* lakana\n", "\ufeff", "😀", "é", "$$", "e'", "::", "(" * 300),
    *(f" {word} " for word in ("SELECT", "FROM", "WITH", "AS", "JOIN", "UNION", "raw.orders")),
]


def mangle(choose, text):
    for _ in range(choose.randint(1, 3)):
        start, end = sorted(choose.randint(0, len(text)) for _ in range(2))
        text = choose.choice(
            [
                text[:start],
                text[:start] + text[end:],
                text[:start] + text[start + 1 :],
                text[:end] + text[start:],
                text[:start] + choose.choice(PIECES) + text[start:],
                text[:start] + choose.choice(PIECES) + text[start:],
            ]
        )
    return text


def test_mangled_text_gets_answers_and_the_diagnostics_of_validate(editor, shop, check_agreement):
    choose = random.Random(int(os.environ.get("TEST_EDITOR_SEED", "1")))
    whole = {
        str(path.relative_to(shop.path)): path.read_text()
        for path in sorted(shop.path.rglob("*.*"))
    }
    problems = 0
    for step in range(100):
        path = choose.choice(list(whole))
        text = mangle(choose, whole[path])
        cursor = choose.randint(0, len(text))
        pointed = text[:cursor] + CURSOR + text[cursor:]
        print(step, path, repr(pointed))
        for item in editor.complete(path, pointed).values():
            editor.text_at(path, item.text_edit.range)
        editor.hover(path, pointed)
        editor.definitions(path, pointed)
        editor.references(path, pointed)
        editor.marks()
        if step % 10 == 0:
            for each, typed in editor.texts.items():
                shop.write(each, typed)
            editor.report_changes_on_disk()
            problems += check_agreement(editor, shop)
        if choose.random() < 0.8:
            editor.type(path, whole[path])
    assert problems > 0
    for path, text in whole.items():
        editor.type(path, text)
    assert editor.diagnostics() == {}
