"""Masks credentials and sensitive text until the person reveals them. It guards against onlookers, not users."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import cache, lru_cache

from agent_memory.common.caching import forgettable
from agent_memory.console.variable_names import is_a_credential, is_safe_to_show
from agent_memory.contract.memory import MemoryView, WithheldPart, Withholding, classed_by
from agent_memory.warrant.classification import Classification, plain
from agent_memory.warrant.credentials import findings
from agent_memory.warrant.parts import lines_of
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.variables import variables

DOTS = "••••••••"
_A_WORD = re.compile(r"\S{6,}")
# Names with a short number, such as postgres15, k8s-eu1 or ubuntu-22.04.
_A_VERSIONED_NAME = re.compile(r"(?:[A-Za-z]+(?:\d{1,2}[a-z]?)?[-_/.])*[A-Za-z]+(?:-?\d{1,2}(?:\.\d{1,2})*[a-z]?)?")
_A_PLACE = re.compile(r"host|server|database|name|user|region|version", re.IGNORECASE)
_NO_HIT = {"excerpt": None, "section": None}


def has_a_credential(memory: MemoryView) -> bool:
    """Whether the memory is a credential, or one of its parts is."""
    return memory.is_a_credential or any(map(is_a_credential, memory.withheld_parts))


def needs_masking(memory: MemoryView) -> bool:
    """Whether the memory, or one of its parts, is masked until it is revealed."""
    return _is_secret(memory.withheld) or bool(_secret_parts(memory))


def _is_secret(causes: Collection[Withholding]) -> bool:
    """Whatever is withheld is masked, except a personal matter that nobody marked and the owner's agents get."""
    return bool(causes) and not classed_by(causes).flows_to_its_owner


def _secret_parts(memory: MemoryView) -> dict[WithheldPart, str]:
    parts = [each for each in memory.withheld_parts if _is_secret(each.causes)]
    lines = lines_of(memory.content) if parts else []
    return {each: "".join(lines[at] for at in each.indexes) for each in parts}


def without_values(text: str) -> str:
    """Mask only the credentials in a text that is not a memory, so that the rest stays readable."""
    values = sorted(_values(text), key=len, reverse=True)
    return re.sub("|".join(map(re.escape, values)), DOTS, plain(text)) if values else text


# Cached, because each revision on a page is masked with the values of all the others.
@forgettable
@lru_cache(maxsize=32)
def _values(text: str, title: str | None = None) -> frozenset[str]:
    text = plain(text)
    return frozenset(text[start:end] for _, start, end in findings(text, title))


def _may_be_a_secret(word: str, credential: MemoryView) -> bool:
    """Whether a word that mixes letters and digits may be a value: its own, a source's or an earlier revision's."""
    if not (re.search(r"\d", word) and re.search(r"[A-Za-z]", word)):
        return False
    word = word.strip("()[]\"'`,.:;")
    is_a_value = word == credential.content.strip() or any(
        word == value.strip("\"'") for name, value in variables(credential.content).items() if not _A_PLACE.search(name)
    )
    # The values of a source are not at hand, so no word can be cleared against them.
    is_inherited = all(each.rule == "inherited" for each in credential.withheld)
    return is_a_value or is_inherited or not _A_VERSIONED_NAME.fullmatch(word)


def _names_in(text: str, values: Collection[str]) -> list[str]:
    """The names of a text's variables that are safe to show."""
    return [name for name, value in variables(text).items() if is_safe_to_show(name, value, values)]


def _line_by_line(text: str, values: Collection[str]) -> list[str]:
    """Mask each line of a part. Only the names of its variables are kept, as the rules may have missed a value."""
    names, masked = set(_names_in(text, values)), []
    for line in lines_of(text):
        shown = " ".join(f"{name}={DOTS}" for name in variables(line) if name in names) or DOTS
        masked.append(shown + line[len(line.rstrip("\r\n")) :] if line.strip() else line)
    return masked


