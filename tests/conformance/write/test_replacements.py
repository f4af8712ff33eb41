"""A link hides an older memory only if its readers can have the newer, or its owner agrees. Chains hold."""

import pytest

from agent_memory.common.times import HOUR, iso
from tests.support.world import SECRET, citing, ids, new_id, ok, refusal, row

CUSTOMERS = {"patterns": {"hosts": [{"label": "customer:acme", "host": "acme.example"}]}}
OUT_OF_REACH = {
    "held": {"content": "One review\u202e will do."},
    "flagged": {"content": "One review will do for acme.example."},
    "sensitive": {"content": f"One review will do. {SECRET}"},
    "expired": {"content": "One review will do.", "validUntil": "2020-01-01"},
}


@pytest.fixture
def world(open_world):
    return open_world(customerContentCheck=CUSTOMERS)


def deploy_days(caller):
    mondays = caller.share("Deploy day", "We ship on Mondays.")
    wednesdays = caller.share("Deploy day", "We ship on Wednesdays.", supersedes=[mondays])
    return mondays, wednesdays, caller.share("Deploy day", "We ship on Fridays.", supersedes=[wednesdays])


@pytest.mark.parametrize(
    "remove", [lambda ana, id: ana.delete(id), lambda ana, id: ana.post(id, "erase")], ids=["withdrawn", "erased"]
)
def test_a_chain_holds_without_its_middle_and_the_reply_names_what_comes_back(ana, remove):
    mondays, wednesdays, fridays = deploy_days(ana.agent())

    assert "restored" not in ok(remove(ana, wednesdays))["memory"]
    assert ids(ana.agent().recall("when do we ship")) == [fridays]
    assert ana.get(mondays)["supersededBy"] == fridays

    assert ok(remove(ana, fridays))["memory"]["restored"] == [mondays]
    assert ids(ana.agent().recall("when do we ship")) == [mondays]


def test_a_chain_through_a_withdrawn_memory_makes_no_loop_and_can_be_cut(ana):
    mondays, wednesdays, fridays = deploy_days(ana)
    ana.withdraw(wednesdays)
    assert refusal(ana.link(mondays, fridays)) == (409, "supersede_cycle")

    assert ok(ana.post(mondays, "restore"))["memory"]["status"] == "active"
    ok(ana.link(mondays, fridays))
    assert ids(ana.recall()) == [mondays]


@pytest.mark.parametrize("why", OUT_OF_REACH)
def test_a_replacement_that_readers_cannot_have_waits_for_the_owner(ana, ben, why):
    rule, agent = ana.share("Reviews", "Two people review each change."), ana.agent()
    ok(ana.post(rule, "pin"))
    before = agent.get(rule)

    written = ok(ben.agent().create("Reviews", scopes=["global"], supersedes=[rule], **OUT_OF_REACH[why]))

    assert written["pendingSupersedes"] == [rule]
    assert [(each["id"], each["section"]) for each in agent.bootstrap()["memories"]] == [(rule, "pinned")]
    assert agent.get(rule) == before
    assert (ana.inbox(), ben.inbox()) == (([rule], []), ([], []))
    assert ana.get(rule)["proposedReplacements"] == [written["id"]] * (why != "flagged")

    assert refusal(agent.post(rule, "accept-replacement")) == (403, "person_required")
    assert refusal(ben.post(rule, "accept-replacement")) == (403, "not_memory_owner")
    assert ok(ana.post(rule, "accept-replacement"))["memory"]["status"] == "superseded"
    assert ana.inbox() == ([], [])
    assert refusal(ana.post(rule, "accept-replacement")) == (409, "no_proposal")


def test_the_owner_hears_of_a_proposal_and_can_turn_it_down(ana, ben):
    rule, agent = ana.share(), ana.agent()
    cursors = [each.events()["cursor"] for each in (ana, agent)]
    newer = ben.share(supersedes=[rule], **OUT_OF_REACH["sensitive"])
    heard = [
        [(each["id"], each["kind"]) for each in caller.events(cursor)["events"]]
        for caller, cursor in zip((ana, agent), cursors, strict=True)
    ]
    assert heard == [[(rule, "flagged")], []]

    ok(ana.post(rule, "restore"))
    assert (ana.inbox(), ben.get(newer)["supersedes"]) == (([], []), [])


