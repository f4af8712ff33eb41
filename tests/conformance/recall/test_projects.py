"""A project narrows what a request reads, and is where its new memories go. It grants nothing."""

import pytest

from agent_memory.client import Client
from tests.support.listening import over_sse, over_websocket
from tests.support.world import ABSENT, SECRET, citing, ids, new_id, ok, refusal, row

SHOP, BLOG = "github.com/acme/shop", "github.com/acme/blog"
DEPLOYS = ("Deploy day", "We ship on Fridays.")


def within(project, caller):
    return caller.sending({"Memory-Project": project if project.isascii() else project.encode()})


@pytest.fixture
def notes(ana):
    """The ids of one note in the shop, in the blog and in no project."""
    return {project: ana.share(*DEPLOYS, project=project) for project in (SHOP, BLOG, None)}


@pytest.mark.parametrize(
    "read",
    [
        lambda caller, **more: caller.recall("when do we ship", **more),
        lambda caller, **more: caller.recall(**more),
        lambda caller, **more: caller.recall(order="created", **more),
        lambda caller, **more: caller.bootstrap(q="when do we ship", **more)["memories"],
        lambda caller, **more: caller.tool("recall", q="when do we ship", **more)["memories"],
    ],
    ids=["search", "listing", "paging", "bootstrap", "mcp"],
)
def test_a_read_gives_the_projects_memories_and_those_with_none(ana, notes, read):
    agent = ana.agent()
    assert {each["project"]: each["id"] for each in read(within(SHOP, agent))} == {SHOP: notes[SHOP], None: notes[None]}
    assert ids(read(within("github.com/acme", agent))) == [notes[None]]
    assert set(ids(read(within(SHOP, agent), allProjects=True))) == set(ids(read(agent))) == set(notes.values())


def test_another_project_takes_no_place_and_moves_no_score(ana, root):
    shop = within(SHOP, ana)
    shop.remember("Releases", "They ship once a week.")
    shop.remember("Lunch", "It is at noon.")
    before = ok(shop.search("when do we ship", limit=2))
    root.import_rows(*(row(content=f"When do we ship? On day {day}.", project=BLOG) for day in range(12)))
    assert ok(shop.search("when do we ship", limit=2)) == before


def test_pins_and_guidance_stay_in_their_project(ana):
    blog, agent = within(BLOG, ana), ana.agent()
    pinned = blog.remember()
    for each in (pinned, blog.remember("FTP", SECRET, guidance="Ask before an upload.")):
        ok(ana.post(each, "pin"))
    at_home, away = (within(project, agent).bootstrap() for project in (BLOG, SHOP))
    assert (ids(at_home["memories"]), at_home["guidance"]) == ([pinned], ["Ask before an upload."])
    assert (away["memories"], "guidance" in away) == ([], False)


def test_an_id_is_read_and_cited_from_any_project(ana, notes):
    shop = within(SHOP, ana.agent())
    assert shop.get(notes[BLOG])["project"] == BLOG
    assert shop.get(shop.remember(evidence=citing(notes[BLOG])))["evidenceMemoryIds"] == [notes[BLOG]]


@pytest.mark.parametrize("listen", [over_sse, over_websocket])
def test_a_stream_carries_the_changes_that_apply_in_its_project(ana, ben, listen):
    moved = ana.share(project=BLOG)
    with listen(within(SHOP, ben)) as stream:
        shop, blog, everywhere = (ana.share(project=project) for project in (SHOP, BLOG, None))
        ana.revise(blog, title="Another")
        ana.revise(moved, project=SHOP)
        assert stream.until(ana.share()) == [(shop, "created", 1), (everywhere, "created", 1), (moved, "revised", 2)]


def test_a_watch_holds_in_any_project_and_ones_own_flags_only_in_theirs(ana, notes):
    shop, source = within(SHOP, ana), ana.remember()
    citers = {project: ana.remember(evidence=citing(source), project=project) for project in (SHOP, BLOG)}
    ok(shop.watch(notes[BLOG]))
    cursor = shop.events()["cursor"]
    ana.revise(notes[BLOG], title="Another")
    ana.withdraw(source)
    assert ids(shop.events(cursor)["events"]) == [notes[BLOG], citers[SHOP]]


