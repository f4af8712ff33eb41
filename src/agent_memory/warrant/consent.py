"""What a user said yes to, and which records that covers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from agent_memory.common.terms import content_terms
from agent_memory.common.times import MINUTE
from agent_memory.warrant.classification import CREDENTIALS, IDENTIFIERS, plain
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.record import Classed
from agent_memory.warrant.variables import entries, variables

CONSENT_LASTS = 10 * MINUTE

Covers = dict[str, tuple[str, ...]]
"""For each covered record's id, the variables that may be given. With none, all of it may."""

_Key = TypeVar("_Key")

_SHORT_FORMS = {"pass": "password", "passwd": "password", "pwd": "password", "pw": "password", "db": "database"}
_SHORT_FORMS |= {"prod": "production", "dev": "development", "creds": "credentials", "pasword": "password"}
_SPELT_TWO_WAYS = re.compile(r"\b(?:wi[ -]?fi|git ?(?:hub|lab)|e-?mail|log-?in)\b", re.IGNORECASE)


def _joined(name: re.Match[str]) -> str:
    return re.sub(r"\W", "", name[0].lower())


def _words(text: str) -> frozenset[str]:
    spaced = re.sub(r"'s\b|[\W_]+|(?<=[a-z])(?=[A-Z])", " ", _SPELT_TWO_WAYS.sub(_joined, text))
    return frozenset(content_terms(" ".join(_SHORT_FORMS.get(word, word) for word in spaced.lower().split())))


_FILLER = _words("note memory file entry record stored saved value variable whole full current")
_CREDENTIAL_NOUNS = _words("password passphrase passcode key token secret credentials login env pin")
_TITLE_NOUNS = _CREDENTIAL_NOUNS | _words("code combination seed phrase string url dsn auth")
"""Nouns that name a credential when its title has them. Elsewhere they may be about its ordinary parts."""
_IDENTIFIER_NOUNS = _words("card iban ssn number")
_OFTEN_LEFT_OUT = _words("api auth access account")
_ENVIRONMENTS = _words("production staging development test sandbox live old new backup")
_LOGIN_NOUNS = _words("password login credentials details")


@dataclass(frozen=True, slots=True)
class Consent:
    until: int
    classes: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    """The variables to which consent for `ids` is limited. If empty, it covers the whole records."""
    phrases: tuple[str, ...] = ()
    """The user's words for a class, a record or a variable."""
    need: str = ""
    """A description of what is needed. It can name one record or one variable, but never a class."""

    def covers(
        self, items: Sequence[Classed], policy: Policy, parts: Sequence[Classed] = ()
    ) -> Iterator[tuple[str, tuple[str, ...]]]:
        """`parts` are the withheld parts of readable memories. Their tags say what they are about."""
        classes = set(self.classes)
        yield from _named(self.need, items, parts) if self.need else ()
        for phrase in self.phrases:
            named = [name for name in policy.descriptions if _names_class(phrase, name, policy)]
            classes.update(named if len(named) == 1 else ())
            if not named:
                yield from _named(phrase, items, parts)
        for item in (*items, *parts):
            if item.record.id in self.ids:
                names = tuple(name for name in variables(item.record.content) if name in self.variables)
                if names or not self.variables:
                    yield item.record.id, names
            if item.classification.is_only_in(classes) and not item.classification.is_a_credential:
                yield item.record.id, ()


def merged(covers: Iterable[tuple[_Key, tuple[str, ...]]]) -> dict[_Key, tuple[str, ...]]:
    """Merges what several consents cover. Variables add up, and consent to a whole record includes them all."""
    result: dict[_Key, tuple[str, ...]] = {}
    for record_id, names in covers:
        known = result.get(record_id)
        result[record_id] = names if known is None else tuple(dict.fromkeys(known + names)) if known and names else ()
    return result


def _names_class(phrase: str, name: str, policy: Policy) -> bool:
    aliases = policy.classes[name].aliases if name in policy.classes else ()
    asked = _words(phrase) - _FILLER
    return (
        name not in (CREDENTIALS, IDENTIFIERS)
        and bool(asked)
        and any(asked == _words(each) - _FILLER for each in (name, *aliases))
    )


def _named(phrase: str, items: Sequence[Classed], parts: Sequence[Classed]) -> list[tuple[str, tuple[str, ...]]]:
    """The one variable, or else the one record, that a phrase names. An ambiguous phrase names nothing."""
    asked = _words(phrase)
    values: list[tuple[str, tuple[str, ...]]] = [
        (item.record.id, (name,)) for item in (*items, *parts) for name in _variables_named(phrase, asked, item)
    ]
    found = values or [(item.record.id, ()) for item in items if _names_record(phrase, asked, item)]
    found = found or [(item.record.id, ()) for item in items if _names_credential_loosely(asked, item)]
    found = found or [(item.record.id, ()) for item in parts if _names_part(asked, item)]
    return found if len(found) == 1 else []


