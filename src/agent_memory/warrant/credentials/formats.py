"""Secrets that their form gives away: private keys, providers' tokens, and passwords in URLs and headers."""

import re
from collections.abc import Iterator
from functools import cache

from agent_memory.warrant.credentials.lookalikes import is_placeholder, is_stock_default
from agent_memory.warrant.credentials.shapes import Shape, is_random, is_unmistakable_password, shape_of
from agent_memory.warrant.finding import Finding

_URL = re.compile(r"://[^\s:/@]{0,200}:(?P<value>[^\s/]{1,200})@(?P<host>[\w.\[\]-]{0,255})")
_TOKEN_AS_USER = re.compile(r"://(?P<value>[\w-]{20,200})(?::|:x-oauth-basic)?@")
_LOCAL_HOSTS = ("127.0.0.1", "0.0.0.0", "host.docker.internal")
_HEADER = re.compile(r"(?:Bearer|[Aa]uthorization\W{1,4}(?:Basic|Token|bearer)) (?P<value>[\w.~+/=-]{12,})", re.ASCII)

_KEY_HEADER = re.compile(r"BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?[ -]{0,6}|Private-Lines: \d+")
_KEY_FOOTER = re.compile(r"END [A-Z0-9 ]{0,30}PRIVATE KEY|Private-MAC: \w+")
# Between a key's lines: line breaks, plain or escaped, quotation marks, and fields such as `Proc-Type: 4,ENCRYPTED`.
_KEY_GAP = r"""(?: [\s>"'`,+#-] | \\[nr] | (?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,200}+ ){0,200}+"""
_KEY_LINE = re.compile(rf"{_KEY_GAP} (?P<line> [A-Za-z0-9+/=]++ )", re.VERBOSE)
_SHORTEST_KEY_LINE = 16

# Token formats that detect-secrets lacks, or matches too loosely to use without its own post-processing.
_MORE_FORMATS = r"""(?<![A-Za-z0-9]) (?:
      sk-(?:ant|proj|svcacct|or)-[\w-]{20,} | sk-[A-Za-z0-9]{32,}
    | github_pat_\w{22,} | AIza[\w-]{35} | amt_[0-9a-f]{64}
    | (?:hf|npm|whsec|gsk)_[A-Za-z0-9]{30,} | eyJ[\w-]{8,}\.eyJ[\w.-]{8,}
    | (?:sk|key|api|pat|tok|token|secret|live|shpat|shpss|dop_v1|xkeysib) [_-] (?:[a-z]{2,8}[_-])? [0-9a-f]{32,}
    | dapi[0-9a-f]{32} | AGE-SECRET-KEY-1[0-9A-Z]{50,} )"""
_LONG_WORD = re.compile(r"[!-~]{20,}")
_WINDOW, _STRIDE = 512, 256

_WORD_WITH_A_DIGIT = re.compile(r"(?<![!-~])(?=[!-/:-~]*+\d)[!-~]{8,}")
_DELIMITER = re.compile(r"""[^"'`()\[\]{}<>,;|\\]+""")
_ASSIGNED_NAME = re.compile(r"(?:[\w.-]{1,80}[=:](?=[^=]))*+")
# Most ids are a prefix and 32 hexadecimal digits too, so a key must be longer or have a telling prefix.
_PREFIXED_HEX = re.compile(
    r"[a-z]{2,10}_(?:live|prod|key|secret|api|sk|pat)_[0-9a-f]{24,}|[a-z]{2,5}_[0-9a-f]{40,}"
    r"|[a-z]{1,8}(?:key|token|tok|pat)[_-][0-9a-f]{24,}"
)
_ULID = re.compile(r"(?:[a-z]{1,12}[_-])?0[0-9A-HJKMNP-TV-Z]{25}", re.IGNORECASE)
_SHORTEST_KEY = 24
_HOOK = re.compile(r"://[^ ]{0,200}?hook")
_IS_PUBLIC = re.compile(
    r"""(?: (?<![a-z]) (?: id | ids | [ugs]u?id | ulid | cid | nonce | sha\d* | md5 | h1 | hash | digest | checksum
                         | integrity | fingerprint | etag | cursor | commit | revision | public | pubkey | publishable
                         | site[ _]?key | address | base64 | ssh-\w+ | nistp\d+ | dkim\d? | verification | folder
                         | sheet | doc | document | recipient )
          | (?-i: Id | ID ) ) (?![a-z]) (?: \W+ \w+ ){0,3} \W* $""",
    re.VERBOSE | re.IGNORECASE,
)
_PUBLIC_PREFIX = re.compile(
    r"""(?: pk | phc | price | prod | cus | sub | acct | evt | pi | ch | cs | req | msg | toolu | call | run | thread
          | asst | resp | chatcmpl | org | proj | user | file | dpl | prj | team | cm | mem | sha\d+
          | [A-Z]{1,6}(?=_[a-z][A-Z]{3}) ) [_-]
      | age1 | bc1 | Qm | bafy | AAAA[BCE]""",
    re.VERBOSE,
)
_PUBLIC_BLOCK = re.compile(r"BEGIN [A-Z ]{0,20}(?:CERTIFICATE|PUBLIC KEY|SIGNATURE)[A-Z ]{0,10}-{0,5}")


