"""Copies the memories of one server to another, a page at a time, and compares the two."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import httpx2

from agent_memory.access.principals import Subject
from agent_memory.client import Client
from agent_memory.client.drivers import call
from agent_memory.client.methods import Call
from agent_memory.contract.bulk_import import MAX_IMPORT_ROWS, ImportRow
from agent_memory.contract.memory import classed_by
from agent_memory.contract.operation import Operation
from agent_memory.contract.subjects import SUBJECTS
from agent_memory.contract.validation import parse
from agent_memory.contract.view import View
from agent_memory.errors import BadSetting, Conflict, NotFound, Unavailable
from agent_memory.settings import Limits
from agent_memory.transfer.copied_parts import covers, guarded, left_to_the_rules, seal_if_looser, withheld_in
from agent_memory.transfer.json_input import Row, Summary, errors_at
from agent_memory.transfer.output import progress
from agent_memory.transfer.pipeline import send_rows
from agent_memory.transfer.target import PATIENCE, variable
from agent_memory.transfer.withheld import Withheld

_LISTED = 100
_WIDEST = Limits.model_validate({"titleChars": 2000, "contentChars": 100_000})
_FIELDS = [str(field.alias) for field in ImportRow.model_fields.values()]
_RESTRICTIONS = {"sensitivity", "classes", "hold", "content_flag"}
_LEVELS = ["public", "internal", "sensitive"]


class _Page(View):
    """A page of a server's listing. It is loosely typed, since a Harper server lacks the warrant's fields."""

    memories: list[dict[str, Any]]
    include_withdrawn: bool = False


class _Listed(NamedTuple):
    row: ImportRow
    withheld: Withheld


_LIST = Operation("list", "GET /Memory/", "A search, as a Harper-hosted server answers it too.", _Page)


class Server(Client):
    """An administrator's client of one end of a copy. `name` is `from` or `to`."""

    def __init__(self, name: str, url: str) -> None:
        setting = f"AGENT_MEMORY_{name.upper()}_AUTHORIZATION"
        if not (credential := (variable(setting) or "").strip()):
            raise BadSetting(f"Set {setting} to an administrator's credential.")
        super().__init__(url, credential, timeout=PATIENCE)
        self._name = f"--{name}"
        self._links_of_erased: dict[str, list[str]] = {}
        """Complete after the first pass over the memories, which `copy` makes before it writes."""

    def memories(self) -> Iterator[Row]:
        """Yield every memory on the server, whatever its status: the users', then each subject's, oldest first."""
        yield from self._of_users()
        for memories in self._of_subjects():
            yield from sorted(memories, key=itemgetter("createdAt", "id"))

    def _of_users(self) -> Iterator[Row]:
        after = None
        while page := self._page(after):
            yield from map(self._relinked, page)
            if after == (after := f"{page[-1].get('createdAt')},{page[-1].get('id')}"):
                raise Unavailable(f"The server of {self._name} does not page by creation.")

    def in_the_order_said(self) -> Iterator[Row]:
        """The same memories. Messages of one moment are listed by id, and are put back in their order."""

        @lru_cache(maxsize=8)
        def places(owner: str, conversation: str) -> dict[str, int]:
            with suppress(NotFound):
                return {each.id: at for at, each in enumerate(self.messages(conversation, owner=owner))}
            return {}

        def place(message: Row) -> int:
            return places(message["ownerId"], message["conversation"]).get(message["id"], 0)

        for _, of_a_moment in groupby(self._of_users(), key=lambda each: each.get("createdAt")):
            messages = []
            for memory in of_a_moment:
                if memory.get("conversation"):
                    messages.append(memory)
                else:
                    yield memory
            yield from sorted(messages, key=place) if len(messages) > 1 else messages
        for memories in self._of_subjects():
            yield from memories

    def _of_subjects(self) -> Iterator[list[Row]]:
        """Yield each subject's memories, in the order written. No listing has them, so they come from its export."""
        for subject in self._subjects():
            exported = self.export_subject(subject.id, user=subject.user).memories
            whose = {"ownerId": subject.user, "subject": subject.id, "scopes": []}
            yield [self._relinked(each.model_dump(mode="json") | whose) for each in exported]

    def _subjects(self) -> list[Subject]:
        try:
            return sorted(Subject(each.user, each.id) for each in self.subjects())
        except (NotFound, Unavailable):
            if self._lacks_subjects():
                return []
            raise

    @call
    async def _lacks_subjects(self) -> bool:
        """Whether the server has no such route, as on Harper, whose 404 is not in our form. A failure is not a no."""
        with suppress(httpx2.RequestError):
            async with self._transport.opened(self._request(Call(SUBJECTS))) as response:
                return response.status_code == NotFound.status
        return False

    def _relinked(self, memory: Row) -> Row:
        if memory.get("erased"):
            self._links_of_erased[memory["id"]] = memory["supersedes"]
        return memory | {"supersedes": self._past_the_erased(memory.get("supersedes") or [])}

    def _past_the_erased(self, older: list[str]) -> list[str]:
        """Erased memories are not copied, so a link to one goes on to what it replaced, and the chain holds."""
        found, waiting = dict[str, None](), older[::-1]
        while waiting:
            if (memory_id := waiting.pop()) not in found:
                found[memory_id] = None
                waiting += self._links_of_erased.get(memory_id, [])
        return list(found)

    def checked(self) -> Iterator[_Listed]:
        for memory in self.memories():
            if not memory.get("erased"):
                with errors_at(f"Memory {memory.get('id')} of {self._name}"):
                    row = parse(ImportRow, _row(memory), _WIDEST)
                yield _Listed(row, withheld_in(memory))

    @call
    async def _page(self, after: str | None) -> list[Row]:
        everything = dict.fromkeys(["includeSuperseded", "includeExpired", "includeWithdrawn"], True)
        query = {"order": "created", "limit": 50, "after": after, **everything}
        page = await self._send(Call(_LIST, fields=query))
        if not page.include_withdrawn:
            raise Conflict("withdrawn_not_listed", f"The server of {self._name} does not list withdrawn memories.")
        return page.memories


