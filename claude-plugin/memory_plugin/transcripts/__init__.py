"""Reads what was said from Claude Code's and Codex's transcripts. Live capture and the import command both use it."""

from memory_plugin.transcripts.messages import BrokenLine, Message, api_messages, batches
from memory_plugin.transcripts.reader import read

__all__ = ["BrokenLine", "Message", "api_messages", "batches", "read"]
