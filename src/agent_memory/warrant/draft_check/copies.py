"""Finds a literal copy of a secret, however it is spaced, cased or encoded."""

import base64
import codecs
import html
import re
from collections.abc import Collection, Iterator
from urllib.parse import unquote

import regex

from agent_memory.common.terms import normalized

SHORTEST_NEEDLE = 6
"""Below this many letters and digits, a match inside other words would be chance."""
SHORTEST_VALUE = 3

Span = tuple[int, int]

_WORD = re.compile(r"[^\W_]+")
_SPACING = re.compile(r"[ _.,-]{1,3}")
_NOT_ALPHANUMERIC = regex.compile(r"[^\p{L}\p{N}]+")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")
_LONG_REFERENCE = re.compile(r"&#0*([0-9]{1,8})[0-9]*")
_NESTING = 2


def squashed(text: str) -> str:
    """The text's letters and digits alone, without case or accents."""
    return str(_NOT_ALPHANUMERIC.sub("", normalized("NFKD", text).casefold()))


def short_words(text: str) -> dict[str, Span]:
    """Where each word that is too short for a needle first is, squashed. "4 7 1 1" counts as the word "4711" too."""
    found: dict[str, Span] = {}
    unfinished: list[tuple[str, int]] = []
    last_end = 0
    for word in _WORD.finditer(text):
        before = unfinished if _SPACING.fullmatch(text, last_end, word.start()) else []
        letters, last_end = squashed(word[0]), word.end()
        joined = ((each + letters, start) for each, start in [*before[-SHORTEST_NEEDLE:], ("", word.start())])
        unfinished = [(each, start) for each, start in joined if len(each) < SHORTEST_NEEDLE]
        for each, start in unfinished:
            found.setdefault(each, (start, last_end))
    return found


def possibly_in(text: str, needles: Collection[str]) -> Collection[str]:
    """The needles whose first, last and middle letters are in a text. It takes no search of the text for each."""
    for share in (0, 1, 0.5):
        if needles:
            places = {each: int(share * (len(each) - SHORTEST_NEEDLE)) for each in needles}
            probes = {each: each[at : at + SHORTEST_NEEDLE] for each, at in places.items()}
            found = set(probes.values()).intersection(text[at : at + SHORTEST_NEEDLE] for at in range(len(text)))
            needles = {each for each, probe in probes.items() if probe in found}
    return needles


def unescaped(text: str) -> str:
    """The text with its JSON, HTML and URL escapes decoded."""
    text = unquote(_ESCAPE.sub(lambda match: chr(int(match[1], 16)) if match[1] else "\n", text))
    # Long numeric references are shortened first, since Python refuses to parse thousands of digits.
    return html.unescape(_LONG_REFERENCE.sub(r"&#\1", text))


def disguises(text: str) -> str:
    """Every decoding of the text (escapes, reversal, ROT13, base64, base32, hex), squashed and joined."""
    layer = [text, unescaped(text)]
    readings = [*layer, layer[1][::-1], codecs.encode(layer[1], "rot13")]
    for _ in range(_NESTING):
        layer = [decoded for each in dict.fromkeys(layer) for decoded in _decodings(each)]
        readings += layer
    return " ".join(map(squashed, dict.fromkeys(readings)))


def _decodings(text: str) -> Iterator[str]:
    """Decodes the text as base64, base32 and hex from every offset, since it is not known where an encoding starts."""
    base64_digits = re.sub(r"[^A-Za-z0-9+/]", "", text.replace("-", "+").replace("_", "/"))
    base32_digits = re.sub(r"[^A-Z2-7]", "", text)
    hex_digits = re.sub(r"0x|[^0-9a-f]", "", text.lower())
    for digits, group, decode in (
        (base64_digits, 4, base64.b64decode),
        (base32_digits, 8, base64.b32decode),
        (hex_digits, 2, bytes.fromhex),
    ):
        for offset in range(min(group, len(digits) - SHORTEST_NEEDLE)):
            padding = "A" * (-(len(digits) - offset) % group)
            # What was not encoded decodes to noise. Dropping that keeps the next layer small.
            runs = re.findall(
                r"[^\ufffd\x00-\x08\x0e-\x1f]{6,}", decode(digits[offset:] + padding).decode(errors="replace")
            )
            if runs:
                yield "\n".join(runs)
