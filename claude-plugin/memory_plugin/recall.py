"""Gives the model memories at a session's start and on each prompt, and tells it when one of them changes.

`at_start` and `for_prompt` touch no file and no connection of their own, so the console's preview runs them too.
"""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from zlib import crc32

from memory_plugin import Failure, Json
from memory_plugin.files import DAY, Session
from memory_plugin.frames import Frame
from memory_plugin.server import Server

# The host replaces context of over 10,000 characters with a preview, and notices need room too.
_MOST_CHARS, _MOST_NOTICES = 7500, 15
PASSAGES = 2
"""How many passages a prompt gets at most, by default."""
_START_CHARS, _PROMPT_CHARS = 8000, 2500
# A memory that is little longer than a passage is given whole.
_WHOLE_CHARS = 800
_QUERY_CHARS = 1000
_SPARE_MESSAGES = 8
# The most that a bootstrap gives. With less, a long memory that the frame then drops would have taken the map's place.
_ASKED_CHARS = 100_000
_NOT_WORDS = r"(?s)(```|~~~).*?(?:\1|\Z)|://\S*"
_ADVICE = {
    "revised": "was revised. `get` it again before you rely on it",
    "superseded": "was superseded. Do not rely on it; `get` names its replacement",
    "withdrawn": "was withdrawn. Do not rely on it",
    "flagged": "was flagged for review. `get` it to see why, and tell the user",
}
LAPSED = "Some memories that were shown earlier are no longer followed. Recall them again before you rely on them."


def bootstrap(server: Server, session: Session) -> str:
    # Take the change feed's cursor before reading memories, so that no change falls between the two.
    if _follows(server) and "cursor" not in session.read():
        cursor = str(server.memory("Events")["cursor"])
        with session as state:
            state["cursor"] = cursor
    if not (budget := server.settings.number("BOOTSTRAP_BUDGET", _START_CHARS, 10_000)):
        return ""
    text, shown = at_start(partial(server.memory, "/bootstrap"), budget)
    note_shown(server, session, shown)
    return text


def at_start(ask: Callable[..., Json], budget: int = _START_CHARS) -> tuple[str, list[Json]]:
    """The text for a session's start, and the memories that it shows. `ask` takes a bootstrap's parameters."""
    found, frame = ask(budget=_ASKED_CHARS, map="true"), Frame(budget)
    frame.add_guidance(found)
    shown = frame.add_with_map(found["memories"], found.get("listed", []))
    return frame.text, shown


def relevant(server: Server, session: Session, event: Json) -> str:
    settings = server.settings
    limit = 0 if settings.is_off("RECALL") else settings.number("RECALL_LIMIT", PASSAGES, 50)
    budget = settings.number("RECALL_BUDGET", _PROMPT_CHARS, _MOST_CHARS)
    text, shown = for_prompt(partial(server.memory, ""), event, session.read(), limit, budget)
    note_shown(server, session, shown)
    return text


def for_prompt(
    ask: Callable[..., Json], event: Json, state: Json, limit: int = PASSAGES, budget: int = _PROMPT_CHARS
) -> tuple[str, list[Json]]:
    """The text for a prompt, and the memories that it shows. `ask` takes a search's parameters."""
    if not (limit and (query := query_of(event["prompt"]))):
        return "", []
    search = partial(ask, q=query, relevant="true", exceptConversation=event["session_id"])
    found, frame = search(limit=limit), Frame(budget)
    frame.add_guidance(found)
    shown, hits = [], _telling(found["memories"], state, event)
    if len(hits) < len(found["memories"]) == limit:
        # A hit counts as given in the audit log, so more are asked for only when some must be replaced.
        with suppress(Failure):
            hits = _telling(hits + search(limit=limit + _SPARE_MESSAGES, kind="message")["memories"], state, event)
    for hit in hits[:limit]:
        if _is_known(state, hit):
            continue
        if len(hit["content"]) <= _WHOLE_CHARS and frame.add_whole(hit):
            shown.append(hit)
        elif frame.add_excerpt(hit):
            shown.append({name: hit[name] for name in ("id", "revision", "excerpt")})
    return frame.text, shown


