"""What a user said yes to, and which records that covers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from agent_memory.common.times import MINUTE
from agent_memory.warrant.classification import CREDENTIALS, IDENTIFIERS
from agent_memory.warrant.phrases import has
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.recognizer import naming
from agent_memory.warrant.recognizer.vocabulary import stems
from agent_memory.warrant.record import Classed
from agent_memory.warrant.variables import variables

CONSENT_LASTS = 10 * MINUTE

Covers = dict[str, tuple[str, ...]]
"""For each covered record's id, the variables that may be given. With none, all of it may."""

_Key = TypeVar("_Key")


@dataclass(frozen=True, slots=True)
class Consent:
    until: int
    classes: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    """The variables to which consent for `ids` is limited. If empty, it covers the whole records."""
    phrases: tuple[str, ...] = ()
    """The user's words for a class, a record or a variable. A second line is context, which may say which record."""
    need: str = ""
    """A description of what is needed. It can name one record or one variable, but never a class."""

    def classes_and_names(self, policy: Policy) -> tuple[set[str], list[str]]:
        """The classes that it covers, and the words that may each name one record or variable."""
        classes, names = set(self.classes), [" ".join(self.need.split())] if self.need else []
        for phrase in self.phrases:
            named = [name for name in policy.descriptions if _names_class(phrase, name, policy)]
            classes.update(named if len(named) == 1 else ())
            names += [] if named else [phrase]
        return classes, names

    def covers(
        self, items: Sequence[Classed], policy: Policy, parts: Sequence[Classed] = ()
    ) -> Iterator[tuple[str, tuple[str, ...]]]:
        """`parts` are the withheld parts of readable memories. Their tags say what they are about."""
        classes, names = self.classes_and_names(policy)
        for name in names:
            yield from naming.named(name, items, parts)
        for item in (*items, *parts):
            if item.record.id in self.ids:
                values = tuple(name for name in variables(item.record.content) if name in self.variables)
                if values or not self.variables:
                    yield item.record.id, values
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
    words = phrase.partition("\n")[0]
    asked = stems(words) - naming.FILLER
    return (
        name not in (CREDENTIALS, IDENTIFIERS)
        and bool(asked)
        and not has("what | what's | which | who | why | when | how", words)
        and any(asked == stems(each) - naming.FILLER for each in (name, *aliases))
    )
