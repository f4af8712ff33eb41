"""Turns, and the consents that live in them."""

import pytest

from agent_memory.common.times import HOUR, MINUTE
from tests.support.world import ABSENT, DIVORCE, ENV_FILE, SECRET, citing, ids, ok, refusal

ASK = "Show me the staging FTP password."


@pytest.fixture
def env(ana):
    return ana.remember("Staging", ENV_FILE, source="deploy/.env", tags=["ops"])


@pytest.fixture
def story(ana):
    return ana.share("Dave's situation", DIVORCE, tags=["private"])


def test_the_users_request_gives_one_value_on_every_door(ana, env):
    turn = ana.harness().in_turn(ASK)
    agent = ana.agent().joining(turn.turn)

    given = [
        agent.get(env),
        *agent.recall("ftp"),
        *agent.recall(),
        *agent.bootstrap()["memories"],
        *ana.agent().tool("recall", q="ftp", turn=turn.turn)["memories"],
    ]

    assert [(each["id"], each["content"], each["source"], each["tags"]) for each in given] == [
        (env, SECRET, None, [])
    ] * 5
    assert not ana.agent().sees(env)


def test_one_value_gives_no_way_to_probe_or_change_the_rest(ana, env):
    ana.remember("Fruit", "Plums and pears.")
    turn = ana.harness().in_turn(ASK)
    assert turn.recall("quince-4-lantern")[0] == turn.recall("medlar-5-candle")[0]
    assert turn.recall(tag="ops") == []
    assert refusal(turn.put(env, "*", content=ENV_FILE)) == (409, "id_unavailable")
    assert refusal(turn.post(env, "pin")) == (404, "memory_not_found")


def test_nothing_an_agent_says_is_consent(ana, env):
    for agent in (ana.agent(), ana.harness().sending({"Memory-As": "agent"}), ana.sending({"Memory-As": "agent"})):
        turn = agent.in_turn(ASK)
        assert turn.recall(ASK) == []
        assert refusal(turn.warrant("consents", turn=turn.turn, ids=[env])) == (403, "person_required")
    assert ana.tool("recall", q=ASK, turn=ana.tool("turn", message=ASK)["turn"]) == {"memories": []}


def test_a_person_can_say_yes_in_their_agents_turn(ana, story):
    turn = ana.agent().in_turn()
    ok(ana.warrant("consents", turn=turn.turn, classes=["private"]))
    assert ids(turn.recall("marriage")) == ids(turn.recall(order="created")) == [story]


def test_a_turn_ends_with_the_next_of_its_session_or_after_an_hour(world, ana):
    harness = ana.harness()
    first, named, elsewhere = harness.in_turn(), harness.in_turn(session="a"), ana.harness().in_turn()
    second = harness.in_turn()
    assert refusal(first.search()) == (404, "turn_not_found")
    assert [each.search().status_code for each in (named, elsewhere, second)] == [200] * 3

    harness.in_turn(session="a")
    assert ana.tool("recall", turn=named.turn)["code"] == "turn_not_found"
    world.clock.now += HOUR
    assert refusal(second.search()) == (404, "turn_not_found")


def test_a_turn_is_good_for_its_user_only_and_its_handle_is_not_stored(world, ana, ben, root, story):
    turn = ana.harness().in_turn("Tell me about Dave's situation.").turn
    assert (
        ben.joining(turn).search().content == root.joining(turn).search().content == ben.joining("x").search().content
    )
    assert turn.encode() not in b"".join(path.read_bytes() for path in world.home.iterdir())


def test_a_consent_lapses_after_ten_minutes_and_holds_for_one_revision(world, ana, story):
    turn = ana.harness().in_turn()
    turn.consent(ids=[story])
    assert turn.sees(story)
    world.clock.now += 10 * MINUTE
    assert not turn.sees(story)

    turn.consent(classes=["private"])
    later = ana.remember(tags=["private"])
    assert (turn.sees(story), turn.sees(later)) == (True, False)
    ana.revise(story, content="And he is moving out.")
    assert not turn.sees(story)


