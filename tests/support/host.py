"""A program that mounts the server in its own application, with an outbox. It can die in the middle of a write."""

import os
import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Mount, Route

import agent_memory
from agent_memory.api.server import listen, url_of
from tests.support.outbox import CREATE, Outbox


class Mortal(Outbox):
    def write(self, memory, connection, action="write"):
        super().write(memory, connection, action)
        if memory.title == "Fatal":
            os.kill(os.getpid(), signal.SIGKILL)


def report(request):
    try:
        principal = agent_memory.resolve_principal(request)
    except agent_memory.AgentMemoryError as error:
        return JSONResponse(error.body(), error.status)
    return JSONResponse([principal.id, agent_memory.can_read_labels(principal, ["team:web"])])


if __name__ == "__main__":
    app = Starlette(routes=[Route("/report", report), Mount("/memory", agent_memory.create_app())])
    with closing(sqlite3.connect(Path(os.environ["AGENT_MEMORY_HOME"], "memory.db"), timeout=30)) as database:
        database.execute(CREATE)
    agent_memory.register_memory_sink(Mortal())
    listener = listen("127.0.0.1", int(sys.argv[-1]))
    print(f"The memory is at {url_of(listener)}/memory, mounted.", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
