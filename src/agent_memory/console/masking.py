"""Masks credentials on the screen until the person reveals them. It guards against onlookers, not against users."""

import re
from collections.abc import Callable
from functools import cache

from agent_memory.contract.memory import MemoryView
from agent_memory.warrant.classification import Classification, Reason, plain
from agent_memory.warrant.credentials import findings
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.variables import variables

DOTS = "••••••••"
# What counts as a variable's name. Padded base64 also parses as NAME=value, and must not be shown as a name.
_A_NAME = re.compile(r"[A-Za-z_.-]+|[A-Z0-9]+_[A-Z0-9_]+")
_A_WORD = re.compile(r"\S{6,}")


def is_a_credential(memory: MemoryView) -> bool:
    reasons = tuple(Reason(each.class_name, each.rule) for each in memory.withheld)
    return Classification(detected=reasons).is_a_credential


def without_values(text: str) -> str:
    """Mask only the credentials in a text that is not a memory, so that the rest stays readable."""
    values = sorted(_values(text), key=len, reverse=True)
    return re.sub("|".join(map(re.escape, values)), DOTS, plain(text)) if values else text


def _values(text: str, title: str | None = None) -> set[str]:
    text = plain(text)
    return {text[start:end] for _, start, end in findings(text, title)}


def _unless_ordinary(word: re.Match[str]) -> str:
    """Mask a word that mixes letters and digits. It may be a secret from a source or an earlier revision."""
    return DOTS if re.search(r"\d", word[0]) and re.search(r"[A-Za-z]", word[0]) else word[0]


class Mask:
    def __init__(self, policy: Callable[[], Policy]) -> None:
        self._policy = cache(policy)

    def __call__(self, memory: MemoryView) -> MemoryView:
        """Mask a credential. Its content keeps only variables' names, as the rules may have missed some values."""
        if not is_a_credential(memory) or memory.erased:
            return memory
        entries = variables(memory.content).items()
        values = _values(memory.title or "") | _values(memory.content, memory.title)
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
                # Guidance is masked whole or not at all, since whoever approves it must see every word.
                "guidance": masked(memory.guidance),
                "content": "\n".join(f"{name}={DOTS}" for name in names) or DOTS,
                "tags": list(map(blurred, memory.tags)),
                "evidence": list(evidence),
            }
        )
