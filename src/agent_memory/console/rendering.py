"""The Jinja environment, with the filters and tests that the templates use."""

from datetime import datetime

import regex
from jinja2 import Environment, PackageLoader, StrictUndefined

from agent_memory.access.labels import is_label
from agent_memory.common.times import DAY, HOUR, MINUTE, format_time, to_datetime
from agent_memory.console import wording
from agent_memory.console.fields import joined_labels, joined_tags
from agent_memory.console.masking import has_a_credential, variables_offered, without_values
from agent_memory.console.stretches import stretches
from agent_memory.contract.memory import classed_by, lines_named

_UNSEEN = regex.compile(r"[[\p{Cc}\p{Default_Ignorable_Code_Point}]--[\n\r\t]]", regex.V1)


def _moment(at: int | datetime) -> datetime:
    return to_datetime(at) if isinstance(at, int) else at


def _spelled_out(text: str) -> str:
    """Write invisible characters as their code points, so that a reviewer sees all that a model would."""
    return _UNSEEN.sub(lambda match: f"‹U+{ord(match[0]):04X}›", text)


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
templates.tests["masked"] = has_a_credential
templates.tests["personal"] = lambda causes: classed_by(causes).flows_to_its_owner
templates.tests["customer_scope"] = lambda label: is_label(label) and label.startswith("customer:")
templates.filters |= {
    "iso": lambda at: format_time(_moment(at)),
    "strftime": lambda at, form: _moment(at).strftime(form),
    "labels": joined_labels,
    "tags": joined_tags,
    "span": _span,
    "spelled_out": _spelled_out,
    "lines": lines_named,
    "stretches": stretches,
    "variables": variables_offered,
    "without_values": without_values,
}
