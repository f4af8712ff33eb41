from contextlib import ExitStack

import pytest
from anyio.from_thread import start_blocking_portal

from agent_memory.client import AsyncClient, Client, transports
from tests.support.clients import Awaited, Network


@pytest.fixture(params=["blocking", "awaiting"])
def open_client(request):
    with ExitStack() as stack:
        portal = stack.enter_context(start_blocking_portal()) if request.param == "awaiting" else None

        def opened(url, token, **options):
            client = Awaited(AsyncClient(url, token, **options), portal) if portal else Client(url, token, **options)
            stack.callback(client.close)
            return client

        yield opened


@pytest.fixture
def connect(open_client):
    return lambda caller, **options: open_client(caller.world.url, caller.token, **options)


@pytest.fixture
def network():
    return Network()


@pytest.fixture
def pauses(monkeypatch):
    """What the client would have slept."""
    slept = []

    async def pause(_transport, seconds):
        slept.append(seconds)

    for transport in (transports.BlockingTransport, transports.AwaitingTransport):
        monkeypatch.setattr(transport, "pause", pause)
    return slept
