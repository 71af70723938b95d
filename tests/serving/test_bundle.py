"""The Compose bundle, and the manual's commands for it. No container runs here."""

import contextlib
import re
import shutil
import stat
import urllib.error
import urllib.request
from pathlib import Path

import psycopg
import pytest

from harness import Project
from harness.bundle import Bundle, compose_config
from harness.live import python_asset, wait_for
from harness.manual import page_named


def commands_under(heading: str) -> list[str]:
    section = page_named("backup").read_text().split(f"\n## {heading}\n")[1]
    return section.split("```sh\n")[1].split("```")[0].splitlines()


def secrets_in(folder: Path) -> list[str]:
    return re.findall(r"^BUNDLE_\w+=(.*)$", (folder / ".env").read_text(), re.MULTILINE)


def test_secrets_are_fresh_private_and_never_replaced(project: Project) -> None:
    first, second = project.path / "a $b", project.path / "other"
    said = project.lakana("bundle", "init", first)
    project.lakana("bundle", "init", second)
    secrets = secrets_in(first)
    assert len({*secrets, *secrets_in(second)}) == 8
    assert stat.S_IMODE((first / ".env").stat().st_mode) == 0o600
    public = said.out + said.err + (first / "compose.yaml").read_text()
    assert not any(secret in public for secret in secrets)

    (first / "compose.yaml").write_text("edited")
    project.lakana("bundle", "init", first, code=7)
    assert (first / "compose.yaml").read_text() == "edited"
    assert project.json("bundle", "init", first, "--force")["files"] == ["compose.yaml"]
    assert secrets_in(first) == secrets
    assert (first / ".gitignore").read_text() == ".env\nbackup/\n"

    project.write(".env", "MINE=1\n")
    assert "isn't a bundle's" in project.lakana("bundle", "init", "--force", code=7).err
    assert (project.path / ".env").read_text() == "MINE=1\n"


def test_compose_takes_the_file(project: Project) -> None:
    project.lakana("bundle", "init")
    services = compose_config(project.path, project.env)["services"]
    assert all(service["mem_limit"] for service in services.values())
    assert [name for name in services if "ports" in services[name]] == ["server"]
    assert (Path(services["s3"]["build"]["context"]) / "Dockerfile").exists()
    for service in services.values():
        assert re.fullmatch(r"(\w+/)?\w+:[\w.-]+", service["image"])


def test_the_bundle_runs_a_project_and_comes_back_from_a_backup(
    project: Project, tmp_path: Path, weed: str
) -> None:
    old, new = tmp_path / "old", tmp_path / "new"
    project.lakana("bundle", "init", old)
    environment = dict(project.env)
    project.write(
        "lakana.yaml",
        "repo: project\njobs:\n  nightly:\n    select: [gold.total]\n    upstream: true\n"
        "    schedule: {cron: '0 3 29 2 *'}\n"
        "    export: {to: 's3://lakana/exports/{environment}/gold', format: csv}\n",
    )
    project.write("assets/silver/rows.sql", "SELECT range AS n FROM range(1000)")
    project.write("assets/gold/total.sql", "SELECT sum(n) AS n FROM silver.rows")
    check = ["import lakana", "assert lakana.secret('key') == 'kept'"]
    python_asset(project, "gold.keyed", check, "secrets=['key']")

    with contextlib.closing(Bundle(old, environment, weed)) as bundle:
        bundle.up()
        token = bundle.play("docker compose exec -T server cat instance/admin-token")
        project.env |= {"LAKANA_URL": bundle.url, "LAKANA_TOKEN": token.strip()}
        wait_for(lambda: len(project.json("worker", "list")) == 2)
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(f"http://127.0.0.1:{bundle.ports['8333']}/lakana")
        project.lakana("secret", "create", "key", stdin="kept")
        project.lakana("deploy")
        project.lakana("job", "run", "nightly")
        address = f"postgresql://lakana@127.0.0.1:{bundle.ports['5433']}/dev"
        with psycopg.connect(address, password=token.strip()) as db:
            assert db.execute("SELECT n FROM gold.total").fetchall() == [(499500,)]
        project.lakana("artifact", "upload", "gold.model", project.write("../model.bin", "weights"))

        # Between the dump and the copy, the table is replaced, and the collector comes by.
        for line in commands_under("Back up a team instance"):
            bundle.play(line)
            if "pg_dump" in line:
                project.lakana("sql", "SELECT 0 AS n", "--into", "silver.rows", "--mode", "replace")
                for _ in range(2):
                    project.lakana("table", "maintain", "--keep-days", 0, "--keep-last", 1)
                assert len(project.json("table", "history", "silver.rows")) == 1
        for name in ["server", "worker-1", "worker-2"]:
            assert "unknown" not in (bundle.volumes / f"{name}.log").read_text()

    shutil.copytree(old, new)
    with contextlib.closing(Bundle(new, environment, weed)) as bundle:
        for line in commands_under("Restore a team instance"):
            bundle.play(line)
        project.env["LAKANA_URL"] = bundle.url
        assert project.rows("SELECT count(*), sum(n) FROM silver.rows") == [(1000, 499500)]
        project.lakana("artifact", "download", "gold.model", tmp_path / "back")
        assert (tmp_path / "back/model.bin").read_text() == "weights"
        exported = (
            "docker compose exec -T s3 rclone cat store:lakana/exports/dev/gold/gold/total.csv"
        )
        assert bundle.play(exported).split() == ["n", "499500"]
        assert project.json("job", "show", "nightly")["last_run"]["state"] == "succeeded"
        project.lakana("run", "--no-deploy")
        assert project.rows("FROM gold.keyed") == [(1,)]
