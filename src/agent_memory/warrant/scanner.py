"""Decides which parts of a stored text are withheld, or that so little would be left that the whole is."""

from bisect import bisect_right
from collections.abc import Callable, Container, Iterable, Sequence
from functools import lru_cache, partial
from itertools import accumulate
from typing import NamedTuple

from agent_memory.common.caching import forgettable
from agent_memory.common.terms import terms
from agent_memory.errors import Unavailable
from agent_memory.models.onnx import OnnxModel
from agent_memory.warrant.blocks import blocks_by_line, is_framing
from agent_memory.warrant.classification import PERSONAL_MATTER, UNCHECKED, Reason, plain
from agent_memory.warrant.parts import Marked, Part, cut, joined, lines_of, merged
from agent_memory.warrant.personal.detector import PersonalMatters, suspects
from agent_memory.warrant.policy import Found, Policy

MOST_PARTS = 200
_MOST_ROUNDS = 5
_FEWEST_WORDS, _LEAST_SHARE = 4, 0.1


class Split(NamedTuple):
    rest: str
    parts: tuple[Part, ...]
    of_the_whole: tuple[Reason, ...]
    """What was found in the rest, and left there."""


class Scanner:
    """A policy, with the model that finds personal matters."""

    def __init__(self, policy: Policy, model: OnnxModel) -> None:
        self.policy = policy
        # Cached, because a write is first tried without the lock, and no model may run under it.
        self._matters = forgettable(lru_cache(maxsize=512)(PersonalMatters(model).spans))

    def split(
        self, rest: str, parts: Sequence[Part], title: str | None, released: Sequence[Reason], *, is_sealed: bool
    ) -> Split:
        """Take more parts out of a text. Those that it has stay out, even where the rules no longer find them.

        A text that `is_sealed` is withheld whole for some other reason, and loses no more.
        """
        whole, marks = joined(rest, parts)
        marks = [each for each in marks if UNCHECKED not in each.reasons]
        # Secrets go first. Whether enough is then left must not depend on the personal matters, which the owner gets.
        more, found = _marked(whole, marks, partial(self.policy.found_in, title=plain(title or "")), released)
        if is_sealed or more is None:
            return Split(*cut(whole, marks), found)
        # A person who released this text has read it, and a personal matter is not hard to see.
        if released:
            return Split(*cut(whole, more), tuple(each for each in found if each in released))
        most, found = _marked(whole, more, self._personal, ())
        return Split(*cut(whole, more), found) if most is None else Split(*cut(whole, most), ())

    def personal_in(self, texts: Iterable[str | None]) -> tuple[Reason, ...]:
        return tuple({each.reason for text in texts if text for each in self._personal(plain(text))})

    def _personal(self, text: str) -> list[Found]:
        if self.policy.disables(PERSONAL_MATTER):
            return []
        try:
            return [Found(PERSONAL_MATTER, *span) for span in self._matters(text)]
        except Unavailable:
            return [Found(UNCHECKED, *span) for span in suspects(text)]


def _marked(
    whole: str, marks: list[Marked], find: Callable[[str], Sequence[Found]], released: Container[Reason]
) -> tuple[list[Marked] | None, tuple[Reason, ...]]:
    """The marks with those for what `find` finds, or None if too little would be left. And every reason found.

    The rest is scanned again until it is clean, since taking a part out can bring a label and a value together.
    """
    reasons: tuple[Reason, ...] = ()
    before = rest = cut(whole, marks)[0]
    for _ in range(_MOST_ROUNDS):
        found = find(text := plain(rest))
        reasons = tuple(dict.fromkeys([*reasons, *(each.reason for each in found)]))
        if not (found := [each for each in found if each.reason not in released]):
            return marks if rest == before or _is_of_use(rest, before) else None, reasons
        marks = merged([*marks, *_around(found, text, _line_numbers(whole, marks))])
        rest = cut(whole, marks)[0]
        if len(marks) > MOST_PARTS:
            break
    return None, reasons


def _around(found: Iterable[Found], text: str, numbers: Sequence[int]) -> Iterable[Marked]:
    """The blocks that these findings touch. `numbers` has, for each line of `text`, its number in the whole."""
    blocks, lines = blocks_by_line(text), text.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    for reason, start, end in found:
        touched = range(bisect_right(starts, start) - 1, bisect_right(starts, max(end - 1, start)))
        some = [blocks[line] for line in touched if lines[line].strip()]
        first, last = min(each.start for each in some), max(each[-1] for each in some)
        yield Marked(range(numbers[first], numbers[last] + 1), (reason,), (text[start:end],))


def _line_numbers(whole: str, marks: Sequence[Marked]) -> list[int]:
    """For each line of the rest, its number in the whole."""
    rest, parts = cut(whole, marks)
    starts, in_whole = ([0, *accumulate(map(len, lines_of(text)))] for text in (rest, whole))
    places, taken = [part.at for part in parts], [0, *accumulate(len(part.text) for part in parts)]
    return [bisect_right(in_whole, at + taken[bisect_right(places, at)]) - 1 for at in starts]


def _is_of_use(rest: str, before: str) -> bool:
    lines = plain(rest).split("\n")
    said = " ".join(line for at, line in enumerate(lines) if not is_framing(lines, at))
    return len(terms(said[:2000])) >= _FEWEST_WORDS and len(rest) >= _LEAST_SHARE * len(before)
