"""One node of several processes: `serve --workers`."""

import json
import os
import resource
import signal
import time
from contextlib import ExitStack

import pytest

from tests.support.listening import over_sse
from tests.support.processes import PROGRAM
from tests.support.world import Caller, eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def server(command, postgres, embeddings):
    command.configure(embeddings.settings())
    command.environment["AGENT_MEMORY_DATABASE_URL"] = postgres.store()
    return command.serve((PROGRAM, "serve", "--log-json", "--workers", "2"))


@pytest.fixture
def person(command, server):
    token = command.run("token", "create", "admin", "--kind", "person")
    return Caller(command, "admin", token).sending({"Connection": "close"})


def workers(command, route):
    return {each["pid"] for each in map(json.loads, command.output.splitlines()) if each.get("route") == route}


def test_a_worker_that_dies_is_replaced_and_its_streams_are_not_counted(command, person):
    def counts(streams):
        return f"agent_memory_open_streams {streams}.0" in person.request("GET", "/metrics").text

    with over_sse(person):
        assert counts(1)
        os.kill(first := workers(command, "search").pop(), signal.SIGSTOP)
        # So that it dies while its parent waits for an answer to a health check.
        time.sleep(1)
        os.kill(first, signal.SIGKILL)
    eventually(lambda: counts(0), seconds=45)
    # The kernel may give every connection to one worker, so a third is sure to answer only when two are dead.
    os.kill(second := (workers(command, "metrics") - {first}).pop(), signal.SIGKILL)
    assert counts(0)
    assert workers(command, "metrics") - {first, second}


def test_a_worker_that_runs_out_of_descriptors_does_not_flood_the_log(command, person):
    person.recall()
    [worker] = eventually(lambda: workers(command, "search"))
    resource.prlimit(worker, resource.RLIMIT_NOFILE, (100, 100))
    with ExitStack() as crowd:
        eventually(lambda: crowd.enter_context(command.connect()) and "out of system resource" in command.output)
    person.recall()
    assert command.output.count("out of system resource") < 200


def test_the_port_closes_while_the_requests_in_hand_are_finished(command, server, person):
    def is_closed():
        try:
            command.connect().close()
        except ConnectionError:
            return True

    body = b'{"title": "Lunch", "content": "Soup."}'
    with command.connect() as client:
        head = f"PUT /Memory/{'a' * 24} HTTP/1.1\r\nAuthorization: Bearer {person.token}\r\nExpect: 100-continue\r\n"
        client.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode())
        assert client.recv(100).startswith(b"HTTP/1.1 100")
        server.terminate()
        eventually(is_closed)
        client.sendall(body)
        assert client.recv(100).startswith(b"HTTP/1.1 201")
    assert server.wait() == 0
