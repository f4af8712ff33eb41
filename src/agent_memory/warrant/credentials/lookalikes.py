"""What stands where a secret could, and is none: placeholders, stock defaults, code, addresses and measures."""

import re


def _any_of(*patterns: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile("|".join(patterns), flags)


_PLACEHOLDER = _any_of(
    # <token>, {token}, [token], %TOKEN%
    r"<[a-z_ -]*(?:>.*)?|<.*>|\{.*\}|\{+[a-z_.]*|\[[a-z ._-]*\]?|%\w+%|%\(?\w*\)?s|__\w+__",
    # $TOKEN
    r"\$[{(].*|.*\$\{.*|(?-i:\$[A-Z_][A-Z0-9_]*|\$[a-z_][A-Za-z_]*|\$\d)|\$env:.*",
    # sk-xxxx, abc...
    r"[x*.…•_#?-]*|.*(?:x{4}|\*{3}|\.{3}).*",
    # your-key-here, changeme, test-secret
    r"(?:.*[ _-])?(?:your|insert|replace|example|choose|placeholder|dummy|fake|redacted)(?:[ _-].*|[a-z]*)",
    r"[a-z_-]+[_-]here|change[_-]?(?:me|it|this).*|(?:my|new|old|the)?[_-]?(?:password|pass|pwd|secret|token)",
    r"(?:.*[_-])?(?:test[_-](?:secret|token|key|password)|do[_-]not[_-]use|not[_-](?:a[_-])?real)(?:[_-].*)?",
    r"true|false|yes|no|none|null|nil|n/a|undefined|todo|tbd|required|optional|str|string",
    flags=re.IGNORECASE,
)
_STOCK_DEFAULTS = frozenset({"postgres", "root", "admin", "guest", "mysql", "redis", "test", "minioadmin"})
# `Kettle.Spring87!` and `Pa55.word` have the form of a name with dots, but no program would use them as one.
_NO_PASSWORD = r"(?![A-Z][a-z]+\d|[A-Z][a-z]+\.[A-Z][a-z]+(?:\d+!?|!)$)"
_CODE = _any_of(
    # call(, item[, List<
    r"""[!&*]?[A-Za-z_][\w.:]*!?(?:\([\w"'.,/$ =()\[\]:-]*|\[["'\w]*\]?|\[["'].*|<[\w, <>\[\]]*>?)""",
    r"""\w+\[[\w+-]{1,8}\][\w.]*|.*(?:\(\)|["'],["' ]|["']\)|=\w+\.[A-Z]).*""",
    # config.password, and the names of hosts and files
    _NO_PASSWORD + r"[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_][a-zA-Z_]*\d{0,3})+!?",
    # !vault, @decorator, --option, String?
    r"[@&*:+][a-z][A-Za-z_-]*|!+[A-Za-z_]+|--?[a-z][a-z0-9-]*|[A-Za-z]+\?",
    # A regular expression, a link, or a template
    r".*(?:a-z|A-Z|0-9\]|\]\(|<\w+>|\{\w+=|\$\(|=\$[A-Z]|@\[|&#\d+(?:;|$)).*|\$\w+\}|\$[A-Z_]+[./].*",
    # A key chord, a key in a cache, a query, or a colour
    r"(?i:ctrl|shift|alt|cmd)\+.*|\w+(?::\w+)*:[a-z]+|\?\w+=.*|.*:#[0-9A-Fa-f]{3}.*",
    # A variable's name
    r"[A-Z][A-Z0-9]*(?:_[A-Z0-9*]+)+",
)
_ADDRESS = _any_of(
    # A URL, or a path from a root
    r".*://.*|arn:.*|(?:\.{0,2}|~|\$\w+)/[\w.@~*/{}<>-]*(?:\?\w+=.*)?|[A-Za-z]:\\.*|\\\\.*",
    # A relative path, or a file
    r"[a-z0-9_.@-]+(?:/[a-z0-9_.@*-]*)+(?::[\w.-]+)?",
    _NO_PASSWORD + r"[\w./-]+\.[a-z]{1,5}\d?(?:[:#][\w-]+)?",
    # user@host
    r"[\w.+-]+@(?:[\w-]+\.)+[A-Za-z]{2,}(?::.*)?|[a-z][\w.-]*@[\d.]{7,}(?::.*)?|[a-z][a-z0-9._-]*@[a-z][a-z-]{2,}\d*",
    # host:port, IPv6, MAC
    r"[a-z0-9.-]+:\d{2,5}|(?:[0-9A-Fa-f]{0,4}:){3,}[0-9A-Fa-f]{0,4}",
)
_UNIT = r"[a-z]{1,2}|[KMGT]i?B?|%(?:-[a-z]+)?|\+|(?:min|sec|hour|day|week|month|year|bit|byte|char|digit|word)\w{0,6}"
_MEASURE = _any_of(
    # A version, an IP address, or a size of machine
    r"(?:[\w@/.-]*[@=^~>-])?v?\d+(?:\.[\dx]+)+(?:[-+][\w.]+){0,2}\+?|[\w/.-]+[@-]v\d{1,2}|[a-z]\d[a-z]?\.\w{2,8}",
    # A date, or an amount
    r"\d{4}-\d\d-\d\d(?:T[\d:.+Z-]+)?|\d\d?/\d\d?/\d{2,4}",
    rf"[~<>]?\d+(?:[.,-]\d+)?-?(?:{_UNIT})",
    # A ticket, or a status
    r"(?:[A-Z]{2,8}|CVE-\d{4})-\d{1,5}|(?:[a-z0-9/-]+|[A-Z]{1,3})#\d{1,5}|.*[a-z]-#\d.*|\d{3}(?:-[A-Za-z]+)+",
)
_TECHNICAL_TERM = re.compile(
    r"""(?<![a-z])
        (?: o?auth[012] | sha-?\d{1,3} | md5 | base(?:32|58|64) | aes-?\d{3} | rsa-?\d{4} | [hre]s(?:256|384|512)
          | (?:ed|x|curve)25519 | argon2(?:id|i|d)? | pbkdf2 | pkcs\#?\d\d? | x\.?509 | wpa[23] | fido2 | 2fa
          | x?chacha20 | poly1305 | secp\d{3}[kr]1 | bip-?39 | 1password | tls(?:v?1\.?\d) | ipv[46] | bsd-\d
          | utf-?(?:8|16)(?:mb4)? | k[38]s | i18n | a11y | e2e | ec2 | route53 | log4j | neo4j
          | (?: u?int | float | arm | amd | x86[_-] ) (?:32|64)
          | (?: python | sqlite | boto | psycopg | http | web ) [23]
          | (?: win | windows | ubuntu | rhel | varchar | react | node | java | php | chrome | firefox | ios | android
              | postgres ) \d{1,3} (?!\d) | (?: office365 | ubuntu\d\d04 ) | (?: iso | rfc ) \d+ )""",
    re.VERBOSE | re.IGNORECASE,
)
_SAMPLE = 256


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(value[:_SAMPLE]))


def is_stock_default(value: str) -> bool:
    return value.lower() in _STOCK_DEFAULTS


def is_measure(value: str) -> bool:
    """Whether a short value is a version, a date, an amount or a ticket's number."""
    return bool(_MEASURE.fullmatch(value))


def is_notation(value: str) -> bool:
    """Whether a short value is code, an address or a measure."""
    return bool(_CODE.fullmatch(value) or _ADDRESS.fullmatch(value)) or is_measure(value)


def without_technical_terms(value: str) -> str:
    """The value less terms such as `OAuth2` and `sha256`, whose digits do not make a password of it."""
    return _TECHNICAL_TERM.sub("", value)
