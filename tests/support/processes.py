"""The installed command, run as people run it."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import yaml

from tests.support.world import Caller, eventually

PROGRAM = str(Path(sys.executable).with_name("agent-memory"))


class Command:
    def __init__(self, home):
        self.home = home
        self.environment = os.environ | {"AGENT_MEMORY_HOME": str(home)}
        self.http = httpx2.Client(verify=False, trust_env=False, timeout=60)
        self._servers = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()
        for server in self._servers:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
            server.wait()

    def configure(self, settings):
        self.home.mkdir(parents=True, exist_ok=True)
        (self.home / "config.yaml").write_text(yaml.safe_dump(settings))

    def attempt(self, *arguments, stdin="", **environment):
        return subprocess.run(
            [PROGRAM, *arguments], input=stdin, env=self.environment | environment, capture_output=True, text=True
        )

    def run(self, *arguments, **more):
        done = self.attempt(*arguments, **more)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def json(self, *arguments, **more):
        return json.loads(self.run(*arguments, "--json", **more))

    def error(self, *arguments, **more):
        """The one line that a failing command ends with."""
        done = self.attempt(*arguments, **more)
        assert done.returncode == 1
        assert "Traceback" not in done.stderr
        assert done.stderr.splitlines()[-1].startswith("error: ")
        return done.stderr.splitlines()[-1]

    def serve(self, program=(PROGRAM, "serve"), port=0, **environment):
        """Start a server, and wait until it answers."""
        self._log = self.home.with_name(f"server-{len(self._servers)}.log")
        with self._log.open("w") as log:
            server = subprocess.Popen(
                [*program, "--port", str(port)],
                env=self.environment | environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._servers.append(server)
        self.url = eventually(lambda: re.search(r"is at (\S+),", self.output))[1]
        assert self.http.get(f"{self.url}/health").is_success
        return server

    @property
    def port(self):
        return urlsplit(self.url).port

    def connect(self, timeout=60):
        return socket.create_connection(("127.0.0.1", self.port), timeout)

    @property
    def output(self):
        return self._log.read_text()

    def first_person(self):
        return Caller(self, "admin", re.search(r"amt_\w+", self.output)[0])
