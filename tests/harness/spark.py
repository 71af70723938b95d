"""A standalone Spark cluster on loopback: a master, a worker, two executors and Spark Connect.

`python -m harness.spark` keeps one up, for sessions that name its folder in TEST_SPARK_CLUSTER.
"""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

from harness.project import ROOT
from harness.python_assets import wait_until
from harness.servers import S3, Server, free_ports

# Short jobs end before an optimizing compiler or a parallel collector pays off.
FOR_SHORT_JOBS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
EXECUTORS = 2


class Cluster:
    """What tests may ask of a running cluster."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.remote = (self.folder / "remote").read_text()

    def history(self):
        """The event log, which is all that Spark's own pages could show."""
        return "".join(path.read_text() for path in (self.folder / "events").glob("app-*"))

    def events(self, kind):
        start = f'{{"Event":"SparkListener{kind}"'
        whole_lines = self.history().split("\n")[:-1]
        return [json.loads(line) for line in whole_lines if line.startswith(start)]

    def jobs(self, asset):
        """The result of each of the asset's jobs by its id; None while it runs."""
        results = {end["Job ID"]: end["Job Result"]["Result"] for end in self.events("JobEnd")}
        return {
            start["Job ID"]: results.get(start["Job ID"])
            for start in self.events("JobStart")
            if f"lakana:{asset}" in start["Properties"].get("spark.job.tags", "")
        }

    def is_idle(self):
        """Whether every task has ended. The event log hears of a killed one only later."""
        log = (self.folder / "log").read_text(errors="replace")
        ended = re.findall(r"Removed TaskSet ([\d.]+)", log)  # Spark may say so twice.
        return set(re.findall(r"Adding task set ([\d.]+)", log)) <= set(ended)

    def logs(self):
        files = [self.folder / "log", *self.folder.glob("work/*/*/std*")]
        return "".join(path.read_text(errors="replace") for path in files)


class Spark(Server):
    def __init__(self, for_speed=False):
        super().__init__()
        self.java_options = "" if for_speed else FOR_SHORT_JOBS
        self.executor_memory = "4g" if for_speed else "600m"
        fetched = subprocess.check_output(ROOT / "scripts/fetch-spark.sh", text=True)
        self.home = Path(fetched.strip())
        self.processes = []

    def start(self):
        """Returns the Cluster, once both executors have joined."""
        master, master_page, worker_page, connect = free_ports(4)
        url = f"spark://127.0.0.1:{master}"
        settings = {
            "spark.master": url,
            "spark.master.rest.enabled": "false",
            "spark.ui.enabled": "false",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.extraJavaOptions": self.java_options,
            "spark.executor.memory": self.executor_memory,
            "spark.executor.cores": 1,
            "spark.executor.extraJavaOptions": self.java_options,
            "spark.scheduler.minRegisteredResourcesRatio": 1,
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
            "spark.cores.max": EXECUTORS,
            "spark.task.maxFailures": 1,
            "spark.network.timeout": "600s",
            "spark.worker.timeout": 600,
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.connect.grpc.binding.port": connect,
            # So that a dead client's job stops within seconds, not minutes.
            "spark.connect.execute.reattachable.senderMaxStreamDuration": "5s",
            "spark.connect.execute.manager.detachedTimeout": "15s",
            "spark.connect.execute.manager.maintenanceInterval": "1s",
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": self.folder / "events",
            "spark.eventLog.compress": "false",
            "spark.eventLog.rolling.enabled": "false",
            "spark.sql.shuffle.partitions": EXECUTORS,
            "spark.sql.catalogImplementation": "in-memory",
            "spark.sql.extensions": (
                "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"
            ),
            "spark.sql.session.timeZone": "Asia/Kolkata",  # An asset must not depend on it.
            "spark.sql.catalog.lakana.s3.access-key-id": S3.key_id,
            "spark.sql.catalog.lakana.s3.secret-access-key": S3.secret,
        }
        (self.folder / "events").mkdir()
        lines = (f"{name} {value}\n" for name, value in settings.items())
        (self.folder / "spark-defaults.conf").write_text("".join(lines))
        self._launch(
            master,
            "spark-class org.apache.spark.deploy.master.Master --host 127.0.0.1 "
            f"--port {master} --webui-port {master_page}",
        )
        self._launch(
            worker_page,
            "spark-class org.apache.spark.deploy.worker.Worker --host 127.0.0.1 "
            f"--webui-port {worker_page} --cores {EXECUTORS} --memory 64g --work-dir work {url}",
        )
        self._launch(
            connect,
            "spark-submit --class org.apache.spark.sql.connect.service.SparkConnectServer",
            "1g",
        )
        (self.folder / "remote").write_text(f"sc://127.0.0.1:{connect}")
        cluster = Cluster(self.folder)
        wait_until(lambda: len(cluster.events("ExecutorAdded")) == EXECUTORS)
        return cluster

    def _launch(self, port, command, memory="256m"):
        def is_ready():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "LANG": "C.UTF-8",
            "SPARK_HOME": str(self.home),
            "SPARK_CONF_DIR": str(self.folder),
            "SPARK_LOCAL_DIRS": str(self.folder / "local"),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
            "SPARK_DAEMON_MEMORY": memory,
            "SPARK_DAEMON_JAVA_OPTS": self.java_options,
            "SPARK_SCALA_VERSION": "2.13",
            "PYSPARK_PYTHON": sys.executable,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        program, *arguments = command.split()
        command = [self.home / "bin" / program, *arguments]
        try:
            self.launch(command, is_ready, env=env, start_new_session=True)
        finally:
            self.processes.append(self.process)

    def stop(self, how=signal.SIGKILL):
        """The executors are in the worker's process group."""
        for process in self.processes:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, how)
            process.wait()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        contextlib.closing(Spark("--for-speed" in sys.argv)) as spark,
        contextlib.suppress(KeyboardInterrupt),
    ):
        print(f"TEST_SPARK_CLUSTER={spark.start().folder}", flush=True)
        signal.pause()