def _replacing(replacements: Mapping[str, str]) -> Callable[[str], str]:
    any_of_them = re.compile("|".join(map(re.escape, sorted(replacements, key=len, reverse=True))) or "(?!)")
    return lambda text: any_of_them.sub(lambda found: replacements[found[0]], text)


def _without_secret_parts(memory: MemoryView, related: tuple[MemoryView, ...]) -> MemoryView:
    """Mask a memory's secret parts, and whatever repeats them or those of `related`. No line moves."""
    views = (memory, *related)
    texts = [text.strip() for each in views for text in _secret_parts(each).values()]
    if not texts:
        return memory
    values = {value for each in views for value in _values(each.content, each.title) if value.strip()}
    replacements = {text: "".join(_line_by_line(text, values)) for text in (*values, *texts)}
    # A consent to one variable gives it as NAME=value, however it was written.
    entries = (f"{name}={value}" for text in texts for name, value in variables(text).items())
    masked = _replacing(replacements | {entry: "".join(_line_by_line(entry, values)) for entry in entries})
    lines = lines_of(memory.content)
    for part, text in _secret_parts(memory).items():
        lines[part.indexes.start : part.indexes.stop] = _line_by_line(text, values)
    others = {name: getattr(memory, name) for name in ("title", "source", "guidance", "withdrawn_reason")}
    evidence = (
        each.model_copy(update={"ref": masked(each.ref), "note": each.note and masked(each.note)})
        for each in memory.evidence
    )
    return memory.model_copy(
        update={
            **{name: text and masked(text) for name, text in others.items()},
            **_NO_HIT,
            "content": masked("".join(lines)),
            "tags": list(map(masked, memory.tags)),
            "evidence": list(evidence),
        }
    )


def _without_content(memory: MemoryView) -> MemoryView:
    """Mask a sensitive note, and what its evidence quotes. The title stays, so that the note can be found."""
    # What a note is held for may stand in its evidence, where the reviewer must see it.
    evidence = (
        memory.evidence
        if memory.hold
        else [
            each.model_copy(update={"ref": DOTS if each.kind == "text" else each.ref, "note": each.note and DOTS})
            for each in memory.evidence
        ]
    )
    return memory.model_copy(update={"content": DOTS, "withheld_parts": (), "evidence": evidence, **_NO_HIT})


class Mask:
    def __init__(self, policy: Callable[[], Policy]) -> None:
        self._policy = cache(policy)

    def __call__(self, memory: MemoryView, *related: MemoryView) -> MemoryView:
        """Mask a memory's secrets. `related` are other views of it, whose parts this one may hold unmarked."""
        if memory.erased:
            return memory
        if memory.metadata and needs_masking(memory):
            memory = memory.model_copy(update={"metadata": {DOTS: DOTS}})
        if memory.is_a_credential:
            return self._whole(memory)
        masked = _without_secret_parts(memory, related)
        return _without_content(masked) if _is_secret(memory.withheld) else masked

    def _whole(self, memory: MemoryView) -> MemoryView:
        """Mask a credential. Its content keeps only variables' names, as the rules may have missed some values."""
        entries = variables(memory.content).items()
        values = _values(memory.title or "") | _values(memory.content, memory.title)
        values |= {value.strip("\"'") for name, value in entries if self._policy().names_a_variable(name)}

        def repeats(text: str) -> bool:
            return any(value and value in text for value in values)

        def masked(text: str | None) -> str | None:
            is_one = Classification(detected=self._policy().detect([text])).is_a_credential
            return DOTS if text and (is_one or repeats(text)) else text

        def unless_ordinary(word: re.Match[str]) -> str:
            return DOTS if _may_be_a_secret(word[0], memory) else word[0]

        def blurred(text: str | None) -> str | None:
            return _A_WORD.sub(unless_ordinary, masked(text) or "") if text else text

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
                "content": "\n".join(f"{name}={DOTS}" for name in _names_in(memory.content, values)) or DOTS,
                "withheld_parts": (),
                **_NO_HIT,
                "tags": list(map(blurred, memory.tags)),
                "evidence": list(evidence),
            }
        )
