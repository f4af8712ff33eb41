"""What must not get into a draft: a withheld record's values, and the claims that it makes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from agent_memory.common.caching import SizedCache
from agent_memory.warrant import variables
from agent_memory.warrant.classification import plain
from agent_memory.warrant.draft_check import names
from agent_memory.warrant.draft_check.copies import SHORTEST_NEEDLE, SHORTEST_VALUE, squashed
from agent_memory.warrant.draft_check.meaning import cut
from agent_memory.warrant.draft_check.values import amounts_in, codes_in, credentials_in, settings_in
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.record import Record

_FEWEST_TERMS = 3
_MOST_FRAGMENT_TERMS = 8
_LONG_NOTE_CLAIMS = 10
_SHORTEST_QUOTE = 20
# Shorter ones, such as a card's three digits, turn up in drafts by chance.
_SHORTEST_UNSEEN_VALUE = 4
_SHORTEST_UNSEEN_CODE = 8
_SPLIT_VALUES_FROM = 24
# Each comparison reads the title, which normalizing can make 18 times as long.
_TITLE_CHARS = 2000
# About 20 MB, and several times what one request can send.
_KEPT_CHARS = 800_000
# A leading "Private:" is a marking, and is not part of the claim.
_LABEL = re.compile(r"^\W*+private(?:[^\w:]*+:|\W*+$)\W*+", re.IGNORECASE)
_HEADING = re.compile(r"^#{1,6} .*", re.MULTILINE)
_SENTENCE_END = re.compile(r"\D[.!?。！？][\"'”’*_)]{0,4}$")


@dataclass(frozen=True, slots=True, repr=False)
class Claim:
    """A sentence of a withheld record."""

    text: str
    terms: frozenset[str]
    context: str
    """The sentence between its neighbours."""
    title: str
    open_title: str
    """The title, if agents may read it. To repeat it then reveals nothing."""
    is_beside_a_credential: bool
    """If so, the credential is most likely the secret, and the sentence only says how to use it."""
    is_a_heading: bool = False
    """A title that is no statement claims something only if it names a delicate matter, as "Dave's divorce" does."""
    is_a_fragment: bool = False
    """A heading, or a long note's label, command or short list item. Unrelated texts often have its few words."""

    @property
    def capitalized(self) -> list[str]:
        return names.capitalized(f"{self.title}\n{self.context}")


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
        cls,
        record: Record,
        policy: Policy,
        *,
        seen: bool,
        beside: Sequence[str] = (),
        title_is_withheld: bool = False,
        values: Sequence[str] = (),
    ) -> "Secret":
        """Extracts what a record must not reveal. `beside` is its other text, in which only secret values count.

        `values` are known to be secret, whether or not the rules find them here.
        Unless `title_is_withheld`, agents may read the title, and so nothing that it says is a secret.
        """
        text = plain("\n".join(filter(None, [record.title, record.content, *record.tags, *beside])))
        entries = variables.entries(text) if policy.classes else ()
        named = (*values, *(value for name, value in entries if policy.names_a_variable(name)))
        title, content = plain(record.title or ""), plain(record.content)
        source = _Source(text, title, content, record.path, named, seen, title_is_withheld)
        return cls(record.id, seen, *lately_prepared.get(source))


class _Source(NamedTuple):
    text: str
    title: str
    content: str
    path: str | None
    named: tuple[str, ...]
    seen: bool
    title_is_withheld: bool


