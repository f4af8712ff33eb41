"""Reads the text files and folders that a person named."""

import os
from collections.abc import Callable
from pathlib import Path

from agent_memory.errors import InvalidInput

_MAX_FILE_BYTES = 4 << 20
_CHUNK_CHARS = 1 << 20


def read_text(path: str | os.PathLike[str], most: int = _MAX_FILE_BYTES) -> str:
    """Reads a UTF-8 file of at most `most` bytes. A pipe has no size, so it is read until it passes the limit."""
    chunks, length = [], 0
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            size = os.fstat(file.fileno()).st_size
            while max(size, length) <= most and (chunk := file.read(_CHUNK_CHARS)):
                if "\x00" in chunk:
                    raise UnicodeError
                chunks.append(chunk)
                length += len(chunk)
        if max(size, length) <= most:
            return "".join(chunks)
        cause = f"over {most >> 20} MiB"
    except UnicodeError:
        cause = "not UTF-8 text"
    except OSError as error:
        cause = str(error.strerror)
    raise InvalidInput("invalid_file", f"{os.fspath(path)}: {cause}.")


def markdown_under(folder: Path, on_unlisted: Callable[[Path, InvalidInput], None]) -> list[Path]:
    """The `.md` files, sorted, without macOS's `._` companions. `on_unlisted` gets each folder that cannot be read."""

    def unlisted(error: OSError) -> None:
        on_unlisted(Path(error.filename), InvalidInput("invalid_file", f"{error.filename}: {error.strerror}."))

    found = (Path(parent, name) for parent, _, names in os.walk(folder, onerror=unlisted) for name in names)
    return sorted(each for each in found if each.suffix.lower() == ".md" and not each.name.startswith("._"))
