"""A limit on the size of the server's files stands in for the disk, since a mount needs privileges."""

import random
import resource

from tests.support.faults import MIB, sized
from tests.support.world import ids, refusal


def leave_room(site, size):
    resource.prlimit(site.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_a_full_disk_refuses_writes_serves_reads_and_loses_nothing(site):
    chance, rounds = random.Random(9), sized(2, 30)
    site.start()
    note = site.ana.share("Lunch", "The canteen opens at noon.")
    with site.traffic(tolerating=[503]):
        for _ in range(rounds):
            site.await_writes(5)
            # The limit falls within a commit. It stays under the 4 MB at which the log starts over.
            logged = site.database.with_suffix(".db-wal").stat().st_size
            leave_room(site, chance.randint(50_000, min(logged + 100_000, 2 * MIB)))
            site.until(lambda goal=site.statuses[503] + 5: site.statuses[503] >= goal)
            assert note in ids(site.ana.recall("canteen"))
            leave_room(site, resource.RLIM_INFINITY)
        site.await_writes(5)

    # A secret is not released while that cannot be logged, and the log tells of no release that failed.
    secret = site.ana.share("FTP", "FTP_PASS=quince-4-lantern")
    harness = site.harness.in_turn()
    harness.consent(ids=[secret])
    leave_room(site, 0)
    assert refusal(harness.fetch(secret)) == (503, "unavailable")
    leave_room(site, resource.RLIM_INFINITY)
    assert harness.sees(secret)
    assert len(site.ana.log(verdict="minimal")) == 1

    site.verify()
    print(f"{rounds} times full, {site.statuses[503]} requests refused, {site.acknowledged} acknowledged writes")
