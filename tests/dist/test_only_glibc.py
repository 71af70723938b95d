"""The tarball, on a machine that has nothing but glibc 2.28."""

import contextlib
import re
import zipfile

import openpyxl
import pytest
import xlsxwriter
import zstandard

from harness import ROOT
from harness.bare_root import portable_toolchain
from harness.certificates import make_certificate, start_with_tls
from harness.databases import MariaDbApp
from harness.served import Served
from harness.servers import Postgres

AUTHORITIES = {
    "Debian": "etc/ssl/certs/ca-certificates.crt",
    "Red Hat": "etc/pki/tls/certs/ca-bundle.crt",
    "Fedora": "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "SUSE": "etc/ssl/ca-bundle.pem",
}


def libraries_in(unpacked):
    return sorted(file.name for file in unpacked.glob("lib/lakana/*.so*"))


def serve_with_tls(bare, **settings):
    certificate, key = make_certificate(bare.home)
    tls = {"LAKANA_SERVER__TLS_CERTIFICATE": certificate, "LAKANA_SERVER__TLS_KEY": key}
    assert Served(bare, **tls, **settings).url.startswith("https://")
    return certificate


def test_the_machine_is_bare(bare):
    assert "version 2.28" in bare.run("/lib64/libc.so.6")
    assert bare.user != 0
    assert "No such file" in bare.start_program("/bin/sh").communicate()[1]


def test_every_library_loads(bare, unpacked):
    sources = "".join(file.read_text() for file in (ROOT / "src").rglob("*.cc"))
    by_name = set(re.findall(r'"(lib[\w-]+\.so\.\d+)"', sources))
    assert {"libcurl.so.4", "libsnappy.so.1"} <= by_name <= set(libraries_in(unpacked))
    # As in the program, which finds them by name and then binds their symbols.
    together = {"LD_PRELOAD": " ".join(libraries_in(unpacked)), "LD_BIND_NOW": "1"}
    settings = [word for pair in together.items() for word in ("--setenv", *pair)]
    process = bare.start_program(*settings, bare.installed, "--version")
    assert (process.communicate()[1], process.returncode) == ("", 0)
    assert bare.run("/opt/lakana/lib/lakana/uv", "--version").startswith("uv ")


def test_a_users_library_path_replaces_nothing(bare, unpacked):
    bare.write("lakana.yaml", "repo: project\n")
    for name in libraries_in(unpacked):
        bare.write(f"../broken/{name}", "not a library")
    bare.env["LD_LIBRARY_PATH"] = str(bare.home / "broken")
    bare.env["SSL_CERT_FILE"] = str(serve_with_tls(bare))
    assert bare.rows("SELECT 42") == [(42,)]


def test_time_zones_and_encodings(bare):
    job = "repo: project\njobs: {yearly: {schedule: {cron: '0 12 1 7 *', timezone: %s}}}\n"
    bare.write("assets/a/noon.sql", "SELECT hour(timezone('Asia/Tokyo', to_timestamp(0))) AS h")
    bare.write("lakana.yaml", job % "Oslo")
    assert "did you mean `Europe/Oslo`?" in bare.lakana("run", code=None).err
    bare.write("lakana.yaml", job % "Europe/Oslo")
    bare.lakana("run")
    assert "-07-01T10:00:00" in bare.lakana("job", "list", "--output", "json").out
    assert bare.rows("FROM a.noon") == [(9,)]

    bare.write("cities.csv", "city\n東京\n".encode("shift_jis"))
    bare.lakana("load", "cities.csv", "raw.cities", "--encoding", "SHIFT_JIS")
    assert bare.rows("FROM raw.cities") == [("東京",)]


