"""The built-in class `credentials`: secret values, as opposed to placeholders, stock defaults and talk about them.

Every pattern has bounded repeats or runs on bounded windows, so the time is linear in the text.
"""

import re
from collections.abc import Iterator
from functools import cache

_ENV_FILE = re.compile(r"(?:^|[/\\])[^/\\]{0,255}\.env(?:\.(?!example|sample|template|dist)[\w.-]+)?(?:$|[?#:])", re.I)

_VALUE = r"""(?P<value> "[^"\n]{1,200}" | '[^'\n]{1,200}' | `[^`\n]{1,200}` | \S{1,200} )"""
# The value is in a lookahead, so that one assignment cannot swallow the next.
_ASSIGNMENT = re.compile(
    rf"""(?<![A-Za-z0-9_]) (?P<name> [A-Za-z_][A-Za-z0-9_.-]{{0,80}}+ (?: [ ] (?i:key) )?
                                    | 密码 | 密碼 | パスワード | [Пп]ароль )
         [\\"'`*\]]{{0,3}} [ \t]{{0,40}} (?P<sign> := | => | =(?!=) | :(?!:) ) (?:\*\*[ ])? [ \t]{{0,40}}
         (?= {_VALUE} (?P<more> [ \t]{{1,8}} [A-Za-z0-9] )? )""",
    re.VERBOSE,
)
_STATEMENT = re.compile(
    rf"""(?<![a-z]) (?: pass(?:word|phrase|code) | (?:api|access|secret)[ ]key | token )
         (?: (?: [ ] (?:for|of|to|on) (?: [ ] \S{{1,40}} ){{1,5}}? )?
             [ ] (?: is | was | (?:is[ ])? (?:set|changed|reset) [ ] to ) (?:[ ]now)? :?
           | (?<=password) (?: [ ]for (?: [ ] [^\s:]{{1,40}} ){{1,5}}? : )? )
         [ ] (?= {_VALUE} )""",
    re.VERBOSE | re.IGNORECASE,
)
_URL = re.compile(r"://(?P<user>[^\s:/@]{0,200}):(?P<value>[^\s/]{1,200})@(?P<host>[\w.\[\]-]{0,255})")
_TAG_OR_ARGUMENT = re.compile(
    r"""(?: <(?i:password|passphrase|secret|token|api_?key)>
          | \bcurl\b [^\n]{0,200}? [ ] (?:-u|--user) [ ]? ["']? [^\s:]{1,80} :
          | \bmysql(?:dump)?\b [^\n]{0,200}? [ ] -p | \bsshpass [ ] -p [ ]? ) (?P<value> [^\s<]{1,200} )""",
    re.VERBOSE,
)
_HEADER = re.compile(r"(?:Bearer|[Aa]uthorization\W{1,4}(?:Basic|Token)) (?P<value>[\w.~+/=-]{12,200})", re.ASCII)

