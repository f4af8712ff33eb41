"""What a value looks like, apart from its context: a key, a password, a plain word, or no secret at all."""

import re
from enum import Flag, auto

from agent_memory.warrant.credentials import lookalikes
from agent_memory.warrant.credentials.words import is_function_word, is_remark


class Shape(Flag):
    NO_SECRET = 0
    WORD = auto()
    """`bluegiraffe`, or `purple monkey dishwasher`"""
    SENTENCE = auto()
    """`my dog eats socks at night`"""
    NAME = auto()
    """`blue-giraffe`, `blueGiraffe`, or whatever else has no other shape"""
    LONG_NAME = auto()
    """`plum-otter-garden-lamp`"""
    FEW_DIGITS = auto()
    """`8842`"""
    DIGITS = auto()
    """`73914628`"""
    GROUPS = auto()
    """`3f9a1-c77b2`"""
    HEX = auto()
    """A hash, or a key that looks like one"""
    UUID = auto()
    WITH_DIGIT = auto()
    """`hunter2`, but also `replica2`"""
    CHOSEN = auto()
    """`Summer2024`"""
    STRONG = auto()
    """`Otter4Lamp9x`, `Summer2024!`"""
    RANDOM = auto()
    """A long run of letters and digits that no person would type"""


WORDS = Shape.WORD | Shape.NAME | Shape.LONG_NAME


