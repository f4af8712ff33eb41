"""Shared, permissioned memory for AI agents and people."""

from importlib import import_module
from typing import TYPE_CHECKING

from agent_memory.errors import AgentMemoryError
from agent_memory.hooks import register_escalation_hook

if TYPE_CHECKING:
    from agent_memory.embedded import AgentMemory

__all__ = ["AgentMemory", "AgentMemoryError", "register_escalation_hook"]


def __getattr__(name: str) -> object:
    # On first use, so that importing the warrant or asking for `--help` loads no database driver.
    if name == "AgentMemory":
        return import_module("agent_memory.embedded").AgentMemory
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
