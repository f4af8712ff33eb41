"""What a tool works on: a server through the typed client, or the local store behind the same calls."""

import os
from pathlib import Path

from agent_memory.client import Client
from agent_memory.common.connection import read_env_file
from agent_memory.contract.memory import MemoryView
from agent_memory.embedded import LocalStore
from agent_memory.errors import NotFound
from agent_memory.settings import Settings, data_folder, load_settings
from agent_memory.warrant.policy import Policy

PATIENCE = 900
"""The timeout of one request, in seconds. A batch of long texts takes the server's embedder minutes."""


def variable(name: str) -> str | None:
    return os.environ.get(name, read_env_file().get(name))


def server_url(named: str | None) -> str | None:
    """The server to use, if any. An env file with a data folder gives none, as its server may not be running."""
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


Target = Client | LocalStore


def find(target: Target, memory_id: str) -> MemoryView | None:
    try:
        return target.get(memory_id)
    except NotFound:
        return None
