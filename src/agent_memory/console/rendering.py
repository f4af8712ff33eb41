"""The Jinja environment, with the filters and tests that the templates use."""

from datetime import datetime

from jinja2 import Environment, PackageLoader, StrictUndefined

from agent_memory.access.labels import is_label
from agent_memory.common.times import DAY, HOUR, MINUTE, format_time, to_datetime
from agent_memory.console import wording
from agent_memory.console.fields import joined_labels, joined_tags
from agent_memory.console.invisibles import spelled_out, without_surprises
from agent_memory.console.markdown import rendered
from agent_memory.console.masking import needs_masking, without_values
from agent_memory.console.stretches import excerpt, stretches
from agent_memory.contract.memory import classed_by, lines_named


def _moment(at: int | datetime) -> datetime:
    return to_datetime(at) if isinstance(at, int) else at


def _span(milliseconds: int) -> str:
    size, unit = next(each for each in ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute")) if each[0] <= milliseconds)
    return unit if milliseconds == size else f"{milliseconds // size} {unit}s"


templates = Environment(
    loader=PackageLoader("agent_memory.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals["words"] = wording
templates.tests["masked"] = needs_masking
templates.tests["personal"] = lambda causes: classed_by(causes).flows_to_its_owner
templates.tests["customer_scope"] = lambda label: is_label(label) and label.startswith("customer:")
templates.filters |= {
    "iso": lambda at: format_time(_moment(at)),
    "strftime": lambda at, form: _moment(at).strftime(form),
    "labels": joined_labels,
    "tags": joined_tags,
    "span": _span,
    "spelled_out": spelled_out,
    "without_surprises": without_surprises,
    "rendered": rendered,
    "excerpt": excerpt,
    "lines": lines_named,
    "stretches": stretches,
    "without_values": without_values,
}
