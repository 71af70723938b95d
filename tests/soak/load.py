"""Writers, readers and maintenance, and the record of what each writer was told."""

import collections
import functools
import http.client
import itertools
import json
import re
import threading
import time
import traceback

from harness.rest import rest_catalog

ACKNOWLEDGED, REFUSED, UNDECIDED = "acknowledged", "refused", "undecided"
PARTS = 3  # The rows of a batch.
TICKS = "/* lakana\nmaterialize: incremental\nincremental_key: made\n*/\n"
# The key rises with each attempt, so nothing but the commit keeps a task from writing twice.
TICK = TICKS + "SELECT $tick::BIGINT AS tick, epoch_us(now()) AS made"
ASSETS = {
    # An atomic run makes these three.
    "gold/ticks.sql": TICK,
    "gold/events.sql": "/* lakana\nmaterialize: merge\nunique_key: [batch, part]\n*/\n"
    "FROM raw.events",
    "gold/totals.sql": "SELECT (SELECT count(*) FROM gold.events) AS events, "
    "(SELECT count(*) FROM gold.ticks) AS ticks",
    "plain/ticks.sql": TICK,
    "py/ticks.py": "import time\nimport lakana\nimport polars as pl\nfrom lakana import asset\n\n"
    "@asset(materialize='incremental', incremental_key='made')\ndef ticks():\n"
    "    return pl.DataFrame({'tick': [lakana.var('tick')], 'made': [time.time_ns()]})\n",
    "py/model.py": "import lakana\nfrom lakana import asset\n\n"
    "@asset(output='artifact', keep_versions=2)\ndef model():\n"
    "    (lakana.output_dir() / 'tick').write_text(str(lakana.var('tick')))\n"
    "    return lakana.output_dir() / 'tick'\n",
}
RUNS = {
    "gold.ticks": {"select": ["gold.ticks", "gold.events", "gold.totals"], "atomic": True},
    "plain.ticks": {"select": ["plain.ticks"]},
    "py.ticks": {"select": ["py.ticks", "py.model"]},
}


class UnansweredError(Exception):
    """The server is away, or doesn't know what became of the request."""


class RefusedError(Exception):
    pass


class Ledger:
    """What became of each write to one table, by its number."""

    def __init__(self, table, column, rows_of_a_write):
        self.table = table
        self.query = f"SELECT {column} AS number, count(*) AS n FROM {table} GROUP BY 1"
        self._rows_of_a_write = rows_of_a_write
        self._numbers = itertools.count(1)
        self.outcomes = {}
        self.seen = set()

    def begin(self):
        number = next(self._numbers)
        self.outcomes[number] = UNDECIDED
        return number

    def having(self, outcome):
        return {number for number, its in self.outcomes.copy().items() if its == outcome}

    def check(self, read):
        """`read()` gives the table's rows, counted by their write's number."""
        due = self.having(ACKNOWLEDGED) | self.seen
        counts = read()
        uneven = {number: n for number, n in counts.items() if n != self._rows_of_a_write}
        assert not uneven, f"{self.table} has a write in part, or twice: {uneven}"
        assert not (lost := due - set(counts)), f"{self.table} has lost {lost}"
        allowed = self.having(UNDECIDED) | self.having(ACKNOWLEDGED)
        assert not (more := set(counts) - allowed), f"{self.table} has the refused {more}"
        self.seen = self.seen | set(counts)


