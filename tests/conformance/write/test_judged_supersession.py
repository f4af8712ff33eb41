"""Verdicts on candidates, and `auto` mode."""

import pytest

from tests.support.world import SECRET, citing, ids, new_id, ok

OLD, NEW = ({"title": "Staging database", "content": f"Staging runs Postgres {version}."} for version in (14, 16))


@pytest.fixture
def world(open_world, judge):
    return open_world(models=judge.models, supersession={"mode": "auto", "judge": "small"})


def verdicts(receipt):
    return [(each["id"], each.get("verdict"), each.get("applied")) for each in receipt["candidates"]]


def test_in_suggest_mode_new_text_gets_verdicts_and_nothing_is_linked(open_world, judge):
    kim = open_world(models=judge.models, supersession={"judge": "small"}).user("kim")
    old = kim.remember(**OLD)
    receipt = ok(kim.create(**NEW))
    assert (verdicts(receipt), kim.get(old)["status"]) == ([(old, "supersedes", None)], "active")
    assert verdicts(kim.revise(receipt["id"], tags=["db"])) == [(old, None, None)]
    assert ok(kim.request("GET", f"/Memory/{receipt['id']}/candidates"))["candidates"][0].get("verdict") is None
    assert judge.asked == [("verdicts", {"new": NEW, "older": [OLD]})]


def test_auto_links_on_create_with_all_the_side_effects_and_a_retry_is_safe(ana):
    old, new = ana.remember(**OLD), new_id()
    citer = ana.remember(evidence=citing(old))
    assert verdicts(ok(ana.put(new, **NEW))) == [(old, "supersedes", True)]
    memory = ana.get(new)
    assert (memory["revision"], memory["supersedes"], memory["autoSupersedes"]) == (1, [old], [old])
    assert (ana.get(old)["supersededBy"], ana.get(citer)["needsReview"]["sourceId"]) == (new, old)
    assert ana.put(new, **NEW).status_code == 200

    ok(ana.post(old, "restore"))
    assert (ana.put(new, **NEW).status_code, ana.get(new)["autoSupersedes"]) == (200, [])


def test_auto_does_not_act_on_a_revision(ana):
    old = ana.remember(**OLD)
    assert verdicts(ana.revise(ana.remember(), **NEW)) == [(old, "supersedes", None)]


@pytest.mark.parametrize(
    "fields", [{"scopes": ["team:web"]}, {"sensitivity": "sensitive"}, {"tags": ["a\u202eb"]}], ids=str
)
def test_auto_leaves_no_reader_without_a_replacement(ana, fields):
    both = {"scopes": ["global", "team:web"]}
    old = ana.remember(**OLD, **both)
    assert verdicts(ok(ana.create(**NEW, **both | fields))) == [(old, "supersedes", None)]


def test_auto_skips_a_candidate_that_changed_since_it_was_judged(ana, judge):
    old = ana.remember(**OLD)
    judge.answers["verdicts"] = lambda _: ana.revise(old, tags=["meanwhile"]) and {"verdicts": ["supersedes"]}
    assert verdicts(ok(ana.create(**NEW))) == [(old, None, None)]


@pytest.mark.parametrize("answer", ["refines", "unrelated", "errors", "is cut off", ["replaces"], ["supersedes"] * 2])
def test_any_other_answer_links_nothing_and_loses_nothing(ana, judge, answer, caplog):
    old, is_valid = ana.remember(**OLD), answer in ("refines", "unrelated")
    judge.fault = answer if answer in ("errors", "is cut off") else None
    judge.answers["verdicts"] = lambda _: {"verdicts": answer if isinstance(answer, list) else [answer]}
    assert verdicts(ok(ana.create(**NEW))) == [(old, answer if is_valid else None, None)]
    assert len(ids(ana.recall())) == 2
    assert "Postgres" not in caplog.text


def test_the_judge_is_sent_no_credential_and_nothing_that_the_writer_may_not_have(ana, ben, judge):
    ben.share(**OLD, sensitivity="sensitive")
    ana.agent().share(**NEW)
    ana.remember("Staging database", f"Staging runs Postgres with {SECRET}")
    ana.remember(**NEW)
    assert judge.asked == []


def test_auto_links_no_sensitive_candidate(ana, ben):
    plain = ben.share(**OLD)
    secret = ana.share(**OLD, classes=["people"])
    new = ana.share(**NEW)
    assert (ana.get(new)["supersedes"], ana.get(secret)["status"]) == ([plain], "active")
    assert ids(ben.agent().recall("staging")) == [new]


def test_a_late_flag_cuts_the_automatic_links(open_world, judge):
    automatic = {"mode": "auto", "judge": "small"}
    world = open_world(models=judge.models, supersession=automatic, customerContentCheck={"model": "small"})
    ana, ben = world.user("ana", "global"), world.user("ben", "global")
    old = ben.share(**OLD)
    ana.share(NEW["title"], f"{NEW['content']} For Springfield.")
    assert ben.get(old)["status"] == "superseded"
    world.service.worker.run_due()
    assert ids(ben.recall("staging")) == [old]
