"""Shares real, ordinary notes with a team under the default settings, and measures what a colleague's agent lacks."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from agent_memory.contract.recall import GET
from agent_memory.contract.write import PUT
from agent_memory.errors import NotFound
from benchmarks.harness import Figure, agent, fresh_store

_LONG_CHARS = 3000


def measure(data: Path) -> Iterator[Figure]:
    files = sorted(data.glob("ordinary/*/**/*.md"))
    notes = [each.read_text(encoding="utf-8-sig") for each in files]
    # A few notes are longer than a memory may be by default. No other setting is changed.
    with fresh_store(limits={"contentChars": max(map(len, notes))}) as service:
        writer, colleague = (agent(service, name, "team:web")[0] for name in ("ana", "ben"))
        given: list[str | None] = []
        for file, note in zip(files, notes, strict=True):
            written = service.run(PUT, writer, None, {"title": file.stem, "content": note, "scopes": ["team:web"]})
            try:
                given.append(service.run(GET, colleague, written.id).memory.content)
            except NotFound:
                given.append(None)
    lacking = [_lines(note) - _lines(text or "") for note, text in zip(notes, given, strict=True)]
    of_the_long = [text is None for note, text in zip(notes, given, strict=True) if len(note) > _LONG_CHARS]
    yield Figure(f"of {len(notes)} notes, the share that it lacks", mean(text is None for text in given), at_most=0.01)
    yield Figure(f"of the {len(of_the_long)} over 3,000 characters", mean(of_the_long), at_most=0.02)
    all_lines = sum(_lines(note).total() for note in notes)
    yield Figure(f"of {all_lines} lines", sum(each.total() for each in lacking) / all_lines, at_most=0.01)
    with_parts = (bool(lines) for lines, text in zip(lacking, given, strict=True) if text)
    yield Figure("notes that it gets without some part", sum(with_parts))


def _lines(text: str) -> Counter[str]:
    return Counter(filter(None, map(str.strip, text.splitlines())))
