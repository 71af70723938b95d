"""Builds a wheel and a tarball that need nothing but glibc, into dist/.

Usage, from the checkout's root: dist.py
docs/contributing/development.md explains the steps.
"""

import base64
import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

OLDEST_GLIBC = (2, 28)
GLIBC_FILE = re.compile(r"(ld-linux-[\w-]+|libc|libdl|libm|libpthread|libresolv|librt)\.so\.\d+")
# The packages that are compiled into the program, or copied as data.
BUILT_IN = {"cli11", "fmt", "libabseil-static", "nlohmann_json", "tomlplusplus", "tzdata", "yaml"}
# conda's libraries look for their configuration and their plug-ins in the folder that they were
# installed in. On a user's machine, that may be a stranger's. Only root could make this one.
NOWHERE = b"/nonexistent"
LIBRARY_FOLDERS = ["lib", "lib/mariadb", "lib/mariadb/plugin"]
# MariaDB's client library loads these to log in. MySQL 8 needs the first by default.
PLUG_INS = ["caching_sha2_password.so", "sha256_password.so", "client_ed25519.so"]
XTERM = "terminfo/78/xterm"  # For the SQL shell. src/cli/shell/line_editor.cc says why.

ROOT = Path.cwd()
VERSION = Path("VERSION").read_text().strip()
MACHINE = platform.machine()


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, env=os.environ | {"LC_ALL": "C"}).strip()


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    build: str
    licence: str
    files: list[str]
    unpacked: Path


class Conda:
    """The folder that holds the compiler and the libraries."""

    def __init__(self) -> None:
        self.folder = Path(output("scripts/fetch-portable.sh"))
        self.packages: dict[str, Package] = {}
        for file in sorted(self.folder.glob("conda-meta/*.json")):
            record = json.loads(file.read_text())
            facts = (record[key] for key in ("name", "version", "build", "license", "files"))
            name, version, build, licence, files = facts
            unpacked = Path(record["extracted_package_dir"])
            self.packages[name] = Package(name, version, build, licence, files, unpacked)

    def run(self, tool: str, *arguments: str | Path) -> str:
        [program] = [*self.folder.glob(f"bin/{tool}"), *self.folder.glob(f"bin/*-gnu-{tool}")]
        return output(program, *arguments)

    def needed_by(self, file: Path) -> list[str]:
        names = self.run("patchelf", "--print-needed", file).split()
        return [name for name in names if not GLIBC_FILE.fullmatch(name)]

    def library(self, name: str) -> Path:
        """conda's name may be longer, as libbz2.so.1.0 is for libbz2.so.1."""
        places = [f"{folder}/{name}{end}" for folder in LIBRARY_FOLDERS for end in ("", ".*")]
        found = sorted(file for place in places for file in self.folder.glob(place))
        if not found:
            sys.exit(f"No package in cmake/portable/packages.txt has {name}.")
        return found[0].resolve()

    def owner_of(self, library: str) -> str:
        file = str(self.library(library).relative_to(self.folder.resolve()))
        [owner] = [name for name, package in self.packages.items() if file in package.files]
        return owner

    def licences_of(self, name: str) -> list[Path]:
        if name == "libsqlite":
            return []  # It is in the public domain.
        if name in ("libgcc", "libstdcxx"):  # These hold only their exception to the GPL.
            binutils = self.folder.glob("conda-meta/binutils_impl_*.json")
            texts = self.licences_of(next(binutils).name.rsplit("-", 2)[0])
            [gpl] = [text for text in texts if text.name == "COPYING3"]
            return [gpl, self.folder / "share/licenses/libstdc++/RUNTIME.LIBRARY.EXCEPTION"]
        files = files_under(self.packages[name].unpacked / "info/licenses")
        if not files:
            sys.exit(f"The package {name} has no licence file.")
        return files


