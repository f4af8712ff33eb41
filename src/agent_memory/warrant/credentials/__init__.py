"""The built-in class `credentials`: secret values, as opposed to placeholders, stock defaults and talk about them.

A value is a secret for its form alone (`formats`), for its place in a command (`commands`), or for its shape (`shapes`)
together with a word that announces a secret (`cues`). The closer that word is tied to it (`context`), the more ordinary
the value may look. Every pattern has bounded repeats or runs on a bounded window, so the time is linear in the text.
"""

import re
from collections.abc import Iterable, Iterator

from agent_memory.warrant.credentials import commands, formats
from agent_memory.warrant.credentials.layout import secrets_in_context
from agent_memory.warrant.finding import Finding

ENV_FILE = "env-file"
RULES = (
    *(ENV_FILE, "secret-variable", "stated-secret", "url-password"),
    *("authorization-header", "private-key", "provider-token", "random-value"),
)

_ENV_FILE = re.compile(r"(?:^|[/\\])[^/\\]{0,255}\.env(?:\.(?!example|sample|template|dist)[\w.-]+)?(?:$|[?#:])", re.I)


def is_env_file(source: str | None) -> bool:
    """Whether a memory's source is a file of secrets, such as `.env.production`."""
    return bool(source and _ENV_FILE.search(source))


def findings(text: str, title: str | None = None) -> Iterator[Finding]:
    """The secret values of a text, which must be `plain`. The title is only context, and is not itself scanned.

    A value is reported under the most specific rule that finds it, so that disabling that rule lets it pass. A known
    provider's token is always reported as such too.
    """
    claimed = bytearray(len(text))

    def unclaimed(found: Iterable[Finding]) -> Iterator[Finding]:
        for finding in found:
            if claimed.find(0, finding.start, finding.end) >= 0:
                claimed[finding.start : finding.end] = b"\1" * (finding.end - finding.start)
                yield finding

    yield from unclaimed(formats.private_keys(text))
    yield from unclaimed(formats.url_passwords(text))
    yield from unclaimed(formats.authorization_headers(text))
    yield from unclaimed(secrets_in_context(text, title))
    yield from unclaimed(commands.passwords(text))
    tokens = list(formats.provider_tokens(text))
    yield from tokens
    for token in tokens:
        claimed[token.start : token.end] = b"\1" * (token.end - token.start)
    yield from unclaimed(formats.random_values(text))