def _names_part(asked: frozenset[str], item: Classed) -> bool:
    """Whether the words ask for the one secret value in a part: they say what kind it is, and what it is for."""
    text = plain(item.record.content)
    values = {text[start:end] for _, start, end in Policy().found_in(text, " ".join(item.record.tags))}
    said = _words(text) | _context(item)
    nouns = said & (_CREDENTIAL_NOUNS | _IDENTIFIER_NOUNS)
    if nouns & _LOGIN_NOUNS:
        nouns |= _LOGIN_NOUNS
    environments = _words(text) & _ENVIRONMENTS or said & _ENVIRONMENTS
    return (
        len(values) <= 1
        and item.classification.is_only_in((CREDENTIALS, IDENTIFIERS))
        and bool(asked & nouns and asked - nouns - _FILLER - _OFTEN_LEFT_OUT)
        and asked <= said | nouns | _OFTEN_LEFT_OUT
        and (not environments or bool(environments & asked))
    )


def _context(item: Classed) -> frozenset[str]:
    record = item.record
    return _FILLER | _words(" ".join([record.title or "", record.path or "", *record.tags, *record.labels]))


def _variables_named(phrase: str, asked: frozenset[str], item: Classed) -> Iterator[str]:
    reasons = item.classification.reasons
    if item.classification.is_a_credential and all(
        each.class_name in (CREDENTIALS, None) or each.rule == "variable" for each in reasons
    ):
        context = _context(item)
        for name in variables(item.record.content):
            own = _words(name)
            if _is_vague(own, asked, item.record.title or ""):
                continue
            if own and own <= asked <= own | context and (len(asked - _FILLER) > 1 or name.upper() in phrase.split()):
                yield name


def _is_vague(name: frozenset[str], asked: frozenset[str], title: str) -> bool:
    """Whether the words leave out whose variable it is, or what a variable that is just called "password" opens."""
    return not _owners(title) <= asked or (name <= _CREDENTIAL_NOUNS and not _topic(title) <= asked)


def _owners(title: str) -> frozenset[str]:
    return _words(" ".join(re.findall(r"\b\w+['’]s\b", title)))


def _topic(title: str) -> frozenset[str]:
    return _words(title) - _FILLER - _CREDENTIAL_NOUNS - _OFTEN_LEFT_OUT


def _names_credential_loosely(asked: frozenset[str], item: Classed) -> bool:
    """Whether the words are a credential's title but for one word, or with "password" for "login".

    At least two words of the title remain, and among them its owner and its environment.
    """
    title = item.record.title or ""
    nouns = _words(title) & _CREDENTIAL_NOUNS or _nouns_of_its_value(item)
    if nouns & _LOGIN_NOUNS:
        nouns |= _LOGIN_NOUNS
    topic = _topic(title)
    left_out = topic - asked
    is_named = not left_out or (
        len(left_out) == 1 < len(topic & asked) and not left_out & (_ENVIRONMENTS | _owners(title))
    )
    fits = is_named and asked <= _context(item) | nouns | _OFTEN_LEFT_OUT
    return item.classification.is_a_credential and bool(topic and asked & nouns) and fits


def _nouns_of_its_value(item: Classed) -> frozenset[str]:
    """What the content calls its secret, if it has at most one value. Vague words must not release several."""
    content = item.record.content
    return _CREDENTIAL_NOUNS & _words(content) if len(entries(content)) == len(variables(content)) < 2 else frozenset()


def _names_record(phrase: str, asked: frozenset[str], item: Classed) -> bool:
    if len(item.record.id) >= 16 and item.record.id in phrase.split():
        return asked <= _FILLER | _words(item.record.id)
    file = re.split(r"[/\\]", item.record.path or "")[-1]
    own = _words(item.record.title or file) - _FILLER
    if not own or not own <= asked or len(asked) < 2:
        return False
    if not item.classification.is_a_credential:
        return asked <= _context(item)
    # A credential needs a noun such as "password": "Staging FTP" is only a topic.
    has_a_noun = bool(asked & _CREDENTIAL_NOUNS or own & _TITLE_NOUNS)
    return has_a_noun and asked <= _context(item) | _nouns_of_its_value(item)
