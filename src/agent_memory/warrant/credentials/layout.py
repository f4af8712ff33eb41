"""Reads a note line by line, and carries cues down from titles, headings, labels and the headers of tables."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from agent_memory.warrant.credentials import context
from agent_memory.warrant.credentials.assignments import assigned_secrets
from agent_memory.warrant.credentials.context import Tie, is_secret
from agent_memory.warrant.credentials.cues import Cue, Kind, cues
from agent_memory.warrant.credentials.shapes import Shape
from agent_memory.warrant.credentials.tables import Table
from agent_memory.warrant.credentials.values import Value, values
from agent_memory.warrant.credentials.words import is_function_word
from agent_memory.warrant.finding import Finding

_LINE = re.compile(r"^[ \t]*+(?!```[\w-]*$|~~~)\S.*", re.MULTILINE)
_HEADING = re.compile(r"#{1,6} ")
_ITEM = re.compile(r"""[ \t>]*+ (?: (?: [-*+•] | \d{1,2}[.)] ) [ ]++ )? (?: value: [ ] )? [`"'*]*+ (?P<item> .*+ )""", re.VERBOSE)
_ANNOUNCES = re.compile(r"(?:[:=]|\b(?:is|are|below|follows)\.?|: [|>]-?)[* ]{0,3}$")
_SEED_WORDS = re.compile(r"(?<![\w-])(?:[a-z]{3,8},? (?:\d\d?[.)] )?){11,23}[a-z]{3,8}(?![\w-])")
_LONGEST_LABEL = 48


def secrets_in_context(text: str, title: str | None) -> Iterator[Finding]:
    every_cue = list(cues(text))
    starts = [cue.start for cue in every_cue]
    of_title = _kinds(list(cues(title or "")))
    lines = list(_LINE.finditer(text))
    of_heading: set[Kind] = set()
    of_label = of_title
    expects_a_word = len(lines) == 1
    table: Table | None = None
    for match in lines:
        line, offset = match[0], match.start()
        own = every_cue[bisect_left(starts, offset) : bisect_left(starts, match.end())]
        own = [Cue(cue.meaning, cue.start - offset, cue.end - offset) for cue in own]
        is_heading = bool(_HEADING.match(line))
        if is_heading:
            of_heading = _kinds(own)
        if table and not table.has_row(line):
            table = None
        above = of_title | of_heading
        listed: list[Value] = []
        if own or above or of_label or table:
            candidates = list(values(line))
            assigned = list(assigned_secrets(line, own))
            listed = [] if is_heading else list(_listed(line, candidates, of_label, expects_a_word))
            stated = [
                *context.secrets_beside(line, own, candidates),
                *(value for value in candidates if _is_secret_under(line, value, above | of_label)),
                *(table.secrets(line) if table else ()),
                *Table.labelled_secrets(line, own),
                *_seed_phrases(line, _kinds(own) | above | of_label),
                *listed,
            ]
            yield from (Finding("secret-variable", offset + each.start, offset + each.end) for each in assigned)
            yield from (Finding("stated-secret", offset + each.start, offset + each.end) for each in stated)
            table = table or Table.with_header(line, own)
            if listed:
                expects_a_word = False
                continue
            is_announcement = bool(_ANNOUNCES.search(line[-16:]))
            is_label = is_announcement or (len(line) <= _LONGEST_LABEL and not (assigned or stated))
            of_label = _kinds(own[-4:]) if is_label else set()
            expects_a_word = bool(own) and context.announces(line, own[-1]) and not text.startswith("\n\n", match.end()) or (
                bool(own) and context.announces(line, own[-1]) and text.startswith("\n\n```", match.end())
            )


def _kinds(found: Sequence[Cue]) -> set[Kind]:
    return {cue.meaning for cue in found} - {Kind.KEY, Kind.TOPIC}


def _is_secret_under(line: str, value: Value, kinds: set[Kind]) -> bool:
    """Whether a value is a secret for its place under a title, a heading or a label with these cues."""
    if not kinds or value.shape in Shape.NAME | Shape.WORD or context.is_another_thing(line, value):
        return False
    is_linked = context.is_linked(line, value)
    if kinds & {Kind.LOGIN, Kind.PASSWORD} and value.shape is Shape.CHOSEN and context.follows_a_user(line, value):
        return True
    if Kind.PIN in kinds and is_linked and is_secret(value, Kind.PIN, Tie.LINKED):
        return True
    is_set_apart = is_linked or value.is_quoted or not line[value.end :].strip(" .|")
    return any(is_secret(value, kind, Tie.NEAR if is_set_apart else Tie.UNDER) for kind in kinds)


def _listed(line: str, candidates: list[Value], kinds: set[Kind], expects_a_word: bool) -> Iterator[Value]:
    """The values of a line that holds nothing else, right under a label with these cues or under other such lines."""
    if not kinds or not (item := _ITEM.match(line)):
        return
    start = item.start("item")
    whole = Value.at(line, start, start + len(item["item"].rstrip(" `\"'*")))
    is_one_word = line[start : whole.end].isalpha()
    if Kind.SEED_PHRASE in kinds and is_one_word and line[start].islower():
        yield whole
    elif expects_a_word and not line.endswith((":", ".")) and ": " not in line and is_secret(whole, Kind.PASSWORD, Tie.STATED) and Kind.PASSWORD in kinds:
        yield whole
    else:
        secrets = [each for each in candidates if each.shape is not Shape.LONG_NAME and any(is_secret(each, kind, Tie.LINKED) for kind in kinds)]
        if 2 * sum(each.end - each.start for each in secrets) > len(item["item"].partition(" (")[0]):
            yield from secrets


def _seed_phrases(line: str, kinds: set[Kind]) -> Iterator[Value]:
    for run in _SEED_WORDS.finditer(line) if Kind.SEED_PHRASE in kinds else ():
        if sum(map(is_function_word, run[0].split())) <= 3:
            yield Value(Shape.WORD, *run.span(), is_quoted=False)
