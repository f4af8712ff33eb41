import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.support.faults import sized
from tests.support.world import ids, new_id, refusal

WRITERS = 60
"""More than the server has threads. Each is another caller, since those of one would take turns."""


def test_while_another_program_holds_the_lock_reads_go_on_and_writes_are_refused(site):
    site.start(PATIENCE=sized("4", ""))
    note = site.ana.share("Lunch", "The canteen opens at noon.")
    with site.traffic():
        site.await_writes(5)
    refused = [new_id() for _ in range(WRITERS)]

    with ThreadPoolExecutor(WRITERS) as pool, closing(sqlite3.connect(site.database, timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        began, reads = time.monotonic(), []
        writes = [
            pool.submit(site.application.subject(each).put, each, title="Late", content="No.") for each in refused
        ]
        while not all(each.done() for each in writes):
            asked = time.monotonic()
            assert note in ids(site.ana.recall("canteen"))
            reads.append(time.monotonic() - asked)
        waited = time.monotonic() - began
        assert {refusal(each.result()) for each in writes} == {(503, "unavailable")}
        assert any("too many writes" in each.result().text for each in writes)

    assert not any(map(site.ana.sees, refused))
    with site.traffic():
        site.await_writes(5)
    site.verify()
    print(f"{WRITERS} writes refused in {waited:.0f} s; {len(reads)} reads meanwhile, the slowest {max(reads):.1f} s")
