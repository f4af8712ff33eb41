"""Runs the Claude Code plugin's own code over the store, to show what it would add to a session."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from agent_memory.access.credentials import new_handle
from agent_memory.common.plugin import plugin_module
from agent_memory.contract.recall import BootstrapQuery, Memories, Query
from agent_memory.contract.validation import parse
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.service.recall.reader import Reader

if TYPE_CHECKING:
    from memory_plugin import recall
else:
    recall = plugin_module("recall")

query_of = recall.query_of


@dataclass(frozen=True, slots=True)
class PluginSession:
    """What the plugin adds to a new session, with its default settings."""

    at_start: str
    for_prompt: str
    """For the session's first prompt. It repeats nothing that the start has given whole."""


class PluginSessions:
    def __init__(self, core: Core, reader: Reader) -> None:
        self._core, self._reader = core, reader

    def rehearse(self, caller: Viewer, prompt: str) -> PluginSession:
        # The plugin lowers any credential to an agent's, and opens no turn.
        agent = caller.as_agent()

        def bootstrap(**parameters: object) -> dict[str, Any]:
            start = self._reader.bootstrap(agent, parse(BootstrapQuery, parameters), is_a_preview=True)
            return start.model_dump(mode="json")

        def search(**parameters: object) -> dict[str, Any]:
            query = parse(Query, parameters)
            found = self._reader.outcome_of(agent, query, self._core.embed_query(query.q))
            return Memories(memories=found.memories, guidance=found.guidance).model_dump(mode="json")

        state: dict[str, Any] = {}
        at_start, shown = recall.at_start(bootstrap)
        recall.record_shown(state, shown)
        for_prompt, _ = recall.for_prompt(search, {"session_id": new_handle(), "prompt": prompt}, state)
        return PluginSession(at_start, for_prompt)
