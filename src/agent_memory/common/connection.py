"""Finds the server's URL and the client's credential in the environment and the env file.

The Claude Code plugin cannot import this package, so it reads the same file by itself. A test holds both alike.
"""

import base64
import ipaddress
import os
import re
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from agent_memory.common.files import read_text
from agent_memory.errors import BadSetting

DEFAULT_PORT = 9926

_PRIVATE_DOMAINS = ".internal", ".local", ".localhost", ".lan", ".home.arpa", ".svc"
_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(?:"(.*?)"|'(.*?)'|(.*?))(?:[ \t]+#.*|[ \t]*)$""", re.M
)


@dataclass(frozen=True, slots=True)
class Connection:
    url: str
    authorization: str | None = field(repr=False)
    """The value of the `Authorization` header."""
    url_path: str = "Memory"

    @classmethod
    def find(cls, url: str | None = None, token: str | None = None, *, allow_http: bool = False) -> "Connection":
        """Arguments come first, then the environment, then the file. The file's token goes only to the file's URL."""
        saved = read_env_file() if not (url and token) else {}
        saved_url = url_in(saved)
        allow_http = allow_http or os.environ.get("AGENT_MEMORY_ALLOW_HTTP", "").strip().lower() in ("1", "true")
        url = checked_url(url or os.environ.get("AGENT_MEMORY_URL") or saved_url, allow_http=allow_http)
        sources = [os.environ, *([saved] if url == saved_url else [])]
        found = (each for each in (token, *map(_credential, sources)) if each is not None)
        credential = next(found, "").strip()
        url_path = next(filter(None, (each.get("AGENT_MEMORY_URL_PATH") for each in sources)), "Memory")
        return cls(url, authorization(credential) if credential else None, url_path.strip("/"))


def env_file() -> Path:
    return Path.home() / ".config" / "agent-memory" / "env"


def read_env_file() -> dict[str, str]:
    if not (path := env_file()).exists():
        return {}
    if os.name == "posix" and path.stat().st_mode & 0o077:
        raise BadSetting(f"Others can open {path}. Run: chmod 600 {path}")
    return {name: "".join(forms) for name, *forms in _ASSIGNMENT.findall(read_text(path))}


def url_in(saved: Mapping[str, str]) -> str:
    """The URL of the server that the env file's tokens are for."""
    return saved.get("AGENT_MEMORY_URL", local_url()).rstrip("/")


def local_url(port: int | None = None) -> str:
    return f"http://127.0.0.1:{port or DEFAULT_PORT}"


def write_env_file(values: Mapping[str, str | None]) -> None:
    """Sets variables in the env file, or removes those given as `None`. Every other line stays."""
    path = env_file()
    lines = read_text(path).splitlines() if path.exists() else []
    lines = [line for line in lines if not ((found := _ASSIGNMENT.match(line)) and found[1] in values)]
    lines += [f"{name}={_quoted(value)}" for name, value in values.items() if value is not None]
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as draft:
            draft.write("".join(f"{line}\n" for line in lines))
        Path(draft.name).replace(path)
    except OSError as error:
        raise BadSetting(f"{path} cannot be written: {error.strerror}.") from None


def checked_url(url: str, *, allow_http: bool = False) -> str:
    with suppress(ValueError):
        parts = urlsplit(url := url.strip().rstrip("/"))
        is_bare = parts.hostname and parts.port != 0 and not re.search(r"[@?#]|[^!-~]", url)
        host = (parts.hostname or "") if is_bare and parts.scheme == "http" else None
        if (is_bare and parts.scheme == "https") or (host and _is_loopback(host)):
            return url
        if host and _is_private(host):
            if allow_http:
                return url
            raise BadSetting(
                "The server's URL must be https, or http on loopback. If plain HTTP to this private host is intended,"
                " give the Python client allow_http=True, or set AGENT_MEMORY_ALLOW_HTTP=1."
            )
    raise BadSetting("The server's URL must be https, or http on loopback, and hold no credentials.")


def authorization(credential: str) -> str:
    """The `Authorization` header for a token, for `name:password` (plain or base64), or for a ready header value."""
    if not credential.isprintable():
        raise BadSetting("The credential holds a line break or a control character.")
    if re.fullmatch(r"(?i:basic|bearer) [!-~]+", credential):
        return credential
    if ":" in credential:
        return f"Basic {base64.b64encode(credential.encode()).decode()}"
    with suppress(ValueError):
        if b":" in base64.b64decode(credential, validate=True):
            return f"Basic {credential}"
    if not credential.isascii():
        raise BadSetting("The credential is not a token.")
    return f"Bearer {credential}"


def _quoted(value: str) -> str:
    return f'"{value}"' if "'" in value else f"'{value}'"


def _credential(source: Mapping[str, str]) -> str | None:
    """The token, or else `user:password`. An empty token still counts, so that no other credential takes its place."""
    user = source.get("AGENT_MEMORY_USER")
    return source.get("AGENT_MEMORY_TOKEN", user and f"{user}:{source.get('AGENT_MEMORY_PASS', '')}")


def _is_loopback(host: str) -> bool:
    return host == "localhost" or bool((address := _address(host)) and address.is_loopback)


def _is_private(host: str) -> bool:
    """Whether a host is an address, or has a name, that the internet does not route."""
    if address := _address(host):
        return not address.is_global
    # A name such as 134744072 or 0x8080808 is an address to the resolver.
    return host.endswith(_PRIVATE_DOMAINS) or ("." not in host and host[0].isalpha())


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(host)
    return None
