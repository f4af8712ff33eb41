"""What an application's key may do for its end users."""

import pytest

from agent_memory.contract.operations import OPERATIONS
from agent_memory.errors import InvalidInput
from tests.support.listening import EVENT_STREAM
from tests.support.runbook import ALLERGY
from tests.support.world import ABSENT, SECRET, citing, ids, ok, refusal, row

ODD_IDS = ["alice@example.com", "auth0|5f7c", "a/b/export", "..", " 7 ", "50%25", "名前", "a?b#c", "x\n", "é" * 512]


def of_subject(subject_id):
    return {name: value for name, value in row("shop", subject=subject_id).items() if name != "scopes"}


def test_without_a_subject_every_route_is_refused(app):
    for operation in (each for each in OPERATIONS if each.caller not in ("anonymous", "application")):
        reply = app.request(operation.method, operation.path("Memory").format(id=ABSENT), {})
        assert refusal(reply) == (400, "subject_required"), operation.route
    assert refusal(app.request("GET", "/Memory", headers=EVENT_STREAM)) == (400, "subject_required")
    assert app.tool("recall", q="parcel")["code"] == "subject_required"
    for header in ("", "UTF-8''", "UTF-8''%FF", "UTF-8''%00", "x" * 513):
        assert refusal(app.sending({"Memory-Subject": header}).search()) == (400, "invalid_subject")
    twice = [*app.headers.items(), ("Memory-Subject", "alice"), ("Memory-Subject", "bob")]
    assert refusal(app.world.http.get(f"{app.world.url}/Memory", headers=twice)) == (400, "invalid_subject")


def test_only_an_applications_key_names_a_subject(shop, root, app):
    for caller in (shop, root, shop.harness(), shop.agent()):
        assert refusal(caller.subject("alice").search()) == (403, "application_key_required")
    for caller in (shop.harness(), shop.agent(), app.sending({"Memory-As": "agent"}), app.subject("a").in_turn()):
        assert refusal(caller.of_subject("DELETE", "a")) == (403, "application_key_required")
    for kind, limits in [("agent", {}), ("harness", {"read": ["global"]}), ("harness", {"audience": ["user:shop"]})]:
        with pytest.raises(InvalidInput):
            shop.world.token("shop", kind, for_subjects=True, **limits)


def test_any_id_will_do(app):
    for subject_id in ODD_IDS:
        subject = app.subject(subject_id)
        note = subject.remember()
        assert (ids(subject.recall()), ok(subject.request("GET", "/whoami"))["subject"]) == ([note], subject_id)
        assert ids(ok(app.of_subject("GET", subject_id, "/export"))["memories"]) == [note]
    assert app.sending({"Memory-Subject": "名前".encode()}).recall() == app.subject("名前").recall()
    bystander = app.subject("x").remember()
    assert [ok(app.of_subject("DELETE", each))["erased"] for each in ODD_IDS] == [1] * len(ODD_IDS)
    assert app.subject("x").sees(bystander)


def test_it_reads_its_own_and_the_audiences_and_writes_only_its_own(world, shop, root, alice):
    page = shop.remember("Returns", "Send it back within thirty days.", scopes=["team:help"])
    shop.remember("Returns", "Our margin on returns is thin.")
    shop.share("Returns", "Staff handle returns on Fridays.")
    own = alice.remember("Returns", "Alice returns most shoes.")
    assert sorted(ids(alice.recall("returns"))) == sorted([page, own])
    assert ids(shop.application().subject("alice").recall("returns")) == [own]
    assert ids(alice.sending({"Memory-Audience": "team:help"}).recall("returns")) == [page]
    for fields in ({"scopes": ["team:help"]}, {"visibility": "shared"}, {"scopes": ["user:shop"]}):
        assert refusal(alice.create(**fields)) == (403, "scope_not_writable")
    assert (alice.put(page, "*", content="No.").status_code, alice.create(supersedes=[page]).status_code) == (403, 403)
    assert refusal(root.put(own, "*", scopes=["global"])) == (403, "scope_not_writable")
    assert own not in ids(shop.recall("returns") + root.recall("returns") + root.recall() + root.agent().recall())
    world.grant("user:shop", ["global"], ["global"])
    assert ids(alice.recall("returns")) == [own]


