"""Reads what was said from Claude Code's and Codex's transcripts. Live capture and the import command both use it."""

from memory_plugin.transcripts.messages import MOST_CHARS, BrokenLine, Message, api_messages, batches, conversation_id
from memory_plugin.transcripts.reader import read

__all__ = ["MOST_CHARS", "BrokenLine", "Message", "api_messages", "batches", "conversation_id", "read"]
