"""Sends operations over HTTP, as docs/reference/http-api.md describes."""

import contextlib
import errno
import http.client
import json
import os
import select
import shutil
import string
import weakref
from collections.abc import Iterator
from typing import IO, Any, TypeVar, cast
from urllib.parse import quote, urlencode

from lakana._connections import Way
from lakana._replies import checked
from lakana.errors import LakanaError, _error

_RESULT_AND_FILE = "application/vnd.lakana.result-and-file"
_POSTS_THAT_READ = ("/queries/export", "/queries/preview", "/check-upload")
_PAGE_SIZE = 10_000
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)

_Reply = TypeVar("_Reply")


class Transport:
    """Safe for threads, and across a fork. A route is as in /openapi.json, under /api/v1."""

    def __init__(self, way: Way, environment: str | None) -> None:
        self._way = way
        self.environment = environment
        self._idle: dict[int, list[http.client.HTTPConnection]] = {}  # By process.
        self.close = weakref.finalize(self, _close, way, self._idle)

    def call(
        self,
        reply: type[_Reply],
        route: str,
        upload: IO[bytes] | None = None,
        /,
        **parameters: object,
    ) -> _Reply:
        """Returns the reply, with every page of a list. A parameter that is None is left out."""
        if route.startswith("GET "):
            parameters["_page_size"] = _PAGE_SIZE
        items: list[object] = []
        while True:
            with self._exchange(route, parameters, upload) as response:
                result = self._parse(response, response.read())
                parameters["_page"] = response.getheader("lakana-next-page")
            if isinstance(result, list):
                items += result
                result = items
            if result is not items or parameters["_page"] is None:
                return cast(_Reply, checked(result, reply, route))

    def download(
        self, reply: type[_Reply], route: str, into: IO[bytes], /, **parameters: object
    ) -> _Reply:
        with self._exchange(route, parameters, None, _RESULT_AND_FILE) as response:
            head = self._parse(response, response.readline())
            if not isinstance(head, dict) or "result" not in head:
                raise _not_lakana(response)
            shutil.copyfileobj(response, into)
            if response.length:  # Reading in parts doesn't notice.
                raise http.client.IncompleteRead(b"", response.length)
        into.flush()
        return cast(_Reply, checked(head["result"], reply, route))

    def _target(self, path: str, values: dict[str, Any]) -> str:
        """Takes the path's values out of `values`."""
        if (environment := values.pop("environment", self.environment)) is not None:
            values["_environment"] = environment
        parts = {}
        for _, key, _, _ in string.Formatter().parse(path):
            if key is None:
                continue
            text = str(environment or "") if key == "environment" else str(values.get(key, ""))
            fits = text not in ("", "-", ".", "..") and "/" not in text
            parts[key] = quote(text, safe="") if fits else "-"
            if fits:
                values.pop(key, None)
        return f"{self._way.prefix}/api/v1{path.format(**parts)}"

    @contextlib.contextmanager
    def _exchange(
        self,
        route: str,
        parameters: dict[str, object],
        upload: IO[bytes] | None,
        accept: str = "application/json",
    ) -> Iterator[http.client.HTTPResponse]:
        if not self.close.alive:
            raise _error("usage", "the client is closed")
        method, path = route.split(" ")
        values = {key: value for key, value in parameters.items() if value is not None}
        if method != "GET" and not path.endswith(_POSTS_THAT_READ):
            environment = str(values.get("environment", self.environment or "dev"))
            self._way.name_destination(environment if "{environment}" in path else None)
        target = self._target(path, values)
        headers = {"accept": accept}
        if self._way.token:
            headers["authorization"] = f"Bearer {self._way.token}"
        body: IO[bytes] | bytes | None = upload
        if upload is not None:
            headers["content-length"] = str(upload.seek(0, os.SEEK_END))
            upload.seek(0)
        elif method in ("POST", "PUT"):
            own = [key for key in values if not key.startswith("_")]
            body = json.dumps({key: values.pop(key) for key in own}).encode()
            headers["content-type"] = "application/json"
        target += "?" + urlencode({key: _text(value) for key, value in values.items()}, doseq=True)

        connection = None
        try:
            connection = self._take_connection()
            # A server that refuses early closes on the rest, and its reason is still there to read.
            with contextlib.suppress(ConnectionError):
                connection.request(method, target, body, headers)
            response = connection.getresponse()
            if response.status != http.client.OK:
                raise self._refusal(response)
            yield response
            if not response.will_close:
                self._idle.setdefault(os.getpid(), []).append(connection)
                connection = None
        except (OSError, http.client.HTTPException) as error:
            if isinstance(error, OSError) and error.errno in _DISK_FULL:
                raise
            raise self._way.explain(error) from error
        finally:
            if connection is not None:
                connection.close()  # Which also cancels a query that Ctrl-C interrupted.

    def _take_connection(self) -> http.client.HTTPConnection:
        with contextlib.suppress(LookupError):
            while True:
                connection = self._idle[os.getpid()].pop()
                hangup = select.poll()
                hangup.register(connection.sock, select.POLLIN)
                if not hangup.poll(0):
                    return connection
                connection.close()
        return self._way.connect()

    def _refusal(self, response: http.client.HTTPResponse) -> LakanaError:
        try:
            return _error(**json.loads(response.read())["error"])
        except (ValueError, LookupError, TypeError):
            return _not_lakana(response)

    def _parse(self, response: http.client.HTTPResponse, text: bytes) -> Any:
        try:
            return json.loads(text)
        except ValueError:
            raise _not_lakana(response) from None


def _close(way: Way, idle: dict[int, list[http.client.HTTPConnection]]) -> None:
    for connection in idle.pop(os.getpid(), []):
        connection.close()
    way.close()


def _text(value: object) -> object:
    return json.dumps(value) if isinstance(value, bool | dict) else value


def _not_lakana(response: http.client.HTTPResponse) -> LakanaError:
    if response.status in (413, 414, 431):
        return _error("too_large", f"the request is too large (HTTP {response.status})")
    message = f"the response (HTTP {response.status}) doesn't come from a Lakana server"
    return _error("unavailable", message, "check the URL, and any proxy on the way")