def files_under(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def binaries_under(folder: Path) -> list[Path]:
    return [file for file in files_under(folder) if file.read_bytes().startswith(b"\x7fELF")]


def build_plain_wheel(conda: Conda, uv: str, work: Path) -> Path:
    """Compiles the program, and returns the folder of its unpacked wheel."""
    settings = ["-Cbuild-dir=build/portable", f"-Ccmake.define.LAKANA_PORTABLE={conda.folder}"]
    build = ROOT / "build/portable"
    if build.exists() and str(conda.folder) not in (build / "CMakeCache.txt").read_text():
        shutil.rmtree(build)  # CMake can't change its compiler.
    subprocess.run([uv, "build", "--wheel", "--out-dir", work, *settings], check=True)
    with zipfile.ZipFile(next(work.glob("*.whl"))) as wheel:
        for member in wheel.infolist():
            is_program = member.external_attr >> 16 & 0o100
            Path(wheel.extract(member, work / "wheel")).chmod(0o755 if is_program else 0o644)
    return work / "wheel"


def bundle_libraries(conda: Conda, program: Path, own: Path) -> set[str]:
    """Copies every library that may be loaded into `own`, and returns their packages."""
    wanted = [name for file in (program, *binaries_under(own)) for name in conda.needed_by(file)]
    for source in (ROOT / "src").rglob("*.cc"):  # Those that are loaded by name, on first use.
        wanted += re.findall(r'"(lib[\w-]+\.so\.\d+)"', source.read_text())
    wanted += PLUG_INS
    packages = set()
    while wanted:
        library = own / wanted.pop()
        if library.exists():
            continue
        shutil.copyfile(conda.library(library.name), library)
        conda.run("strip", "--strip-unneeded", library)
        set_search_path(conda, library, "$ORIGIN")
        forget_folder(conda.folder, library)
        packages.add(conda.owner_of(library.name))
        wanted += conda.needed_by(library)
    set_search_path(conda, program, "$ORIGIN/../lib/lakana")
    # Python loads this one, and must go on finding its own libraries.
    conda.run("patchelf", "--remove-rpath", own / "libsupervisor.so")
    forget_folder(conda.folder, own / "libsupervisor.so")
    return packages


def set_search_path(conda: Conda, file: Path, folder: str) -> None:
    # Unlike RUNPATH, RPATH comes before a user's LD_LIBRARY_PATH. No child process inherits it.
    conda.run("patchelf", "--force-rpath", "--set-rpath", folder, file)


def forget_folder(folder: Path, file: Path) -> None:
    """Replaces the folder in the file's C strings, which keep their size."""
    old = os.fsencode(folder)

    def replace(string: re.Match[bytes]) -> bytes:
        return string[0].replace(old, NOWHERE).ljust(len(string[0]), b"\0")

    file.write_bytes(re.sub(re.escape(old) + rb"[^\0]*", replace, file.read_bytes()))


def add_licences(conda: Conda, names: set[str], folder: Path) -> None:
    lines = [
        "Lakana includes these builds from conda-forge, whose recipes name each one's source.",
        "Its shared libraries are separate files, which you may replace with your own builds.",
        "DuckDB's licence is in ../LICENSE.duckdb, and the web page's are in ../web/LICENSES.txt.",
        "",
    ]
    for package in (conda.packages[name] for name in sorted(names)):
        lines.append(f"{package.name} {package.version} {package.build}: {package.licence}")
        write_licence(conda.licences_of(package.name), folder / f"{package.name}.txt")
    (folder / "README.txt").write_text("\n".join(lines) + "\n")


def write_licence(texts: list[Path], target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    if texts:
        target.write_bytes(b"\n--------\n\n".join(text.read_bytes() for text in texts))


def check_portable(conda: Conda, folder: Path, own: Path) -> None:
    for file in binaries_under(folder):
        for name in conda.needed_by(file):
            if not (own / name).exists():
                sys.exit(f"{file.name} needs {name}, which isn't bundled.")
        versions = conda.run("readelf", "--version-info", "--wide", file).partition(" needs ")[2]
        for version in re.findall(r"Name: GLIBC_(\S+)", versions):
            if not version[0].isdigit() or tuple(map(int, version.split(".")[:2])) > OLDEST_GLIBC:
                sys.exit(f"{file.name} needs GLIBC_{version}.")
    for file in files_under(folder):
        if os.fsencode(conda.folder) in file.read_bytes():
            sys.exit(f"{file.name} names the folder {conda.folder}.")


def pack_wheel(folder: Path, dist: Path) -> Path:
    tag = f"py3-none-manylinux_{OLDEST_GLIBC[0]}_{OLDEST_GLIBC[1]}_{MACHINE}"
    [info] = folder.glob("*.dist-info")
    (info / "WHEEL").write_text(re.sub(r"Tag: .*", f"Tag: {tag}", (info / "WHEEL").read_text()))
    (info / "RECORD").unlink()
    target = dist / f"{info.name.removesuffix('.dist-info')}-{tag}.whl"
    record = ""
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as wheel:
        for file in sorted(files_under(folder), key=lambda file: info in file.parents):
            name, content = file.relative_to(folder), file.read_bytes()
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
            record += f"{name},sha256={digest.decode()},{len(content)}\n"
            wheel.write(file, name)
        wheel.writestr(f"{info.name}/RECORD", f"{record}{info.name}/RECORD,,\n")
    return target


def add_uv(conda: Conda, uv: str, own: Path, work: Path) -> None:
    """The wheel depends on uv's package. The tarball holds its program."""
    version = output(uv, "--version").split()[1]
    output(uv, "pip", "install", "--quiet", "--target", work / "uv", f"uv=={version}")
    shutil.copy(work / "uv/bin/uv", own)
    set_search_path(conda, own / "uv", "$ORIGIN")
    [texts] = work.glob("uv/uv-*.dist-info/licenses")
    write_licence(files_under(texts), own / "licenses/uv.txt")


def pack_tarball(folder: Path, dist: Path) -> Path:
    def as_roots(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = 0
        member.uname = member.gname = "root"
        member.mode = 0o755 if member.mode & 0o100 else 0o644
        return member

    target = dist / f"{folder.name}.tar.gz"
    with tarfile.open(target, "w:gz", compresslevel=6) as tarball:
        tarball.add(folder, folder.name, filter=as_roots)
    return target


def main(work: Path) -> None:
    conda, uv = Conda(), output("scripts/fetch-uv.sh")
    wheel = build_plain_wheel(conda, uv, work)
    [data] = wheel.glob("*.data")
    own = data / "data/lib/lakana"
    packages = bundle_libraries(conda, data / "scripts/lakana", own)
    shutil.copytree(conda.folder / "share/zoneinfo", own / "zoneinfo")
    (own / XTERM).parent.mkdir(parents=True)
    shutil.copyfile(conda.folder / "share" / XTERM, own / XTERM)
    add_licences(conda, packages | BUILT_IN, own / "licenses")

    tree = work / f"lakana-{VERSION}-linux-{MACHINE}"
    shutil.copytree(data / "data", tree)
    shutil.copytree(data / "scripts", tree / "bin")
    shutil.copy("LICENSE", tree)
    add_uv(conda, uv, tree / "lib/lakana", work)
    check_portable(conda, tree, tree / "lib/lakana")

    dist = ROOT / "dist"
    dist.mkdir(exist_ok=True)
    for old in dist.glob(f"lakana-*{MACHINE}.*"):
        old.unlink()
    for file in (pack_wheel(wheel, dist), pack_tarball(tree, dist)):
        print(f"{file.relative_to(ROOT)}: {file.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        main(Path(work))
