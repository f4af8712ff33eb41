"""Reads a note line by line, and carries cues down from titles, headings, labels and the headers of tables."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from agent_memory.warrant.credentials import grammar, phrases, sentences
from agent_memory.warrant.credentials.assignments import assigned_secrets
from agent_memory.warrant.credentials.cues import CHOSEN_BY_A_PERSON, Cue, Kind, cues, is_a_cue
from agent_memory.warrant.credentials.shapes import Shape
from agent_memory.warrant.credentials.tables import Table, labelled_secrets
from agent_memory.warrant.credentials.ties import Tie, is_secret
from agent_memory.warrant.credentials.values import Value, values
from agent_memory.warrant.credentials.words import could_be_coined, is_function_word
from agent_memory.warrant.finding import Finding
from agent_memory.warrant.vocabulary import Mention

_LINE = re.compile(r"^[ \t]*+(?!```[\w-]*$|~~~)\S.*", re.MULTILINE)
_HEADING = re.compile(r"#{1,6} ")
_BULLET = re.compile(r"[ \t]*+[-*+•] ")
_ITEM = re.compile(r"""[ \t>]*+(?P<bullet>(?:[-*+•]|\d{1,2}[.)]) ++)?(?:value: )?[`"'*]*+(?P<item>.*+)""")
_ENDS_OPEN = re.compile(r"(?:[:=]|\b(?:is|are|below|follows)\.?|: [|>]-?)[* ]{0,3}$")
_SEED_WORDS = re.compile(r"(?<![\w-])(?:[a-z]{3,8},? (?:\d\d?[.)] )?){11,23}[a-z]{3,8}(?![\w-])")
_CODE_IN_GROUPS = re.compile(r"[^\W_]{4,6}(?:[ -][^\W_]{4,6}){1,7}")
_LONGEST_LABEL, _LONGEST_ENTRY = 48, 100


@dataclass(frozen=True, slots=True)
class _Label:
    """The cues of the line above, if that line introduces what follows."""

    kinds: frozenset[Kind] = frozenset()
    announces: Kind | None = None
    """The kind of password that the next line must be, even if it is a plain word."""
    is_a_heading: bool = False
    """Whether the line is short or ends open, so that it speaks for a whole line or list and not only a lone value."""
    names_passwords: bool = False
    """Whether the line ends with its word for a password, as "Passwords:" does."""
    has_items: bool = False
    """Whether a line with nothing but secrets has already followed it."""

    @classmethod
    def of(cls, line: str, line_cues: Sequence[Cue]) -> "_Label":
        last = line_cues[-4:]
        of_passwords = [cue for cue in last if cue.meaning in CHOSEN_BY_A_PERSON and grammar.ends_with(line, cue)]
        return cls(
            _kinds(last),
            announces=next((cue.meaning for cue in of_passwords if not grammar.is_plural(line, cue)), None),
            is_a_heading=len(line) <= _LONGEST_LABEL or bool(_ENDS_OPEN.search(line[-16:])),
            names_passwords=bool(of_passwords),
        )

    @classmethod
    def of_title(cls, title: str, title_cues: Sequence[Cue]) -> "_Label":
        """A title names the note's subject, so the "key" in "SendGrid key" is a token."""
        label = cls.of(title, title_cues)
        names_a_key = any(cue.meaning is Kind.KEY and grammar.ends_with(title, cue) for cue in title_cues[-1:])
        return replace(label, kinds=label.kinds | {Kind.TOKEN}) if names_a_key else label


_NO_LABEL = _Label()


def secrets_in_context(text: str, title: str) -> Iterator[Finding]:
    every_cue, title_cues = cues(text, title), cues(title)
    if not every_cue and not title_cues:
        return
    starts = [cue.start for cue in every_cue]
    of_title = of_section = _kinds(title_cues)
    label = _Label.of_title(title, title_cues)
    table: Table | None = None
    for match in _LINE.finditer(text):
        line, offset = match[0], match.start()
        own = every_cue[bisect_left(starts, offset) : bisect_left(starts, match.end())]
        own = [Mention(cue.meaning, cue.start - offset, cue.end - offset) for cue in own]
        if _HEADING.match(line):
            of_section, label = of_title | _kinds(own), _NO_LABEL
        if table and not table.has_row(line):
            table = None
        elif table:
            label = replace(label, announces=None)
        if not (own or of_section or label.kinds or table):
            continue
        candidates = list(values(line))
        listed = list(_listed(line, candidates, label))
        assigned = list(assigned_secrets(line, own))
        above = of_section | label.kinds if label.is_a_heading else of_section
        stated = [*listed, *_stated(line, own, candidates, above)]
        stated += _entries(line, candidates, label) if label.is_a_heading else ()
        stated += table.secrets(line) if table else ()
        yield from (Finding("secret-variable", offset + each.start, offset + each.end) for each in assigned)
        yield from (Finding("stated-secret", offset + each.start, offset + each.end) for each in stated)
        if own and not table:
            table = Table.with_header(line, own)
        if listed or (label.is_a_heading and _BULLET.match(line) and not own):
            label = replace(label, announces=None, has_items=bool(listed))
        elif own and (not (assigned or stated) or _ENDS_OPEN.search(line[-16:])):
            label = _Label.of(line, own)
        else:
            label = _NO_LABEL


def _kinds(found: Sequence[Cue]) -> frozenset[Kind]:
    return frozenset(cue.meaning for cue in found) - {Kind.KEY, Kind.TOPIC}


def _stated(line: str, own: Sequence[Cue], candidates: list[Value], above: frozenset[Kind]) -> Iterator[Value]:
    if own:
        yield from sentences.secrets_beside(line, own, candidates)
        yield from phrases.secret_words(line, own)
        yield from labelled_secrets(line, own)
    if above:
        yield from (value for value in candidates if _is_secret_under(line, value, above))
    if Kind.SEED_PHRASE in above or any(cue.meaning is Kind.SEED_PHRASE for cue in own):
        for run in _SEED_WORDS.finditer(line):
            if sum(map(is_function_word, run[0].split())) <= 3:
                yield Value(Shape.WORD, *run.span(), is_quoted=False)


def _is_secret_under(line: str, value: Value, kinds: frozenset[Kind]) -> bool:
    """Whether a value is a secret for its place under a title, a heading or a label with these cues."""
    if not any(is_secret(value, kind, Tie.LINKED) for kind in kinds) or grammar.is_another_thing(line, value):
        return False
    is_linked = grammar.is_linked(line, value)
    is_about_access = not kinds.isdisjoint({Kind.LOGIN, Kind.PASSWORD})
    if value.shape is Shape.CHOSEN and is_about_access and (is_linked or grammar.follows_a_user(line, value)):
        return True
    if Kind.PIN in kinds and is_linked and is_secret(value, Kind.PIN, Tie.LINKED):
        return True
    is_at_an_edge = value.start == 0 or not line[value.end : value.end + 8].strip(" .|")
    is_set_apart = is_linked or value.is_quoted or is_at_an_edge
    return any(is_secret(value, kind, Tie.NEAR if is_set_apart else Tie.UNDER) for kind in kinds)


def _entries(line: str, candidates: list[Value], label: _Label) -> Iterator[Value]:
    """What a line gives right under a label, as `- router: greenhouse` does under `Passwords:`."""
    if len(line) > _LONGEST_ENTRY:
        return
    if label.names_passwords:
        yield from phrases.linked_words(line)
    if Kind.LOGIN in label.kinds and (word := phrases.paired_word(line)):
        yield word
    kinds = label.kinds - {Kind.LOGIN} - (frozenset() if label.names_passwords else CHOSEN_BY_A_PERSON)
    for value in candidates:
        if _fits(value, kinds) and grammar.is_linked(line, value) and not grammar.is_another_thing(line, value):
            yield value


def _fits(value: Value, kinds: frozenset[Kind]) -> bool:
    """Whether a value could be the secret that a label leads up to. A long name there mostly names the secret."""
    return value.shape is not Shape.LONG_NAME and any(is_secret(value, kind, Tie.LINKED) for kind in kinds)


def _listed(line: str, candidates: list[Value], label: _Label) -> Iterator[Value]:
    """The values of a line that holds nothing else, right under a label or under other such lines."""
    if not label.kinds or not (item := _ITEM.match(line)):
        return
    text = item["item"].rstrip(" `\"'*")
    whole = Value(Shape.WORD, item.start("item"), item.start("item") + len(text), is_quoted=False)
    is_a_seed_word = Kind.SEED_PHRASE in label.kinds and text.isalpha() and text.islower()
    could_be_a_code = _CODE_IN_GROUPS.fullmatch(text) and (label.has_items or text.count("-") > 1)
    is_a_recovery_code = Kind.RECOVERY_CODE in label.kinds and could_be_a_code
    if is_a_seed_word or is_a_recovery_code or _is_announced(line, item, whole, label):
        yield whole
        return
    secrets = [each for each in candidates if _fits(each, label.kinds)]
    if 2 * sum(each.end - each.start for each in secrets) > len(text.partition(" (")[0]):
        yield from secrets


def _is_announced(line: str, item: re.Match[str], whole: Value, label: _Label) -> bool:
    """Whether a line is the password that its label announces, and not a sentence, a field or another label."""
    text = whole.text(line)
    if not label.announces or text.endswith((":", ".")) or ": " in text or is_a_cue(text):
        return False
    value = Value.at(line, whole.start, whole.end)
    if value.shape is Shape.WORD and item["bullet"] and not value.is_quoted:
        return could_be_coined(text)
    is_a_remark = " " in text and not (text.islower() and text.count(" ") > 1 and text.replace(" ", "").isalpha())
    return not is_a_remark and is_secret(value, label.announces, Tie.STATED)
