"""An application's database, of each kind that a source can read."""

import contextlib
import sqlite3
import uuid


class AppDatabase:
    """`keys` is the start of a source's file that reads it."""

    keys = "connection: shop\n"

    def __init__(self, project):
        self.project = project
        self.name = f"app_{uuid.uuid4().hex}"

    def store_url(self, url=None):
        verb = "rotate" if self.project.json("secret", "list") else "create"
        self.project.lakana("secret", verb, "shop", stdin=url or self.url)

    def source(self, text, name="t"):
        self.project.write(f"sources/raw/{name}.yaml", self.keys + text)


class PostgresApp(AppDatabase):
    time_type = "timestamptz"
    endless = "SELECT pg_sleep(600)::text AS slept"

    def __init__(self, project, server):
        super().__init__(project)
        self.server = server
        server.sql(f"CREATE DATABASE {self.name}")
        self.url = server.url().removesuffix("postgres") + self.name
        self.store_url()

    def sql(self, statements):
        return self.server.sql(statements, self.url)

    def sessions(self, running):
        """The ids of those whose statement holds this text."""
        return self.sql(
            f"SELECT pid FROM pg_stat_activity WHERE datname = '{self.name}' AND state = 'active' "
            f"AND pid <> pg_backend_pid() AND query ILIKE '%{running}%'"
        ).split()

    def end_session(self, session):
        self.sql(f"SELECT pg_terminate_backend({session})")


class MariaDbApp(AppDatabase):
    time_type = "datetime(6)"
    endless = "SELECT sleep(600) AS slept FROM seq_1_to_9"

    def __init__(self, project, server):
        super().__init__(project)
        self.server = server
        server.sql(f"CREATE DATABASE {self.name} CHARACTER SET utf8mb4")
        self.url = f"{server.url()}/{self.name}"
        self.store_url()

    def sql(self, statements):
        return self.server.sql(f"USE {self.name}; {statements}")

    def sessions(self, running):
        return self.sql(
            f"SELECT id FROM information_schema.processlist WHERE db = '{self.name}' "
            f"AND id <> connection_id() AND info LIKE '%{running}%' AND info NOT LIKE '%LIMIT 0'"
        ).split()

    def end_session(self, session):
        self.sql(f"KILL {session}")


class SqliteApp(AppDatabase):
    keys = "path: app.db\n"
    time_type = "datetime"
    endless = (
        "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT max(n) AS n FROM r"
    )

    def connect(self):
        return contextlib.closing(sqlite3.connect(self.project.path / "app.db"))

    def sql(self, statements):
        with self.connect() as connection:
            connection.executescript(f"PRAGMA journal_mode = WAL; {statements}")
