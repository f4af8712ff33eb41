"""A customer's details in a global memory, or in another customer's: the flag, the model's check, and the review."""

import pytest

from agent_memory.common.times import MINUTE
from agent_memory.errors import BadSetting
from tests.support.world import SECRET, ids, new_id, ok, refusal, row

PATTERNS = {"namesSecret": "CUSTOMERS", "hosts": [{"label": "customer:globex", "host": "*.globex.test"}]}
SUBTLE = "The bank in Springfield lost a replica."


@pytest.fixture
def world(open_world, judge, monkeypatch):
    monkeypatch.setenv("CUSTOMERS", '{"acme": ["Acme"]}')
    return open_world(models=judge.models, customerContentCheck={"patterns": PATTERNS, "model": "small"})


@pytest.fixture
def rita(world):
    """A reviewer."""
    return world.user("rita", "global", "customer:*")


def flag(caller, memory_id):
    found = caller.get(memory_id)["contentFlag"]
    return found and (found["source"], found.get("labels"))


def test_a_match_in_any_field_commits_with_a_flag(ana, ben, rita, caplog):
    named = "acme-incident-0001"
    assert ok(ana.put(named, title="A", content="B", visibility="shared"))["contentFlag"].keys() == {
        "kind",
        "since",
        "source",
    }
    cases = [{"title": "ACME"}, {"content": "At acme-prod."}, {"tags": ["acme"]}, {"supersedes": [named]}]
    cases += [{"evidence": [{"kind": "doc", "ref": "d", **more}]} for more in ({"ref": "/acme/1"}, {"note": "Acme"})]
    for note in [named, *(ana.share(**fields) for fields in cases)]:
        assert (flag(rita, note), flag(ana, note)) == (("pattern", ["customer:acme"]), ("pattern", None))
        assert not ben.sees(note)
    assert flag(rita, ana.share(content="Acme, db.globex.test"))[1] == ["customer:acme", "customer:globex"]
    assert "acme" not in caplog.text.lower()


def test_a_teams_note_is_checked_once_it_is_global_and_the_flag_follows_the_detail(ana, ben):
    note = ana.remember(content="Acme is down.", scopes=["team:web"])
    steps = [
        ({"title": "Outage"}, False),
        ({"scopes": ["global"]}, True),
        ({"validUntil": "2999-01-01"}, True),
        ({"scopes": ["team:web"]}, False),
        ({"visibility": "shared"}, True),
        ({"content": "Acmeville is down."}, False),
    ]
    for change, is_flagged in steps:
        assert bool(ana.revise(note, **change)["contentFlag"]) == is_flagged != ben.sees(note)


ACME, GLOBEX, INITECH = "customer:acme", "customer:globex", "customer:initech"
BOTH = "Acme has the fault that db.globex.test had."


@pytest.fixture
def cora(world):
    """A consultant with several customers, who is not cleared for all."""
    return world.user("cora", "global", "team:web", ACME, GLOBEX, INITECH)


def test_a_customers_note_that_names_another_is_kept_from_its_readers_until_it_is_reviewed(world, rita, judge):
    writer, reader, other = world.user("wes", ACME), world.user("rae", ACME), world.user("gil", GLOBEX)
    own = writer.remember(content="Acme is down.", scopes=[ACME])
    receipt = writer.tool("remember", title="Fault", content=BOTH, scopes=[ACME])
    note = receipt["id"]

    assert (flag(writer, note), flag(rita, note)) == (("pattern", None), ("pattern", [GLOBEX]))
    assert "globex" not in str([receipt, writer.events()]).lower()
    assert (ids(reader.recall()), other.recall(), ids(rita.recall(flagged=True))) == ([own], [], [note])
    assert refusal(writer.post(note, "confirm-scope")) == (403, "customer_clearance_required")

    ok(rita.post(note, "confirm-scope"))

    assert world.service.worker.run_due()
    assert (reader.agent().sees(note), other.sees(note), judge.asked) == (True, False, [])


