"""Finds the secrets that only a dialogue shows, such as the bare answer to "What is the password?"."""

import re

from agent_memory.warrant.credentials.cues import Kind, cues

_SENTENCE_END = re.compile(r"(?<=[.!?？])\s|\n")
_ASKS = re.compile(r"[?？:]\W*$|\b(?:send|paste|give|tell|need|enter|provide|share|wrong|incorrect|invalid)\b", re.I)
# A warning not to give a secret away, or a question on how to change one, asks for none.
_ONLY_MENTIONS = re.compile(
    r"""\b (?: never | not | don['’]t | won['’]t ) [ ] (?: ever [ ] )?
        (?: send | paste | give | tell | need | share | ask ) \b
      | \b (?: how | where | can | could ) [ ] (?: \w+ [ ] ){1,2}
        (?: change | reset | recover | update ) [ ] (?: my | a ) \b""",
    re.I | re.X,
)
_REFERENCE = re.compile(
    r"\b(?:order|ticket|invoice|booking|tracking|reference)(?: (?:number|no|id|code))?(?: is)?[ .:#]+\S+", re.I
)
_POINTS_BACK = re.compile(r"\W*(?:\w+,? )?(?:that|this|above|it)(?:['’]s| is| was)\b", re.I)
_AROUND_A_WORD = ".,;:?()`'\"*"
_UNLIKE_A_WORD = re.compile(r"\d|[!@#$%^&*].*\w")
_SECRETS = Kind.PASSWORD, Kind.PASSPHRASE, Kind.TOKEN, Kind.PIN
_MOST_WORDS, _FEW_WORDS, _SHORTEST_TOKEN = 40, 4, 12
_MOST_CHARS = 2000


def asked_for(message: str) -> Kind | None:
    """The kind of secret that a message asks for near its end, if any."""
    sentences = reversed(_SENTENCE_END.split(message[-_MOST_CHARS:]))
    asking = (each for each in sentences if _ASKS.search(each) and not _ONLY_MENTIONS.search(each))
    return next(filter(None, map(_secret_in, asking)), None)


def pointed_back_at(message: str) -> Kind | None:
    """The kind of secret that a message says the one before it was, as in "That's the password for staging"."""
    first = _SENTENCE_END.split(message[:_MOST_CHARS], maxsplit=1)[0]
    return _secret_in(first) if _POINTS_BACK.match(first) else None


def _secret_in(sentence: str) -> Kind | None:
    return next((cue.meaning for cue in cues(sentence) if cue.meaning in _SECRETS), None)


def possible_answers(message: str, kind: Kind) -> list[str]:
    """The words of a short message that could be such a secret. A number is one only as a PIN, or nearly alone."""
    words = [each.strip(_AROUND_A_WORD) for each in message.split(maxsplit=_MOST_WORDS)]
    if len(words) > _MOST_WORDS:
        return []
    references = {match[0].split()[-1].strip(_AROUND_A_WORD) for match in _REFERENCE.finditer(message)}
    takes_numbers = kind is Kind.PIN or len(words) <= _FEW_WORDS
    return [
        each
        for each in words
        if _UNLIKE_A_WORD.search(each)
        and each not in references
        and (takes_numbers or not each.isdigit())
        and (kind is not Kind.TOKEN or len(each) >= _SHORTEST_TOKEN)
    ]
