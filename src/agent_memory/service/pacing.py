"""Cuts a long piece of writing into short transactions, so that other writers get their turn."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

STEP = 10
"""How many memories or messages one transaction changes."""
# Another process's writer polls for SQLite's lock: at first more often than this, and less often the longer it waits.
_PAUSE_SECONDS = 0.025

_Item = TypeVar("_Item")


def in_steps(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    """The items for each transaction, with a pause after each full one that is at least as long as it took."""
    waiting = iter(items)
    while some := list(islice(waiting, STEP)):
        started = time.monotonic()
        yield some
        if len(some) == STEP:
            time.sleep(max(_PAUSE_SECONDS, time.monotonic() - started))
