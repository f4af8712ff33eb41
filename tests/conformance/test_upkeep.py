"""What there is to tidy, and keeping one of several duplicates."""

import pytest

from agent_memory.common.times import DAY
from agent_memory.errors import AgentMemoryError
from agent_memory.service.jobs.tasks import PRUNE_JOB
from agent_memory.service.review import upkeep
from tests.support.runbook import REST, RUNBOOK
from tests.support.world import SECRET, citing, ids, ok, row

PORT = "Staging database", "The staging database listens on port 5432 behind the office proxy."
OTHER_PORT = PORT[0], PORT[1].replace("5432", "5433")


def viewer(caller):
    return caller.world.service.authenticator.by_token(caller.token)


def findings(caller):
    return caller.world.service.upkeep.findings(viewer(caller)).model_dump(mode="json")


def sets(caller, kind):
    return [(ids(each["notes"]), each["keepable"]) for each in findings(caller)[kind]]


def keep(caller, kept, *others):
    return caller.world.service.upkeep.keep(viewer(caller), (kept, None), [(each, None) for each in others])


def code_of(call, *arguments):
    with pytest.raises(AgentMemoryError) as raised:
        call(*arguments)
    return raised.value.code


def test_identical_notes_are_told_from_those_that_differ_in_a_fact(ana):
    first, copy, other = ana.remember(*PORT), ana.remember(*PORT, tags=["db"]), ana.remember(*OTHER_PORT)
    ana.remember("Lunch", "The canteen opens at noon.")
    ana.remember("Dinner", "The staging area for deliveries is behind the office.")
    assert sets(ana, "identical") == [([first, copy], [first])]
    assert sets(ana, "similar") == [([other, first], [other, first])]


def test_the_same_content_under_another_title_is_not_identical(ana):
    ana.remember("Staging port", "5432")
    ana.remember("Production port", "5432")
    assert sets(ana, "identical") == []


def test_copies_for_other_projects_or_readers_are_no_duplicates_unless_one_covers_them(ana):
    copies = [ana.remember(*PORT, project=each) for each in ("shop", "blog")]
    copies += [ana.remember(*PORT, scopes=[each], project="wiki") for each in ("global", "team:web")]
    assert (sets(ana, "identical"), sets(ana, "similar")) == ([], [])
    widest = ana.remember(*PORT, scopes=["global", "team:web"])
    [(notes, keepable)] = sets(ana, "identical")
    assert (set(notes), keepable) == ({widest, *copies}, [widest])


def test_keeping_one_takes_over_tags_and_everyones_pins_and_can_be_undone(ana, ben):
    private, shared, kept = ana.remember(*PORT, tags=["db"]), ana.share(*PORT), ana.share(*PORT, tags=["ops"])
    for caller, pinned in ((ana, private), (ana, shared), (ben, shared)):
        ok(caller.post(pinned, "pin"))
    keep(ana, kept, private, shared)
    assert ids(ana.recall(tags="db,ops")) == ids(ana.recall()) == ids(ana.agent(read=["user:ana"]).recall()) == [kept]
    for caller in (ana, ben):
        assert [(each["id"], each["section"]) for each in caller.bootstrap()["memories"]] == [(kept, "pinned")]
    assert ok(ana.post(private, "restore"))["memory"]["status"] == "active"


@pytest.mark.parametrize(
    ("kept", "other"),
    [
        ({}, {"scopes": ["global"]}),
        ({"project": "shop"}, {}),
        ({"project": "shop"}, {"project": "blog"}),
        ({"sensitivity": "sensitive"}, {}),
        ({}, {"sensitivity": "sensitive"}),
        ({}, {"sensitivity": "public"}),
        ({"validUntil": "2040-01-01"}, {}),
        ({}, {"guidance": "Be brief."}),
        ({}, {"content": RUNBOOK}),
        ({"content": RUNBOOK.replace("quince", "damson")}, {"content": RUNBOOK}),
        ({"content": f"{REST} \u202e", "scopes": ["global"]}, {"scopes": ["global"]}),
    ],
)
def test_keeping_one_is_refused_if_anything_would_be_lost(ana, kept, other):
    notes = [ana.remember(**{"content": REST} | each) for each in (kept, other)]
    before = list(map(ana.get, notes))
    assert code_of(keep, ana, *notes) == "merge_would_lose"
    assert list(map(ana.get, notes)) == before


