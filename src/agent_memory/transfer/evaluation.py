"""Measures recall by searching as the Claude Code plugin's prompt hook does.

The plugin cannot import this package, so it has its own `query_of`. A test checks that the two agree.
"""

import math
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from pydantic import Field, StrictStr

from agent_memory.access.labels import split_labels
from agent_memory.errors import AgentMemoryError, Unavailable
from agent_memory.transfer.json_input import ForeignRow, Summary, invalid, rows_in, validated
from agent_memory.transfer.output import progress
from agent_memory.transfer.target import Target, variable

_WATCH_SECONDS = 86_400
_QUERY_CHARS = 1000
_FENCE_OR_URL = re.compile(r"(?s)(```|~~~).*?(?:\1|\Z)|://\S*")


class Case(ForeignRow):
    prompt: StrictStr
    expected_ids: list[str] = Field(min_length=1)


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


def query_of(prompt: str) -> str:
    """The search query for a prompt: no code blocks or URLs, and only the start and end of a long prompt."""
    words = _FENCE_OR_URL.sub(lambda found: " " if found[1] else "://", prompt).replace("\0", " ").split()
    query = " ".join(word for word in words if not word.endswith("://"))
    if len(query) > _QUERY_CHARS:
        query = f"{query[: _QUERY_CHARS // 2 - 1]} {query[-_QUERY_CHARS // 2 :]}"
    return query.encode(errors="replace").decode()


def evaluate(target: Target, cases: Sequence[Case], k: int, *, watch: bool) -> Summary:
    """Search for each case, and sum up recall and latency. A search past the hook's time-out counts as a miss."""
    patience = hook_seconds()
    asked = [(query, set(case.expected_ids)) for case in cases if (query := query_of(case.prompt))]
    recalls, latencies, time_outs = [], [], 0
    for query, expected in progress("Searching", asked):
        started, found = time.perf_counter(), []
        try:
            found = [each.id for each in target.recall(query, limit=k)]
        except Unavailable:
            if time.perf_counter() - started < patience:
                raise
        if time.perf_counter() - started >= patience:
            found, time_outs = [], time_outs + 1
        if watch and found:
            # The hook adds what it found even if the watch fails.
            with suppress(AgentMemoryError):
                target.watch(found, ttl_seconds=_WATCH_SECONDS)
        latencies.append(1000 * (time.perf_counter() - started))
        recalls.append(len(expected.intersection(found)) / len(expected))
    return {
        "prompts": len(cases),
        "skipped": len(cases) - len(asked),
        "timeouts": time_outs,
        "k": k,
        "recallAtK": round(fmean(recalls), 4) if asked else None,
        "hitRate": round(fmean(map(bool, recalls)), 4) if asked else None,
        "latencyMs": _latency_figures(sorted(latencies)) if asked else None,
    }


def _latency_figures(times: Sequence[float]) -> dict[str, float]:
    p50, p95 = (times[math.ceil(share * len(times)) - 1] for share in (0.5, 0.95))
    figures = {"min": times[0], "p50": p50, "p95": p95, "max": times[-1], "mean": fmean(times)}
    return {name: round(value, 1) for name, value in figures.items()}
