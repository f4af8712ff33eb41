"""Finds what a user's message plainly asks for, with no model. It knows English, and when in doubt finds nothing.

A message is a consent only if all of it is understood: harmless context, then a request, then nothing but more
requests, further steps, a reason or thanks. Anything else after a request may take it back.
"""

import re

from agent_memory.warrant.classification import plain
from agent_memory.warrant.recognizer import clauses, doubts, reasons, requests

_MAX_CHARS = 400

_FENCED = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1[^\n]*|\Z)", re.DOTALL | re.MULTILINE)
_NAME_IN_TICKS = re.compile(r"`([\w.-]+)`")
_QUOTED = re.compile(
    r"""^[ \t]*>.* | "[^"]*" | [“„«][^“„«”»]*[“”»] | (?<!\w)['‘].{0,500}?'(?!\w)""", re.MULTILINE | re.VERBOSE
)
_GREETING_LINE = re.compile(r"\A(hi|hey|hello|morning)(?: \w+)?[,.!]?\s*\n\s*", re.IGNORECASE)
_THANKS_LINE = re.compile(r"\n\s*(?=(?:thanks|thank you|thx|cheers)\W*\Z)", re.IGNORECASE)
_LEAD_IN = re.compile(r"\A(?:quick (?:one|question|q|favou?r)|question|one more thing|urgent|btw):", re.IGNORECASE)
_LAST_ASIDE = re.compile(r" \(([^()]+)\)[.?!]?\Z")
_FRIENDLY = re.compile(r"[🙏🙂😊👍😅🤦]|:-?\)")
_SET_APART = re.compile(r"""["“”„«»‘`<>\[\]{}()|*\n] | (?<!\w)' | :(?![\d/]) | ^[-#]""", re.VERBOSE)
"""Signs that part of a message is quoted or pasted."""


def requested(message: str) -> list[str]:
    """The phrase for each thing that a message asks for. The caller finds out whether it names a record."""
    own_words = _unfenced(message)
    if len(own_words) > _MAX_CHARS:
        return []
    own_words, aside = _as_one_paragraph(own_words)
    if _SET_APART.search(own_words + aside):
        return []
    phrases: list[str] = []
    context: list[str] = []
    last: str | None = None
    for clause, runs_on in clauses.split(own_words):
        if phrases and clauses.undoes(clause):
            return []
        last = (last and requests.also_asked_for(clause)) or requests.asked_for(clause, context)
        if last:
            phrases.append(last)
        elif phrases and requests.asks_for_it(clause):
            continue
        elif clauses.may_follow(clause, runs_on) if phrases else clauses.may_precede(clause):
            context.append(clause)
        else:
            return []
    return phrases if all(clauses.may_follow(*clause) for clause in clauses.split(aside)) else []


def could_be_meant(phrase: str, message: str) -> bool:
    """Whether a phrase is in the message, unquoted, in a sentence that does not negate, suppose or report it."""
    sentences = re.split(r"(?<=[.!?])\s|\n", _QUOTED.sub(" ", _unfenced(message)).lower())
    holding = [each for each in sentences if _unfenced(phrase).lower() in each]
    return bool(phrase.strip() and holding) and not any(map(doubts.is_in_doubt, holding))


def _as_one_paragraph(message: str) -> tuple[str, str]:
    """The message without the layout that typing gives it, and the aside in brackets that ends it, if any."""
    text = _THANKS_LINE.sub(", ", _GREETING_LINE.sub("", reasons.unquote_errors(message)))
    text = _FRIENDLY.sub("", _LEAD_IN.sub("", text)).strip()
    aside = _LAST_ASIDE.search(text)
    return (text[: aside.start()], aside[1]) if aside else (text, "")


def _unfenced(text: str) -> str:
    return _NAME_IN_TICKS.sub(r"\1", plain(_FENCED.sub("", text)).replace("’", "'").strip())
