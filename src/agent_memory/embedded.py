"""The store as a library, with no server."""

import os
from types import TracebackType
from typing import Any, Self

from pydantic.alias_generators import to_camel

from agent_memory.memories.views import Bootstrap, MemoryView, Written
from agent_memory.service import Service
from agent_memory.service.viewer import Viewer
from agent_memory.settings import data_folder


class AgentMemory:
    """One caller's access to the store in a data folder, which a server may have open too.

    It acts as `token`, else as the credential in the environment, else as the first administrator's agent.
    Optional fields are those of the REST API, in snake_case. Every failure is an `AgentMemoryError`.
    """

    def __init__(self, home: str | os.PathLike[str] | None = None, *, token: str | None = None) -> None:
        self._service = Service(data_folder(home))
        self._token = token
        try:
            self._viewer()
            self._service.worker.start()
        except BaseException:
            self.close()
            raise

    def remember(self, title: str, content: str, *, id: str | None = None, **fields: Any) -> Written:
        """Store a new memory. Give an `id` to make the call safe to repeat."""
        return self._service.writer.put(self._viewer(), id, _wire(title=title, content=content, **fields))

    def revise(self, id: str, revision: int, **fields: Any) -> Written:
        """Change some fields of a memory that is still at `revision`."""
        return self._service.writer.put(self._viewer(), id, _wire(**fields), [revision])

    def recall(self, q: str = "", **filters: Any) -> list[MemoryView]:
        """Search by meaning and by words. With no `q`, list the last updated."""
        return self._service.reader.search(self._viewer(), _wire(q=q, **filters)).memories

    def bootstrap(self, q: str = "", *, budget: int = 8000) -> Bootstrap:
        """What an agent should know as it starts, within a budget of characters."""
        return self._service.reader.bootstrap(self._viewer(), {"q": q, "budget": budget})

    def get(self, id: str) -> MemoryView:
        return self._service.reader.get(self._viewer(), id).memory

    def withdraw(self, id: str, revision: int, *, reason: str = "") -> MemoryView:
        return self._service.lifecycle.withdraw(self._viewer(), id, [revision], {"reason": reason}).memory

    def confirm(self, id: str, revision: int | None = None) -> MemoryView:
        """Say that a memory still holds, which clears its review flag."""
        return self._service.lifecycle.confirm(self._viewer(), id, None if revision is None else [revision]).memory

    def supersede(self, id: str, revision: int, older: list[str]) -> MemoryView:
        """Make a stored memory the replacement of older ones."""
        return self._service.lifecycle.supersede(self._viewer(), id, [revision], {"ids": older}).memory

    def restore(self, id: str) -> MemoryView:
        """As a person, cut the links that supersede one's memory."""
        return self._service.lifecycle.restore(self._viewer(), id).memory

    def release(self, id: str) -> MemoryView:
        """As a person, let agents have a withheld memory until its text changes."""
        return self._service.lifecycle.release(self._viewer(), id).memory

    def pin(self, id: str) -> None:
        self._service.pins.pin(self._viewer(), id)

    def unpin(self, id: str) -> None:
        self._service.pins.unpin(self._viewer(), id)

    def close(self) -> None:
        self._service.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        self.close()

    def _viewer(self) -> Viewer:
        # Asked for each call, so that a revoked token or a changed grant applies at once.
        authenticator = self._service.authenticator
        return authenticator.locally() if self._token is None else authenticator.by_token(self._token)


def _wire(**fields: Any) -> dict[str, Any]:
    return {to_camel(name): value for name, value in fields.items()}
