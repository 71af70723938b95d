"""`Client.artifacts`."""

import builtins
import os
import shutil
import tarfile
import tempfile
from pathlib import Path
from typing import IO, Any, cast

from lakana._places import refuse_own_place
from lakana._transport import Transport
from lakana.errors import _error
from lakana.types import Artifact, ArtifactVersion

_ARTIFACTS = "/environments/{environment}/artifacts"
_ARTIFACT = _ARTIFACTS + "/{name}"


def _measure(path: Path) -> dict[str, Any]:
    """Measures the regular files at `path`, which is a file or a folder."""
    top = path if path.is_dir() else path.parent
    sizes = {
        str(file.relative_to(top)): file.stat().st_size
        for file in (path.rglob("*") if path.is_dir() and not path.is_symlink() else [path])
        if file.is_file() and not file.is_symlink()
    }
    largest = max(sizes, key=sizes.__getitem__, default="")
    return {
        "files": len(sizes),
        "bytes": sum(sizes.values()),
        "largest_file": os.fsencode(largest).decode(errors="replace"),
        "largest_bytes": sizes.get(largest, 0),
    }


def _pack(path: Path, into: IO[bytes]) -> None:
    def refuse_links(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        tar.inodes.clear()  # type: ignore[attr-defined]  # Or a second name becomes a link.
        if entry.isfile() or entry.isdir():
            return entry
        hint = "an artifact holds only regular files and folders"
        raise _error("invalid", f"`{entry.name}` is a link or a special file", hint)

    with tarfile.open(fileobj=into, mode="w") as tar:
        tar.add(path, os.path.basename(os.path.abspath(path)), filter=refuse_links)


def _unpack(archive: IO[bytes], folder: Path) -> None:
    """Extracts only regular files, only inside `folder`, and overwrites nothing."""
    archive.seek(0)
    with tarfile.open(fileobj=archive, mode="r:") as tar:
        targets = {}
        for entry in filter(tarfile.TarInfo.isfile, tar):
            _, *parts = entry.name.split("/")
            if ".." in parts:
                raise _error(
                    "invalid", f"the download holds `{entry.name}`, a path outside its folder"
                )
            target = targets[entry] = folder.joinpath(*parts)
            refuse_own_place(target)
            if os.path.lexists(target):
                message = f"{target} already exists; nothing was written"
                raise _error("conflict", message, "download into a new folder")
        for entry, target in targets.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            with open(target, "xb") as file:
                shutil.copyfileobj(cast(IO[bytes], tar.extractfile(entry)), file)


class Artifacts:
    """Versioned files and folders. Names are `namespace.name`."""

    def __init__(self, transport: Transport) -> None:
        self._call = transport.call
        self._download = transport.download

    def list(self, *, environment: str | None = None) -> builtins.list[Artifact]:
        return self._call(list[Artifact], f"GET {_ARTIFACTS}", environment=environment)

    def versions(
        self, name: str, *, environment: str | None = None
    ) -> builtins.list[ArtifactVersion]:
        """Newest first."""
        return self._call(
            list[ArtifactVersion], f"GET {_ARTIFACT}/versions", environment=environment, name=name
        )

    def upload(
        self, name: str, path: str | os.PathLike[str], *, environment: str | None = None
    ) -> ArtifactVersion:
        """Stores a file or a folder as a new version."""
        size = _measure(Path(path))
        self._call(
            object, f"POST {_ARTIFACT}/check-upload", environment=environment, name=name, **size
        )
        with tempfile.TemporaryFile() as archive:
            _pack(Path(path), archive)
            route = f"POST {_ARTIFACT}/versions"
            return self._call(ArtifactVersion, route, archive, environment=environment, name=name)

    def download(
        self,
        name: str,
        folder: str | os.PathLike[str],
        *,
        version: int | None = None,
        environment: str | None = None,
    ) -> Path:
        """Writes a version's files into `folder`, and returns the artifact's file or folder."""
        with tempfile.TemporaryFile() as archive:
            route = f"GET {_ARTIFACT}/content"
            got = self._download(
                ArtifactVersion, route, archive, environment=environment, name=name, version=version
            )
            _unpack(archive, Path(folder))
        return Path(folder, got["files"][0]["path"] if got["kind"] == "file" else "")

    def delete_version(self, name: str, version: int, *, environment: str | None = None) -> None:
        route = f"DELETE {_ARTIFACT}/versions/{{version}}"
        self._call(object, route, environment=environment, name=name, version=version)

    def drop(self, name: str, *, environment: str | None = None) -> None:
        self._call(object, f"DELETE {_ARTIFACT}", environment=environment, name=name)
