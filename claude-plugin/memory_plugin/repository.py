"""The plugin's settings that a repository gives, in its `.claude` settings files."""

from __future__ import annotations

import json
import os

from memory_plugin import Failure

PREFIX = "AGENT_MEMORY_"
_ALLOWED = ("AUDIENCE", "SCOPE", "PROJECT", "CAPTURE")
ON = ("on", "1", "true", "yes")


def folders_above(folder: str) -> list[str]:
    """The folder and all its ancestors, nearest first."""
    parent = os.path.dirname(folder)
    return [folder] if parent == folder else [folder, *folders_above(parent)]


def settings_of_the_repository(start: str) -> dict[str, str]:
    """The settings that are given here or above. The host ignores those above where it started."""
    return {name: value for each in reversed(settings_by_file(start)) for name, value in each.items()}


def settings_by_file(start: str) -> list[dict[str, str]]:
    """The settings in each file here or above, nearest first."""
    home = os.path.expanduser("~")
    folders = (each for each in folders_above(start) if each not in (home, os.path.realpath(home)))
    names = ("settings.local.json", "settings.json")
    paths = (os.path.join(folder, ".claude", name) for folder in folders for name in names)
    return [_settings_in(path) for path in paths if os.path.isfile(path)]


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
