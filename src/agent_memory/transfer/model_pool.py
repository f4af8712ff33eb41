"""Asks a chat model many questions concurrently."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from agent_memory.errors import BadSetting, Unavailable
from agent_memory.models.asking import A, Asker
from agent_memory.models.chat import chat_with
from agent_memory.models.entries import ChatModel
from agent_memory.models.rate_limits import waiting_out_rate_limits
from agent_memory.transfer.output import progress
from agent_memory.transfer.target import local_settings

_DEFAULT_MODELS = {"claude": "haiku", "anthropic": "claude-haiku-4-5"}
_SECONDS = 120
_MOST_FAILURES = 20
"""A run is abandoned after this many failed calls, if the model has not answered once."""

_T = TypeVar("_T")
_R = TypeVar("_R")


class ModelPool:
    """A chat model and its threads. `name` is an entry of `models.generative`, or `claude` or `anthropic`."""

    def __init__(self, name: str, model: str | None, concurrency: int) -> None:
        entry = local_settings().models.generative.get(name)
        if entry is None:
            if name not in _DEFAULT_MODELS:
                raise BadSetting("Name claude, anthropic, or an entry of models.generative.")
            if name == "anthropic" and not os.environ.get("ANTHROPIC_API_KEY"):
                raise BadSetting("The anthropic back end needs ANTHROPIC_API_KEY.")
            entry = ChatModel.model_validate({"backend": name, "model": _DEFAULT_MODELS[name]})
        self._asker = Asker(chat_with(entry.model_copy(update={"model": model or entry.model})), _SECONDS, retries=1)
        self.room = self._asker.room
        self._concurrency = concurrency
        self._has_answered = False
        self.failures: list[str] = []

    def ask(self, task: str, data: object, shape: type[A]) -> A | None:
        try:
            answer = self._asker.ask(task, data, shape)
        except Unavailable as cause:
            self.failures.append(cause.message)
            return None
        self._has_answered = True
        return answer

    def map(self, label: str, work: Callable[[_T], _R], items: Sequence[_T]) -> list[_R]:
        """Run `work` on the items concurrently, and return the results in order. Raises if every model call failed."""
        results = []
        stopping = threading.Event()

        def work_patiently(item: _T) -> _R:
            with waiting_out_rate_limits(stopping):
                return work(item)

        with ThreadPoolExecutor(self._concurrency) as pool:
            try:
                for result in progress(label, pool.map(work_patiently, items), len(items)):
                    results.append(result)
                    if len(self.failures) >= _MOST_FAILURES and not self._has_answered:
                        break
            finally:
                stopping.set()
        if len(results) < len(items) or (self.failures and not self._has_answered):
            raise Unavailable(f"Every call to the model failed ({self.failures[-1]}), so no report was written.")
        return results
