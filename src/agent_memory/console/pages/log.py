"""The page that shows the audit log and its chart."""

from starlette.responses import Response

from agent_memory.common.times import DAY
from agent_memory.console import reasons
from agent_memory.console.context import PageContext, Pages
from agent_memory.console.zones import Zone
from agent_memory.contract.validation import parse
from agent_memory.service.review.activity import ActivityQuery


def page(ctx: PageContext) -> Response:
    zone, filters = Zone.named(ctx.query.get("zone", "")), ctx.params("memory", "user", "outcome")
    filters |= {name: zone.read(str(typed)) for name, typed in ctx.params("since", "until").items()}
    activity = ctx.attempt(
        lambda: ctx.service.activities.read(
            ctx.viewer, parse(ActivityQuery, filters | ctx.params("before")), zone.rules
        )
    )
    happenings, intervals = (activity.happenings, activity.intervals) if activity else ([], [])
    return ctx.render(
        "log",
        activity=activity,
        filters=filters,
        zone=zone,
        reasons=reasons,
        named=ctx.service.browser.named(ctx.viewer, [each.entry.memory_id or "" for each in happenings]),
        is_by_day=bool(activity and activity.period.step >= DAY),
        tallest=max((each.reads.total() for each in intervals), default=0),
        totals={outcome: sum(each.reads[outcome] for each in intervals) for outcome in reasons.READS},
    )


PAGES: Pages = {
    "/log": (page, None),
}
