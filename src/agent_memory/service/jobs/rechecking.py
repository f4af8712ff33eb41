"""A background job that asks a model about a memory: read it, ask, and apply the answer if it still fits."""

from collections.abc import Callable
from typing import TypeVar

from agent_memory.domain.memory import Memory
from agent_memory.service.core import Core
from agent_memory.store.tables.jobs import Job

_Answer = TypeVar("_Answer")


def recheck(
    core: Core,
    job: Job,
    text_of: Callable[[Memory], object],
    ask: Callable[[Memory], _Answer],
    apply: Callable[[Memory, _Answer, int], Memory],
) -> None:
    """Run `ask` outside any transaction, then save what `apply` makes of the current memory, the answer and the time.

    The answer is dropped if `text_of` the memory has changed meanwhile, since that edit asked for a job of its own.
    """
    with core.database.read() as tx:
        read = tx.memories.get(job.subject)
    asked = read and (text_of(read), ask(read))
    with core.changing() as change:
        memory = change.tx.memories.get(job.subject)
        if asked and memory and text_of(memory) == asked[0]:
            change.save(apply(memory, asked[1], change.now))
        change.tx.jobs.finish(job)
