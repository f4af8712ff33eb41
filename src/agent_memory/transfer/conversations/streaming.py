"""Reads the items of a JSON list one at a time, since an export can be larger than the machine's RAM."""

import codecs
import re
from collections.abc import Iterator
from typing import IO

import ijson

_MOST_DEPTH, _MOST_MIB = 100, 256
_BYTES_OF_A_VALUE = 64
"""Roughly what Python needs for a value, besides its text."""
_STEPS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_ESCAPE = re.compile(rb"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f][\da-f]{2}", re.IGNORECASE)
_PAIR_BYTES = 12


class Unreadable(Exception):
    """The file cannot be read past the items that were yielded. The message quotes nothing."""


class _WithoutHalfPairs:
    """JavaScript writes half a surrogate pair when it cuts a string inside an emoji, and ijson would stop there."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def read(self, size: int) -> bytes:
        chunk = bytearray(self._file.read(size))
        while b"\\" in chunk[-_PAIR_BYTES:] and (rest_of_an_escape := self._file.read(_PAIR_BYTES)):
            chunk += rest_of_an_escape
        return _ESCAPE.sub(lambda found: found[1] or b"?", bytes(chunk))


def items_in(file: IO[bytes]) -> Iterator[object]:
    """Each item of the file's list. Values that are in no list are items too."""
    if file.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
        file.seek(0)
    builder, depth, size = ijson.ObjectBuilder(), 0, 0
    is_in_the_list = False
    try:
        for event, value in ijson.basic_parse(_WithoutHalfPairs(file), multiple_values=True):
            if depth == 0 and event == ("end_array" if is_in_the_list else "start_array"):
                is_in_the_list = not is_in_the_list
                continue
            builder.event(event, value)
            depth += _STEPS.get(event, 0)
            size += _BYTES_OF_A_VALUE + (len(value) if isinstance(value, str) else 0)
            if depth > _MOST_DEPTH or size > _MOST_MIB << 20:
                raise Unreadable(f"nested over {_MOST_DEPTH} deep, or larger than {_MOST_MIB} MiB")
            if depth == 0:
                yield builder.value
                builder, size = ijson.ObjectBuilder(), 0
    except (ijson.JSONError, ValueError, ArithmeticError):
        raise Unreadable("not valid JSON in UTF-8, or cut off") from None
