"""Calls a host program's bootstrap sections and annotators, outside any transaction. One that fails is skipped."""

from itertools import islice

from pydantic import JsonValue, StrictStr, TypeAdapter

from agent_memory import hooks
from agent_memory.contract.memory import MemoryView
from agent_memory.service.authz.resolved import ResolvedPrincipal
from agent_memory.service.authz.viewer import Viewer

_MOST_IN_A_SECTION = 200
_IDS = TypeAdapter(list[StrictStr])
_NOTES = TypeAdapter(dict[str, JsonValue])


def sections(viewer: Viewer, query: str) -> dict[str, list[str]]:
    """The ids that each registered section asks for."""
    asked = {}
    for name, section in hooks.sections[:]:
        with hooks.forgiving(f"The bootstrap section {name}"):
            asked[name] = _IDS.validate_python(islice(section(ResolvedPrincipal.of(viewer), query), _MOST_IN_A_SECTION))
    return asked


def annotated(viewer: Viewer, hits: list[MemoryView]) -> list[MemoryView]:
    notes: dict[str, dict[str, JsonValue]] = {}
    for name, annotator in hooks.annotators[:] if hits else ():
        with hooks.forgiving(f"The search annotator {name}"):
            copies = [hit.model_copy(deep=True) for hit in hits]
            given = _NOTES.validate_python(annotator(ResolvedPrincipal.of(viewer), copies))
            for memory_id, note in _NOTES.validate_json(_NOTES.dump_json(given)).items():
                notes.setdefault(memory_id, {})[name] = note
    return [hit.model_copy(update={"annotations": notes[hit.id]}) if hit.id in notes else hit for hit in hits]