class Load:
    def __init__(self, cluster, s3):
        self.cluster = cluster
        self.s3 = s3
        self.events = Ledger("raw.events", "batch", PARTS)
        # PyIceberg seldom wins a race with SQL's appends, so it also has a table of its own.
        self.outside = Ledger("raw.outside", "batch", PARTS)
        self.ticks = {table: Ledger(table, "tick", 1) for table in RUNS}
        self.ledgers = [self.events, self.outside, *self.ticks.values()]
        self._maintained = itertools.cycle(self.ledgers)
        self.done = collections.Counter()
        self.errors = collections.Counter()
        self.failures = []
        self._stopping = threading.Event()
        self._threads = []
        self._catalogs = threading.local()

    def prepare(self):
        project = self.cluster.project
        project.lock()
        project.write("lakana.yaml", "repo: project\nvars: {tick: 0}\ndefaults: {retry_delay: 1}\n")
        for path, text in ASSETS.items():
            project.write(f"assets/{path}", text)
        for table in ["raw.events", "raw.outside"]:
            project.lakana("table", "create", table, "--columns", "batch:long,part:long")
        project.lakana("deploy")
        for ledger in self.ticks.values():
            self.run(ledger)
            assert ledger.having(ACKNOWLEDGED), self.cluster.team.log()

    def __enter__(self):
        """Each actor rests between its turns, so that all share about one core."""
        gold, plain, python = self.ticks.values()
        for rest, actor, *args in [
            (1, self.append_outside, self.events),
            (0.5, self.append_outside, self.outside),
            (1.5, self.append_by_sql),
            (0.5, self.run, gold),
            (0.3, self.run, plain),
            (5, self.run, python),
            (0.7, self.read_by_sql),
            (3, self.read_outside),
            (2, self.maintain),
        ]:
            self._threads.append(threading.Thread(target=self._repeat, args=[rest, actor, args]))
            self._threads[-1].daemon = True
            self._threads[-1].start()
        return self

    def __exit__(self, error, *_):
        self._stopping.set()
        for thread in [] if error else self._threads:
            thread.join()

    def _repeat(self, rest, actor, args):
        while not self._stopping.wait(rest):
            try:
                actor(*args)
                self.done[actor.__name__] += 1
            except (UnansweredError, RefusedError) as error:
                if cause := error.__cause__:
                    self._count(type(cause).__name__, str(cause))
            except Exception:
                self.failures.append(traceback.format_exc())

    def call(self, path, body=None, method="POST"):
        headers = {"content-type": "application/json"}
        try:
            reply = self.cluster.server.request(
                method, f"/api/v1/environments/dev/{path}", body, headers
            )
        except ConnectionRefusedError as error:
            raise RefusedError from error
        except (OSError, http.client.HTTPException) as error:
            raise UnansweredError from error
        if reply.status < 300:
            return reply.json()
        self._note(reply.json()["error"])
        raise UnansweredError if "it is unknown whether" in reply.message() else RefusedError

    def _note(self, error):
        assert error["type"] not in ("internal", "usage", "query", "invalid"), error
        self._count(error["type"], error["message"])

    def _count(self, kind, message):
        self.errors[f"{kind}: " + re.sub(r"\S*[\d/`]\S*", "_", message)[:90]] += 1

    def _outside_table(self, ledger):
        server, known = self.cluster.server, self._catalogs.__dict__
        if known.get("url") != (url := server.url):
            catalog = rest_catalog(server)
            catalog.properties["s3.endpoint"] = self.s3.endpoint
            known.update(url=url, catalog=catalog)
        return known["catalog"].load_table(ledger.table)

    def append_outside(self, ledger):
        import pyarrow as pa
        from pyiceberg import exceptions

        batch = ledger.begin()
        refusals = (
            exceptions.CommitFailedException,
            exceptions.ValidationException,
            exceptions.BadRequestError,
        )
        outcome = REFUSED
        try:
            with self._outside_table(ledger).transaction() as transaction:
                transaction.append(pa.table({"batch": [batch] * PARTS, "part": range(PARTS)}))
                outcome = UNDECIDED  # The commit is sent as the block ends.
            outcome = ACKNOWLEDGED
        except refusals as error:
            outcome = REFUSED
            raise RefusedError from error
        except (OSError, exceptions.RESTError) as error:
            raise UnansweredError from error
        finally:
            ledger.outcomes[batch] = outcome

    def append_by_sql(self):
        batch = self.events.begin()
        sql = f"SELECT {batch}::BIGINT AS batch, range AS part FROM range({PARTS})"
        try:
            self.call("queries/write", {"query": sql, "into": "raw.events", "mode": "append"})
        except RefusedError:
            self.events.outcomes[batch] = REFUSED
            raise
        self.events.outcomes[batch] = ACKNOWLEDGED

    def run(self, ledger):
        tick = ledger.begin()
        body = RUNS[ledger.table] | {"project": "project", "var": [f"tick={tick}"]}
        try:
            run = self.call("runs", body) | {"state": "running"}
        except RefusedError:
            ledger.outcomes[tick] = REFUSED
            raise
        while run["state"] == "running":
            try:
                run = self.call(f"runs/{run['id']}?wait_ms=1000", method="GET")
            except (UnansweredError, RefusedError):
                time.sleep(0.2)
        for task in run["tasks"]:
            self.done["repeated attempts"] += max(task["attempt"] - 1, 0)
            if task["error"]:
                self._note(task["error"])
        [own] = (task for task in run["tasks"] if task["asset"] == ledger.table)
        ledger.outcomes[tick] = ACKNOWLEDGED if own["state"] == "succeeded" else REFUSED

    def query(self, sql):
        return self.call("queries/export", {"query": sql, "format": "json"})

    def read_by_sql(self):
        [totals] = self.query(
            "SELECT events - (SELECT count(*) FROM gold.events) AS events, "
            "ticks - (SELECT count(*) FROM gold.ticks) AS ticks FROM gold.totals"
        )
        assert totals == {"events": 0, "ticks": 0}, f"part of an atomic run is visible: {totals}"
        for ledger in self.ledgers:
            ledger.check(lambda sql=ledger.query: {r["number"]: r["n"] for r in self.query(sql)})

    def read_outside(self):
        from pyiceberg.exceptions import RESTError

        def read(ledger):
            try:
                batches = self._outside_table(ledger).scan().to_arrow()["batch"]
            except (OSError, RESTError) as error:
                raise UnansweredError from error
            return collections.Counter(batches.to_pylist())

        for ledger in [self.events, self.outside]:
            ledger.check(functools.partial(read, ledger))

    def maintain(self):
        """One table at a time; the workers' own rounds take them all."""
        report = self.call(f"tables/{next(self._maintained).table}/maintenance", {})
        self.done["compacted files"] += sum(table["compacted_files"] for table in report["tables"])
        self.done["deleted files"] += report["deleted"]["files"]

    def report(self):
        writes = {
            ledger.table: dict(collections.Counter(ledger.outcomes.values()))
            | {"undecided, and there": len(ledger.having(UNDECIDED) & ledger.seen)}
            for ledger in self.ledgers
        }
        faults = {"faults": self.cluster.faults, "at a write": self.cluster.hit_a_write}
        return json.dumps(
            faults | writes | {"done": self.done, "errors": dict(self.errors.most_common())},
            indent=1,
        )
