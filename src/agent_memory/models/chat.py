"""Asks a chat model for JSON. A back end may raise anything and return anything: the judge trusts neither."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from agent_memory.errors import Unavailable
from agent_memory.models.entries import OPENAI_URL, ChatModel

_MAX_TOKENS = 2048


@dataclass(frozen=True, slots=True, repr=False)
class Question:
    instructions: str
    data: str
    """JSON, to be sent as the user's message."""
    schema: dict[str, Any]
    """The JSON Schema of the answer."""
    timeout: float


Chat = Callable[[Question], str]


def chat_with(entry: ChatModel) -> Chat:
    return partial({"openai": _openai, "anthropic": _anthropic, "claude": _claude}[entry.backend], entry)


def _openai(entry: ChatModel, question: Question) -> str:
    body = {
        "model": entry.model,
        "messages": [{"role": "system", "content": question.instructions}, {"role": "user", "content": question.data}],
        "max_completion_tokens": _MAX_TOKENS,
        # OpenAI's own reasoning models refuse a temperature.
        **({"temperature": 0} if entry.base_url else {}),
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "answer", "strict": True, "schema": question.schema},
        },
    }
    reply = _post(entry.base_url or OPENAI_URL, "chat/completions", entry.bearer, body, question.timeout)
    return str(reply["choices"][0]["message"]["content"])


def _anthropic(entry: ChatModel, question: Question) -> str:
    headers = {"X-Api-Key": entry.api_key or os.environ.get("ANTHROPIC_API_KEY", ""), "anthropic-version": "2023-06-01"}
    body = {
        "model": entry.model,
        "max_tokens": _MAX_TOKENS,
        "system": question.instructions,
        "messages": [{"role": "user", "content": question.data}],
        "output_config": {"format": {"type": "json_schema", "schema": _without_counts(question.schema)}},
    }
    reply = _post(entry.base_url or "https://api.anthropic.com", "v1/messages", headers, body, question.timeout)
    return "".join(block["text"] for block in reply["content"] if block["type"] == "text")


def _without_counts(schema: dict[str, Any]) -> dict[str, Any]:
    """Anthropic's structured outputs take no bounds on a list's length."""
    fields = {
        name: {key: value for key, value in field.items() if key not in ("minItems", "maxItems")}
        for name, field in schema["properties"].items()
    }
    return {**schema, "properties": fields}


def _post(base: object, path: str, headers: dict[str, str], body: object, timeout: float) -> Any:
    import httpx2

    response = httpx2.post(f"{str(base).rstrip('/')}/{path}", headers=headers, json=body, timeout=timeout)
    if not response.is_success:
        raise Unavailable(f"HTTP {response.status_code}")
    return response.json()


def _claude(entry: ChatModel, question: Question) -> str:
    """On the user's own login, with no tools, hooks or project files, and none of our credentials."""
    if not shutil.which("claude"):
        raise Unavailable("the claude command is not installed")
    hidden = ("AGENT_MEMORY_", "FLAIR_", "ANTHROPIC_API_KEY")
    command = ["claude", "-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence"]
    command += [f"--model={entry.model}", "--system-prompt", question.instructions]
    command += ["--output-format", "json", "--json-schema", json.dumps(question.schema)]
    with tempfile.TemporaryDirectory() as empty:
        done = subprocess.run(
            command,
            # The command would attach the file behind an `@path`. As a JSON escape it is just text.
            input=question.data.replace("@", r"\u0040").encode(),
            env={name: value for name, value in os.environ.items() if not name.startswith(hidden)},
            cwd=empty,
            capture_output=True,
            timeout=question.timeout,
        )
    reply = {} if done.returncode else json.loads(done.stdout)
    if reply.get("is_error", True):
        raise Unavailable("the claude command failed; is it logged in?")
    return json.dumps(reply.get("structured_output"))
