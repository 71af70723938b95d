import contextlib
import fcntl
import functools
import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

from harness import ROOT, Project
from harness.servers import S3, MariaDb, Postgres
from harness.users import NobodysProject, install_for_nobody

# No client may look for cloud credentials or report home, in this process or below it.
os.environ.update(AWS_EC2_METADATA_DISABLED="true", NO_GCE_CHECK="true", DO_NOT_TRACK="1")

# Under `nohup` or in a background job, children would inherit ignored signals. A handler that does
# nothing protects this process just as well, and a new program starts with the default.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def pytest_addoption(parser):
    parser.addoption("--update", action="store_true", help="rewrite the cases' expected output")
    parser.addoption(
        "--faults",
        choices=["sample", "distinct", "all"],
        default="sample",
        help="the calls at which faults strike: see tests/faults/README.md",
    )
    parser.addoption("--soak-faults", type=int, default=20, help="the soak's number of faults")
    parser.addoption("--soak-seed", type=int, default=1, help="what chooses the soak's faults")
    parser.addoption(
        "--refreshes", type=int, default=1000, help="how many refreshes the property test makes"
    )
    parser.addoption("--refresh-seed", type=int, default=0, help="its first history")


@pytest.fixture(scope="session")
def session_folder(tmp_path_factory):
    """A folder that all of this session's workers see."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session")
def environment(session_folder):
    """The developer's environment, less whatever would steer Lakana."""
    steering = ("LAKANA_", "AWS_", "POLARS_", "PYTHONPATH", "VIRTUAL_ENV", "NO_COLOR", "COLUMNS")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(steering)}
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return kept | {
        "XDG_CACHE_HOME": str(session_folder / "cache"),
        "XDG_CONFIG_HOME": str(session_folder / "config"),
        "XDG_STATE_HOME": str(session_folder / "state"),
        "AWS_CONFIG_FILE": str(session_folder / "no-aws-config"),
        "AWS_SHARED_CREDENTIALS_FILE": str(session_folder / "no-aws-credentials"),
        "AWS_EC2_METADATA_DISABLED": "true",
        "UV_CACHE_DIR": os.environ.get("UV_CACHE_DIR", str(cache / "uv")),
    }


@pytest.fixture(scope="session")
def shared_lock(session_folder, environment):
    """Returns a function that runs `lakana lock` once a session, and gives the files' folder."""

    @functools.cache
    def locked():
        folder = session_folder / "locked"
        with open(session_folder / "locked.flock", "w") as guard:
            fcntl.flock(guard, fcntl.LOCK_EX)
            if not folder.exists():
                project = Project(session_folder / "project", environment)
                config = project.write("lakana.yaml", "repo: project\n")
                project.lakana("lock")
                config.unlink()
                shutil.rmtree(project.path / ".lakana", ignore_errors=True)
                project.path.rename(folder)
        return folder

    return locked


@pytest.fixture
def project_at(environment, shared_lock):
    """Returns a function that gives a Project in any folder, and writes nothing in it."""
    projects = []
    # Each test has a list of instances of its own, since a task's sandbox goes through all of it.
    env = environment | {"XDG_STATE_HOME": f"{environment['XDG_STATE_HOME']}/{uuid.uuid4()}"}

    def make(path):
        projects.append(Project(path, env, shared_lock))
        return projects[-1]

    yield make
    for project in projects:
        project.close()


@pytest.fixture(scope="session")
def nobodys_home():
    if os.geteuid() != 0:
        pytest.skip("only root can be another user; the other case ran as an ordinary one")
    with tempfile.TemporaryDirectory() as folder:
        install_for_nobody(Path(folder))
        yield Path(folder)


@pytest.fixture
def nobodys_project(nobodys_home, environment, shared_lock):
    with tempfile.TemporaryDirectory() as folder:
        env = environment | {"XDG_CONFIG_HOME": f"{folder}/config"}
        project = NobodysProject(Path(folder) / "project", env, nobodys_home, shared_lock)
        yield project
        project.close()


@pytest.fixture
def project(request, project_at, tmp_path):
    """A project named `project`, with nothing in it but `lakana.yaml`."""
    if getattr(request, "param", None) == "nobody":
        project = request.getfixturevalue("nobodys_project")
    else:
        project = project_at(tmp_path / "project")
    project.write("lakana.yaml", "repo: project\n")
    return project


@pytest.fixture(scope="session")
def nycflights13():
    """The folder of weather.csv, airports.csv, planes.csv and airlines.csv."""
    return Path(subprocess.check_output(ROOT / "scripts/fetch-nycflights13.sh", text=True).strip())


@pytest.fixture(scope="session")
def postgres():
    with contextlib.closing(Postgres()) as server:
        server.start()
        yield server


@pytest.fixture(scope="session")
def mariadb():
    with contextlib.closing(MariaDb()) as server:
        server.start()
        yield server


@pytest.fixture(scope="session")
def weed():
    """SeaweedFS's program."""
    fetched = subprocess.run([ROOT / "scripts/fetch-seaweedfs.sh"], capture_output=True, text=True)
    if fetched.returncode == 3 and not os.environ.get("CI"):
        pytest.skip(fetched.stderr)
    assert fetched.returncode == 0, fetched.stderr
    return fetched.stdout.strip()


@pytest.fixture(scope="session")
def s3(weed):
    with contextlib.closing(S3(weed)) as server:
        server.start()
        yield server


@pytest.fixture
def shared_storage(postgres, s3):
    """The settings of a new instance on PostgreSQL and S3."""
    storage = {"LAKANA_STORAGE__ROOT": s3.new_root()} | s3.env
    return {"LAKANA_DATABASE__URL": postgres.new_database()} | storage
