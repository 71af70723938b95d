"""A server and three workers, and the faults that befall them."""

import collections
import contextlib
import os
import random
import signal
import threading
import time

from harness.live import descendants, wait_for
from harness.project import HANG_SECONDS
from harness.relay import http_relay
from harness.served import Served
from harness.team import Team

LEASE_SECONDS = 2
SETTINGS = {
    "LAKANA_RUN__LEASE_SECONDS": str(LEASE_SECONDS),
    "LAKANA_RUN__RENEW_SECONDS": "1",
    "LAKANA_STORAGE__S3_RETRIES": "1",  # So that the store's errors get through.
    "LAKANA_MAINTENANCE__INTERVAL": "20",
    "LAKANA_MAINTENANCE__GRACE": "5",
    "LAKANA_MAINTENANCE__KEEP_DAYS": "0",
    "LAKANA_MAINTENANCE__KEEP_LAST": "3",
}
SERVER = "server"
WORKERS = ["worker0", "worker1", "worker2"]


class Cluster:
    """Each process reaches S3 through a relay of its own, which tells when it is writing."""

    def __init__(self, project, postgres, s3, seed, stack):
        self.project = project
        self.postgres = postgres
        self.random = random.Random(seed)
        self.faults = collections.Counter()
        self.hit_a_write = 0
        self._failing = None  # How the store fails just now.
        self._writing = {name: threading.Event() for name in [SERVER, *WORKERS]}
        self._pauses = {}
        self._relays = {
            name: stack.enter_context(http_relay(s3.ports[0], self._interceptor(name)))
            for name in self._writing
        }
        self.root = s3.new_root()
        storage = {"LAKANA_DATABASE__URL": postgres.url(), "LAKANA_STORAGE__ROOT": self.root}
        self.team = Team(project, SETTINGS | storage | s3.env | self._endpoint(SERVER))
        self.processes = {SERVER: self.server.process}
        for name in WORKERS:
            self._start(name)

    @property
    def server(self) -> Served:
        return self.team.server

    def _endpoint(self, name):
        return {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{self._relays[name]}"}

    def _interceptor(self, name):
        def intercept(request):
            if request.command == "PUT":
                self._writing[name].set()
            failing = self._failing
            if failing is None or random.random() < 0.3:
                return None
            if failing == "lost reply":
                request.forward()
            if failing in ("lost reply", "no reply"):
                return "drop"
            return failing, b"<Error><Code>Injected</Code></Error>"

        return intercept

    def _start(self, name):
        if name == SERVER:
            self.server.start()
            self.processes[name] = self.server.process
            return
        folder = self.project.path.parent / name
        worker = self.team.start_worker("--jobs", 1, folder=folder, **self._endpoint(name))
        self.processes[name] = worker.process

    def _catch(self, names):
        """One of those processes; if one begins to write soon, that one, at about its commit."""
        names = [name for name in names if not self._is_paused(name)] or names
        chosen, delay = self.random.choice(names), self.random.uniform(0, 0.03)
        for name in names:
            self._writing[name].clear()
        deadline = time.monotonic() + 1.5
        while time.monotonic() < deadline:
            if writers := [name for name in names if self._writing[name].is_set()]:
                self.hit_a_write += 1
                time.sleep(delay)
                return writers[0]
            time.sleep(0.005)
        return chosen

    def _is_paused(self, name):
        return name in self._pauses and self._pauses[name].is_alive()

    def _restart(self, name, how):
        process = self.processes[name]
        process.send_signal(how)
        process.send_signal(signal.SIGCONT)
        assert process.wait(HANG_SECONDS) in (0, -signal.SIGKILL), f"{name} had ended on its own"
        process.stdout.close()
        self._start(name)

    def _pause(self, name, seconds):
        if self._is_paused(name):
            self._pauses[name].join()
        process = self.processes[name]
        process.send_signal(signal.SIGSTOP)
        self._pauses[name] = threading.Timer(seconds, process.send_signal, [signal.SIGCONT])
        self._pauses[name].start()

    def kill_worker(self):
        self._restart(self._catch(WORKERS), signal.SIGKILL)

    def kill_server(self):
        self._restart(self._catch([SERVER]), signal.SIGKILL)

    def kill_children(self):
        """Its SQL engine, and any Python task."""
        for pid in descendants(self.processes[self._catch([SERVER, *WORKERS])].pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def pause_worker(self):
        self._pause(self._catch(WORKERS), LEASE_SECONDS + self.random.uniform(1, 3))

    def pause_server(self):
        self._pause(self._catch([SERVER]), LEASE_SECONDS + self.random.uniform(0, 1))

    def pause_worker_for_long(self):
        """Past the grace period, and past PostgreSQL's patience with an open write."""
        self._pause(self._catch(WORKERS), 17)

    def restart_database(self):
        self._catch([SERVER, *WORKERS])
        self.postgres.stop(self.random.choice([signal.SIGINT, signal.SIGQUIT]))
        self.postgres.start()

    def fail_store(self):
        self._catch([SERVER, *WORKERS])
        self._failing = self.random.choice([500, 503, 403, "no reply", "lost reply"])
        time.sleep(self.random.uniform(0.3, 1.2))
        self._failing = None

    def suffer(self, count):
        """In rounds of 20 in a random order, so that even a short soak has each kind."""
        a_round = (
            [self.kill_worker] * 5
            + [self.kill_server, self.kill_children, self.restart_database] * 2
            + [self.pause_worker, self.fail_store] * 4
            + [self.pause_server]
        )
        faults = []
        while len(faults) < count:
            faults += self.random.sample(a_round, len(a_round))
            if len(faults) % 60 == 0:
                faults[faults.index(self.pause_worker, -len(a_round))] = self.pause_worker_for_long
        for fault in faults[:count]:
            time.sleep(self.random.uniform(0.3, 1.5))
            fault()
            self.faults[fault.__name__] += 1
            yield
        self.resume()

    def resume(self):
        for pause in self._pauses.values():
            pause.join()

    def wait_until_idle(self):
        busy = "SELECT count(*) FROM runs WHERE finished_at IS NULL"
        wait_for(lambda: self.postgres.sql(busy) == "0")

    def stop(self, names):
        for name in names:
            self.processes[name].terminate()
        for name in names:
            assert self.processes[name].wait(HANG_SECONDS) == 0, name
