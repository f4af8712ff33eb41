"""A person's release of a withheld memory, which also frees what was withheld only through it."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

from agent_memory.domain.memory import UNTAGGED, Memory
from agent_memory.service.audit import decision
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.write.admission import HUBNESS_JOB
from agent_memory.service.write.changeset import Changeset


def release(viewer: Viewer, change: Changeset, memory: Memory) -> Memory:
    """Release a memory from all its current causes of sensitivity. The caller has checked permission."""
    tx, whole = change.tx, memory.whole()
    if why := whole.classification.why:
        tx.decisions.add([decision(change.now, "release", why, None, viewer, memory)])
    released = replace(whole, classification=whole.classification.release())
    if memory.parts and memory.shared_with and not memory.hold:
        # Hubness was scored without the parts.
        tx.jobs.add(HUBNESS_JOB, memory.id, change.now)
    free_heirs(viewer, change, change.save_scanned(memory, released))
    return tx.memories.many([memory.id])[memory.id]


def free_heirs(
    viewer: Viewer, change: Changeset, sources: Iterable[Memory], only: Container[str] | None = None
) -> None:
    """Remove from all that inherited from these memories, to any depth, the classes that the sources have lost."""
    tx, waiting = change.tx, list(sources)
    while waiting:
        source = waiting.pop()
        heirs = [each.id for each in tx.memories.linking_to(source.id, "inherits") if only is None or each.id in only]
        history = change.history(source.id) if heirs else []
        for heir in (tx.memories.many([each])[each] for each in heirs):
            if not (heir.classification.reasons and vouches_for(history, heir)):
                continue
            classed = heir.classification.freed_from(source.id, heir.inherits(source.whole()))
            [saved] = change.save(replace(heir, classification=classed))
            if classed.passed_on < heir.classification.passed_on:
                tx.decisions.add([decision(change.now, "release", "through its source", None, viewer, saved)])
                waiting.append(saved)


def vouches_for(history: Sequence[Memory], heir: Memory) -> bool:
    """Whether releasing a source as it reads now covers what an heir may have copied from it.

    It does if the source still has every word that it had while sensitive before the heir was last written, and every
    word that it had just before it next became sensitive. `history` is every revision of the source, oldest first.
    """
    source = history[-1]
    if heir.has_unnamed_sources or len(history) < source.revision:
        return False  # Nobody knows what the other sources, or the erased revisions, said.
    written_at = (heir.last_editor or heir.author).at
    then = max(sum(each.updated_at <= written_at for each in history), 1)
    copied = [each for each in history[:then] if each.whole().classification.passed_on]
    copied += list(takewhile(lambda each: not each.whole().classification.passed_on, history[then - 1 :]))[-1:]
    return all(_words(each) <= _words(source) for each in copied)


def _words(memory: Memory) -> set[str]:
    """The words of a memory, apart from its tags. Removing a tag such as `private` must not count as an edit."""
    return {word for text in memory.pieces(UNTAGGED) for word in text.split()}
