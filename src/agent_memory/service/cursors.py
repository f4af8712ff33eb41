"""A place in the change log, sealed, since its number would let a reader count hidden writes."""

import struct
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from agent_memory.errors import InvalidInput

_LAYOUT = struct.Struct(">qq")


class Place(NamedTuple):
    seq: int
    at: int
    """With a time in it, two cursors differ whether or not anything was written between them."""


class Cursors:
    def __init__(self, key: bytes) -> None:
        self._cipher = AESSIV(key)

    def seal(self, place: Place) -> str:
        return urlsafe_b64encode(self._cipher.encrypt(_LAYOUT.pack(*place), None)).decode().rstrip("=")

    def open(self, cursor: str) -> Place:
        try:
            return Place(*_LAYOUT.unpack(self._cipher.decrypt(urlsafe_b64decode(cursor.strip() + "="), None)))
        except (InvalidTag, ValueError):
            raise InvalidInput("invalid_cursor", "This is no cursor of this store. Start over without it.") from None
