"""Values given to a name that holds a cue: `DB_PASS=…`, `"apiKey": "…"`, `--password …` and `<token>…</token>`."""

import re
from collections.abc import Iterator, Sequence

from agent_memory.warrant.credentials.cues import CHOSEN_BY_A_PERSON, Cue, Kind, cues
from agent_memory.warrant.credentials.lookalikes import is_placeholder, is_stock_default
from agent_memory.warrant.credentials.shapes import WORDS, Shape
from agent_memory.warrant.credentials.ties import Tie, is_secret
from agent_memory.warrant.credentials.values import Value

_ASSIGNMENT = re.compile(
    r"""(?P<rest> [\w.-]{0,60}+ )
        (?: [\\"'`*\]]{0,3} (?: :? [ ] &? (?i: str | string ) (?= [ ]= ) )?
            [ \t]{0,40} (?P<sign> := | => | =(?!=) | :(?!:) ) (?:\*\*[ ])? [ \t]{0,40}
            (?: (?: String::from | SecretStr | \[\]byte | Some ) \( (?=["']) | [br] (?=["']) )?
          | (?P<tag> > ) | ["'] (?: ,[ ]? | [ ]value= ) (?=["']) | (?P<space> [ ] ) )
        (?: \\? (?P<quote> ["'`] ) (?P<quoted> [^\n]{1,4000}? ) \\? (?P=quote)
          | (?P<bare> (?(tag) [^\s<]{1,4000}+
                    | (?: (?! [;&,] \w{1,40} = | "> | ["'`] \W{0,3} (?:\s|$) ) \S ){1,4000}+ ) ) )""",
    re.VERBOSE,
)
_PART_OF_A_NAME = re.compile(r"[\w.-]*")
_ENVIRONMENT_VARIABLE = re.compile(r"[A-Z][A-Z0-9_]*")
_A_VARIABLE = re.compile(r"[A-Za-z_.-]+")
_ENDS_A_SETTING = re.compile(r"""["'`]?(?:[ ]*(?:$|#|\\$)|[;&]\S| \w+=)""")
_WORDS_OF_A_VALUE = re.compile(r"[^\W\d_]+(?: [^\W\d_]+){2,12}")
_USER_AND_PASSWORD = re.compile(r"\w+[/:]([^/]+)")
_REFERENCE = re.compile(r"^[/~.$]|://|[(\[]|^[A-Z_]+$|^(?:os|env|process|self|settings|config|var|auth|errors?)\.")


def assigned_secrets(line: str, line_cues: Sequence[Cue]) -> Iterator[Value]:
    for cue in line_cues:
        kind = Kind.KEY if line[cue.start : cue.end].lower() == "auth" else cue.meaning
        if kind in (Kind.LOGIN, Kind.TOPIC) or not (match := _ASSIGNMENT.match(line, cue.end)):
            continue
        front = _PART_OF_A_NAME.match(line[max(0, cue.start - 60) : cue.start][::-1])
        name = line[cue.start - (front.end() if front else 0) : match.end("rest")]
        is_defined = match["quote"] == '"' and "_" in name and name.isupper()  # As in `#define WIFI_PASS "…"`.
        if match["space"] and not (name.startswith("-") or is_defined):
            continue
        value = Value.at(line, *match.span("quoted" if match["quote"] else "bare"))
        is_in_environment = _ENVIRONMENT_VARIABLE.fullmatch(name) and match["sign"] == "="
        if (
            is_in_environment
            and line.startswith(f"{name}=")
            and (words := _WORDS_OF_A_VALUE.fullmatch(line, value.start))
        ):
            value = value._replace(end=words.end())
        if (_is_exported_secret if is_in_environment else _is_configured_secret)(name, kind, value, match):
            yield value


def _is_literal(text: str) -> bool:
    return len(text) > 3 and not (_REFERENCE.search(text) or is_placeholder(text) or is_stock_default(text))


def _is_exported_secret(name: str, kind: Kind, value: Value, match: re.Match[str]) -> bool:
    """Whether `NAME=value` gives a secret. A shell takes the value as it is written, so a plain word is no variable."""
    text = value.text(match.string)
    if name.endswith("_AUTH") and (pair := _USER_AND_PASSWORD.fullmatch(text)):
        return is_secret(Value.at(text, *pair.span(1)), Kind.PASSWORD, Tie.LINKED)
    if kind is Kind.KEY:
        return is_secret(value, Kind.TOKEN if name.endswith("_KEY") else kind, Tie.STATED)
    if name.endswith(("_PASS", "_PASSCODE")):
        kind = Kind.PASSWORD
    if not value.shape and kind in CHOSEN_BY_A_PERSON and not match["rest"] and name not in ("PWD", "OLDPWD"):
        return _is_literal(text)
    is_a_constant_in_code = not match["quote"] and match.string[match.end("sign")] == " "
    return is_secret(value, kind, Tie.ASSIGNED) and not (value.shape in WORDS and is_a_constant_in_code)


def _is_configured_secret(name: str, kind: Kind, value: Value, match: re.Match[str]) -> bool:
    """Whether a setting, an option or a line of code gives a secret. There a plain word is often another's name."""
    line = match.string
    text = value.text(line)
    if match["rest"] and not (name.isupper() and "_" in name):
        return is_secret(value, kind, Tie.LINKED) and value.shape is not Shape.LONG_NAME
    is_quoted = match["quote"] in ("'", '"')
    if not value.shape and kind in CHOSEN_BY_A_PERSON:
        # A quoted string, or a value in a file of properties, is a password even if it looks like code.
        is_a_property = "." in name and line == f"{name}={text}"
        return (is_quoted or is_a_property) and not text.isalpha() and " " not in text and _is_literal(text)
    if value.shape not in WORDS | Shape.SENTENCE:
        return is_secret(value, kind, Tie.STATED)
    if _A_VARIABLE.fullmatch(text) and any(each.meaning is not Kind.LOGIN for each in cues(text)):
        return False
    is_literal = is_quoted or bool(match["tag"]) or name.startswith("-")
    is_in_a_connection_string = line.endswith(f";{name}=", 0, value.start)
    is_setting = is_in_a_connection_string or bool(_ENDS_A_SETTING.match(line, value.end))
    is_compound = not name.istitle() and not (name.islower() and name.isalpha())
    if is_compound and (is_literal or (name.isupper() and is_setting)):
        could_be_a_key = " " not in text and len(text) >= 8
        return is_secret(value, kind, Tie.ASSIGNED) and (kind in CHOSEN_BY_A_PERSON or could_be_a_key)
    return (is_literal or is_setting) and is_secret(value, kind, Tie.STATED)
