"""The plugin's settings that a repository gives, in its `.claude` settings files."""

from __future__ import annotations

import json
import os

from memory_plugin import Failure

PREFIX = "AGENT_MEMORY_"
_ALLOWED = ("AUDIENCE", "SCOPE", "PROJECT")


def folders_above(folder: str) -> list[str]:
    """The folder and all its ancestors, nearest first."""
    parent = os.path.dirname(folder)
    return [folder] if parent == folder else [folder, *folders_above(parent)]


def settings_of_the_repository(start: str) -> dict[str, str]:
    """The audience, scope and project that are set here or above. The host ignores those above where it started."""
    found: dict[str, str] = {}
    home = os.path.expanduser("~")
    for folder in (each for each in folders_above(start) if each not in (home, os.path.realpath(home))):
        for path in (os.path.join(folder, ".claude", name) for name in ("settings.local.json", "settings.json")):
            if os.path.isfile(path):
                found = {**_settings_in(path), **found}
    return found


def _settings_in(path: str) -> dict[str, str]:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        text = file.read()
    try:
        variables = ours(json.loads(text).get("env", {})) if PREFIX in text else {}
    except (ValueError, AttributeError):
        raise Failure(f"{path} is not valid JSON, and may set an audience or a project") from None
    return {name: str(variables[name]) for name in _ALLOWED if name in variables}


def ours(variables: dict[str, str]) -> dict[str, str]:
    """The plugin's variables, by their names without the prefix."""
    return {name.removeprefix(PREFIX): value for name, value in variables.items() if name.startswith(PREFIX)}
