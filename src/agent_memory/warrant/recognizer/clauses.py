"""Splits a message into clauses, and says which may stand before a request and which after it.

Only what is known to be harmless may: a courtesy, a reason, or another step of the task.
"""

import re
from typing import NamedTuple

from agent_memory.warrant.phrases import WORD_START, has, one_of, pattern, raw
from agent_memory.warrant.recognizer import doubts, reasons
from agent_memory.warrant.recognizer.vocabulary import (
    CLOSINGS,
    POLITE_CLOSING,
    REST,
    SECRET_NOUN,
    TASK_VERB,
    without_openings,
)

_STOP = re.compile(r"(?<=\?)(?<!\?\?)[?!]*(?:\s|$)|[.!;…]+(?:\s|$)|\s-+\s|\s?[–—]\s?")
_IDLE_COMMA = re.compile(r",(?= (?:please|pls|plz)\W*$)|(?<=\bremind me),", re.IGNORECASE)
_MEANS_FIRST = re.compile(r"\b(?:using|with) ((?:the|my|our) [^,.?!]+), ", re.IGNORECASE)
_STEP = f"""
    ({TASK_VERB} | (put | plug | drop) it (in | into) | use it | (tell | show | give) (me | it) | let me know | report
        | summarize | summarise)"""
_DISPOSE = one_of(
    "delete, remove, erase, scrub, redact, rotate, revoke, replace, reset, change, forget, hide, leave, keep"
)
_ANY_STEP = (
    f"(?! i | we | you | it | he | she | they | the | my | then | also | {_DISPOSE}) * (the | an? | my | our | some)"
)
_NOT_AFTER_AND = raw(r"(?<!and\s)(?<!ahead\s)")
_CLAUSE_END = raw(r"\??$")
_JOINT = f"""{WORD_START} (
      (?= (and [then] | then) ({_STEP} | {_ANY_STEP})) {_NOT_AFTER_AND}
    | and (?= [i] (need | can't | cant | forgot) | i | i'm | it | it's | (the | my) ... (is | needs | wants | keeps))
    | (?= and (the | my | our) ... {SECRET_NOUN} {CLOSINGS} {_CLAUSE_END})
    | (because | cause | cuz | since | as) (?= i | i'm | i've | we | we're | the | my | it | it's)
    | so (?= (can | could) you | please | give | send | use | grab | i need | i'll need | what's | what is) )"""
_PAUSE = raw("[,.?!]|$")
_POLITE_IDIOM = f"""{WORD_START} (
      sorry (to (bother | bug) you | to ask [again] | for asking [again]) [,] [but]
    | if (you (can | could | would | don't mind | have it) | possible) (?= {_PAUSE})
    | (i'd | i would | it'd | it would) (appreciate it | be (great | grateful)) if | do me a (favou?r) and
    | before i forget | at your (convenience | earliest convenience)
    | when you (can | (get | have) a (chance | sec | second | minute | moment)) )"""
"""Set phrases that only sound like a condition or an objection."""

_COURTESY = one_of(f"""
    {POLITE_CLOSING}, thanks (a (lot | bunch | million | ton) | so much | in advance), many thanks, cheers, ta,
    thank you (so | very) much, [much] appreciated, [i] appreciate it, [good] (morning | afternoon | evening), help,
    (hi | hey) (there | claude | again), [it's | its | it is | this is] urgent, quick (one | question | favou?r),
    go for it, got a (sec | second | minute), (you have my | you've got my) (permission | ok), i (approve | consent),
    (that's | it's) (fine | ok | okay) (with | by) me, you're a (star | lifesaver), it's (mine | my account),
    (one more | another | last) thing, by the way, do you (know | remember) [it],
    (it's | its | it is | it should be | should be) [saved | stored] in [your | my] (memory | notes),
    (you | i | we) [should] (have | saved | stored) it (saved | stored | in memory | with you),
    you (have | saved | stored) it
""")
_ACKNOWLEDGEMENT = one_of(
    "sorry, great, cool, nice, perfect, good, damn, (that | it) (worked | works), all (good | set), done, looks good"
)
_OF_THEMSELVES = (
    f"(i | i'm | im | we | we're | i've | we've) (?! ... (from | have | got | heard | saw | keep | get | an?)) {REST}"
)
_OF_THE_WORK = f"""
    ((the | my | our) ... (is | are | looks) (ready | done | up | merged | green | finished | built)
        | back (from | at | in)) {REST}"""
