"""Lists a person's proposals, and carries out their decisions."""

from dataclasses import replace
from typing import NamedTuple

from agent_memory.access.labels import own_label
from agent_memory.contract.memory import Withholding
from agent_memory.contract.proposals import (
    ACCEPT_PROPOSAL,
    DISMISS_PROPOSAL,
    PROPOSALS,
    SET_PREFERENCE,
    Acceptance,
    Dismissed,
    Preference,
    PreferenceInput,
    ProposalList,
    ProposalView,
    Quote,
)
from agent_memory.contract.write import Written
from agent_memory.domain.memory import Evidence, Memory
from agent_memory.domain.proposals import Proposal
from agent_memory.errors import Forbidden, NotFound
from agent_memory.service.audit import decision
from agent_memory.service.authz.redaction import redact_one, write_reply
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.service.distilling.replacing import may_replace
from agent_memory.service.distilling.support import speaker_of
from agent_memory.service.handlers import handles
from agent_memory.service.write import edits
from agent_memory.service.write.pipeline import Edit, WritePipeline
from agent_memory.store.database import Transaction

SOURCE = "distilling"
"""The name of the credential with which distilling reads, and writes the notes that nobody reviews."""
_TITLE_CHARS = 80


class Pending(NamedTuple):
    proposal: Proposal
    message: Memory


def pending_for(viewer: Viewer, tx: Transaction) -> list[Pending]:
    """The viewer's own proposals whose messages it may read, and which those still support."""
    proposals = tx.proposals.of(viewer.id, dismissed=False)
    messages = tx.memories.many(each.message_id for each in proposals)
    found = (Pending(each, messages[each.message_id]) for each in proposals)
    return [each for each in found if _is_for(viewer, *each)]


