"""Secrets in tables, where the cue is a column's header or a row's label."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from agent_memory.warrant.credentials.cues import Cue, Kind
from agent_memory.warrant.credentials.grammar import follows_a_user
from agent_memory.warrant.credentials.shapes import WORDS, Shape
from agent_memory.warrant.credentials.ties import Tie, is_secret
from agent_memory.warrant.credentials.values import Value, values
from agent_memory.warrant.credentials.words import could_be_coined

# Markdown, a pasted spreadsheet, columns aligned with spaces, and CSV.
_SEPARATORS = tuple(map(re.compile, (r"(?<!\\)\|", r"\t", r"(?<=\S)  +", r",(?! )", r";(?! )")))
_PAIR = re.compile(r"[\w.@-]{2,60}`?(?: / |:)`?([^\s`]+)")
_LONGEST_HEADER = 40
_CELLS_OF_A_PAIR = 4  # With the empty ones outside the first and the last bar.
_AFTER_A_HEADERS_CUE = re.compile(r"[ *`]*(?:\(.*\))?")


def _cells(line: str, separator: re.Pattern[str]) -> list[tuple[int, int]]:
    edges = [0, *(edge for match in separator.finditer(line) for edge in match.span()), len(line)]
    return list(zip(edges[::2], edges[1::2], strict=True))


def _labels(line: str, cells: list[tuple[int, int]], cues: Sequence[Cue]) -> dict[int, Kind]:
    """The cells that are short and end with a cue, by their place in the row."""
    ending_at = {cue.end: cue.meaning for cue in cues}
    return {
        column: ending_at[at]
        for column, (start, end) in enumerate(cells)
        if len(line[start:end].strip()) <= _LONGEST_HEADER
        for at in range(start, end + 1)
        if at in ending_at and _AFTER_A_HEADERS_CUE.fullmatch(line, at, end)
    }


def _secrets_in(line: str, cell: tuple[int, int], kind: Kind, tie: Tie) -> Iterator[Value]:
    start, end = cell
    text = line[start:end]
    bare = text.strip(' `"*')
    start += text.find(bare)
    whole = Value.at(line, start, start + len(bare))
    is_a_remark = " " in bare and (bare.count(" ") < 2 or not bare.islower()) and whole.shape in Shape.WORD | Shape.NAME
    if is_secret(whole, kind, tie) and not is_a_remark:
        yield whole
        return
    if kind in (Kind.LOGIN, Kind.PASSWORD) and (pair := _PAIR.fullmatch(bare)):
        second = Value.at(line, start + pair.start(1), start + pair.end(1))
        if second.shape & (Shape.CHOSEN | Shape.WITH_DIGIT) or (second.shape and could_be_coined(pair[1])):
            yield second
    for value in values(bare):
        if is_secret(value, kind, Tie.NEAR) or (value.shape is Shape.CHOSEN and follows_a_user(bare, value)):
            yield value._replace(start=start + value.start, end=start + value.end)


@dataclass(frozen=True, slots=True)
class Table:
    """A table whose header has a cue."""

    separator: re.Pattern[str]
    columns: dict[int, Kind]

    @classmethod
    def with_header(cls, line: str, cues: Sequence[Cue]) -> "Table | None":
        separator = next((each for each in _SEPARATORS if each.search(line)), None)
        if separator is None or re.search(r"[=`{]|\d{2}", line):
            return None
        columns = _labels(line, _cells(line, separator), cues)
        return cls(separator, columns) if columns else None

    def has_row(self, line: str) -> bool:
        return bool(self.separator.search(line))

    def secrets(self, row: str) -> Iterator[Value]:
        for column, cell in enumerate(_cells(row, self.separator)):
            if kind := self.columns.get(column):
                yield from _secrets_in(row, cell, kind, Tie.NEAR if kind is Kind.LOGIN else Tie.STATED)


def labelled_secrets(row: str, cues: Sequence[Cue]) -> Iterator[Value]:
    """The secrets in the cells that follow a label, as in `| Password | hunter2 |`."""
    if "|" in row:
        cells = _cells(row, _SEPARATORS[0])
        for column, kind in _labels(row, cells[:-1], cues).items():
            for value in _secrets_in(row, cells[column + 1], kind, Tie.STATED):
                text = value.text(row)
                # A plain word may be the next column's header.
                is_a_word = value.shape is Shape.WORD and (value.is_quoted or could_be_coined(text))
                is_only_value = len(cells) <= _CELLS_OF_A_PAIR and (value.is_quoted or could_be_coined(text.lower()))
                if value.shape not in WORDS or is_a_word or is_only_value:
                    yield value
