"""Bulk import."""

import itertools
import time

import pytest

from tests.support.world import SECRET, citing, ids, new_id, ok, refusal, row


def test_owners_times_links_and_flags_are_kept(ana, root):
    source = ana.share()
    review = {"since": "2029-02-01T00:00:00.000Z", "cause": "withdrawn", "sourceId": source}
    kept = {"title": "Old", "tags": ["a"], "evidence": citing(source), "needsReview": review, "source": "a.md"}
    kept |= {"createdAt": "2029-01-02T03:04:05.678Z", "validUntil": "2040-01-01T00:00:00.000Z"}
    gone = {"status": "withdrawn", "withdrawnAt": "2029-03-01T00:00:00.000Z", "withdrawnReason": "Wrong."}
    rows = [row(**kept), row(**gone), row("someone-who-left", content="A walrus.")]

    assert root.import_rows(*rows) == ["created"] * 3

    for each in rows:
        assert root.get(each["id"]).items() >= each.items()
    assert (ana.recall("tusked sea mammal")[0]["id"], ana.get(rows[2]["id"])["title"]) == (rows[2]["id"], None)


def test_a_second_import_changes_nothing(root):
    same, differing, fresh = row(tags=["a"]), row(), row()
    root.import_rows(same, differing)
    assert root.import_rows(fresh, {**differing, "content": "Other."}, same) == ["created", "conflict", "unchanged"]
    assert root.import_rows({**same, "ownerId": "ben"}) == ["conflict"]
    assert (root.get(differing["id"])["content"], root.get(same["id"])["revision"]) == ("Imported.", 1)


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ({"id": "short"}, "invalid_id"),
        ({"ownerId": "a b"}, "invalid_owner_id"),
        ({"content": " "}, "content_required"),
        ({"status": "gone"}, "invalid_status"),
        ({"createdAt": "01/02/2029"}, "invalid_created_at"),
        ({"revision": 3}, "unsupported_fields"),
        ({"id": "a" * 16}, "duplicate_id"),
        ({"id": "b" * 16, "supersedes": ["b" * 16]}, "self_supersede"),
    ],
)
def test_one_bad_row_is_named_and_stops_them_all(root, fault, code):
    response = root.send_rows(row(id="a" * 16), row(**fault))
    assert (*refusal(response), response.json()["index"]) == (400, code, 1)
    assert root.recall() == []


def test_a_batch_is_one_to_a_hundred_rows(root):
    assert refusal(root.send_rows(*(row() for _ in range(101)))) == (400, "rows_too_many")
    assert refusal(root.send_rows()) == (400, "invalid_rows")


def test_a_loop_across_batches_is_refused(root):
    a, b = new_id(), new_id()
    root.import_rows(row(id=a, supersedes=[b]))
    response = root.send_rows(row(), row(id=b, supersedes=[a]))
    assert (*refusal(response), response.json()["index"]) == (409, "supersede_cycle", 1)
    assert ids(root.recall()) == [a]


def test_status_follows_the_links_in_any_order_and_flags_nobody(root):
    for order in itertools.permutations(range(4)):
        old = row(status="superseded", scopes=["global", "team:web"])
        gone = row(status="withdrawn", supersedes=[old["id"]], createdAt="2029-06-01")
        rows = [old, gone, row(supersedes=[old["id"]]), row(evidence=citing(old["id"], gone["id"]))]
        for position in order:
            root.import_rows(rows[position])
        assert (root.get(old["id"])["status"], root.get(old["id"])["supersededBy"]) == ("superseded", rows[2]["id"])
        assert root.get(rows[3]["id"])["needsReview"] is None


def test_a_row_that_nothing_supersedes_is_active(root):
    root.import_rows(lone := row(status="superseded", supersededBy=new_id()))
    assert (root.get(lone["id"])["status"], root.get(lone["id"])["supersededBy"]) == ("active", None)


def test_superseding_a_live_memory_flags_its_citers(ana, root):
    source = ana.share()
    citer = ana.share(evidence=citing(source))
    root.import_rows(row(supersedes=[source]))
    assert ana.get(citer)["needsReview"]["cause"] == "superseded"


def test_no_move_declassifies(ana, root):
    late_source = row(content=SECRET)
    rows = [
        row(sensitivity="sensitive"),
        row(classes=["origins"]),
        row(source=".env"),
        row(evidence=citing(late_source["id"])),
    ]
    root.import_rows(*rows)
    assert ids(ana.agent().recall()) == [rows[3]["id"]]

    [result] = ok(root.send_rows(late_source))["results"]

    assert result["withheld"] == [{"class": "credentials", "rule": "secret-variable"}]
    assert ana.agent().recall() == []
    assert root.import_rows({**late_source, "sensitivity": "sensitive", "classes": ["credentials"]}) == ["unchanged"]


def test_times_sort_by_the_instant_in_any_time_zone(root, monkeypatch):
    rows = [row(createdAt=at) for at in ("2026-03-01T23:30:00-08:00", "2026-03-02T07:00:00Z", "2026-03-02 07:15")]
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Asia/Kolkata")
        time.tzset()
        root.import_rows(*rows)
        listed = ids(root.recall(order="created"))
    time.tzset()
    assert listed == ids([rows[1], rows[2], rows[0]])


def test_every_row_of_a_full_batch_is_embedded_and_scored_at_once(world, root):
    root.import_rows(*(row(content=f"Queue {number} drains at night.", scopes=["global"]) for number in range(100)))
    with world.service.core.database.read() as tx:
        assert (len(tx.memories.all_ids()), {"embed", "hubness"} & tx.jobs.backlog().keys()) == (100, set())
