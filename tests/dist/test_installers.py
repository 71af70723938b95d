"""Each way to install what `make dist` builds runs the sample, with Python as the only addition."""

import os
import re
import shutil
import ssl
from pathlib import Path

import pytest

from harness import ROOT
from harness.served import LocalPage

VERSION = (ROOT / "VERSION").read_text().strip()
# It follows another Python asset, so it is forked from a template, which loads the supervisor.
SURROUNDINGS = """\
import os
import polars as pl
from lakana import asset

@asset(inputs={"ranking": "gold.station_ranking"})
def surroundings(ranking):
    with open("/proc/self/maps") as maps:
        files = {line.split()[-1] for line in maps}
    return pl.DataFrame({"name": [*files, *os.environ]})
"""


def add_python(bare, python):
    """Adds Python, a shell, and this machine's way to the package index."""
    bare.shown |= {str(python): python, "/bin/sh": python / "bin/bash"}
    # Not its whole bin/, where Lakana would find a uv that it didn't bring.
    (bare.home / "bin").mkdir()
    (bare.home / "bin/python3").symlink_to(python / "bin/python3")
    for name in ("hosts", "resolv.conf"):
        shutil.copyfile(f"/etc/{name}", bare.home / "etc" / name)
    authorities = shutil.copyfile(ssl.get_default_verify_paths().cafile, bare.home / "index.pem")
    bare.env |= {k: v for k, v in os.environ.items() if re.search("(?i)_proxy$|_INDEX", k)}
    bare.env |= {"PATH": f"{bare.home}/bin", "PIP_CERT": str(authorities)}
    bare.env |= {"SSL_CERT_FILE": str(authorities)}


def install_wheel(bare, installer, python, wheel):
    del bare.shown["/opt/lakana"]
    bare.shown[str(wheel)] = wheel
    # The package `uv` counts on this library, as manylinux allows.
    bare.shown["/usr/lib64"] = shutil.copytree(bare.shown["/usr"] / "lib64", bare.home / "lib64")
    shutil.copy(python / "lib/libgcc_s.so.1", bare.home / "lib64")
    if installer == "pip":
        bare.run(python / "bin/python3", "-m", "venv", bare.home / "venv")
        bare.run(bare.home / "venv/bin/pip", "install", wheel)
        version = "import lakana; print(lakana.__version__)"
        assert bare.run(bare.home / "venv/bin/python", "-c", version).strip() == VERSION
        return bare.home / "venv/bin/lakana"
    program, *words = installer.split()
    bare.run(python / "bin" / program, *words, "install", wheel)
    return bare.home / ".local/bin/lakana"


@pytest.mark.parametrize("installer", ["tar", "uv tool", "pipx", "pip"])
def test_the_sample_and_the_page(installer, bare, python, wheel):
    add_python(bare, python)
    if installer != "tar":
        bare.installed = install_wheel(bare, installer, python, wheel)
    assert bare.lakana("--version").out.split()[-1] == VERSION
    bare.lakana("init")
    bare.write("assets/a/surroundings.py", SURROUNDINGS)
    bare.lakana("run", env={"LAKANA_RUN__SANDBOX": "required"})
    assert bare.rows("SELECT count(*) FROM gold.station_ranking") == [(3,)]

    # A task gets none of our libraries, and no variable that would lead it to them.
    seen = [name for (name,) in bare.rows("FROM a.surroundings")]
    assert {Path(name).name for name in seen if "lib/lakana/" in name} == {"libsupervisor.so"}
    assert "PATH" in seen
    assert not [name for name in seen if re.match("LD_|OPENSSL|GCONV|KRB5|TZDIR", name)]

    page = LocalPage(bare)
    (script,) = re.findall(r'src="\.(/assets/[^"]+\.js)"', page.request("GET", "/").body.decode())
    assert page.request("GET", script).status == 200