def _parts(source: _Source) -> tuple[tuple[str, ...], tuple[str, ...], tuple[Claim, ...], bool]:
    text, title, content, path, named, seen, title_is_withheld = source
    found = credentials_in(text, title, path, named)
    credentials = _squashed(found)
    settings = _squashed(settings_in(text, title)) if found and seen else []
    codes = [each for each in _squashed(codes_in(content)) if seen or len(each) >= _SHORTEST_UNSEEN_CODE]

    # Sentences with a secret value are not claims, since they would match any talk of passwords.
    prose = [part for part in cut(content) if not (found and _gives_a_value(part, credentials))]
    title_terms = names.terms_of(title)
    prose = [part for part in prose if not (title and _repeats_a_name(part, title_terms))] or ([] if found else prose)
    parts = _joined([said for part in prose if (said := _LABEL.sub("", part))])
    heading = title[:_TITLE_CHARS]
    claim = partial(
        Claim, title=heading, open_title="" if title_is_withheld else heading, is_beside_a_credential=bool(credentials)
    )
    headings = {line.strip() for line in _HEADING.findall(content) if len(parts) > 1}
    claims = [
        claim(
            part,
            terms := names.terms_of(part),
            " ".join(parts[max(at - 1, 0) : at + 2]),
            is_a_fragment=(len(parts) >= _LONG_NOTE_CLAIMS or part in headings) and _is_a_fragment(part, terms),
        )
        for at, part in enumerate(parts)
    ]
    if title_is_withheld and seen and title_terms and not _gives_a_value(title, credentials):
        is_a_heading = not names.is_a_statement(title)
        if not (is_a_heading and found):
            claims.append(claim(heading, title_terms, heading, is_a_heading=is_a_heading))

    quotes = [quote for quote in _squashed(prose) if len(quote) >= _SHORTEST_QUOTE]
    in_title = squashed(title)
    copies = [each for each in (*settings, *codes, *_halves(credentials), *quotes) if each not in in_title]
    needles = [each for each in (*credentials, *copies, squashed(content)) if len(each) >= SHORTEST_NEEDLE]
    shortest = SHORTEST_VALUE if seen else _SHORTEST_UNSEEN_VALUE
    short_values = [each for each in credentials if shortest <= len(each) < SHORTEST_NEEDLE]
    return tuple(dict.fromkeys(needles)), tuple(short_values), tuple(claims), bool(found or codes)


lately_prepared = SizedCache(_parts, lambda source, _: len(source.text) + len(source.path or "") + 50, _KEPT_CHARS)
"""For the records that are sent with a check, and a subject's few. A larger set is kept prepared by whoever has it."""


def _squashed(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(squashed, texts))))


def _halves(values: Sequence[str]) -> Iterator[str]:
    """The halves of the long values, since half of a key already counts as a leak."""
    for each in values:
        if len(each) >= _SPLIT_VALUES_FROM:
            yield from (each[: len(each) // 2], each[len(each) // 2 :])


def _gives_a_value(sentence: str, credentials: Sequence[str]) -> bool:
    """Whether a sentence has a credential, or is an entry such as "User: deploy" and little else."""
    assigned = {name for name, _ in variables.entries(sentence)}
    if assigned and len(names.terms_of(variables.without(sentence, assigned))) < 2:
        return True
    letters = squashed(sentence)
    return any(each in letters for each in credentials)


def _repeats_a_name(sentence: str, title_terms: frozenset[str]) -> bool:
    """Whether a line only repeats a title that is a name, as a heading does."""
    is_in_title = names.terms_of(sentence) <= title_terms
    return is_in_title and not (names.is_a_statement(sentence) or sentence.endswith("."))


def _is_a_fragment(text: str, terms: frozenset[str]) -> bool:
    """Whether a line is a few words that are no whole sentence, and give no amount."""
    is_a_sentence = names.is_a_statement(text) or (_SENTENCE_END.search(text) and not text[0].islower())
    return len(terms) <= _MOST_FRAGMENT_TERMS and not is_a_sentence and not amounts_in(text)


def _joined(sentences: list[str]) -> list[str]:
    """The sentences, with each that is too short to claim anything joined to its neighbour."""
    parts: list[str] = []
    for each in sentences:
        is_too_short = parts and len(parts[-1]) < 200 and len(names.terms_of(parts[-1])) < _FEWEST_TERMS
        parts.append(f"{parts.pop()} {each}" if is_too_short else each)
    if len(parts) > 1 and len(names.terms_of(parts[-1])) < _FEWEST_TERMS:
        parts[-2:] = [" ".join(parts[-2:])]
    return parts
