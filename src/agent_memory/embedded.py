"""The store as a library, with no server."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

from pydantic.alias_generators import to_camel

from agent_memory.contract.audit import LogEntry
from agent_memory.contract.consent import Checked, EscalationResult, Gated, OpenEscalation
from agent_memory.contract.events import Events
from agent_memory.contract.memory import MemoryView
from agent_memory.contract.recall import Bootstrap, Recalled
from agent_memory.contract.write import Waiting, Written
from agent_memory.service import Service
from agent_memory.service.authz.viewer import Viewer
from agent_memory.settings import data_folder


class AgentMemory:
    """One caller's access to the store in a data folder, which a server may have open too.

    It acts as `token`, else as the credential in the environment, else as the first administrator's agent.
    Optional fields are those of the REST API, in snake_case. Every failure is an `AgentMemoryError`.
    """

    def __init__(self, home: str | os.PathLike[str] | None = None, *, token: str | None = None) -> None:
        self._service = Service(data_folder(home))
        self._token = token
        try:
            self._viewer()
            self._service.worker.start()
        except BaseException:
            self.close()
            raise

    def remember(
        self, title: str, content: str, *, id: str | None = None, turn: str | None = None, **fields: Any
    ) -> Written:
        """Store a new memory. Give an `id` to make the call safe to repeat."""
        return self._service.writer.put(self._viewer(turn), id, _wire(title=title, content=content, **fields))

    def revise(self, id: str, revision: int, *, turn: str | None = None, **fields: Any) -> Written:
        """Change some fields of a memory that is still at `revision`."""
        return self._service.writer.put(self._viewer(turn), id, _wire(**fields), [revision])

    def recall(self, q: str = "", *, turn: str | None = None, **filters: Any) -> Recalled:
        """Search by meaning and by words. With no `q`, list the last updated."""
        return Recalled(self._service.reader.search(self._viewer(turn), _wire(q=q, **filters)))

    def bootstrap(self, q: str = "", *, budget: int = 8000, turn: str | None = None, **filters: Any) -> Bootstrap:
        """What an agent should know as it starts, within a budget of characters."""
        return self._service.reader.bootstrap(self._viewer(turn), _wire(q=q, budget=budget, **filters))

    def get(self, id: str, *, turn: str | None = None) -> MemoryView:
        return self._service.reader.get(self._viewer(turn), id).memory

    def withdraw(self, id: str, revision: int, *, reason: str = "") -> MemoryView:
        return self._service.lifecycle.withdraw(self._viewer(), id, [revision], {"reason": reason}).memory

    def confirm(self, id: str, revision: int | None = None) -> MemoryView:
        """Say that a memory still holds, which clears its review flag."""
        return self._service.lifecycle.confirm(self._viewer(), id, None if revision is None else [revision]).memory

    def supersede(self, id: str, revision: int, older: list[str]) -> MemoryView:
        """Make a stored memory the replacement of older ones."""
        return self._service.linker.supersede(self._viewer(), id, [revision], {"ids": older}).memory

    def restore(self, id: str) -> MemoryView:
        """As a person, cut the links that supersede one's memory."""
        return self._service.linker.restore(self._viewer(), id).memory

    def accept_replacement(self, id: str, revision: int | None = None) -> MemoryView:
        """As a person, let a newer memory that waits in the inbox hide one's own."""
        return self._service.linker.accept(self._viewer(), id, None if revision is None else [revision]).memory

    def inbox(self) -> Waiting:
        """As a person, one's memories that another would replace, and those that a source has made sensitive."""
        return self._service.inboxes.waiting(self._viewer())

    def release_all(self, ids: Sequence[str], *, revisions: Mapping[str, int] | None = None) -> None:
        """As a person, let agents have several withheld memories: all or none."""
        self._service.lifecycle.release_all(self._viewer(), {"ids": ids, "revisions": dict(revisions or {})})

    def release(self, id: str, revision: int | None = None) -> MemoryView:
        """As a person, let agents have a withheld memory until its text changes. As a reviewer, lift a hold."""
        return self._service.lifecycle.release(self._viewer(), id, None if revision is None else [revision]).memory

    def confirm_scope(self, id: str) -> MemoryView:
        """As a reviewer, say that a flagged memory may stay where it is."""
        return self._service.lifecycle.confirm_scope(self._viewer(), id).memory

    def history(self, id: str, *, limit: int = 50, before: int | None = None) -> list[MemoryView]:
        """As a person, the earlier revisions, newest first."""
        return self._service.reader.history(self._viewer(), id, {"limit": limit, "before": before}).revisions

    def erase(self, id: str) -> MemoryView:
        """As a person, remove a memory's text, history and vectors for good."""
        return self._service.eraser.erase(self._viewer(), id).memory

    def erase_all(self, *, scopes: Sequence[str] = (), owner: str | None = None) -> list[str]:
        """As an administrator, erase all that is in any of the scopes, or a user's, or both. Returns the ids."""
        viewer = self._viewer()
        plan = self._service.eraser.plan(viewer, {"scopes": scopes, "owner": owner})
        self._service.eraser.carry_out(viewer, plan)
        return [each.id for each in plan.memories]

    def watch(self, ids: Sequence[str], *, ttl_seconds: int = 3600) -> None:
        self._service.watches.watch(self._viewer(), _wire(ids=ids, ttl_seconds=ttl_seconds))

    def events(self, after: str | None = None) -> Events:
        """Changes to what the user watches, since a cursor that an earlier call gave."""
        return self._service.feed.poll(self._viewer, after)

    def pin(self, id: str) -> None:
        self._service.pins.pin(self._viewer(), id)

    def unpin(self, id: str) -> None:
        self._service.pins.unpin(self._viewer(), id)

    def approve_guidance(self, id: str) -> MemoryView:
        return self._service.lifecycle.approve_guidance(self._viewer(), id).memory

    def turn(self, message: str = "", *, audience: Sequence[str] | None = None, session: str | None = None) -> str:
        """Begin a turn, and return its handle. Only a person's or a harness's message can be a consent."""
        return self._service.turns.open(self._viewer(), _wire(message=message, audience=audience, session=session)).turn

    def consent(
        self, turn: str, *, classes: Sequence[str] = (), ids: Sequence[str] = (), variables: Sequence[str] = ()
    ) -> None:
        """As a person or a harness, record the user's explicit yes."""
        self._service.turns.consent(self._viewer(), _wire(turn=turn, classes=classes, ids=ids, variables=variables))

    def check(self, draft: str, *, turn: str | None = None, withheld: Sequence[dict[str, Any]] = ()) -> Checked:
        """Whether a draft gives away a stored memory that is withheld, or one of `withheld`."""
        return self._service.checks.check(
            self._viewer(turn), _wire(draft=draft, withheld=[_wire(**each) for each in withheld])
        )

    def gate(self, records: Sequence[dict[str, Any]], *, turn: str | None = None) -> Gated:
        """Decide on records of another store, by this store's policy."""
        return self._service.checks.gate(self._viewer(turn), {"records": [_wire(**each) for each in records]})

    def escalate(self, need: str, *, turn: str | None = None) -> str:
        """Ask a person for something that may be withheld. Returns the escalation's id."""
        return self._service.escalator.ask(self._viewer(turn), {"need": need}).id

    def escalation(self, id: str) -> EscalationResult:
        return self._service.escalator.result(self._viewer(), id)

    def escalations(self) -> list[OpenEscalation]:
        """As a person, the escalations that wait, with the memories that match."""
        return self._service.escalator.pending(self._viewer()).escalations

    def approve(self, id: str, ids: Sequence[str], *, variables: Sequence[str] = ()) -> None:
        self._service.escalator.approve(self._viewer(), id, _wire(ids=ids, variables=variables))

    def deny(self, id: str) -> None:
        self._service.escalator.deny(self._viewer(), id)

    def log(self, **filters: Any) -> list[LogEntry]:
        """As a person, the audit log, newest first."""
        return self._service.audit.read(self._viewer(), _wire(**filters)).entries

    def close(self) -> None:
        self._service.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _viewer(self, turn: str | None = None) -> Viewer:
        # Asked for each call, so that a revoked token or a changed grant applies at once.
        authenticator = self._service.authenticator
        viewer = authenticator.locally() if self._token is None else authenticator.by_token(self._token)
        return self._service.turns.enter(viewer, turn)


def _wire(**fields: Any) -> dict[str, Any]:
    return {to_camel(name): value for name, value in fields.items()}
