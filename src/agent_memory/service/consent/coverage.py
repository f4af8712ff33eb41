"""Works out what a consent frees of stored memories: a whole one, single values, or some of its parts."""

from collections.abc import Iterable
from dataclasses import replace

from agent_memory.domain.memory import Memory
from agent_memory.service.authz.viewer import Viewer
from agent_memory.warrant.blocks import introduction
from agent_memory.warrant.consent import Consent, Covers, merged
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.record import Classed, Record


def freed_by(viewer: Viewer, consent: Consent, memories: Iterable[Memory], policy: Policy) -> Covers:
    """By id, the names of what is freed: `NAME` for a value, `#2` for a part, `#2:NAME` for both, or none for all."""
    wholes, parts, places = [], [], {}
    for memory in memories:
        if not viewer.may_read(memory.key):
            wholes += [memory.whole().classed()] * viewer.consent_could_free(memory.key)
            continue
        for name, part in viewer.withheld_parts(memory).items():
            if viewer.consent_could_free(part.key):
                places[memory.id + name] = memory.id, name
                parts.append(_part(memory, name))
    named_too = (part_id for part_id, (memory_id, _) in places.items() if memory_id in consent.ids)
    found = []
    for record_id, values in replace(consent, ids=(*consent.ids, *named_too)).covers(wholes, policy, parts):
        if record_id in places:
            memory_id, name = places[record_id]
            found.append((memory_id, tuple(f"{name}:{value}" for value in values) or (name,)))
        else:
            found.append((record_id, values))
    return merged(found)


def nameable(memory: Memory) -> list[Classed]:
    """All that a consent could name of a memory, for any viewer."""
    # Only a sensitive memory is withheld whole from a caller for whom a consent can free it.
    whole = [memory.whole().classed()] if memory.classification.reasons else []
    return whole + [_part(memory, name) for name in memory.named_parts]


def _part(memory: Memory, name: str) -> Classed:
    part = memory.named_parts[name]
    around = (memory.title or "", *memory.tags, *introduction(memory.content[: part.at]))
    alone = memory.of_parts([part])
    return Classed(Record(memory.id + name, alone.content, tags=around, labels=memory.scopes), alone.classification)
