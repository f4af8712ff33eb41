"""Reads finished conversations stretch by stretch, and stores the proposals that pass the checks."""

import logging
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent_memory.access.principals import Kind
from agent_memory.common.times import DAY, MINUTE
from agent_memory.domain.filters import Selection, unexpired
from agent_memory.domain.memory import Memory
from agent_memory.domain.proposals import Proposal, Replaced
from agent_memory.errors import BadSetting, Conflict, Unavailable
from agent_memory.models.asking import Asker
from agent_memory.models.chat import chat_with
from agent_memory.service.authz.key_cache import KeyFilter
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.service.distilling import extraction, support, wording
from agent_memory.service.distilling.proposals import SOURCE, Proposals, pending_for
from agent_memory.service.distilling.replacing import may_replace, similar_notes
from agent_memory.service.distilling.support import Rejection, Supported
from agent_memory.service.identity.authentication import holder_of
from agent_memory.service.write.comparison import compare
from agent_memory.store.database import Transaction
from agent_memory.store.tables.conversations import Conversation
from agent_memory.store.tables.jobs import Job

log = logging.getLogger(__name__)

DISTIL_JOB = "distil"
MOST_PENDING = 100
"""An owner's conversations wait while this many proposals do, so that an import floods no inbox."""
_MOST_MESSAGES = 40
_FIRST_REST = 10 * MINUTE


class Stretch(NamedTuple):
    """What came of some messages: how many there were, and how many notes met which end."""

    counts: Counter[str]
    failure: str | None = None


class _Rest(NamedTuple):
    until: int
    length: int


