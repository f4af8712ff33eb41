"""The plugin's settings: from the environment, else the env file. A repository can set a few of them."""

from __future__ import annotations

import base64
import json
import os
import re
from urllib.parse import urlsplit

from memory_plugin import CLAUDE_CODE, CODEX, Failure
from memory_plugin.projects import project_of
from memory_plugin.repository import ON, ours, settings_by_file, settings_of_the_repository

_DEFAULT_URL = "http://127.0.0.1:9926"
_ASSIGNMENT = r"""(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(?:"(.*?)"|'(.*?)'|(.*?))(?:[ \t]+#.*|[ \t]*)$"""


class Settings:
    def __init__(self) -> None:
        saved, given = ours(_env_file()), ours(dict(os.environ))
        saved_url = saved.get("URL", _DEFAULT_URL).rstrip("/")
        self.url = _checked(given.get("URL") or saved_url)
        folder = os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd()
        self._values = {**saved, **given, **settings_of_the_repository(folder)}
        self.project = project_of(folder, self._values.get("PROJECT"))
        self.saved = saved if self.url == saved_url else {}
        """The env file's values, or none if the URL names another server, which must not get the file's tokens."""
        self.url_path = (given.get("URL_PATH") or self.saved.get("URL_PATH") or "Memory").strip("/")
        credential = next((each for each in map(_credential, (given, self.saved)) if each is not None), "").strip()
        if not credential:
            raise Failure(
                "there is no token for this server. Run `agent-memory connect claude-code` or `connect codex`"
            )
        self.authorization = authorization(credential)
        self._folder, self._given = folder, given
        self._has_saved_credential = credential == (_credential(self.saved) or "").strip()

    def captures(self, host: str, folder: str) -> bool:
        """Whether to keep what is said in `host`, as it works in `folder`.

        A repository can set the environment. So only the env file turns capture on, and only for its own credential,
        while the environment and each settings file can turn it off.
        """
        if not (self._has_saved_credential and host in hosts_in(self.saved.get("CAPTURE", ""))):
            return False
        others = [self._given, *(each for start in {self._folder, folder} for each in settings_by_file(start))]
        values = (each["CAPTURE"].strip().lower() for each in others if "CAPTURE" in each)
        return all(value in ON or host in hosts_in(value) for value in values)

    @property
    def capture_user(self) -> str:
        return self.saved.get("CAPTURE_USER", "")

    @property
    def account(self) -> list[str]:
        """The server and the user that capture was turned on for. What was said under one account goes to no other."""
        return [self.url, self.capture_user]

    @property
    def narrowing(self) -> dict[str, str]:
        """The headers that carry the project, audience and scope. An audience that is set but empty is the public."""
        headers = {"Memory-Project": self.project} if self.project else {}
        for name, header in (("AUDIENCE", "Memory-Audience"), ("SCOPE", "Memory-Scope")):
            if name in self._values:
                labels = self._values[name].strip()
                listed = [] if labels.lower() == "none" else labels.replace(",", " ").split()
                headers[header] = labels if labels.startswith("[") else json.dumps(listed)
        return headers

    def number(self, name: str, default: int, most: int) -> int:
        value = self._values.get(name, "").strip()
        return min(int(value), most) if value.isdecimal() else default

    def says(self, name: str, *words: str) -> bool:
        return self._values.get(name, "").strip().lower() in words

    def is_off(self, name: str) -> bool:
        return self.says(name, "off", "0", "false", "no")


def hosts_in(setting: str) -> list[str]:
    return [host for host in (CLAUDE_CODE, CODEX) if host in setting.lower().replace(",", " ").split()]


def authorization(credential: str) -> str:
    if not credential.isprintable():
        raise Failure("the credential holds a line break or a control character")
    scheme, _, rest = credential.partition(" ")
    if scheme.lower() in ("basic", "bearer") and rest.isascii() and " " not in rest:
        return credential
    if ":" in credential:
        return f"Basic {base64.b64encode(credential.encode()).decode()}"
    try:
        is_basic = b":" in base64.b64decode(credential, validate=True)
    except ValueError:
        is_basic = False
    return f"{'Basic' if is_basic else 'Bearer'} {credential}"


def _credential(source: dict[str, str]) -> str | None:
    user = source.get("USER")
    return source.get("TOKEN", user and f"{user}:{source.get('PASS', '')}")


def _env_file() -> dict[str, str]:
    path = os.path.expanduser("~/.config/agent-memory/env")
    try:
        if os.stat(path).st_mode & 0o077:
            raise Failure(f"others can open {path}. Run `chmod 600 {path}`")
        with open(path, encoding="utf-8-sig") as file:
            return {name: "".join(forms) for name, *forms in re.findall(_ASSIGNMENT, file.read())}
    except FileNotFoundError:
        return {}
    except (OSError, UnicodeError):
        raise Failure(f"{path} cannot be read as UTF-8 text") from None


def _checked(url: str) -> str:
    url = url.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        host = parts.hostname or ""
        is_loopback = host in ("localhost", "::1") or (host.startswith("127.") and host.replace(".", "").isdecimal())
        is_bare = host and parts.port != 0 and all("!" <= each <= "~" and each not in "@?#" for each in url)
        if is_bare and (parts.scheme == "https" or (parts.scheme == "http" and is_loopback)):
            return url
    except ValueError:
        pass
    raise Failure("its URL must be https, or http on loopback, and hold no credentials")
