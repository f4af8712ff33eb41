"""Progress, and files that are written whole or not at all."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from agent_memory.errors import InvalidInput


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the number just done."""
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False, refresh_per_second=2) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.advance(task, done)


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    """For its owner alone. It takes its name when the block ends well, so a run that is cut short can be repeated."""
    if os.path.lexists(path):
        raise InvalidInput("file_exists", f"{path} exists, and is never overwritten. Choose another name.")
    try:
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f"{path.name}.", suffix=".part") as draft:
            yield draft
            draft.flush()
            os.fsync(draft.fileno())
            # Unlike a rename, this fails if the name was taken meanwhile.
            os.link(draft.name, path)
    except OSError as error:
        raise InvalidInput("unwritable_file", f"{path} cannot be written: {error.strerror}.") from None


def as_json(value: object, indent: int | None = None) -> bytes:
    # A lone surrogate stays the JSON escape that it came as.
    return json.dumps(value, ensure_ascii=False, indent=indent).encode(errors="backslashreplace") + b"\n"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def id_from(text: str) -> str:
    return digest(text)[:32]
