"""Reads a git repository's remote from its files. Starting git would slow each prompt, and git may be missing."""

from __future__ import annotations

import os
import re

_SECTION = re.compile(r'\s*\[\s*([\w.-]+)(?:\s+"(.*?)")?\s*\]')
_VARIABLE = re.compile(r"\s*([A-Za-z][\w-]*)\s*=(.*)")
_BEFORE_A_COMMENT = re.compile(r'(?:\\.|"(?:\\.|[^"\\])*"|[^"#;\\])*')
_ESCAPE_OR_QUOTE = re.compile(r'\\(.)|"')
_MOST_INCLUDES, _MOST_CHARS = 3, 4 << 20


def repository_at(folder: str) -> str | None:
    """The git folder of the checkout whose top this is. All the worktrees of a repository give the same one."""
    own = os.path.join(folder, ".git")
    if (pointer := _text(own)).startswith("gitdir:"):
        own = os.path.join(folder, pointer.removeprefix("gitdir:").strip())
    shared = os.path.realpath(os.path.join(own, _text(os.path.join(own, "commondir")).strip()))
    return shared if os.path.isfile(os.path.join(shared, "config")) else None


def main_folder(repository: str) -> str:
    """The main worktree of a git folder such as `shop/.git` or `shop/.bare`. A bare `shop.git` stands for itself."""
    return os.path.dirname(repository) if os.path.basename(repository).startswith(".") else repository


def remote_url(repository: str) -> str:
    """The URL of `origin`, else of the first remote, else an empty text. It may hold a password."""
    config = _config(os.path.join(repository, "config"))
    urls = [(remote, url) for section, remote, name, url in config if (section, name) == ("remote", "url") and url]
    url = next((url for remote, url in urls if remote == "origin"), urls[0][1] if urls else "")
    # Only a shorthand such as `gh:acme/shop` is expanded. One person's rewrite of a real host, as to a mirror, would
    # part them from their teammates.
    if not url or "." in url.split("://")[-1].split("/")[0]:
        return url
    rewrites = [
        (start, base)
        for section, base, name, start in _users_config() + config
        if (section, name) == ("url", "insteadof") and url.startswith(start)
    ]
    start, base = max(rewrites, key=lambda rewrite: len(rewrite[0]), default=("", ""))
    return base + url.removeprefix(start)


def _users_config() -> list[tuple[str, str, str, str]]:
    settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return _config(os.path.join(settings, "git", "config")) + _config(os.path.expanduser("~/.gitconfig"))


def _config(path: str, depth: int = 0) -> list[tuple[str, str, str, str]]:
    """The section, subsection, name and value of each variable in a git config file and in those that it includes."""
    found, section, subsection = [], "", ""
    for line in _text(path).replace("\\\n", "").split("\n"):
        if header := _SECTION.match(line):
            section, _, dotted = header[1].lower().partition(".")
            subsection, line = header[2] or dotted, line[header.end() :]
        if variable := _VARIABLE.match(line):
            name, value = variable[1].lower(), _value(variable[2])
            found.append((section, subsection, name, value))
            if (section, name) == ("include", "path") and depth < _MOST_INCLUDES:
                found += _config(os.path.join(os.path.dirname(path), os.path.expanduser(value)), depth + 1)
    return found


def _value(written: str) -> str:
    kept = _BEFORE_A_COMMENT.match(written)
    return _ESCAPE_OR_QUOTE.sub(r"\1", kept[0].strip()) if kept else ""


def _text(path: str) -> str:
    """A file's text, or an empty text if it is no file that can be read."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            return file.read(_MOST_CHARS)
    except OSError:
        return ""
