"""Stores what was said in a conversation, each message as a memory."""

import uuid
from collections.abc import Mapping
from dataclasses import replace

from agent_memory.access.labels import own_label
from agent_memory.contract.conversations import ADD_MESSAGES, Added, Message, Messages, Recorded
from agent_memory.domain.filters import Selection
from agent_memory.domain.memory import Memory
from agent_memory.errors import InvalidInput, Unavailable
from agent_memory.service.authz.key_cache import KeyFilter, WithheldKeys
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.conversations import repeats
from agent_memory.service.conversations.secrets import SecretsSoFar
from agent_memory.service.core import Core
from agent_memory.service.handlers import handles
from agent_memory.service.write.edits import as_new_text
from agent_memory.service.write.pipeline import Edit, WritePipeline
from agent_memory.store.database import Transaction
from agent_memory.store.tables.conversations import Conversation
from agent_memory.warrant.policy import Policy

_Sent = Mapping[int, Message]
"""The messages to keep, by their places in the request."""


class Recorder:
    def __init__(self, core: Core, pipeline: WritePipeline) -> None:
        self._core, self._pipeline = core, pipeline

    @handles(ADD_MESSAGES)
    def add(self, viewer: Viewer, conversation_id: str, request: Messages) -> Added:
        """Store all the new messages or none."""
        core, conversation = self._core, Conversation(conversation_id, viewer.id)
        viewer.require_writable(request.scopes or [own_label(viewer.id)])
        sent = _to_keep(request)
        with core.database.read() as tx:
            policy, stored = core.policies.gate(tx).policy, _stored(viewer, tx, conversation, sent)
            secrets = self._secrets(viewer, tx, conversation, policy) if len(stored) < len(sent) else None
        new = self._scanned(viewer, conversation, request, sent, stored, policy, secrets) if secrets else {}

        def prepare(tx: Transaction, _now: int) -> list[Edit]:
            if core.policies.gate(tx).policy.model_dump() != policy.model_dump():
                raise Unavailable("The policy changed meanwhile. Send the messages again.")
            stored.update(_stored(viewer, tx, conversation, sent))
            return [Edit(None, memory) for at, memory in new.items() if at not in stored]

        if new:
            with self._pipeline.write(viewer, prepare):
                pass
        results = {at: Recorded(id=memory.id, result="created") for at, memory in new.items()}
        results |= {at: Recorded(id=memory.id, result="unchanged") for at, memory in stored.items()}
        return Added(
            conversation=conversation_id,
            added=len(sent) - len(stored),
            messages=[results.get(at, Recorded(id=None, result="ignored")) for at in range(len(request.messages))],
        )

    def _secrets(self, viewer: Viewer, tx: Transaction, conversation: Conversation, policy: Policy) -> SecretsSoFar:
        """The secrets of the messages so far. Those that another credential sent must not confirm a guess."""
        admitted = self._core.key_cache.admitted
        sensitive = admitted(tx, WithheldKeys(viewer.as_agent(), only_sensitive=True, or_with_parts=True))
        withheld = tx.conversations.last(conversation, Selection(sensitive), repeats.LOOKED_BACK) if sensitive else []
        readable = tx.conversations.last(conversation, Selection(admitted(tx, KeyFilter(viewer, kind="message"))), 1)
        last = [each for each in tx.conversations.last(conversation, None, 1) if viewer.wrote_last(each)] or readable
        known = (each for each in withheld if viewer.wrote_last(each) or viewer.reports_for_other_agents)
        return SecretsSoFar(policy, known, last[0].content if last else "")

    def _scanned(
        self,
        viewer: Viewer,
        conversation: Conversation,
        request: Messages,
        sent: _Sent,
        stored: Mapping[int, Memory],
        policy: Policy,
        secrets: SecretsSoFar,
    ) -> dict[int, Memory]:
        """The new messages as memories. This runs a model, so call it outside any transaction."""
        now, scanner = self._core.clock(), self._core.policies.scanner(policy)
        blank = Memory(
            *("", viewer.id, None, ""),
            scopes=tuple(request.scopes) or (own_label(viewer.id),),
            author=viewer.stamp(now),
            updated_at=now,
            project=request.project if "project" in request.model_fields_set else viewer.project,
            written_with=viewer.signature,
            conversation=conversation.id,
        )
        new = {}
        for at, message in sent.items():
            secrets.hear(message.content or "")
            if at not in stored:
                memory = replace(
                    blank,
                    id=message.id or uuid.uuid4().hex,
                    title=message.name or None,
                    content=message.content or "",
                    role="user" if message.role == "user" else "assistant",
                    author=viewer.stamp(now if message.at is None else message.at),
                )
                new[at] = secrets.guarded(as_new_text(memory, scanner))
        return new


def _to_keep(request: Messages) -> _Sent:
    """Instructions and tools' output are left out, since nobody said them."""
    sent = {at: each for at, each in enumerate(request.messages) if each.content and each.role in ("user", "assistant")}
    first: dict[str, int] = {}
    for at, message in sent.items():
        if message.id and first.setdefault(message.id, at) != at:
            raise InvalidInput("duplicate_id", "An earlier message has the same id.", at)
    return sent


def _stored(viewer: Viewer, tx: Transaction, conversation: Conversation, sent: _Sent) -> dict[int, Memory]:
    """By place in the request, the messages that are stored already."""
    taken = tx.memories.many(each.id for each in sent.values() if each.id)
    stored = {at: taken[each.id] for at, each in sent.items() if each.id and each.id in taken}
    for at, memory in stored.items():
        repeats.require_same(viewer, sent[at], memory, at)
    if all(each.id for each in sent.values()):
        return stored
    last = tx.conversations.last(conversation, None, repeats.LOOKED_BACK)
    run = repeats.repeated(viewer, list(sent.values()), [each for each in last if repeats.knows(viewer, each)])
    return {at: memory for at, memory in zip(sent, run, strict=False) if not sent[at].id} | stored
