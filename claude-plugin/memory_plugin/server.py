"""The plugin's HTTP client of the memory server. It also starts a local server that is not running."""

from __future__ import annotations

import http.client
import json
import os
import socket
import threading
import time
from collections.abc import Callable
from urllib.parse import urlencode, urlsplit

from memory_plugin import Failure, Json, files
from memory_plugin.settings import Settings

_MOST_BYTES = 16 << 20
_RESTART_SECONDS = 60


class Server:
    """A connection for one thread. All of its requests share one deadline, `seconds` after it was made."""

    def __init__(self, settings: Settings, seconds: float) -> None:
        self.settings = settings
        self._deadline = time.monotonic() + seconds
        self._url = url = urlsplit(settings.url)
        connect = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        self._connection = connect(url.netloc, timeout=seconds + 1)
        self._has_exited: Callable[[], int | None] | None = None

    def memory(self, path: str, body: Json | None = None, **query: object) -> Json:
        return self.call(f"/{self.settings.url_path}{path}{'?' if query else ''}{urlencode(query)}", body)

    def call(self, path: str, body: Json | None = None, headers: dict[str, str] | None = None) -> Json:
        status, answer = self.exchange(path, body, headers)
        if status != 200 or answer is None:
            raise self.refusal(status, answer)
        return answer

    def refusal(self, status: int, answer: Json | None) -> Failure:
        code = (answer or {}).get("code")
        cause = f" ({code[:60]})" if isinstance(code, str) and code.isidentifier() else ""
        what = "refused the token" if status == 401 else f"answered {status}{cause or ', and not as a memory server'}"
        return Failure(f"{self.settings.url} {what}", status)

    def exchange(self, path: str, body: Json | None, headers: dict[str, str] | None) -> tuple[int, Json | None]:
        """Send a GET, or a POST of `body`, as an agent unless `headers` has a credential. Returns status and JSON."""
        sent = {"Content-Type": "application/json", **self.settings.narrowing, **(headers or {})}
        if "Authorization" not in sent:
            sent.update({"Authorization": self.settings.authorization, "Memory-As": "agent"})
        outcome: list[tuple[int, Json | None] | Exception] = []

        def send() -> None:
            try:
                outcome.append(self._send(path, body, sent))
            except Exception as error:
                self._connection.close()
                outcome.append(error)

        # A thread enforces the deadline, as a socket's time-out covers neither DNS nor a reply that trickles in.
        if (left := self._deadline - time.monotonic()) > 0:
            (thread := threading.Thread(target=send, daemon=True)).start()
            thread.join(left)
        if not outcome:
            raise Failure(f"{self.settings.url} did not answer in time", 408)
        if isinstance(outcome[0], Failure):
            raise outcome[0]
        if isinstance(outcome[0], Exception):
            raise Failure(f"{self.settings.url} cannot be reached ({type(outcome[0]).__name__})")
        return outcome[0]

    def _send(self, path: str, body: Json | None, headers: dict[str, str]) -> tuple[int, Json | None]:
        data = None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace")
        encoded = {name: value.encode() for name, value in headers.items()}
        while True:
            try:
                self._connection.request("GET" if data is None else "POST", self._url.path + path, data, encoded)
                break
            except ConnectionRefusedError:
                self._connection.close()
                if time.monotonic() > self._deadline or not self._start():
                    raise
                time.sleep(0.05)
        reply = self._connection.getresponse()
        try:
            answer = json.loads(reply.read(_MOST_BYTES))
        except ValueError:
            answer = None
        return reply.status, answer if isinstance(answer, dict) else None

    def _start(self) -> bool:
        """Start the local server, if one is set up, and say whether to wait for it. If two start, one gets the port."""
        program, home = (self.settings.saved.get(name) for name in ("PROGRAM", "HOME"))
        if not (program and home):
            return False
        log, failed = os.path.join(home, "server.log"), files.path_of("failed")
        if self._has_exited and self._has_exited() is not None and not _is_listening(self._url.port):
            files.write(failed, {"at": time.time()})
        if 0 <= time.time() - files.read(failed).get("at", 0) < _RESTART_SECONDS:
            raise Failure(f"the server stopped as it started. {log} says why")
        if not self._has_exited:
            import subprocess

            environment = {name: value for name, value in os.environ.items() if not name.startswith("AGENT_MEMORY_")}
            with open(log, "ab") as output:
                self._has_exited = subprocess.Popen(
                    [program, "serve", "--port", str(self._url.port)],
                    cwd=home,
                    env={**environment, "AGENT_MEMORY_HOME": home},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                ).poll
        return True


def _is_listening(port: int | None) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
