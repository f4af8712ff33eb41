"""The `NAME=value` entries of a text, so that one value can be given without the rest."""

import re
from collections.abc import Collection

from agent_memory.warrant.credentials import findings

_ENTRY = re.compile(
    r"""(?: (?P<line> ^ [ \t]{0,40} (?: export [ ] )? ) (?= [A-Za-z_][A-Za-z0-9_.-]{0,80}+ = ) | (?<![\w./:-]) )
        (?P<name> [A-Za-z_][A-Za-z0-9_.-]{0,80}+ ) ["']? [ \t]{0,8} (?: = | :(?=[ \t"']) )
        (?: [ \t]{1,8}+ (?! \# | \w{1,80} = [^=\s] ) )?
        (?P<value> "(?:[^"\\]|\\.){0,8000}+" | '[^']{0,8000}+'
                 | (?=\S) (?: (?! [;,] \w{1,80} = ) \S
                            # As in a .env file, a value that has its line to itself runs to the end of it.
                            | (?(line) [ \t]{1,8}+ (?! \# | \w{1,80} = ) (?=\S) | (?!) ) ){1,8000}+ )""",
    re.VERBOSE | re.MULTILINE,
)
_ANOTHER = re.compile(r"[\s&] [A-Z][A-Z0-9_]{1,80}+ = [^=\s]", re.VERBOSE)


def entries(text: str) -> list[tuple[str, str]]:
    """The (name, value) of each assignment in a text, with the value as it is written."""
    return [(match["name"], match["value"]) for match in _ENTRY.finditer(text)]


def variables(text: str) -> dict[str, str]:
    """The variables that can be given singly. One with two values, or that runs on into another secret, is left out."""
    values: dict[str, set[str]] = {}
    for name, value in entries(text):
        values.setdefault(name, set()).add(value)
    single = {name: found.pop() for name, found in values.items() if len(found) == 1}
    return {name: value for name, value in single.items() if not _runs_on(value)}


def _runs_on(value: str) -> bool:
    rest = "" if value[0] in "\"'" else value.partition(" ")[2]
    return bool(_ANOTHER.search(value) or (rest and any(findings(rest))))


def only(text: str, names: Collection[str]) -> str:
    return "\n".join(f"{name}={value}" for name, value in variables(text).items() if name in names)


def without(text: str, names: Collection[str]) -> str:
    return _ENTRY.sub(lambda match: "" if match["name"] in names else match[0], text)