def test_the_flag_follows_a_note_between_customers(cora):
    note = cora.remember(content=BOTH, scopes=["team:web"])
    steps = [
        ({"scopes": [ACME, "team:web"]}, True),
        ({"scopes": [ACME, GLOBEX]}, False),
        ({"scopes": [GLOBEX]}, True),
        ({"visibility": "private"}, False),
        ({"scopes": ["global"]}, True),
        ({"scopes": [ACME]}, True),
        ({"content": "Acme has a known fault."}, False),
        ({"scopes": [INITECH]}, True),
    ]
    assert [(change, bool(cora.revise(note, **change)["contentFlag"])) for change, _ in steps] == steps


@pytest.mark.parametrize("route", [[["global"]], [[ACME, INITECH]], [["user:cora"], ["global"]]])
def test_a_confirmation_for_one_customer_covers_no_other_readers(cora, rita, route):
    note = cora.remember(content=BOTH, scopes=[ACME])
    ok(rita.post(note, "confirm-scope"))
    assert not cora.revise(note, validUntil="2999-01-01")["contentFlag"]
    assert [cora.revise(note, scopes=scopes) for scopes in route][-1]["contentFlag"]


@pytest.mark.parametrize("scopes", [["global"], [ACME, "team:web"]])
def test_a_note_that_a_reviewer_moves_to_one_of_its_two_customers_stays_flagged(cora, rita, scopes):
    note = cora.remember(content=BOTH, scopes=scopes)
    assert ok(rita.put(note, 1, scopes=[ACME]))["contentFlag"]["labels"] == [GLOBEX]
    assert ok(rita.put(note, 2, scopes=[ACME, GLOBEX]))["contentFlag"] is None


def test_an_imported_row_of_one_customer_is_checked_for_others(rita, root):
    rows = [row(content=BOTH, scopes=[ACME]), row(content=BOTH, scopes=[ACME, GLOBEX])]
    root.import_rows(*rows)
    assert ids(rita.recall(flagged=True)) == [rows[0]["id"]]
    assert root.import_rows(*rows) == ["unchanged"] * 2


def test_an_agent_is_told_that_its_note_is_quarantined(ana):
    assert "customer" in ana.tool("remember", title="Acme", content="Down.", visibility="shared")["quarantineNote"]


def test_others_do_not_learn_of_a_flagged_replacement(ana, ben, rita):
    old = ana.share()
    new = ana.share(content="Acme changed it.", supersedes=[old])
    assert (ben.get(old)["supersededBy"], rita.get(old)["supersededBy"]) == (None, new)


def test_a_reviewer_may_rescope_or_withdraw_and_do_no_more(world, ana, rita):
    moved, dropped, clean = ana.share(content="Acme"), ana.share(content="Acme"), ana.share()
    assert ids(rita.recall(flagged=True)) == [dropped, moved]
    scopes = {"scopes": ["customer:acme"]}
    for note, fields in [(moved, scopes | {"title": "Mine"}), (moved, {"scopes": ["user:rita"]}), (clean, scopes)]:
        assert refusal(rita.put(note, "*", **fields)) == (403, "not_memory_owner")
    assert refusal(rita.delete(clean)) == (403, "not_memory_owner")
    reader = world.token("rita", "person", write=["customer:acme"])
    for caller, code in ((reader, "not_memory_owner"), (rita.agent(), "person_required")):
        assert refusal(caller.put(moved, "*", **scopes)) == refusal(caller.delete(dropped)) == (403, code)

    assert ok(rita.put(moved, 1, **scopes))["contentFlag"] is None
    assert rita.withdraw(dropped, reason="Too specific.")["status"] == "withdrawn"

    memory = ana.get(moved)
    assert (memory["ownerId"], memory["lastEditor"]["principalId"]) == ("ana", "rita")
    assert rita.recall(flagged=True) == []


def test_a_confirmed_scope_holds_until_the_text_changes(world, ana, ben, rita):
    note = ana.share(content="Acme is also a text editor in Springfield.")
    assert refusal(ana.post(note, "confirm-scope")) == (403, "customer_clearance_required")
    assert refusal(ben.post(note, "confirm-scope")) == (404, "memory_not_found")
    assert rita.agent().tool("confirm-scope", id=note)["code"] == "person_required"
    assert refusal(rita.post(note, "confirm-scope", revision=9)) == (412, "precondition_failed")

    assert rita.tool("confirm-scope", id=note, revision=1)["memory"]["scopeConfirmed"]["by"] == "rita"

    assert refusal(rita.post(note, "confirm-scope")) == (409, "not_flagged")
    for visibility in ("private", "shared"):
        ana.revise(note, visibility=visibility)
    assert world.service.worker.run_due()
    assert ben.sees(note)
    assert ana.revise(note, title="Editors")["contentFlag"]
    assert ana.get(note)["scopeConfirmed"] is None


