"""Flags a customer's details where others would read them: in `global`, or in another customer's scope.

Patterns are matched at once. A model reads global memories too, after the commit.
"""

import logging
from dataclasses import replace

from agent_memory.access.labels import ALL_CUSTOMERS, GLOBAL, Patterns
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
_CUSTOMERS = Patterns.of([ALL_CUSTOMERS])
_EVERYONE = frozenset([GLOBAL])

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
        """The memory, flagged if it names a customer to other readers. An import keeps the flag that it came with."""
        if stored and _checked_scopes(stored) != _checked_scopes(memory):
            memory = _moved(stored, memory)
        elif stored and _texts(stored) == _texts(memory) and stored.content_flag == memory.content_flag:
            return memory
        if stored and change.tx.jobs.get(CUSTOMER_JOB, memory.id):
            memory = replace(memory, flagged_through=stored.revision)
        if self._customers is None or not _checked_scopes(memory) or memory.scope_confirmed:
            return memory
        flag = memory.content_flag
        if labels := _misplaced(self._customers, memory):
            carried = flag if imported else None
            return replace(
                memory, content_flag=carried or ContentFlag(flag.since if flag else change.now, "pattern", labels)
            )
        if imported:
            return memory
        if self._model and GLOBAL in memory.scopes:
            change.tx.jobs.add(CUSTOMER_JOB, memory.id, change.now)
        # The model's flag stays until it has read the new text, or any edit would publish the note meanwhile.
        return memory if self._model and flag and flag.source == "model" else replace(memory, content_flag=None)

    def ask_model(self, job: Job) -> None:
        def ask(memory: Memory) -> bool | None:
            if not (self._model and _needs_model_check(memory)) or memory.classification.is_a_credential:
                return None
            try:
                harmless = (each for each in memory.parts if not memory.of_parts([each]).classification.is_a_credential)
                questions = parts({"texts": _texts(replace(memory, parts=tuple(harmless)))}, self._model.room)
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


def _checked_scopes(memory: Memory) -> frozenset[str]:
    """The scopes for which a memory is checked: `global` if it has that, and else its customers'."""
    return _EVERYONE if GLOBAL in memory.scopes else frozenset(filter(_CUSTOMERS.covers, memory.scopes))


def _moved(stored: Memory, memory: Memory) -> Memory:
    """A memory whose checked scopes have changed, without the flag or the confirmation that was about the old ones."""
    before, after = _checked_scopes(stored), _checked_scopes(memory)
    if before == _EVERYONE or not after:
        memory = replace(memory, content_flag=None)
    # What a reviewer let everyone read may go anywhere. What they let one customer read may not.
    return replace(memory, scope_confirmed=None) if before - _EVERYONE else memory


def _misplaced(customers: Customers, memory: Memory) -> tuple[str, ...]:
    """The labels of the details that do not belong in a memory's scopes."""
    if GLOBAL in memory.scopes:
        return customers.named_in(_texts(memory))
    # A host rule with another kind of label does not say whose host it is, so it may be this customer's.
    return tuple(filter(_CUSTOMERS.covers, customers.named_in(_texts(memory), besides=_checked_scopes(memory))))


def _texts(memory: Memory) -> tuple[str, ...]:
    return memory.id, *memory.wording, *memory.supersedes


def _needs_model_check(memory: Memory) -> bool:
    is_settled = memory.scope_confirmed or (memory.content_flag and memory.content_flag.source == "pattern")
    return GLOBAL in memory.scopes and memory.status is not Status.WITHDRAWN and not is_settled
