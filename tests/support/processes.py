"""The installed command, run as people run it."""

import io
import json
import logging
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit

import httpx2
import yaml

from agent_memory.cli import main
from tests.support.world import Caller, eventually

PROGRAM = str(Path(sys.executable).with_name("agent-memory"))


class Command:
    def __init__(self, home, in_process=False):
        self.home, self._in_process = home, in_process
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
        with tempfile.TemporaryFile() as piped:
            piped.write(stdin.encode())
            piped.seek(0)
            return self._execute(arguments, piped.fileno(), self.environment | environment)

    def at_a_terminal(self, typed, *arguments):
        keyboard, terminal = os.openpty()
        try:
            os.write(keyboard, typed)
            return self._execute(arguments, terminal, self.environment)
        finally:
            os.close(keyboard)
            os.close(terminal)

    def _execute(self, arguments, stdin, environment):
        if self._in_process:
            return _call_main(arguments, stdin, environment)
        return subprocess.run([PROGRAM, *arguments], stdin=stdin, env=environment, capture_output=True, text=True)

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


def _call_main(arguments, stdin, environment):
    """Run the program's entry point in this process, and give what `subprocess.run` would."""
    stdout, stderr, status = io.StringIO(newline=None), io.StringIO(newline=None), 0
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, environment, clear=True))
        stack.enter_context(patch.object(sys, "argv", [PROGRAM, *map(str, arguments)]))
        stack.enter_context(patch.object(sys, "stdin", stack.enter_context(open(stdin, closefd=False))))
        stack.enter_context(redirect_stdout(stdout))
        stack.enter_context(redirect_stderr(stderr))
        # The program sets up logging for itself, which must not outlast it.
        stack.enter_context(patch.object(logging.root, "handlers", []))
        for logger in map(logging.getLogger, ["agent_memory", "agent_memory.requests", "mcp", "huggingface_hub"]):
            stack.callback(logger.setLevel, logger.level)
        try:
            main()
        except SystemExit as ended:
            status = ended.code or 0
    if isinstance(status, str):
        stderr.write(f"{status}\n")
        status = 1
    return subprocess.CompletedProcess(arguments, status, stdout.getvalue(), stderr.getvalue())