def test_a_consent_never_widens_read_rights_or_an_audience(world, ana, ben, env):
    theirs, team = ben.remember(content=SECRET), ben.remember(content=SECRET, scopes=["team:web"])
    turn = ana.harness().in_turn(audience=["global", "team:web"])
    turn.consent(ids=[env, theirs, team])
    assert [turn.sees(each) for each in (env, theirs, team)] == [False, False, True]

    assert not turn.sending({"Memory-Audience": "global"}).sees(team)
    assert not ana.agent(read=["global"]).joining(turn.turn).sees(team)
    world.grant("user:ana")
    assert not turn.sees(team)


def test_a_turn_narrows_an_audience_and_never_widens_it(ana):
    shared, _ = ana.share(), ana.remember(scopes=["team:web"])
    assert ids(ana.agent().in_turn(audience=["global"]).recall()) == [shared]
    assert ids(ana.agent(audience=["global"]).in_turn(audience=["global", "team:*"]).recall()) == [shared]


def test_the_replies_are_the_same_whether_or_not_a_secret_exists(world, ana, env):
    world.clock.step = 0
    harness = ana.harness()
    opened = [
        ok(harness.warrant("turns", message=each)) | {"turn": ""} for each in (ASK, "Show me the moon landing key.")
    ]
    assert opened[0] == opened[1]
    turn = harness.in_turn()
    assert turn.consent(ids=[env]) == turn.consent(ids=[ABSENT]) == turn.consent(classes=["unknown"])


def test_an_old_password_does_not_make_the_request_ambiguous(ana, env):
    new = ana.remember("Staging", "FTP_PASS=new-9-value", supersedes=[env])
    assert [(each["id"], each["content"]) for each in ana.harness().in_turn(ASK).recall()] == [
        (new, "FTP_PASS=new-9-value")
    ]


def test_what_is_written_under_a_consent_keeps_the_classes(ana, story):
    turn = ana.harness().in_turn()
    turn.consent(ids=[story])
    summary = turn.remember("Summary", "Go easy on him.", evidence=citing(story))
    turn.revise(story, tags=[], sensitivity="internal", classes=[], content="All is well.")
    assert [ana.get(each)["classes"] for each in (story, summary)] == [["private"], ["private"]]


def test_records_of_another_store_are_gated_by_the_turn(ana):
    records = [
        {"id": "a", "content": "Lunch is at noon.", "labels": ["global"]},
        {"id": "b", "title": "Staging", "content": ENV_FILE, "labels": ["global"]},
        {"id": "c", "content": DIVORCE, "tags": ["private"], "guidance": "Be kind."},
        {"id": "d", "content": "A summary.", "derivedFrom": ["c"], "labels": ["global"]},
        {"id": "e", "content": "Perhaps.", "confidence": 0.5, "labels": ["global"]},
    ]
    harness = ana.harness()
    assert ok(harness.warrant("gate", records=records)) == {"records": records[:1], "guidance": ["Be kind."]}
    given = ok(harness.warrant("gate", records=records, turn=harness.in_turn(ASK, audience=["global"]).turn))["records"]
    assert [each["content"] for each in given] == ["Lunch is at noon.", SECRET]


def test_an_agent_cannot_end_its_harnesss_turn(ana):
    turn = ana.harness().in_turn("Hello.", session="chat")
    ana.agent().in_turn(session="chat")
    assert turn.recall() == []


@pytest.mark.parametrize(
    ("need", "given"),
    [
        ("the staging FTP password", [SECRET]),
        ("Dave's situation", [DIVORCE]),
        ("private", []),
        ("every password", []),
        ("the staging FTP password and Dave's situation", []),
    ],
)
def test_a_yes_to_a_need_frees_the_one_thing_that_it_names(ana, env, story, need, given):
    ana.remember("Staging FTP host", "It is in Oslo.")
    turn = ana.harness().in_turn()
    turn.consent(need=need)
    assert [each["content"] for each in ana.agent().joining(turn.turn).recall(withheld=True)] == given
