"""Works out the project of a session from the folder in which it began, which may be gone by now."""

import os
import re
from pathlib import Path, PureWindowsPath

from agent_memory.common.projects import is_in_a_checkout, project_of
from agent_memory.errors import BadSetting
from agent_memory.transfer.claude.folders import Placement
from agent_memory.transfer.conversations.plugin import repository
from agent_memory.transfer.output import digest

_IN_A_WORKTREE = re.compile(r"[/\\]\.claude[/\\]worktrees[/\\].*")


def placement_of(cwd: str, remote: str | None) -> Placement:
    """The project that the plugin asks for in `cwd`. A folder that is gone still gets a project, by a guess."""
    is_a_path_here = _is_a_path_here(cwd)
    if is_a_path_here and os.path.isdir(cwd):  # noqa: PTH112
        return Placement(project_of(Path(cwd)))
    folder = _IN_A_WORKTREE.sub("", cwd)
    goes_by_path = is_a_path_here and (not remote or is_in_a_checkout(Path(folder)))
    guess = project_of(Path(folder)) if goes_by_path else remote
    name = "".join(filter(str.isprintable, PureWindowsPath(folder).name))[:100].strip() or "unknown"
    return Placement(guess or f"{name}-{digest(folder)[:8]}", "folder_gone")


def is_turned_off(cwd: str) -> bool:
    """Whether a settings file in or above `cwd` restricts capture. An import must not sweep in what it keeps out."""
    try:
        files = repository.settings_by_file(os.path.realpath(cwd)) if _is_a_path_here(cwd) else []
    except (OSError, repository.Failure):  # type: ignore[attr-defined]
        raise BadSetting(f"A settings file in or above {cwd} cannot be read, and may turn capture off.") from None
    return any(each.get("CAPTURE", "on").strip().lower() not in repository.ON for each in files)


def _is_a_path_here(cwd: str) -> bool:
    return cwd.isprintable() and Path(cwd).is_absolute()
