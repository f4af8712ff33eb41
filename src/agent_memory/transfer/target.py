"""What a tool works on: a server through the typed client, or the local store behind the same calls."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from agent_memory.client import Client
from agent_memory.client.caller import camel
from agent_memory.common.connection import read_env_file
from agent_memory.contract.bulk_import import ImportResult
from agent_memory.contract.consent import ScannedFile
from agent_memory.contract.identity import Identity
from agent_memory.contract.memory import MemoryView
from agent_memory.contract.write import Candidate
from agent_memory.errors import NotFound
from agent_memory.service import Service
from agent_memory.service.authz.viewer import Viewer
from agent_memory.settings import Settings, data_folder, load_settings
from agent_memory.warrant.policy import Policy

PATIENCE = 900
"""Seconds for one request. A batch of long texts takes the server's embedder minutes."""


def variable(name: str) -> str | None:
    return os.environ.get(name, read_env_file().get(name))


def server_url(named: str | None) -> str | None:
    """An env file that names a data folder is a laptop's, whose server runs only once the plugin has started it."""
    if url := named or os.environ.get("AGENT_MEMORY_URL"):
        return url
    saved = read_env_file()
    return None if "AGENT_MEMORY_HOME" in saved else saved.get("AGENT_MEMORY_URL")


def local_home() -> Path:
    return data_folder(variable("AGENT_MEMORY_HOME"))


def local_settings() -> Settings:
    return load_settings(local_home())


def local_policy() -> Policy:
    return local_settings().warrant or Policy()


class LocalStore:
    def __init__(self, service: Service, viewer: Viewer) -> None:
        self._service, self._viewer = service, viewer

    def whoami(self) -> Identity:
        return self._viewer.identity()

    def get(self, id: str) -> MemoryView:
        return self._service.reader.get(self._viewer, id).memory

    def history(self, id: str, *, limit: int) -> list[MemoryView]:
        return self._service.reader.history(self._viewer, id, {"limit": limit}).revisions

    def recall(self, q: str, *, limit: int) -> list[MemoryView]:
        return self._service.reader.search(self._viewer, {"q": q, "limit": limit}).memories

    def iter_memories(self, **filters: Any) -> Iterator[MemoryView]:
        return self._service.reader.scan(self._viewer, camel(filters))

    def candidates(self, id: str) -> list[Candidate]:
        return self._service.candidates.older_than(self._viewer, id).candidates

    def scan(self, files: Sequence[Mapping[str, Any]]) -> list[ScannedFile]:
        return self._service.inspector.scan({"files": files}).files

    def watch(self, ids: Sequence[str], *, ttl_seconds: int) -> None:
        self._service.watches.watch(self._viewer, {"ids": ids, "ttlSeconds": ttl_seconds})

    def remember(self, *, id: str, **fields: Any) -> None:
        self._service.writer.put(self._viewer, id, fields)

    def revise(self, id: str, revision: int, **fields: Any) -> None:
        self._service.writer.put(self._viewer, id, fields, [revision])

    def withdraw(self, id: str, revision: int, *, reason: str) -> None:
        self._service.lifecycle.withdraw(self._viewer, id, [revision], {"reason": reason})

    def supersede(self, id: str, revision: int, older: Sequence[str], *, revisions: Mapping[str, int]) -> None:
        self._service.linker.supersede(self._viewer, id, [revision], {"ids": older, "revisions": revisions})

    def import_rows(self, rows: Sequence[Mapping[str, Any]]) -> list[ImportResult]:
        return self._service.importer.import_rows(self._viewer, {"rows": rows}).results


Target = Client | LocalStore


def find(target: Target, memory_id: str) -> MemoryView | None:
    try:
        return target.get(memory_id)
    except NotFound:
        return None
