"""The SDK's stdio transport, with a limit on a message. The SDK itself reads a line of any length into memory."""

import re
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, BinaryIO, cast

import anyio
import mcp_types as types
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from pydantic_core import from_json

from agent_memory.errors import TooLarge

_MAX_MESSAGE_BYTES = 2 << 20
_END_BYTES = 1024
"""How much of each end of a refused message is searched for its id."""
_LAST_MEMBER_ID = re.compile(rb',\s*("id"\s*:\s*(?:-?\d+|"[^"\\]*"))\s*}\s*$')


@asynccontextmanager
async def bounded_stdio() -> AsyncIterator[tuple[Any, Any]]:
    """The streams to run a server on. A line past the limit is answered with an error, and the session goes on."""

    async def lines() -> AsyncIterator[str]:
        while line := await anyio.to_thread.run_sync(_next_line, sys.stdin.buffer):
            if isinstance(line, str):
                yield line
            else:
                await writing.send(SessionMessage(line))

    # The SDK only iterates over its input.
    async with stdio_server(cast("anyio.AsyncFile[str]", lines())) as (reading, writing):
        yield reading, writing


def _next_line(source: BinaryIO) -> str | types.JSONRPCError:
    """The next line, or the refusal of one that is too long. At the end of the input it is the empty text."""
    line = source.readline(_MAX_MESSAGE_BYTES + 1)
    if len(line.removesuffix(b"\n")) <= _MAX_MESSAGE_BYTES:
        return line.decode(errors="replace")
    head, tail = line[:_END_BYTES], line[-_END_BYTES:]
    while not tail.endswith(b"\n") and (more := source.readline(_MAX_MESSAGE_BYTES)):
        tail = (tail + more)[-_END_BYTES:]
    refusal = TooLarge("payload_too_large", f"The message is over {_MAX_MESSAGE_BYTES >> 20} MiB.")
    error = types.ErrorData(code=types.INVALID_REQUEST, message=refusal.message, data=refusal.body())
    return types.JSONRPCError(jsonrpc="2.0", id=_request_id(head, tail), error=error)


def _request_id(head: bytes, tail: bytes) -> int | str | None:
    """Find an oversized request's id, which some clients write first and others last. The refusal must carry it."""
    last = _LAST_MEMBER_ID.search(tail)
    with suppress(ValueError):
        members = from_json(b"{%s}" % last[1] if last else head, allow_partial=True)
        if isinstance(members, dict) and type(found := members.get("id")) in (int, str):
            return cast(int | str, found)
    return None
