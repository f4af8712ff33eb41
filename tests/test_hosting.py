"""The server inside another program's application."""

import asyncio
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import httpx2
import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from agent_memory.access.principals import Kind
from agent_memory.service import Service
from tests.support.listening import over_sse, over_websocket
from tests.support.outbox import READ
from tests.support.tour import tour
from tests.support.world import Caller, ids, ok, refusal


def start(command):
    return command.serve([sys.executable, "-m", "tests.support.host"], PYTHONPATH=str(Path(__file__).parents[1]))


@pytest.fixture
def kim(command):
    with Service(command.home) as service:
        service.accounts.add_user("kim", "member", None)
        return Caller(command, "kim", service.accounts.create_token("kim", Kind.PERSON))


@pytest.mark.slow
def test_a_mounted_server_has_every_door_and_stops_with_its_host(command, kim):
    host = start(command)
    report = command.url.replace("/memory", "/report")
    assert ok(command.http.get(report, headers=kim.headers)) == ["kim", False]
    assert refusal(command.http.get(report)) == (401, "principal_required")

    async def every_tool():
        async with kim.mcp() as client:
            await tour(client)

    asyncio.run(every_tool())
    with over_sse(kim) as events, over_websocket(kim) as socket:
        note = kim.remember()
        assert events.take(1) == socket.take(1) == [(note, "created", 1)]
        host.terminate()
        host.wait(30)
    assert "Traceback" not in command.output


@pytest.mark.slow
def test_an_outbox_row_commits_or_rolls_back_with_its_memory_across_a_crash(command, kim):
    host = start(command)
    old = kim.remember()
    with pytest.raises(httpx2.TransportError):
        kim.create("Fatal", supersedes=[old])
    assert host.wait() == -9

    host = start(command)
    new = kim.remember(supersedes=[old])
    host.kill()
    host.wait()

    start(command)
    assert set(ids(kim.recall(includeSuperseded=True))) == {old, new}
    with closing(sqlite3.connect(command.home / "memory.db")) as database:
        assert database.execute(READ).fetchall() == [("write", old, 1), ("write", new, 1), ("write", old, 2)]


def test_a_process_that_is_traced_records_no_query(ana, monkeypatch):
    provider, exporter = TracerProvider(shutdown_on_exit=False), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr("opentelemetry.trace.get_tracer_provider", lambda: provider)

    ana.recall("walrus")
    ana.recall("again")

    assert [span for span in exporter.get_finished_spans() if "walrus" in span.to_json()] == []
