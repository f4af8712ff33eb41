import random

from agent_memory.common.times import DAY, HOUR, SECOND
from tests.support.faults import sized
from tests.support.world import eventually, ids, ok, refusal

YEAR = 365 * DAY // SECOND


def test_a_clock_that_jumps_loses_nothing_and_frees_nothing(site, embeddings):
    site.command.configure(embeddings.settings())
    site.start()
    chance, jumps = random.Random(9), sized(4, 100)
    with site.traffic():
        for _ in range(jumps):
            site.set_clock(chance.choice([-1, 1]) * chance.choice([1, HOUR // SECOND, YEAR, 20 * YEAR]))
            site.await_writes(4)

    # What was begun under a clock that ran ahead must not wait, or last, until that time comes again.
    site.set_clock(YEAR)
    secret = site.ana.share("FTP", "FTP_PASS=quince-4-lantern")
    harness = site.harness.in_turn()
    harness.consent(ids=[secret])
    assert harness.sees(secret)
    eventually(lambda: site.agent.warrant("check", draft="Hello.").status_code == 429)
    eventually(lambda: site.agent.warrant("escalations", need="A key.").status_code == 429)
    embeddings.fault = (500, b"")
    car = site.ana.share("Parking", "A car.", tags=["late"])

    site.set_clock(0)
    embeddings.fault = None
    assert refusal(harness.fetch(secret)) == (404, "turn_not_found")
    ok(site.agent.warrant("check", draft="Hello."))
    ok(site.agent.warrant("escalations", need="A key."))
    eventually(lambda: ids(site.ana.recall("automobile", tag="late")) == [car])
    site.verify()
    print(f"{jumps} jumps of up to 40 years, {site.acknowledged} acknowledged writes")
