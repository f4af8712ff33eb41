"""What must not get into a draft: a withheld record's values, and the claims that it makes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from agent_memory.warrant import variables
from agent_memory.warrant.classification import plain
from agent_memory.warrant.draft_check import names
from agent_memory.warrant.draft_check.copies import SHORTEST_NEEDLE, SHORTEST_VALUE, squashed
from agent_memory.warrant.draft_check.meaning import cut
from agent_memory.warrant.draft_check.values import codes_in, credentials_in, settings_in
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.record import Record

_FEWEST_TERMS = 3
_SHORTEST_QUOTE = 20
_SHORTEST_UNSEEN_CODE = 8
_SPLIT_VALUES_FROM = 24
# A leading "Private:" is a marking, and is not part of the claim.
_LABEL = re.compile(r"^\W*+private(?:[^\w:]*+:|\W*+$)\W*+", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class Claim:
    """A sentence of a withheld record, under the record's title."""

    text: str
    title: str
    terms: frozenset[str]

    @classmethod
    def of(cls, text: str, title: str) -> "Claim":
        return cls(text, title, names.terms_of(text))

    @cached_property
    def subject(self) -> frozenset[str]:
        """The terms that say whom or what the claim is about. If they would leave it nothing to say, there are fewer."""
        first = names.first_name_in(self.text)
        choices = (first | names.shared_with_title(self.text, self.title), first)
        return next((each for each in choices if names.terms_of(names.without(self.text, each))), frozenset())

    @cached_property
    def facts(self) -> str:
        """What the claim says of its subject."""
        return names.without(self.text, self.subject)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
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
    def of(
        cls, record: Record, policy: Policy, *, seen: bool, beside: Sequence[str] = (), title_is_withheld: bool = False
    ) -> "Secret":
        """Extracts what a record must not reveal. `beside` is its other text, in which only secret values count.

        A title that names something is never a secret. One that is a statement is, if `title_is_withheld`.
        """
        text = plain("\n".join(filter(None, [record.title, record.content, *record.tags, *beside])))
        entries = variables.entries(text) if policy.classes else ()
        named = tuple(value for name, value in entries if policy.names_a_variable(name))
        title, content = plain(record.title or ""), plain(record.content)
        return cls(record.id, seen, *_parts(text, title, content, record.path, named, seen, title_is_withheld))


# Callers send the same records with each draft. Stored memories do not rely on this cache.
@lru_cache(maxsize=4096)
def _parts(
    text: str, title: str, content: str, source: str | None, named: tuple[str, ...], seen: bool, title_is_withheld: bool
) -> tuple[tuple[str, ...], tuple[str, ...], tuple[Claim, ...], bool]:
    found = credentials_in(text, source, named)
    credentials = _squashed(found)
    settings = _squashed(settings_in(text, title)) if found and seen else []
    codes = [each for each in _squashed(codes_in(content)) if seen or len(each) >= _SHORTEST_UNSEEN_CODE]

    # Sentences with a secret value are not claims, since they would match any talk of passwords.
    prose = [part for part in cut(content) if not (found and _gives_a_value(part, credentials))]
    prose = [part for part in prose if not _repeats_a_name(part, title)] or ([] if found else prose)
    claims = _joined([said for part in prose if (said := _LABEL.sub("", part))], title)
    if title_is_withheld and seen and names.is_a_statement(title) and not _gives_a_value(title, credentials):
        claims.append(Claim.of(title, title))

    quotes = [quote for quote in _squashed(prose) if len(quote) >= _SHORTEST_QUOTE]
    in_title = squashed(title)
    copies = [each for each in (*settings, *codes, *_halves(credentials), *quotes) if each not in in_title]
    needles = [each for each in (*credentials, *copies, squashed(content)) if len(each) >= SHORTEST_NEEDLE]
    short_values = [each for each in credentials if SHORTEST_VALUE <= len(each) < SHORTEST_NEEDLE]
    return tuple(dict.fromkeys(needles)), tuple(short_values), tuple(claims), bool(found or codes)


def _squashed(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(squashed, texts))))


def _halves(values: Sequence[str]) -> Iterator[str]:
    """The halves of the long values, since half of a key already counts as a leak."""
    for each in values:
        if len(each) >= _SPLIT_VALUES_FROM:
            yield from (each[: len(each) // 2], each[len(each) // 2 :])


def _gives_a_value(sentence: str, credentials: Sequence[str]) -> bool:
    """Whether a sentence has a credential, or is an entry such as "User: deploy" and little else."""
    if assigned := {name for name, _ in variables.entries(sentence)}:
        if len(names.terms_of(variables.without(sentence, assigned))) < 2:
            return True
    letters = squashed(sentence)
    return any(each in letters for each in credentials)


def _repeats_a_name(sentence: str, title: str) -> bool:
    """Whether a line only repeats a title that is a name, as a heading does."""
    is_in_title = bool(title) and names.terms_of(sentence) <= names.terms_of(title)
    return is_in_title and not (names.is_a_statement(sentence) or sentence.endswith("."))


def _joined(parts: list[str], title: str) -> list[Claim]:
    """Turns sentences into claims. One that is too short to claim anything is joined to its neighbour."""
    claims: list[Claim] = []
    for part in parts:
        is_too_short = claims and len(claims[-1].terms) < _FEWEST_TERMS and len(claims[-1].text) < 200
        claims.append(Claim.of(f"{claims.pop().text} {part}" if is_too_short else part, title))
    if len(claims) > 1 and len(claims[-1].terms) < _FEWEST_TERMS:
        last = claims.pop()
        claims[-1] = Claim.of(f"{claims[-1].text} {last.text}", title)
    return claims
