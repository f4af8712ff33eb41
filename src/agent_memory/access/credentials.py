"""Passwords and tokens. Only their hashes are stored."""

import hashlib
import hmac
import secrets
import threading
import unicodedata
from functools import cached_property
from typing import Protocol

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from agent_memory.common.times import MINUTE, Clock

MAX_PASSWORD_CHARS = 1024
_TOKEN_PREFIX = "amt_"
_CACHED_FOR = 5 * MINUTE

# Argon2id at OWASP's recommended cost.
_hasher = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)


def new_token() -> str:
    return _TOKEN_PREFIX + secrets.token_hex(32)


def new_handle() -> str:
    return secrets.token_hex(24)


def hash_token(token: str) -> str:
    """Hashes a token or a handle. Both are long and random, so a fast hash is enough."""
    return hashlib.sha256(token.encode(errors="surrogatepass")).hexdigest()


def hash_password(password: str) -> str:
    return _hasher.hash(_bytes(password))


def _bytes(secret: str) -> bytes:
    return unicodedata.normalize("NFC", secret).encode(errors="surrogatepass")


class Throttle(Protocol):
    def admit(self, name: str, address: str) -> bool: ...

    def failed(self, name: str, address: str) -> None: ...

    def succeeded(self, name: str, address: str) -> None: ...


class PasswordChecker:
    """Checks passwords one at a time, slows guessing, and briefly remembers a password that was right."""

    def __init__(self, clock: Clock, throttle: Throttle) -> None:
        self._clock = clock
        self._throttle = throttle
        self._hashing = threading.Lock()
        self._key = secrets.token_bytes(32)
        self._cache: dict[str, tuple[bytes, int]] = {}

    def check(self, name: str, password: str, stored: str | None, address: str) -> bool:
        """Whether `password` fits the hash. An unknown user (`stored` is `None`) takes as long as a known one."""
        self._throttle.admit(name, address)
        proof = hmac.digest(self._key, _bytes(f"{stored}\n{password}"), "sha256")
        if self._is_cached(name, proof):
            return True
        with self._hashing:
            # Ask the throttle again under the lock, or parallel guesses would all get in before one failed.
            has_failed = self._throttle.admit(name, address)
            if self._is_cached(name, proof):
                return True
            try:
                _hasher.verify(stored or self._decoy, _bytes(password))
            except VerificationError:
                self._throttle.failed(name, address)
                return False
            if has_failed:
                self._throttle.succeeded(name, address)
            self._cache[name] = (proof, self._clock() + _CACHED_FOR)
            return True

    def _is_cached(self, name: str, proof: bytes) -> bool:
        known, until = self._cache.get(name, (b"", 0))
        return hmac.compare_digest(known, proof) and self._clock() < until

    @cached_property
    def _decoy(self) -> str:
        return hash_password(secrets.token_hex(32))
