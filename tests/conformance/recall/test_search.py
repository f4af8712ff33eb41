"""Both retrievers, their filters, and the listings."""

import unicodedata

import pytest
from sqlalchemy import select

from agent_memory.common.times import DAY
from agent_memory.contract.write import PUT
from agent_memory.store.schema import changes
from tests.support.world import ids, refusal, row


@pytest.fixture
def by_words(open_world, embeddings):
    """A user whose embedder is down."""
    embeddings.fault = (503, b"")
    return open_world(**embeddings.settings()).user("kim")


def test_a_note_is_found_by_meaning_with_no_word_in_common(ana):
    ana.remember("Lunch", "The canteen closes at two.")
    wanted = ana.remember("Deploy day", "We ship to production on Fridays.")
    ana.remember("Parking", "Bicycles go in the basement.")

    hits = ana.recall("when are releases rolled out")

    assert hits[0]["id"] == wanted
    assert [hit["score"] for hit in hits] == sorted((hit["score"] for hit in hits), reverse=True)


def test_long_content_is_found_by_its_last_part(ana):
    filler = "The quarterly budget lists office furniture and travel. " * 300
    ending = "The veterinarian vaccinated our puppy against rabies. He barked, then wagged his tail. " * 4
    wanted = ana.remember("Minutes", filler + ending)
    ana.remember("Weather", "It rained on the farm all week.")
    assert ids(ana.recall("dog got its shots", limit=1)) == [wanted]


def test_a_search_sees_the_latest_revision_alone(by_words):
    note = by_words.remember("Note", "aardvark")
    assert ids(by_words.recall("aardvark")) == [note]
    by_words.revise(note, content="zebra", tags=["stripes"])
    assert by_words.recall("aardvark") == []
    assert ids(by_words.recall("zebras")) == ids(by_words.recall("stripes")) == [note]


def test_a_query_is_never_syntax(by_words):
    literals = ["OPS-142", "can't", "src/app.py", "C++", "note: x", "foo OR", "100%", "🚀"]
    decoys = ["OPS-143 and 142 more", "the app in src", "plain C"]
    notes = {text: by_words.remember("T", f"About {text} here") for text in literals + decoys}
    for literal in literals:
        assert by_words.recall(literal)[0]["id"] == notes[literal]
    for odd in ['"', "*", "' OR 1=1 --", "(", "\\", " ".join(f"w{n}" for n in range(200))]:
        assert by_words.search(odd).status_code == 200


def test_text_in_any_script_is_found_by_words(by_words):
    texts = {
        "明天升级redis数据库集群": ["数据库", "集群", "redis"],
        unicodedata.normalize("NFD", "The café"): ["café", unicodedata.normalize("NFD", "café"), "CAFE"],
        "Сервер перезапущен": ["сервер"],
        "ฐานข้อมูลล่ม": ["ข้อมูล"],
        "डेटाबेस बंद है": ["डेटाबेस"],
    }
    notes = {by_words.remember("T", text): queries for text, queries in texts.items()}
    for note, queries in notes.items():
        assert [ids(by_words.recall(query)) for query in queries] == [[note]] * len(queries)


def test_weak_readable_matches_are_not_crowded_out(open_world, embeddings):
    world = open_world(**embeddings.settings())
    root, kim = world.user("root", role="super_user"), world.user("kim", "team:b")
    weak = [row(content=f"Minutes {n}, which mention a backup in passing", scopes=["team:b"]) for n in range(10)]
    root.import_rows(*(row(content="database backup", scopes=["team:a"]) for _ in range(5000)), *weak)
    assert set(ids(kim.recall("database backup"))) == set(ids(weak))


@pytest.mark.parametrize("q", [None, "content"])
def test_every_tag_must_match_and_any_scope_may(ana, q):
    both = ana.remember(tags=["a", "b"], scopes=["global"])
    team = ana.remember(tags=["a"], scopes=["team:web"])
    ana.remember(tags=["b"])
    assert ids(ana.recall(q, tag=["a", "b"])) == [both]
    assert set(ids(ana.recall(q, scope=["global", "team:web"]))) == {both, team}
    assert ana.recall(q, tag="unused") == []


@pytest.mark.parametrize("q", [None, "content"])
def test_an_expired_memory_is_left_out(world, ana, q):
    note = ana.remember(validUntil="2030-01-02")
    assert ids(ana.recall(q)) == [note]
    world.clock.now += DAY
    assert ana.recall(q) == ana.bootstrap()["memories"] == []
    assert ids(ana.recall(q, includeExpired=True)) == [note]
    assert ana.sees(note)


