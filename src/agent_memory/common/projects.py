"""Works out the project of a command or of a folder, by the plugin's own rule."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from agent_memory.common.connection import read_env_file
from agent_memory.common.plugin import plugin_module
from agent_memory.errors import BadSetting

if TYPE_CHECKING:
    from memory_plugin import projects as rule
else:
    rule = plugin_module("projects")

_VARIABLE = "AGENT_MEMORY_PROJECT"


def current_project() -> str | None:
    """The project of this process: that of the folder which its host names, else of the checkout that it runs in."""
    if (named := os.environ.get("CLAUDE_PROJECT_DIR")) and Path(named).is_dir():
        return project_of(Path(named))
    with _as_bad_setting():
        return rule.project_of(os.curdir, _setting(), needs_checkout=True)


def project_of(folder: Path) -> str | None:
    """The project that the plugin asks for when Claude Code starts in this folder."""
    with _as_bad_setting():
        return rule.project_of(str(folder), _setting())


def project_named(name: str) -> str | None:
    with _as_bad_setting():
        return rule.project_named(name)


def is_in_a_checkout(folder: Path) -> bool:
    return rule.repository_around(str(folder.resolve())) is not None


def repository_of(folder: Path) -> str | None:
    """The name that all clones of a folder's repository share. Unlike its project, no setting overrides it."""
    repository = rule.repository_around(str(folder))
    return rule.project_of_repository(repository) if repository else None


def _setting() -> str | None:
    saved: dict[str, str] = {}
    # The plugin takes nothing from an env file that is refused, and the local store works without one.
    with suppress(BadSetting):
        saved = read_env_file()
    return os.environ.get(_VARIABLE, saved.get(_VARIABLE))


@contextmanager
def _as_bad_setting() -> Iterator[None]:
    try:
        yield
    except rule.Failure as failure:  # type: ignore[attr-defined]
        raise BadSetting(f"The project cannot be worked out: {failure}.") from None
    except OSError as error:
        raise BadSetting(f"The project cannot be worked out: {error.filename or '.'}: {error.strerror}.") from None