def test_the_owner_as_a_person_needs_no_second_step_and_her_agent_does(ana):
    by_hand, by_agent, linked_later = ana.share(), ana.share(), ana.share()
    ana.share(supersedes=[by_hand], sensitivity="sensitive")
    secret = ana.agent().share(supersedes=[by_agent], sensitivity="sensitive")
    ok(ana.link(secret, linked_later))
    assert ids(ana.agent().recall()) == ana.inbox()[0] == [by_agent]


def test_a_link_follows_what_becomes_of_the_replacement(ana, ben, root):
    rule = ana.share()
    newer = ben.share(supersedes=[rule], **OUT_OF_REACH["held"])

    ok(root.post(newer, "release"))
    assert (ana.get(rule)["status"], ana.inbox()) == ("superseded", ([], []))

    assert ben.revise(newer, sensitivity="sensitive")["restored"] == [rule]
    assert (ids(ana.agent().recall()), ana.inbox()) == ([rule], ([rule], []))

    ben.withdraw(newer)
    assert ana.inbox() == ([], [])


def test_a_replacement_that_expires_stops_hiding(world, ana, ben):
    rule = ana.share()
    ben.share(supersedes=[rule], validUntil=iso(world.clock.now + 3 * HOUR))
    for status in ("superseded", "superseded", "active"):
        world.clock.now += HOUR + 1
        world.service.worker.run_due()
        assert ana.get(rule)["status"] == status
    assert ana.inbox() == ([rule], [])


def test_an_internal_note_does_not_take_a_public_one_from_the_public(ana):
    public = ana.share(sensitivity="public")
    ana.agent().share(supersedes=[public])
    assert ids(ana.agent(audience=[]).recall()) == [public]


def test_a_second_replacement_is_told_of_the_first(ana, ben, eve):
    old = ana.share()
    ana.share(supersedes=[old], sensitivity="sensitive")
    first = ok(ben.agent().create(scopes=["global"], supersedes=[old]))
    assert "rivals" not in first

    rival = {"id": first["id"], "ownerId": "ben", "replaces": old}
    second = eve.agent().tool("remember", title="t", content="c", scopes=["global"], supersedes=[old])
    assert second["rivals"] == [rival]
    linker = eve.agent()
    assert ok(linker.link(linker.share(supersedes=[second["id"]]), old))["memory"]["rivals"] == [rival]


def test_a_row_imported_as_superseded_stays_so_while_its_link_waits(ana, root):
    old, newer = row(status="superseded"), new_id()
    root.import_rows(old)
    root.import_rows(row("ben", id=newer, supersedes=[old["id"]], sensitivity="sensitive"))
    assert (ana.agent().recall(), ana.inbox()) == ([], ([old["id"]], []))
    assert root.withdraw(newer)["restored"] == [old["id"]]


@pytest.mark.parametrize("role", ["member", "super_user"])
def test_a_reviewer_moves_a_flagged_replacement_to_its_customer(world, ana, ben, role):
    reviewer, rule = world.user("dave", "global", "customer:*", role=role), ana.share()
    newer = ben.share(supersedes=[rule], **OUT_OF_REACH["flagged"])

    reviewer.revise(newer, scopes=["customer:acme"])

    assert (reviewer.get(newer)["supersedes"], ana.get(rule)["status"], ana.inbox()) == ([], "active", ([], []))
    logged = [(each["user"], each["memoryId"], each["reason"]) for each in ben.log() if each["event"] == "review"]
    assert logged == [("dave", newer, "moved to customer:acme")]


def test_what_cites_a_memory_is_flagged_only_once_it_is_hidden(ana, ben):
    rule = ana.share()
    citer = ana.share(evidence=citing(rule))
    ben.share(supersedes=[rule], **OUT_OF_REACH["held"])
    assert ana.get(citer)["needsReview"] is None
    ok(ana.post(rule, "accept-replacement"))
    assert ana.get(citer)["needsReview"]["sourceId"] == rule


def test_only_an_import_brings_the_replacement_that_an_imported_row_awaits(ana, ben, root):
    old, expired = row(status="superseded"), row("ben", validUntil="2020-01-01")
    root.import_rows(old, expired)
    ok(ben.agent().link(expired["id"], old["id"]))
    assert ids(ana.agent().recall()) == [old["id"]]
