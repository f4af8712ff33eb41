"""The nouns for a secret, and the form in which words are compared."""

import re
from collections.abc import Iterable, Iterator

from agent_memory.common.terms import content_terms
from agent_memory.warrant.phrases import one_of

KINDS = (
    "password passphrase passcode login credentials",
    "passcode pin puk code combination",
    "key token secret credentials",
    "card visa mastercard amex cvv",
    "iban account",
    "url uri dsn string",
    "seed phrase mnemonic passphrase words",
    "number ssn",
)
"""The nouns for each kind of secret. People use one for another of its kind."""
NOUNS = tuple(dict.fromkeys(" ".join([*KINDS, "details env"]).split()))
SECRET_NOUN = one_of(", ".join(f"{noun.removesuffix('s')}s?" for noun in NOUNS))

_SHORT_FORMS = {"pass": "password", "passwd": "password", "pwd": "password", "pw": "password", "db": "database"}
_SHORT_FORMS |= {"prod": "production", "dev": "development", "stg": "staging", "creds": "credentials", "pat": "token"}
_SHORT_FORMS |= {"combo": "combination", "conn": "connection", "info": "details", "pg": "postgres", "gh": "github"}
_SHORT_FORMS |= {"u": "you", "ya": "you", "teh": "the", "pls": "please", "plz": "please", "gimme": "give me"}
_SHORT_FORMS |= {"whats": "what's", "wats": "what's", "wat": "what", "im": "i'm", "w/": "with", "lemme": "let me"}
_SHORT_FORMS |= {f"{verb}nt": f"{verb}n't" for verb in ("do", "does", "did", "ca", "wo", "is", "should", "have", "was")}
_CORRECTED = ("password", "passphrase", "credentials", "token")
_SPELT_TWO_WAYS = re.compile(r"\b(?:wi[ -]?fi|git ?(?:hub|lab)|e-?mail|log-?in)\b", re.IGNORECASE)
_WORD = re.compile(r"\bw/|(?<![\w'./-])[A-Za-z]+(?![\w'/-])")


def spelt_out(text: str) -> str:
    """The text with short forms such as "pw" in full, and with slips in "password" and the like corrected."""

    def in_full(word: re.Match[str]) -> str:
        lower = word[0].lower()
        meant = (each for each in _CORRECTED if each[0] == lower[0] and is_a_slip(lower, each))
        return _SHORT_FORMS.get(lower) or next(meant, word[0])

    return _WORD.sub(in_full, text)


def stems(text: str) -> frozenset[str]:
    """The words of a text or of a name such as `DB_PASS`, less the small ones."""
    joined = _SPELT_TWO_WAYS.sub(lambda name: re.sub(r"\W", "", name[0].lower()), text)
    return frozenset(content_terms(spelt_out(re.sub(r"['’]s\b|[\W_]+", " ", joined))))


def is_a_slip(typed: str, meant: str) -> bool:
    """Whether two letters are swapped, or one is dropped or doubled. A changed letter may be another name."""
    if len(meant) < 5 or not 0 <= len(meant) + 1 - len(typed) <= 2 or typed[0] != meant[0] or not meant.isalpha():
        return False
    return any(
        typed in (head + tail[1] + tail[0] + tail[2:], head + tail[0] + tail, head + tail[1:] if len(meant) > 5 else "")
        for head, tail in ((meant[:at], meant[at:]) for at in range(1, len(meant) - 1))
    )


def may_have_meant(typed: str, letters: Iterable[str]) -> Iterator[str]:
    """Every word for which `is_a_slip` can hold, if any letter that was dropped is one of `letters`."""
    for head, tail in ((typed[:at], typed[at:]) for at in range(1, len(typed))):
        yield from (head + tail[1:2] + tail[0] + tail[2:], head + tail[1:])
        yield from (head + letter + tail for letter in letters)
