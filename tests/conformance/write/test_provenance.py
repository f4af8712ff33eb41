"""A memory is flagged when what it cites is superseded or withdrawn."""

from tests.support.world import citing, new_id, ok, refusal


def test_citers_are_flagged_for_one_hop(ana, ben):
    source = ana.share()
    citer = ben.share(evidence=citing(source))
    second_hop = ben.share(evidence=citing(citer))

    replacement = ana.share(supersedes=[source], evidence=citing(source))

    flagged = ben.get(citer)
    assert flagged["evidenceMemoryIds"] == [source]
    assert flagged["revision"] == 2
    assert flagged["needsReview"] == {
        "since": ana.get(replacement)["createdAt"],
        "cause": "superseded",
        "sourceId": source,
        "replacementId": replacement,
    }
    assert ben.get(second_hop)["needsReview"] is ana.get(replacement)["needsReview"] is None


def test_the_first_cause_stays_until_the_owner_revises_or_confirms(ana):
    first, second = ana.remember(), ana.remember()
    revised, confirmed = (ana.remember(evidence=citing(first, second)) for _ in range(2))
    ana.withdraw(first)
    ana.remember(supersedes=[second])

    flag = ana.get(revised)["needsReview"]
    assert (flag["cause"], flag["sourceId"], "replacementId" in flag) == ("withdrawn", first, False)
    assert ana.get(revised)["revision"] == 2

    ana.revise(revised, content="Checked.")
    ok(ana.post(confirmed, "confirm"))
    assert ana.get(revised)["needsReview"] is ana.get(confirmed)["needsReview"] is None


def test_a_restore_neither_sets_nor_clears_flags(ana):
    old, new = ana.remember(), ana.remember()
    ana.revise(old, evidence=citing(new))
    citer = ana.remember(evidence=citing(old))
    ok(ana.link(new, old))
    flag = ana.get(citer)["needsReview"]

    ana.withdraw(new)

    assert (ana.get(old)["status"], ana.get(old)["needsReview"]) == ("active", None)
    assert ana.get(citer)["needsReview"] == flag


def test_only_active_citers_are_flagged_and_only_when_the_source_was_active(ana):
    source = ana.remember()
    superseded = ana.remember(evidence=citing(source))
    ana.remember(supersedes=[superseded, source])
    late = ana.remember(evidence=citing(source))
    ana.remember(supersedes=[source])
    assert ana.get(superseded)["needsReview"] is ana.get(late)["needsReview"] is None


def test_a_flag_and_a_citation_show_only_to_readers_of_the_source(ana, ben, eve):
    source, open_source = ana.remember(scopes=["team:web"]), ana.share()
    citer = ana.share(evidence=citing(source, open_source))
    ana.withdraw(source)

    assert ben.get(citer)["needsReview"]["sourceId"] == source
    assert (eve.get(citer)["needsReview"], eve.get(citer)["evidence"]) == (None, citing(open_source))
    assert source not in eve.fetch(citer).text

    ana.withdraw(open_source)
    assert eve.get(citer)["needsReview"]["sourceId"] == open_source


def test_a_replacement_is_named_only_to_its_readers(ana):
    source = ana.share()
    citer = ana.share(evidence=citing(source))
    ana.share(supersedes=[source], sensitivity="sensitive")
    assert "replacementId" in ana.get(citer)["needsReview"]
    assert "replacementId" not in ana.agent().get(citer)["needsReview"]


def test_a_revision_keeps_citations_that_are_no_longer_readable(world, ana, ben):
    lost, withdrawn = ben.remember(scopes=["team:web"]), ben.share()
    citer = ana.share(evidence=citing(lost, withdrawn))
    ben.withdraw(withdrawn)
    world.grant("user:ana", ["global"], ["global"])

    ana.revise(citer, evidence=[*ana.get(citer)["evidence"], {"kind": "text", "ref": "more"}])

    assert set(ben.get(citer)["evidenceMemoryIds"]) == {lost, withdrawn}
    assert refusal(ana.create(evidence=citing(withdrawn))) == (400, "invalid_evidence")


def test_a_memory_does_not_cite_itself(ana):
    note, unborn = ana.remember(), new_id()
    assert refusal(ana.put(note, 1, evidence=citing(note))) == (400, "invalid_evidence")
    assert refusal(ana.put(unborn, title="a", content="b", evidence=citing(unborn))) == (400, "invalid_evidence")


def test_an_agent_neither_misses_a_flag_nor_clears_one_that_it_was_not_shown(ana):
    hidden, visible, agent = ana.remember(sensitivity="sensitive"), ana.remember(), ana.agent()
    citer = ana.remember(evidence=citing(hidden, visible, derived=False))
    ana.withdraw(hidden)
    unflagged = agent.get(citer)
    ana.withdraw(visible)

    assert refusal(agent.post(citer, "confirm", revision=unflagged["revision"])) == (412, "precondition_failed")
    assert ok(agent.post(citer, "confirm"))["memory"]["needsReview"] is None
    agent.revise(citer, tags=["checked"])
    assert ana.get(citer)["needsReview"]["sourceId"] == hidden