class Distiller:
    def __init__(self, core: Core, proposals: Proposals) -> None:
        self._core, self._proposals = core, proposals
        self._resting: dict[Conversation, _Rest] = {}
        """The conversations on which the model failed. Each waits ever longer, so that the others get their turn."""
        wanted = core.settings.distilling
        chat = chat_with(core.settings.models.generative[wanted.model]) if wanted.model else None
        self._asker = Asker(chat, wanted.timeout_seconds, purpose=extraction.PURPOSE) if chat else None

    def work(self, job: Job) -> None:
        """The background job: one stretch for each owner, and again at once while that goes well."""
        core, stretches = self._core, []
        idle_since = core.clock() - core.settings.distilling.idle_minutes * MINUTE
        if asker := self._asker:
            with core.database.read() as tx:
                owners = tx.undistilled.owners()
            stretches = [each for owner in owners if (each := self._next(asker, owner, idle_since))]
        for failure in {each.failure for each in stretches if each.failure}:
            log.warning("Distilling failed (%s). The conversation will be tried again later.", failure)
        with core.database.write() as tx:
            if asker:
                goes_on = any(not each.failure for each in stretches)
                tx.jobs.add(DISTIL_JOB, "", core.clock() + (0 if goes_on else MINUTE))
            else:
                tx.jobs.finish(job)

    def now(self, viewer: Viewer) -> Iterator[Stretch]:
        """Distil a person's own conversations, finished or not, and yield each stretch as it is done."""
        viewer.require_person()
        if self._asker is None:
            raise BadSetting("Distilling is off. Set distilling.model in config.yaml to an entry of models.generative.")
        with self._core.database.alone(DISTIL_JOB) as is_mine:
            if not is_mine:
                raise Conflict("already_distilling", "Another process is distilling. Its proposals will appear.")
            while stretch := self._next(self._asker, viewer.id, None):
                yield stretch

    def model_failure(self) -> str | None:
        """Try the model now, on no one's words, and return the cause if it fails."""
        try:
            if self._asker:
                extraction.ask(self._asker, [{"speaker": "user", "text": "Hello."}])
        except Unavailable as error:
            return error.message
        return None

    def _next(self, asker: Asker, owner: str, idle_since: int | None) -> Stretch | None:
        """Distil the oldest stretch of an owner's that is due, if there is one."""
        core, now = self._core, self._core.clock()
        with core.database.read() as tx:
            agent = _agent_of(tx, owner)
            if agent is None or len(pending_for(agent, tx)) >= MOST_PENDING:
                return None
            selection = self._readable(agent, tx)
            found = (Conversation(each, owner) for each in tx.undistilled.conversations(owner, selection, idle_since))
            due = next((each for each in found if each not in self._resting or self._resting[each].until <= now), None)
            if due is None:
                return None
            messages = extraction.stretch_of(asker, tx.undistilled.messages(owner, due.id, selection, _MOST_MESSAGES))
        try:
            counts = self._distil(asker, agent, messages)
        except Unavailable as error:
            length = min(2 * self._resting[due].length, DAY) if due in self._resting else _FIRST_REST
            self._resting[due] = _Rest(core.clock() + length, length)
            return Stretch(Counter(), error.message)
        self._resting.pop(due, None)
        return Stretch(counts)

    def _readable(self, agent: Viewer, tx: Transaction) -> Selection:
        """The messages that the agent may read, but for those that wait for a reviewer."""
        admitted = self._core.key_cache.admitted
        suspect = set(admitted(tx, KeyFilter(agent, kind="message", only_flagged=True)))
        keys = tuple(each for each in admitted(tx, KeyFilter(agent, kind="message")) if each not in suspect)
        return Selection(keys, conditions=(unexpired(self._core.clock()),))

    def _distil(self, asker: Asker, agent: Viewer, messages: Sequence[Memory]) -> Counter[str]:
        core, counts = self._core, Counter(messages=len(messages))
        core.audit.note_given(agent, messages, SOURCE)
        new: list[Proposal] = []
        for pick in extraction.picks(asker, messages):
            found = support.checked(pick.note, pick.quote, pick.speaker, messages)
            outcome = self._proposal(asker, agent, found, new) if isinstance(found, Supported) else found
            if isinstance(outcome, Proposal):
                new.append(outcome)
            else:
                counts[outcome.value] += 1
        with core.database.write() as tx:
            # While the model thought, a message may have been erased, or read by another node.
            unread = tx.undistilled.mark_read([each.id for each in messages])
            current = tx.memories.many(each.message_id for each in new)
            new = [each for each in new if each.message_id in unread and each.rests_on(current[each.message_id])]
            for proposal in new:
                tx.proposals.save(proposal)
        counts.update("accepted" if self._proposals.accept_if_chosen(agent, each.id) else "proposed" for each in new)
        return counts

    def _proposal(self, asker: Asker, agent: Viewer, found: Supported, new: list[Proposal]) -> Proposal | Rejection:
        """A supported note as a proposal, unless it is known already. Earlier proposals are not sent to the model."""
        core, (content, quote, message) = self._core, found
        similar = similar_notes(core, agent, content, message)
        with core.database.read() as tx:
            dismissed = tx.proposals.of(agent.id, dismissed=True)
            waiting = [each for each, source in pending_for(agent, tx) if source.project in (None, message.project)]
            older = [each for each in similar if may_replace(tx, message, each)]
        known: list[Memory | Proposal] = [*similar, *waiting, *new]
        if any(wording.repeats(content, each.content) for each in known) or any(
            each.quote == quote or wording.resembles(content, each.content) for each in dismissed
        ):
            return Rejection.REPEATED
        core.audit.note_given(agent, older, SOURCE)
        notes = [{"title": each.title, "content": each.content} for each in older]
        verdicts = zip(older, compare(asker, {"content": content}, notes) if older else (), strict=False)
        replaces = next(
            (Replaced(each.id, each.text_revision) for each, said in verdicts if said == "supersedes"), None
        )
        return Proposal(uuid.uuid4().hex, agent.id, content, message.id, quote, core.clock(), replaces)


def _agent_of(tx: Transaction, owner: str) -> Viewer | None:
    """The model reads as the owner's agent, but without personal matters: the owner did not choose who runs it."""
    agent = holder_of(tx, owner, SOURCE, Kind.AGENT)
    return agent and agent.reticent()
