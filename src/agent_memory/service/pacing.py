"""Cuts a long piece of writing into short transactions, so that other writers get their turn."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

STEP = 10
"""How many memories one transaction changes."""
# Longer than the pauses in which another process's writer polls for SQLite's lock.
_PAUSE_SECONDS = 0.025

_Item = TypeVar("_Item")


def in_steps(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    """The items for each transaction, with a pause after each full one."""
    waiting = iter(items)
    while some := list(islice(waiting, STEP)):
        yield some
        if len(some) == STEP:
            time.sleep(_PAUSE_SECONDS)
