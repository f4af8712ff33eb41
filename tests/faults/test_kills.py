import random
import subprocess
import time
from collections import Counter

from tests.support.faults import sized
from tests.support.processes import PROGRAM


def test_every_acknowledged_write_outlives_kill_9(site):
    """Every fourth kill falls into a start, which may be recovering from the one before."""
    chance, kills, starts = random.Random(9), sized(2, 100), []
    snapshot, seen, left = site.command.home / "lanes.snapshot", [], Counter()
    for number in range(kills):
        if number % 4 == 1:
            program = [PROGRAM, "serve", "--port", "0"]
            with subprocess.Popen(program, env=site.command.environment, stdout=subprocess.DEVNULL) as starting:
                time.sleep(chance.uniform(0.3, 1) * starts[-1])
                starting.kill()
            continue
        began = time.monotonic()
        site.start()
        starts.append(time.monotonic() - began)
        with site.traffic(4, tolerating=[None]):
            site.await_writes(chance.randint(1, 20))
            time.sleep(chance.random() / 10)
            site.process.kill()
        site.process.wait()
        if snapshot.exists():
            seen.append(whole := snapshot.read_bytes())
            at = chance.randrange(len(whole))
            faults = {
                "whole": whole,
                "stale": chance.choice(seen),
                "cut": whole[:at],
                "holed": whole[:at] + whole[at + 1 :],
            }
            left[fault := chance.choice(list(faults))] += 1
            snapshot.write_bytes(faults[fault])

    site.start()
    site.verify()
    assert site.acknowledged
    print(f"{kills} kills, {site.acknowledged} acknowledged writes, {site.statuses[None]} requests unanswered")
    print(f"Snapshots left for the next start: {dict(left)}")
