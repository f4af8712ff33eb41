"""Metadata, and the filters on it and on time."""

import pytest

from tests.support.world import ids, ok, refusal, row

VALUES = {
    "five": 5,
    "five as text": "5",
    "price": 9.9,
    "large": 9007199254740993,
    "flag": True,
    "one": 1,
    "nothing": None,
    "day": "2029-03-01",
    "capital": "Zebra",
    "accent": "é, 'x' 100%",
}
EXPECTED = [
    ({"meta.v": "5"}, {"five", "five as text"}),
    ({"meta.v": "5.0"}, {"five"}),
    ({"meta.v": "9.90"}, {"price"}),
    ({"meta.v": "9007199254740992"}, set()),
    ({"meta.v": "true"}, {"flag"}),
    ({"meta.v": "null"}, {"nothing"}),
    ({"meta.v": ["1", "zebra", VALUES["accent"]]}, {"one", "accent"}),
    ({"meta.V": "5"}, set()),
    ({"meta.v.gt": "1", "meta.v.lte": "10"}, {"five", "price"}),
    ({"meta.v.gte": "2029-01", "meta.v.lt": "2030"}, {"day"}),
    ({"meta.v.gt": "a"}, {"accent"}),
    ({"meta.v": "5", "meta.kind": "int"}, {"five"}),
]


def test_filters_choose_alike_in_a_search_a_listing_and_a_subjects_search(ana):
    alice = ana.application().subject("alice")
    for caller in (ana, alice):
        for title, value in VALUES.items():
            metadata = {"v": value, "kind": type(value).__name__}
            assert caller.get(caller.remember(title, "A parcel.", metadata=metadata))["metadata"] == metadata
        caller.remember("none", "A parcel.")
        for filters, titles in EXPECTED:
            for q in ("parcel", ""):
                assert {each["title"] for each in caller.recall(q, limit=50, **filters)} == titles, filters
    assert [each["title"] for each in ana.tool("recall", meta={"v": {"gt": 9, "lt": 10}})["memories"]] == ["price"]


def test_filters_apply_before_ranking(root):
    root.import_rows(*(row(content="The parcel is lost.", createdAt="2029-06-01") for _ in range(99)))
    root.import_rows(wanted := row(content="Tea.", createdAt="2029-01-02", metadata={"order": 7}))
    for filters in ({"meta.order": 7}, {"until": "2029-01-03"}, {"since": "2029-01-02", "until": "2029-06-01"}):
        assert ids(root.recall("lost parcel", limit=1, **filters)) == [wanted["id"]]
        assert ids(root.bootstrap(q="lost parcel", **filters)["memories"]) == [wanted["id"]]
    assert root.recall("tea", until="2029-01-02") == []


def test_messages_have_the_requests_metadata_and_their_own_time(ana):
    first = {"role": "user", "content": "A parcel.", "at": "2029-01-01", "metadata": {"mood": "glad", "orderId": 2}}
    ok(ana.say("main", first, "Another parcel.", metadata={"orderId": 1, "via": "chat"}))
    assert [each["metadata"] for each in ana.recall("parcel", until="2029-01-02")] == [
        {"mood": "glad", "orderId": 2, "via": "chat"}
    ]
    assert [each["content"] for each in ana.recall("parcel", **{"meta.orderId": 1})] == ["Another parcel."]


def test_the_same_words_with_other_metadata_are_no_retry_but_a_history_is(ana):
    asked = [ok(ana.say("main", "Where is it?", metadata={"order": each}))["added"] for each in ("A1", "B2", "B2")]
    history = ["Hello.", "Hi.", "Is it sent?", "Yes."]
    resent = [ok(ana.say("long", *history[:size], metadata={"try": at}))["added"] for at, size in enumerate((2, 4, 4))]
    assert (asked, resent) == ([1, 1, 0], [2, 2, 0])


def test_a_revision_replaces_or_keeps_it_and_an_erasure_removes_it(ana):
    note = ana.remember(metadata={"paid": 1, "order": "A7"})
    ana.revise(note, content="Changed.")
    assert ids(ana.recall("changed", **{"meta.order": "A7"})) == [note]
    assert ana.revise(note, metadata={"paid": True, "order": "A7"})["revision"] == 3
    ana.revise(note, metadata={"paid": True})
    assert (ana.recall("changed", **{"meta.order": "A7"}), ana.get(note)["metadata"]) == ([], {"paid": True})
    assert "metadata" not in ok(ana.post(note, "erase"))["memory"]


def test_a_secret_in_it_is_withheld_and_cannot_be_guessed_by_a_filter(ana):
    agent = ana.agent()
    ordinary = {"order_id": "A-20291", "session_id": "0b1c2d3e-4f50-4a6b-8c7d-9e0f1a2b3c4d", "tokens": 1234}
    ordinary["wamid"] = "wamid.HBgLMTY1MDM4Nzk0MzkVAgASGBQzQTRBNjU5OUFFRTAzODEwMTQ0RgA="
    assert agent.sees(ana.remember(metadata=ordinary))
    for metadata in ({"password": "tr0ub4dor-and-3"}, {"card": "4539 1488 0343 6467"}):
        [(key, value)] = metadata.items()
        assert not agent.sees(ana.remember(metadata=metadata))
        assert agent.recall(**{f"meta.{key}": value}) == []


@pytest.mark.parametrize(
    ("metadata", "code"),
    [
        ({"a": {"nested": 1}}, "invalid_metadata"),
        ({"a": [1]}, "invalid_metadata"),
        ({"a": "x" * 1001}, "invalid_metadata"),
        ({"a": "\x00"}, "invalid_metadata"),
        ({"a": 10**400}, "invalid_metadata"),
        ({"a.b": 1}, "invalid_metadata"),
        ({"": 1}, "invalid_metadata"),
        ({str(each): 1 for each in range(33)}, "metadata_too_many"),
        ("text", "invalid_metadata"),
    ],
)
def test_metadata_that_is_not_small_and_flat_is_refused(ana, metadata, code):
    assert refusal(ana.create(metadata=metadata)) == (400, code)


def test_a_filter_that_cannot_be_read_is_refused(ana):
    for filters in ({"meta.": 1}, {"meta.a.over": 1}, {"meta.a": 1, "meta.a.gt": 0}, {"meta.a.gt": [1, 2]}):
        assert refusal(ana.search(**filters)) == (400, "invalid_meta")
    assert refusal(ana.search(meta="a")) == (400, "unknown_parameter")
