"""An index of many memories by the words that can name them, which finds the few that a name could fit."""

from collections.abc import Container, Iterable

from agent_memory.warrant.recognizer import naming
from agent_memory.warrant.recognizer.vocabulary import may_have_meant
from agent_memory.warrant.record import Classed


class NameIndex:
    """It is not for several threads."""

    def __init__(self) -> None:
        self._entries: dict[str, tuple[int, tuple[str, ...]]] = {}
        self._with: dict[str, set[str]] = {}
        self._letters: set[str] = set()

    def add(self, memory_id: str, items: Iterable[Classed], group: int = 0) -> None:
        """`items` are the memory and its parts, as `naming.named` would be given them."""
        self.discard(memory_id)
        words = tuple({word for item in items for word in naming.words_for(item)})
        self._entries[memory_id] = group, words
        for word in words:
            self._with.setdefault(word, set()).add(memory_id)
            self._letters.update(word if len(word) > 2 else "")

    def discard(self, memory_id: str) -> None:
        for word in self._entries.pop(memory_id, (0, ()))[1]:
            self._with[word].remove(memory_id)
            if not self._with[word]:
                del self._with[word]

    def candidates(self, phrase: str, groups: Container[int] = (0,)) -> set[str]:
        """The ids, in these groups, of all that a phrase fits, and of some that it does not."""
        all_of, one_of = naming.words_needed(phrase)
        # An id names its memory whatever the other words are.
        found = {each for each in phrase.split() if each in self._entries}
        if all_of:
            rarest, *others = sorted(map(self._having, all_of), key=lambda sets: sum(map(len, sets)))
            found.update(
                each for ids in rarest for each in ids if all(any(each in ids for ids in sets) for sets in others)
            )
        else:
            found.update(*(ids for word in one_of for ids in self._having(word)))
        return {each for each in found if self._entries[each][0] in groups}

    def _having(self, word: str) -> list[set[str]]:
        """The ids with a word, and those with each word that it may be a slip for."""
        return [self._with[each] for each in {word, *may_have_meant(word, self._letters)} if each in self._with]
