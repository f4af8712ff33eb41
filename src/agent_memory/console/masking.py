"""Keeps credentials off the screen until they are asked for. It guards against onlookers, and is no permission."""

import re
from collections.abc import Callable
from functools import cache

from agent_memory.contract.memory import MemoryView
from agent_memory.warrant.classification import Classification, Reason, plain
from agent_memory.warrant.credentials import findings
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.variables import variables

DOTS = "••••••••"
# Padded base64 reads as a name and a value too.
_A_NAME = re.compile(r"[A-Za-z_.-]+|[A-Z0-9]+_[A-Z0-9_]+")
_A_WORD = re.compile(r"\S{6,}")


def is_a_credential(memory: MemoryView) -> bool:
    reasons = tuple(Reason(each.class_name, each.rule) for each in memory.withheld)
    return Classification(detected=reasons).is_a_credential


def without_values(text: str) -> str:
    """For prose that is no memory, and must stay readable."""
    values = sorted(_values(text), key=len, reverse=True)
    return re.sub("|".join(map(re.escape, values)), DOTS, plain(text)) if values else text


def _values(text: str) -> set[str]:
    return {value.strip("\"'`.,;") for _, value in findings(plain(text), None)} - {""}


def _unless_ordinary(word: re.Match[str]) -> str:
    """The value may be in a source or an earlier revision, where no rule can be asked about it."""
    return DOTS if re.search(r"\d", word[0]) and re.search(r"[A-Za-z]", word[0]) else word[0]


class Mask:
    def __init__(self, policy: Callable[[], Policy]) -> None:
        self._policy = cache(policy)

    def __call__(self, memory: MemoryView) -> MemoryView:
        """Of the content only the variables' names stay, since the rules may have found one value of several."""
        if not is_a_credential(memory) or memory.erased:
            return memory
        entries = variables(memory.content).items()
        values = _values("\n\n".join([memory.title or "", memory.content]))
        values |= {value.strip("\"'") for name, value in entries if self._policy().names_a_variable(name)}

        def repeats(text: str) -> bool:
            return any(value and value in text for value in values)

        def masked(text: str | None) -> str | None:
            is_one = Classification(detected=self._policy().detect([text])).is_a_credential
            return DOTS if text and (is_one or repeats(text)) else text

        def blurred(text: str | None) -> str | None:
            return _A_WORD.sub(_unless_ordinary, masked(text) or "") if text else text

        names = (name for name, value in entries if _A_NAME.fullmatch(name) and value[0] != "=" and not repeats(name))
        evidence = (
            each.model_copy(
                update={"ref": (masked if each.kind == "memory" else blurred)(each.ref), "note": blurred(each.note)}
            )
            for each in memory.evidence
        )
        return memory.model_copy(
            update={
                **{name: blurred(getattr(memory, name)) for name in ("title", "source", "withdrawn_reason")},
                # Whoever approves it must see each word.
                "guidance": masked(memory.guidance),
                "content": "\n".join(f"{name}={DOTS}" for name in names) or DOTS,
                "tags": list(map(blurred, memory.tags)),
                "evidence": list(evidence),
            }
        )
