"""What a transcript yields, and how it becomes the body of `POST /Conversations/{id}/messages`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from hashlib import sha256

from memory_plugin import Json
from memory_plugin.transcripts.shortening import shortened

MOST_CHARS = 20_000
"""The default of the server's limits.contentChars."""
MOST_MESSAGES, MOST_BYTES = 500, (2 << 20) - 4096
"""The limits of one request, less some room for its other fields."""


@dataclass(frozen=True)
class Message:
    """Something that the user typed or the agent answered."""

    session: str
    """The id of its conversation."""
    key: str
    """Tells it from all other messages, and is the same in a fork's copy of it. It is never made from the text."""
    role: str
    text: str
    at: str | None = None
    cwd: str | None = None
    """The folder in which the session began, wherever it went later. Empty if its host did not say."""
    remote: str | None = None
    """The project of that folder's git remote, if the host recorded one."""


@dataclass(frozen=True)
class BrokenLine:
    """A line that could not be read. `number` counts from 1, and `reason` quotes nothing."""

    number: int
    reason: str


def conversation_id(session: object) -> str:
    """A source's id for a conversation, if the API takes it as it is."""
    if not (isinstance(session, str) and re.fullmatch(r"[A-Za-z0-9_.:@-]{1,128}", session) and session.strip(".")):
        raise ValueError("not the id of a conversation")
    return session


def api_messages(owner: str, message: Message, most_chars: int = MOST_CHARS) -> list[Json]:
    """The message as the API takes it, or nothing if it is too long and has no start that can stand alone."""
    # Hosts cut strings between the halves of a surrogate pair, and neither that nor NUL can be stored.
    text = message.text.encode(errors="replace").decode().replace("\0", "")
    if not (content := shortened(text.strip(), most_chars)):
        return []
    message_id = "msg-" + sha256(json.dumps([owner, message.key]).encode()).hexdigest()[:32]
    return [{"id": message_id, "role": message.role, "content": content, **({"at": message.at} if message.at else {})}]


def batches(messages: Iterable[Json], most: int = MOST_MESSAGES) -> Iterator[list[Json]]:
    """One conversation's API messages, in order, in lists that each fit a request. An id that recurs is sent once."""
    batch: dict[str, Json] = {}
    size = 0
    for message in messages:
        if message["id"] in batch:
            continue
        length = len(json.dumps(message)) + len(", ")
        if batch and (len(batch) == most or size + length > MOST_BYTES):
            yield list(batch.values())
            batch, size = {}, 0
        batch[message["id"]] = message
        size += length
    if batch:
        yield list(batch.values())