def _telling(hits: list[Json], state: Json, event: Json) -> list[Json]:
    """The hits without those messages that ask in vain, that repeat an earlier hit, or that a fork has inherited."""
    kept: list[Json] = []
    for hit in hits:
        if hit.get("kind") == "message":
            from memory_plugin import chatter, forks

            is_idle = chatter.only_asks(hit["excerpt"]) and not any(chatter.answers(each, hit) for each in hits)
            if is_idle or any(chatter.repeats(hit, each) for each in kept):
                continue
            if state.get("isFork") and forks.has_inherited(event.get("transcript_path"), hit):
                continue
        kept.append(hit)
    return kept


def _is_known(state: Json, hit: Json) -> bool:
    """Whether the model has this revision whole, or has the passage that matched."""
    if state.get("shown", {}).get(hit["id"], [0])[0] != hit["revision"]:
        return False
    passages = state.get("passages", {}).get(hit["id"])
    return passages is None or crc32(hit["excerpt"].encode()) in passages


def query_of(prompt: str) -> str:
    """The search query for a prompt: no code blocks or URLs, and only the start and end of a long prompt."""
    marked = re.sub(_NOT_WORDS, lambda found: " " if found[1] else "://", prompt)
    text = " ".join(word for word in marked.replace("\0", " ").split() if not word.endswith("://"))
    half = _QUERY_CHARS // 2
    cut = text if len(text) <= _QUERY_CHARS else f"{text[: half - 1]} {text[-half:]}"
    return cut.encode(errors="replace").decode()


def compacted(session: Session) -> None:
    """After a compaction, negate each shown revision: the memory stays watched, but may be shown again."""
    with session as state:
        state["shown"] = {each: [-abs(revision), at] for each, (revision, at) in state.get("shown", {}).items()}


def note_shown(server: Server, session: Session, memories: list[Json]) -> None:
    """Watch these memories for changes, and record them as shown. If the watch fails, they may be shown again."""
    if not memories:
        return
    if _follows(server):
        try:
            server.memory("/watch", {"ids": [each["id"] for each in memories], "ttlSeconds": DAY})
        except Failure:
            return
    with session as state:
        record_shown(state, memories)


def record_shown(state: Json, memories: list[Json]) -> None:
    """Add memories to a session's state. Of one with no `content`, only the `excerpt` was shown."""
    shown, passages = state.setdefault("shown", {}), state.setdefault("passages", {})
    for each in memories:
        if shown.get(each["id"], [0])[0] != each["revision"]:
            passages[each["id"]] = []
        if "content" in each or "excerpt" not in each:
            passages.pop(each["id"], None)
        elif each["id"] in passages:
            passages[each["id"]].append(crc32(each["excerpt"].encode()))
        shown[each["id"]] = [each["revision"], time.time()]


def notices(server: Server, session: Session) -> str:
    """Notices for the model about memories that it was shown, and that have changed since the last prompt."""
    if not _follows(server):
        return ""
    state = session.read()
    shown = state.get("shown", {})
    lapsed = [each for each, (_, since) in shown.items() if since < time.time() - DAY]
    try:
        feed = server.memory("Events", after=state.get("cursor", ""))
    except Failure as failure:
        if failure.status not in (400, 410):
            raise
        feed, lapsed = server.memory("Events"), list(shown)
    changed = {
        each["id"]: each["kind"]
        for each in feed["events"]
        if each["kind"] in _ADVICE
        and (each["revision"] > abs(shown[each["id"]][0]) if each["id"] in shown else each["kind"] == "flagged")
        and re.fullmatch(r"[\w-]{16,64}", each["id"])
    }
    lines = [f"Memory {each} {_ADVICE[kind]}." for each, kind in changed.items()]
    if len(lines) > _MOST_NOTICES:
        lines[_MOST_NOTICES:] = [f"{len(lines) - _MOST_NOTICES} more have changed. Recall again what you rely on."]
    with session as state:
        state["cursor"] = str(feed["cursor"])
        for each in lapsed:
            state.get("shown", {}).pop(each, None)
    return "\n".join(f"agent-memory: {line}" for line in lines + [LAPSED] * bool(lapsed))


def _follows(server: Server) -> bool:
    return not server.settings.says("DISABLE_FOLLOWER", "1", "true", "yes", "on")
