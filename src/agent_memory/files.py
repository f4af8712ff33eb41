"""Reads a text file that a person named."""

import os
from pathlib import Path

from agent_memory.errors import InvalidInput

MAX_FILE_BYTES = 4 << 20


def read_text(path: str | os.PathLike[str]) -> str:
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
        if len(text) <= MAX_FILE_BYTES and "\x00" not in text:
            return text
        cause = "not UTF-8 text" if "\x00" in text else "over 4 MiB"
    except UnicodeDecodeError:
        cause = "not UTF-8 text"
    except OSError as error:
        cause = str(error.strerror)
    raise InvalidInput("invalid_file", f"{os.fspath(path)}: {cause}.")
