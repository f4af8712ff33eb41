"""Asks a chat model for JSON. A back end may raise anything and return anything: the judge trusts neither."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agent_memory.errors import Unavailable
from agent_memory.models.entries import OPENAI_URL, ChatModel
from agent_memory.models.parts import fewest_tokens
from agent_memory.models.transport import Refused, client_for, require_success, url_under

_SMALL_CONTEXT_TOKENS = 4096
"""The context size assumed for a model with a `baseUrl`. It is Ollama's default."""
_HOSTED_CONTEXT_TOKENS = 100_000
_MAX_TOKENS = 4096
"""The limit on a model's output, which includes its reasoning."""

_OPTIONS: tuple[dict[str, int], ...] = (
    # Ollama knows only the older name of the limit.
    {"temperature": 0, "max_completion_tokens": _MAX_TOKENS, "max_tokens": _MAX_TOKENS},
    {"temperature": 0, "max_completion_tokens": _MAX_TOKENS},
    # Reasoning models refuse a temperature.
    {"max_completion_tokens": _MAX_TOKENS},
    # vLLM refuses a limit that passes what is left of its context.
    {"temperature": 0},
)
"""OpenAI-compatible endpoints differ in the options that they refuse, so these sets are tried in turn."""


@dataclass(frozen=True, slots=True, repr=False)
class Question:
    instructions: str
    data: str
    """The data to assess, as JSON. It is sent as the user's message."""
    schema: dict[str, Any]
    """The JSON Schema of the answer."""
    timeout: float


Chat = Callable[[Question], str]


class _Backend:
    def __init__(self, entry: ChatModel) -> None:
        self.entry = entry
        self._accepted_options = _OPTIONS[0]

    def __call__(self, question: Question) -> str:
        if self.entry.backend == "openai":
            return self._openai(question)
        return (_anthropic if self.entry.backend == "anthropic" else _claude)(self.entry, question)

    def _openai(self, question: Question) -> str:
        reply = self._completion(question)
        _require_read_whole(question, (reply.get("usage") or {}).get("prompt_tokens"))
        choice = reply["choices"][0]
        if choice.get("finish_reason") == "length":
            raise Unavailable("the answer was cut off")
        # A server that holds a reasoning model to a schema may file the whole answer as reasoning.
        message = choice["message"]
        return str(message.get("content") or message.get("reasoning_content") or message.get("reasoning"))

    def _completion(self, question: Question) -> Any:
        entry = self.entry
        body = {
            "model": entry.model,
            "messages": [
                {"role": "system", "content": question.instructions},
                {"role": "user", "content": question.data},
            ],
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": True, "schema": question.schema},
            },
        }
        url = url_under(entry.base_url or OPENAI_URL, "chat/completions")
        untried = sorted(_OPTIONS, key=lambda options: options != self._accepted_options)
        while True:
            options = untried.pop(0)
            try:
                reply = _post(url, entry.bearer, body | options, question.timeout)
            except Refused as refusal:
                if refusal.http_status not in (400, 422) or not untried:
                    raise
            else:
                self._accepted_options = options
                return reply


def chat_with(entry: ChatModel) -> Chat:
    return _Backend(entry)


def context_tokens(chat: Chat) -> int:
    """The size of a model's context window, in tokens."""
    if not isinstance(chat, _Backend):
        return _SMALL_CONTEXT_TOKENS
    return chat.entry.context_tokens or (_SMALL_CONTEXT_TOKENS if chat.entry.base_url else _HOSTED_CONTEXT_TOKENS)


def _anthropic(entry: ChatModel, question: Question) -> str:
    headers = {"X-Api-Key": entry.api_key or os.environ.get("ANTHROPIC_API_KEY", ""), "anthropic-version": "2023-06-01"}
    body = {
        "model": entry.model,
        "max_tokens": _MAX_TOKENS,
        "system": question.instructions,
        "messages": [{"role": "user", "content": question.data}],
        "output_config": {"format": {"type": "json_schema", "schema": _without_counts(question.schema)}},
    }
    url = url_under(entry.base_url or "https://api.anthropic.com", "v1/messages")
    reply = _post(url, headers, body, question.timeout)
    usage = reply.get("usage") or {}
    _require_read_whole(question, sum(count or 0 for name, count in usage.items() if name.endswith("input_tokens")))
    return "".join(block["text"] for block in reply["content"] if block["type"] == "text")


def _require_read_whole(question: Question, tokens_read: int | None) -> None:
    """Raises `Unavailable` if the server truncated the prompt, which shows only in its count of input tokens."""
    if tokens_read and tokens_read < fewest_tokens(f"{question.instructions} {question.data}"):
        raise Unavailable("the model read only part of the question; set contextTokens to the size of its context")


def _without_counts(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema without bounds on list lengths, which Anthropic's structured outputs do not accept."""
    fields = {
        name: {key: value for key, value in field.items() if key not in ("minItems", "maxItems")}
        for name, field in schema["properties"].items()
    }
    return {**schema, "properties": fields}


def _post(url: str, headers: dict[str, str], body: object, timeout: float) -> Any:
    with client_for(url) as client:
        response = client.post(url, headers=headers, json=body, timeout=timeout)
    require_success(response)
    return response.json()


def _claude(entry: ChatModel, question: Question) -> str:
    """Runs the `claude` command, on the user's login, with no tools, hooks, project files or our credentials."""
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
    printed = [] if done.returncode else json.loads(done.stdout)
    # With `verbose` in the user's settings, the command prints every message of the session.
    results = [each for each in printed if each.get("type") == "result"] if isinstance(printed, list) else [printed]
    reply = results[-1] if results else {}
    if reply.get("is_error", True):
        raise Unavailable("the claude command failed; is it logged in?")
    return json.dumps(reply.get("structured_output"))
