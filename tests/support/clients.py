"""Both clients behind one blocking face, a network that fails on cue, and the manual's examples."""

import inspect
import re
from contextlib import AbstractAsyncContextManager, contextmanager
from functools import partial
from pathlib import Path

import httpx2

from agent_memory.client import AsyncClient

NOWHERE = "https://memory.invalid"
"""For a `Network` that gives every answer itself."""


class Awaited:
    """An `AsyncClient` on a real event loop, called as a `Client` is."""

    def __init__(self, client, portal):
        self._client, self._portal = client, portal

    def __getattr__(self, name):
        found = getattr(self._client, name)
        return (lambda *given, **named: self._blocking(found(*given, **named))) if callable(found) else found

    def _blocking(self, result):
        if inspect.isawaitable(result):
            return self._portal.call(_awaited, result)
        if isinstance(result, AsyncClient):
            return Awaited(result, self._portal)
        if isinstance(result, AbstractAsyncContextManager):
            return self._entered(result)
        return iter(partial(self._portal.call, lambda: _awaited(anext(result, None))), None)

    @contextmanager
    def _entered(self, block):
        with self._portal.wrap_async_context_manager(block) as value:
            yield self._blocking(value)


async def _awaited(awaitable):
    return await awaitable


class Network(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    """Passes requests on, but meets each of the next ones with one of `faults`.

    A fault is a response to give instead, an error to raise instead, or `LOST`: the server acts and its reply is lost.
    """

    LOST = object()

    def __init__(self):
        self.faults, self.requests = [], []
        self._blocking, self._awaiting = httpx2.HTTPTransport(verify=False), httpx2.AsyncHTTPTransport(verify=False)

    def handle_request(self, request):
        return self._instead(request) or self._blocking.handle_request(request)

    async def handle_async_request(self, request):
        return self._instead(request) or await self._awaiting.handle_async_request(request)

    def _instead(self, request):
        self.requests.append(request)
        fault = self.faults.pop(0) if self.faults else None
        assert fault or request.url.host == "127.0.0.1", "no answer is left"
        if fault is self.LOST:
            with httpx2.HTTPTransport(verify=False) as once:
                once.handle_request(request).read()
            fault = httpx2.ReadError("The reply was lost.")
        if isinstance(fault, Exception):
            raise fault
        return fault

    def close(self):
        self._blocking.close()

    async def aclose(self):
        await self._awaiting.aclose()


def examples_of(page):
    text = (Path(__file__).parents[2] / "docs" / f"{page}.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert examples
    return examples


def run_example(code, caller, monkeypatch):
    """With the caller's server and token in the environment."""
    monkeypatch.setattr("agent_memory.common.connection.env_file", lambda: caller.world.home / "no-env-file")
    monkeypatch.setenv("AGENT_MEMORY_URL", caller.world.url)
    monkeypatch.setenv("AGENT_MEMORY_TOKEN", caller.token)
    assert "assert " in code
    exec(code, {"__name__": "example"})
