"""A circuit breaker: after a failure, callers skip a service for a while, and do not each wait for it to fail."""

import time


class CircuitBreaker:
    _open_until = 0.0

    @property
    def is_open(self) -> bool:
        return time.monotonic() < self._open_until

    def open_for(self, seconds: float) -> None:
        self._open_until = time.monotonic() + seconds

    def close(self) -> None:
        self._open_until = 0.0