def test_a_merge_that_would_end_a_release_is_undone(ana):
    notes = [ana.remember("FTP", SECRET, tags=[each]) for each in ("a", "b")]
    for each in notes:
        ok(ana.post(each, "release"))
    assert code_of(keep, ana, *notes) == "merge_would_lose"
    assert set(ids(ana.agent().recall())) == set(notes)


def test_the_copy_with_the_withheld_lines_can_be_kept(ana):
    whole, rest = ana.remember(content=RUNBOOK), ana.remember(content=REST)
    assert keep(ana, whole, rest).content == RUNBOOK
    assert [each["content"] for each in ana.agent().recall()] == [REST]


def test_a_note_that_changed_after_it_was_listed_is_not_merged(world, ana):
    first, copy = ana.remember(*PORT), ana.remember(*PORT)
    ana.revise(copy, content=OTHER_PORT[1])
    assert code_of(world.service.upkeep.keep, viewer(ana), (first, 1), [(copy, 1)]) == "precondition_failed"


def test_only_a_person_is_told_and_only_of_their_own_notes_that_the_token_reads(world, ana, ben, root):
    mine, theirs = ana.share(*PORT), ben.share(*PORT)
    hidden = [ana.remember(*PORT), ana.remember(*OTHER_PORT), ana.remember(validUntil="2020-01-01")]
    narrow = world.token("ana", "person", read=["global"])
    for caller in (narrow, ben, root):
        assert not any(findings(caller)[each] for each in ("identical", "similar", "expired", "neverGiven"))
    assert code_of(findings, ana.agent()) == code_of(keep, ana.agent(), mine, hidden[0]) == "person_required"
    assert code_of(keep, narrow, mine, hidden[0]) == "memory_not_found"
    assert code_of(keep, ana, mine, theirs) == "not_memory_owner"


def test_expired_notes_and_those_that_need_review_are_listed(world, ana):
    expiring = ana.remember("Freeze", "No deploys today.", validUntil="2030-01-02")
    source = ana.remember(*PORT)
    citer = ana.remember("Tunnel", "Forward that port.", evidence=citing(source))
    assert (findings(ana)["expired"], findings(ana)["needsReview"]) == ([], [])
    ana.withdraw(source)
    world.clock.now += DAY
    assert (ids(findings(ana)["expired"]), ids(findings(ana)["needsReview"])) == ([expiring], [citer])


def test_a_note_is_unused_only_if_agents_had_time_and_leave_to_get_it(world, ana, ben, root, monkeypatch):
    unused, only_a_candidate = ana.remember("Lunch", "The canteen opens at noon."), ana.remember(*PORT)
    given, pinned, confirmed = ana.share("Given"), ana.remember("Pinned"), ana.remember("Confirmed")
    ana.remember("FTP", SECRET)
    ok(ana.post(pinned, "pin"))
    ben.agent().get(given)
    ana.get(unused)
    assert findings(ana)["neverGiven"] is None

    world.clock.now += 31 * DAY
    assert ids(ok(ana.agent().create(*OTHER_PORT))["candidates"]) == [only_a_candidate]
    ok(ana.post(confirmed, "confirm"))
    root.import_rows(row(createdAt="2020-01-01"))
    assert set(ids(findings(ana)["neverGiven"])) == {unused, only_a_candidate}

    for _ in range(3):
        ana.agent().get(given)
    monkeypatch.setattr(upkeep, "ROUTINE_DECISIONS_PER_USER", 3)
    assert findings(ana)["neverGiven"] is None


def test_a_log_that_is_kept_briefly_calls_no_note_unused(open_world):
    world = open_world(warrant={"logRetentionDays": 7})
    ana = world.user("ana")
    note, agent = ana.remember(), ana.agent()
    agent.get(note)
    for _ in range(8):
        world.clock.now += 5 * DAY
        agent.get(ana.remember())
        world.service.audit.flush()
    with world.service.core.database.write() as tx:
        tx.jobs.add(PRUNE_JOB, "", world.clock.now)
    world.service.worker.run_due(100)
    assert ana.log(memory=note) == []
    assert findings(ana)["neverGiven"] is None


def test_messages_are_neither_listed_nor_merged_nor_taken_for_a_note(ana):
    said = ok(ana.say("monday", *[{"role": "user", "name": PORT[0], "content": PORT[1]}] * 2))["messages"]
    note = ok(ana.request("POST", "/Memory", {"title": PORT[0], "content": PORT[1]}))
    assert (note["created"], sets(ana, "identical"), sets(ana, "similar")) == (True, [], [])
    assert code_of(keep, ana, note["id"], said[0]["id"]) == "not_a_note"
