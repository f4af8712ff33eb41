"""Cursors: places in the change log. They are encrypted, or their numbers would let a reader count hidden writes."""

import struct
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from agent_memory.errors import InvalidInput

_LAYOUT = struct.Struct(">qq")


class Position(NamedTuple):
    """An entry of the change log. Positions sort in commit order."""

    seq: int
    checksum: bytes
    """The entry's checksum. After a failover or a restore, the same number can belong to another change."""


class Place(NamedTuple):
    position: Position
    at: int
    """When the cursor was made. It makes two cursors differ even if nothing was written between them."""


class Cursors:
    def __init__(self, key: bytes) -> None:
        self._cipher = AESSIV(key)

    def seal(self, place: Place) -> str:
        plain = _LAYOUT.pack(place.position.seq, place.at) + place.position.checksum
        return urlsafe_b64encode(self._cipher.encrypt(plain, None)).decode().rstrip("=")

    def open(self, cursor: str) -> Place:
        try:
            plain = self._cipher.decrypt(urlsafe_b64decode(cursor.strip() + "="), None)
        except (InvalidTag, ValueError):
            raise InvalidInput("invalid_cursor", "This is no cursor of this store. Start over without it.") from None
        seq, at = _LAYOUT.unpack_from(plain)
        return Place(Position(seq, plain[_LAYOUT.size :]), at)
