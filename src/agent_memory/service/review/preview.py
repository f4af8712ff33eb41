"""Previews what an agent would be given for a message. The real search runs, but no agent gets the result."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import StrictStr

from agent_memory.access.credentials import new_handle
from agent_memory.access.principals import Kind
from agent_memory.contract.consent import Checked, CheckRequest, NewTurn
from agent_memory.contract.memory import MemoryView, WithheldPart
from agent_memory.contract.recall import Query
from agent_memory.contract.validation import Input, parse, text
from agent_memory.domain.memory import Memory
from agent_memory.service.authz.redaction import redact
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.consent.draft_check import Checks
from agent_memory.service.consent.turns import Turns
from agent_memory.service.core import Core
from agent_memory.service.identity.tokens import OwnTokens
from agent_memory.service.recall import gate
from agent_memory.service.recall.reader import Reader


class Rehearsal(Input):
    message: Annotated[StrictStr, text(1000)]
    token: StrictStr | None = None
    """The id of one of the user's tokens to preview as. Without it, a caller of `kind` with the person's access."""
    kind: Literal["agent", "harness"] = "agent"
    audience: list[StrictStr] | None = None
    draft: StrictStr = ""


@dataclass(frozen=True, slots=True)
class Outcome:
    memory: MemoryView
    """The memory as the person may read it."""
    verdict: str
    """A verdict of the audit log, or `absent` for a memory that the warrant did not rule on."""
    reason: str
    given: MemoryView | None
    lacks: tuple[WithheldPart, ...]
    """The parts that `given` is without."""
    guidance: str | None


@dataclass(frozen=True, slots=True)
class Preview:
    outcomes: list[Outcome]
    derivations: list[str]
    """The guidance that the judge wrote, which does not say for which memory."""
    checked: Checked | None


class Previews:
    def __init__(self, core: Core, reader: Reader, turns: Turns, checks: Checks, tokens: OwnTokens) -> None:
        self._core = core
        self._reader, self._turns, self._checks, self._tokens = reader, turns, checks, tokens

    def rehearse(self, viewer: Viewer, wanted: Rehearsal) -> Preview:
        viewer.require_person()
        agent, query = self._agent(viewer, wanted), Query(q=wanted.message)
        vector = self._core.embed_query(query.q)
        readable = self._reader.answer(viewer, query, vector).memories
        found = self._reader.outcome_of(agent, query, vector)
        outcomes = self._outcomes(viewer, agent, readable, found)
        derivations = sorted(set(found.guidance).difference(each.guidance for each in outcomes))
        return Preview(outcomes, derivations, self._checked(viewer, agent, wanted.draft))

    def _agent(self, viewer: Viewer, wanted: Rehearsal) -> Viewer:
        agent = Viewer(replace(viewer.principal, kind=Kind(wanted.kind)))
        if wanted.token:
            token = self._tokens.one(viewer, wanted.token)
            agent = Viewer(replace(viewer.principal, kind=token.kind).limited_to(token))
        # The turn gets a new session, or the draft check would include the user's real messages.
        new = parse(NewTurn, {"message": wanted.message, "audience": wanted.audience, "session": new_handle()})
        turn, _ = self._turns.planned(agent, new, new_handle())
        return agent.within(turn, self._core.clock())

    def _outcomes(
        self, viewer: Viewer, agent: Viewer, readable: list[MemoryView], found: gate.Outcome
    ) -> list[Outcome]:
        decided = {each.memory_id: (each.verdict or "", each.reason) for each in found.entries if each.memory_id}
        given = {each.id: each for each in found.memories}
        ids = list(dict.fromkeys([*(each.id for each in readable), *decided]))
        with self._core.database.read() as tx:
            stored = tx.memories.many(ids)
            views = redact(viewer, tx, [stored[each] for each in ids])
        outcomes = []
        for view in views:
            memory, got = stored[view.id], given.get(view.id)
            verdict, reason = decided.get(view.id) or _left_out(agent, memory)
            guidance = memory.approved_guidance if verdict in ("guidance", "inform", "derive") else None
            if verdict == "inform":
                got = view.model_copy(update={"content": memory.content, "withheld_parts": ()})
            parts = zip(memory.named_parts, view.withheld_parts, strict=True)
            lacks = tuple(part for name, part in parts if got and name not in got.parts_given)
            outcomes.append(Outcome(view, verdict, reason, got, lacks, guidance))
        return outcomes

    def _checked(self, viewer: Viewer, agent: Viewer, draft: str) -> Checked | None:
        """Check a draft as the agent's harness would: against the whole store, not only what the agent was given."""
        if not draft.strip():
            return None
        turn = agent.turn and replace(agent.turn, is_trusted=True)
        harness = replace(agent, principal=replace(agent.principal, kind=Kind.HARNESS), turn=turn)
        return self._checks.check(viewer, parse(CheckRequest, {"draft": draft}), harness)


def _left_out(agent: Viewer, memory: Memory) -> tuple[str, str]:
    if agent.withholds(memory.key) and not agent.may_read_whole(memory):
        return "block", agent.why_withheld(memory)
    return "absent", "outranked" if agent.may_read_whole(memory) else "held" if memory.hold else "unreadable"
