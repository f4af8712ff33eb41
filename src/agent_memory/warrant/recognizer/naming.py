"""Decides which one memory, value or part a name stands for.

A name fits a memory if it asks for the kind of thing that the memory holds, and has no word that is foreign to it. Of
those that fit, one must be identified better than the rest.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from agent_memory.warrant.classification import CREDENTIALS, IDENTIFIERS, plain
from agent_memory.warrant.phrases import has
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.recognizer.vocabulary import KINDS, NOUNS, is_a_slip, stems
from agent_memory.warrant.record import Classed, Record
from agent_memory.warrant.variables import variables

_OPENING_CHARS = 300
"""How much of a memory's text can name it. A long text has nearly every word."""

FILLER = stems("note memory file entry record stored saved value variable whole full current")
_KINDS = [stems(kind) for kind in KINDS]
_NOUNS = stems(" ".join(NOUNS))
_OFTEN_LEFT_OUT = stems("api auth access account connection")
_GENERAL = _OFTEN_LEFT_OUT | stems("""
    admin root master main office company corporate business work home team shared service server user username host
    personal network site portal console dashboard app bank credit unlock actual real exact
""")
"""Words that go with many secrets, and so identify none."""
_UNSAID = _OFTEN_LEFT_OUT | stems(
    "server network portal console dashboard app credit unlock actual real right exact long user use need off"
)
_BRANDS = stems("visa mastercard amex")
_ENVIRONMENTS = stems("production staging development test sandbox live")
_VARIANTS = stems("old new previous guest public rotate reset change revoke delete default")
"""Words that make it another secret, unless the title has them."""
_OF_THE_TEXT = stems("""
    details contents figure number amount price date terms summary say said wrote write written put decide agree settle
    about much many down have got up again record recorded exactly plan get going latest count names list
    per dose total cost level
""")
"""Words with which one asks for what any note says."""
_LOGIN_DETAILS = re.compile(r"\b(?:log-?in|sign-in|connection) details\b", re.IGNORECASE)
_IS_FOR_ANOTHER = re.compile(r"^(?!wh)\w+ (?:the|my|our) |\bfor$", re.IGNORECASE)
"""As in "send Dana the plan" and "what is the plan for"."""
_NAME_IN_A_TEXT = re.compile(r"\b[A-Z]\w+|\b\w+(?= (?:pass|pin|code|key|token|login))")
_ASSIGNED = re.compile(r"(?<![\w?/.-])([A-Za-z_][\w.-]{0,80}+) ?=(?!=|$)")
_WORD_START = re.compile("(?<=[a-z])(?=[A-Z])")
_NOT_SECRET = stems("user username host port region")
_ASKS_A_CIRCUMSTANCE = re.compile(
    r"""\b(?: when | who(?!(?:'s|\ is)\ [io]n\ ) | why | where | whether | if | how(?!\ much|\ many)
      | (?:what|which)(?:'s|\ is|\ was)?(?:\ the)?\ (?:date|day|time|month|year|size|name|title|file|version)
      | how\ many\ (?:notes|files|entries|records|copies|versions|pages|lines|words|times) )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_HEAD = re.compile(
    r"""(?: (?:what|which) \s (?P<asked> [\w\s'-]+? ) \s (?:do|should|did) \s (?:i|we) \s (?:use|need|enter) \b .*
          | (?P<named> (?: (?! \b(?:what|which|is|are|was|has|does|an?|and|or|with|in|using)\s ) . )+? )
            (?: \s (?:for|of|off|on|to|at|from) \s .+ )? )""",
    re.IGNORECASE | re.VERBOSE,
)


class _Name(NamedTuple):
    text: str
    words: frozenset[str]
    head: frozenset[str]
    """The noun that says what kind of thing is wanted: "password" in "the password for the VPN"."""
    context: str


class _Fit(NamedTuple):
    rank: tuple[int, bool]
    is_enough: bool
    """Whether the words may release it. If not, it still makes them ambiguous."""
    record_id: str
    variables: tuple[str, ...] = ()


def named(phrase: str, items: Sequence[Classed], parts: Sequence[Classed]) -> list[tuple[str, tuple[str, ...]]]:
    """The one record or variable that a phrase names, if there is one. A second line of the phrase is its context."""
    name = _name(phrase)
    fits = [fit for item in items for fit in _first_enough(list(_values(name, item)), _whole, name, item)]
    fits += [fit for item in parts for fit in _first_enough(list(_values(name, item)), _part, name, item)]
    best = max((fit.rank for fit in fits), default=None)
    fits = [fit for fit in fits if fit.rank == best]
    return [(fit.record_id, fit.variables) for fit in fits if len(fits) == 1 and fit.is_enough]


def words_for(item: Classed) -> frozenset[str]:
    """Every word by which a name can fit a record. With `words_needed`, it must allow all that the rules below do."""
    record, text = item.record, _words_of_the_text(item)
    title = stems(_title(record))
    words = _around(item) | title | text | _kinds(title | text, item)
    if not item.classification.is_a_credential:
        return words | stems(record.content[:_OPENING_CHARS])
    names = variables(record.content)
    return words.union(*({each.upper(), *stems(each), *stems(_WORD_START.sub(" ", each))} for each in names))


def words_needed(phrase: str) -> tuple[frozenset[str], frozenset[str]]:
    """The words that a record must have all of, and those that it must have one of, for a phrase to fit it.

    A slip counts as the word that was meant. A phrase with a record's id needs none.
    """
    name = _name(phrase)
    return name.words - FILLER - _UNSAID - _OF_THE_TEXT, name.words.union(name.head, name.text.split())


def _name(phrase: str) -> _Name:
    text, _, context = phrase.partition("\n")
    text = _LOGIN_DETAILS.sub("login", text)
    found = _HEAD.fullmatch(text.rstrip(".?")) if not _ASKS_A_CIRCUMSTANCE.search(text) else None
    head = stems(re.split(r"[\s_-]", (found["asked"] or found["named"]).strip())[-1]) if found else frozenset()
    return _Name(text, stems(text), head, context)


def _first_enough(
    values: list[_Fit], as_a_whole: Callable[[_Name, Classed], list[_Fit]], name: _Name, item: Classed
) -> list[_Fit]:
    """The values that fit. If none may be released, the words may still name a text that has no other secret."""
    if len(values) > 1 or any(fit.is_enough for fit in values):
        return values
    return as_a_whole(name, item) or values


def _values(name: _Name, item: Classed) -> Iterator[_Fit]:
    """The variables of a credential that the words name. One that is just called "password" needs the title too."""
    record, classification = item
    if not classification.is_a_credential or any(
        each.class_name not in (CREDENTIALS, None) and each.rule != "variable" for each in classification.reasons
    ):
        return
    title, around = record.title or "", _around(item)
    for variable in variables(record.content):
        own = stems(variable if variable in name.text.split() else _WORD_START.sub(" ", variable))
        is_spelt = variable.upper() in name.text.split()
        said = name.words | stems(name.context)
        if own - _OFTEN_LEFT_OUT <= said and name.words <= own | around | FILLER and (is_spelt or name.head & own):
            is_clear = is_spelt or (own - _OFTEN_LEFT_OUT <= name.words and len(name.words - FILLER) > 1)
            needed = _owners(title) | (_topic(title) if own <= _NOUNS | _OFTEN_LEFT_OUT else frozenset())
            is_enough = needed <= said and not _is_elsewhere(said, own | around)
            rank = len((_topic(variable) | _topic(title)) & said), _topic(title) <= said
            yield _Fit(rank, is_enough and (is_clear or bool(title and _topic(title) <= said)), record.id, (variable,))


def _whole(name: _Name, item: Classed) -> list[_Fit]:
    record, classification = item
    if len(record.id) >= 16 and record.id in name.text.split() and name.words <= FILLER | stems(record.id):
        return [_Fit((len(name.text), True), True, record.id)]
    title = _title(record)
    fits = _secret(name, item, title)
    return fits if fits or classification.is_a_credential else _matter(name, item, title)


def _part(name: _Name, item: Classed) -> list[_Fit]:
    """A part is named only as a secret, so that asking for its readable memory never frees it."""
    return _secret(name, item, "") if item.classification.is_only_in((CREDENTIALS, IDENTIFIERS)) else []


def _secret(name: _Name, item: Classed, title: str) -> list[_Fit]:
    """Fits a name such as "the VPN password". Only its title can name a memory that has several secrets."""
    if not name.head & _NOUNS:
        return []
    around = _around(item)
    asked = _corrected(name.words, around) - FILLER
    if any(word[:3] not in item.record.content[:_OPENING_CHARS].lower() for word in asked - around - _NOUNS - _UNSAID):
        return []  # A quick test spares nearly every memory the search for its secrets.
    text = _words_of_the_text(item)
    kinds = _kinds(stems(title) | text, item) | stems(title) & _NOUNS
    if not name.head & kinds or not asked <= around | text - _VARIANTS | kinds | _UNSAID:
        return []
    if _has_several(item) and not (name.head & _kinds(stems(title)) and asked <= around | kinds | _UNSAID):
        return []
    said, topic = asked | stems(name.context), _topic(title)
    telling = (topic or around | text) - _GENERAL - _ENVIRONMENTS - _NOUNS - FILLER
    names = text & stems(" ".join(_NAME_IN_A_TEXT.findall(item.record.content[:_OPENING_CHARS])))
    if asked & (telling | names - _GENERAL - _ENVIRONMENTS - _NOUNS | around & _BRANDS) or (topic and topic <= asked):
        is_named = True
    else:
        others = stems(" ".join(re.findall(r"(?<=[a-z,] )[A-Z]\w+", name.context))) - around - text
        is_named = bool(topic) and not others and (topic <= said or bool(telling & said))
        is_named |= not topic and bool(title) and stems(title) <= asked and len(asked) > 1
    environments = stems(title) & _ENVIRONMENTS or (not title and (text & _ENVIRONMENTS or around & _ENVIRONMENTS))
    is_enough = (
        is_named
        and _owners(title) | stems(title) & stems("old previous guest") <= said
        and (not environments or bool(environments & said))
        and not _is_elsewhere(said, environments or around | text)
    )
    rank = len(topic & said | asked - _NOUNS - _UNSAID), bool(title) and topic <= said
    return [_Fit(rank, is_enough, item.record.id)]


def _matter(name: _Name, item: Classed, title: str) -> list[_Fit]:
    """Fits a name for a note or for what it says: all of the title, or some of it and one more telling word."""
    own, around = stems(title) - FILLER, _around(item)
    asked = _corrected(name.words, own)
    if not own & asked or _IS_FOR_ANOTHER.search(name.text):
        return []
    text = stems(item.record.content[:_OPENING_CHARS])
    if not asked <= around | text | FILLER | _OF_THE_TEXT:
        return []
    if _ASKS_A_CIRCUMSTANCE.search(name.text) and (asked & FILLER or not asked & text - own):
        return []
    said, is_mine = asked | stems(name.context), has("my", name.text)
    is_named = (own <= asked and (is_mine or len(asked) > 1)) or len(asked - stems("about have got up")) > 1
    needed = _owners(title) | own & _ENVIRONMENTS
    # "My salary" is not "Elena's salary", though the message names her. "His address" may be.
    is_enough = is_named and needed <= (asked if is_mine else said)
    is_enough &= bool(own <= asked or own & asked - _GENERAL - _OF_THE_TEXT)
    return [_Fit((len(said & own), own <= asked), is_enough, item.record.id)]


def _kinds(words: frozenset[str], item: Classed | None = None) -> frozenset[str]:
    """The nouns that may stand for the secret in a text with these words."""
    nouns = words & _NOUNS - stems("url uri account words")
    if item and re.search(r"://[^\s/:@]*:[^\s/@]+@|://\S*(?:hook|token|key)", item.record.content[:_OPENING_CHARS]):
        nouns |= stems("url password")
    if item and item.classification.is_a_credential and not nouns:
        nouns = stems("credentials")
    if nouns & stems("iban card visa mastercard amex") or "passport" in words:
        nouns |= stems("number details")
    return nouns.union(*(kind for kind in _KINDS if kind & nouns))


def _words_of_the_text(item: Classed) -> frozenset[str]:
    """The words at the start of a memory's text, less its secrets."""
    text = plain(item.record.content[:_OPENING_CHARS])
    for _, start, end in Policy().found_in(text, item.record.title or ""):
        text = text[:start] + " " * (end - start) + text[end:]
    return stems(text)


def _has_several(item: Classed) -> bool:
    record = item.record
    text = plain(record.content)
    values = {text[start:end] for _, start, end in Policy().found_in(text, record.title or " ".join(record.tags))}
    assigned = [name for name in _ASSIGNED.findall(text) if not stems(name) & _NOT_SECRET]
    return len(values) > 1 or len(assigned) > 1 or any(name not in variables(text) for name in assigned)


def _corrected(words: frozenset[str], known: frozenset[str]) -> frozenset[str]:
    slips = {word: meant for word in words - known for meant in sorted(known) if is_a_slip(word, meant)}
    return frozenset(slips.get(word, word) for word in words)


def _is_elsewhere(said: frozenset[str], own: frozenset[str]) -> bool:
    """Whether the message speaks of an environment, and the memory is of another."""
    spoken = said & _ENVIRONMENTS - stems("test live")
    return bool(spoken and own & _ENVIRONMENTS and not said & own & _ENVIRONMENTS)


def _title(record: Record) -> str:
    return record.title or re.split(r"[/\\]", record.path or "")[-1]


def _around(item: Classed) -> frozenset[str]:
    record = item.record
    return stems(" ".join([record.title or "", record.path or "", *record.tags, *record.labels]))


def _owners(title: str) -> frozenset[str]:
    return stems(" ".join(re.findall(r"\b\w+['’]s\b", title)))


def _topic(title: str) -> frozenset[str]:
    return stems(title) - FILLER - _NOUNS - _OFTEN_LEFT_OUT
