"""The warrant's floor: what is sensitive, who is gated, and who can change that."""

import itertools

import pytest

from tests.support.world import ABSENT, SECRET, citing, ids, new_id, ok, refusal, row

KEY = "ghp_" + "a1B2c3D4e5F6" * 3


def classed(caller, memory_id):
    memory = caller.get(memory_id)
    return memory["sensitivity"], memory["classes"]


def test_every_gated_caller_finds_a_secret_absent(world, ana, root):
    secret = ana.remember("Staging FTP", SECRET)
    gated = [
        ana.agent(),
        world.token("ana", "harness"),
        root.agent(),
        ana.sending({"Memory-As": "agent"}),
        ana.in_turn(),
        ana.sending({"Memory-Audience": "user:ana"}),
    ]
    for caller in gated:
        assert caller.fetch(secret).content == caller.fetch(ABSENT).content
        assert caller.recall("staging ftp") == caller.recall() == caller.bootstrap(q="ftp")["memories"] == []
    assert ana.tool("recall", q="staging ftp") == {"memories": []}
    assert ids(ana.recall("staging ftp")) == [secret]


@pytest.mark.parametrize(
    "fields",
    [
        {"content": f"令牌是{KEY}"},
        {"title": KEY},
        {"tags": [KEY]},
        {"evidence": [{"kind": "text", "ref": "chat", "note": KEY}]},
        {"evidence": [{"kind": "url", "ref": "https://bob:s3cr3t-pw@example.com/x"}]},
        {"source": "deploy/.env"},
    ],
)
def test_a_credential_is_found_in_any_field(ana, fields):
    assert classed(ana, ana.remember(**fields)) == ("sensitive", ["credentials"])


def test_withholding_is_never_silent_to_the_owner(ana):
    ana.remember("Ordinary", "Use the private subnet.")
    reply = ok(ana.agent().create("Plan", "HARD RULE: the plan stays in notes/ only."))

    assert reply["withheld"] == [{"class": "private", "rule": "hard-rule"}]
    assert [(each["id"], each["withheld"]) for each in ana.recall(withheld=True)] == [(reply["id"], reply["withheld"])]
    assert refusal(ana.agent().search(withheld=True)) == (403, "person_required")


def test_a_release_holds_until_the_text_changes(ana):
    note, agent = ana.remember("Plan", "HARD RULE: the plan stays in notes/ only."), ana.agent()
    assert ok(ana.post(note, "release"))["memory"]["sensitivity"] == "internal"
    agent.revise(note, visibility="shared")
    assert agent.sees(note)

    agent.revise(note, content="HARD RULE: the price stays in notes/ only.")
    assert not agent.sees(note)


def test_lowering_does_not_override_a_rule(ana):
    note = ana.remember(content=SECRET, sensitivity="public")
    assert ana.revise(note, sensitivity="internal", classes=[])["withheld"]
    assert not ana.agent().sees(note)
    ana.revise(note, content="It is in the vault.")
    assert ana.agent().sees(note)


def test_anyone_raises_and_only_a_person_lowers(ana):
    agent = ana.agent()
    note = agent.remember()
    agent.revise(note, classes=["origins"])
    assert classed(ana, note) == ("sensitive", ["origins"])
    assert refusal(agent.put(note, 2, sensitivity="internal", classes=[])) == (409, "id_unavailable")

    ana.revise(note, sensitivity="internal")
    assert classed(agent, note) == ("internal", [])


def test_what_needs_a_person_is_refused_before_any_look_up(world, ana):
    for caller in (ana.agent(), world.token("ana", "harness"), ana.sending({"Memory-As": "agent"})):
        for target in (ana.remember(), ana.remember(content=SECRET), ABSENT):
            attempts = [
                caller.post(target, "release"),
                caller.post(target, "restore"),
                caller.put(target, 1, sensitivity="public"),
            ]
            assert {refusal(each) for each in attempts} == {(403, "person_required")}
    assert ana.tool("remember", title="a", content="b", sensitivity="public")["code"] == "person_required"


def test_an_agents_new_words_are_not_public(ana):
    note = ana.remember(sensitivity="public")
    ana.agent().revise(note, content="Something else.")
    assert classed(ana, note) == ("internal", [])


def test_what_derives_from_a_secret_is_as_restricted(ana, ben):
    source = ana.share(content=SECRET)
    summary = ben.share(evidence=citing(source))
    digest, replacement = ben.share(evidence=citing(summary)), ben.share(supersedes=[summary])
    link = ben.share(evidence=citing(source, derived=False))

    assert [classed(ben, each) for each in (summary, digest, replacement)] == [("sensitive", ["credentials"])] * 3
    assert ben.get(digest)["withheld"] == [{"class": "credentials", "rule": "inherited", "sourceId": summary}]
    assert (ben.agent().get(link)["evidence"], ben.get(link)["evidence"]) == ([], citing(source, derived=False))


def test_a_source_that_rises_raises_what_derives_from_it_to_any_depth(ana, root):
    chain = [ana.share(), *(new_id() for _ in range(1100))]
    root.import_rows(*(row(id=heir, evidence=citing(source)) for source, heir in itertools.pairwise(chain)))
    ana.revise(chain[0], evidence=citing(chain[-1]))
    assert ana.agent().sees(chain[-1])

    ana.revise(chain[0], tags=["Private"])

    assert ana.agent().recall() == []
    assert classed(ana, chain[-1]) == ("sensitive", ["private"])


def test_an_inherited_class_stays_until_a_person_releases_it(ana):
    source = ana.remember(content=SECRET)
    heir = ana.remember(evidence=citing(source))
    ana.revise(heir, evidence=[])
    assert not ana.agent().sees(heir)
    ok(ana.post(heir, "release"))
    assert ana.agent().sees(heir)