_PHRASE = re.compile(r"[^\W\d_]+(?: [^\W\d_]+)*")
_HEX = re.compile(r"(?:0x)?[0-9a-f]{16,}", re.IGNORECASE)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_HEX_WITH_AN_AFFIX = re.compile(r"(?!sha)(?:\w{1,20}[_.:-])?(?:[0-9a-f]{16,128}|[0-9a-f-]{36})(?:[:-]\w{2,5})?")
_SHORT_HEX_WITH_A_PREFIX = re.compile(r"[a-z0-9]{2,8}[_-][0-9a-f]{10,15}")
_DOTTED_WORDS = re.compile(
    r"(?!com\.|org\.)(?:[a-z]{3,}\.){3,}(?!com$|org$|net$|local$|internal$|json$|yaml$)[a-z]{3,}"
)
_WORD_WITH_DIGITS = re.compile(
    r"[A-Za-z]\d{1,2}[a-z]{2}|[A-Za-z]{3}\d[a-z]|^[A-Za-z]{4,}(?!0\d$)\d{2,}$|^[A-Z][a-z]{3,}\d$"
)
_SHORT_HASH = re.compile(r"#?[0-9a-f]{6,15}")
_GROUPS = re.compile(r"(?:[a-z]{2,3}-)?[a-z0-9]{4,6}(?:-[a-z0-9]{4,6})+|(?:[A-Z]\d-)?[A-Z0-9]{4,6}(?:-[A-Z0-9]{4,6})+")
_LONG_NAME = re.compile(r"[A-Za-z][a-z]{2,}(?:[-.][A-Za-z][a-z]{2,}){2,}")
_RUN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_SYLLABLES = re.compile(r"(?=.*[aeiouy])(?!.*(?:[^aeiouyhs]{4}|q[^ul]|[jvxz][^aeiouytp])).*", re.IGNORECASE)
_SYMBOL_WITHIN = re.compile(r"\w[!@#$%&*]+\w")
_SYMBOL = re.compile(r"[!@#$%^&*+?~]")
_TYPED_PASSWORD = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*[!@#$%^&*])[A-Za-z0-9!@#$%^&*?~_-]{8,64}")
# An escape in a URL, a query, a mention, a version, a ticket, a line's number, or arithmetic.
_SYMBOL_AS_NOTATION = re.compile(
    r"%(?:20|[0-9A-F][A-F]|[A-Za-z]%)|&\w+$|^[@#$*&!^]|@v?\d{1,2}$|[^\W\d]#\d+$|-#|#L\d|\^\d|\w\*\w{1,2}$"
)
_ID_AND_HEX = re.compile(r"(?=.*[G-Z])([A-Za-z0-9]{12,})[._-][0-9a-f]{32,}")
_TOKEN = re.compile(r"[A-Za-z0-9_+/=.~:|-]{20,}")

_LONGEST_PASSWORD, _SAMPLE = 128, 256


def shape_of(value: str) -> Shape:
    if lookalikes.is_placeholder(value) or lookalikes.is_stock_default(value):
        return Shape.NO_SECRET
    if _HEX.fullmatch(value) and not value.isdigit():
        return Shape.HEX
    if _UUID.fullmatch(value):
        return Shape.UUID
    if is_random(value):
        return Shape.RANDOM
    if _HEX_WITH_AN_AFFIX.fullmatch(value):
        return Shape.HEX
    if len(value) > _LONGEST_PASSWORD:
        return Shape.NO_SECRET
    if (digits := re.sub(r"[ -]|^[#*]|[#*]$", "", value)).isdigit() and not lookalikes.is_measure(value):
        return Shape.DIGITS if len(digits) >= 6 else Shape.FEW_DIGITS if len(digits) >= 3 else Shape.NO_SECRET
    if len(value) < 4:
        return Shape.NO_SECRET
    if _PHRASE.fullmatch(value) and not re.search(r"[a-z][A-Z]", value):
        words = value.split()
        if is_remark(words):
            return Shape.NO_SECRET
        return Shape.SENTENCE if any(map(is_function_word, words)) else Shape.WORD
    if _DOTTED_WORDS.fullmatch(value) and not is_remark(value.split(".")):
        return Shape.NAME
    if lookalikes.is_notation(value):
        return Shape.NO_SECRET
    return _shape_of_a_mixture(value)


def _shape_of_a_mixture(value: str) -> Shape:
    own = lookalikes.without_technical_terms(value)
    numbers = re.findall(r"\d+", own)
    has_letters, has_both_cases = own.lower() != own.upper(), own not in (own.lower(), own.upper())
    has_symbol = bool(_SYMBOL.search(own))
    if not has_letters or (own != value and not numbers and not has_symbol):
        return Shape.NO_SECRET
    if " " in value:
        return Shape.NO_SECRET if not numbers and is_remark(re.split("[ -]", value)) else Shape.NAME
    if re.search(r"[A-Z]_[A-Z]+[/=:]", value):
        return Shape.NAME
    if not numbers and not has_symbol:
        return Shape.STRONG if _is_jumbled(own) else Shape.LONG_NAME if _LONG_NAME.fullmatch(own) else Shape.NAME
    if len(own) < 5:
        return Shape.NAME
    if (_GROUPS.fullmatch(own) or _SHORT_HEX_WITH_A_PREFIX.fullmatch(own)) and len(numbers) > 1:
        return Shape.GROUPS
    if _SHORT_HASH.fullmatch(own) or (re.search(r"[/:=,]", own) and not has_symbol):
        return Shape.WITH_DIGIT
    if len(own) >= 8:
        if has_symbol and not numbers:
            return Shape.CHOSEN if has_both_cases and _SYMBOL_WITHIN.search(own) else Shape.WITH_DIGIT
        if has_symbol:
            return Shape.STRONG
        is_slug = not has_both_cases and not own.isalnum()
        if not is_slug and (len(numbers) > 1 or _is_jumbled(own)):
            return Shape.STRONG
        if has_both_cases:
            return Shape.CHOSEN
    return Shape.CHOSEN if len(own) >= 6 and _WORD_WITH_DIGITS.search(own) else Shape.WITH_DIGIT


def _is_jumbled(value: str) -> bool:
    """Whether case and digits change more often than they do in a name such as `getUserById`."""
    runs = _RUN.findall(value)
    in_words = sum(len(run) for run in runs if len(run) > 3 and run[-1].islower() and _SYLLABLES.fullmatch(run))
    return len(runs) >= 5 and in_words < 0.4 * len(value)


def is_random(value: str) -> bool:
    """Whether a value is long, and mixes letters and digits as a generator does. Hexadecimal is not counted."""
    sample = value[:_SAMPLE]
    if not _TOKEN.fullmatch(sample) or "://" in sample:
        return False
    if (joined := _ID_AND_HEX.fullmatch(sample)) and _is_jumbled(joined[1]):
        return True
    pieces = [piece for piece in re.split(r"[\W_]", sample) if len(piece) > 3 and not _is_word_or_hash(piece)]
    body = "".join(pieces)
    return len(body) >= 18 and len(set(body)) >= 12 and max(map(len, pieces)) >= 10 and _is_jumbled(body)


def _is_word_or_hash(piece: str) -> bool:
    return bool(re.fullmatch(r"[A-Z]?[a-z]+\d*|[A-Z]+|[0-9a-f]+|[0-9A-F]+", piece))


def is_unmistakable_password(value: str) -> bool:
    """Whether a value mixes both cases, digits and symbols as only a password does, so that it needs no context."""
    is_typed = bool(_TYPED_PASSWORD.fullmatch(value)) and not _SYMBOL_AS_NOTATION.search(value)
    return is_typed and shape_of(value) is Shape.STRONG
