"""A throw-away PostgreSQL with pgvector, on a free loopback port."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

import psycopg
import pytest

from agent_memory.store.database import Database
from agent_memory.store.postgres import PostgreSQL

ENGINES = ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)]
MISSING = (
    "needs PostgreSQL with pgvector: run `micromamba create -p /tmp/postgres -c conda-forge postgresql pgvector`, "
    "then set POSTGRES_BIN=/tmp/postgres/bin"
)


class Postgres:
    """Runs the programs in POSTGRES_BIN, or else those on the PATH. With none, the test is skipped."""

    def __init__(self, settings="-c fsync=off"):
        self._settings = settings

    def __enter__(self):
        initdb = shutil.which("initdb", path=os.environ.get("POSTGRES_BIN") or None)
        if not initdb:
            pytest.skip(MISSING)
        self._programs = Path(initdb).resolve().parent
        with ExitStack() as stack:
            # Not under pytest's own folder, which no other user may enter.
            self._home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="postgres-")))
            self._start(stack)
            with psycopg.connect(f"{self._url}/postgres") as connection:
                if not connection.execute("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'").fetchone():
                    pytest.skip(MISSING)
            self._stop = stack.pop_all().close
        return self

    def __exit__(self, *_):
        self._stop()

    def database(self, options=""):
        """The URL of a new database. Its locale does not sort as Python does."""
        name = f"test_{secrets.token_hex(8)}"
        self.run(f"CREATE DATABASE {name} {options}")
        return f"{self._url}/{name}"

    def store(self):
        """The same, with the schema."""
        return self.database(f"TEMPLATE {self._template} STRATEGY file_copy")

    def drop(self, url):
        self.run(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def disconnect(self, url):
        name = url.rpartition("/")[2]
        self.run(f"SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE datname = '{name}'")

    def run(self, statement):
        with psycopg.connect(f"{self._url}/postgres", autocommit=True) as connection:
            connection.execute(statement)

    def crash(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log=log", "--options", self._options)

    @cached_property
    def _template(self):
        Database(PostgreSQL(url := self.database())).close()
        return url.rpartition("/")[2]

    def _start(self, stack):
        self._user = {}
        if os.name == "posix" and os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            import pwd

            nobody = pwd.getpwnam("nobody")
            self._user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self._home, nobody.pw_uid, nobody.pw_gid)
        password = secrets.token_hex(16)
        (self._home / "password").write_text(password)
        (self._home / "password").chmod(0o644)
        access = ("--username=postgres", "--auth=scram-sha-256", "--pwfile=password")
        self._run(
            "initdb", *access, "--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en", "--no-sync"
        )
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self._options = f"-h 127.0.0.1 -p {port} -c unix_socket_directories= {self._settings}"
        self.start()
        stack.callback(self.crash)
        self._url = f"postgresql://postgres:{password}@127.0.0.1:{port}"
        # The password is random, so it needs no stretching, which would slow every connection.
        self.run(
            "SELECT set_config(name, '1', false) FROM pg_settings WHERE name = 'scram_iterations';"
            f"ALTER ROLE postgres PASSWORD '{password}'"
        )

    def _run(self, program, *arguments):
        command = [self._programs / program, "--pgdata", self._home / "data", *arguments]
        done = subprocess.run(command, cwd=self._home, capture_output=True, text=True, timeout=90, **self._user)
        log = self._home / "log"
        assert done.returncode == 0, done.stderr + (log.read_text() if log.exists() else "")
