import contextlib
import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import ROOT
from harness.bare_root import BareProject, copy_glibc


@contextlib.contextmanager
def open_folder():
    """A folder that every user may enter, unlike pytest's."""
    with tempfile.TemporaryDirectory(prefix="lakana-test-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture(scope="session")
def shelf():
    with open_folder() as folder:
        yield folder


@pytest.fixture(scope="session")
def glibc(shelf):
    return copy_glibc(shelf / "glibc")


@pytest.fixture(scope="session")
def wheel(shelf):
    [built] = ROOT.glob(f"dist/lakana-*-py3-none-manylinux_2_28_{platform.machine()}.whl")
    return Path(shutil.copy(built, shelf))


@pytest.fixture(scope="session")
def unpacked(shelf):
    """The tarball, unpacked by the Dockerfile's own command."""
    lines = (ROOT / "Dockerfile").read_text().splitlines()
    [command] = [line.removeprefix("RUN ") for line in lines if "tar --extract" in line]
    folder = shelf / "lakana"
    subprocess.run(command.replace("/opt/lakana", str(folder)), shell=True, cwd=ROOT, check=True)
    return folder


@pytest.fixture(scope="session")
def python(shelf):
    """A folder with the oldest Python that we support, and its installers."""
    folder = shelf / "python"
    create = "micromamba create --yes --quiet --override-channels --channel conda-forge --prefix"
    packages = ["python=3.10", "pip", "pipx", "uv", "bash"]
    environment = os.environ | {"CONDA_OVERRIDE_GLIBC": "2.28"}
    subprocess.run([*create.split(), folder, *packages], env=environment, check=True)
    return folder


@pytest.fixture
def bare(glibc, unpacked):
    """A project on a machine that has only glibc and the tarball."""
    with open_folder() as home, contextlib.closing(BareProject(glibc, home)) as project:
        project.shown["/opt/lakana"] = unpacked
        project.installed = "/opt/lakana/bin/lakana"
        yield project
