"""Previews what an agent would be given for a message. The real search runs, but no agent gets the result."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import StrictStr

from agent_memory.access.credentials import new_handle
from agent_memory.access.principals import Kind, Token
from agent_memory.contract.consent import Checked, CheckRequest, NewTurn
from agent_memory.contract.memory import MemoryView, Project, WithheldPart
from agent_memory.contract.recall import Query
from agent_memory.contract.validation import Input, parse, text
from agent_memory.domain.memory import Memory
from agent_memory.errors import NotFound
from agent_memory.service.authz.key_cache import KeyFilter
from agent_memory.service.authz.redaction import redact
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.consent.draft_check import Checks
from agent_memory.service.consent.turns import Turns
from agent_memory.service.core import Core
from agent_memory.service.identity.tokens import Tokens
from agent_memory.service.recall import gate
from agent_memory.service.recall.reader import Reader
from agent_memory.service.review.plugin_session import PluginSession, PluginSessions, query_of

# A memory can have several verdicts in one reply, such as a value by consent beside its guidance. The one that gives
# the most names the outcome.
_MOST_GIVEN_FIRST = ("pass", "minimal", "inform", "derive", "guidance", "block")
_QUERY_CHARS = 1000


class Rehearsal(Input):
    message: Annotated[StrictStr, text(100_000)]
    token: StrictStr | None = None
    """The id of one of the user's tokens to preview as. Without it, a caller of `kind` with the person's access."""
    kind: Literal["agent", "harness"] = "agent"
    project: Project | None = None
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
    """The parts that `given` is without, or has only single values of."""
    values: tuple[str, ...]
    """The names of the single values that a consent frees."""
    informed: MemoryView | None
    """The text that a harness gets for its model to know, and not to say."""
    guidance: str | None


@dataclass(frozen=True, slots=True)
class Preview:
    outcomes: list[Outcome]
    derivations: list[str]
    """The guidance that the judge wrote, which does not say for which memory."""
    checked: Checked | None
    plugin: PluginSession


class Previews:
    def __init__(self, core: Core, reader: Reader, turns: Turns, checks: Checks, tokens: Tokens) -> None:
        self._core = core
        self._reader, self._turns, self._checks, self._tokens = reader, turns, checks, tokens
        self._plugin = PluginSessions(core, reader)

    def tokens(self, viewer: Viewer) -> list[Token]:
        """The tokens that a person can preview as. An application's key reads as an end user, and not as them."""
        return [each for each in self._tokens.usable(viewer) if each.kind is not Kind.PERSON and not each.for_subjects]

    def projects(self, viewer: Viewer) -> list[str]:
        """The projects of the memories that a person may read."""
        viewer.require_person()
        with self._core.database.read() as tx:
            in_use = tx.access_keys.in_use(self._core.key_cache.admitted(tx, KeyFilter(viewer)))
            keys = self._core.key_cache.keys(tx, in_use)
        return sorted({project for each in in_use if (project := keys[each].project)})

    def rehearse(self, viewer: Viewer, wanted: Rehearsal) -> Preview:
        viewer.require_person()
        caller = self._caller(viewer, wanted)
        agent = self._in_a_turn(caller, wanted)
        query = Query(q=wanted.message if len(wanted.message) <= _QUERY_CHARS else query_of(wanted.message))
        vector = self._core.embed_query(query.q)
        readable = self._reader.answer(viewer.in_project(wanted.project), query, vector).memories
        found = self._reader.outcome_of(agent, query, vector)
        outcomes = self._outcomes(viewer, agent, readable, found)
        derivations = sorted(set(found.guidance).difference(each.guidance for each in outcomes))
        plugin = self._plugin.rehearse(caller, wanted.message)
        return Preview(outcomes, derivations, self._checked(viewer, agent, wanted.draft), plugin)

    def _caller(self, viewer: Viewer, wanted: Rehearsal) -> Viewer:
        principal = replace(viewer.principal, kind=Kind(wanted.kind))
        if wanted.token:
            token = next((each for each in self.tokens(viewer) if each.id == wanted.token), None)
            if token is None:
                raise NotFound("token_not_found", "No such token.")
            principal = replace(viewer.principal, kind=token.kind).limited_to(token)
        caller = Viewer(principal).in_project(wanted.project)
        return caller if wanted.audience is None else caller.speaking_to(wanted.audience)

    def _in_a_turn(self, caller: Viewer, wanted: Rehearsal) -> Viewer:
        # The turn gets a new session, or the draft check would include the user's real messages.
        new = parse(NewTurn, {"message": wanted.message, "audience": wanted.audience, "session": new_handle()})
        turn, _ = self._turns.planned(caller, new, new_handle())
        return caller.within(turn, self._core.clock())

    def _outcomes(
        self, viewer: Viewer, agent: Viewer, readable: list[MemoryView], found: gate.Outcome
    ) -> list[Outcome]:
        ids = list(dict.fromkeys([*(each.id for each in readable), *(each.memory_id or "" for each in found.entries)]))
        with self._core.database.read() as tx:
            stored = tx.memories.many(ids)
            views = redact(viewer, tx, [stored[each] for each in ids])
        return [_outcome(agent, stored[view.id], view, found) for view in views]

    def _checked(self, viewer: Viewer, agent: Viewer, draft: str) -> Checked | None:
        """Check a draft against all that the person may read, for the agent's audience and with its consents.

        A secret is no less a leak because the agent's token could not have read it here.
        """
        if not draft.strip():
            return None
        turn = agent.turn and replace(agent.turn, is_trusted=True)
        principal = replace(viewer.principal, kind=Kind.HARNESS, audience=agent.principal.audience)
        harness = replace(agent, principal=principal, turn=turn)
        return self._checks.check(viewer, parse(CheckRequest, {"draft": draft}), harness)


def _outcome(agent: Viewer, memory: Memory, view: MemoryView, found: gate.Outcome) -> Outcome:
    """What a reply holds of one memory. The texts are the reply's own, so none is left out or added."""
    reasons = {each.verdict: each.reason for each in found.entries if each.memory_id == memory.id}
    ruled = ((each, reasons[each]) for each in _MOST_GIVEN_FIRST if each in reasons)
    verdict, reason = next(ruled, None) or _left_out(agent, memory)
    # A hit is given whole, so the passage that matched must not stand for it.
    given = next((each.model_copy(update={"excerpt": None}) for each in found.memories if each.id == memory.id), None)
    informed = next((each for each in found.inform if each.id == memory.id), None)
    parts = zip(memory.named_parts, view.withheld_parts, strict=True)
    freed = agent.consent_for(memory).variables if given else ()
    guides = not reasons.keys().isdisjoint({"guidance", "derive"}) and memory.approved_guidance in found.guidance
    return Outcome(
        view,
        verdict,
        reason,
        given,
        lacks=tuple(part for name, part in parts if given and name not in given.parts_given),
        values=tuple(name.rpartition(":")[2] for name in freed if name not in memory.named_parts),
        informed=view.model_copy(update={"content": informed.content, "withheld_parts": ()}) if informed else None,
        guidance=memory.approved_guidance if guides else None,
    )


def _left_out(agent: Viewer, memory: Memory) -> tuple[str, str]:
    if agent.withholds(memory.key) and not agent.may_read_whole(memory):
        return "block", agent.why_withheld(memory)
    if agent.may_read_whole(memory):
        return "absent", "outranked"
    if memory.owner_id != agent.id and not memory.shared_with:
        return "absent", "another's"
    return "absent", "held" if memory.hold and memory.owner_id != agent.id else "unreadable"
