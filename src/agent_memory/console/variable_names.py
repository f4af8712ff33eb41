"""Which names of a credential's variables may be shown while its values are masked."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from agent_memory.contract.memory import MemoryView, WithheldPart, classed_by
from agent_memory.warrant.classification import plain
from agent_memory.warrant.credentials import findings
from agent_memory.warrant.parts import lines_of
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.variables import entries, variables, without

# A name is words, perhaps numbered, as `db2_password` and `s3SecretKey` are. A secret before a `:` or `=` seldom is.
_A_WORD = re.compile(r"[A-Za-z]*+[0-9]{0,8}+[A-Za-z]*+[0-9]{0,2}")
_SEPARATORS = re.compile(r"[_.-]")


def is_safe_to_show(name: str, value: str, secrets: Collection[str]) -> bool:
    """Whether what parses as a name is no secret itself, nor the start of padded base64."""
    is_worded = all(_A_WORD.fullmatch(word) for word in _SEPARATORS.split(name))
    return is_worded and value[0] != "=" and not any(secret and secret in name for secret in secrets)


@dataclass(frozen=True, slots=True)
class Contents:
    """All that an approval of a memory's credentials would give."""

    single: list[str]
    """The names of the values that can also be given singly."""
    bound: list[str]
    """The names of the values that come only with all the rest."""
    unnamed: int
    """How many more variables there are, whose names may be secrets."""
    other_lines: int
    """How many lines have text that is no variable."""


def contents_of(memory: MemoryView, policy: Policy, *, is_revealed: bool) -> Contents:
    texts = _credentials_in(memory)
    found = [entry for text in texts for entry in entries(text)]
    secrets = {value.strip("\"'") for name, value in found if policy.names_a_variable(name)}
    for text, title in ((plain(memory.content), memory.title), (plain(memory.title or ""), None)):
        secrets.update(text[start:end] for _, start, end in findings(text, title))
    names = dict.fromkeys(name for name, _ in found)
    unsafe = set() if is_revealed else {name for name, value in found if not is_safe_to_show(name, value, secrets)}
    single = {name for text in texts for name in variables(text)}
    return Contents(
        single=[name for name in names if name not in unsafe and name in single],
        bound=[name for name in names if name not in unsafe and name not in single],
        unnamed=len(unsafe),
        other_lines=sum(bool(re.search(r"\w", line)) for text in texts for line in lines_of(without(text, names))),
    )


def is_a_credential(part: WithheldPart) -> bool:
    return classed_by(part.causes).is_a_credential


def _credentials_in(memory: MemoryView) -> list[str]:
    if memory.is_a_credential:
        return [memory.content]
    lines, parts = lines_of(memory.content), memory.withheld_parts
    return ["".join(lines[at] for at in each.indexes) for each in parts if is_a_credential(each)]
