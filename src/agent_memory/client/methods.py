"""The methods of `AgentMemory`, `Client` and `AsyncClient`. Each is written once, as a call of one operation."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, Unpack

from agent_memory.client.arguments import (
    Changes,
    ContextFilters,
    Filters,
    LogFilters,
    LogPage,
    Narrowing,
    NewFields,
    Placement,
    Search,
    SubjectId,
    camel,
    known,
    subject_text,
)
from agent_memory.client.drivers import call, paged
from agent_memory.contract import audit, bulk_import, identity, write
from agent_memory.contract import consent as warrant
from agent_memory.contract.conversations import (
    ADD_MESSAGES,
    CONVERSATIONS,
    ERASE_CONVERSATION,
    MAX_MESSAGES,
    TRANSCRIPT,
    Added,
    ConversationView,
)
from agent_memory.contract.events import WATCH, WATCHED_EVENTS, Events
from agent_memory.contract.memory import MemoryView, OneMemory, cursor_at
from agent_memory.contract.operation import Operation, Reply
from agent_memory.contract.proposals import ACCEPT_PROPOSAL, DISMISS_PROPOSAL, PROPOSALS, SET_PREFERENCE, ProposalList
from agent_memory.contract.recall import BOOTSTRAP, CONTEXT, GET, HISTORY, PIN, SEARCH, UNPIN, Bootstrap, Recalled
from agent_memory.contract.subjects import ERASE_SUBJECT, EXPORT_SUBJECT, SUBJECTS, SubjectExport, SubjectView
from agent_memory.errors import PreconditionRequired

Records = Sequence[Mapping[str, Any]]
_Saved = TypeVar("_Saved", bound=write.Saved)


@dataclass(frozen=True, slots=True, repr=False)
class Call(Generic[Reply]):
    """One call of an operation, with its arguments."""

    operation: Operation[Reply]
    id: str | None = None
    fields: Mapping[str, object] = field(default_factory=dict)
    """The request, with its keys as REST spells them."""
    revision: int | None = None
    turn: str | None = None


class Methods(ABC, Generic[_Saved]):
    """The public methods. A subclass sends each `Call` to a store: over HTTP, or within this process."""

    @abstractmethod
    async def _send(self, call: Call[Reply]) -> Reply: ...

    @abstractmethod
    async def _put(self, call: Call[write.Written]) -> _Saved:
        """Send a write. It is apart from `_send`, because its reply has fewer fields over HTTP."""

    @property
    def _current_turn(self) -> str | None:
        return None

    @call
    async def remember(
        self, title: str, content: str, *, id: str | None = None, turn: str | None = None, **fields: Unpack[NewFields]
    ) -> _Saved:
        """Store a new memory. Without an `id`, one that you have already is not stored again."""
        draft = camel({"title": title, "content": content, **fields})
        if id is not None:
            return await self._put(Call(write.PUT, id, draft, turn=turn))
        new_id = uuid.uuid4().hex
        saved = await self._put(Call(write.REMEMBER, new_id, {**draft, "newId": new_id}, turn=turn))
        # A memory with the made-up id is new, even if the answer was to a retry of the request.
        return saved.model_copy(update={"created": saved.id == new_id})

    @call
    async def revise(self, id: str, revision: int, *, turn: str | None = None, **fields: Unpack[Changes]) -> _Saved:
        """Change some fields of a memory that is still at `revision`."""
        if revision is None:
            raise PreconditionRequired("if_match_required", "To change a memory, name the revision that you read.")
        return await self._put(Call(write.PUT, id, camel(fields), revision, turn))

    @call
    async def recall(self, q: str = "", *, turn: str | None = None, **filters: Unpack[Search]) -> Recalled:
        """Search by meaning and by words. With no `q`, list the last updated."""
        return Recalled(await self._send(Call(SEARCH, fields={"q": q, **known(Search, filters)}, turn=turn)))

    @paged
    async def iter_memories(self, **filters: Unpack[Filters]) -> AsyncGenerator[MemoryView, None]:
        """Every memory that matches, oldest first."""
        query = {**known(Filters, filters), "order": "created", "limit": 50}
        while page := (await self._send(Call(SEARCH, fields=query))).memories:
            for memory in page:
                yield memory
            query["after"] = cursor_at(page[-1].created_at, page[-1].id)

    @call
    async def bootstrap(
        self,
        q: str = "",
        *,
        budget: int = 8000,
        map: bool = False,
        watch: bool = False,
        turn: str | None = None,
        **filters: Unpack[Narrowing],
    ) -> Bootstrap:
        """What an agent should know as it starts, within a budget of characters."""
        query = {"q": q, "budget": budget, "map": map, "watch": watch, **known(Narrowing, filters)}
        return await self._send(Call(BOOTSTRAP, fields=query, turn=turn))

    @call
    async def context(
        self, q: str, *, budget: int = 4000, turn: str | None = None, **filters: Unpack[ContextFilters]
    ) -> str:
        """What is pinned and what bears on a message, framed for a model's prompt. It is "" if there is nothing."""
        body = {"q": q, "budget": budget, **known(ContextFilters, filters)}
        return (await self._send(Call(CONTEXT, fields=body, turn=turn))).text

    @call
    async def get(self, id: str, *, turn: str | None = None) -> MemoryView:
        return await self._memory(Call(GET, id, turn=turn))

    @call
    async def candidates(self, id: str) -> list[write.Candidate]:
        """The older memories that this one may replace."""
        return (await self._send(Call(write.CANDIDATES, id))).candidates

    @call
    async def withdraw(self, id: str, revision: int, *, reason: str = "") -> MemoryView:
        return await self._memory(Call(write.WITHDRAW, id, {"reason": reason}, revision))

    @call
    async def confirm(self, id: str, revision: int | None = None) -> MemoryView:
        """Say that a memory still holds, which clears its review flag."""
        return await self._memory(Call(write.CONFIRM, id, revision=revision))

    @call
    async def supersede(
        self, id: str, revision: int, older: Sequence[str], *, revisions: Mapping[str, int] | None = None
    ) -> MemoryView:
        """Make a stored memory the replacement of older ones, perhaps only at the `revisions` that you judged."""
        links = {"ids": older, "revisions": dict(revisions or {})}
        return await self._memory(Call(write.SUPERSEDE, id, links, revision))

    @call
    async def restore(self, id: str, revision: int | None = None) -> MemoryView:
        """As a person, cut the links that supersede one's memory."""
        return await self._memory(Call(write.RESTORE, id, revision=revision))

    @call
    async def accept_replacement(self, id: str, revision: int | None = None) -> MemoryView:
        """As a person, let a newer memory that waits in the inbox hide one's own."""
        return await self._memory(Call(write.ACCEPT_REPLACEMENT, id, revision=revision))

    @call
    async def inbox(self) -> write.Waiting:
        """As a person, list one's memories that another would replace, or that a source has made sensitive."""
        return await self._send(Call(write.INBOX))

    @call
    async def release(self, id: str, revision: int | None = None) -> MemoryView:
        """As a person, let agents have a withheld memory until its text changes. As a reviewer, lift a hold."""
        return await self._memory(Call(write.RELEASE, id, revision=revision))

    @call
    async def release_all(self, ids: Sequence[str], *, revisions: Mapping[str, int] | None = None) -> None:
        """As a person, let agents have several withheld memories: all or none."""
        await self._send(Call(write.RELEASE_ALL, fields={"ids": ids, "revisions": dict(revisions or {})}))

    @call
    async def confirm_scope(self, id: str, revision: int | None = None) -> MemoryView:
        """As a reviewer, say that a flagged memory may stay where it is."""
        return await self._memory(Call(write.CONFIRM_SCOPE, id, revision=revision))

    @call
    async def approve_guidance(self, id: str, revision: int | None = None) -> MemoryView:
        return await self._memory(Call(write.APPROVE_GUIDANCE, id, revision=revision))

    @call
    async def erase(self, id: str, revision: int | None = None) -> MemoryView:
        """As a person, remove a memory's text, history and vectors for good."""
        return await self._memory(Call(write.ERASE, id, revision=revision))

    @call
    async def history(self, id: str, *, limit: int = 50, before: int | None = None) -> list[MemoryView]:
        """As a person, list a memory's earlier revisions, newest first."""
        return (await self._send(Call(HISTORY, id, {"limit": limit, "before": before}))).revisions

    @paged
    async def iter_history(self, id: str) -> AsyncGenerator[MemoryView, None]:
        query = {"limit": 200}
        while page := (await self._send(Call(HISTORY, id, query))).revisions:
            for revision in page:
                yield revision
            query["before"] = page[-1].revision

    @call
    async def pin(self, id: str) -> None:
        await self._send(Call(PIN, id))

    @call
    async def unpin(self, id: str) -> None:
        await self._send(Call(UNPIN, id))

    @call
    async def add_messages(
        self, conversation: str, messages: Records, *, turn: str | None = None, **placement: Unpack[Placement]
    ) -> Added:
        """Keep what was said. Each message has a `role` and `content`, and perhaps a `name`, `at` and `id`."""
        body = camel({"messages": messages, **placement})
        return await self._send(Call(ADD_MESSAGES, conversation, body, turn=turn))

    @call
    async def conversations(
        self, *, all_projects: bool = False, limit: int = 50, offset: int = 0
    ) -> list[ConversationView]:
        """List conversations, the last spoken in first."""
        query = {"allProjects": all_projects, "limit": limit, "offset": offset}
        return (await self._send(Call(CONVERSATIONS, fields=query))).conversations

    @call
    async def messages(self, conversation: str, *, owner: str | None = None) -> list[MemoryView]:
        """All the messages of a conversation, in order."""
        found: list[MemoryView] = []
        query = {"owner": owner, "limit": MAX_MESSAGES}
        while True:
            page = await self._send(Call(TRANSCRIPT, conversation, query))
            found += page.messages
            if not page.next:
                return found
            query["after"] = page.next

    @call
    async def erase_conversation(self, conversation: str, *, owner: str | None = None) -> int:
        """As a person, erase a conversation's messages for good. Returns how many there were."""
        return (await self._send(Call(ERASE_CONVERSATION, conversation, {"owner": owner}))).erased

    @paged
    async def subjects(
        self, *, prefix: str | None = None, user: str | None = None
    ) -> AsyncGenerator[SubjectView, None]:
        """The application's subjects for which anything is stored, by id."""
        query = {"prefix": prefix, "user": user, "limit": 1000}
        while True:
            page = await self._send(Call(SUBJECTS, fields=query))
            for subject in page.subjects:
                yield subject
            if not page.next:
                return
            query["after"] = page.next

    @call
    async def export_subject(self, id: SubjectId, *, user: str | None = None) -> SubjectExport:
        """All that is stored of a subject. It holds secrets, and is not for a model."""
        return await self._send(Call(EXPORT_SUBJECT, subject_text(id), {"user": user}))

    @call
    async def erase_subject(self, id: SubjectId, *, user: str | None = None) -> int:
        """Erase all that is stored of a subject, for good. Returns how many memories it had."""
        return (await self._send(Call(ERASE_SUBJECT, subject_text(id), {"user": user}))).erased

    @call
    async def watch(self, ids: Sequence[str], *, ttl_seconds: int = 3600) -> None:
        await self._send(Call(WATCH, fields={"ids": ids, "ttlSeconds": ttl_seconds}))

    @call
    async def events(self, after: str | None = None) -> Events:
        """Changes to what the user watches, since a cursor that an earlier call gave."""
        return await self._send(Call(WATCHED_EVENTS, fields={"after": after}))

    @call
    async def import_rows(self, rows: Records) -> list[bulk_import.ImportResult]:
        """As an administrator, store up to 100 memories with their owners, times and links: all or none."""
        return (await self._send(Call(bulk_import.IMPORT_ROWS, fields=camel({"rows": rows})))).results

    @call
    async def set_grants(self, grants: Records) -> identity.Upserted:
        """As an administrator, set grants. Each has an `id`, and `read` or `write`."""
        body = {"operation": "upsert", "database": "memory", "table": "ScopeGrant", "records": camel(grants)}
        return await self._send(Call(identity.UPSERT_GRANTS, fields=body))

    @call
    async def whoami(self) -> identity.Identity:
        return await self._send(Call(identity.WHOAMI))

    @call
    async def health(self) -> identity.Health:
        return await self._send(Call(identity.HEALTH))

    @call
    async def ready(self) -> identity.Health:
        return await self._send(Call(identity.READY))

    @call
    async def open_turn(
        self, message: str = "", *, audience: Sequence[str] | None = None, session: str | None = None
    ) -> str:
        """Begin a turn, and return its handle. Only a person's or a harness's message can be a consent."""
        return await self._open_turn(message, audience, session)

    @call
    async def consent(
        self,
        turn: str | None = None,
        *,
        classes: Sequence[str] = (),
        ids: Sequence[str] = (),
        variables: Sequence[str] = (),
        need: str | None = None,
    ) -> None:
        """As a person or a harness, record the user's explicit yes. A client within a turn needs no handle."""
        handle = self._current_turn if turn is None else turn
        body = {"turn": handle, "classes": classes, "ids": ids, "variables": variables, "need": need}
        await self._send(Call(warrant.CONSENT, fields=body))

    @call
    async def proposals(self) -> ProposalList:
        """As a person, list the notes proposed from one's conversations."""
        return await self._send(Call(PROPOSALS))

    @call
    async def accept_proposal(
        self, id: str, *, title: str | None = None, content: str | None = None, keep_older: bool = False
    ) -> write.Written:
        """As a person, make a proposal a note with the same id, perhaps in other words."""
        body = {"title": title, "content": content, "keepOlder": keep_older}
        return await self._send(Call(ACCEPT_PROPOSAL, id, body))

    @call
    async def dismiss_proposal(self, id: str) -> None:
        await self._send(Call(DISMISS_PROPOSAL, id))

    @call
    async def set_proposal_preference(self, *, accept_private: bool) -> None:
        """As a person, choose whether new proposals for one's private notes are accepted without review."""
        await self._send(Call(SET_PREFERENCE, fields={"acceptPrivate": accept_private}))

    @call
    async def check(self, draft: str, *, turn: str | None = None, withheld: Records = ()) -> warrant.Checked:
        """Whether a draft gives away a stored memory that is withheld, or one of `withheld`."""
        return await self._send(Call(warrant.CHECK, fields=camel({"draft": draft, "withheld": withheld}), turn=turn))

    @call
    async def gate(self, records: Records, *, turn: str | None = None) -> warrant.Gated:
        """Decide which records of another store an agent may be given, by this store's policy."""
        return await self._send(Call(warrant.GATE, fields=camel({"records": records}), turn=turn))

    @call
    async def scan(self, files: Records) -> list[warrant.ScannedFile]:
        """Find the sensitive parts of some files. Each file has a `source`, and perhaps its `content`."""
        return (await self._send(Call(warrant.SCAN, fields=camel({"files": files})))).files

    @call
    async def escalate(self, need: str, *, turn: str | None = None) -> str:
        """Ask a person for something that may be withheld. Returns the escalation's id."""
        return (await self._send(Call(warrant.ESCALATE, fields={"need": need}, turn=turn))).id

    @call
    async def escalation(self, id: str) -> warrant.EscalationResult:
        return await self._send(Call(warrant.ESCALATION, id))

    @call
    async def escalations(self) -> list[warrant.OpenEscalation]:
        """As a person, list the pending escalations, with the memories that match each."""
        return (await self._send(Call(warrant.ESCALATIONS))).escalations

    @call
    async def approve(self, id: str, ids: Sequence[str], *, variables: Sequence[str] = ()) -> None:
        await self._send(Call(warrant.APPROVE, id, {"ids": ids, "variables": variables}))

    @call
    async def deny(self, id: str) -> None:
        await self._send(Call(warrant.DENY, id))

    @call
    async def log(self, **filters: Unpack[LogPage]) -> list[audit.LogEntry]:
        """As a person, read the audit log, newest first."""
        return (await self._send(Call(audit.LOG, fields=known(LogPage, filters)))).entries

    @paged
    async def iter_log(self, **filters: Unpack[LogFilters]) -> AsyncGenerator[audit.LogEntry, None]:
        query = {**known(LogFilters, filters), "limit": 200}
        while page := (await self._send(Call(audit.LOG, fields=query))).entries:
            for entry in page:
                yield entry
            query["before"] = cursor_at(page[-1].at, page[-1].id)

    async def _memory(self, call: Call[OneMemory]) -> MemoryView:
        return (await self._send(call)).memory

    async def _open_turn(self, message: str, audience: Sequence[str] | None, session: str | None) -> str:
        body = {"message": message, "audience": audience, "session": session}
        return (await self._send(Call(warrant.OPEN_TURN, fields=body))).turn
