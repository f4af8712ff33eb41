"""One memory replaces another, and the writer is told what it may be replacing."""

from tests.support.world import ids, new_id, ok, refusal, row


def state(caller, memory_id):
    memory = caller.get(memory_id)
    return memory["status"], memory["supersededBy"], memory["revision"]


def test_an_update_finds_its_candidate_and_once_linked_is_recalled_alone(ana):
    old = ana.remember("Staging database", "staging runs Postgres 14")
    ana.remember("Lunch", "The canteen closes at two.")
    written = ok(ana.create("Staging database", "staging runs Postgres 16"))
    [candidate] = written["candidates"]
    assert (candidate["id"], candidate["title"]) == (old, "Staging database")
    assert 0.5 < candidate["similarity"] < 1

    linked = ok(ana.link(written["id"], old, revisions={old: 1}))["memory"]

    assert (linked["supersedes"], linked["revision"]) == ([old], 2)
    assert old not in ids(ana.recall("staging postgres"))
    assert old in ids(ana.recall("staging postgres", includeSuperseded=True))


def test_withdrawing_the_last_replacement_restores_the_original(ana, ben):
    old = ana.share()
    first, second = ben.share(supersedes=[old]), ben.share(supersedes=[old])
    assert state(ana, old) == ("superseded", second, 3)
    ben.withdraw(second)
    assert state(ana, old) == ("superseded", first, 4)
    ben.withdraw(first)
    assert state(ana, old) == ("active", None, 5)


def test_a_superseded_replacement_still_supersedes(ana):
    oldest = ana.remember()
    middle = ana.remember()
    newest = ana.remember(supersedes=[middle])
    ok(ana.link(middle, oldest))
    assert ids(ana.recall()) == [newest]


def test_a_replacement_carries_every_label_and_keeps_it(ana):
    old = ana.remember(scopes=["global", "team:web"])
    narrow = ana.share()
    for response in (ana.create(scopes=["global"], supersedes=[old]), ana.link(narrow, old)):
        assert refusal(response) == (403, "supersede_scope_narrowing")

    new = ana.remember(scopes=["global", "team:web", "user:ana"], supersedes=[old])
    assert refusal(ana.put(new, 1, scopes=["global"])) == (403, "supersede_scope_narrowing")
    assert ana.revise(new, scopes=["global", "team:web"])["revision"] == 2


def test_a_superseded_memory_is_not_revised_or_confirmed(ana):
    old = ana.remember()
    new = ana.remember(supersedes=[old])
    assert refusal(ana.put(old, 2, title="x")) == refusal(ana.post(old, "confirm")) == (409, "memory_superseded")
    assert refusal(ana.put(new, 1, supersedes=[old])) == (400, "supersedes_not_allowed")
    assert ana.withdraw(old)["supersededBy"] is None


def test_links_make_no_loop(ana):
    a = ana.remember()
    b = ana.remember(supersedes=[a])
    c = ana.remember(supersedes=[b])
    assert refusal(ana.link(a, c)) == (409, "supersede_cycle")
    assert state(ana, c) == ("active", None, 1)

    itself = new_id()
    assert refusal(ana.link(a, a)) == (400, "self_supersede")
    assert refusal(ana.put(itself, title="a", content="b", supersedes=[itself])) == (400, "self_supersede")


def test_linking_is_all_or_nothing_and_skips_known_links(ana):
    known, changed, fine = ana.remember(), ana.remember(), ana.remember()
    new = ana.remember(supersedes=[known])
    ana.revise(changed, title="Changed since it was judged")

    assert refusal(ana.link(new, fine, changed, revisions={changed: 1})) == (412, "precondition_failed")
    assert refusal(ana.post(new, "supersedes", {"ids": [fine]})) == (428, "if_match_required")
    assert ok(ana.link(new, known, revisions={known: 1}))["memory"]["revision"] == 1
    assert state(ana, fine) == ("active", None, 1)


def test_a_memory_supersedes_at_most_a_hundred(ana, root):
    rows = [row() for _ in range(101)]
    root.import_rows(*rows)
    new = ana.share()
    ok(ana.link(new, *ids(rows[:100])))
    assert refusal(ana.link(new, rows[100]["id"])) == (400, "supersedes_too_many")


def test_a_person_can_restore_what_another_buried(world, ana, ben):
    old, unrelated = ana.share(), ben.share()
    new = ben.share(supersedes=[old, unrelated])
    assert refusal(ana.agent().post(old, "restore")) == (403, "person_required")

    world.grant("user:ana", read=["global"])
    assert ok(ana.post(old, "restore"))["memory"]["status"] == "active"
    assert (ben.get(new)["supersedes"], ben.get(new)["revision"]) == ([unrelated], 2)


def test_a_reader_is_pointed_to_the_newest_replacement_that_they_can_read(world, ana, ben):
    old = ana.share()
    readable = ana.share(supersedes=[old])
    withheld = ana.share(supersedes=[old], sensitivity="sensitive")
    assert [each.get(old)["supersededBy"] for each in (ben, ben.agent())] == [withheld, readable]


def test_an_agent_that_stores_what_it_recalled_is_told_each_time(ana):
    agent = ana.agent()
    agent.remember("Release train", "The release train leaves every second Tuesday.")
    for repeat in range(1, 21):
        hit = agent.recall("release train")[0]
        candidates = ok(agent.create(hit["title"], hit["content"]))["candidates"]
        assert [each["similarity"] for each in candidates] == [1] * min(repeat, 5)


def test_candidates_are_current_readable_and_share_a_label(ana, ben):
    words = ("VPN", "The VPN gateway is in Frankfurt.")
    wanted = ben.share(*words)
    ben.remember(*words)
    ana.remember(*words, scopes=["team:web"])
    ana.share(*words, validUntil="2020-01-01")
    ana.withdraw(ana.share(*words))
    ana.share("Other", "Nothing alike.", supersedes=[ana.share(*words)])

    assert ids(ok(ana.create(*words, scopes=["global"]))["candidates"]) == [wanted]


def test_stored_candidates_are_among_older_memories(ana):
    notes = [ana.remember("VPN", "The VPN gateway is in Frankfurt.") for _ in range(9)]
    found = [ids(ok(ana.request("GET", f"/Memory/{note}/candidates"))["candidates"]) for note in notes[:2]]
    assert found == [[], notes[:1]]


def test_candidates_can_be_turned_off(open_world):
    kim = open_world(supersession={"mode": "off"}).user("kim")
    kim.remember()
    assert ok(kim.create())["candidates"] == []
