"""Shared, permissioned memory for AI agents and people."""

from importlib import import_module
from typing import TYPE_CHECKING

from agent_memory.access.principals import HostUser
from agent_memory.errors import AgentMemoryError
from agent_memory.hooks import (
    register_bootstrap_section,
    register_escalation_hook,
    register_memory_sink,
    register_search_annotator,
    set_principal_resolver,
)

if TYPE_CHECKING:
    from agent_memory.api.hosting import can_read_labels, create_app, resolve_principal, scan_memories
    from agent_memory.embedded import AgentMemory

__all__ = [
    "AgentMemory",
    "AgentMemoryError",
    "HostUser",
    "can_read_labels",
    "create_app",
    "register_bootstrap_section",
    "register_escalation_hook",
    "register_memory_sink",
    "register_search_annotator",
    "resolve_principal",
    "scan_memories",
    "set_principal_resolver",
]


def __getattr__(name: str) -> object:
    # On first use, so that importing the warrant or asking for `--help` loads no database driver.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(
        import_module("agent_memory.embedded" if name == "AgentMemory" else "agent_memory.api.hosting"), name
    )
