"""Takes parts out of a text, so that the rest reads as if they had never been written, and puts them back."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate, groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from agent_memory.warrant.classification import Reason

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_LEADING_BLANKS = re.compile(r"\A\s*[\r\n]")


@dataclass(frozen=True, slots=True, repr=False)
class Part:
    """A piece that was taken out of a text, with the line ends and blank lines that went with it."""

    at: int
    """Where it stood, as an offset in the rest."""
    text: str
    reasons: tuple[Reason, ...]

    @property
    def words(self) -> str:
        return self.text.strip()


class Marked(NamedTuple):
    """Lines of a whole text that are withheld, counted from 0. The first and the last are not blank."""

    lines: range
    reasons: tuple[Reason, ...]


def lines_of(text: str) -> list[str]:
    """A text's lines, each with its line end."""
    return _LINE.findall(text)


def merged(marks: Iterable[Marked]) -> list[Marked]:
    """The marks in order, with those that overlap made one."""
    found: list[Marked] = []
    for lines, reasons in sorted(marks, key=lambda mark: mark.lines.start):
        if found and lines.start < found[-1].lines.stop:
            earlier = found.pop()
            lines, reasons = range(earlier.lines.start, max(lines.stop, earlier.lines.stop)), earlier.reasons + reasons
        found.append(Marked(lines, tuple(dict.fromkeys(reasons))))
    return found


def cut(whole: str, marks: Sequence[Marked]) -> tuple[str, tuple[Part, ...]]:
    """The rest of a text without the marked lines, and those as parts. `marks` must be `merged`."""
    if not marks:
        return whole, ()
    rest, parts, size, position = [], [], 0, 0
    for (start, end), mark in zip(_spans(lines_of(whole), marks), marks, strict=True):
        rest.append(whole[position:start])
        size, position = size + start - position, end
        parts.append(Part(size, whole[start:end], mark.reasons))
    return "".join([*rest, whole[position:]]), tuple(parts)


def joined(rest: str, parts: Sequence[Part]) -> tuple[str, list[Marked]]:
    """Undoes `cut`."""
    pieces, marks, position, line = [], [], 0, 0
    for part in parts:
        pieces += [before := rest[position : part.at], part.text]
        line += _line_ends(before)
        first = line + _line_ends(part.text.removesuffix(part.text.lstrip()))
        marks.append(Marked(range(first, first + _line_ends(part.words) + 1), part.reasons))
        position, line = part.at, line + _line_ends(part.text)
    return "".join([*pieces, rest[position:]]), marks


def moved(parts: Sequence[Part], old_rest: str, new_rest: str) -> tuple[Part, ...]:
    """The parts of a text whose rest was rewritten, each after the line that it followed, or what became of that."""
    new = lines_of(new_rest)
    offsets, last = [0, *accumulate(map(len, new))], _last_of_text(new)
    placed = []
    for line, group in groupby(zip(_gaps(parts, old_rest, new), parts, strict=True), key=itemgetter(0)):
        some = [part for _, part in group]
        is_apart = not line or any(_line_ends(each.text) > _line_ends(each.words) + 1 for each in some)
        # The blank lines go where `cut` will take them out again.
        after_blanks = next((at for at in range(line, last + 1) if new[at].strip()), line)
        for part in some:
            words = _LEADING_BLANKS.sub("", part.text).rstrip()
            if line > last:
                at, text = offsets[last] + len(new[last].rstrip("\r\n")), "\n" * (1 + is_apart) + words
            elif is_apart and (after_blanks > line or not line):
                at, text = offsets[after_blanks], words + "\n\n"
            else:
                at, text = offsets[line], words + "\n"
            placed.append(Part(at, text, part.reasons))
    return tuple(placed)


def _gaps(parts: Sequence[Part], old_rest: str, new: Sequence[str]) -> Iterator[int]:
    """For each part, how many of the new lines come before it. The last of those is not blank."""
    old = lines_of(old_rest)
    before_old, before_new = ([at for at, line in enumerate(each) if line.strip()] for each in (old, new))
    matcher = SequenceMatcher(None, [old[at].strip() for at in before_old], [new[at].strip() for at in before_new])
    count = [0]
    for _, old_start, old_end, start, end in matcher.get_opcodes():
        count += [min(start + step + 1, end) for step in range(old_end - old_start)]
    offsets = [0, *accumulate(map(len, old))]
    starts, ends = [offsets[at] for at in before_old], [0, *(at + 1 for at in before_new)]
    return (ends[count[bisect_left(starts, part.at)]] for part in parts)


def _spans(lines: Sequence[str], marks: Sequence[Marked]) -> Iterator[tuple[int, int]]:
    """The characters that go with each mark. No blank line is left doubled, and none is left at the end."""
    offsets, last = [0, *accumulate(map(len, lines))], _last_of_text(lines)

    def end_of(line: int) -> int:
        return offsets[line] + len(lines[line].rstrip("\r\n"))

    for run in _runs(lines, marks):
        first, end = run[0].start, run[-1].stop
        if end > last:
            before = _last_of_text(lines[:first])
            bounds = [end_of(before) if before >= 0 else 0, *(end_of(each[-1]) for each in run)]
        else:
            while not lines[end].strip() and not (first and lines[first - 1].strip()):
                end += 1
            bounds = [*(offsets[each.start] for each in run), offsets[end]]
        yield from pairwise(bounds)


def _runs(lines: Sequence[str], marks: Sequence[Marked]) -> list[list[range]]:
    """The marks' lines, grouped where only blank lines are between them."""
    runs: list[list[range]] = []
    for mark in marks:
        if not runs or "".join(lines[runs[-1][-1].stop : mark.lines.start]).strip():
            runs.append([])
        runs[-1].append(mark.lines)
    return runs


def _last_of_text(lines: Sequence[str]) -> int:
    return next((at for at in reversed(range(len(lines))) if lines[at].strip()), -1)


def _line_ends(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n")
