"""Which changes to a policy loosen it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_memory.warrant.policy import Policy
from agent_memory.warrant.strictness import loosened_keys, tightened


def hr(**rules):
    return {"classes": {"hr": rules}}


def judged(*jobs, **more):
    return {"judge": {"model": "m", "jobs": jobs}, **more}


@pytest.mark.parametrize(
    ("strict", "loose", "key"),
    [
        (hr(tags=["hr"]), {}, "classes.hr"),
        (hr(tags=["hr", "pay"]), hr(tags=["pay"]), "classes.hr.tags"),
        (hr(markers=["Falcon"], labels=["team:hr"]), hr(labels=["team:hr"]), "classes.hr.markers"),
        (hr(paths=["hr/**"]), hr(paths=["hr/**", "!hr/public.md"]), "classes.hr.paths"),
        (hr(paths=["hr/**", "!hr/a.md", "pay/**"]), hr(paths=["hr/**", "!hr/a.md"]), "classes.hr.paths"),
        (hr(tags=["hr"]), hr(tags=["hr"], exposure="inform"), "classes.hr.exposure"),
        ({}, {"classes": {"private": {"exposure": "inform"}}}, "classes.private.exposure"),
        ({}, {"classes": {"private": {"disable": ["hard-rule"]}}}, "classes.private.disable"),
        (hr(tags=["hr"]), hr(tags=["hr"], aliases=["notes"]), "classes.hr.aliases"),
        ({}, {"confidenceThreshold": 0.5}, "confidenceThreshold"),
        ({}, {"logRetentionDays": 1}, "logRetentionDays"),
        (judged("classify"), {}, "judge"),
        (judged("check", "confidence"), judged("check"), "judge.jobs"),
        (judged("check"), judged("check", "consent"), "judge.jobs"),
    ],
)
def test_a_change_loosens_one_way_and_tightens_the_other(strict, loose, key):
    strict, loose = Policy.model_validate(strict), Policy.model_validate(loose)
    assert loosened_keys(strict, loose, ()) == [key]
    assert loosened_keys(strict, tightened(strict, loose, ()), ()) == []
    assert loosened_keys(loose, strict, ()) == []


def test_two_folders_with_different_rules_settle_on_one_policy():
    first, second = (Policy.model_validate(hr(tags=[name], paths=[name])) for name in ("hr", "payroll"))
    both = tightened(first, second, ())
    assert tightened(both, first, ()).model_dump() == tightened(both, second, ()).model_dump() == both.model_dump()


def test_a_start_withholds_what_a_new_order_of_paths_withholds():
    stored, wanted = (Policy.model_validate(hr(paths=each)) for each in (["*.md", "!a.md"], ["!a.md", "*.md"]))
    assert tightened(stored, wanted, ()).detect([], source="a.md")


def test_a_new_class_may_inform_unless_memories_already_have_it():
    wanted = Policy.model_validate(hr(tags=["hr"], exposure="inform", aliases=["people"]))
    assert loosened_keys(Policy(), wanted, ()) == []
    assert loosened_keys(Policy(), wanted, {"hr"}) == ["classes.hr.aliases", "classes.hr.exposure"]


def test_what_the_judge_is_told_of_a_class_is_one_of_its_rules():
    old, new = (hr(description=text) for text in ("Pay and health.", "Pay."))
    assert loosened_keys(Policy.model_validate(old), Policy.model_validate(new), ()) == []
    stored, wanted = (Policy.model_validate(judged("classify", **each)) for each in (old, new))
    assert loosened_keys(stored, wanted, ()) == ["classes.hr.description"]


patterns = st.lists(st.sampled_from(["*.md", "a/**", "a/x.md", "!a/x.md", "!*.md", "b/**"]), unique=True, max_size=4)
path_rules = patterns.filter(lambda each: not each or not all(one.startswith("!") for one in each))


@settings(max_examples=200)
@given(path_rules, path_rules)
def test_the_tightened_paths_match_all_that_the_stored_ones_did(old, new):
    stored, wanted = (Policy.model_validate(hr(paths=each)) for each in (old, new))
    result = tightened(stored, wanted, ())
    for source in ("a/x.md", "a/y.md", "a/y.txt", "b/z.md", "c.md"):
        assert result.detect([], source=source) or not stored.detect([], source=source)
