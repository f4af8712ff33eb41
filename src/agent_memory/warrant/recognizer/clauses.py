"""Splits a message into clauses, and says which may stand before a request and which after it.

Only what is known to be harmless may: a courtesy, a reason, or another step of the task.
"""

import re

from agent_memory.warrant.phrases import WORD_START, has, one_of, pattern, raw
from agent_memory.warrant.recognizer import doubts, reasons
from agent_memory.warrant.recognizer.vocabulary import CLOSINGS, OPENINGS, POLITE_CLOSING, POLITE_OPENING, REST, SECRET_NOUN, TASK_VERB

_PUNCTUATION = re.compile(r"(?<=\?)[?!]*\s|[.!,;…]+(?:\s|$)|\s-+\s|\s?[–—]\s?")
_IDLE_COMMA = re.compile(r",(?= (?:please|pls|plz)\W*$)|(?<=\bremind me),", re.IGNORECASE)
_MEANS_FIRST = re.compile(r"\b(?:using|with) ((?:the|my|our) [^,.?!]+), ", re.IGNORECASE)
_STEP = f"({TASK_VERB} | use it | (tell | show | give) (me | it) | let me know | report | summarize | summarise)"
_NOT_AFTER_AND = raw(r"(?<!and\s)(?<!ahead\s)")
_CLAUSE_END = raw(r"\??$")
_JOINT = f"""{WORD_START} (
      (?= (and [then] | then) {_STEP}) {_NOT_AFTER_AND}
    | and (?= [i] (need | can't | cant | forgot) | i | i'm | it | it's | (the | my) ... (is | needs | wants | keeps))
    | (?= and (the | my | our) ... {SECRET_NOUN} {CLOSINGS} {_CLAUSE_END})
    | (because | cause | cuz | since | as) (?= i | i'm | i've | we | we're | the | my | it | it's)
    | so (?= (can | could) you | please | give | send | use | grab | i need | i'll need | what's | what is) )"""
_PAUSE = raw("[,.?!]|$")
_POLITE_IDIOM = f"""{WORD_START} (
      sorry (to (bother | bug) you | to ask [again] | for asking [again]) [,] [but]
    | if (you (can | could | would | don't mind | have it) | possible) (?= {_PAUSE})
    | before i forget | at your (convenience | earliest convenience)
    | when you (can | (get | have) a (chance | sec | second | minute | moment)) )"""
"""Set phrases that only sound like a condition or an objection."""

_COURTESY = one_of(f"""
    {POLITE_OPENING}, {POLITE_CLOSING}, thanks (a (lot | bunch | million | ton) | so much | in advance), many thanks, cheers, ta,
    thank you (so | very) much, [much] appreciated, [i] appreciate it, [good] (morning | afternoon | evening), help,
    (hi | hey) (there | claude | again), [it's | its | it is | this is] urgent, quick (one | question | favou?r), go for it,
    got a (sec | second | minute), (you have my | you've got my) (permission | ok), i (approve | consent),
    (that's | it's) (fine | ok | okay) (with | by) me, you're a (star | lifesaver), (one more | another | last) thing, by the way,
    (it's | its | it is | it should be | should be) [saved | stored] in [your | my] (memory | notes),
    (you | i | we) [should] (have | saved | stored) it (saved | stored | in memory | with you), you (have | saved | stored) it
""")
_ACKNOWLEDGEMENT = one_of("sorry, great, cool, nice, perfect, good, damn, (that | it) (worked | works), all (good | set), done, looks good")
_OF_THEMSELVES = f"(i | i'm | im | we | we're | i've | we've) (?! ... (from | have | got | heard | saw | keep | get | an?)) {REST}"
_FURTHER_STEP = f"((and [then] | then) [please] {_STEP} | {OPENINGS} ({TASK_VERB} (the | my | our | to | into) | use it))"
_LACKING = one_of("needs?, wants, asking, prompting, failing, forgot, forgotten, forget, forgetting, lost, saved, stored")


def split(message: str) -> list[str]:
    """The clauses of a message. A question keeps its mark, and a further step its "and"."""
    text = _IDLE_COMMA.sub("", " ".join(pattern(_POLITE_IDIOM).sub("", message).split()))
    if means := _MEANS_FIRST.match(text):
        text = f"use {means[1]} and {text[means.end() :]}"
    pieces = (clause.strip() for part in _PUNCTUATION.split(text) for clause in pattern(_JOINT).split(part))
    return [clause for clause in pieces if clause.strip("?")]


def may_precede(clause: str) -> bool:
    """Whether a clause is known to leave a later request the user's own."""
    if _is(f"({_COURTESY} | {_ACKNOWLEDGEMENT}) {CLOSINGS}", clause):
        return True
    said = reasons.plainly(_without_openings(clause))
    if doubts.frames_what_follows(said) or (has(SECRET_NOUN, said) and not has(_LACKING, said)):
        return False
    if reasons.is_a_reason(said) or _is(f"(i | we) (saved | stored) {REST}", said):
        return True
    return _is(f"({TASK_VERB} {REST} | {_OF_THEMSELVES})", said) and not doubts.is_in_doubt(said)


def may_follow(clause: str) -> bool:
    """Whether a clause is known to leave an earlier request standing."""
    if undoes(clause):
        return False
    if _is(f"{_COURTESY} {CLOSINGS}", clause):
        return True
    said = reasons.plainly(_without_openings(clause))
    if doubts.is_in_doubt(said) or has(f"(?! on) * {SECRET_NOUN} (?! script | service | server | flow | page | review)", said):
        return False
    is_a_statement = not clause.endswith("?") and not _is(f"{_STEP} {REST}", said)
    return (is_a_statement and reasons.is_a_reason(said)) or bool(pattern(_FURTHER_STEP).match(clause))


def undoes(clause: str) -> bool:
    """Whether a clause may take back an earlier request, even if it is a request itself."""
    if doubts.is_a_second_thought(clause):
        return True
    return not _is(f"{_COURTESY} {CLOSINGS}", clause) and doubts.takes_back(_without_openings(clause))


def _without_openings(clause: str) -> str:
    openings = pattern(f"(?! so [that] * can) {OPENINGS}").match(clause)
    return clause[openings.end() if openings else 0 :].rstrip("?")


def _is(phrase: str, clause: str) -> bool:
    return bool(pattern(f"{OPENINGS} {phrase}").fullmatch(clause.rstrip("?")))
