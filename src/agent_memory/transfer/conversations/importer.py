"""Sends the messages of transcripts and exports to a store, a batch at a time, and sums up what became of them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import asdict
from functools import cache
from itertools import groupby
from pathlib import Path

from agent_memory.errors import BadSetting, Conflict, InvalidInput, TooLarge
from agent_memory.transfer.claude.folders import Placement
from agent_memory.transfer.conversations.placement import is_turned_off, placement_of
from agent_memory.transfer.conversations.plugin import transcripts
from agent_memory.transfer.conversations.sources import Fault, Reading
from agent_memory.transfer.json_input import Row, Summary
from agent_memory.transfer.target import Target

_BATCH = 50
"""Far fewer messages than a request may hold, so that the progress bar moves and other writers get their turn."""


def import_conversations(paths: Iterable[Path], target: Target, project: str | None) -> Summary:
    """Import files and folders into one project, as the user of `target`."""
    return Import(paths, Placement(project)).run(target)


class Import:
    """One run. Without a `placement`, each session goes into its folder's project, and each export into none."""

    def __init__(
        self, paths: Iterable[Path], placement: Placement | None = None, most_chars: int = transcripts.MOST_CHARS
    ) -> None:
        self._reading = Reading(paths)
        self._placement, self._most_chars = placement, most_chars
        self._placement_of, self._is_turned_off = cache(placement_of), cache(is_turned_off)
        self._turned_off: set[str] = set()
        self._conversations: defaultdict[str | None, set[str]] = defaultdict(set)
        self._guessed: dict[str, str | None] = {}
        self._counts: Counter[str] = Counter()
        self._too_long: list[Row] = []
        self._refused: list[Fault] = []

    def run(self, target: Target | None) -> Summary:
        """Import it all. With no target this is a dry run, which cannot tell what is new."""
        owner = target.whoami().id if target else ""
        with closing(self._reading.messages()) as found:
            for (conversation, cwd, remote), messages in groupby(found, lambda m: (m.session, m.cwd, m.remote)):
                try:
                    if cwd and self._is_turned_off(cwd):
                        self._turned_off.add(cwd)
                        continue
                    project = self._project(cwd, remote)
                except BadSetting as error:
                    self._refused.append(Fault(f"conversation {conversation}", error.message))
                    continue
                self._conversations[project].add(conversation)
                for batch in transcripts.batches(self._for_the_api(owner, messages), _BATCH):
                    self._counts["messages"] += len(batch)
                    if target:
                        self._send(target, conversation, project, batch)
        return self._summary(("messages", "added", "unchanged") if target else ("messages",))

    def _project(self, cwd: str | None, remote: str | None) -> str | None:
        if self._placement or cwd is None:
            return self._placement.project if self._placement else None
        if (placement := self._placement_of(cwd, remote)).doubt:
            self._guessed[cwd] = placement.project
        return placement.project

    def _for_the_api(self, owner: str, messages: Iterable[transcripts.Message]) -> Iterator[Row]:
        for message in messages:
            rows = transcripts.api_messages(owner, message, self._most_chars)
            if len(message.text.strip()) > self._most_chars:
                kept = sum(len(row["content"]) for row in rows)
                self._too_long.append({"conversation": message.session, "at": message.at, "charsKept": kept})
            yield from rows

    def _send(self, target: Target, conversation: str, project: str | None, batch: list[Row]) -> None:
        """A request stores all of its messages or none, so one that is refused is taken out and the rest sent again."""
        while batch:
            try:
                added = target.add_messages(conversation, batch, project=project).added
            except (Conflict, InvalidInput, TooLarge) as refusal:
                if refusal.index is None:
                    raise
                place = f"conversation {conversation}, message {batch.pop(refusal.index)['id']}"
                self._refused.append(Fault(place, refusal.code))
            else:
                self._counts.update(added=added, unchanged=len(batch) - added)
                return

    def _summary(self, counts: Iterable[str]) -> Summary:
        return {
            "files": self._reading.files,
            "otherFiles": self._reading.other_files,
            "conversations": sum(map(len, self._conversations.values())),
            **{name: self._counts[name] for name in counts},
            "projects": [{"project": name, "conversations": len(ids)} for name, ids in self._conversations.items()],
            "guessedProjects": [{"folder": folder, "project": name} for folder, name in self._guessed.items()],
            "turnedOff": sorted(self._turned_off),
            "tooLong": self._too_long,
            "refused": [asdict(each) for each in self._reading.faults + self._refused],
        }
