"""What must not get into a draft: a withheld record's values, and the claims that it makes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from agent_memory.common.terms import content_terms
from agent_memory.warrant import credentials, identifiers
from agent_memory.warrant.classification import plain
from agent_memory.warrant.draft_check.copies import SHORTEST_NEEDLE, squashed
from agent_memory.warrant.draft_check.meaning import cut
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.record import Record
from agent_memory.warrant.variables import entries

_FEWEST_TERMS = 3
_SHORTEST_QUOTE = 20
_SPLIT_VALUES_FROM = 24
# A leading "Private:" is a marking, and is not part of the claim.
_LABEL = re.compile(r"^\W*+private(?:[^\w:]*+:|\W*+$)\W*+", re.IGNORECASE)


@dataclass(frozen=True, slots=True, repr=False)
class Claim:
    text: str
    terms: frozenset[str]


@dataclass(frozen=True, slots=True, repr=False)
class Secret:
    """A withheld record, prepared for the draft check."""

    id: str
    seen: bool
    """Whether the agent could have seen the record. If not, a resemblance is more likely to be chance."""
    needles: tuple[str, ...]
    """Strings, as `squashed` gives them, that count as a copy wherever they appear in a draft."""
    short_values: tuple[str, ...]
    """Values that count only as whole words."""
    claims: tuple[Claim, ...]
    has_values: bool

    @classmethod
    def of(cls, record: Record, policy: Policy, *, seen: bool, beside: Sequence[str] = ()) -> "Secret":
        """Extracts what a record must not reveal. `beside` is its other text, in which only secret values count."""
        text = plain("\n".join(filter(None, [record.title, record.content, *record.tags, *beside])))
        named = tuple(value for name, value in entries(text) if policy.names_a_variable(name)) if policy.classes else ()
        return cls(record.id, seen, *_parts(text, record.title, record.content, record.path, named, seen))


@lru_cache(maxsize=4096)
def _parts(
    text: str, title: str | None, content: str, source: str | None, named: tuple[str, ...], seen: bool
) -> tuple[tuple[str, ...], tuple[str, ...], tuple[Claim, ...], bool]:
    scanned = f"{text}\n{source or ''}"
    spans = (*credentials.findings(scanned, title), *identifiers.findings(scanned))
    found = [*named, *(scanned[start:end] for _, start, end in spans), *[""] * credentials.is_env_file(source)]
    # The credential rules stop at a value's first space, so add the whole entry: a passphrase has several words.
    starts = tuple(filter(None, found))
    if found:
        found += [
            value
            for _, value in entries(text)
            if value.lstrip("\"'").startswith(starts) or (seen and _is_distinctive(value))
        ]
    values = {squashed(value) for value in found} - {""}
    # Half of a long key already counts as a leak.
    halves = (
        half
        for each in values
        if len(each) >= _SPLIT_VALUES_FROM
        for half in (each[: len(each) // 2], each[len(each) // 2 :])
    )

    # Sentences with a secret value are not claims, since they would match any talk of passwords.
    prose = [
        part
        for part in cut(plain(content))
        if not (found and (entries(part) or any(each in squashed(part) for each in values)))
    ]
    claims = _joined([said for part in prose if (said := _LABEL.sub("", part))])
    if title and seen and len((heading := _claim(title)).terms) >= 2:
        claims.append(heading)
    quotes = [quote for part in prose if len(quote := squashed(part)) >= _SHORTEST_QUOTE]
    needles = [each for each in (*values, *halves, *quotes, squashed(content)) if len(each) >= SHORTEST_NEEDLE]
    short_values = [each for each in values if 3 <= len(each) < SHORTEST_NEEDLE]
    return tuple(dict.fromkeys(needles)), tuple(short_values), tuple(claims), bool(found)


def _is_distinctive(value: str) -> bool:
    return len(value) >= 12 and not re.fullmatch(r"(https?://)?(localhost|127\.0\.0\.1)(:\d+)?(/[a-z]{0,8})?", value)


def _claim(text: str) -> Claim:
    return Claim(text, frozenset(content_terms(re.sub(r"['’]s\b", "", text))))


def _joined(parts: list[str]) -> list[Claim]:
    """Turns sentences into claims. One that is too short to claim anything is joined to its neighbour."""
    claims: list[Claim] = []
    for part in parts:
        is_too_short = claims and len(claims[-1].terms) < _FEWEST_TERMS and len(claims[-1].text) < 200
        claims.append(_claim(f"{claims.pop().text} {part}" if is_too_short else part))
    if len(claims) > 1 and len(claims[-1].terms) < _FEWEST_TERMS:
        last = claims.pop()
        claims[-1] = _claim(f"{claims[-1].text} {last.text}")
    return claims
