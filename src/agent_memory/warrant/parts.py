"""Takes parts out of a text, so that the rest reads as if they had never been written, and puts them back."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from agent_memory.warrant.classification import Classification, Reason

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_WORD, _MOST_DRIFT = re.compile(r"\w+"), 20
_LEADING_BLANKS = re.compile(r"\A\s*[\r\n]")


@dataclass(frozen=True, slots=True, repr=False)
class Part:
    """A piece that was taken out of a text, with the line ends and blank lines that went with it."""

    at: int
    """Where it stood, as an offset in the rest."""
    text: str
    reasons: tuple[Reason, ...]
    found: tuple[str, ...] = ()
    """What the rules found in it. Away from its label or its table's head, they might not find that again."""

    @property
    def words(self) -> str:
        return self.text.strip()

    @property
    def is_personal(self) -> bool:
        """Whether it is withheld only as a personal matter, and so flows to its owner's agents."""
        return Classification(detected=self.reasons).flows_to_its_owner


class Marked(NamedTuple):
    """Lines of a whole text that are withheld, counted from 0. The first and the last are not blank."""

    lines: range
    reasons: tuple[Reason, ...]
    found: tuple[str, ...] = ()


def lines_of(text: str) -> list[str]:
    """A text's lines, each with its line end."""
    return _LINE.findall(text)


def merged(marks: Iterable[Marked]) -> list[Marked]:
    """The marks in order, with those that overlap made one."""
    groups: list[tuple[range, list[Marked]]] = []
    for mark in sorted(marks, key=lambda mark: mark.lines.start):
        lines, group = groups.pop() if groups and mark.lines.start < groups[-1][0].stop else (mark.lines, [])
        group.append(mark)
        groups.append((range(lines.start, max(lines.stop, mark.lines.stop)), group))
    return [
        Marked(
            lines,
            tuple(dict.fromkeys(each for mark in group for each in mark.reasons)),
            tuple(dict.fromkeys(each for mark in group for each in mark.found)),
        )
        for lines, group in groups
    ]


def marks_for(parts: Iterable[Part], whole: str) -> Iterator[Marked]:
    """Marks for wherever the words of these parts stand in a text."""
    starts = [0, *accumulate(map(len, lines_of(whole)))]
    for part in parts:
        for found in re.finditer(re.escape(part.words), whole):
            lines = range(bisect_right(starts, found.start()) - 1, bisect_left(starts, found.end()))
            yield Marked(lines, part.reasons, part.found)


def cut(whole: str, marks: Sequence[Marked]) -> tuple[str, tuple[Part, ...]]:
    """The rest of a text without the marked lines, and those as parts. `marks` must be `merged`."""
    if not marks:
        return whole, ()
    rest, parts, size, position = [], [], 0, 0
    for (start, end), mark in zip(_spans(lines_of(whole), marks), marks, strict=True):
        rest.append(whole[position:start])
        size, position = size + start - position, end
        parts.append(Part(size, whole[start:end], mark.reasons, mark.found))
    return "".join([*rest, whole[position:]]), tuple(parts)


def joined(rest: str, parts: Sequence[Part]) -> tuple[str, list[Marked]]:
    """Undoes `cut`."""
    pieces, marks, position, line = [], [], 0, 0
    for part in parts:
        pieces += [before := rest[position : part.at], part.text]
        line += _line_ends(before)
        first = line + _line_ends(part.text.removesuffix(part.text.lstrip()))
        marks.append(Marked(range(first, first + _line_ends(part.words) + 1), part.reasons, part.found))
        position, line = part.at, line + _line_ends(part.text)
    return "".join([*pieces, rest[position:]]), marks


def moved(parts: Sequence[Part], old_rest: str, new_rest: str) -> tuple[Part, ...]:
    """The parts of a text whose rest was rewritten, each after the line that it followed, or what became of that."""
    new = lines_of(new_rest)
    offsets, last = [0, *accumulate(map(len, new))], _last_of_text(new)
    placed = []
    in_order = sorted(zip(_gaps(parts, old_rest, new), parts, strict=True), key=itemgetter(0))
    for line, group in groupby(in_order, key=itemgetter(0)):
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
            placed.append(replace(part, at=at, text=text))
    return tuple(placed)


def _gaps(parts: Sequence[Part], old_rest: str, new_lines: Sequence[str]) -> Iterator[int]:
    """For each part, how many of the new lines come before it. The last of those is not blank."""
    old_lines = lines_of(old_rest)
    starts = [
        at for at, line in zip(accumulate(map(len, old_lines), initial=0), old_lines, strict=False) if line.strip()
    ]
    ends = [0, *(at + 1 for at, line in enumerate(new_lines) if line.strip())]
    old, new = ([line.strip() for line in each if line.strip()] for each in (old_lines, new_lines))
    # A line that both texts have once is an anchor. From the last one, a part's place is sought by its neighbours.
    in_old, in_new, place = Counter(old), Counter(new), {line: at for at, line in enumerate(new)}
    anchors = [(-1, -1), *((at, place[line]) for at, line in enumerate(old) if in_old[line] == 1 == in_new[line])]
    for part in parts:
        gap = bisect_left(starts, part.at)
        old_anchor, new_anchor = anchors[bisect_left(anchors, (gap,)) - 1]
        expected = min(new_anchor + gap - old_anchor, len(new))
        near = range(max(new_anchor + 1, expected - _MOST_DRIFT), min(expected + _MOST_DRIFT, len(new)) + 1)
        fits = ((_fit(old, gap, new, each), -abs(each - expected), each) for each in near)
        yield ends[max(fits)[-1]]


def _fit(old: Sequence[str], old_gap: int, new: Sequence[str], new_gap: int) -> float:
    """How alike the lines around two gaps are. The line before counts for more than the line after."""

    def likeness(old_at: int, new_at: int) -> float:
        if not (0 <= old_at < len(old) and 0 <= new_at < len(new)):
            return 0
        one, other = (set(_WORD.findall(each[:500])) for each in (old[old_at], new[new_at]))
        return len(one & other) / max(len(one | other), 1)

    return 2 * likeness(old_gap - 1, new_gap - 1) + likeness(old_gap, new_gap)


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
