"""A throw-away PostgreSQL with pgvector, on a free loopback port."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest

MISSING = (
    "needs PostgreSQL with pgvector: run `micromamba create -p /tmp/postgres -c conda-forge postgresql pgvector`, "
    "then set POSTGRES_BIN=/tmp/postgres/bin"
)


class Postgres:
    """Runs the programs in POSTGRES_BIN, or else those on the PATH. With none, the test is skipped."""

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

    def database(self):
        """The URL of a new, empty database."""
        name = f"test_{secrets.token_hex(8)}"
        with psycopg.connect(f"{self._url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self._url}/{name}"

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
        self._run("initdb", *access, "--encoding=UTF8", "--no-locale", "--no-sync")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        options = f"-h 127.0.0.1 -p {port} -c unix_socket_directories= -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "--log=log", "--options", options)
        stack.callback(self._run, "pg_ctl", "stop", "--wait", "--mode=immediate")
        self._url = f"postgresql://postgres:{password}@127.0.0.1:{port}"

    def _run(self, program, *arguments):
        command = [self._programs / program, "--pgdata", self._home / "data", *arguments]
        done = subprocess.run(command, cwd=self._home, capture_output=True, text=True, timeout=90, **self._user)
        log = self._home / "log"
        assert done.returncode == 0, done.stderr + (log.read_text() if log.exists() else "")
