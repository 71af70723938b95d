"""A root folder that holds glibc 2.28 and nothing else, entered by a user who isn't root."""

import os
import shutil
import subprocess
from pathlib import Path

from harness.project import ROOT, Project
from harness.users import AS_NOBODY, NOBODY


def portable_toolchain():
    return Path(subprocess.check_output(ROOT / "scripts/fetch-portable.sh", text=True).strip())


def copy_glibc(folder):
    [sysroot] = portable_toolchain().glob("*-conda-linux-gnu/sysroot")
    shutil.copytree(sysroot / "lib64", folder / "lib64", symlinks=True)
    shutil.copytree(sysroot / "usr/lib64/gconv", folder / "usr/lib64/gconv")
    (folder / "lib").symlink_to("lib64")
    return folder


class BareProject(Project):
    """Commands see `glibc`, the folders in `shown`, and `home`, in which they may write."""

    def __init__(self, glibc, home):
        super().__init__(home / "project", {"HOME": str(home), "PATH": "/bin"})
        self.env["AWS_EC2_METADATA_DISABLED"] = "true"
        self.home = home
        self.shown = {f"/{name}": glibc / name for name in ("lib", "lib64", "usr")}
        self.shown["/etc"] = home / "etc"
        self.program = shutil.which("bwrap")
        self.installed = None  # The `lakana` that is tested.
        self.user = NOBODY if os.geteuid() == 0 else os.geteuid()
        self.write("../etc/passwd", f"user:x:{self.user}:{self.user}::{home}:\n")

    def start(self, *args, **options):
        return self.start_program(self.installed, *args, **options)

    def start_program(self, *command, **options):
        mounts = ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
        mounts += ["--bind", self.home, self.home]
        for inside, outside in self.shown.items():
            mounts += ["--ro-bind", outside, inside]
        if os.geteuid() == 0:
            # Unchecked, since a server may be removing files just now.
            subprocess.run(["chown", "-fhR", f"{NOBODY}:{NOBODY}", self.home], check=False)
            options |= AS_NOBODY
        return super().start("--die-with-parent", "--unshare-user", *mounts, *command, **options)

    def run(self, *command):
        """The output of any program, which must succeed."""
        process = self.start_program(*command)
        out, err = process.communicate()
        assert process.returncode == 0, out + err
        return out
