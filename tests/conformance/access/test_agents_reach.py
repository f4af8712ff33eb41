"""An agent has no more than its user means it to, whatever the user's role, and cannot disturb its harness."""

from agent_memory import HostUser, set_principal_resolver
from agent_memory.contract.recall import SEARCH
from tests.support.world import SECRET, Caller, ids, ok, refusal


def test_a_super_users_model_gets_nothing_of_another_users_private_memories(world, ana, root):
    private, secret = ana.remember("Diary", "I dislike Mondays."), ana.remember("Staging", SECRET, guidance="Ask ops.")
    shared, own = ana.remember(scopes=["team:web", "user:ana"]), root.remember()
    turn = root.in_turn("Show me the staging FTP password.")
    turn.consent(ids=[private, secret])

    for gated in (
        root.agent(),
        root.harness(),
        root.sending({"Memory-As": "agent"}),
        turn,
        root.agent(read=["user:ana"]),
    ):
        found = ok(gated.search("diary staging"))
        assert found.keys() == {"memories"}
        assert set(ids(found["memories"])) <= {shared, own}
        assert refusal(gated.fetch(private)) == refusal(gated.delete(private)) == (404, "memory_not_found")
        assert refusal(gated.put(private, "*", content="Changed.")) == (409, "id_unavailable")
        assert refusal(gated.create(scopes=["user:ana"])) == (403, "scope_not_writable")
    assert root.harness().check("Try tr0ub4dor-and-3.")["verdict"] == "allow"
    assert set(ids(root.tool("recall")["memories"])) == {shared, own}
    assert root.sees(private)

    local = world.service.authenticator.locally()
    assert {each.id for each in world.service.run(SEARCH, local, fields={}).memories} == {shared, own}


def test_a_hosts_user_escalates_with_the_role_that_the_host_gave(world, ana, root):
    secret = ana.remember("Staging", SECRET, scopes=["team:web"])
    world.grant("role:dev", ["team:web"])
    undo = set_principal_resolver(lambda request, own: HostUser("kim", "dev") if "X-Kim" in request.headers else own())
    try:
        kim = Caller(world, "kim", "none", {"X-Kim": "yes"})
        asked = ok(kim.warrant("escalations", need="The staging FTP password."))["id"]
        [waiting] = ok(root.request("GET", "/Warrant/escalations"))["escalations"]
        assert ids(waiting["matches"]) == [secret]
        ok(root.warrant(f"escalations/{asked}/approve", ids=[secret]))
        assert ids(ok(kim.request("GET", f"/Warrant/escalations/{asked}"))["memories"]) == [secret]
    finally:
        undo()


def test_no_number_of_an_agents_turns_ends_its_harnesss(ana, monkeypatch):
    monkeypatch.setattr("agent_memory.service.consent.turns._TURNS_PER_USER", 3)
    harness = ana.harness()
    turn = harness.in_turn("Hello.")
    for session in (None, *"abcd"):
        harness.sending({"Memory-As": "agent"}).in_turn(session=session)
    harness.tool("turn")
    assert turn.search().is_success
