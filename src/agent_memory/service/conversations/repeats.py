"""Tells which messages of a request are stored already, so that a retry adds nothing."""

from collections.abc import Sequence

from agent_memory.contract.conversations import MAX_MESSAGES, Message
from agent_memory.domain.memory import Memory
from agent_memory.errors import Conflict
from agent_memory.service.authz.viewer import Viewer

LOOKED_BACK = 2 * MAX_MESSAGES
"""How many of a conversation's last messages are compared with those that have no id."""


def require_same(viewer: Viewer, message: Message, stored: Memory, index: int) -> None:
    """Refuse an id that stands for something else. Words that the caller may not know are not compared."""
    is_its_own = stored.owner_id == viewer.id and stored.kind == "message"
    is_as_sent = stored.last_editor is None and not stored.key.withdrawn
    if not is_its_own or (is_as_sent and knows(viewer, stored) and not _is_stored_as(viewer, message, stored)):
        raise Conflict("id_unavailable", "This id cannot be used. Choose another.", index)


def knows(viewer: Viewer, stored: Memory) -> bool:
    return viewer.wrote_last(stored) or viewer.may_read(stored.key)


def repeated(viewer: Viewer, sent: Sequence[Message], last: Sequence[Memory]) -> list[Memory]:
    """The stored messages that a request begins with, in a conversation that ends with `last`.

    A request may repeat the end of the conversation and go on. It may also repeat an earlier request whole, but one
    "yes" with no time of its own is new.
    """
    longest: list[Memory] = []
    for start in range(len(last)):
        run = []
        for message, stored in zip(sent, last[start:], strict=False):
            if not _is_stored_as(viewer, message, stored) or message.at not in (None, stored.author.at):
                break
            run.append(stored)
        is_whole = len(run) == len(sent) and (len(sent) > 1 or sent[0].at is not None)
        if len(run) > len(longest) and (is_whole or start + len(run) == len(last)):
            longest = run
    return longest


def _is_stored_as(viewer: Viewer, message: Message, stored: Memory) -> bool:
    if (message.role, message.name or None) != (stored.role, stored.title):
        return False
    if viewer.wrote_last(stored) or not viewer.withheld_parts(stored):
        return message.content == stored.whole_content
    # Any text that holds what the caller may read will do, or the answer would confirm a guess at the rest.
    shown = stored.showing_all_but(viewer.withheld_parts(stored)).content
    return all(line in (message.content or "") for line in shown.splitlines())
