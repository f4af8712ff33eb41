"""Reads the items of a JSON list one at a time, since an export can be larger than the machine's RAM."""

import codecs
from collections.abc import Iterator
from typing import IO

import ijson

_MOST_DEPTH, _MOST_MIB = 100, 256
_BYTES_OF_A_VALUE = 64
"""Roughly what Python needs for a value, besides its text."""
_STEPS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
# The faster back ends give up at half a surrogate pair, which JavaScript writes when it cuts a string inside an emoji.
_PARSER = ijson.get_backend("python")


class Unreadable(Exception):
    """The file cannot be read past the items that were yielded. The message quotes nothing."""


def items_in(file: IO[bytes]) -> Iterator[object]:
    """Each item of the file's list. Values that are in no list are items too."""
    if file.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
        file.seek(0)
    builder, depth, size = ijson.ObjectBuilder(), 0, 0
    is_in_the_list = False
    try:
        for event, value in _PARSER.basic_parse(file, multiple_values=True, use_float=True):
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
    except (ijson.JSONError, ValueError):
        raise Unreadable("not valid JSON in UTF-8, or cut off") from None
