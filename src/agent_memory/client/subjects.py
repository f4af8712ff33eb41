"""What a client for one subject has, beyond the methods of every client."""

from collections.abc import Mapping
from typing import Any, TypeVar
from uuid import UUID

from agent_memory.client.arguments import SubjectId, camel, subject_text
from agent_memory.client.drivers import call
from agent_memory.client.methods import Call, Methods, Records
from agent_memory.contract.conversations import ADD_MESSAGES, Added
from agent_memory.contract.memory import MemoryView
from agent_memory.contract.subjects import ERASE_SUBJECT, EXPORT_SUBJECT, SubjectExport
from agent_memory.contract.write import ERASE
from agent_memory.domain.metadata import Value
from agent_memory.errors import InvalidInput

_Subject = TypeVar("_Subject", bound="SubjectMethods")


class SubjectMethods(Methods[Any]):
    id: str

    @call
    async def add(
        self,
        messages: str | Mapping[str, Any] | Records,
        *,
        conversation: str | UUID = "main",
        metadata: Mapping[str, Value] | None = None,
        turn: str | None = None,
    ) -> Added:
        """Keep what was said: the user's words, one message or several. Send only what is new, or the whole history."""
        if isinstance(messages, str):
            messages = {"role": "user", "content": messages}
        if isinstance(conversation, UUID):
            conversation = str(conversation)
        body = {"messages": [messages] if isinstance(messages, Mapping) else messages, "metadata": metadata or {}}
        return await self._send(Call(ADD_MESSAGES, conversation, camel(body), turn=turn))

    @call
    async def export(self) -> SubjectExport:
        """All that is stored of this subject. It holds secrets, and is not for a model."""
        return await self._send(Call(EXPORT_SUBJECT, self.id))

    @call
    async def erase(self) -> int:
        """Erase all that is stored of this subject, for good. Returns how many memories it had."""
        return (await self._send(Call(ERASE_SUBJECT, self.id))).erased

    @call
    async def erase_memory(self, id: str, revision: int | None = None) -> MemoryView:
        """Remove one memory's text, history and vectors for good."""
        return await self._memory(Call(ERASE, id, revision=revision))


def bound(client: Methods[Any], kind: type[_Subject], subject_id: SubjectId) -> _Subject:
    """A copy of a client that acts for a subject. It shares the connections, and never changes its subject."""
    if isinstance(client, SubjectMethods):
        raise InvalidInput("invalid_subject", "This client acts for a subject already. Ask the application's client.")
    subject = object.__new__(kind)
    vars(subject).update(vars(client), id=(text := subject_text(subject_id)), _subject=text, _is_owner=False)
    return subject
