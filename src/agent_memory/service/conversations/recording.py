"""Stores what was said in a conversation, each message as a memory."""

import uuid
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial

from agent_memory.access.labels import own_label
from agent_memory.contract.conversations import ADD_MESSAGES, Added, Message, Messages, Recorded
from agent_memory.contract.metadata import MAX_KEYS
from agent_memory.domain.filters import Selection
from agent_memory.domain.memory import Memory
from agent_memory.domain.metadata import as_data, as_mapping
from agent_memory.errors import InvalidInput, Unavailable
from agent_memory.service.authz.key_cache import KeyFilter, WithheldKeys
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.consent.taint import withheld_of
from agent_memory.service.conversations.repeats import LOOKED_BACK, Comparer
from agent_memory.service.conversations.secrets import PATIENCE, SecretsSoFar, values_in
from agent_memory.service.core import Core
from agent_memory.service.handlers import handles
from agent_memory.service.write.edits import as_new_text
from agent_memory.service.write.pipeline import Edit, WritePipeline
from agent_memory.store.database import Transaction
from agent_memory.store.tables.conversations import Conversation
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.scanner import Scanner

_Sent = Mapping[int, Message]
"""The messages to keep, by their places in the request."""


class Recorder:
    def __init__(self, core: Core, pipeline: WritePipeline) -> None:
        self._core, self._pipeline = core, pipeline

    @handles(ADD_MESSAGES)
    def add(self, viewer: Viewer, conversation_id: str, request: Messages) -> Added:
        """Store all the new messages or none."""
        core, conversation = self._core, Conversation(conversation_id, viewer.id)
        blank, sent, policy = (
            self._blank(viewer, conversation_id, request),
            _to_keep(request),
            core.current_gate().policy,
        )
        viewer.require_writable(blank.scopes)
        comparer = Comparer(viewer, cache(partial(_scanned, blank, core.policies.scanner(policy))))
        with core.database.read() as tx:
            stored = _stored(comparer, tx, conversation, sent)
            secrets, recent = self._secrets(viewer, tx, conversation, policy) if len(stored) < len(sent) else (None, [])
        new: dict[int, Memory] = {}
        withheld: set[str] = set()

        def prepare(tx: Transaction, _now: int) -> list[Edit]:
            if core.policies.gate(tx).policy.model_dump() != policy.model_dump():
                raise Unavailable("The policy changed meanwhile. Send the messages again.")
            stored.update(_stored(comparer, tx, conversation, sent))
            earlier = tx.memories.many(each.id for each in recent if each.scopes == blank.scopes).values()
            # A new message can show that the one before it was a secret.
            exposed = (Edit(each, secrets.guarded(each)) for each in earlier if secrets)
            added = (Edit(None, memory) for at, memory in new.items() if at not in stored)
            return [*(each for each in exposed if each.memory != each.stored), *added]

        if secrets:
            for at, message in sent.items():
                secrets.hear(message.content or "")
                if at not in stored:
                    new[at] = replace(comparer.scanned(message), id=message.id or uuid.uuid4().hex)
            new = {at: secrets.guarded(memory) for at, memory in new.items()}
            with self._pipeline.write(viewer, prepare) as write:
                withheld = {each.memory.id for each in write.edits if withheld_of(viewer.as_agent(), each.memory)}
        results = {
            at: Recorded(id=memory.id, result="created", withheld=memory.id in withheld or None)
            for at, memory in new.items()
        }
        for at, memory in stored.items():
            results[at] = Recorded(id=memory.id if comparer.knows(memory) else sent[at].id, result="unchanged")
        return Added(
            conversation=conversation_id,
            added=len(sent) - len(stored),
            messages=[results.get(at, Recorded(id=None, result="ignored")) for at in range(len(request.messages))],
        )

    def _blank(self, viewer: Viewer, conversation_id: str, request: Messages) -> Memory:
        """What the messages of a request have in common."""
        now = self._core.clock()
        return Memory(
            id="",
            owner_id=viewer.id,
            title=None,
            content="",
            scopes=tuple(request.scopes) or (own_label(viewer.id),),
            author=viewer.stamp(now),
            updated_at=now,
            project=request.project if "project" in request.model_fields_set else viewer.project,
            written_with=viewer.signature,
            conversation=conversation_id,
            metadata=as_data(request.metadata),
        )

    def _secrets(
        self, viewer: Viewer, tx: Transaction, conversation: Conversation, policy: Policy
    ) -> tuple[SecretsSoFar, list[Memory]]:
        """The secrets so far, and the last few messages. What another credential sent must not confirm a guess."""
        core, now = self._core, self._core.clock()
        sensitive = core.key_cache.admitted(
            tx, WithheldKeys(viewer.as_agent(), only_sensitive=True, or_with_parts=True)
        )
        withheld = tx.conversations.last(conversation, Selection(sensitive), LOOKED_BACK) if sensitive else []
        known = {each.id: each for each in withheld if viewer.wrote_last(each) or viewer.reports_for_other_agents}
        values: dict[str, str | None] = {}
        for each in known.values():
            find = partial(values_in, policy, each)
            values |= core.secret_caches.prepared.get(viewer, (each.id, each.revision), find, now)
        secrets = SecretsSoFar(policy, values)
        readable = Selection(
            core.key_cache.admitted(tx, KeyFilter(viewer, kind="message")),
            also=tx.memories.numbers(list(known)[-PATIENCE:]),
        )
        for each in (recent := tx.conversations.last(conversation, readable, PATIENCE)):
            secrets.hear(each.whole_content if each.id in known else each.content)
        return secrets, recent


def _scanned(blank: Memory, scanner: Scanner, message: Message) -> Memory:
    memory = replace(
        blank,
        id=message.id or "",
        title=message.name or None,
        content=message.content or "",
        role="user" if message.role == "user" else "assistant",
        author=blank.author if message.at is None else replace(blank.author, at=message.at),
        metadata=as_data(as_mapping(blank.metadata) | message.metadata),
    )
    return as_new_text(memory, scanner)


def _to_keep(request: Messages) -> _Sent:
    sent = {at: each for at, each in enumerate(request.messages) if each.content}
    first: dict[str, int] = {}
    for at, message in sent.items():
        if len(request.metadata.keys() | message.metadata.keys()) > MAX_KEYS:
            raise InvalidInput("metadata_too_many", f"metadata: at most {MAX_KEYS} entries, with the request's.", at)
        if message.id and first.setdefault(message.id, at) != at:
            raise InvalidInput("duplicate_id", "An earlier message has the same id.", at)
    return sent


def _stored(comparer: Comparer, tx: Transaction, conversation: Conversation, sent: _Sent) -> dict[int, Memory]:
    """By place in the request, the messages that are stored already."""
    taken = tx.memories.many(each.id for each in sent.values() if each.id)
    stored = {at: taken[each.id] for at, each in sent.items() if each.id and each.id in taken}
    for at, memory in stored.items():
        comparer.require_same(sent[at], memory, at)
    if all(each.id for each in sent.values()):
        return stored
    run = comparer.repeated(list(sent.values()), tx.conversations.last_stored(conversation, LOOKED_BACK))
    return {at: memory for at, memory in zip(sent, run, strict=False) if not sent[at].id} | stored