_NAME_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\x00-\x7f]+")
_SECRET_NAME = re.compile(
    r"""(?: pass(?:word|wd|phrase|code)
          | \b (?: db | ftp | smtp | sql | ssh | admin | root | user | app )? pass | \b pw | pwd
          | secret | token | \b credentials?
          | (?: api | access | auth | account | client | db | encryption | license | master | priv | private | secret
              | service | signing | ssh ) [ ]? key
          | 密码 | 密碼 | パスワード | пароль ) \b""",
    re.VERBOSE,
)
_ABOUT_A_SECRET = re.compile(
    r"""\b (?: url | uri | endpoint | file | path | dir | name | id | type | header | field | env | var | policy
             | length | size | count | limit | budget | usage | rate | ttl | timeout | expiry | lifetime | rotation
             | reset | days | hours | minutes | seconds | enabled | required | manager | store ) $
      | \b (?: public | publishable | foreign | partition | sort | cache | max | min | eos | pad )
        [ ] (?: key | token ) $
      | ^ primary [ ] key $""",
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(
    r"""(?: <[a-z_ -]* (?: >.* )? | <.*> | \$[{(].* | (?-i: \$[A-Z_][A-Z0-9_]* ) | \$[a-z_]+
          | \{.*\} | \{+ [a-z_.]* | %\w+% | %s | \[[a-z ._-]*\]?
          | [x*.…•_-]* | .* (?: x{4} | \*{3} | \.{3} ) | (?: your | insert | replace | example ) [ _-] [a-z _-]*
          | [a-z_-]+ [_-] here | [a-z_][\w.]* (?: \( [\w"'.,]* \)? | \[ ["'] .* )
          | (?: process\.env | os\.environ | env | self | settings | config | secrets ) \. [\w.]+
          | true | false | yes | no | none | null | nil | undefined | todo | tbd | redacted | placeholder | required
          | optional | str | string | password | pass | secret | token | example | change[_-]?(?:me|it) )""",
    re.VERBOSE | re.IGNORECASE,
)
_STOCK_DEFAULTS = {"postgres", "root", "admin", "guest", "mysql", "redis", "test", "minioadmin"}
_NOT_A_WORD = re.compile(r"[A-Za-z].*[\d!#$%&*+@^]|[\d!#$%&*+@^].*[A-Za-z]|^\d{5,}$|^[a-z]+(?:-[a-z]+){3,}$")

# Token formats that detect-secrets lacks, or matches too loosely to use without its own post-processing.
_MORE_FORMATS = r"""(?<![A-Za-z0-9]) (?:
      sk-(?:ant|proj|svcacct|or)-[\w-]{20,} | sk-[A-Za-z0-9]{32,}
    | github_pat_\w{22,} | AIza[\w-]{35} | amt_[0-9a-f]{64}
    | (?:hf|npm|whsec|gsk)_[A-Za-z0-9]{30,} | eyJ[\w-]{8,}\.eyJ[\w.-]{8,} )"""
_LONG_WORD = re.compile(r"[!-~]{20,}")
_WINDOW, _STRIDE = 512, 256


RULES = (
    *("env-file", "secret-variable", "stated-secret", "url-password"),
    *("authorization-header", "private-key", "provider-token"),
)


def findings(text: str, source: str | None) -> Iterator[tuple[str, str]]:
    """The name of each rule that matches, with the secret value if there is one."""
    if source and _ENV_FILE.search(source):
        yield "env-file", ""
    for rule, pattern, is_secret in (
        ("secret-variable", _ASSIGNMENT, _assigns_a_secret),
        ("stated-secret", _STATEMENT, lambda match: _is_real(match["value"]) and _is_no_prose(match["value"])),
        ("stated-secret", _TAG_OR_ARGUMENT, lambda match: _is_real(match["value"])),
        ("url-password", _URL, _has_a_password),
        ("authorization-header", _HEADER, _carries_a_token),
    ):
        yield from ((rule, match["value"]) for match in filter(is_secret, pattern.finditer(text)))
    if re.search(r"BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY|PuTTY-User-Key-File", text):
        yield from (("private-key", line) for line in ["", *re.findall(r"[A-Za-z0-9+/]{40,}", text)])
    yield from (("provider-token", token) for token in _provider_tokens(text))


def _carries_a_token(header: re.Match[str]) -> bool:
    return _is_real(header["value"]) and bool(re.search(r"\d|[a-z][A-Z]", header["value"]))


def _bare(value: str) -> str:
    return value.rstrip(".,;").strip("\\\"'`").strip()


def _is_real(value: str) -> bool:
    bare = _bare(value)
    return not _PLACEHOLDER.fullmatch(bare) and bare.lower() not in _STOCK_DEFAULTS


def _is_no_prose(value: str) -> bool:
    return value[0] in "\"'`" or bool(_NOT_A_WORD.search(value.rstrip(".,;:!?)*")))


def _assigns_a_secret(match: re.Match[str]) -> bool:
    name = " ".join(_NAME_PARTS.findall(match["name"])).lower()
    named_secret = _SECRET_NAME.search(name) or re.fullmatch(r"[A-Z0-9_]+_KEY", match["name"])
    if not named_secret or _ABOUT_A_SECRET.search(name) or not _is_real(match["value"]):
        return False
    if name == "pwd" and match["value"][0] in "/~":
        return False
    # A plain word, a colon and more words are a sentence: "Password: ask the help desk."
    sentence = match["sign"] == ":" and match["more"] and re.fullmatch(r"(?i:\w+ key)|[A-Z]?[a-z]+", match["name"])
    return not sentence or _is_no_prose(match["value"])


def _has_a_password(url: re.Match[str]) -> bool:
    if _PLACEHOLDER.fullmatch(url["value"]):
        return False
    is_local = "." not in url["host"] or url["host"] in ("127.0.0.1", "0.0.0.0", "host.docker.internal")
    return not (is_local and url["value"].lower() in _STOCK_DEFAULTS)


def _provider_tokens(text: str) -> Iterator[str]:
    # Search in short windows, since some of detect-secrets' patterns take quadratic time.
    windows = (word[at : at + _WINDOW] for word in _LONG_WORD.findall(text) for at in range(0, len(word), _STRIDE))
    matches = (match for window in windows for shape in _provider_formats() for match in shape.finditer(window))
    return (match[0] for match in matches if "xxxxxxxx" not in match[0].lower())


@cache
def _provider_formats() -> list[re.Pattern[str]]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    # These detectors repeat the rules above, or find things that are not secret.
    left_out = {"Basic Auth Credentials", "JSON Web Token", "Private Key", "Public IP (ipv4)"}
    detectors: dict[str, type] = get_mapping_from_secret_type_to_class()
    shapes = [
        shape for kind, rules in detectors.items() if kind not in left_out for shape in getattr(rules, "denylist", ())
    ]
    return [*shapes, re.compile(_MORE_FORMATS, re.VERBOSE | re.ASCII)]
