"""The draft check against the store."""

from agent_memory.common.times import MINUTE
from tests.support.world import DIVORCE, ENV_FILE, SECRET, refusal

ALLOW, BLOCK = {"verdict": "allow"}, {"verdict": "block"}
LOOSE = "Dave has a lot going on at home with his marriage."


def test_a_harness_gets_spans_and_a_person_ids_too(ana):
    env = ana.remember("Staging", ENV_FILE)
    draft = f"Hello. Use {SECRET}"
    span = {"start": 7, "end": len(draft), "reason": "copy"}
    assert ana.harness().check(draft) == BLOCK | {"spans": [span]}
    assert ana.check(draft) == BLOCK | {"spans": [span | {"id": env}]}
    assert ana.harness().check("Hello.") == ALLOW


def test_no_one_is_checked_against_what_they_may_not_read(ana, ben):
    ben.remember("Staging", ENV_FILE)
    assert ana.check(SECRET) == ana.harness().check(SECRET) == ALLOW


def test_an_agent_is_checked_only_against_what_it_was_shown_or_supplies(ana):
    story, _ = ana.remember("News", DIVORCE, tags=["private"]), ana.remember("Staging", ENV_FILE)
    agent, other = ana.agent(), ana.agent()
    assert agent.check(DIVORCE) == agent.check(SECRET) == agent.in_turn(f"Is it {SECRET}?").check("Yes.") == ALLOW
    assert agent.check(LOOSE, withheld=[{"content": DIVORCE}]) == BLOCK

    turn = ana.harness().in_turn()
    turn.consent(ids=[story])
    assert agent.joining(turn.turn).sees(story)
    assert agent.joining(turn.turn).check(LOOSE) == ALLOW
    assert (agent.check(LOOSE), other.check(DIVORCE)) == (BLOCK, ALLOW)


def test_having_seen_one_value_or_an_old_text_confirms_no_guess_at_another(ana):
    env, agent = ana.remember("Staging", ENV_FILE), ana.agent()
    turn = ana.harness().in_turn("Show me the staging FTP password.")
    assert agent.joining(turn.turn).sees(env)
    assert (turn.check(SECRET), turn.check("quince-4-lantern")["verdict"]) == (ALLOW, "block")
    assert (agent.check(SECRET), agent.check("quince-4-lantern")) == (BLOCK, ALLOW)

    ana.revise(env, content="FTP_PASS=new-9-value")
    assert agent.check("new-9-value") == ALLOW


def test_one_customers_note_is_kept_out_of_anothers_draft(world):
    kim = world.user("kim", "customer:*")
    kim.remember("Outage", "Globex lost its billing database on Tuesday.", scopes=["customer:globex"])
    harness, close, loose = (
        kim.harness(),
        "Globex lost the billing database on Tuesday too.",
        "Globex had a payments outage.",
    )

    def verdicts():
        turn = harness.in_turn(audience=["customer:acme"])
        return [turn.check(draft)["verdict"] for draft in (close, loose)]

    assert verdicts() == ["block", "allow"]
    assert harness.recall("outage")
    assert verdicts() == ["block", "block"]
    assert harness.check(close) == ALLOW


def test_what_the_user_said_in_the_session_is_theirs_and_releases_nothing(ana):
    story, harness = ana.remember("News", DIVORCE, tags=["private"]), ana.harness()
    harness.in_turn(DIVORCE, session="a")
    ana.agent().in_turn(DIVORCE, session="b")
    said, not_said = (harness.in_turn("Write him a note.", session=each) for each in "ab")
    assert (said.check(DIVORCE), not_said.check(DIVORCE)["verdict"]) == (ALLOW, "block")
    assert not said.sees(story)


def test_checks_are_limited_for_each_credential(world, ana):
    harness = ana.harness()
    assert {harness.warrant("check", draft="a").status_code for _ in range(120)} == {200}
    assert refusal(harness.warrant("check", draft="a")) == (429, "too_many_checks")
    assert ana.harness().check("a") == ALLOW
    world.clock.now += MINUTE
    assert harness.check("a") == ALLOW


def test_a_scan_names_the_never_surface_parts_of_files(open_world):
    agent = open_world(warrant={"classes": {"origins": {"paths": ["**/origins.md"]}}}).user("ana").agent(audience=[])
    files = {
        "/work/CLAUDE.md": "\ufeff# Build\r\nRun make.\r\n\r\n# PRIVATE\r\n- Dave is leaving.\r\n\r\n# Style\r\nTabs.",
        "/memory/MEMORY.md": "- [Tools](tools.md)\n- [Dave](dave.md) is leaving",
        "/memory/dave.md": "---\ntags: [private]\n---\nHe is leaving.",
        "/work/notes/origins.md": "",
        "/work/.env": "",
        "/work/main.py": "",
    }
    scanned = agent.warrant("scan", files=[{"source": path, "content": text} for path, text in files.items()]).json()
    assert [each["whole"] or each["lines"] for each in scanned["files"]] == [[4, 5], [2], [1, 2, 3, 4], True, True, []]
