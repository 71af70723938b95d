"""TLS for servers on loopback."""

import shutil
import subprocess


def make_certificate(folder):
    """Writes a self-signed certificate for 127.0.0.1. Returns its file and its key's."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*make.split(), *names], check=True, capture_output=True)
    return certificate, key


def start_with_tls(postgres):
    """Starts a new harness.servers.Postgres that also speaks TLS. Returns its certificate."""
    certificate, key = make_certificate(postgres.folder)
    if postgres.user:
        shutil.chown(key, postgres.user)
    with open(postgres.folder / "data/postgresql.conf", "a") as settings:
        settings.write(f"ssl = on\nssl_cert_file = '{certificate}'\nssl_key_file = '{key}'\n")
    postgres.start()
    return certificate
