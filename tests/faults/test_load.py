import gc
import sys
import time
from itertools import pairwise
from statistics import median

import pytest

from agent_memory.common.times import MINUTE
from tests.support.faults import sized
from tests.support.listening import over_sse, over_websocket
from tests.support.world import SECRET, ok


@pytest.mark.slow
def test_requests_leave_nothing_behind(world, ana):
    """Python's count of allocated blocks shows a leak of a few objects, long before the process's size would."""
    note, harness, rounds = ana.share("Release", "It goes out on Friday."), ana.harness(), 20
    ana.share("Staging", SECRET)
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "recall", "arguments": {}}}

    def blocks_after(count):
        for _ in range(count):
            world.clock.now += MINUTE
            ana.revise(note, tags=["release"])
            assert ana.recall("release")
            assert ana.bootstrap()["memories"]
            ok(ana.request("POST", "/mcp", call, headers={"Accept": "application/json, */*"}))
            harness.in_turn("When is the release?").check("It is on Friday.")
            for listen in (over_sse, over_websocket):
                with listen(ana, after="now") as stream:
                    assert stream.frame() is not None
        world.service.audit.flush()
        gc.collect()
        return sys.getallocatedblocks()

    # A cache that is still filling grows in some stretches. A leak grows in all of them.
    counts = [blocks_after(rounds) for _ in range(6)]
    assert min(after - before for before, after in pairwise(counts)) < 5 * rounds


def test_memory_stays_flat_under_mixed_load(site):
    """The last fifth of the run is held against the second, by when the store and the caches have filled.

    Only the long form can show a slow leak. The short one shows that mixed traffic keeps every promise.
    """
    seconds, samples = sized(1.5, 600), []
    site.start()
    with site.traffic(4, everything=True):
        site.await_writes(20)
        began = time.monotonic()
        for number in range(1, 101):
            site.until(lambda number=number: time.monotonic() - began > seconds * number / 100)
            samples.append((site.memory(), site.descriptors()))
    site.verify()

    memory, descriptors = (
        [median(each[at : at + 20]) for at in range(0, 100, 20)] for each in zip(*samples, strict=True)
    )
    print(f"{site.statuses.total()} requests in {seconds} s, {site.acknowledged} of them writes")
    print(f"by fifths: MiB {memory}, descriptors {descriptors}")
    assert memory[-1] <= memory[1] * sized(1.25, 1.05)
    assert descriptors[-1] <= descriptors[1] + 16
