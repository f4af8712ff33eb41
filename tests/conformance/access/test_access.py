"""Who is calling, and what they may read and write."""

import pytest

from agent_memory.common.times import HOUR, MINUTE
from agent_memory.errors import Conflict
from tests.support.world import ABSENT, citing, ids, new_id, ok, refusal, row


def upsert(caller, *records):
    body = {"operation": "upsert", "database": "memory", "table": "ScopeGrant", "records": records}
    return caller.request("POST", "/", body)


def sign_in(world, name, password):
    return world.http.get(f"{world.url}/whoami", auth=(name, password))


@pytest.mark.parametrize(
    "header", [None, "Bearer amt_wrong", "Bearer", "Basic !!!", "Basic YW5h", "Digest a", "Basic /w=="]
)
def test_nothing_but_health_answers_without_a_credential(world, header):
    headers = {"Authorization": header} if header else {}
    for method, path in [("GET", "/Memory"), ("PUT", f"/Memory/{ABSENT}"), ("POST", "/"), ("POST", "/mcp")]:
        assert refusal(world.http.request(method, world.url + path, headers=headers)) == (401, "principal_required")
    assert ok(world.http.get(f"{world.url}/health"))["status"] == "ok"


def test_a_password_is_a_person_with_the_grants_of_user_and_role(world):
    world.user("zoë", "team:web", role="support", password="pass:wörd")
    world.grant("role:support", read=["customer:*"])

    assert ok(sign_in(world, "zoë", "pass:wörd")) == {
        "id": "zoë",
        "kind": "person",
        "read": ["customer:*", "team:web", "user:zoë"],
        "write": ["team:web", "user:zoë"],
    }


def test_a_wrong_password_looks_like_an_unknown_user(world, ana):
    world.user("kim", password="right")
    answers = {sign_in(world, name, "wrong").content for name in ("kim", "nobody", "ana")}
    assert len(answers) == 1
    assert refusal(sign_in(world, "ana", "")) == (401, "principal_required")


def test_guessing_is_slowed_and_tokens_still_work(world):
    kim = world.user("kim", password="right")
    assert [sign_in(world, "kim", f"guess {n}").status_code for n in range(7)] == [401] * 5 + [429] * 2
    slowed = sign_in(world, "kim", "right")
    assert (slowed.status_code, slowed.headers["Retry-After"]) == (429, "1")
    assert kim.recall() == []

    world.clock.now += MINUTE
    assert sign_in(world, "kim", "right").is_success


def test_an_old_password_stops_at_once(world):
    world.user("kim", password="first")
    assert sign_in(world, "kim", "first").is_success
    world.service.accounts.set_password("kim", "second")
    assert [sign_in(world, "kim", each).status_code for each in ("first", "second")] == [401, 200]


def test_no_password_or_token_is_stored(world):
    kim = world.user("kim", password="correct horse")
    stored = b"".join(path.read_bytes() for path in world.home.iterdir())
    assert b"correct horse" not in stored
    assert kim.token.encode() not in stored


def test_revoking_expiry_and_removal_apply_from_the_next_request(world, ana):
    revoked, expiring, kept = ana.agent(), ana.agent(expires_at=world.clock.now + HOUR), ana.agent()
    assert [each.search().status_code for each in (revoked, expiring, kept)] == [200, 200, 200]

    world.service.accounts.revoke_token(revoked.token)
    world.clock.now += HOUR
    assert [each.search().status_code for each in (revoked, expiring, kept)] == [401, 401, 200]

    world.service.accounts.remove_user("ana")
    assert kept.search().status_code == 401
    with pytest.raises(Conflict):
        world.user("ana")


def test_a_memory_is_read_by_its_owner_and_by_holders_of_one_label(world, ana, ben, eve, root):
    private, team = ana.remember(), ana.remember(scopes=["team:web", "user:ana"])
    assert [each.sees(private) for each in (ana, ben, eve, root)] == [True, False, False, True]
    assert [each.sees(team) for each in (ana, ben, eve, root)] == [True, True, False, True]


