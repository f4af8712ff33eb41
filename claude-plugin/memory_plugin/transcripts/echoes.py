"""Tells when a reply only repeats memories that the agent was given. If stored, it would be recalled in its turn."""

from __future__ import annotations

import re
from zlib import crc32

_RUN, _MOST_KEPT = 3, 10_000


def with_recalled(known: list[int], text: str) -> list[int]:
    """The fingerprints of the latest recalled text, of which this is the newest."""
    # Memories arrive as JSON, in which an escaped line break would join the word after it.
    return list(dict.fromkeys(known + _fingerprints(re.sub(r"\\+[nrt]", " ", text))))[-_MOST_KEPT:]


def is_echo(known: list[int], reply: str) -> bool:
    """Whether at least half of the reply's words lie in runs that were recalled.

    A question is no echo. The server needs it to tell that a bare answer, such as a password, is a secret.
    """
    if not known or reply.rstrip().endswith(("?", ":")) or not (runs := _fingerprints(reply)):
        return False
    recalled = set(known)
    repeated = {at + word for at, run in enumerate(runs) if run in recalled for word in range(_RUN)}
    return 2 * len(repeated) >= len(runs) + _RUN - 1


def _fingerprints(text: str) -> list[int]:
    words = re.findall(r"\w+", text.lower())
    return [crc32(" ".join(words[at : at + _RUN]).encode()) for at in range(len(words) - _RUN + 1)]
