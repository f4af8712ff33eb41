"""A person's release of a withheld memory, which also frees what was withheld only through it."""

from collections.abc import Sequence
from dataclasses import replace

from agent_memory.domain.memory import Memory
from agent_memory.service.audit import decision
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.write.changeset import Changeset


def release(viewer: Viewer, change: Changeset, memory: Memory) -> Memory:
    """Lift every cause that the memory has now. The caller has checked that the viewer may."""
    tx = change.tx
    if why := memory.classification.why:
        tx.decisions.add([decision(change.now, "release", why, None, viewer, memory)])
    waiting = change.save(replace(memory, classification=memory.classification.release()))
    while waiting:
        source = waiting.pop()
        heirs = [each.id for each in tx.memories.linking_to(source.id, "inherits")]
        history = change.history(source.id) if heirs else []
        for heir in (tx.memories.many([each])[each] for each in heirs):
            if not (heir.classification.reasons and _vouches_for(history, heir)):
                continue
            classed = heir.classification.freed_from(source.id, source.classification.passed_on)
            # An upgraded store names only the first source of each class.
            for other in tx.memories.many(set(heir.derives_from) - {source.id}).values():
                classed = classed.inheriting(other.id, other.classification.passed_on)
            [saved] = change.save(replace(heir, classification=classed))
            if classed.passed_on < heir.classification.passed_on:
                tx.decisions.add([decision(change.now, "release", "through its source", None, viewer, saved)])
                waiting.append(saved)
    return tx.memories.many([memory.id])[memory.id]


def _vouches_for(history: Sequence[Memory], heir: Memory) -> bool:
    """Whether releasing a source as it reads now covers what an heir may have copied from it.

    It does if the source reads as it did when the heir was last written, or as it did whenever it was sensitive.
    `history` is every revision of the source, oldest first.
    """
    source = history[-1]
    if len(history) < source.revision:
        return False  # Some revisions were erased, so nobody knows what they said.
    written_at = (heir.last_editor or heir.author).at
    earlier = [each for each in history if each.updated_at <= written_at] or history[:1]
    return {source.text} in ({earlier[-1].text} | _sensitive_texts(earlier), _sensitive_texts(history))


def _sensitive_texts(revisions: Sequence[Memory]) -> set[object]:
    return {each.text for each in revisions if each.classification.passed_on}