def test_the_model_is_asked_after_the_commit_and_a_pending_check_survives_a_restart(world, ana, ben, judge):
    subtle, plain, cursor = ana.share(content=SUBTLE), ana.share(), ana.events()["cursor"]
    ana.share(content=SECRET)
    ana.remember(content=SUBTLE)
    assert (judge.asked, ben.sees(subtle)) == ([], True)
    world.restart()

    assert world.service.worker.run_due()

    assert (flag(ana, subtle), ben.sees(subtle), ben.get(plain)["revision"]) == (("model", None), False, 1)
    assert len(judge.asked) == 2
    assert [(each["id"], each["kind"]) for each in ana.events(cursor)["events"]] == [(subtle, "flagged")]


def test_the_models_flag_stays_until_it_has_read_the_new_text_and_history_keeps_the_old_one_back(world, ana, ben):
    note = ana.share(content=SUBTLE)
    assert world.service.worker.run_due()
    assert ana.revise(note, content="A bank lost a replica.")["contentFlag"]
    assert world.service.worker.run_due()
    assert (flag(ben, note), ben.history(note), len(ana.history(note))) == (None, [], 3)


def test_a_verdict_applies_only_to_the_text_that_the_model_read(world, ana, ben, judge):
    note = ana.share(content=SUBTLE)

    def slowly(data):
        ana.revise(note, content="A bank lost a replica.")
        return {"customer_detail": "Springfield" in str(data)}

    judge.answers["customer_detail"] = slowly
    assert world.service.worker.run_due()
    assert (flag(ben, note), len(judge.asked), ben.history(note)) == (None, 2, [])


@pytest.mark.parametrize("fault", ["errors", "is odd"])
def test_a_failing_model_is_asked_again(world, ana, judge, fault, caplog):
    note, judge.fault = ana.share(content=SUBTLE), fault
    assert not world.service.worker.run_due()
    judge.fault = None
    world.clock.now += MINUTE
    assert world.service.worker.run_due()
    assert flag(ana, note) == ("model", None)
    assert "Springfield" not in caplog.text


def test_mode_off_checks_nothing_and_keeps_flags_in_force(world, ana, ben):
    old = ana.share(content="Acme")
    world.restart(customerContentCheck={"mode": False, "patterns": PATTERNS})
    ana.revise(old, title="Another")
    assert (ben.sees(old), ben.sees(ana.share(content="Acme"))) == (False, True)


def test_imported_global_rows_get_the_pattern_check(world, rita, root, judge):
    rows = [row(content="Acme"), row(content="Acme", scopes=["customer:acme"]), row(id=new_id(), content=SUBTLE)]
    root.import_rows(*rows)
    assert world.service.worker.run_due()
    assert (ids(rita.recall(flagged=True)), judge.asked) == ([rows[0]["id"]], [])
    assert root.import_rows(*rows) == ["unchanged"] * 3


def test_names_that_cannot_be_read_stop_the_start(world, monkeypatch):
    monkeypatch.delenv("CUSTOMERS")
    with pytest.raises(BadSetting, match="namesSecret"):
        world.another_node()


def test_a_link_is_new_text_and_so_is_its_removal(ana, rita):
    old = ok(ana.put("acme-incident-0001", title="Outage", content="Down.", scopes=["global"]))["id"]
    clean, confirmed = ana.share(), ana.share("Anvils", "Acme is a word.")
    assert refusal(rita.in_turn().post(confirmed, "confirm-scope")) == (403, "person_required")
    ok(rita.post(confirmed, "confirm-scope"))
    assert all(ok(ana.link(each, old))["memory"]["contentFlag"] for each in (clean, confirmed))
    ok(ana.post(old, "restore"))
    assert [bool(flag(ana, each)) for each in (clean, confirmed)] == [False, True]