def test_with_no_query_the_last_updated_ten_come_first(ana):
    notes = [ana.remember() for _ in range(12)]
    ana.revise(notes[0], title="Touched")
    assert ids(ana.recall()) == ids(ana.recall("  ")) == [notes[0], *notes[:2:-1]]
    assert "score" not in ana.recall()[0]


def test_the_cursor_pages_by_time_then_id(ana, root):
    rows = [row(createdAt=f"2029-01-0{1 + n % 3}") for n in range(11)]
    root.import_rows(*rows)
    seen, after = [], {}
    while page := ana.recall(order="created", limit=4, **after):
        seen += ids(page)
        after = {"after": f"{page[-1]['createdAt']},{page[-1]['id']}"}
    assert seen == ids(sorted(rows, key=lambda each: (each["createdAt"], each["id"])))


@pytest.mark.parametrize(
    ("params", "code"),
    [
        ({"q": "x" * 1001}, "q_too_long"),
        ({"q": "a\x00b"}, "invalid_q"),
        *(({"limit": limit}, "invalid_limit") for limit in (0, 51, "ten")),
        ({"scope": "team:*"}, "invalid_scope_label"),
        ({"includeExpired": "perhaps"}, "invalid_include_expired"),
        ({"order": "random"}, "invalid_order"),
        ({"order": "created", "q": "x"}, "invalid_order"),
        ({"after": "2029-01-01T00:00:00.000Z,aaaaaaaaaaaaaaaa"}, "invalid_after"),
        ({"order": "created", "after": "yesterday"}, "invalid_after"),
    ],
)
def test_a_bad_query_is_refused(ana, params, code):
    assert refusal(ana.search(**params)) == (400, code)


def test_a_write_by_another_node_is_found_at_once_even_past_a_pruned_log(world, ana):
    assert ana.recall("walrus") == []
    with world.another_node() as node:
        writer = node.authenticator.by_token(ana.token)
        first = node.run(PUT, writer, None, {"title": "One", "content": "walrus"}).id
        assert ids(ana.recall("walrus")) == [first]

        later = [node.run(PUT, writer, None, {"title": "More", "content": "walrus"}).id for _ in range(3)]
        world.clock.now += 31 * DAY
        node.worker.plan()
        node.worker.run_due()

    assert len(world.query(select(changes))) == 1
    assert set(ids(ana.recall("walrus"))) == {first, *later}


def test_a_restart_gives_the_same_answers(world, ana):
    notes = [ana.remember(f"Note {n}", "The same words.") for n in range(6)]
    ana.revise(notes[1], tags=["same"])
    before = ana.recall("same words")
    world.restart()
    assert ana.recall("same words") == before


@pytest.mark.parametrize("date", ["8 May 2026", "May 8th, 2026", "the 8th of may 2026", "2026-05-08", "May 2026"])
def test_a_date_in_a_query_finds_what_was_written_then(ana, root, date):
    days = ["2025-05-08", "2026-05-08", "2026-06-08", "2026-08-05"]
    rows = [row(content="The deploy failed.", createdAt=f"{day}T12:00:00Z") for day in days]
    root.import_rows(*rows)
    assert ids(ana.recall(f"Why did the deploy fail on {date}?"))[0] == rows[1]["id"]


def test_reranking_brings_the_rest_of_a_story_but_nothing_hidden(open_world):
    def top(*hidden, **settings):
        world = open_world(**settings)
        eve, root = world.user("eve", "global"), world.user("root", role="super_user")
        minute = "2026-05-08T12:{:02}:00Z".format
        rows = [
            row(content="Which database did we pick for billing?", createdAt=minute(0)),
            row(content="We went with the elephant one.", createdAt=minute(2)),
            *(row(content=text, createdAt=minute(1), scopes=["team:web"]) for text in hidden),
            *(row("ben", content=f"The {each} was sent.") for each in ("invoice", "report", "parcel", "mail", "form")),
        ]
        root.import_rows(*rows)
        return [(each["content"], each["score"]) for each in eve.recall("billing database", limit=4)]

    assert "We went with the elephant one." not in dict(top())
    assert "We went with the elephant one." in dict(reranked := top(rerank=True))
    assert top("The billing database is a secret.", rerank=True) == reranked


def test_without_its_model_the_reranker_says_so_once_and_search_goes_on(open_world, caplog):
    kim = open_world(rerank=True, models={"embedding": {"check": {"backend": "onnx", "model": "/absent"}}}).user("kim")
    note = kim.remember("Lunch", "Soup.")
    assert ids(kim.recall("soup")) == ids(kim.recall("lunch")) == [note]
    assert caplog.text.count("not reranked") == 1