def test_workbooks_and_zstd(bare):
    bare.write("lakana.yaml", "repo: project\n")
    with xlsxwriter.Workbook(bare.path / "book.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["n", 1])
    bare.write("more.csv.zst", zstandard.compress(b"n\n2\n"))
    bare.lakana("load", "book.xlsx", "raw.t")
    bare.lakana("load", "more.csv.zst", "raw.t", "--mode", "append")
    assert bare.rows("FROM raw.t ORDER BY n") == [(1,), (2,)]
    bare.lakana("sql", "FROM raw.t ORDER BY n", "--out", "out.xlsx")
    assert list(openpyxl.load_workbook(bare.path / "out.xlsx").active.values) == [
        ("n",),
        (1,),
        (2,),
    ]


def test_a_server_on_postgresql_and_s3(bare, shared_storage, s3):
    bare.write("lakana.yaml", "repo: project\n")
    bare.write("assets/a/numbers.sql", "SELECT * FROM range(1000) t(n)")
    certificate = serve_with_tls(bare, **shared_storage, LAKANA_DATA_DIR=bare.home / "instance")
    bare.env["SSL_CERT_FILE"] = str(certificate)
    bare.lakana("run")
    assert bare.rows("SELECT sum(n)::BIGINT FROM a.numbers") == [(499500,)]
    location = bare.json("table", "get", "a.numbers")["metadata_location"]
    assert location.startswith("s3://")
    bare.env |= s3.env
    assert bare.iceberg_at(location).scan().to_arrow().num_rows == 1000


def test_a_source_reads_mariadb(bare, mariadb):
    bare.write("lakana.yaml", "repo: project\n")
    MariaDbApp(bare, mariadb).source("query: SELECT 42 AS n\n")
    bare.lakana("run")
    assert bare.rows("FROM raw.t") == [(42,)]


@pytest.mark.parametrize("layout", AUTHORITIES)
def test_https_trusts_the_machines_authorities(bare, layout, tmp_path):
    bare.write("lakana.yaml", "repo: project\n")
    certificate = serve_with_tls(bare)
    assert "no certificate authorities" in bare.lakana("whoami", code=11).err
    stranger = bare.write("../stranger.pem", make_certificate(tmp_path)[0].read_text())
    bare.write(f"../{AUTHORITIES[layout]}", stranger.read_text())
    assert "self-signed" in bare.lakana("whoami", code=11).err
    assert bare.json("whoami", env={"SSL_CERT_FILE": str(certificate)})["name"] == "admin"

    bare.write(f"../{AUTHORITIES[layout]}", certificate.read_text())
    assert bare.json("whoami")["name"] == "admin"
    assert "self-signed" in bare.lakana("whoami", env={"SSL_CERT_FILE": str(stranger)}, code=11).err


def test_postgresql_trusts_the_machines_authorities(bare, tmp_path):
    bare.write("lakana.yaml", "repo: project\n")
    with contextlib.closing(Postgres()) as postgres:
        certificate = start_with_tls(postgres)
        bare.env["LAKANA_DATABASE__URL"] = f"{postgres.new_database()}&sslrootcert=system"
        bare.env["LAKANA_STORAGE__ROOT"] = str(bare.home / "storage")
        bare.write(f"../{AUTHORITIES['SUSE']}", make_certificate(tmp_path)[0].read_text())
        assert "certificate verify failed" in bare.lakana("sql", "SELECT 1", code=11).err
        bare.write(f"../{AUTHORITIES['SUSE']}", certificate.read_text())
        assert bare.rows("SELECT 42") == [(42,)]


def test_no_file_names_a_folder_of_the_build(unpacked):
    folders = [bytes(ROOT), bytes(portable_toolchain())]
    for file in unpacked.rglob("*"):
        content = file.read_bytes() if file.is_file() else b""
        assert not any(folder + b"/" in content for folder in folders), file


def test_licences_come_along(unpacked):
    folder = unpacked / "lib/lakana/licenses"
    listed = re.findall(r"^(\S+) \S+ \S+: ", (folder / "README.txt").read_text(), re.MULTILINE)
    assert {"gnutls", "krb5", "libpq", "libstdcxx", "openssl", "snappy", "fmt"} <= set(listed)
    assert {*listed, "uv", "README"} - {"libsqlite"} == {file.stem for file in folder.iterdir()}
    assert "GNU GENERAL PUBLIC LICENSE" in (folder / "libstdcxx.txt").read_text()


def test_the_wheel_holds_the_same_files_but_for_uv(unpacked, wheel):
    with zipfile.ZipFile(wheel) as archive:
        in_wheel = {
            re.sub(r".*?\.data/(data/)?", "", name).replace("scripts/", "bin/"): archive.read(name)
            for name in archive.namelist()
            if ".data/" in name
        }
    files = {str(file.relative_to(unpacked)) for file in unpacked.rglob("*") if file.is_file()}
    assert files - set(in_wheel) == {"LICENSE", "lib/lakana/uv", "lib/lakana/licenses/uv.txt"}
    assert [name for name in in_wheel if in_wheel[name] != (unpacked / name).read_bytes()] == []
