"""Gives what is known about a user's message as one piece of text, ready for a model's prompt."""

import json
import math
from collections.abc import Iterable

from agent_memory.common.frames import framed, steering
from agent_memory.contract.memory import MemoryView
from agent_memory.contract.recall import CONTEXT, MAX_QUERY_CHARS, Context, ContextQuery, Query
from agent_memory.search.relevance import has_a_subject
from agent_memory.service.authz.redaction import redact
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.service.handlers import handles
from agent_memory.service.recall.gate import Outcome, gate_for, rule
from agent_memory.service.recall.reader import Reader
from agent_memory.service.recall.selection import selection_for

_HITS = 20
# It is far below a search's `relevant`: what a person once said seldom has the words of the question that needs it.
# It was chosen by measuring; see docs/benchmarks.md.
_LEAST_RELEVANCE = 0.1
_WITH_TEXT = "pass", "minimal", "inform"
_FRAME_CHARS = len(framed(""))


class Contexts:
    def __init__(self, core: Core, reader: Reader) -> None:
        self._core, self._reader = core, reader

    @handles(CONTEXT)
    def context(self, viewer: Viewer, wanted: ContextQuery) -> Context:
        core, viewer = self._core, viewer.through_the_gate()
        fields = {name: value for name, value in wanted if name not in ("q", "budget")}
        query = Query(q=_shortened(wanted.q), limit=_HITS).model_copy(update=fields)
        found = self._reader.outcome_of(viewer, query, core.embed_query(query.q)) if query.q else Outcome([])
        with core.database.read() as tx:
            gate, selection = gate_for(core, viewer, tx), selection_for(core, viewer, tx, query)
            views = redact(viewer, tx, tx.pins.memories(viewer.id, selection))
        pinned = rule(viewer, gate, views, (), core.clock())

        advice = steering(found.guidance)
        advice = advice if len(advice) <= wanted.budget // 2 else ""
        hits = (each for each in found.memories if _may_bear_on_it(each))
        lines = _packed([*pinned.memories, *hits], wanted.budget - _FRAME_CHARS - len(advice) - 1)
        entries = {(each.memory_id, each.verdict): each for each in (*pinned.entries, *found.entries)}.values()
        told = (each for each in entries if each.memory_id in lines or each.verdict not in _WITH_TEXT)
        core.audit.record_read(list(told))
        stored = framed("\n".join(lines.values())) if lines else ""
        return Context(text=f"{stored}\n{advice}".strip())


def _shortened(message: str) -> str:
    """The start and the end of a long message, where people say what they want."""
    half = MAX_QUERY_CHARS // 2
    return message if len(message) <= MAX_QUERY_CHARS else f"{message[: half - 1]} {message[-half:]}"


def _may_bear_on_it(hit: MemoryView) -> bool:
    return (hit.relevance or 0) >= _LEAST_RELEVANCE and (hit.kind == "note" or has_a_subject(hit.content))


def _packed(views: Iterable[MemoryView], budget: int) -> dict[str, str]:
    """By id, a line for each memory that fits. Messages come last and in order, so that a correction follows."""
    fitting: dict[str, tuple[MemoryView, str]] = {}
    for view in views:
        lines = (_line(view, text) for text in (view.excerpt, view.content) if text)
        if view.id not in fitting and (line := next((each for each in lines if len(each) < budget), None)):
            fitting[view.id] = view, line
            budget -= len(line) + 1
    ordered = sorted(fitting.values(), key=lambda each: each[0].at.timestamp() if each[0].at else -math.inf)
    return {view.id: line for view, line in ordered}


def _line(view: MemoryView, text: str) -> str:
    """One line of JSON, so that no text can pose as another memory."""
    about = {"speaker": view.speaker} if view.kind == "message" else {"title": view.title}
    return json.dumps({"date": f"{view.at or view.updated_at:%Y-%m-%d}", **about, "text": text}, ensure_ascii=False)
