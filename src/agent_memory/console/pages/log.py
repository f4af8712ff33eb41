"""The page that shows the audit log and its chart."""

from collections import Counter
from typing import NamedTuple, get_args

from starlette.responses import Response

from agent_memory.console.context import PageContext, Pages
from agent_memory.console.wording import SERIES, series_of
from agent_memory.contract.audit import LogQuery, LogVerdict
from agent_memory.contract.validation import parse
from agent_memory.service.review.activity import Activity


class Bar(NamedTuple):
    at: int
    counts: Counter[str]


def page(ctx: PageContext) -> Response:
    filters = ctx.params("memory", "user", "verdict", "since", "until")
    activity = ctx.attempt(
        lambda: ctx.service.activities.read(ctx.viewer, parse(LogQuery, filters | ctx.params("before")))
    )
    bars = _bars(activity) if activity else []
    ids = [each.memory_id for each in activity.entries if each.memory_id] if activity else []
    return ctx.render(
        "log",
        activity=activity,
        filters=filters,
        verdicts=[(each, each) for each in get_args(LogVerdict)],
        named=ctx.service.browser.named(ctx.viewer, ids),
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


PAGES: Pages = {
    "/log": (page, None),
}
