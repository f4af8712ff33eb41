"""The page that shows the audit log and its chart."""

from collections import Counter
from typing import NamedTuple, get_args

from starlette.responses import Response

from agent_memory.console.visit import Visit
from agent_memory.console.wording import SERIES, series_of
from agent_memory.contract.audit import LogQuery, LogVerdict
from agent_memory.contract.validation import parse
from agent_memory.service.review.activity import Activity


class Bar(NamedTuple):
    at: int
    counts: Counter[str]


def page(visit: Visit) -> Response:
    filters = visit.filled("memory", "user", "verdict", "since", "until")
    activity = visit.attempt(
        lambda: visit.service.activities.read(visit.viewer, parse(LogQuery, filters | visit.filled("before")))
    )
    bars = _bars(activity) if activity else []
    ids = [each.memory_id for each in activity.entries if each.memory_id] if activity else []
    return visit.render(
        "log",
        activity=activity,
        filters=filters,
        verdicts=[(each, each) for each in get_args(LogVerdict)],
        named=visit.service.browser.named(visit.viewer, ids),
        bars=bars,
        tallest=max((bar.counts.total() for bar in bars), default=0),
        totals={series: sum(bar.counts[series] for bar in bars) for series in SERIES},
    )


def _bars(activity: Activity) -> list[Bar]:
    bars = [Bar(at, Counter()) for at in activity.counts]
    for bar in bars:
        for verdict, count in activity.counts[bar.at].items():
            bar.counts[series_of(verdict)] += count
    return bars