def url_passwords(text: str) -> Iterator[Finding]:
    for url in _URL.finditer(text):
        is_local = "." not in url["host"] or url["host"] in _LOCAL_HOSTS
        if not is_placeholder(url["value"]) and not (is_local and is_stock_default(url["value"])):
            yield Finding("url-password", *url.span("value"))
    for url in _TOKEN_AS_USER.finditer(text):
        if shape_of(url["value"]) & (Shape.HEX | Shape.RANDOM):
            yield Finding("url-password", *url.span("value"))


def authorization_headers(text: str) -> Iterator[Finding]:
    for header in _HEADER.finditer(text):
        if not is_placeholder(header["value"]) and re.search(r"\d|[a-z][A-Z]", header["value"]):
            yield Finding("authorization-header", *header.span("value"))


def private_keys(text: str) -> Iterator[Finding]:
    """Each line of a private key's body. A header with no key after it is no secret."""
    return (Finding("private-key", *line) for line in _bodies(_KEY_HEADER, text))


def _bodies(opening: re.Pattern[str], text: str) -> Iterator[tuple[int, int]]:
    at = 0
    while header := opening.search(text, at):
        at = header.end()
        while (line := _KEY_LINE.match(text, at)) and not _KEY_FOOTER.match(text, line.start("line")):
            is_last = at > header.end() and text[line.end() : line.end() + 80].lstrip("\\nr\n >").startswith("-----")
            if (len(line["line"]) < _SHORTEST_KEY_LINE and not is_last) or re.fullmatch(r"[Xx]+", line["line"]):
                break
            yield line.span("line")
            at = line.end()


def provider_tokens(text: str) -> Iterator[Finding]:
    """Tokens in a form that a known provider uses."""
    for word in _LONG_WORD.finditer(text):
        if not re.search(r"\d|[A-Z]{3}", word[0]) and not is_random(word[0]):
            continue
        # Search in short windows, since some of detect-secrets' patterns take quadratic time.
        for start in range(word.start(), word.end(), _STRIDE):
            window = text[start : min(start + _WINDOW, word.end())]
            for match in (match for shape in _provider_formats() for match in shape.finditer(window)):
                if match.start() < _STRIDE and not re.search(r"(?i)x{8}|example|your", match[0]):
                    end = word.end() if match.end() == _WINDOW else start + match.end()
                    yield Finding("provider-token", start + match.start(), end)


@cache
def _provider_formats() -> list[re.Pattern[str]]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    # These detectors repeat other rules, or find things that are not secret.
    left_out = {"Basic Auth Credentials", "JSON Web Token", "Private Key", "Public IP (ipv4)"}
    detectors: dict[str, type] = get_mapping_from_secret_type_to_class()
    shapes = [
        shape for kind, rules in detectors.items() if kind not in left_out for shape in getattr(rules, "denylist", ())
    ]
    return [*shapes, re.compile(_MORE_FORMATS, re.VERBOSE | re.ASCII)]


def random_values(text: str) -> Iterator[Finding]:
    """Generated keys and passwords of no known form, unless they are said to be something public, such as an id."""
    public_lines = {start for start, _ in _bodies(_PUBLIC_BLOCK, text)}
    for word in _WORD_WITH_A_DIGIT.finditer(text):
        if word.start() in public_lines or ";base64," in word[0]:
            continue
        for piece in _DELIMITER.finditer(text, *word.span()):
            start, end = piece.span()
            if "://" in piece[0]:
                # A URL's random part is an id, except that whoever knows a webhook's URL can post to it.
                start = text.rfind("/", start, end - 1) + 1 if _HOOK.search(piece[0][:_STRIDE]) else end
            elif name := _ASSIGNED_NAME.match(text, start, end):
                start = name.end()
            value = text[start:end].rstrip(".:*")
            start += len(value) - len(value := value.lstrip("*"))
            if _is_generated(value) and not _IS_PUBLIC.search(text[max(0, start - 48) : start].rpartition("\n")[2]):
                yield Finding("random-value", start, start + len(value))


def _is_generated(value: str) -> bool:
    if len(value) >= _SHORTEST_KEY and (is_random(value) or _PREFIXED_HEX.fullmatch(value)):
        is_a_file = re.search(r"\.[a-z]{2,4}$|\.[a-z]{2,4}/|^[~.]*/[a-z]+/", value[-_STRIDE:])
        return not (_PUBLIC_PREFIX.match(value) or _ULID.fullmatch(value) or is_a_file or is_placeholder(value))
    return is_unmistakable_password(value)
