"""Tools and guardrails for the OpenAI Agents SDK."""

import inspect
import json
import logging
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

import anyio.to_thread
from agents import (
    Agent,
    GuardrailFunctionOutput,
    OutputGuardrail,
    RunContextWrapper,
    Tool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    function_tool,
)
from pydantic_core import to_jsonable_python

from agent_memory.access.principals import Kind
from agent_memory.client import AgentMemoryError, AsyncClient, Client, Forbidden
from agent_memory.client.arguments import SubjectId
from agent_memory.common.budget import DEFAULT_BUDGET
from agent_memory.contract.consent import Checked, EscalationResult
from agent_memory.contract.memory import MemoryView
from agent_memory.contract.recall import Recalled
from agent_memory.contract.write import Receipt, Saved
from agent_memory.errors import without_text
from agent_memory.integrations.framing import framed_hits, framed_memories, withheld_notice
from agent_memory.integrations.subjects import (
    CREDENTIALS,
    SETUP_FAULTS,
    Credential,
    SubjectOfRun,
    for_run,
    narrowed,
    require_fitting_key,
)

__all__ = ["memory_guardrail", "memory_tool_guardrail", "memory_tools"]

log = logging.getLogger(__name__)

_Whose = SubjectId | SubjectOfRun[RunContextWrapper[Any]] | None


def memory_tools(client: Client | AsyncClient, *, subject: _Whose = None, budget: int = DEFAULT_BUDGET) -> list[Tool]:
    """Tools to recall, write and escalate. They act as an agent of the client's user, in its turn if it has one.

    With an application's key, `subject` names the end user. It is an id, or a function of the run's context wrapper.
    `budget` is the most characters of hits that `recall` returns.
    """
    client = narrowed(client, subject)

    def agent(run: RunContextWrapper[Any]) -> Client | AsyncClient:
        return for_run(client, subject, run)._narrowed(as_agent=True)

    async def recall(run: RunContextWrapper[Any], query: str) -> str:
        """Search stored memories by meaning and by words. One with `needsReview` may be out of date.

        One with an `excerpt` was too long to give whole: `get` has all of it.
        """
        found: Recalled = await _result(lambda: agent(run).recall(query))
        return framed_hits(found, found.guidance, budget)

    async def get(run: RunContextWrapper[Any], id: str) -> str:
        """Read the whole of one memory."""
        return framed_memories([await _result(lambda: agent(run).get(id))])

    async def remember(
        run: RunContextWrapper[Any], title: str, content: str, supersedes: list[str] | None = None
    ) -> str:
        """Store one fact, decision or lesson for later. If a fact has changed, give the old ids in `supersedes`."""
        saved: Saved = await _result(lambda: agent(run).remember(title, content, supersedes=supersedes or []))
        return _stored(saved) + " It was there already." * (not saved.created)

    async def revise(run: RunContextWrapper[Any], id: str, revision: int, content: str) -> str:
        """Correct the content of a memory that your user owns, at the revision that you last read."""
        return _stored(await _result(lambda: agent(run).revise(id, revision, content=content)))

    async def withdraw(run: RunContextWrapper[Any], id: str, revision: int) -> str:
        """Take back, for good, a memory that your user owns, at the revision that you last read."""
        gone: MemoryView = await _result(lambda: agent(run).withdraw(id, revision))
        return f"Withdrew {gone.id}."

    async def escalate(run: RunContextWrapper[Any], need: str) -> str:
        """Ask a person for something that you need and could not recall. The reply does not tell whether it exists."""
        id: str = await _result(lambda: agent(run).escalate(need))
        return f"Escalation {id} is pending. Tell the user, and look again later with `escalation`."

    async def escalation(run: RunContextWrapper[Any], id: str) -> str:
        """Get what a person approved for an escalation. If it is still pending, carry on without."""
        answer: EscalationResult = await _result(lambda: agent(run).escalation(id))
        return framed_memories(answer.memories) if answer.status == "approved" else "It is still pending."

    tools: list[Callable[..., Awaitable[str]]] = [recall, get, remember, revise, withdraw, escalate, escalation]
    return [function_tool(tool, failure_error_function=_refusal) for tool in tools]


