"""Each hit's relevance and excerpt, and a search for relevant hits only."""

import pytest

from agent_memory.common.times import MINUTE
from tests.support.notes import BOILER, DEFROSTED, FRIDGE, burying, handbook
from tests.support.stand_ins import Compressed
from tests.support.world import SECRET, ids, refusal, row

DEPLOYS, RELEASES = ("Deploy day", "We ship to production on Fridays."), "when do releases go out"
WHO_DEFROSTS = "who defrosts the fridge"


def matches(hits):
    return {each["id"]: (each["relevance"], each["excerpt"]) for each in hits}


def test_relevance_tells_an_answer_from_a_near_miss(ana):
    answer, stray = ana.remember(*DEPLOYS), ana.remember("Parking", "Bicycles go in the basement.")
    found = matches(ana.recall(RELEASES))
    assert 0 <= found[stray][0] < 0.5 <= found[answer][0] <= 1
    assert found[answer][1] == DEPLOYS[1]
    assert ids(ana.recall(RELEASES, relevant=True)) == [answer]
    assert not {"relevance", "excerpt"} & {*ana.recall()[0], *ana.get(answer)}


@pytest.mark.parametrize("q", ["what is the capital of Peru", "yes", "OK, go ahead!", "Thanks, please continue.", "?"])
def test_a_search_for_relevant_hits_may_give_nothing(ana, q):
    ana.remember(*DEPLOYS)
    ana.remember("Approvals", "Say yes, OK or go ahead, and the job will continue. Thanks!")
    assert (len(ana.recall(q)), ana.recall(q, relevant=True)) == (2, [])


@pytest.mark.parametrize("q", [None, "", "  "])
def test_nothing_is_relevant_without_a_query(ana, q):
    assert refusal(ana.search(q, relevant=True)) == (400, "invalid_relevant")


def test_relevance_and_excerpt_are_the_same_whatever_else_is_stored(ana, ben, root):
    agent = ana.agent()
    notes = [ana.remember("Kitchen", FRIDGE), ana.remember("Handbook", burying(FRIDGE)), ana.remember(*DEPLOYS)]
    alone = matches(agent.recall(WHO_DEFROSTS))
    assert set(alone) == set(notes)

    ana.remember("Who defrosts the fridge", f"The fridge's login is {SECRET}")
    ben.remember("Fridge", "Ben defrosts the fridge.")
    assert matches(agent.recall(WHO_DEFROSTS)) == alone

    root.import_rows(*(row(content=f"Who defrosts the fridge on floor {floor}?") for floor in range(12)))
    crowded = matches(agent.recall(WHO_DEFROSTS, limit=50))
    assert (len(crowded), {each: crowded[each] for each in notes}) == (15, alone)


def test_the_excerpt_is_the_passage_that_matched_as_it_stands_in_the_note(ana):
    ana.remember("Handbook", content := burying(FRIDGE, BOILER).replace("\n", "\r\n"))
    for q, passage, other in [(WHO_DEFROSTS, DEFROSTED, BOILER), ("is the boiler serviced", BOILER, DEFROSTED)]:
        [hit] = ana.recall(q, relevant=True)
        assert (passage in hit["excerpt"], other in hit["excerpt"]) == (True, False)
        assert (hit["excerpt"] in content, len(hit["excerpt"]) < 700, hit["content"]) == (True, True, content)


def test_the_sentence_that_matched_is_not_cut_wherever_it_stands(open_world, embeddings):
    embeddings.fault = (503, b"")
    kim = open_world(**embeddings.settings()).user("kim")
    for chars in range(450, 650, 20):
        kim.remember("Handbook", f"{handbook(700)[:chars]}\n{FRIDGE}\n{handbook(700, 1)}")
    assert [FRIDGE in each["excerpt"] for each in kim.recall(WHO_DEFROSTS)] == [True] * 10


def test_a_passage_is_matched_by_meaning_with_no_word_in_common(ana):
    vet = "The veterinarian vaccinated our puppy against rabies. He barked, then wagged his tail. " * 4
    ana.remember("Handbook", burying(vet))
    assert "vaccinated our puppy" in ana.recall("dog got its shots")[0]["excerpt"]


