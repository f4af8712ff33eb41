"""Values given to a name that holds a cue: `DB_PASS=…`, `"apiKey": "…"`, `--password …` and `<token>…</token>`."""

import re
from collections.abc import Iterator, Sequence

from agent_memory.warrant.credentials.context import Tie, is_secret
from agent_memory.warrant.credentials.cues import Cue, Kind, cues
from agent_memory.warrant.credentials.shapes import Shape, is_placeholder, is_stock_default
from agent_memory.warrant.credentials.values import Value

_ASSIGNMENT = re.compile(
    r"""(?P<rest> [\w.-]{0,60}+ )
        (?: [\\"'`*\]]{0,3} [ \t]{0,40} (?P<sign> := | => | =(?!=) | :(?!:) ) (?:\*\*[ ])? [ \t]{0,40}
          | (?P<tag> > ) | ["'] (?: ,[ ]? | [ ]value= ) (?=["']) | (?P<space> [ ] ) )
        (?: \\? (?P<quote> ["'`] ) (?P<quoted> [^\n]{1,4000}? ) \\? (?P=quote)
          | (?P<bare> (?(tag) [^\s<]{1,4000}+ | (?: (?! [;&,] \w{1,40} = | ["'`] \W{0,3} (?:\s|$) ) \S ){1,4000}+ ) ) )""",
    re.VERBOSE,
)
_START_OF_NAME = re.compile(r"[\w.-]{0,60}$")
_ENVIRONMENT_VARIABLE = re.compile(r"[A-Z][A-Z0-9_]*")
_A_VARIABLE = re.compile(r"[A-Za-z_.-]+")
_ENDS_THE_LINE = re.compile(r"""["'`]?[ ]*(?:$|#|\\$)""")


def assigned_secrets(line: str, line_cues: Sequence[Cue]) -> Iterator[Value]:
    for cue in line_cues:
        if cue.meaning in (Kind.LOGIN, Kind.TOPIC) or not (match := _ASSIGNMENT.match(line, cue.end)):
            continue
        front = _START_OF_NAME.search(line, max(0, cue.start - 60), cue.start)
        name = line[front.start() if front else cue.start : match.end("rest")]
        value = Value.at(line, *match.span("quoted" if match["quote"] else "bare"))
        if (not match["space"] or name.startswith("--")) and _is_secret(name, cue.meaning, value, match):
            yield value


def _is_secret(name: str, kind: Kind, value: Value, match: re.Match[str]) -> bool:
    line = match.string
    text = line[value.start : value.end]
    is_in_environment = bool(_ENVIRONMENT_VARIABLE.fullmatch(name)) and match["sign"] == "="
    if is_in_environment and "_" in name and kind is Kind.KEY:
        return is_secret(value, Kind.TOKEN, Tie.STATED) and name.endswith("KEY") or is_secret(value, kind, Tie.STATED)
    if match["rest"] and not (name.isupper() and "_" in name):
        return is_secret(value, kind, Tie.LINKED) and value.shape is not Shape.LONG_NAME
    if is_in_environment and kind is Kind.PASSWORD and not value.shape and not match["rest"]:
        # A shell takes the value as it is written, so even what looks like a host's name is a password.
        is_reference = name in ("PWD", "OLDPWD") or re.search(r"^[/~.$]|://|[(\[]|^[A-Z_]+$|^(?:os|env|process|self|settings|config)\.", text)
        return len(text) > 3 and not (is_reference or is_placeholder(text) or is_stock_default(text))
    if value.shape not in Shape.WORD | Shape.NAME | Shape.LONG_NAME:
        return is_secret(value, kind, Tie.STATED) or (is_in_environment and is_secret(value, kind, Tie.ASSIGNED))
    if is_in_environment:
        return is_secret(value, kind, Tie.ASSIGNED) and bool(match["quote"] or line[match.end("sign")] != " ")
    if _A_VARIABLE.fullmatch(text) and any(each.meaning is not Kind.LOGIN for each in cues(text)):
        return False
    is_literal = match["quote"] in ("'", '"') or match["tag"] or name.startswith("--")
    is_setting = _ENDS_THE_LINE.match(line, value.end) or line[value.start - 1] == "=" and line[value.end :][:1] in ";&"
    is_compound = not name.istitle() and not (name.islower() and name.isalpha())
    if is_compound and (is_literal or name.isupper() and is_setting):
        return is_secret(value, kind, Tie.ASSIGNED) and (kind is Kind.PASSWORD or " " not in text and len(text) >= 8)
    return bool(is_literal or is_setting) and is_secret(value, kind, Tie.STATED)
