"""Classes the stored memories by a new policy in many short transactions, so that other writers get their turn."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count
from typing import NamedTuple

from agent_memory.domain.memory import Memory
from agent_memory.domain.scanning import scanned, stays_ordinary
from agent_memory.service.core import Core
from agent_memory.service.pacing import STEP, in_steps
from agent_memory.service.policy import has_other_classes, in_force, save_reclassed
from agent_memory.service.write.changeset import Changeset
from agent_memory.store.tables.memories import in_batches
from agent_memory.store.tables.policies import Version
from agent_memory.warrant.policy import EDITION, Policy

_POLL_SECONDS = 0.25
# If other writers keep ahead of this many passes, the last one holds the lock.
_MOST_PASSES = 10

Scan = Callable[[Memory], Memory]


class Rescanned(NamedTuple):
    """A memory as it was read, and as a new policy classes it."""

    read: Memory
    anew: Memory


def adopt_settings(core: Core) -> None:
    """Put the stricter parts of the settings' policy in force, as `Policies.adopt` does in one transaction."""
    with core.database.read() as tx:
        stored, edition = in_force(tx)
        needs_a_pass = edition >= EDITION and has_other_classes(core.policies.at_start(tx), stored)
    if not needs_a_pass:
        with core.changing() as change:
            core.policies.adopt(change)
        return
    with changing_the_policy(core):
        while True:
            with core.database.read() as tx:
                if not core.policies.is_due(tx):
                    return
                stored, wanted, version = in_force(tx)[0], core.policies.at_start(tx), tx.policies.version()
            _tighten(core, stored, wanted, version)


@contextmanager
def changing_the_policy(core: Core) -> Iterator[None]:
    """Wait until no other process is changing the policy, and keep them from it."""
    while True:
        with core.database.alone("policy") as is_mine:
            if is_mine:
                yield
                return
        time.sleep(_POLL_SECONDS)


def sparing(scan: Scan, stored: Policy, wanted: Policy) -> Scan:
    """A scan by a new policy that passes over the memories which it cannot change. In most stores, that is most."""
    return lambda memory: memory if stays_ordinary(memory, stored, wanted) else scan(memory)


def rescanned(core: Core, ids: Sequence[str], scan: Scan) -> Iterator[Rescanned]:
    """Those of some memories that a scan changes. It runs outside any transaction."""
    for batch in in_batches(ids):
        with core.database.read() as tx:
            read = tx.memories.many(batch)
        for memory in (read[each] for each in batch if each in read):
            if (anew := scan(memory)) != memory:
                yield Rescanned(memory, anew)


def save_rescanned(change: Changeset, found: Rescanned, scan: Scan) -> bool:
    """Save what a scan found, unless the text has changed since. Returns whether the memory's readers changed."""
    memory = change.tx.memories.get(found.read.id)
    if memory is None or memory.text != found.read.text:
        return False
    return save_reclassed(change, memory, found.anew if memory == found.read else scan(memory))


def _tighten(core: Core, stored: Policy, wanted: Policy, version: Version) -> None:
    """Class the memories by a stricter policy, and store it last, unless the policy is no longer `version`.

    So no read sees the new policy with the old classes, and after a crash the next start finds the change still due.
    """
    scan = sparing(partial(scanned, scanner=core.policies.scanner(wanted)), stored, wanted)
    seq, reclassed = None, 0
    for passes in count(1):
        with core.database.read() as tx:
            # A superseded memory would come back for a while if its replacement were withheld before it.
            ids = tx.memories.ids_superseded_first() if seq is None else tx.memories.ids_changed_after(seq)
            seq = tx.changes.head()
        for some in in_steps(rescanned(core, ids, scan)):
            with core.changing() as change:
                reclassed += sum(save_rescanned(change, each, scan) for each in some)
        with core.changing() as change:
            tx = change.tx
            if tx.policies.version() != version:
                return
            if tx.changes.head() - seq <= STEP or passes == _MOST_PASSES:
                for memory in (tx.memories.many([each])[each] for each in tx.memories.ids_changed_after(seq)):
                    reclassed += save_reclassed(change, memory, scan(memory))
                core.policies.store(change, wanted, reclassed)
                return
