"""Reads a text file that a person named."""

import os
from pathlib import Path

from agent_memory.errors import InvalidInput

_MAX_FILE_BYTES = 4 << 20


def read_text(path: str | os.PathLike[str], most: int = _MAX_FILE_BYTES) -> str:
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(most + 1)
        if len(text) <= most and "\x00" not in text:
            return text
        cause = "not UTF-8 text" if "\x00" in text else f"over {most >> 20} MiB"
    except UnicodeDecodeError:
        cause = "not UTF-8 text"
    except OSError as error:
        cause = str(error.strerror)
    raise InvalidInput("invalid_file", f"{os.fspath(path)}: {cause}.")
