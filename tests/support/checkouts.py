"""Real git repositories, and the folders in which Claude Code keeps their memory."""

import json
import os
import re
import subprocess

_AS_NOBODY = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "PATH": os.environ["PATH"]}


def git(folder, *arguments):
    identity = ["-c", "user.name=Ana", "-c", "user.email=ana@example.test"]
    subprocess.run(
        ["git", *identity, *map(str, arguments)], cwd=folder, env=_AS_NOBODY, check=True, capture_output=True
    )


def checkout(folder, remote=None):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--template=")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def worktree(repository, folder):
    git(repository, "commit", "--allow-empty", "--message", "Start")
    git(repository, "worktree", "add", "--detach", folder)
    return folder


def memory_folder(home, folder, *, with_transcript=False):
    """Where Claude Code keeps the memory of sessions that start in `folder`."""
    kept = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(folder))
    (kept / "memory").mkdir(parents=True, exist_ok=True)
    if with_transcript:
        rows = [{"type": "summary"}, {"type": "user", "cwd": str(folder)}]
        (kept / "session.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return kept / "memory"
