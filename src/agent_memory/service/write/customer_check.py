"""Flags what goes `global` with a customer's details in it: by patterns at once, and by a model after the commit."""

import logging
from dataclasses import replace

from agent_memory.access.labels import GLOBAL
from agent_memory.domain.memory import ContentFlag, Memory, Status
from agent_memory.errors import Unavailable
from agent_memory.models.asking import Answer, Asker
from agent_memory.models.chat import chat_with
from agent_memory.models.parts import parts
from agent_memory.screening.customers import Customers
from agent_memory.service.core import Core
from agent_memory.service.jobs.rechecking import recheck
from agent_memory.service.write.changeset import Changeset
from agent_memory.service.write.edits import without_auto_links
from agent_memory.store.tables.jobs import Job

log = logging.getLogger(__name__)

CUSTOMER_JOB = "customer-check"

_TASK = """\
`texts` are the fields of a note that everyone in a company can read. Decide whether they hold a detail of one \
particular customer: its name, its people, hosts, addresses, accounts or data, or an incident that would identify it. \
General lessons, public products and the company's own systems do not count."""


class _Found(Answer):
    customer_detail: bool


class CustomerCheck:
    def __init__(self, core: Core) -> None:
        self._core = core
        wanted = core.settings.customer_content_check
        is_on = wanted.mode == "flag"
        self._customers = Customers(wanted.patterns) if is_on else None
        self._model = (
            Asker(chat_with(core.settings.models.generative[wanted.model])) if is_on and wanted.model else None
        )

    def checked(self, change: Changeset, stored: Memory | None, memory: Memory, *, imported: bool = False) -> Memory:
        """The memory, flagged if it is global and names a customer. An import keeps the flag that it came with."""
        was_global = stored is not None and GLOBAL in stored.scopes
        if stored and was_global and _texts(stored) == _texts(memory):
            return memory
        if stored and change.tx.jobs.get(CUSTOMER_JOB, memory.id):
            memory = replace(memory, flagged_through=stored.revision)
        if self._customers is None or GLOBAL not in memory.scopes or memory.scope_confirmed:
            return memory
        flag = memory.content_flag
        if labels := self._customers.named_in(_texts(memory)):
            carried = flag if imported else None
            return replace(
                memory, content_flag=carried or ContentFlag(flag.since if flag else change.now, "pattern", labels)
            )
        if imported:
            return memory
        if self._model:
            change.tx.jobs.add(CUSTOMER_JOB, memory.id, change.now)
        # The model's flag stays until it has read the new text, or any edit would publish the note meanwhile.
        return memory if self._model and flag and flag.source == "model" else replace(memory, content_flag=None)

    def ask_model(self, job: Job) -> None:
        def ask(memory: Memory) -> bool | None:
            if not (self._model and _needs_model_check(memory)) or memory.classification.is_a_credential:
                return None
            try:
                questions = parts({"texts": _texts(memory)}, self._model.room)
                return any(self._model.ask(_TASK, each, _Found).customer_detail for each in questions)
            except Unavailable as cause:
                if job.attempts == 1:
                    log.warning("The customer check's model failed (%s), and will be asked again.", cause)
                raise

        def apply(memory: Memory, found: bool | None, now: int) -> Memory:
            if found is None or not _needs_model_check(memory) or (found and memory.content_flag):
                return memory
            if not found:
                return replace(memory, content_flag=None)
            return replace(
                without_auto_links(memory), content_flag=ContentFlag(now, "model"), flagged_through=memory.revision
            )

        recheck(self._core, job, _texts, ask, apply)


def _texts(memory: Memory) -> tuple[str, ...]:
    return memory.id, *memory.wording, *memory.supersedes


def _needs_model_check(memory: Memory) -> bool:
    is_settled = memory.scope_confirmed or (memory.content_flag and memory.content_flag.source == "pattern")
    return GLOBAL in memory.scopes and memory.status is not Status.WITHDRAWN and not is_settled