def test_a_changed_grant_applies_from_the_next_request(world, ana, ben):
    note = ana.remember("Plan", "The roadmap.", scopes=["team:web"])
    assert ids(ben.recall("roadmap")) == [note]
    world.grant("user:ben")
    world.grant("user:ana")
    assert ben.recall("roadmap") == []
    assert ids(ana.recall("roadmap")) == [note]


def test_labels_match_whole_and_are_never_patterns(world, root):
    labels = ["customer:acme", "customer:acme-corp", "team:a_b", "team:a-b"]
    notes = [root.remember("Note", "Shared words.", scopes=[label]) for label in labels]
    kim = world.user("kim", labels[0], labels[2])

    assert set(ids(kim.recall())) == set(ids(kim.recall("words"))) == {notes[0], notes[2]}
    assert kim.recall(scope="team:%") == kim.recall("words", scope="team:a-b") == []


def test_a_wildcard_covers_its_namespace_and_never_global(world, root):
    notes = [root.remember(scopes=[label]) for label in ("team:web", "teams:web", "global")]
    kim = world.user("kim", "team:*", "global:*")
    assert [kim.sees(note) for note in notes] == [True, False, False]


def test_some_patterns_grant_nothing(ana, eve, root):
    notes = [ana.remember(), root.remember(scopes=["team:late"]), root.remember(scopes=["team:0"])]
    patterns = ["user:ana", "user:*", "*", "*:*", "team:l*", *(f"team:{n}" for n in range(251)), "team:late"]

    assert ok(upsert(root, {"id": "user:eve", "read": patterns}))["ignoredPatterns"] == 6
    assert [eve.sees(note) for note in notes] == [False, False, True]


def test_the_upsert_keeps_a_list_that_it_leaves_out(eve, root):
    assert ok(upsert(root, {"id": "user:eve", "read": ["team:ops"]}))["upserted_hashes"] == ["user:eve"]
    me = ok(eve.request("GET", "/whoami"))
    assert (me["read"], me["write"]) == (["team:ops", "user:eve"], ["global", "user:eve"])


def test_only_a_super_user_in_person_administers(world, ana, root):
    narrowed = world.token("root", "person", read=["global"])
    for caller, code in [
        (ana, "super_user_required"),
        (narrowed, "super_user_required"),
        (root.agent(), "person_required"),
    ]:
        assert refusal(upsert(caller, {"id": "user:ana", "read": ["team:*"]})) == (403, code)
        assert refusal(caller.send_rows(row())) == (403, code)
        assert refusal(caller.search(includeWithdrawn=True)) == (403, "include_withdrawn_forbidden")


def test_every_label_of_a_write_must_be_writable(world, ana):
    assert refusal(ana.create(scopes=["global", "team:ops"])) == (403, "scope_not_writable")
    assert refusal(ana.create(scopes=["user:ben"])) == (403, "scope_not_writable")
    note = ana.share()
    assert refusal(ana.put(note, 1, scopes=["team:ops"])) == (403, "scope_not_writable")

    world.grant("user:ana")
    assert refusal(ana.put(note, 1, title="New")) == (403, "scope_not_writable")
    assert ana.withdraw(note)["status"] == "withdrawn"


def test_only_the_owner_or_a_super_user_edits(ana, ben, root):
    note, other = ana.share(), ben.share()
    attempts = [
        ben.put(note, 1, title="Mine"),
        ben.delete(note),
        ben.link(note, other),
        ben.request("GET", f"/Memory/{note}/candidates"),
        *(ben.post(note, action) for action in ("confirm", "restore", "release")),
    ]
    assert {refusal(each) for each in attempts} == {(403, "not_memory_owner")}

    root.revise(note, title="Fixed")
    assert (ana.get(note)["ownerId"], ana.get(note)["lastEditor"]["principalId"]) == ("ana", "root")