class Proposals:
    def __init__(self, core: Core, pipeline: WritePipeline) -> None:
        self._core, self._pipeline = core, pipeline

    @handles(PROPOSALS)
    def listed(self, viewer: Viewer) -> ProposalList:
        with self._core.database.read() as tx:
            views = [self._view(viewer, tx, each) for each in pending_for(viewer, tx)]
            return ProposalList(proposals=views, accept_private=tx.proposals.are_accepted_unseen(viewer.id))

    def oldest(self, viewer: Viewer, most: int) -> list[ProposalView]:
        viewer.require_person()
        with self._core.database.read() as tx:
            return [self._view(viewer, tx, each) for each in pending_for(viewer, tx)[:most]]

    def one(self, viewer: Viewer, proposal_id: str) -> ProposalView:
        viewer.require_person()
        with self._core.database.read() as tx:
            return self._view(viewer, tx, _fetch(viewer, tx, proposal_id))

    @handles(ACCEPT_PROPOSAL)
    def accept(self, viewer: Viewer, proposal_id: str, acceptance: Acceptance) -> Written:
        return self._store(viewer, proposal_id, acceptance)

    def accept_if_chosen(self, agent: Viewer, proposal_id: str) -> bool:
        """Accept a proposal as its owner's agent, if the owner's preference covers it."""
        try:
            self._store(agent, proposal_id, Acceptance.model_validate({}))
        except (Forbidden, NotFound):
            return False
        return True

    @handles(DISMISS_PROPOSAL)
    def dismiss(self, viewer: Viewer, proposal_id: str) -> Dismissed:
        with self._core.database.write() as tx:
            proposal, message = _fetch(viewer, tx, proposal_id, or_dismissed=True)
            viewer.require_editor(message)
            tx.proposals.save(replace(proposal, dismissed=True))
        return Dismissed(id=proposal_id)

    @handles(SET_PREFERENCE)
    def set_preference(self, viewer: Viewer, wanted: PreferenceInput) -> Preference:
        viewer.require_writable([own_label(viewer.id)])
        with self._core.database.write() as tx:
            tx.proposals.set_accepted_unseen(viewer.id, wanted.accept_private)
            choice = "are accepted without review" if wanted.accept_private else "wait for review"
            tx.decisions.add([decision(self._core.clock(), "policy", f"own private proposals {choice}", None, viewer)])
        return Preference(accept_private=wanted.accept_private)

    def _store(self, viewer: Viewer, proposal_id: str, acceptance: Acceptance) -> Written:
        """Write the note and remove the proposal, in one transaction."""

        def prepare(tx: Transaction, now: int) -> list[Edit]:
            pending = _fetch(viewer, tx, proposal_id)
            viewer.require_writable(pending.message.scopes)
            older = None if acceptance.keep_older else _older(viewer, tx, pending)
            if viewer.gated and not _needs_no_review(tx, pending.message, older):
                viewer.require_person()
            note = self._note(viewer, tx, pending, acceptance, now)
            return [Edit(None, replace(note, supersedes=(older.id,) if older else ()))]

        with self._pipeline.write(viewer, prepare) as write:
            write.change.tx.proposals.remove(proposal_id)
            return write_reply(viewer, write.change, write.edits[0].memory, created=True)

    def _note(self, viewer: Viewer, tx: Transaction, pending: Pending, acceptance: Acceptance, now: int) -> Memory:
        """The note that a proposal would become. It has no copy of the quote, which an erasure could not reach."""
        (proposal, message), core = pending, self._core
        content = acceptance.content or proposal.content
        blank = Memory(
            *(proposal.id, proposal.owner_id, None, content),
            scopes=message.scopes,
            author=viewer.stamp(now),
            updated_at=now,
            evidence=(Evidence("memory", message.id),),
            project=message.project,
            written_with=viewer.signature,
        )
        scanner = core.policies.scanner(core.policies.gate(tx).policy)
        # The title is cut from what agents may get, or it could hold the start of a secret.
        open_text = edits.as_new_text(blank, scanner).content
        title = acceptance.title or _title(open_text, min(_TITLE_CHARS, core.settings.limits.title_chars))
        return edits.inheriting(edits.as_new_text(replace(blank, title=title), scanner), [message])

    def _view(self, viewer: Viewer, tx: Transaction, pending: Pending) -> ProposalView:
        (proposal, message), older = pending, _older(viewer, tx, pending)
        note = self._note(viewer, tx, pending, Acceptance.model_validate({}), proposal.created_at)
        reasons = note.whole().classification.lasting
        quote = {
            "text": proposal.quote,
            "speaker": speaker_of(message),
            "role": message.role,
            "message_id": message.id,
            "conversation": message.conversation,
            "at": message.author.at,
        }
        return ProposalView(
            id=proposal.id,
            title=note.title or "",
            content=proposal.content,
            scopes=list(note.scopes),
            project=note.project,
            quote=Quote.model_validate(quote),
            replaces=older and redact_one(viewer, tx, older),
            withheld=tuple(Withholding(class_name=each.class_name, rule=each.rule) for each in reasons),
            created_at=proposal.created_at,
        )


def _is_for(viewer: Viewer, proposal: Proposal, message: Memory) -> bool:
    return proposal.owner_id == viewer.id and viewer.may_read(message.key) and proposal.rests_on(message)


def _fetch(viewer: Viewer, tx: Transaction, proposal_id: str, *, or_dismissed: bool = False) -> Pending:
    proposal = tx.proposals.get(proposal_id)
    message = proposal and tx.memories.get(proposal.message_id)
    if proposal and message and _is_for(viewer, proposal, message) and (or_dismissed or not proposal.dismissed):
        return Pending(proposal, message)
    raise NotFound("proposal_not_found", "No such proposal waits for you.")


def _older(viewer: Viewer, tx: Transaction, pending: Pending) -> Memory | None:
    """The note to supersede, unless it has changed since the model compared the two."""
    named = pending.proposal.replaces
    note = viewer.find(tx, named.id) if named else None
    is_unchanged = note and named and note.text_revision == named.text_revision
    return note if note and is_unchanged and may_replace(tx, pending.message, note) else None


def _needs_no_review(tx: Transaction, message: Memory, older: Memory | None) -> bool:
    """The owner's preference covers private notes in a user's words, which hide no note that was vouched for."""
    is_covered = message.scopes == (own_label(message.owner_id),) and message.role == "user"
    hides_nothing = older is None or (older.author.source == SOURCE and not (older.last_editor or older.confirmed))
    return is_covered and hides_nothing and tx.proposals.are_accepted_unseen(message.owner_id)


def _title(text: str, most: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1].rsplit(' ', 1)[0]}…"
