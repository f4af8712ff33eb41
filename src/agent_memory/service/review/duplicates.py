"""Which notes repeat each other, and whether one of them can stand for another."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import numpy as np

from agent_memory.common.terms import content_terms
from agent_memory.contract.write import MAX_SUPERSEDES
from agent_memory.domain.filters import NEVER
from agent_memory.domain.memory import Memory
from agent_memory.store.tables.vectors import Vectors
from agent_memory.warrant.decision import Sensitivity

# Meaning alone would pair any two long notes on one subject, and the bar for it differs between models.
_LEAST_COSINE, _LEAST_SHARED_WORDS = 0.85, 0.5
_NEIGHBOURS, _ROWS_AT_ONCE = 5, 256
_MOST_COPIES = MAX_SUPERSEDES // 2
"""A note takes only half the links that it may have, so that it has room to be merged with another such note."""


def loss_in_keeping(kept: Memory, other: Memory) -> str | None:
    """What would be lost if `kept` replaced `other`, in words, or None. Tags and pins can move, so they are no loss."""
    mine, theirs = kept.classification, other.classification
    is_kept_back = (kept.hold and not other.hold) or (kept.content_flag and not other.content_flag)
    was_public = theirs.sensitivity is Sensitivity.PUBLIC and mine.sensitivity is not Sensitivity.PUBLIC
    losses = {
        "readers": not other.shared_with <= kept.shared_with or is_kept_back or was_public,
        "projects": kept.project not in (None, other.project),
        # A replacement inherits the classes of what it replaces, so either difference would cost agents a note.
        "sensitivity": mine.passed_on != theirs.passed_on or (mine.reasons and not theirs.reasons),
        "later expiry": (kept.valid_until or NEVER) < (other.valid_until or NEVER),
        "withheld lines": any(part.words not in kept.whole_content for part in other.parts),
        "released lines": any(part.words in other.content for part in kept.parts),
        "guidance": other.approved_guidance not in (None, kept.approved_guidance),
    }
    return " and ".join(name for name, is_lost in losses.items() if is_lost) or None


def identical(notes: Sequence[Memory]) -> list[list[Memory]]:
    """The notes in sets that differ in no text but their tags. A set's first can stand for the rest, if it has any."""
    sets: dict[object, list[list[Memory]]] = defaultdict(list)
    for note in sorted(notes, key=_widest_first):
        words = note.without_text(["tags"]).text
        places = dict.fromkeys([None, note.project])
        fitting = (each for project in places for each in sets.get((words, project), ()) if _takes(each, note))
        if (found := next(fitting, None)) is None:
            sets[words, note.project].append([note])
        else:
            found.append(note)
    return [each for some in sets.values() for each in some]


def similar(notes: Sequence[Memory], vectors: Mapping[str, Vectors]) -> list[tuple[Memory, Memory]]:
    """Each note with the closest one that has much the same meaning, words and place. The newer comes first."""
    words = cache(lambda at: frozenset(content_terms(f"{notes[at].title or ''} {notes[at].whole_content}")))
    by_size = defaultdict(list)
    for at, note in enumerate(notes):
        if note.id in vectors:
            by_size[len(vectors[note.id])].append(at)
    pairs: dict[frozenset[int], None] = {}
    for rows in by_size.values():
        for row, close in _neighbours([notes[at] for at in rows], np.stack([vectors[notes[at].id] for at in rows])):
            at = rows[row]
            for other in (rows[each] for each in close):
                is_alike = len(words(at) & words(other)) >= _LEAST_SHARED_WORDS * len(words(at) | words(other))
                if is_alike and (_reaches(notes[at], notes[other]) or _reaches(notes[other], notes[at])):
                    pairs[frozenset((at, other))] = None
                    break
    ordered = (sorted((notes[at] for at in pair), key=lambda each: each.created_order) for pair in pairs)
    return [(newer, older) for older, newer in ordered]


def _neighbours(notes: Sequence[Memory], vectors: Vectors) -> Iterator[tuple[int, list[int]]]:
    """For each row, the few closest other rows that apply in its project, closest first."""
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    numbers: dict[str | None, int] = {None: 0}
    projects = np.array([numbers.setdefault(each.project, len(numbers)) for each in notes])
    for start in range(0, len(notes), _ROWS_AT_ONCE):
        for row, cosines in enumerate(vectors[start : start + _ROWS_AT_ONCE] @ vectors.T, start):
            close = np.flatnonzero(cosines >= _LEAST_COSINE)
            close = close[close != row]
            if projects[row]:
                close = close[(projects[close] == projects[row]) | (projects[close] == 0)]
            yield row, close[np.argsort(-cosines[close], kind="stable")[:_NEIGHBOURS]].tolist()


def _reaches(note: Memory, other: Memory) -> bool:
    return other.shared_with <= note.shared_with and note.project in (None, other.project)


def _takes(copies: Sequence[Memory], note: Memory) -> bool:
    has_room = len(copies) <= min(_MOST_COPIES, MAX_SUPERSEDES - len(copies[0].supersedes))
    return has_room and _reaches(copies[0], note) and not loss_in_keeping(copies[0], note)


def _widest_first(note: Memory) -> tuple[object, ...]:
    reach = note.project is not None, -len(note.shared_with), -(note.valid_until or NEVER)
    return *reach, bool(note.hold or note.content_flag), note.created_order
