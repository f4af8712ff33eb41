"""What the transfer tools put out: progress bars, files that are written whole or not at all, JSON and ids."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Generator, Iterable, Iterator, Sized
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from agent_memory.errors import InvalidInput

_T = TypeVar("_T")


def progress(label: str, items: Iterable[_T], total: int | None = None) -> Generator[_T, None, None]:
    """Yield `items` under a progress bar on standard error. `total` is for items that have no length."""
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False, refresh_per_second=2) as bar:
        task = bar.add_task(label, total=len(items) if isinstance(items, Sized) else total)
        for item in items:
            yield item
            bar.advance(task)


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    """Create a file of mode 0600 that gets its name only if the block succeeds, so a killed run leaves nothing."""
    if os.path.lexists(path):
        raise InvalidInput("file_exists", f"{path} exists, and is never overwritten. Choose another name.")
    try:
        with _unnamed_file(path.parent) as draft:
            yield draft
            draft.flush()
            os.fsync(draft.fileno())
            try:
                _link(draft, path)
            except (OSError, NotImplementedError):
                _copy(draft, path)
    except OSError as error:
        raise InvalidInput("unwritable_file", f"{path} cannot be written: {error.strerror}.") from None


def _unnamed_file(folder: Path) -> IO[bytes]:
    # `TemporaryFile` adds O_EXCL to Linux's O_TMPFILE, which forbids giving the file a name later.
    with suppress(AttributeError, OSError):
        return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o600), "w+b")
    return tempfile.TemporaryFile(dir=folder)


def _link(draft: IO[bytes], path: Path) -> None:
    """Give the unnamed file its path atomically, on Linux only. Unlike a rename, this never overwrites a file."""
    descriptors = os.open("/proc/self/fd", os.O_RDONLY)
    try:
        os.link(str(draft.fileno()), path, src_dir_fd=descriptors, follow_symlinks=True)
    finally:
        os.close(descriptors)


def _copy(draft: IO[bytes], path: Path) -> None:
    draft.seek(0)
    file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
    try:
        with file:
            shutil.copyfileobj(draft, file)
            file.flush()
            os.fsync(file.fileno())
    except BaseException:
        path.unlink()
        raise


def as_json(value: object, indent: int | None = None) -> bytes:
    # A lone surrogate cannot be encoded as UTF-8, so it is written back as a JSON escape.
    return json.dumps(value, ensure_ascii=False, indent=indent).encode(errors="backslashreplace") + b"\n"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def id_from(text: str) -> str:
    return digest(text)[:32]