def test_candidates_are_those_that_apply_in_the_new_memorys_project(ana, notes):
    written = ok(within(SHOP, ana).create(*DEPLOYS, scopes=["global"]))
    later = ok(ana.request("GET", f"/Memory/{written['id']}/candidates"))
    assert set(ids(written["candidates"])) == set(ids(later["candidates"])) == {notes[SHOP], notes[None]}


def test_a_new_memory_takes_the_requests_project_unless_it_names_one_or_none(ana):
    shop = within(SHOP, ana.agent())
    for fields, project in [({}, SHOP), ({"project": BLOG}, BLOG), ({"project": None}, None)]:
        assert ana.get(shop.remember(**fields))["project"] == project
        assert shop.tool("remember", title="A title", content="Some content.", **fields)["project"] == project
    assert ana.get(ana.remember())["project"] is None


def test_only_the_field_moves_a_memory(ana, notes):
    shop, note = within(SHOP, ana), notes[BLOG]
    shop.revise(note, title="Another")
    shop.revise(notes[None], title="Another")
    assert [ana.get(each)["project"] for each in (note, notes[None])] == [BLOG, None]
    shop.revise(note, project=None)
    assert (note in ids(shop.recall("ship")), ana.history(note)[0]["project"]) == (True, BLOG)
    shop.revise(note, project=BLOG)
    assert note not in ids(shop.recall("ship"))


def test_a_create_is_repeated_only_in_its_own_project(ana):
    note, fields = new_id(), {"title": "A title", "content": "Some content."}
    assert [ok(within(SHOP, ana).put(note, **fields))["revision"] for _ in range(2)] == [1, 1]
    assert refusal(within(BLOG, ana).put(note, **fields)) == (428, "if_match_required")


def test_a_replacement_applies_wherever_the_memories_that_it_hides_did(ana):
    for older, project in [([BLOG], BLOG), ([None], None), ([SHOP, BLOG], None), ([SHOP, SHOP], SHOP)]:
        newer = within(SHOP, ana).remember(supersedes=[ana.remember(project=each) for each in older])
        assert ana.get(newer)["project"] == project


def test_a_project_gives_nothing_that_scopes_or_the_warrant_keep_back(ana, eve):
    author = within(SHOP, ana)
    hidden = [author.remember(), author.remember(scopes=["team:web"]), author.share("FTP", SECRET)]
    shared, outsider = author.share(), within(SHOP, eve.agent())
    assert ids(outsider.recall()) == ids(outsider.recall("content FTP", allProjects=True)) == [shared]
    assert {outsider.fetch(each).content for each in hidden} == {outsider.fetch(ABSENT).content}
    assert refusal(outsider.create(scopes=["team:web"])) == (403, "scope_not_writable")
    assert refusal(outsider.put(shared, "*", project=BLOG)) == (403, "not_memory_owner")


def test_a_secret_of_another_project_is_still_stopped(ana):
    within(BLOG, ana).remember("FTP", SECRET)
    draft = "Log in with tr0ub4dor-and-3."
    assert within(SHOP, ana).check(draft) == ana.check(draft) != ana.check("Log in.")


@pytest.mark.parametrize(
    "name", ["", "x" * 201, "two\tcolumns", "a\u202eb", "https://ana:hunter2@github.com/acme/shop"]
)
def test_a_bad_project_is_refused_and_not_repeated(ana, name):
    for response in (within(name, ana).search(), within(name, ana).create(), ana.create(project=name)):
        assert refusal(response) == (400, "invalid_project")
        assert "hunter2" not in response.text
    assert ana.recall() == []


def test_a_request_has_one_project(world, ana):
    def listing(*projects):
        headers = [*ana.headers.items(), *(("Memory-Project", each) for each in projects)]
        return world.http.get(f"{world.url}/Memory", headers=headers)

    assert refusal(listing(SHOP, BLOG)) == (400, "invalid_project")
    assert listing(SHOP, SHOP).is_success


@pytest.mark.parametrize("project", [SHOP, "商店 2"])
def test_the_client_works_in_its_project(world, ana, notes, project):
    with Client(world.url, ana.token, project=project) as client:
        own, everywhere = client.remember(*DEPLOYS), client.remember(*DEPLOYS, project=None)
        assert [client.get(each.id).project for each in (own, everywhere)] == [project, None]
        assert {each.project for each in client.recall("ship")} == {project, None}
        assert notes[BLOG] in [each.id for each in client.iter_memories(all_projects=True)]