def test_unreadable_looks_like_missing(ana, eve):
    hidden, mine = ana.remember(scopes=["team:web"]), eve.remember()

    def answers(target):
        responses = [
            eve.fetch(target),
            eve.delete(target),
            eve.delete(target, revision=None),
            eve.link(target, mine),
            eve.link(mine, target),
            eve.create(supersedes=[target]),
            eve.request("GET", f"/Memory/{target}/candidates"),
            *(eve.post(target, action) for action in ("pin", "confirm", "restore", "release")),
        ]
        assert {refusal(each) for each in responses} == {(404, "memory_not_found")}
        cites = eve.create(evidence=citing(target))
        assert refusal(cites) == (400, "invalid_evidence")
        return [each.content for each in [*responses, cites]]

    assert answers(hidden) == answers(ABSENT)
    assert refusal(eve.put(hidden, title="a", content="b")) == (409, "id_unavailable")
    assert refusal(eve.put(hidden, 1, title="a")) == (409, "id_unavailable")


def test_a_token_is_narrower_than_its_user_and_never_wider(ana, root):
    private, team, ops = ana.remember(), ana.remember(scopes=["team:web"]), root.remember(scopes=["team:ops"])
    narrow = ana.agent(read=["team:*"], write=["team:*"])

    assert [narrow.sees(each) for each in (private, team, ops)] == [False, True, False]
    assert [narrow.create(scopes=[each]).status_code for each in ("team:web", "team:ops", "global")] == [201, 403, 403]


def test_a_token_that_writes_nothing_withdraws_nothing(ana):
    note = ana.remember()
    assert refusal(ana.agent(write=[]).delete(note)) == (403, "scope_not_writable")


def test_a_flagged_memory_is_for_its_owner_and_those_cleared_for_all_customers(world, ana, ben, root):
    flag = {"kind": "possible-customer-detail", "since": "2029-01-01T00:00:00.000Z", "source": "pattern"}
    old = ana.share()
    flagged = row(contentFlag={**flag, "labels": ["customer:acme"]}, supersedes=[old])
    root.import_rows(flagged)
    cleared, one_customer = world.user("kim", "global", "customer:*"), world.user("lee", "global", "customer:acme")
    no_label = world.user("max", "customer:*")

    readers = [each.sees(flagged["id"]) for each in (ana, cleared, ben, one_customer, no_label)]
    assert readers == [True, True, False, False, False]
    assert ana.get(flagged["id"])["contentFlag"] == flag
    assert cleared.recall(flagged=True)[0]["contentFlag"]["labels"] == ["customer:acme"]
    ok(ana.post(old, "accept-replacement"))
    assert (ben.get(old)["status"], ben.get(old)["supersededBy"]) == ("superseded", None)
    assert "quarantineNote" in ana.tool("revise", id=flagged["id"], revision=1, tags=["checked"])

    assert ana.revise(flagged["id"], content="Still flagged.")["contentFlag"] == flag
    ana.withdraw(old)
    assert ana.revise(flagged["id"], scopes=["team:web"])["contentFlag"] is None


def test_the_mount_is_a_setting_and_answers_with_or_without_a_slash(open_world):
    kim = open_world(urlPath="team/Notes", mcp=False).user("kim")
    assert kim.request("PUT", f"/team/Notes/{new_id()}", {"title": "a", "content": "b"}).status_code == 201
    assert [kim.request("GET", path).status_code for path in ("/team/Notes", "/team/Notes/")] == [200, 200]
    assert refusal(kim.request("GET", "/Memory")) == refusal(kim.request("POST", "/mcp")) == (404, "not_found")


def test_a_password_past_the_limit_is_refused_unread(world):
    world.user("kim", password="right")
    assert {sign_in(world, "kim", "a" + "\u0301\u0316" * 600).status_code for _ in range(7)} == {401}
