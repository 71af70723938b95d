"""Projects that another user runs, and commands on a kernel that seems to lack Landlock."""

import ctypes
import errno
import os
import shutil
import struct
import subprocess

from harness.project import ROOT, Project

NOBODY = 65534


class NobodysProject(Project):
    """For a suite that runs as root. `home` is a folder that `install_for_nobody` has filled."""

    def __init__(self, path, env, home):
        own = {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache"), "PATH": "/usr/bin:/bin"}
        super().__init__(path, env | own)
        self.program = home / "bin/lakana"

    def start(self, *args, **options):
        """Hands over the folder that holds the project, and starts the command."""
        subprocess.run(["chown", "-hR", f"{NOBODY}:{NOBODY}", self.path.parent], check=True)
        return super().start(*args, user=NOBODY, group=NOBODY, extra_groups=[], **options)


def install_for_nobody(home):
    """Copies the program, which may have been built where only root can look."""
    shutil.copytree(ROOT / "build/lib/lakana", home / "lib/lakana")
    (home / "bin").mkdir()
    shutil.copy(ROOT / "build/bin/lakana", home / "bin")
    os.chown(home, NOBODY, NOBODY)


def hide_landlock():
    """A `preexec_fn`: a seccomp filter answers `landlock_create_ruleset` as an old kernel does."""
    load_number, jump_if_equal, give, create_ruleset = 0x20, 0x15, 0x06, 444
    fail, allow = 0x50000, 0x7FFF0000
    steps = [
        (load_number, 0, 0, 0),
        (jump_if_equal, 0, 1, create_ruleset),
        (give, 0, 0, fail | errno.ENOSYS),
        (give, 0, 0, allow),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    no_new_privileges, set_seccomp, filter_mode = 38, 22, 2
    prctl, word = ctypes.CDLL(None).prctl, ctypes.c_ulong
    assert prctl(no_new_privileges, word(1), word(0), word(0), word(0)) == 0
    assert prctl(set_seccomp, word(filter_mode), program) == 0
