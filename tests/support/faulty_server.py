"""The command, with a wall clock that is ahead by the seconds in CLOCK_FILE. PATIENCE shortens its 30-second waits."""

import os
import time

from agent_memory.api import connections
from agent_memory.cli import main
from agent_memory.search import index
from agent_memory.store import sqlite

if __name__ == "__main__":
    real, ahead = time.time_ns, os.open(os.environ["CLOCK_FILE"], os.O_RDONLY)
    time.time_ns = lambda: real() + int(os.pread(ahead, 20, 0)) * 10**9
    time.time = lambda: time.time_ns() / 10**9
    if seconds := os.environ.get("PATIENCE"):
        connections.PATIENCE_SECONDS = sqlite._BUSY_SECONDS = float(seconds)
    # So that a small store has a snapshot too.
    index._FEW = 3
    main()
