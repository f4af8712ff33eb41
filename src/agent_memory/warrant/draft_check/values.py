"""The values in a withheld text that no draft may contain: credentials, and codes that no rule knows by name."""

import re
from collections.abc import Iterator, Sequence

from agent_memory.warrant import credentials, identifiers
from agent_memory.warrant.draft_check.copies import squashed
from agent_memory.warrant.draft_check.names import terms_of
from agent_memory.warrant.variables import entries

_FEWEST_DIGITS = 6
_SHORTEST_SETTING = 12

_WORD = re.compile(r"[A-Za-z0-9]{6,}")
_SCRAMBLED = re.compile(r"[A-Za-z]\d++[A-Za-z]++\d|\d[A-Za-z]++\d++[A-Za-z]")
_PASSWORD_SHAPED = re.compile(r"(?<!\S)(?=\S{0,64}[a-z])(?=\S{0,64}[A-Z])[^\s/=]{8,64}(?!\S)")
_AMOUNT = re.compile(
    r"""[$€£¥] \ ? (\d[\d.,]{0,20})
      | (?<![\w.,]) (\d[\d.,]{0,20}) \ ? (?: [%€] | (?: k | m | bn | thousand | million | billion | per\ ?cent
                                                      | dollars | euros | pounds | usd | eur | gbp ) \b )""",
    re.VERBOSE | re.IGNORECASE,
)
_GROUPED_DIGITS = re.compile(r"(?<![\w.,-])\d{2,6}+(?:[ -]\d{2,6}+){2,7}+(?!\w)")
_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}")
_ROUND_NUMBER = re.compile(r"[\d,._]{1,20}000\D{0,3}")
_THIS_MACHINE = re.compile(r"(https?://)?(localhost|127\.0\.0\.1|0\.0\.0\.0)(:\d+)?(/[a-z]{0,8})?")


def credentials_in(text: str, title: str, source: str | None, named: Sequence[str]) -> list[str]:
    """The values that the rules find, and those `named` by the policy. A rule that has no value gives ""."""
    scanned = f"{text}\n{source or ''}"
    spans = (*credentials.findings(scanned, title), *identifiers.findings(scanned))
    found = [*named, *(scanned[start:end] for _, start, end in spans), *[""] * credentials.is_env_file(source)]
    # The credential rules stop at a value's first space, so add the whole entry: a passphrase has several words.
    starts = tuple(filter(None, found))
    return found + [value for _, value in entries(text) if value.lstrip("\"'").startswith(starts)] if starts else found


def codes_in(text: str) -> Iterator[str]:
    """The long numbers and the jumbles of letters and digits in a text. Nobody writes the same one by chance."""
    yield from (word for word in _WORD.findall(text) if _is_a_long_number(word) or _SCRAMBLED.search(word))
    yield from filter(_is_a_long_number, _GROUPED_DIGITS.findall(text))
    yield from (word for word in _PASSWORD_SHAPED.findall(text) if _SCRAMBLED.search(squashed(word)))
    yield from (value for _, value in entries(text) if _is_a_long_number(value.strip("\"'")))


def amounts_in(text: str) -> set[str]:
    """The significant digits of each sum of money and each percentage, so that "118k" is "$118,000"."""
    return {squashed(before or after).strip("0") for before, after in _AMOUNT.findall(text)}


def settings_in(text: str, title: str) -> Iterator[str]:
    """The long values beside a credential, such as its host, unless they only repeat the title."""
    in_title = terms_of(title)
    for _, value in entries(text):
        is_in_title = terms_of(re.sub(r"[\W_]", " ", value)) <= in_title
        if len(value) >= _SHORTEST_SETTING and not (is_in_title or _THIS_MACHINE.fullmatch(value)):
            yield value


def _is_a_long_number(value: str) -> bool:
    is_common = _DATE.match(value) or _ROUND_NUMBER.fullmatch(value) or _THIS_MACHINE.fullmatch(value)
    return sum(map(str.isdigit, value)) >= _FEWEST_DIGITS and not is_common
