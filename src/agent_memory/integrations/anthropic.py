"""A back end for Anthropic's memory tool, which stores each file as a memory."""

from collections import Counter
from collections.abc import Callable

import anyio.to_thread
from anthropic.lib.tools import BetaAsyncBuiltinFunctionTool, BetaFunctionToolResultType, ToolError
from anthropic.tools.memory import BetaAbstractMemoryTool
from anthropic.types import beta

from agent_memory.client import AgentMemoryError, Client
from agent_memory.client.arguments import SubjectId
from agent_memory.common.frames import framed
from agent_memory.integrations.framing import withheld_notice
from agent_memory.integrations.paths import Entry, Path, PathStore
from agent_memory.integrations.subjects import SETUP_FAULTS, require_fitting_key

__all__ = ["AsyncMemoryTool", "MemoryTool"]

_ROOT = ("memories",)
_LISTED_DEPTH = 2


class MemoryTool(BetaAbstractMemoryTool):
    """Anthropic's memory tool, as an agent of the client's user or of `subject`. A withheld file looks absent."""

    def __init__(
        self,
        client: Client,
        *,
        subject: SubjectId | None = None,
        cache_control: beta.BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        client = client if subject is None else client.subject(subject)
        self._store = PathStore(client, "anthropic")
        # Anthropic's tool runner catches whatever a call raises, so the program would not hear of it later.
        require_fitting_key(client)

    def execute(self, command: beta.BetaMemoryTool20250818Command) -> BetaFunctionToolResultType:
        try:
            return super().execute(command)
        except AgentMemoryError as error:
            if error.code in SETUP_FAULTS:
                raise
            raise ToolError(f"{error.code}: {error}") from None

    def view(self, command: beta.BetaMemoryTool20250818ViewCommand) -> str:
        path = _path(command.path)
        if entry := self._store.get(path):
            lines = list(enumerate(entry.text.split("\n"), 1))
            first, last = command.view_range if command.view_range and len(command.view_range) == 2 else (1, -1)
            shown = lines[max(first, 1) - 1 : None if last == -1 else last]
            return "The file, with line numbers. " + framed("\n".join(f"{at:6}\t{line}" for at, line in shown))
        sizes = Counter({_shown(path) + "/": 0})
        for file in self._files(path):
            for depth in range(len(path), min(len(path) + _LISTED_DEPTH, len(file.path)) + 1):
                sizes[_shown(file.path[:depth]) + "/" * (depth < len(file.path))] += len(file.text.encode())
        listing = "\n".join(f"{sizes[name]}B\t{name}" for name in sorted(sizes))
        return f"The directory, {_LISTED_DEPTH} levels deep. {framed(listing)}"

    def create(self, command: beta.BetaMemoryTool20250818CreateCommand) -> str:
        path = _path(command.path)
        self._require_file_path(path)
        receipt = self._store.write(path, lambda _: command.file_text)
        return f"The file has been written.{withheld_notice([receipt])}"

    def str_replace(self, command: beta.BetaMemoryTool20250818StrReplaceCommand) -> str:
        def replaced(text: str) -> str:
            if (count := text.count(command.old_str)) != 1:
                raise ToolError(f"Nothing was replaced: old_str must appear exactly once, and appears {count} times.")
            return text.replace(command.old_str, command.new_str or "")

        return self._edit(command.path, replaced)

    def insert(self, command: beta.BetaMemoryTool20250818InsertCommand) -> str:
        def inserted(text: str) -> str:
            lines = text.removesuffix("\n").split("\n") if text else []
            if not 0 <= command.insert_line <= len(lines):
                raise ToolError(f"insert_line must be from 0 to {len(lines)}.")
            lines.insert(command.insert_line, command.insert_text.removesuffix("\n"))
            return "\n".join(lines) + "\n"

        return self._edit(command.path, inserted)

    def delete(self, command: beta.BetaMemoryTool20250818DeleteCommand) -> str:
        for file in self._files(_below_root(command.path)):
            self._store.remove(file.path)
        return "It has been deleted."

    def rename(self, command: beta.BetaMemoryTool20250818RenameCommand) -> str:
        old, new = _below_root(command.old_path), _path(command.new_path)
        files = self._files(old)
        self._require_file_path(new)
        if self._store.get(new) or new[: len(old)] == old:
            raise ToolError("new_path exists, or lies inside old_path.")
        receipts = [self._store.move(file.path, new + file.path[len(old) :]) for file in files]
        return f"It has been renamed.{withheld_notice(filter(None, receipts))}"

    def clear_all_memory(self) -> str:
        for file in self._files(_ROOT):
            self._store.remove(file.path)
        return "All files have been deleted."

    def _edit(self, path: str, edit: Callable[[str], str]) -> str:
        def existing(text: str | None) -> str:
            if text is None:
                raise ToolError("No file has this path.")
            return edit(text)

        return f"The file has been edited.{withheld_notice([self._store.write(_path(path), existing)])}"

    def _files(self, path: Path) -> list[Entry]:
        """The file at `path`, or the files under it. A directory exists only while it holds a file."""
        files = [entry] if (entry := self._store.get(path)) else self._store.under(path)
        if not files and path != _ROOT:
            raise ToolError("No file or directory has this path.")
        return files

    def _require_file_path(self, path: Path) -> None:
        parents = (path[:depth] for depth in range(len(_ROOT) + 1, len(path)))
        if path == _ROOT or self._store.under(path) or any(map(self._store.get, parents)):
            raise ToolError("The path is a directory, or leads through a file.")


class AsyncMemoryTool(BetaAsyncBuiltinFunctionTool):
    """`MemoryTool` for `AsyncAnthropic`. Its calls run on a worker thread."""

    def __init__(
        self,
        client: Client,
        *,
        subject: SubjectId | None = None,
        cache_control: beta.BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        self._tool = MemoryTool(client, subject=subject, cache_control=cache_control)

    def to_dict(self) -> beta.BetaMemoryTool20250818Param:
        return self._tool.to_dict()

    async def call(self, input: object) -> BetaFunctionToolResultType:
        return await anyio.to_thread.run_sync(self._tool.call, input)


def _path(text: str) -> Path:
    path = tuple(name for name in str(text).split("/") if name not in ("", "."))
    if path[:1] != _ROOT or ".." in path or not text.startswith("/") or not text.isprintable() or len(path) > 32:
        raise ToolError("A path starts with /memories, is at most 32 deep, and has no '..' or control characters.")
    return path


def _below_root(text: str) -> Path:
    if (path := _path(text)) == _ROOT:
        raise ToolError("/memories itself cannot be deleted or renamed.")
    return path


def _shown(path: Path) -> str:
    return "/" + "/".join(path)
