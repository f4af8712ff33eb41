"""Finds the Markdown files of a folder, without what is hidden, linked or ignored by git."""

import os
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from agent_memory.common.projects import is_in_a_checkout, repository_of
from agent_memory.errors import InvalidInput
from agent_memory.transfer.json_input import invalid

# A git hook sets these for its own repository, which need not be the folder's.
_GIT_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


@dataclass(slots=True)
class Listing:
    files: list[Path] = field(default_factory=list)
    links: list[Path] = field(default_factory=list)
    unreadable: dict[Path, InvalidInput] = field(default_factory=dict)
    """The folders that could not be listed. Nothing is known of the files in them."""


def identity_of(root: Path) -> str:
    """What names a folder: its place in its repository, which all clones and worktrees share, else its path."""
    if not (repository := repository_of(root)):
        return str(root)
    top = next(each for each in (root, *root.parents) if os.path.lexists(each / ".git"))
    return f"{repository}\n{root.relative_to(top).as_posix()}"


def listing_of(root: Path) -> Listing:
    listing = Listing()
    waiting: list[tuple[Path, set[Path] | None]] = [(root, None)]
    while waiting:
        folder, ignored = waiting.pop()
        try:
            with os.scandir(folder) as scan:
                entries = {each.name: each for each in scan}
            if ".git" in entries or (folder == root and is_in_a_checkout(root)):
                ignored = _ignored(folder)
            elif ".gitignore" in entries and ignored is None:
                ignored = _ignored_without_a_repository(folder)
            for name, entry in entries.items():
                path, is_markdown = folder / name, name.lower().endswith(".md")
                if name.startswith(".") or (ignored and not ignored.isdisjoint([path, folder])):
                    continue
                if entry.is_symlink():
                    listing.links += [path] * (is_markdown or os.path.isdir(path))  # noqa: PTH112
                elif entry.is_dir():
                    waiting.append((path, ignored))
                elif is_markdown and entry.is_file():
                    listing.files.append(path)
        except OSError as error:
            listing.unreadable[folder] = invalid(folder, str(error.strerror))
        except InvalidInput as error:
            listing.unreadable[folder] = error
    listing.files.sort()
    listing.links.sort()
    return listing


def _ignored(folder: Path, *repository: str) -> set[Path]:
    found = _git(folder, *repository, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return {folder / os.fsdecode(name) for name in found.split(b"\0") if name}


def _ignored_without_a_repository(folder: Path) -> set[Path]:
    """What the `.gitignore` files say in a folder that is no checkout, such as a copy of one."""
    with tempfile.TemporaryDirectory() as empty:
        _git(folder, "init", "--bare", "--template=", empty)
        return _ignored(folder, f"--git-dir={empty}", "--work-tree=.")


def _git(folder: Path, *arguments: str) -> bytes:
    environment = {name: value for name, value in os.environ.items() if name not in _GIT_LOCATIONS}
    # With `core.fsmonitor`, a repository's settings could name a program to run.
    command = ["git", "-C", str(folder), "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(command, env=environment | {"LC_ALL": "C"}, capture_output=True, check=False)
    except OSError:
        raise invalid(folder, "git is needed to tell what it ignores here, and cannot be started") from None
    lines = done.stderr.decode(errors="replace").splitlines()
    # Git only warns of a file of rules that it cannot read, and then ignores too little.
    faults = [line for line in lines if "unable to access" in line and ".gitignore" in line]
    if any("directory entry not superset" in line for line in lines):
        raise invalid(folder, "git ignores a folder above it, so it has nothing to sync")
    if faults or done.returncode:
        raise invalid(folder, f"git cannot tell what it ignores here ({''.join((faults or lines)[:1])})")
    return done.stdout
