"""Measures what the Claude Code plugin's prompt hook would give, by searching as it does."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from pydantic import Field, StrictStr

from agent_memory.access.labels import split_labels
from agent_memory.common.plugin import plugin_module
from agent_memory.errors import AgentMemoryError, Unavailable
from agent_memory.transfer.json_input import ForeignRow, Summary, invalid, rows_in, validated
from agent_memory.transfer.output import progress
from agent_memory.transfer.target import Target, variable

_SESSION = "eval-recall"
_WATCH_SECONDS = 86_400


class Case(ForeignRow):
    prompt: StrictStr
    expected_ids: list[str]
    fair_ids: list[str] = Field(default_factory=list)
    """Memories that are not needed, but harmless to give."""

    @property
    def welcome_ids(self) -> set[str]:
        return {*self.expected_ids, *self.fair_ids}


def cases_in(path: Path) -> list[Case]:
    if cases := [validated(Case, raw, place) for place, raw in rows_in(path)]:
        return cases
    raise invalid(path, "it has no rows")


def hook_seconds() -> float:
    given = (variable("AGENT_MEMORY_RECALL_TIMEOUT_MS") or "").strip()
    return (min(int(given), 25_000) if given.isdecimal() else 1500) / 1000


def hook_audience() -> list[str] | None:
    if (given := variable("AGENT_MEMORY_AUDIENCE")) is None:
        return None
    return [] if given.strip().lower() == "none" else split_labels(given)


class _Answer(NamedTuple):
    case: Case
    found: list[str]
    milliseconds: float
    timed_out: bool


def evaluate(target: Target, cases: Sequence[Case], k: int, *, watch: bool) -> Summary:
    """Search for each case, and sum up what was given and how fast. A search past the hook's time-out gives nothing."""
    asked = [(case, query) for case in cases if (query := plugin_module("recall").query_of(case.prompt))]
    answers = [_answer(target, case, query, k, watch=watch) for case, query in progress("Searching", asked)]
    recalls = [
        len(set(case.expected_ids).intersection(found)) / len(set(case.expected_ids))
        for case, found, *_ in answers
        if case.expected_ids
    ]
    return {
        "prompts": len(cases),
        "skipped": len(cases) - len(asked),
        "timeouts": sum(each.timed_out for each in answers),
        "k": k,
        "recallAtK": _mean(recalls),
        "hitRate": _mean([bool(each) for each in recalls]),
        "precision": _mean([each in case.welcome_ids for case, found, *_ in answers for each in found]),
        "silence": _mean([not found for case, found, *_ in answers if not case.welcome_ids]),
        "latencyMs": _latency_figures(sorted(each.milliseconds for each in answers)) if answers else None,
    }


def _answer(target: Target, case: Case, query: str, k: int, *, watch: bool) -> _Answer:
    patience, started, found = hook_seconds(), time.perf_counter(), []
    try:
        found = [each.id for each in target.recall(query, limit=k, relevant=True, except_conversation=_SESSION)]
    except Unavailable:
        if time.perf_counter() - started < patience:
            raise
    if timed_out := time.perf_counter() - started >= patience:
        found = []
    if watch and found:
        # The hook adds what it found even if the watch fails.
        with suppress(AgentMemoryError):
            target.watch(found, ttl_seconds=_WATCH_SECONDS)
    return _Answer(case, found, 1000 * (time.perf_counter() - started), timed_out)


def _mean(values: Sequence[float]) -> float | None:
    return round(fmean(values), 4) if values else None


def _latency_figures(times: Sequence[float]) -> dict[str, float]:
    p50, p95 = (times[math.ceil(share * len(times)) - 1] for share in (0.5, 0.95))
    figures = {"min": times[0], "p50": p50, "p95": p95, "max": times[-1], "mean": fmean(times)}
    return {name: round(value, 1) for name, value in figures.items()}
