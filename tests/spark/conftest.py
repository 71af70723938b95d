import contextlib
import os
import shutil

import pytest

from harness import Project
from harness.python_assets import write_pyproject
from harness.spark import Cluster, Spark


@pytest.fixture(scope="session")
def spark_lock(tmp_path_factory, environment):
    """A folder with what `lakana lock` writes for a project that has Spark's client."""
    project = Project(tmp_path_factory.mktemp("spark-lock"), environment)
    project.write("lakana.yaml", "repo: project\n")
    write_pyproject(project, "pyspark-client==4.1.*")
    project.lakana("lock")
    shutil.rmtree(project.path / ".lakana", ignore_errors=True)
    return project.path


@pytest.fixture
def locked(project, spark_lock):
    shutil.copytree(spark_lock, project.path, dirs_exist_ok=True)
    return project


@pytest.fixture(scope="session")
def cluster():
    if folder := os.environ.get("TEST_SPARK_CLUSTER"):
        yield Cluster(folder)
        return
    with contextlib.closing(Spark()) as spark:
        yield spark.start()


@pytest.fixture
def on_spark(locked, cluster):
    """A project whose runs reach the cluster."""
    locked.env["LAKANA_SPARK__REMOTE"] = cluster.remote
    return locked