class _Findings:
    """The outcomes of a copy. All are counted, but only the first of each kind are listed, to bound memory."""

    def __init__(self) -> None:
        self.named: dict[str, list[object]] = {kind: [] for kind in ("erased", "stricter", "conflicts", "differences")}
        self.counts = dict.fromkeys(["created", "unchanged", *self.named], 0)

    def note(self, kind: str, what: object) -> None:
        self.counts[kind] += 1
        if kind in self.named and self.counts[kind] <= _LISTED:
            self.named[kind].append(what)


def copy(source: Server, target: Server) -> Summary:
    """Check that the target holds no other memories, copy the source's, then compare the two servers."""
    total, subjects = 0, set[Subject | None]()
    for original, copied in progress("Checking", _paired(source, target)):
        if original is None and copied:
            raise Conflict("target_not_empty", f"The target holds other memories, such as {copied.row.id}.")
        total += 1
        subjects.add(original.row.of_subject if original else None)
    findings, to_verify = _Findings(), dict[str, Withheld]()
    results = send_rows(target, _rows(source, target, findings, to_verify), MAX_IMPORT_ROWS, "Memory {}".format)
    for each in progress("Copying", results, total):
        findings.note("conflicts" if each.result == "conflict" else each.result, each.id)
        if (withheld := to_verify.pop(each.id, None)) and each.result != "conflict":
            seal_if_looser(target.get(each.id), withheld, target)
    for original, copied in progress("Comparing", _paired(source, target), total):
        _compare(original, copied, findings)
    return {"counts": findings.counts, "subjects": len(subjects - {None}), **findings.named}


def _rows(source: Server, target: Server, findings: _Findings, to_verify: dict[str, Withheld]) -> Iterator[Row]:
    """The rows to import. It adds to `to_verify` what the target's rules are to withhold of each."""
    for memory in source.in_the_order_said():
        if memory.get("erased"):
            findings.note("erased", memory["id"])
        elif withheld := left_to_the_rules(memory):
            # An administrator cannot revise a subject's memory, so a looser copy of one is left to the comparison.
            if "subject" not in memory:
                to_verify[memory["id"]] = withheld
            yield guarded(_row(memory), withheld, target)
        else:
            yield _row(memory)


def _row(memory: Row) -> Row:
    """A memory as an import row. Defaults are left out, so a Harper server refuses only rows with restrictions."""
    row = {name: memory[name] for name in _FIELDS if memory.get(name) not in (None, [], {})}
    return {name: value for name, value in row.items() if (name, value) != ("sensitivity", "internal")}


def _paired(source: Server, target: Server) -> Iterator[tuple[_Listed | None, _Listed | None]]:
    """Yield each memory with its copy, or with None. Both listings are in one order, so they are merged lazily."""
    copies = target.checked()
    copied = next(copies, None)
    for original in source.checked():
        while copied and _order(copied) < _order(original):
            yield None, copied
            copied = next(copies, None)
        if copied and (copied.row.id, copied.row.of_subject) == (original.row.id, original.row.of_subject):
            yield original, copied
            copied = next(copies, None)
        else:
            yield original, None
    while copied:
        yield None, copied
        copied = next(copies, None)


def _order(listed: _Listed) -> tuple[tuple[str, ...], int, str]:
    return listed.row.of_subject or (), listed.row.created_at or 0, listed.row.id


def _compare(original: _Listed | None, copied: _Listed | None, findings: _Findings) -> None:
    if not (original and copied):
        only = original or copied
        findings.note("differences", {"id": only and only.row.id, "onlyIn": "source" if original else "target"})
        return
    changed = {name for name, value in original.row if value != getattr(copied.row, name)}
    fields = [str(ImportRow.model_fields[name].alias) for name in changed]
    if [each.indexes for each in original.withheld.parts] != [each.indexes for each in copied.withheld.parts]:
        fields.append("withheldParts")
    if not fields and len({classed_by(each.withheld.whole).flows_to_its_owner for each in (original, copied)}) > 1:
        fields.append("withheld")
    if fields:
        is_as_strict = _is_as_strict(copied.row, original.row) and covers(copied.withheld, original.withheld)
        kind = "stricter" if changed <= _RESTRICTIONS and is_as_strict else "differences"
        findings.note(kind, {"id": original.row.id, "fields": sorted(fields)})


def _is_as_strict(copied: ImportRow, original: ImportRow) -> bool:
    """Whether the copy is at least as restricted. The target applies its own rules, and releases are not copied."""
    held, was_held = (set(row.hold.reasons if row.hold else ()) for row in (copied, original))
    return (
        _LEVELS.index(copied.sensitivity) >= _LEVELS.index(original.sensitivity)
        and set(copied.classes) >= set(original.classes)
        and held >= was_held
        and original.content_flag in (None, copied.content_flag)
    )
