"""The rules that both hosts share: whose turn it is, which text is the answer, and which text the host put in."""

from __future__ import annotations

import re
from datetime import datetime

from memory_plugin import Json
from memory_plugin.transcripts import echoes
from memory_plugin.transcripts.messages import Message

_FRAME = "memories-[0-9a-f]{24}"
_ADDED = re.compile(rf"<({_FRAME}|system-reminder|ide_opened_file|ide_selection|ide_diagnostics)>")
_OUR_TOOL = re.compile(r"agent[-_]memory")
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.(\d+))?(?:Z|([+-]\d\d):?(\d\d))?")
_MOST_CALLS = 50


class Session:
    """Collects a session's messages in `ready`, as a host's reader reports its rows. `state` never holds their text."""

    def __init__(self, state: Json) -> None:
        self.state = state
        self.ready: list[Message] = []
        self.undecided: list[Message] = []
        """What the agent wrote last: commentary if a tool call follows, and its answer if the turn ends."""

    def user_typed(self, key: str, text: str, row: Json) -> None:
        self.turn_began(by_user=True)
        self.ready += self._message(key, "user", text, row)

    def agent_wrote(self, key: str, text: str, row: Json) -> None:
        if self.state.get("by_user") and not echoes.is_echo(self.state.get("recalled", []), text):
            self.undecided += self._message(key, "assistant", text, row)

    def turn_began(self, *, by_user: bool) -> None:
        self.agent_stopped()
        self.state["by_user"] = by_user

    def agent_stopped(self) -> None:
        self.ready += self.undecided
        self.undecided = []

    def tool_called(self, call: object, name: str) -> None:
        self.undecided = []
        if _OUR_TOOL.search(name):
            self.state["calls"] = [*self.state.get("calls", []), call][-_MOST_CALLS:]

    def tool_answered(self, call: object, content: object) -> None:
        if call in self.state.get("calls", []):
            self._recalled(text_of(content))

    def context_added(self, text: str) -> None:
        if re.search(_FRAME, text):
            self._recalled(text)

    def _recalled(self, text: str) -> None:
        self.state["recalled"] = echoes.with_recalled(self.state.get("recalled", []), text)

    def _message(self, key: str, role: str, text: str, row: Json) -> list[Message]:
        if not (text := without_additions(text)):
            return []
        state = self.state
        return [Message(state["session"], key, role, text, _time(row), state.get("cwd"), state.get("remote"))]


def text_of(content: object) -> str:
    """The text of a message's content, which is a string or a list of blocks."""
    if isinstance(content, list):
        texts = (each if isinstance(each, str) else each.get("text") for each in content)
        return "\n\n".join(filter(None, texts))
    if isinstance(content, str):
        return content
    raise TypeError("neither a string nor blocks")


def without_additions(text: str) -> str:
    """The text without the elements that a host or a hook puts into a message."""
    kept, start = [], 0
    unclosed: set[str] = set()
    for tag in _ADDED.finditer(text):
        if tag.start() < start or tag[1] in unclosed:
            continue
        if (end := text.find(closing := f"</{tag[1]}>", tag.end())) < 0:
            unclosed.add(tag[1])
        else:
            kept.append(text[start : tag.start()])
            start = end + len(closing)
    return "".join([*kept, text[start:]]).strip()


def _time(row: Json) -> str | None:
    """The row's time. One that the server would refuse is left out, so that it does not cost the message."""
    if not (found := _TIME.fullmatch(str(row.get("timestamp")))):
        return None
    day, time, fraction, hours, minutes = found.groups("")
    # This is the one spelling that Python 3.9 reads.
    written = f"{day}T{time}.{fraction:0<3.3}{hours or '+00'}:{minutes or '00'}"
    try:
        return datetime.fromisoformat(written).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    except ValueError:
        return None
