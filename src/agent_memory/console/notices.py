"""The notice that says what an action did. It reaches the next page in a signed cookie, so a reload repeats none."""

import hmac
import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from typing import NamedTuple

COOKIE = "agent_memory_notice"
MOST_NAMED = 5


class Notice(NamedTuple):
    sentence: str = ""
    """The console's own words. A cookie is no place for a memory's text."""
    about: Sequence[str] = ()
    """The ids of the few memories that the page names after the sentence."""


def sealed(notice: Notice, secret: str) -> str:
    # A browser drops a cookie of over 4 KB. One id beyond those that are named shows that there were more.
    short = Notice(notice.sentence, list(notice.about)[: MOST_NAMED + 1])
    text = urlsafe_b64encode(json.dumps(short).encode()).decode().rstrip("=")
    return f"{text}.{_signature(text, secret)}"


def opened(cookie: str, secret: str) -> Notice:
    text, _, signature = cookie.partition(".")
    if not hmac.compare_digest(signature.encode(), _signature(text, secret).encode()):
        return Notice()
    return Notice(*json.loads(urlsafe_b64decode(text + "==")))


def _signature(text: str, secret: str) -> str:
    return hmac.digest(secret.encode(errors="replace"), f"notice {text}".encode(), "sha256").hex()
