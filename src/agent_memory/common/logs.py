"""The log on standard error, as plain lines or as JSON."""

import json
import logging
import sys

from agent_memory.common.times import iso
from agent_memory.errors import without_text


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # A library's own traceback would end in the error's message, which may quote a memory.
        error = record.exc_info and record.exc_info[1]
        return f"{record.getMessage().rstrip()} {without_text(error)}" if error else record.getMessage()


class _Json(_Plain):
    def format(self, record: logging.LogRecord) -> str:
        entry = {"time": iso(int(1000 * record.created)), "level": record.levelname.lower()}
        entry |= {"logger": record.name, "message": super().format(record)}
        return json.dumps({**entry, "pid": record.process, **getattr(record, "fields", {})})


def log_to_stderr(*, as_json: bool = False) -> None:
    """Sends the log to standard error. The JSON format also logs each request."""
    logging.basicConfig(stream=sys.stderr)
    for handler in logging.root.handlers:
        handler.setFormatter(_Json() if as_json else _Plain())
    logging.getLogger("agent_memory").setLevel(logging.INFO)
    logging.getLogger("agent_memory.requests").setLevel(logging.DEBUG if as_json else logging.INFO)
    # The MCP SDK's log quotes rejected messages, and the model hub's repeats the embedder's warnings.
    for library in ("mcp", "huggingface_hub"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
