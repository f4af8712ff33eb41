"""Functions of the host program that are called when something happens in this process."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

from agent_memory.errors import without_text

if TYPE_CHECKING:
    from agent_memory.memories.warrant_io import EscalationNotice

log = logging.getLogger(__name__)

_escalation_hooks: list[Callable[["EscalationNotice"], object]] = []


def register_escalation_hook(hook: Callable[["EscalationNotice"], object]) -> Callable[[], None]:
    """Call `hook` after each escalation is stored, before its reply. Returns a function that undoes this."""
    _escalation_hooks.append(hook)
    return lambda: _escalation_hooks.remove(hook)


def call_escalation_hooks(notice: "EscalationNotice") -> None:
    for hook in _escalation_hooks[:]:
        try:
            hook(notice)
        except Exception as error:
            log.error("An escalation hook failed: %s", without_text(error))
