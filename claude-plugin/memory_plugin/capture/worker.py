"""Sends the new messages of every captured session. What it cannot send waits in the transcript for its next run."""

from __future__ import annotations

import fcntl
import os
import time
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby, islice, takewhile

from memory_plugin import Failure, Json, files, outgoing, sources, transcripts
from memory_plugin.capture import queue
from memory_plugin.files import Session
from memory_plugin.server import Server
from memory_plugin.settings import Settings
from memory_plugin.transcripts import Message

# The server embeds a batch before it answers, so a small one keeps it free for prompts.
_BATCH, _REQUEST_SECONDS = 25, 120
# Claude Code deletes a transcript after this long.
_KEPT_SECONDS = 30 * files.DAY
_REFUSES_THE_MESSAGE = (400, 409, 413, 422)


def main() -> None:
    _take_a_turn()
    time.sleep(queue.LAG_SECONDS)
    _take_a_turn()


def _take_a_turn() -> None:
    """One worker runs at a time, and one more may wait. Any other leaves its work to the one that waits."""
    with open(queue.path_of("waiting"), "a") as waiting, open(queue.path_of("working"), "a") as working:
        try:
            fcntl.flock(waiting, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        fcntl.flock(working, fcntl.LOCK_EX)
        fcntl.flock(waiting, fcntl.LOCK_UN)
        _catch_up()


def _catch_up() -> None:
    """Go through the sessions, oldest first, and record for `agent-memory doctor` what went wrong."""
    failure = None
    for name, entry in sorted(queue.entries().items(), key=lambda item: item[1]["seenAt"]):
        try:
            settings = Settings()
            is_wanted = settings.captures(entry["host"], os.curdir) and entry["account"] == settings.account
            if is_wanted and queue.has_unread(name, entry):
                _Upload(name, entry, settings).run()
            if not is_wanted or entry["seenAt"] < time.time() - _KEPT_SECONDS:
                queue.forget(name)
            elif not os.path.exists(entry["transcript"]):
                # A cursor's digests of recalled words can be guessed, so it must not outlast the words themselves.
                files.remove(queue.path_of("cursors", name))
        except Exception as error:
            failure = str(error) if isinstance(error, Failure) else f"a session cannot be read ({type(error).__name__})"
            if isinstance(error, Failure) and error.status == 408:
                break
    with files.Locked(queue.path_of("status")) as status:
        status["failure"] = failure


class _Upload:
    """Sends one transcript's messages from its cursor on, and moves the cursor after each batch."""

    def __init__(self, name: str, entry: Json, settings: Settings) -> None:
        self._name, self._entry, self._settings = name, entry, settings
        self._session = Session({"session_id": entry["session"]}, entry["state"])
        self._owner = ""

    def run(self) -> None:
        cursor = files.read(path := queue.path_of("cursors", self._name))
        with open(self._entry["transcript"], "rb") as file:
            size = os.fstat(file.fileno()).st_size
            state = cursor.get("reader", {})
            if cursor.get("transcript") != file.name or state.get("offset", 0) > size:
                state = {}
            cursor = {"transcript": file.name, "reader": state}
            found = transcripts.read(file, state, live=(is_live := queue.is_live(self._entry)))
            if is_live:
                found = takewhile(lambda each: not self._awaits_its_hook(each), found)
            while batch := list(islice(found, _BATCH)):
                said = [each for each in batch if isinstance(each, Message)]
                self._send(said)
                _count("unreadable", len(batch) - len(said))
                files.write(path, cursor)
        files.write(path, cursor)

    def _awaits_its_hook(self, found: object) -> bool:
        """Whether this is a prompt after which no hook has run. The next one may find that capture is off."""
        return isinstance(found, Message) and found.role == "user" and _seconds(found) > self._entry["seenAt"]

    def _send(self, messages: list[Message]) -> None:
        # The spans are read after the messages, so that they are at least as new.
        spans = files.read(queue.path_of("entries", self._name)).get("spans", [])
        for (conversation, span), group in groupby(messages, lambda each: (each.session, _span_of(each, spans))):
            if span:
                for batch in transcripts.batches(self._as_sent(list(group))):
                    self._post(conversation, span["project"], batch)

    def _as_sent(self, messages: list[Message]) -> Iterator[Json]:
        """The messages for the API, but for those that give away a protected file, which the server cannot know."""
        self._owner = self._owner or self._server().call("/whoami")["id"]
        if self._settings.capture_user not in ("", self._owner):
            raise Failure("the env file's token is of another user than the one who turned capture on")
        for message in messages:
            for row in transcripts.api_messages(self._owner, message):
                if not (sources.has_any(self._session.read()) and outgoing.gives_away(self._session, row["content"])):
                    yield row

    def _post(self, conversation: str, project: str | None, batch: list[Json]) -> None:
        """A message that the server will never take is left out, so that it does not hold up those after it."""
        try:
            self._server().call(f"/Conversations/{conversation}/messages", {"messages": batch, "project": project})
        except Failure as failure:
            if failure.status not in _REFUSES_THE_MESSAGE:
                raise
            if len(batch) == 1:
                return _count("refused", 1)
            for message in batch:
                self._post(conversation, project, [message])
        else:
            with files.Locked(queue.path_of("status")) as status:
                status["sentAt"] = time.time()

    def _server(self) -> Server:
        return Server(self._settings, _REQUEST_SECONDS)


def _span_of(message: Message, spans: list[Json]) -> Json | None:
    """The span in which a message was said. A fork's copy has the time of the original, and so is in none."""
    at = _seconds(message)
    return next((each for each in reversed(spans) if each["start"] <= at <= each.get("end", at)), None)


def _seconds(message: Message) -> float:
    """When a message was said, or 0 if its host did not say."""
    return datetime.fromisoformat(message.at.replace("Z", "+00:00")).timestamp() if message.at else 0


def _count(what: str, more: int) -> None:
    if more:
        with files.Locked(queue.path_of("status")) as status:
            status[what] = status.get(what, 0) + more
