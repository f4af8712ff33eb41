"""Keeps the parts of a streamed message on disk until the last arrives, so that the message is checked whole.

A message may quote a memory, and one that is interrupted leaves its parts behind. So each part is enciphered with the
message's random id, which only the host's events hold.
"""

from __future__ import annotations

import hashlib
import os
import time

from memory_plugin import Json, files

_LATE_PART_SECONDS = 3


def hold(event: Json) -> None:
    name = _name(event, event["index"])
    files.write(_path(name), {"part": _ciphered(event["delta"].encode(errors="replace"), name).hex()})


def assembled(event: Json) -> str:
    """The whole message, given the event of its last part. The hook's calls overlap, and finish in any order."""
    names = [_name(event, index) for index in range(event["index"])]
    deadline = time.monotonic() + _LATE_PART_SECONDS
    while not all(os.path.exists(_path(name)) for name in names) and time.monotonic() < deadline:
        time.sleep(0.02)
    return "".join([*map(_taken, names), event["delta"]])


def _taken(name: bytes) -> str:
    held = files.read(_path(name))
    files.remove(_path(name))
    return _ciphered(bytes.fromhex(held["part"]), name).decode() if held else "[…]\n"


def _name(event: Json, index: int) -> bytes:
    return f"{index} {event['message_id']}".encode()


def _path(name: bytes) -> str:
    return files.path_of("drafts", hashlib.sha256(name).hexdigest())


def _ciphered(data: bytes, key: bytes) -> bytes:
    """Encipher or decipher by XOR with a key stream. The standard library has no cipher, and no key is used twice."""
    pad = hashlib.shake_256(key).digest(len(data))
    return bytes(byte ^ pad[at] for at, byte in enumerate(data))
