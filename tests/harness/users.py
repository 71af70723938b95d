"""Projects that another user runs, and commands on a kernel that seems to lack a feature."""

import ctypes
import errno
import os
import platform
import shutil
import struct
import subprocess

import pytest

from harness.project import ROOT, Project

NOBODY = 65534
AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
# Runs a test a second time, with a `project` of an ordinary user's, when the suite runs as root.
as_each_user = pytest.mark.parametrize("project", ["this_user", "nobody"], indirect=True)


class NobodysProject(Project):
    """For a suite that runs as root. `home` is a folder that `install_for_nobody` has filled."""

    def __init__(self, path, env, home, shared_lock=None):
        own = {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache"), "PATH": "/usr/bin:/bin"}
        super().__init__(path, env | own | {"UV_CACHE_DIR": str(home / "uv")}, shared_lock)
        self.program = home / "bin/lakana"

    def marker(self, name):
        path = super().marker(name)
        os.chown(path.parent, NOBODY, NOBODY)
        return path

    def start(self, *args, **options):
        """Hands over the folder that holds the project, and starts the command."""
        # Unchecked, since an earlier command may be removing files just now.
        subprocess.run(["chown", "-fhR", f"{NOBODY}:{NOBODY}", self.path.parent], check=False)
        return super().start(*args, **AS_NOBODY, **options)


def install_for_nobody(home):
    """Copies the program, which may have been built where only root can look."""
    shutil.copytree(ROOT / "build/lib/lakana", home / "lib/lakana")
    (home / "bin").mkdir()
    shutil.copy(ROOT / "build/bin/lakana", home / "bin")
    os.chown(home, NOBODY, NOBODY)


def hide_landlock():
    """A `preexec_fn`: `landlock_create_ruleset` answers as on an old kernel."""
    _remove_system_call(444)


def hide_namespaces():
    """A `preexec_fn`: `unshare` fails, as in a container."""
    _remove_system_call({"x86_64": 272, "aarch64": 97}[platform.machine()])


def hide_close_range():
    """A `preexec_fn`: `close_range` is missing, as before Linux 5.9."""
    _remove_system_call(436)


def landlock_of_linux_6_1(folder):
    """Variables under which the program finds a Landlock that doesn't control truncation."""
    source = """
        #include <dlfcn.h>
        #include <errno.h>
        long syscall(long number, long a, long b, long c, long d, long e, long f) {
          if (number == 444 && a == 0) return 2;  // The version.
          if (number == 444 && *(unsigned long*)a >> 14) return errno = EINVAL, -1;
          long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
          return real(number, a, b, c, d, e, f);
        }
        """
    library = folder / "old_landlock.so"
    command = ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)
    return {"LD_PRELOAD": str(library)}


def _remove_system_call(number):
    load_number, jump_if_equal, give = 0x20, 0x15, 0x06
    fail, allow = 0x50000, 0x7FFF0000
    steps = [
        (load_number, 0, 0, 0),
        (jump_if_equal, 0, 1, number),
        (give, 0, 0, fail | errno.ENOSYS),
        (give, 0, 0, allow),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    no_new_privileges, set_seccomp, filter_mode = 38, 22, 2
    prctl, word = ctypes.CDLL(None).prctl, ctypes.c_ulong
    assert prctl(no_new_privileges, word(1), word(0), word(0), word(0)) == 0
    assert prctl(set_seccomp, word(filter_mode), program) == 0
