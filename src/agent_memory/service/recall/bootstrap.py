"""Chooses what an agent is given as it starts, and packs it into a budget."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from agent_memory.contract.memory import MemoryView
from agent_memory.contract.recall import Listed
from agent_memory.domain.filters import Selection, Tagged
from agent_memory.domain.memory import Memory
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.store.database import Transaction

LISTED = "listed"
"""The section of the memories that a map only names."""

_MOST_LISTED, _LINE_CHARS = 200, 160
_RULE_TAGS = ("rule", "type:feedback", "type:user")
_HEADING = re.compile(r"#{1,3} (\S.*)")
_COMMAND = re.compile(r"\W*(always|never|don['’]t|do not|prefer|avoid)\b", re.IGNORECASE)


def to_list(core: Core, tx: Transaction, viewer: Viewer, selection: Selection, project: str | None) -> list[Memory]:
    """The memories for a map: the project's, then the user's own that have none. Standing rules come first."""
    keys = core.key_cache.keys(tx, selection.keys)
    of_project = [each for each in selection.keys if project and keys[each].project == project]
    own = [each for each in selection.keys if keys[each].owner == viewer.id and not (project and keys[each].project)]
    found: dict[str, Memory] = {}
    for some in (of_project, own):
        # An old rule is looked for by its tag, so that newer memories cannot push it past the limit.
        for tagged in ((), *((Tagged(tag),) for tag in _RULE_TAGS)) if some else ():
            narrowed = replace(selection, keys=tuple(some), also=(), conditions=selection.conditions + tagged)
            found |= {each.id: each for each in tx.memories.page(narrowed, _MOST_LISTED)}
    return sorted(found.values(), key=lambda each: not _is_a_rule(each))[:_MOST_LISTED]


def _is_a_rule(memory: Memory) -> bool:
    return any(tag in _RULE_TAGS for tag in memory.tags) or bool(_COMMAND.match(memory.title or memory.content))


def packed(sections: Mapping[str, Iterable[MemoryView]], budget: int) -> list[MemoryView]:
    """The memories that fit a budget of characters, in order and each once."""
    fitting: dict[str, MemoryView] = {}
    for section, views in sections.items():
        for view in views:
            entry = view.model_copy(update={"section": section})
            if view.id not in fitting and size(entry) <= budget:
                fitting[view.id] = entry
                budget -= size(entry)
    return list(fitting.values())


def size(view: MemoryView) -> int:
    return len(line_of(view).title) if view.section == LISTED else len(view.title or "") + len(view.content)


def line_of(view: MemoryView) -> Listed:
    words = (view.title or view.content[: 2 * _LINE_CHARS]).split()
    # A file's name says less than the heading that the file opens with.
    if len(words) == 1 and (heading := _HEADING.match(view.content)):
        words = [f"{words[0]}:", *heading[1].split()]
    title = " ".join(words)
    return Listed(id=view.id, title=title if len(title) <= _LINE_CHARS else title[: _LINE_CHARS - 1] + "…")
