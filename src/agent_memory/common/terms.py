"""Splits text in any script into search terms. A query has no operators."""

import threading
import unicodedata
from typing import Literal

import regex
import Stemmer

# Scripts that put no spaces between words are indexed by single characters and by pairs.
UNSPACED = r"[[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]&&[\p{L}\p{M}]]"
_LETTERS = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]+"
_WORD = rf"{_LETTERS}(?:'{_LETTERS})*(?:\+\+|#)?"
_TOKEN = regex.compile(rf"({UNSPACED}+)|({_WORD}(?:[-_./:@]{_WORD})*|\p{{So}})", regex.V1)
_JOINER = regex.compile(r"[-_./:@]")
_IGNORED = regex.compile(r"[\u0300-\u036f\p{Cf}\p{Variation_Selector}]")
_MAX_TERM_CHARS = 64
MAX_COUNT = 15
"""The highest count that is kept for one term in one text. More would barely change a BM25 score."""
_ENDLESS_MARKS = regex.compile(r"([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]+")

STOP_WORDS = frozenset(
    """a an and are as at be been but by can could did do does for from had has have he her hers him his how i if in
    into is it its me my of on or our she so than that the their them then there these they this those to us was we
    were what when where which who whom why will with would you your""".split()  # noqa: SIM905
)


class _Local(threading.local):
    def __init__(self) -> None:
        # A stemmer must not be shared between threads. Its cache costs more than it saves.
        self.stemmer = Stemmer.Stemmer("english", maxCacheSize=0)


_local = _Local()


def normalized(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """Unicode normalization. Overlong runs of combining marks are cut first, as sorting them takes quadratic time."""
    return text if text.isascii() else unicodedata.normalize(form, _ENDLESS_MARKS.sub(r"\1", text))


def terms(text: str) -> list[str]:
    return _stemmed(_words(text))


def content_terms(text: str) -> list[str]:
    return _stemmed([word for word in _words(text) if word not in STOP_WORDS])


def _stemmed(words: list[str]) -> list[str]:
    stems: list[str] = _local.stemmer.stemWords([word[:_MAX_TERM_CHARS] for word in words])
    return stems


def _words(text: str) -> list[str]:
    words: list[str] = []
    for piece in folded(text).split():
        # Most pieces are plain words, which can skip the slow pattern.
        if piece.isascii() and piece.isalnum():
            words.append(piece)
            continue
        for run, word in _TOKEN.findall(piece):
            if run:
                words += [*run, *(run[at : at + 2] for at in range(len(run) - 1))]
            else:
                words.append(word)
                # `src/app.py` is found whole, and by each of its parts.
                if not word.isalnum() and len(parts := _JOINER.split(word)) > 1:
                    words += parts
    return words


def folded(text: str) -> str:
    """The text without case, accents or differences of Unicode form."""
    if text.isascii():
        return text.lower()
    decomposed = normalized("NFKD", normalized("NFKD", text).casefold())
    return normalized("NFC", _IGNORED.sub("", decomposed)).replace("’", "'")
