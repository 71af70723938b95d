"""An editor that is connected to `lakana lsp`. It is pytest-lsp's client, which checks each answer
against the protocol and against the capabilities of a real editor."""

import asyncio
import re
import time
import warnings
from pathlib import Path
from urllib.parse import unquote, urlparse

from lsprotocol import types
from pytest_lsp import LspSpecificationWarning, client_capabilities, make_test_lsp_client

from harness.project import HANG_SECONDS

CURSOR = "‸"
ERROR, WARNING, INFORMATION = 1, 2, 3
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def lines_of(text):
    return re.split(r"\r\n|\r|\n", text)


class Editor:
    """Paths are relative to `folder`, which is by default the project's, and the workspace."""

    def __init__(self, project, *options, folder=None, like="visual-studio-code", encoding=None):
        self.folder = folder or project.path
        self.texts, self.version = {}, 0
        self._loop = asyncio.new_event_loop()
        self.client = self._wait(self._connect(project, options))
        capabilities = client_capabilities(like)
        if encoding:
            capabilities.general = types.GeneralClientCapabilities(position_encodings=[encoding])
        start = types.InitializeParams(capabilities=capabilities, root_uri=self.folder.as_uri())
        self.encoding = self._wait(
            self.client.initialize_session(start)
        ).capabilities.position_encoding

    async def _connect(self, project, options):
        client = make_test_lsp_client()
        await client.start_io(str(project.program), "lsp", *options, cwd="/", env=project.env)
        return client

    def _wait(self, work):
        with warnings.catch_warnings():
            warnings.simplefilter("error", LspSpecificationWarning)
            return self._loop.run_until_complete(asyncio.wait_for(work, HANG_SECONDS))

    def quit(self):
        """Ends the session, and checks that the server exits well."""
        if self._loop.is_closed():
            return
        server = self.client._server
        try:
            self._wait(self.client.shutdown_session())
            assert (self.client.error, server.returncode) == (None, 0)
        finally:
            if server.returncode is None:
                server.kill()
            self._wait(self.client.stop())
            self._loop.close()

    def uri(self, path):
        return (self.folder / path).as_uri()

    def type(self, path, text=None):
        """Gives the document this text, unsaved. With none, it opens the saved file."""
        if text is None:
            text = (self.folder / path).read_bytes().decode()
        if path in self.texts:
            self._change(path, types.TextDocumentContentChangeWholeDocument(text))
        else:
            item = types.TextDocumentItem(self.uri(path), "sql", self.version, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        self.texts[path] = text

    def replace(self, path, old, new):
        """Sends only the range that changes."""
        before, _, after = self.texts[path].partition(old)
        span = types.Range(self.position_after(before), self.position_after(before + old))
        self._change(path, types.TextDocumentContentChangePartial(span, new))
        self.texts[path] = before + new + after

    def _change(self, path, change):
        self.version += 1
        document = types.VersionedTextDocumentIdentifier(self.version, self.uri(path))
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    def save(self, path):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_bytes(self.texts[path].encode())
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(self._document(path)))

    def close(self, path):
        del self.texts[path]
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self._document(path)))

    def report_changes_on_disk(self):
        self.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([]))

    def _document(self, path):
        return types.TextDocumentIdentifier(self.uri(path))

    def path_of(self, uri):
        return str(Path(unquote(urlparse(uri).path)).relative_to(self.folder))

    def position_after(self, text):
        codec, width = CODECS[self.encoding]
        lines = lines_of(text)
        return types.Position(len(lines) - 1, len(lines[-1].encode(codec)) // width)

    def text_at(self, path, span):
        """The text in a range, which must lie within the file and split no character."""
        codec, width = CODECS[self.encoding]
        text = self.texts.get(path)
        if text is None:
            file = self.folder / path
            text = file.read_bytes().decode("utf-8-sig", "replace") if file.is_file() else ""
        lines = lines_of(text)

        def offset(position):
            line = lines[position.line].encode(codec)
            assert position.character * width <= len(line)
            start = line[: position.character * width].decode(codec)
            return len("\n".join([*lines[: position.line], start]))

        assert offset(span.start) <= offset(span.end)
        return "\n".join(lines)[offset(span.start) : offset(span.end)]

    def diagnostics(self):
        """Each file's, once the server has taken in all that was sent."""
        self._ask("hover", types.HoverParams, "nothing", types.Position(0, 0))
        return {self.path_of(uri): list(d) for uri, d in self.client.diagnostics.items() if d}

    def marks(self, severity=ERROR):
        """The text that is underlined in each file."""
        found = {
            path: [self.text_at(path, d.range) for d in each if d.severity == severity]
            for path, each in self.diagnostics().items()
        }
        return {path: texts for path, texts in found.items() if texts}

    def wait_for_marks(self, wanted):
        deadline = time.monotonic() + HANG_SECONDS
        while (found := sorted(self.diagnostics())) != sorted(wanted):
            assert time.monotonic() < deadline, found
            time.sleep(0.05)
        assert self.marks() == wanted

    def _ask(self, feature, parameters, path, position, **more):
        async def ask():
            method = getattr(self.client, f"text_document_{feature}_async")
            return await method(
                parameters(text_document=self._document(path), position=position, **more)
            )

        return self._wait(ask())

    def _point(self, path, text):
        """Types `text`, and returns the position of its CURSOR."""
        before, after = text.split(CURSOR)
        if self.texts.get(path) != before + after:
            self.type(path, before + after)
        return self.position_after(before)

    def complete(self, path, text):
        """The items, by their labels."""
        answer = self._ask("completion", types.CompletionParams, path, self._point(path, text))
        return {item.label: item for item in answer.items} if answer else {}

    def hover(self, path, text):
        answer = self._ask("hover", types.HoverParams, path, self._point(path, text))
        if answer:
            assert self.text_at(path, answer.range)
        return answer and answer.contents.value

    def definitions(self, path, text):
        position = self._point(path, text)
        return self._places(self._ask("definition", types.DefinitionParams, path, position))

    def references(self, path, text, declaration=False):
        context, position = types.ReferenceContext(declaration), self._point(path, text)
        return self._places(
            self._ask("references", types.ReferenceParams, path, position, context=context)
        )

    def _places(self, locations):
        """Each as its path, its line from 1, and its text."""
        found = [(self.path_of(each.uri), each.range) for each in locations or []]
        return [(path, span.start.line + 1, self.text_at(path, span)) for path, span in found]
