"""The pinned and private memories of the last bootstrap, for a session that starts with no server."""

from __future__ import annotations

import hashlib
import json
import time

from memory_plugin import Json, files
from memory_plugin.settings import Settings


def keep(settings: Settings, found: Json) -> None:
    kept = [
        each
        for each in found["memories"]
        if each["section"] == "pinned" or each["scopes"] == [f"user:{each['ownerId']}"]
    ]
    files.write(_path(settings), {"at": time.time(), "memories": kept, "guidance": found.get("guidance", [])})


def fresh_enough(settings: Settings) -> Json:
    cached = files.read(_path(settings))
    return cached if 0 <= time.time() - cached.get("at", 0) <= files.DAY else {}


def empty() -> None:
    files.sweep("cache", -files.DAY)


def _path(settings: Settings) -> str:
    """One for each server, credential and repository. The key is salted, since the credential may be a password."""
    key = json.dumps([settings.url, settings.url_path, settings.authorization, settings.narrowing]).encode()
    return files.path_of("cache", hashlib.pbkdf2_hmac("sha256", key, files.path_of("cache").encode(), 20_000).hex())
