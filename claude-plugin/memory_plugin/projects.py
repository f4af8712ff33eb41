"""Works out the project of a folder. The `agent-memory` command loads this same module, so the two always agree."""

from __future__ import annotations

import os
import re
from urllib.parse import unquote

from memory_plugin import Failure, git
from memory_plugin.repository import folders_above, settings_of_the_repository

_MOST_CHARS = 200
_SCHEME = re.compile(r"(?:[\w+.-]+::)?[\w+.-]+://")
_HOST = r"(?P<host>[\w.-]+|\[[\da-f:]+\])"
_URL_AFTER_LOGIN = re.compile(rf"{_HOST}(?::\d*)?/(?P<path>[^?#]+)")
_SCP_AFTER_LOGIN = re.compile(rf"{_HOST}:(?P<path>[^\s?#:]+)$")
# Services offer the same repositories under these, as with ssh.github.com for port 443.
_ENTRANCE = re.compile(r"^(?:www|ssh|altssh)\.(?=.*\.)")
_NO_PASSWORD = r"(?!(?:[^:]|:(?=[/\\]))*:[^/\\].*@)"
_LOCAL_PATH = re.compile(rf"{_NO_PASSWORD}(?:file://|[A-Za-z]:[/\\]|[^:]*(?:/|$))")


def project_of(folder: str, setting: str | None, *, needs_checkout: bool = False) -> str | None:
    """The project for work in `folder`. `setting` is the value of AGENT_MEMORY_PROJECT, if it has one.

    A folder outside any checkout is a project by itself, unless it is the home folder or `needs_checkout` is set.
    """
    folder = os.path.realpath(folder)
    setting = settings_of_the_repository(folder).get("PROJECT", setting)
    if setting is not None:
        return project_named(setting)
    if repository := repository_around(folder):
        return project_of_repository(repository)
    return None if needs_checkout or _holds_everything(folder) else _of_a_path(folder)


def project_named(name: str) -> str | None:
    """The project that a person means by a name. A remote's URL means that remote's project, without its login."""
    name = name.strip()
    if name.lower() in ("", "none"):
        return None
    is_a_remote = "://" in name or ("@" in name and ":" in name)
    project = _of_a_remote(name) if is_a_remote else name
    if not (project and project.isprintable() and len(project) <= _MOST_CHARS):
        raise Failure(f"a project is a remote's URL, or a name of at most {_MOST_CHARS} printable characters")
    return project


def repository_around(folder: str) -> str | None:
    """The git folder of the nearest checkout. A home folder that keeps its dotfiles in git does not count."""
    tops = (each for each in folders_above(folder) if not _holds_everything(each))
    return next(filter(None, map(git.repository_at, tops)), None)


def _holds_everything(folder: str) -> bool:
    return folder in (os.path.dirname(folder), os.path.realpath(os.path.expanduser("~")))


def project_of_repository(repository: str) -> str:
    """A clone of a local path has the project of the repository at that path."""
    followed: list[str] = []
    while repository not in followed:
        followed.append(repository)
        url, folder = git.remote_url(repository), git.main_folder(repository)
        if not url or not _LOCAL_PATH.match(url):
            return _of_a_remote(url) or _of_a_path(folder)
        path = unquote(url.removeprefix("file://")) if url.startswith("file://") else os.path.expanduser(url)
        path = os.path.realpath(os.path.join(folder, path))
        repository = git.repository_at(path) or (f"{path}.git" if os.path.isdir(f"{path}.git") else path)
    # These repositories are each other's remotes, so each must pick the same one.
    return _of_a_path(git.main_folder(min(followed[followed.index(repository) :])))


def _of_a_remote(url: str) -> str | None:
    """`host/owner/repo` for any spelling of a remote, or None if the URL has no host and path."""
    scheme = _SCHEME.match(url)
    # The login ends at the last `@`, since people leave `@` and `/` in a password unescaped.
    address = url[scheme.end() if scheme else 0 :].rpartition("@")[2].lower()
    if not (found := (_URL_AFTER_LOGIN if scheme else _SCP_AFTER_LOGIN).match(address)):
        return None
    path = "/".join(filter(None, unquote(found["path"]).lower().split("/"))).removesuffix(".git").rstrip("/")
    project = f"{_ENTRANCE.sub('', found['host'])}/{path}"
    return project if project == _fitted(project, _MOST_CHARS) else _with_digest(project, project)


def _of_a_path(folder: str) -> str:
    """The folder's name, with a digest that tells it from others of that name and gives away no path."""
    return _with_digest(os.path.basename(folder).removesuffix(".git"), folder)


def _with_digest(name: str, whole: str) -> str:
    from hashlib import sha256

    return f"{_fitted(name, _MOST_CHARS // 2)}-{sha256(os.fsencode(whole)).hexdigest()[:8]}"


def _fitted(name: str, most: int) -> str:
    return "".join(filter(str.isprintable, name))[:most].strip()
