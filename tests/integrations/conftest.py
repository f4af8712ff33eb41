import os
from contextlib import ExitStack

import pytest

from agent_memory.client import Client
from tests.support.messages import Messages


@pytest.fixture(autouse=True)
def _nothing_leaves_the_machine(monkeypatch):
    for name in list(os.environ):
        if name.upper().startswith(("LANGSMITH_", "LANGCHAIN_", "OPENAI_", "ANTHROPIC_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "true")


@pytest.fixture
def connect():
    with ExitStack() as stack:
        yield lambda caller, **options: stack.enter_context(Client(caller.world.url, caller.token, **options))


@pytest.fixture
def claude(monkeypatch):
    with Messages() as endpoint:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", endpoint.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield endpoint