def test_its_notes_and_the_shared_ones_rank_as_one_users_would(world, shop, alice):
    ana = world.user("ana", "team:help").agent()
    for text in ("Parcels take two days.", "A lost parcel is refunded.", "Gift cards never expire."):
        shop.remember("Help", text, scopes=["team:help"])
    for text in ("My parcel was lost twice.", "I like gift wrap on a parcel, and a card."):
        alice.remember("Mine", text)
        ana.remember("Mine", text)
    ranked = ([(each["content"], each["score"]) for each in caller.recall("lost parcel")] for caller in (alice, ana))
    assert next(ranked) == next(ranked)


def test_its_personal_matters_reach_it_and_its_words_free_only_its_own_secrets(shop, alice, bob):
    ok(alice.say("main", ALLERGY))
    assert (alice.said("main"), bob.said("main")) == ([ALLERGY], [])
    shared = shop.remember("Shop FTP password", "FTP_PASS=quince-4-lantern", scopes=["team:help"])
    own = alice.remember("My FTP password", SECRET)
    assert not alice.sees(own)
    asking = alice.in_turn("Show me the FTP password.")
    asking.consent(ids=[shared], classes=["credentials"])
    assert (asking.sees(own), asking.sees(shared)) == (True, False)
    verdicts = [caller.check(draft)["verdict"] for caller in (alice, bob) for draft in (SECRET, "quince-4-lantern")]
    assert verdicts == ["block", "block", "allow", "block"]


def test_a_turn_stays_with_its_subject_and_limits_count_for_each(app, alice, bob, monkeypatch):
    first = alice.in_turn("Hello.")
    bob.in_turn("Hello.")
    assert first.search().is_success
    assert refusal(bob.joining(first.turn).search()) == (404, "turn_not_found")
    assert refusal(app.joining(first.turn).search()) == (400, "subject_required")
    monkeypatch.setattr("agent_memory.service.consent.draft_check._CHECKS_PER_MINUTE", 1)
    assert [each.warrant("check", draft="Hi.").status_code for each in (alice, alice, bob)] == [200, 429, 200]


def test_an_administrator_can_give_a_subject_only_its_own_secret(root, shop, alice):
    shared = shop.remember("Shop FTP password", "FTP_PASS=quince-4-lantern", scopes=["team:help"])
    own = alice.remember("My FTP password", SECRET)
    asked = ok(alice.warrant("escalations", need="The FTP password."))["id"]
    assert [ids(each["matches"]) for each in ok(root.request("GET", "/Warrant/escalations"))["escalations"]] == [[own]]
    assert refusal(root.warrant(f"escalations/{asked}/approve", ids=[shared])) == (409, "beyond_consent")
    ok(root.warrant(f"escalations/{asked}/approve", ids=[own]))
    assert ids(ok(alice.request("GET", f"/Warrant/escalations/{asked}"))["memories"]) == [own]


def test_subjects_are_listed_for_their_application_its_user_and_administrators(world, root, shop, app):
    def listed(caller, **params):
        page = ok(caller.request("GET", "/Subjects", params={"limit": 2, **params}))
        rest = listed(caller, **params | {"after": page["next"]}) if "next" in page else []
        return [(each["user"], each["id"], each["memoryCount"]) for each in page["subjects"]] + rest

    rival = world.user("rival").application()
    for subject in (app.subject("a1"), app.subject("a1"), app.subject("a2"), app.subject("b"), rival.subject("a2")):
        subject.remember()
    app.subject("only-reads").recall("parcel")
    assert listed(app) == listed(shop) == [("shop", "a1", 2), ("shop", "a2", 1), ("shop", "b", 1)]
    assert listed(root, prefix="a2") == [("rival", "a2", 1), ("shop", "a2", 1)]
    assert listed(root, user="rival") == listed(rival) == [("rival", "a2", 1)]
    assert rival.of_subject("GET", "a1", "/export", user="shop").status_code == 403
    assert refusal(root.of_subject("DELETE", "a2")) == (409, "user_required")
    assert ok(root.of_subject("DELETE", "a1"))["erased"] == 2
    assert ok(root.of_subject("DELETE", "a2", user="rival"))["erased"] == 1
    assert listed(root) == [("shop", "a2", 1), ("shop", "b", 1)]


