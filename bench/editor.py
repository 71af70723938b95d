"""The time from an edit to its diagnostics in `lakana lsp`, against `validate` after that edit."""

import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.contenders import Lakana
from bench.measure import Measurement, tree_peak_bytes
from bench.report import Results, against, median, peak
from bench.workloads import Table, small_joins

ASSETS = 1_000


class Editor:
    """Speaks just enough of the protocol to edit files."""

    def __init__(self, server: "subprocess.Popen[bytes]") -> None:
        assert server.stdin and server.stdout
        self.pid, self.input, self.output = server.pid, server.stdin, server.stdout
        self.version = 0
        self.diagnostics: dict[str, list[Any]] = {}
        self.send("initialize", {"capabilities": {}}, id=0)

    def send(self, method: str, parameters: object, **more: object) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": parameters} | more)
        self.input.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        self.input.flush()

    def type(self, file: Path, text: str) -> Measurement:
        """Waits for the file's own diagnostics, which come after those of all others."""
        self.version += 1
        document = {"uri": file.as_uri(), "version": self.version}
        start = time.perf_counter()
        if document["uri"] in self.diagnostics:
            change = {"textDocument": document, "contentChanges": [{"text": text}]}
            self.send("textDocument/didChange", change)
        else:
            self.send("textDocument/didOpen", {"textDocument": document | {"text": text}})
        published: dict[str, Any] = {}
        while published.get("version") != self.version:
            length = int(self.output.readline().split()[-1])
            if published := json.loads(self.output.read(length + 2)).get("params", {}):
                self.diagnostics[published["uri"]] = published["diagnostics"]
        return Measurement(time.perf_counter() - start, tree_peak_bytes(self.pid), "")


def validate(folder: Path) -> tuple[Measurement, set[str]]:
    """Also returns the URIs of the files that have problems."""
    start = time.perf_counter()
    command = [*Lakana.command, "validate", "--output=json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    taken = Measurement(time.perf_counter() - start, 0, "")
    problems = json.loads(done.stderr)["error"]["problems"] if done.returncode else []
    return taken, {(folder / problem["path"]).as_uri() for problem in problems}


def compare(editor: Editor, folder: Path, table: Table, texts: list[str]) -> Iterator[str]:
    """Edits the table's file from its deployed text to each of `texts`, and back."""
    file = folder / f"assets/{table.name.replace('.', '/')}.sql"
    results: Results = {"lsp": [], "validate": []}
    editor.type(file, table.sql())
    for text in texts:
        results["lsp"].append(editor.type(file, text))
        file.write_text(text)
        taken, broken = validate(folder)
        results["validate"].append(taken)
        file.write_text(table.sql())
        if broken != {uri for uri, found in editor.diagnostics.items() if found}:
            raise RuntimeError(f"the editor and `validate` disagree on {text}")
        editor.type(file, table.sql())
    yield f"Files with errors: {len(broken)}, in both.\n"
    for name, runs in results.items():
        yield f"- `{name}`: a median of {median(runs):.3f} s in {len(runs)} edits"
    yield f"\nThe language server's peak memory was {peak(results['lsp']) / 1e6:.0f} MB.\n"
    yield against(results["lsp"], results, "validate", 1 / 2)


def report(size: int, rounds: int, scratch: Path) -> Iterator[str]:
    """Markdown lines. The project is built first, so that `validate` has a deploy as its cache."""
    tables, folder = small_joins(size), scratch / "lakana"
    Lakana().build(tables, folder)
    first, last = tables[0], tables[-1]
    edits = [
        ("A valid edit of the last asset", last, "SELECT *, {number} AS n FROM ({sql})"),
        ("A wrong column in it", last, "SELECT wrong{number} FROM ({sql})"),
        ("An edit that breaks the first asset's readers", first, "SELECT {number} AS id"),
    ]
    pipe = subprocess.PIPE
    with subprocess.Popen([*Lakana.command, "lsp"], stdin=pipe, stdout=pipe) as server:
        editor = Editor(server)
        for title, table, template in edits:
            yield f"\n### {title}\n"
            texts = [template.format(number=number, sql=table.sql()) for number in range(rounds)]
            yield from compare(editor, folder, table, texts)
        editor.input.close()
        editor.output.read()