@pytest.mark.parametrize(
    ("filler", "passage", "q"),
    [
        ("今天的会议讨论了预算和办公家具。", "明天晚上升级数据库集群。", "数据库集群升级"),
        ("本日の会議では予算と出張について話しました。", "冷蔵庫は月曜日に掃除します。", "冷蔵庫の掃除"),
        ("오늘 회의에서는 예산과 출장을 논의했습니다. ", "냉장고는 월요일에 청소합니다.", "냉장고 청소"),
    ],
    ids=["Chinese", "Japanese", "Korean"],
)
def test_the_excerpt_is_found_in_cjk_text(ana, filler, passage, q):
    ana.remember("Minutes", content := filler * 60 + passage + filler * 60)
    [hit] = ana.recall(q, relevant=True)
    assert (passage in hit["excerpt"], hit["excerpt"] in content, len(hit["excerpt"]) < 300) == (True, True, True)


def test_the_excerpt_follows_a_revision(ana):
    note = ana.remember("Handbook", burying(FRIDGE, apart=800))
    assert "office fridge" in ana.recall(WHO_DEFROSTS)[0]["excerpt"]
    ana.revise(note, content=burying(FRIDGE.replace("office", "garage"), apart=800))
    assert "garage fridge" in ana.recall(WHO_DEFROSTS)[0]["excerpt"]


def test_a_short_note_is_not_crowded_out_by_long_ones(ana, root):
    """Each long note has more words of the query than the short one has, but is about something else."""
    content = burying("Logs go out to the archive when a disk fills.", apart=1500).replace("release", "package")
    root.import_rows(*(row(content=f"{content}\nPart {part}.") for part in range(11)))
    short = ana.remember(*DEPLOYS)
    hits = ana.recall(RELEASES)
    assert hits[0]["id"] == short
    assert [each["score"] for each in hits] == sorted((each["score"] for each in hits), reverse=True)


@pytest.mark.parametrize("name", ["OPS-142", "ERR_POOL_EXHAUSTED", "src/billing/retry.py"])
def test_an_identifier_deep_in_a_long_note_is_relevant(ana, name):
    note = ana.remember("Handbook", burying(f"See {name} for the cause.", apart=9000))
    ana.remember("Tickets", "OPS-143 is closed.")
    assert name in matches(ana.recall(name, relevant=True))[note][1]


def test_while_the_embedder_is_down_words_decide(open_world, embeddings):
    kim = open_world(**embeddings.settings()).user("kim")
    before = kim.remember("Handbook", burying(FRIDGE))
    embeddings.fault = (503, b"")
    during = kim.remember("Cellar", burying(BOILER))
    kim.remember("Lunch", "The canteen serves soup on the first Monday.")
    for q, note, words in [
        (WHO_DEFROSTS, before, DEFROSTED),
        ("is the boiler serviced", during, "boiler in the cellar"),
    ]:
        [hit] = kim.recall(q, relevant=True)
        assert (hit["id"], words in hit["excerpt"]) == (note, True)
    aside = "does the train to Paris leave earlier in autumn"
    assert (ids(kim.recall(aside)), kim.recall(aside, relevant=True)) == ([during], [])


def test_a_model_whose_cosines_have_another_scale_gives_the_same_relevance(world, ana):
    notes = [ana.remember(*DEPLOYS), ana.remember("Kitchen", FRIDGE), ana.remember("Cellar", BOILER)]
    usual = matches(ana.recall(RELEASES))

    with Compressed() as endpoint:
        world.restart(**endpoint.settings())
        world.clock.now += MINUTE
        world.service.worker.plan()
        assert world.service.worker.run_due()
        found = matches(ana.recall(RELEASES))
        assert ids(ana.recall(RELEASES, relevant=True)) == notes[:1]
    assert [found[each][0] for each in notes] == pytest.approx([usual[each][0] for each in notes], abs=0.02)
