"""The store as a library, with no server."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Self

from pydantic_core import to_jsonable_python

from agent_memory.client.arguments import SubjectId
from agent_memory.client.drivers import Blocking
from agent_memory.client.methods import Call, Methods
from agent_memory.client.subjects import SubjectMethods, bound
from agent_memory.contract.operation import Reply
from agent_memory.contract.validation import parse
from agent_memory.contract.write import Erasure, Written
from agent_memory.service import Service
from agent_memory.service.authz.viewer import Viewer
from agent_memory.settings import data_folder


class LocalStore(Methods[Written], Blocking):
    """Carries the Python methods' calls to a service in this process."""

    def __init__(self, service: Service, authenticate: Callable[[], Viewer]) -> None:
        self._service, self._authenticate = service, authenticate
        self._subject: str | None = None

    def subject(self, id: SubjectId) -> "LocalSubject":
        """The store as one end user of an application has it. It costs nothing, so make one for each request."""
        return bound(self, LocalSubject, id)

    def turn(self, message: str = "", *, audience: Sequence[str] | None = None, session: str | None = None) -> str:
        """Begin a turn, and return its handle. This is another name for `open_turn`."""
        return self.open_turn(message, audience=audience, session=session)

    async def _send(self, call: Call[Reply]) -> Reply:
        viewer = self._authenticate()
        viewer = self._service.turns.enter(viewer.for_subject(self._subject) if self._subject else viewer, call.turn)
        expected = None if call.revision is None else [call.revision]
        its_id = call.operation.check_id(call.id or "") if call.operation.takes_id else None
        fields = call.fields
        # Dates, UUIDs and other libraries' models become what a client would send. What cannot is refused as it is.
        with suppress(ValueError):
            fields = to_jsonable_python(fields)
        return self._service.run(call.operation, viewer, its_id, fields, expected)

    async def _put(self, call: Call[Written]) -> Written:
        return await self._send(call)


class LocalSubject(SubjectMethods, LocalStore):
    """The store in this process, as one end user of an application has it."""


class AgentMemory(LocalStore):
    """One caller's access to the store in a data folder, which a server may have open too.

    It acts as `token`, else as the credential in the environment, else as the first administrator's agent.
    `project` is the project that it works in. Optional fields are those of the REST API, in snake_case.
    Every failure is an `AgentMemoryError`.
    """

    def __init__(
        self, home: str | os.PathLike[str] | None = None, *, token: str | None = None, project: str | None = None
    ) -> None:
        service = Service(data_folder(home))
        authenticator = service.authenticator

        def caller() -> Viewer:
            # The credential is presented for each call, so that a revoked token or a changed grant applies at once.
            return (authenticator.locally() if token is None else authenticator.by_token(token)).in_project(project)

        super().__init__(service, caller)
        try:
            self._authenticate()
            service.worker.start()
        except BaseException:
            self.close()
            raise

    def erase_all(self, *, scopes: Sequence[str] = (), owner: str | None = None) -> list[str]:
        """As an administrator, erase all that is in any of the scopes, or a user's, or both. Returns the ids."""
        viewer = self._authenticate()
        plan = self._service.eraser.plan(viewer, parse(Erasure, {"scopes": scopes, "owner": owner}))
        self._service.eraser.carry_out(viewer, plan)
        return [each.id for each in plan.memories]

    def close(self) -> None:
        self._service.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