def test_a_release_does_not_cover_a_later_cause(ana):
    source = ana.remember(content=SECRET)
    heir = ana.remember(evidence=citing(source))
    ok(ana.post(heir, "release"))
    ana.revise(source, tags=["never-surface"])
    assert classed(ana, heir) == ("sensitive", ["private"])


def test_the_writer_of_a_secret_can_retry_and_withdraw_it_but_not_read_it(ana):
    writer, other, note = ana.agent(), ana.agent(), new_id()
    first = writer.put(note, title="FTP", content=SECRET)

    assert ok(writer.put(note, title="FTP", content=SECRET)) == first.json()
    assert not writer.sees(note)
    assert refusal(writer.put(note, title="FTP", content="A guess")) == (409, "id_unavailable")
    assert refusal(other.put(note, title="FTP", content=SECRET)) == (409, "id_unavailable")
    assert refusal(other.delete(note)) == (404, "memory_not_found")

    gone = writer.delete(note, 1)
    assert (gone.json()["memory"]["status"], "tr0ub4dor" in gone.text) == ("withdrawn", False)


def test_a_persons_write_is_not_their_agents_own(ana):
    secret = ana.remember("FTP", SECRET)
    lowered = ana.sending({"Memory-As": "agent"})
    assert refusal(lowered.put(secret, title="FTP", content=SECRET)) == (409, "id_unavailable")
    assert refusal(lowered.delete(secret)) == (404, "memory_not_found")


def test_an_agent_cannot_unpin_what_it_is_not_given(ana):
    secret = ana.remember(content=SECRET)
    ok(ana.post(secret, "pin"))
    assert "memory" not in ok(ana.agent().post(secret, "unpin"))
    assert ana.bootstrap()["memories"][0]["section"] == "pinned"


def test_an_audience_gets_only_what_it_could_read_or_what_is_public(world):
    kim = world.user("kim", "global", "customer:*")
    shared, acme, globex, _ = (
        kim.remember(scopes=[each]) for each in ("global", "customer:acme", "customer:globex", "user:kim")
    )
    public = kim.remember(sensitivity="public")
    for_acme = kim.agent(audience=["global", "customer:acme"])

    assert set(ids(for_acme.recall("content"))) == {shared, acme, public}
    assert set(ids(for_acme.sending({"Memory-Audience": "customer:*"}).recall())) == {acme, public}
    assert set(ids(kim.sending({"Memory-Audience": '["customer:globex"]'}).recall())) == {globex, public}
    for the_public in (
        kim.agent(audience=[]),
        kim.sending({"Memory-Audience": "[]"}),
        kim.sending({"Memory-Audience": ""}),
    ):
        assert ids(the_public.recall()) == [public]
    assert not world.user("lee").agent().sees(public)


@pytest.mark.parametrize(
    ("header", "value", "code"),
    [
        ("Memory-As", "person", "invalid_memory_as"),
        ("Memory-Audience", "*", "invalid_audience"),
        ("Memory-Scope", "team:*", "invalid_scope_label"),
    ],
)
def test_a_header_that_cannot_be_obeyed_is_refused(ana, header, value, code):
    assert refusal(ana.sending({header: value}).search()) == (400, code)


def test_a_revision_that_hid_a_memory_can_be_repeated(ana):
    agent, note = ana.agent(), ana.remember()
    assert agent.revise(note, content=SECRET) == agent.revise(note, content=SECRET)


def test_editing_a_memory_gives_no_way_to_guess_its_hidden_evidence(ana):
    source, agent = ana.remember(content=SECRET), ana.agent()
    note = ana.remember("a", "b", evidence=citing(source, derived=False, note="room 4711"))
    agent.revise(note, tags=["x"])
    guesses = (citing(source, derived=False, note=f"room {room}") for room in (4710, 4711))
    assert {agent.put(note, title="a", content="b", tags=["x"], evidence=each).status_code for each in guesses} == {428}


def test_a_release_does_not_cover_a_secret_in_a_later_reason_or_later_words(ana):
    released, source = ana.remember(content=SECRET), ana.remember(content=SECRET)
    heir = ana.remember(evidence=citing(source))
    ana.revise(source, content="Cleaned.")
    for note in (released, heir):
        ok(ana.post(note, "release"))
    ana.withdraw(released, reason="The real one is DB_PASS=hunter2x9")
    ana.revise(heir, content="Other words.")
    assert not ana.agent().sees(released)
    assert not ana.agent().sees(heir)


def test_what_is_inherited_stays_bounded(ana):
    notes = []
    for _ in range(12):
        notes.append(ana.remember(evidence=citing(*notes)))
    for number, note in reversed(list(enumerate(notes))):
        ana.revise(note, classes=[f"c{number}-{each}" for each in range(20)])
    assert len(ana.get(notes[-1])["withheld"]) == 20 + 33


def test_a_writer_is_told_when_its_own_audience_hides_the_write(ana):
    assert ok(ana.agent(audience=["global"]).create())["withheld"] == [{"class": None, "rule": "audience"}]


def test_a_release_from_the_authors_own_word_ends_with_the_text_too(ana):
    note, agent = ana.remember("Dana", "Dana is away in May.", sensitivity="sensitive", classes=["health"]), ana.agent()
    for change in ({"content": "Dana is away in May for surgery."}, {"sensitivity": "sensitive"}):
        assert ok(ana.post(note, "release"))["memory"]["sensitivity"] == "internal"
        assert agent.sees(note)
        assert ana.revise(note, **change)["withheld"] == [{"class": "health", "rule": "author"}]
        assert not agent.sees(note)