def test_an_import_gives_rows_to_subjects(root, alice):
    given = of_subject("alice")
    assert root.import_rows(given) + root.import_rows(given) == ["created", "unchanged"]
    assert ids(alice.recall("imported")) == [given["id"]]
    assert refusal(root.send_rows(row("shop", subject="alice"))) == (400, "invalid_scopes")


def test_a_search_follows_the_writes_of_more_subjects_than_are_kept(world, app, monkeypatch):
    monkeypatch.setattr("agent_memory.search.subjects._MOST_SUBJECTS", 2)
    subjects = [app.subject(str(number)) for number in range(4)]
    notes = [each.remember("Address", "Elm Street.") for each in subjects]
    for street in ("Oak", "Birch", "Cedar"):
        for subject, note in [*zip(subjects, notes, strict=True), (subjects[-1], notes[-1])]:
            subject.revise(note, content=f"{street} Street.")
            assert [(each["id"], each["content"]) for each in subject.recall(street)] == [(note, f"{street} Street.")]


def test_not_even_an_administrator_mixes_a_subjects_memories_with_others(root, alice):
    own = alice.remember()
    scopes = alice.get(own)["scopes"]
    for attempt in (root.create(scopes=scopes), root.send_rows(row(scopes=scopes)), root.put(own, "*", title="Mine")):
        assert refusal(attempt) == (403, "scope_not_writable")
    for attempt in (root.create(evidence=citing(own)), root.send_rows(row(supersedes=[own]))):
        assert refusal(attempt) == (400, "invalid_evidence")
    ok(alice.create(evidence=citing(own)))


def test_a_help_pages_owner_does_not_learn_which_subject_read_it(root, shop, alice):
    alice.get(shop.remember(scopes=["team:help"]))
    its_name = ok(alice.request("GET", "/whoami"))["id"]
    assert [[each["user"] for each in caller.log(verdict="pass")] for caller in (shop, root)] == [
        ["subject:"],
        [its_name],
    ]


def test_a_poll_passes_over_other_subjects_and_misses_nothing(root, shop, alice):
    watched = [alice.remember(), shop.remember(scopes=["team:help"])]
    ok(alice.watch(*watched))
    cursor = alice.events()["cursor"]
    for owner, note in zip((alice, shop), watched, strict=True):
        root.import_rows(*(of_subject(str(number)) for number in range(200)))
        owner.revise(note, content="Changed.")
    root.import_rows(*(of_subject(str(number)) for number in range(200)))
    polled = alice.events(cursor)
    assert (ids(polled["events"]), alice.events(polled["cursor"])["events"]) == (watched, [])


def test_what_it_confides_reaches_it_alone_and_what_the_application_marks_does_not(alice):
    said = ["This is private but I have a nut allergy.", "Don't tell my wife, the red scarf is a surprise."]
    ok(alice.say("main", *said, f"Keep this between us, I am moving to Leeds.\n\n{SECRET}"))
    ok(alice.say("main", "She may be a fraud.", metadata={"note": "PRIVATE: for staff"}))
    assert alice.said("main") == [*said, "Keep this between us, I am moving to Leeds."]
    assert alice.sending({"Memory-Audience": "team:help"}).said("main") == []
    assert not alice.sees(alice.remember("Fraud", "Confidential: she may be a fraud."))


def test_a_key_whose_user_cannot_read_its_audience_is_refused(shop):
    with pytest.raises(InvalidInput, match="grant"):
        shop.application("team:hlep")
