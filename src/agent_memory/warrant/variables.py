"""The `NAME=value` entries of a text, so that one value can be given without the rest."""

import re
from collections.abc import Collection

_ENTRY = re.compile(
    r"""(?<![\w./:-]) (?P<name> [A-Za-z_][A-Za-z0-9_.-]{0,80}+ ) ["']? [ \t]{0,8} (?: = | :(?=[ \t"']) ) [ \t]{0,8}
        (?P<value> "(?:[^"\\]|\\.){0,8000}+" | '[^']{0,8000}+' | (?: (?! [;,] \w{1,80} = ) \S ){1,8000}+ )""",
    re.VERBOSE,
)


def entries(text: str) -> list[tuple[str, str]]:
    """Names, and values as they are written."""
    return [(match["name"], match["value"]) for match in _ENTRY.finditer(text)]


def variables(text: str) -> dict[str, str]:
    """Without a name that is given two values, since it is not clear which one it means."""
    values: dict[str, set[str]] = {}
    for name, value in entries(text):
        values.setdefault(name, set()).add(value)
    return {name: found.pop() for name, found in values.items() if len(found) == 1}


def only(text: str, names: Collection[str]) -> str:
    return "\n".join(f"{name}={value}" for name, value in variables(text).items() if name in names)


def without(text: str, names: Collection[str]) -> str:
    return _ENTRY.sub(lambda match: "" if match["name"] in names else match[0], text)
