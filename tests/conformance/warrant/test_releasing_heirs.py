"""A memory that a source makes sensitive reaches its owner's inbox, and is freed by a release of either."""

from tests.support.console import hidden_fields, words
from tests.support.world import SECRET, citing, ids, ok, refusal

TEXT = "Deploys run on Friday."


def release_all(caller, memory_ids, **more):
    return caller.request("POST", "/Memory/release", {"ids": memory_ids, **more})


def test_the_owner_is_told_and_releases_them_all_in_one_step(ana, ben):
    source = ana.share(content=TEXT)
    heirs, cursor = [ben.share(evidence=citing(source)) for _ in range(20)], ben.events()["cursor"]

    ana.revise(source, content=f"PRIVATE: {TEXT}")

    assert {(each["id"], each["kind"]) for each in ben.events(cursor)["events"]} == {
        (each, "flagged") for each in heirs
    }
    assert sorted(ben.inbox()[1]) == sorted(heirs)
    assert refusal(release_all(ben.agent(), heirs)) == (403, "person_required")
    assert refusal(release_all(ben, [*heirs, source])) == (403, "not_memory_owner")
    assert refusal(release_all(ben, heirs, revisions={heirs[-1]: 1})) == (412, "precondition_failed")
    assert ben.agent().recall() == []

    ok(release_all(ben, heirs))
    assert (len(ben.agent().recall(limit=50)), ben.inbox()) == (20, ([], []))


def test_the_inbox_leaves_out_what_was_answered_or_has_a_cause_of_its_own(ana, ben):
    source = ana.share()
    kept, with_a_secret, waiting = (ben.share(evidence=citing(source)) for _ in range(3))
    ana.revise(source, tags=["private"])
    ben.share(evidence=citing(source))

    ok(ben.post(kept, "confirm"))
    ben.revise(with_a_secret, content=SECRET)
    assert (ben.inbox(), ben.agent().recall()) == (([], [waiting]), [])


def test_undoing_a_marking_and_releasing_the_source_frees_its_heirs_to_any_depth(ana, ben):
    source = ana.share(content=TEXT)
    heir = ben.share(evidence=citing(source))
    heir_of_the_heir = ben.share(evidence=citing(heir))
    ana.revise(source, content=f"PRIVATE: {TEXT}")
    ana.revise(source, content=TEXT)
    assert ids(ben.agent().recall()) == [source]

    ok(ana.post(source, "release"))

    assert set(ids(ben.agent().recall())) == {source, heir, heir_of_the_heir}
    assert ben.inbox() == ([], [])
    ana.revise(source, tags=["private"])
    assert ben.agent().recall() == []


def test_releasing_a_source_as_it_was_marked_frees_its_heirs(ana, ben):
    source = ana.share(content=f"PRIVATE: {TEXT}")
    heir = ben.share(evidence=citing(source))
    ok(ana.post(source, "release"))
    assert ben.agent().sees(heir)


def test_releasing_a_cleaned_source_frees_nothing_that_may_have_copied_it(ana, ben):
    source = ana.share(content=TEXT)
    earlier, edited = ben.share(evidence=citing(source)), ben.share(evidence=citing(source))
    ana.revise(source, content=f"{TEXT} {SECRET}")
    later = ben.share(evidence=citing(source))
    ben.revise(edited, content="It starts with a troubadour.")
    ana.revise(source, content=TEXT)

    ok(ana.post(source, "release"))
    assert [ben.agent().sees(each) for each in (earlier, edited, later)] == [True, False, False]


def test_a_release_covers_only_the_words_that_the_source_still_has(ana, ben):
    rewritten, mended = ana.share(content="We buy Initech."), ana.share(content="We by Initech.")
    heirs = [ben.share(evidence=citing(each)) for each in (rewritten, mended)]
    ana.revise(rewritten, content="A deal is being discussed.", sensitivity="sensitive")
    ana.revise(mended, content="We buy Initech.")
    ana.revise(mended, content="PRIVATE: We buy Initech.")

    ok(release_all(ana, [rewritten, mended]))
    assert [ben.agent().sees(each) for each in heirs] == [False, True]


def test_words_that_are_also_a_tag_count_for_a_release(ana, ben):
    source = ana.share(content="hunter2", tags=["hunter2", "private"])
    heir = ben.share(evidence=citing(source))
    ana.revise(source, content="Cleaned.", tags=[])
    ok(ana.post(source, "release"))
    assert not ben.agent().sees(heir)


def test_an_heir_of_two_sources_needs_both_released(ana, ben):
    first, second = ana.share(tags=["private"]), ana.share(content=f"PRIVATE: {TEXT}")
    heir = ben.share(evidence=citing(first, second))
    ana.revise(second, content="Cleaned.")

    ok(ana.post(first, "release"))
    assert ben.get(heir)["withheld"] == [{"class": "private", "rule": "inherited", "sourceId": second}]


def test_the_reason_for_a_withdrawal_withholds_no_other_memory(ana, ben):
    old = ana.share()
    newer, citer = ana.share(supersedes=[old]), ben.share(evidence=citing(old))
    ana.withdraw(old, reason=SECRET)
    assert set(ids(ben.agent().recall())) == {newer, citer}


def test_the_consoles_inbox_decides_heirs_and_replacements(world, ana, ben, open_tab):
    source, rule = ana.share("Source"), ben.share("Rule")
    released, kept = (ben.share(title, evidence=citing(source)) for title in ("Released", "Kept"))
    ana.revise(source, tags=["private"])
    ana.share("Proposal", SECRET, supersedes=[rule])
    tab = open_tab(world, ben)
    page = tab.get("/inbox")
    assert all(text in words(page) for text in ("Withheld because of a source 2", "Proposed replacements 1"))
    assert SECRET not in page.text

    seen = hidden_fields(page)
    assert tab.post("/inbox/withheld", seen, id=released, answer="release").is_success
    assert tab.post("/inbox/withheld", seen, id=kept, answer="keep").is_success
    assert tab.post(f"/memories/{rule}/accept-replacement", revision="1").is_success
    assert (ids(ben.agent().recall()), ben.inbox()) == ([released], ([], []))
