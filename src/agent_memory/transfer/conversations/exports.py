"""Reads one conversation of a ChatGPT or claude.ai export."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any

from agent_memory.common.times import SECOND, iso, parse_time
from agent_memory.transfer.conversations.plugin import transcripts
from agent_memory.transfer.json_input import Row

_SENDERS = {"human": "user", "assistant": "assistant"}
_UUID_CHARS = 36
# ChatGPT writes a name or a link as a widget, between characters of Unicode's private use area. Other widgets are
# citations and pictures.
_NAMED = re.compile(
    r'\ue200(?:\w*entity\ue202\["[^"]*", ?"([^"]*)"|url\ue202([^\ue200-\ue202]*+))[^\ue200\ue201]*\ue201'
)
_MARK = re.compile(r" ?(?:\ue200[^\ue200\ue201]*\ue201|【\d+(?::\d+)?†[^【】]*】)|[\ue200-\ue206]")


def is_a_conversation(value: object) -> bool:
    return isinstance(value, dict) and ("chat_messages" in value or {"mapping", "current_node"} <= value.keys())


def messages_of(conversation: Any) -> list[transcripts.Message]:
    """What was said in a conversation. Raises `ValueError` if it has the shape of neither export."""
    try:
        messages = _of_claude(conversation) if "chat_messages" in conversation else _of_chatgpt(conversation)
        return _in_order([each for each in messages if each.text.strip()])
    except (AttributeError, LookupError, TypeError):
        raise ValueError("not a conversation") from None


def _in_order(messages: list[transcripts.Message]) -> list[transcripts.Message]:
    """The store sorts by time, but an export may lack one, or date an answer before its prompt by another clock."""
    latest = next((each.at for each in messages if each.at), "")
    return [replace(each, at=(latest := max(latest, each.at or "")) or None) for each in messages]


def _of_claude(conversation: Row) -> Iterator[transcripts.Message]:
    session = transcripts.conversation_id(conversation["uuid"])
    for message in conversation["chat_messages"]:
        # The field `text` also holds the model's thinking, and a placeholder for each tool call.
        blocks = message.get("content") or [{"type": "text", "text": message["text"]}]
        text = "\n\n".join(each["text"].strip() for each in blocks if each["type"] == "text")
        key = _key("claude.ai", session, message["uuid"])
        yield transcripts.Message(session, key, _SENDERS[message["sender"]], text, _time(message.get("created_at")))


def _of_chatgpt(conversation: Row) -> Iterator[transcripts.Message]:
    session = transcripts.conversation_id(conversation.get("conversation_id") or conversation["id"])
    for node, message in _current_branch(conversation):
        if message and _is_shown(message):
            parts = message["content"].get("parts") or []
            text = "\n\n".join(each if isinstance(each, str) else (each or {}).get("text", "") for each in parts)
            if (role := message["author"]["role"]) == "assistant":
                text = _MARK.sub("", _NAMED.sub(r"\1\2", text))
            at = _time(message.get("create_time") or conversation.get("create_time"))
            yield transcripts.Message(session, _key("chatgpt", session, node), role, text, at)


def _current_branch(conversation: Row) -> list[tuple[str, Row | None]]:
    """The ids and messages that ChatGPT shows, oldest first. The other branches were edited or regenerated away."""
    branch: dict[str, Row | None] = {}
    node = conversation["current_node"]
    if node is None and any(each.get("message") for each in conversation["mapping"].values()):
        raise ValueError("no branch is the current one")
    while node is not None:
        if node in branch:
            raise ValueError("a message is its own ancestor")
        branch[node] = conversation["mapping"][node].get("message")
        node = conversation["mapping"][node].get("parent")
    return list(reversed(branch.items()))


def _is_shown(message: Row) -> bool:
    """Whether this is a prompt or a finished answer, unlike custom instructions, reasoning and tool calls."""
    return (
        message["author"]["role"] in ("user", "assistant")
        and message["content"]["content_type"] in ("text", "multimodal_text")
        and message.get("recipient") in (None, "all")
        and message.get("channel") in (None, "final")
        and message.get("status") != "in_progress"
        and not (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
    )


def _key(product: str, session: str, message: str) -> str:
    """A UUID stands alone, so that a branched conversation's copy of a message is the same message."""
    return ":".join([product, message] if len(message) >= _UUID_CHARS else [product, session, message])


def _time(written: str | Decimal | None) -> str | None:
    """A time that cannot be read is left out, so that it does not cost the message."""
    with suppress(ValueError, OverflowError):
        if written:
            return iso(parse_time(written) if isinstance(written, str) else round(float(written) * SECOND))
    return None
