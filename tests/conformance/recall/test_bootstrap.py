"""Pins, and what an agent is given as it starts."""

from tests.support.notes import FRIDGE, handbook
from tests.support.world import ABSENT, citing, ids, ok, refusal, row


def sections(packed):
    return [(memory["id"], memory["section"]) for memory in packed["memories"]]


def test_sections_come_in_order_without_repeats(ana, ben):
    relevant, pinned = ben.share("Walrus", "About walruses."), ben.share()
    source = ana.remember()
    to_review, recent = ana.remember(evidence=citing(source)), ana.remember()
    ana.withdraw(source)
    ok(ana.post(pinned, "pin"))

    packed = ana.bootstrap(q="walrus")

    assert sections(packed) == [
        (pinned, "pinned"),
        (to_review, "needsReview"),
        (relevant, "relevant"),
        (recent, "relevant"),
    ]
    assert sections(ana.bootstrap()) == [(pinned, "pinned"), (to_review, "needsReview"), (recent, "recent")]
    assert packed["budget"] == 8000
    assert packed["used"] == sum(len(each["title"] + each["content"]) for each in packed["memories"])


def test_with_a_query_what_is_relevant_is_packed_before_what_is_recent(ana):
    needed = ana.remember("Kitchen", FRIDGE)
    for number in range(6):
        ana.remember(f"Habits {number}", handbook(100, number))
    assert needed not in ids(ana.bootstrap(budget=300)["memories"])
    assert sections(ana.bootstrap(q="who defrosts the fridge", budget=300))[0] == (needed, "relevant")


def test_what_does_not_fit_is_skipped_and_never_cut(ana):
    small, _, newest = ana.remember("t", "x" * 9), ana.remember("t", "x" * 99), ana.remember("t", "x" * 19)
    packed = ana.bootstrap(budget=30)
    assert (ids(packed["memories"]), packed["used"]) == ([newest, small], 30)
    assert refusal(ana.request("GET", "/Memory/bootstrap?budget=100001")) == (400, "invalid_budget")


def test_each_section_has_a_limit(ana, root):
    source = ana.share()
    root.import_rows(*(row(evidence=citing(source)) for _ in range(25)))
    ana.withdraw(source)
    root.import_rows(*(row() for _ in range(55)), *(row("ben", content="walrus") for _ in range(25)))
    found = [section for _, section in sections(ana.bootstrap(q="walrus"))]
    assert found == ["needsReview"] * 20 + ["relevant"] * 20 + ["recent"] * 50


def test_a_pin_is_ones_own_and_lasts_while_the_memory_is_current_and_readable(world, ana, ben, eve):
    replaced, lost = ben.share(), ben.remember(scopes=["team:web"])
    for note in (replaced, replaced, lost):
        assert ok(ana.post(note, "pin")) == {"pinned": True, "memoryId": note, "memory": ana.get(note)}
    assert ids(ana.bootstrap()["memories"]) == [replaced, lost]
    assert eve.bootstrap()["memories"] == []

    ben.share(supersedes=[replaced])
    world.grant("user:ana", ["global"])
    assert ana.bootstrap()["memories"] == []


def test_unpin_always_succeeds(ana, ben):
    note, hidden = ben.share(), ben.remember()
    ok(ana.post(note, "pin"))
    assert ok(ana.post(note, "unpin")) == {"pinned": False, "memoryId": note, "memory": ana.get(note)}
    assert ana.bootstrap()["memories"] == []
    for unreadable in (hidden, ABSENT):
        assert ok(ana.post(unreadable, "unpin")) == {"pinned": False, "memoryId": unreadable}


def test_fifty_pins_are_allowed_and_withdrawn_ones_make_room(ana, root):
    *pinned, one_more = ids(rows := [row() for _ in range(51)])
    root.import_rows(*rows)
    for note in [*pinned, pinned[0]]:
        ok(ana.post(note, "pin"))
    assert refusal(ana.post(one_more, "pin")) == (409, "pin_limit_exceeded")
    ana.withdraw(pinned[0])
    assert ok(ana.post(one_more, "pin"))["pinned"]