def memory_guardrail(client: Client | AsyncClient, *, subject: _Whose = None) -> OutputGuardrail[Any]:
    """An output guardrail that trips if the final output gives away something withheld, or could not be checked.

    Raises `Forbidden` for a client that acts as an agent, since an agent's drafts are not checked against the store.
    """
    client = _trusted(client, subject)

    async def check(run: RunContextWrapper[Any], _agent: Agent[Any], output: object) -> GuardrailFunctionOutput:
        checked = await _checked(for_run(client, subject, run), lambda: to_jsonable_python(output))
        return GuardrailFunctionOutput(checked, tripwire_triggered=not checked or checked.verdict != "allow")

    return OutputGuardrail(check, name="agent-memory")


def memory_tool_guardrail(client: Client | AsyncClient, *, subject: _Whose = None) -> ToolInputGuardrail[Any]:
    """Like `memory_guardrail`, for a function tool's arguments. A refused call does not run, and the model is told."""
    client = _trusted(client, subject)

    async def check(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        run = data.context
        checked = await _checked(for_run(client, subject, run), lambda: json.loads(run.tool_arguments or "{}"))
        if checked and checked.verdict == "allow":
            return ToolGuardrailFunctionOutput.allow(checked)
        return ToolGuardrailFunctionOutput.reject_content("The call was not made: its arguments were refused.", checked)

    return ToolInputGuardrail(check, name="agent-memory")


def _trusted(client: Client | AsyncClient, subject: _Whose) -> Client | AsyncClient:
    """A guardrail's client. If the server cannot say yet what the credential is, `_checked` asks again."""
    client = narrowed(client, subject)
    if not client._is_agent:
        require_fitting_key(client, names_one_later=callable(subject))
    _refuse_an_agent(client)
    return client


def _refuse_an_agent(client: Client | AsyncClient) -> None:
    credential = CREDENTIALS.get(client._transport)
    if client._is_agent or (credential and credential.kind is Kind.AGENT):
        raise Forbidden(
            "harness_required",
            "A guardrail needs a harness's or a person's credential, without as_agent: "
            "an agent's drafts are not checked against the store.",
        )


async def _checked(client: Client | AsyncClient, draft: Callable[[], object]) -> Checked | None:
    """The check of the JSON value that `draft` gives, or None if it could not be checked against the store."""
    try:
        if client._transport not in CREDENTIALS:
            CREDENTIALS[client._transport] = Credential.of(await _result(client.whoami))
        _refuse_an_agent(client)
        checked: Checked = await _result(lambda: client.check("\n".join(_texts(draft()))))
    except Exception as error:
        code = error.code if isinstance(error, AgentMemoryError) else None
        if code in SETUP_FAULTS:
            raise
        log.warning("The output is blocked, as it could not be checked: %s", code or without_text(error))
        return None
    return checked


async def _result(call: Callable[[], object]) -> Any:
    """The result of a call to a `Client` or an `AsyncClient`, got without blocking the event loop."""
    result = await anyio.to_thread.run_sync(call)
    return await result if inspect.isawaitable(result) else result


def _stored(receipt: Receipt) -> str:
    return f"Stored as {receipt.id}, revision {receipt.revision}.{withheld_notice([receipt])}"


def _refusal(_context: RunContextWrapper[Any], error: Exception) -> str:
    if isinstance(error, AgentMemoryError) and error.code in SETUP_FAULTS:
        raise error
    return f"{error.code}: {error}" if isinstance(error, AgentMemoryError) else "The call failed. Check its arguments."


def _texts(value: object) -> Iterator[str]:
    """Yield each key and value in a JSON value. As JSON text, escapes and punctuation would blur the sentences."""
    if isinstance(value, dict | list):
        for each in value.items() if isinstance(value, dict) else value:
            yield from _texts(list(each) if isinstance(each, tuple) else each)
    elif value is not None:
        yield str(value)
