"""Puts the plugin's hooks into Codex's `hooks.json`, beside the user's own."""

import json
import os
import shlex
import tempfile
from pathlib import Path
from typing import Any

from agent_memory.common.files import read_text
from agent_memory.common.plugin import marketplace, plugin_module
from agent_memory.errors import BadSetting

TRUST = "Codex skips hooks until you trust them: start `codex`, and trust the four new ones when it asks, or in /hooks."

# Codex counts the limit in tokens, and 0 lifts it. The plugin keeps to its own budgets, and a cut would break a frame.
_GIVES_CONTEXT = {"timeout": 30, "additionalContextLimit": 0}
_EVENTS = {
    "SessionStart": _GIVES_CONTEXT,
    "UserPromptSubmit": _GIVES_CONTEXT,
    "Stop": {"timeout": 3},
    "SessionEnd": {"timeout": 3},
}
# Python exits with 2 if the package has been removed, and Codex takes that status for an order to block the prompt.
_COMMAND_END = " hook codex || true"


def hooks_file() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "hooks.json"


def read_hooks() -> dict[str, Any]:
    """The file's content, with its shape checked as far as this module relies on it."""
    path = hooks_file()
    try:
        document: dict[str, Any] = json.loads((read_text(path).strip() if path.exists() else "") or "{}")
        _with_ours(document)
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise BadSetting(f"{path} is not JSON in the shape of Codex's hooks. Correct it, and connect again.") from None
    return document


def has_ours(document: dict[str, Any]) -> bool:
    return f'{_COMMAND_END}"' in json.dumps(document)


def is_current(document: dict[str, Any]) -> bool:
    return _with_ours(document) == document


def have_run() -> bool:
    """Whether Codex has run the hooks since they last changed. It skips untrusted ones without a word."""
    return _mark().exists()


def install(document: dict[str, Any]) -> None:
    if is_current(document):
        return
    path = hooks_file().resolve()
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as draft:
            print(json.dumps(_with_ours(document), indent=2, ensure_ascii=False), file=draft)
        Path(draft.name).replace(path)
    except OSError as error:
        raise BadSetting(f"{path} cannot be written: {error.strerror}.") from None
    _mark().unlink(missing_ok=True)


def _with_ours(document: dict[str, Any]) -> dict[str, Any]:
    """A copy with the hooks of this installation. No hook moves, since Codex records its trust by a hook's place."""
    changed: dict[str, Any] = json.loads(json.dumps(document))
    command = f"python3 -ES {shlex.quote(str(marketplace() / 'claude-plugin' / 'run.py'))}{_COMMAND_END}"
    for event, limits in _EVENTS.items():
        groups = changed.setdefault("hooks", {}).setdefault(event, [])
        ours = [hook for group in groups for hook in group.get("hooks", ()) if _is_ours(hook)]
        if not ours:
            groups.append({"hooks": (ours := [{}])})
        for hook in ours:
            hook.update({"type": "command", "command": command, **limits})
    return changed


def _is_ours(hook: dict[str, Any]) -> bool:
    command = hook.get("command", "")
    return "claude-plugin/run.py" in command and bool(command.endswith(_COMMAND_END))


def _mark() -> Path:
    return Path(plugin_module("files").mark_of_codex())
