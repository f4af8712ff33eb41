"""Works out what a consent frees of stored memories: a whole one, single values, or some of its parts."""

import re
from collections.abc import Iterable
from dataclasses import replace

from agent_memory.domain.memory import Memory
from agent_memory.service.authz.viewer import Viewer
from agent_memory.warrant.consent import Consent, Covers, merged
from agent_memory.warrant.parts import Part
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.record import Classed, Record

_HEADING = re.compile(r"^#{1,6} .*", re.MULTILINE)
_LEAD_IN = re.compile(r"^.*(?:[:：][*_ \t]*|\|.*\n[ \t|:-]*-[ \t|:-]*(?:\n.*\|.*)*)\s*\Z", re.MULTILINE)
_LOOKED_BACK = 2000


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
                around = (memory.title or "", *memory.tags, *_lines_that_introduce(memory, memory.named_parts[name]))
                record = Record(memory.id + name, part.content, tags=around, labels=memory.scopes)
                parts.append(Classed(record, part.classification))
    named_too = (part_id for part_id, (memory_id, _) in places.items() if memory_id in consent.ids)
    found = []
    for record_id, values in replace(consent, ids=(*consent.ids, *named_too)).covers(wholes, policy, parts):
        if record_id in places:
            memory_id, name = places[record_id]
            found.append((memory_id, tuple(f"{name}:{value}" for value in values) or (name,)))
        else:
            found.append((record_id, values))
    return merged(found)


def _lines_that_introduce(memory: Memory, part: Part) -> list[str]:
    """The heading above a part, and the label or the head of the table that it follows."""
    before = memory.content[: part.at].replace("\r\n", "\n")
    lead_in = _LEAD_IN.search(before[-_LOOKED_BACK:].rstrip())
    return [*_HEADING.findall(before)[-1:], *([lead_in[0].partition("\n")[0]] if lead_in else [])]
