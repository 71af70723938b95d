"""A project on a disk that fails, fills up, and loses all that wasn't synced."""

import contextlib
import errno
import functools
import os
import re
import shutil
import stat
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness.file_calls import HeldCommand
from harness.project import Project, Result

# The calls at which each fault can strike. Elsewhere it would leave what one of these leaves.
STRIKES_AT = {
    "error": {"read", "write", "remove", "sync"},
    "full disk": {"write", "sync"},
    "kill": {"write", "remove", "sync"},
    "power cut": {"sync"},
}


def read_tree(path):
    """A file's bytes, or a folder as a dictionary."""
    if not os.path.isdir(path):
        return Path(path).read_bytes()
    return {name: read_tree(f"{path}/{name}") for name in os.listdir(path)}


def write_tree(path, tree):
    if isinstance(tree, bytes):
        with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(tree)
        return
    os.mkdir(path)
    for name, below in tree.items():
        write_tree(f"{path}/{name}", below)


@dataclass
class Inode:
    pin: int  # A descriptor, so that no other file gets its number.
    synced: bytes | dict  # A file's bytes, or a folder's Inodes by name.

    def tree(self):
        if isinstance(self.synced, bytes):
            return self.synced
        return {name: inode.tree() for name, inode in self.synced.items()}


class Disk:
    """Knows what a power cut would leave of a folder, by POSIX's least promise: a file has the
    bytes of its last sync, and a folder the names of its own."""

    def __init__(self, folder):
        self.folder = folder
        self._inodes = {}
        self.sync_all()

    def sync(self, path):
        inode = self._inode(path)
        if isinstance(inode.synced, bytes):
            inode.synced = Path(path).read_bytes()
            return
        inode.synced = {}
        for name in os.listdir(path):
            with contextlib.suppress(FileNotFoundError):  # Another thread's call is under way.
                inode.synced[name] = self._inode(f"{path}/{name}")

    def sync_all(self):
        for folder, _, files in os.walk(self.folder):
            for name in [*files, "."]:
                self.sync(f"{folder}/{name}")

    def cut_power(self):
        self.replace(self._inode(self.folder).tree())

    def replace(self, tree):
        self.close()
        shutil.rmtree(self.folder)
        write_tree(self.folder, tree)
        self.sync_all()

    def close(self):
        while self._inodes:
            os.close(self._inodes.popitem()[1].pin)

    def _inode(self, path):
        pin = os.open(path, os.O_PATH)
        status = os.fstat(pin)
        if status.st_ino in self._inodes:
            os.close(pin)
        empty = {} if stat.S_ISDIR(status.st_mode) else b""
        return self._inodes.setdefault(status.st_ino, Inode(pin, empty))


class ProjectOnDisk(Project):
    """Each command's syncs go to `disk`, and `calls` has what was seen of the last one."""

    def __init__(self, project, folder=None):
        """The disk holds `folder`, or else the project. All that is there counts as synced."""
        super().__init__(project.path.resolve(), project.env)
        self.disk = Disk((folder or self.path).resolve())
        self.calls = []
        self.struck = None  # The call at which the last command's fault began.

    def lakana(self, *args, code=0, stdin="", env=None, fault=None, at=0, among=""):
        """`fault` strikes at the call number `at`, from 1, among those of its STRIKES_AT that
        match the pattern `among`."""
        self.calls, self.struck = [], None
        with contextlib.ExitStack() as stack:
            given, out, err = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(3))
            os.pwrite(given.fileno(), stdin.encode(), 0)
            start = functools.partial(
                self.start, *args, env=env, stdin=given, stdout=out, stderr=err
            )
            effects = {"write", "remove", "sync", *STRIKES_AT[fault]} if fault else {"sync"}
            with contextlib.closing(HeldCommand(start, self.disk.folder, effects)) as command:
                self._judge_calls(command, fault, at, among)
                result = Result(command.process.wait(), text_of(out), text_of(err))
        assert code in (None, result.code), f"{args} exited {result.code}:\n{result.err}"
        if self.struck and fault == "power cut":
            self.disk.cut_power()
        return result

    def _judge_calls(self, command, fault, at, among):
        count = 0
        for call in command:
            self.calls.append(call)
            is_exposed = call.effect in STRIKES_AT.get(fault, ())
            is_counted = is_exposed and bool(re.search(among, str(call)))
            count += is_counted
            if is_counted and count == at:
                self.struck = call
                if fault in ("kill", "power cut"):
                    command.process.kill()
                    return
                command.answer(errno.EIO if fault == "error" else errno.ENOSPC)
            elif is_exposed and self.struck and fault == "full disk":
                command.answer(errno.ENOSPC)
            elif call.effect == "sync":
                self.disk.sync(call.path)
                command.answer()

    def close(self):
        super().close()
        self.disk.close()


def text_of(file):
    file.seek(0)
    return file.read().decode(errors="backslashreplace")