_OWN_AFFAIRS = one_of("i, i'm, im, i'll, i've, we, we're, we'll, we've, my, our")
_JOINED_STEP = f"(and [then] | then) [please] ({_STEP} | {_ANY_STEP}) {REST}"
_SEPARATE_STEP = f"""(
    {TASK_VERB} (the | my | our | to | into) | use it | (put | paste | plug | add) it (in | into | to) (the | my | our)
) {REST}"""
_ANOTHER_SECRET = f"""
    (the | my | our | your | his | her) ... (?! connection string) {SECRET_NOUN}
        (?! script | service | server | flow | page)"""
_LACKING = one_of(
    "looking for, needs?, wants, asking, prompting, failing, forgot, forgotten, forget, forgetting, lost, saved, stored"
)


class Clause(NamedTuple):
    words: str
    runs_on: bool
    """Whether the clause continues a sentence, with no more than a comma before it."""


def split(message: str) -> list[Clause]:
    """The clauses of a message. A question keeps its mark, and a further step its "and"."""
    text = _IDLE_COMMA.sub("", " ".join(pattern(_POLITE_IDIOM).sub("", message).split()))
    if means := _MEANS_FIRST.match(text):
        text = f"use {means[1]} and {text[means.end() :]}"
    clauses = []
    for sentence in _STOP.split(text):
        pieces = (piece.strip(" ,") for part in sentence.split(", ") for piece in pattern(_JOINT).split(part))
        clauses += [Clause(piece, at > 0) for at, piece in enumerate(each for each in pieces if each.strip("?"))]
    return clauses


def may_precede(clause: str) -> bool:
    """Whether a clause is known to leave a later request the user's own."""
    if _is_a_courtesy(clause) or _is(_ACKNOWLEDGEMENT, _said(clause)):
        return True
    said = reasons.plainly(_said(clause))
    if doubts.frames_what_follows(said) or (has(SECRET_NOUN, said) and not has(_LACKING, said)):
        return False
    if reasons.is_a_reason(said) or _is(f"(i | we) (saved | stored) {REST}", said):
        return True
    return _is(f"({TASK_VERB} {REST} | {_OF_THEMSELVES} | {_OF_THE_WORK})", said) and not doubts.is_in_doubt(said)


def may_follow(clause: str, runs_on: bool) -> bool:
    """Whether a clause is known to leave an earlier request standing."""
    if undoes(clause):
        return False
    if _is_a_courtesy(clause):
        return True
    said = reasons.plainly(_said(clause))
    if doubts.is_in_doubt(said) or has(_ANOTHER_SECRET, said):
        return False
    is_a_statement = not clause.endswith("?") and not _is(f"{_STEP} {REST}", said)
    explains = reasons.is_a_reason(said) or (
        runs_on and _is(f"{_OWN_AFFAIRS} * * * {REST}", said) and not has("(it | this | can)", said)
    )
    return (is_a_statement and explains) or _is(_JOINED_STEP, clause) or _is(_SEPARATE_STEP, said)


def undoes(clause: str) -> bool:
    """Whether a clause may take back an earlier request, even if it is a request itself."""
    if doubts.is_a_second_thought(clause):
        return True
    return not _is_a_courtesy(clause) and doubts.takes_back(_said(clause))


def _said(clause: str) -> str:
    return without_openings(clause).rstrip("?")


def _is_a_courtesy(clause: str) -> bool:
    return not _said(clause) or any(_is(f"{_COURTESY} {CLOSINGS}", each) for each in (clause, _said(clause)))


def _is(phrase: str, words: str) -> bool:
    return bool(pattern(phrase).fullmatch(words.rstrip("?")))
