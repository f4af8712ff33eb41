"""Tools and an output guardrail for the OpenAI Agents SDK."""

import inspect
import logging
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

import anyio.to_thread
from agents import Agent, GuardrailFunctionOutput, OutputGuardrail, RunContextWrapper, Tool, function_tool
from pydantic_core import to_jsonable_python

from agent_memory.client import AgentMemoryError, AsyncClient, Client
from agent_memory.errors import without_text
from agent_memory.integrations.framing import caveat, framed_memories
from agent_memory.memories.views import MemoryView, Recalled, Receipt
from agent_memory.memories.warrant_io import Checked, EscalationResult

__all__ = ["memory_guardrail", "memory_tools"]

log = logging.getLogger(__name__)


def memory_tools(client: Client | AsyncClient) -> list[Tool]:
    """They act as an agent of the client's user, and within its turn if it is in one."""
    agent = client._narrowed(as_agent=True)

    async def recall(query: str) -> str:
        """Search stored memories by meaning and by words. One with `needsReview` may be out of date."""
        found: Recalled = await _result(lambda: agent.recall(query))
        return framed_memories(found, found.guidance)

    async def remember(title: str, content: str, supersedes: list[str] | None = None) -> str:
        """Store one fact, decision or lesson for later. If a fact has changed, give the old ids in `supersedes`."""
        return _stored(await _result(lambda: agent.remember(title, content, supersedes=supersedes or [])))

    async def revise(id: str, revision: int, content: str) -> str:
        """Correct the content of a memory that your user owns, at the revision that you last read."""
        return _stored(await _result(lambda: agent.revise(id, revision, content=content)))

    async def withdraw(id: str, revision: int) -> str:
        """Take back, for good, a memory that your user owns, at the revision that you last read."""
        gone: MemoryView = await _result(lambda: agent.withdraw(id, revision))
        return f"Withdrew {gone.id}."

    async def escalate(need: str) -> str:
        """Ask a person for something that you need and could not recall. The reply does not tell whether it exists."""
        id: str = await _result(lambda: agent.escalate(need))
        return f"Escalation {id} is pending. Tell the user, and look again later with `escalation`."

    async def escalation(id: str) -> str:
        """Get what a person approved for an escalation. If it is still pending, carry on without."""
        answer: EscalationResult = await _result(lambda: agent.escalation(id))
        return framed_memories(answer.memories) if answer.status == "approved" else "It is still pending."

    tools: list[Callable[..., Awaitable[str]]] = [recall, remember, revise, withdraw, escalate, escalation]
    return [function_tool(tool, failure_error_function=_refusal) for tool in tools]


def memory_guardrail(client: Client | AsyncClient) -> OutputGuardrail[Any]:
    """Trips if the final output gives away something withheld, and also if that could not be checked.

    The credential is used as it is: a harness is checked against the store, and an agent against what it was given.
    """

    async def check(_context: RunContextWrapper[Any], _agent: Agent[Any], output: object) -> GuardrailFunctionOutput:
        try:
            draft = "\n".join(_texts(to_jsonable_python(output)))
            checked: Checked = await _result(lambda: client.check(draft))
        except Exception as error:
            code = error.code if isinstance(error, AgentMemoryError) else None
            log.warning("The output is blocked, as it could not be checked: %s", code or without_text(error))
            return GuardrailFunctionOutput(None, tripwire_triggered=True)
        return GuardrailFunctionOutput(checked, tripwire_triggered=checked.verdict != "allow")

    return OutputGuardrail(check, name="agent-memory")


async def _result(call: Callable[[], object]) -> Any:
    """Of a call to either client, without blocking the loop."""
    result = await anyio.to_thread.run_sync(call)
    return await result if inspect.isawaitable(result) else result


def _stored(receipt: Receipt) -> str:
    return f"Stored as {receipt.id}, revision {receipt.revision}.{caveat([receipt])}"


def _refusal(_context: RunContextWrapper[Any], error: Exception) -> str:
    return f"{error.code}: {error}" if isinstance(error, AgentMemoryError) else "The call failed. Check its arguments."


def _texts(value: object) -> Iterator[str]:
    """Each key and value by itself, since JSON's escapes and punctuation would blur the sentences."""
    if isinstance(value, dict | list):
        for each in value.items() if isinstance(value, dict) else value:
            yield from _texts(list(each) if isinstance(each, tuple) else each)
    elif value is not None:
        yield str(value)
