"""The built-in class `credentials`: secret values, as opposed to placeholders, stock defaults and talk about them.

A value is a secret for its form alone (`formats`), for its place in a command (`commands`), or for its shape (`shapes`)
together with a word that announces a secret (`cues`). The closer that word is tied to it, the more ordinary the value
may look (`ties`). `layout` walks the lines, and asks `assignments`, `sentences`, `phrases` and `tables` for those ties.
Every pattern has bounded repeats or runs on a bounded window, so the time is linear in the text.
"""

import re
from collections.abc import Iterable, Iterator, Mapping

from agent_memory.warrant.finding import Finding

ENV_FILE = "env-file"
RULES = (
    *(ENV_FILE, "secret-variable", "stated-secret", "url-password"),
    *("authorization-header", "private-key", "provider-token", "random-value"),
)

_ENV_FILE = re.compile(r"(?:^|[/\\])[^/\\]{0,255}\.env(?:\.(?!example|sample|template|dist)[\w.-]+)?(?:$|[?#:])", re.I)
_WORD = re.compile(r"[^\W_\u0e00-\ud7ff]+")
_SHORTEST_REPEAT, _SHORTEST_REPEATED_WORD, _MOST_VALUES_WITH_ONE_WORD = 6, 10, 16


def is_env_file(source: str | None) -> bool:
    """Whether a memory's source is a file of secrets, such as `.env.production`."""
    return bool(source and _ENV_FILE.search(source))


def findings(text: str, title: str | None = None) -> Iterator[Finding]:
    """Every secret value of a text, which must be `plain`. The title is only context, and is not itself scanned.

    A value is reported under the most specific rule that finds it, so that disabling that rule lets it pass. A known
    provider's token is always reported as such too. Spans can overlap, and come in no particular order.
    """
    # The patterns are compiled at the first scan, since a search needs none of them.
    from agent_memory.warrant.credentials import commands, formats
    from agent_memory.warrant.credentials.layout import secrets_in_context

    claimed = bytearray(len(text))
    rules: dict[str, str] = {}

    def claim(found: Iterable[Finding], *, even_if_claimed: bool = False) -> Iterator[Finding]:
        for finding in found:
            rule, start, end = finding
            if even_if_claimed or claimed.find(0, start, end) >= 0:
                claimed[start:end] = b"\1" * (end - start)
                rules.setdefault(text[start:end], rule)
                yield finding

    yield from claim(formats.private_keys(text))
    yield from claim(formats.url_passwords(text))
    yield from claim(formats.authorization_headers(text))
    yield from claim(secrets_in_context(text, title or ""))
    yield from claim(commands.passwords(text))
    yield from claim(formats.provider_tokens(text), even_if_claimed=True)
    yield from claim(formats.random_values(text))
    yield from claim(_repeats(text, rules))


def _repeats(text: str, rules: Mapping[str, str]) -> Iterator[Finding]:
    """Wherever a secret that was found stands again, with or without a cue. A short word could be there by chance."""
    sought: dict[str, list[tuple[str, int]]] = {}
    for value in rules:
        is_distinctive = len(value) >= (_SHORTEST_REPEATED_WORD if value.isalpha() else _SHORTEST_REPEAT)
        if is_distinctive and (word := max(_WORD.finditer(value), key=lambda word: len(word[0]), default=None)):
            sought.setdefault(word[0], []).append((value, word.start()))
    for word in _WORD.finditer(text) if sought else ():
        for value, offset in sought.get(word[0], ())[:_MOST_VALUES_WITH_ONE_WORD]:
            if (start := word.start() - offset) >= 0 and text.startswith(value, start):
                yield Finding(rules[value], start, start + len(value))
