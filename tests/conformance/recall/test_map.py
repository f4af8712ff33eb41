"""A bootstrap with `map=true`, which names the project's memories in place of giving the recent ones."""

from tests.support.notes import FRIDGE, handbook
from tests.support.world import SECRET, ids, ok, row

SHOP, BLOG = "github.com/acme/shop", "github.com/acme/blog"


def map_of(caller, project=SHOP, **params):
    return caller.sending({"Memory-Project": project} if project else {}).bootstrap(map=True, **params)


def test_pinned_memories_come_whole_and_the_others_as_a_line_each(ana):
    pinned, other = (ana.remember(title, handbook(2000), project=SHOP) for title in ("Style", "Releases"))
    ok(ana.post(pinned, "pin"))
    found = map_of(ana.agent())
    assert [(each["id"], each["section"], each["content"]) for each in found["memories"]] == [
        (pinned, "pinned", handbook(2000))
    ]
    assert found["listed"] == [{"id": other, "title": "Releases"}]
    assert found["used"] == len(f"Style{handbook(2000)}Releases")
    assert "listed" not in ana.bootstrap()


def test_it_lists_the_projects_memories_then_the_users_own_that_have_none(ana, ben):
    ours, theirs = ana.remember(project=SHOP), ben.share(project=SHOP)
    everywhere, elsewhere = ana.remember(), ana.remember(project=BLOG)
    ben.share()
    ben.share(project=BLOG)
    assert ids(map_of(ana)["listed"]) == [theirs, ours, everywhere]
    for across in (map_of(ana, None), map_of(ana, allProjects=True)):
        assert ids(across["listed"]) == [elsewhere, everywhere, ours]


def test_it_lists_only_what_is_current_and_may_be_given(ana, ben):
    old = ana.remember(project=SHOP)
    current = ana.remember(project=SHOP, supersedes=[old], tags=["ops"])
    untagged = ana.remember(project=SHOP)
    ana.withdraw(ana.remember(project=SHOP))
    ana.remember(project=SHOP, validUntil="2029-01-01")
    ana.remember(content=SECRET, project=SHOP, tags=["rule"])
    ben.remember(project=SHOP)
    assert ids(map_of(ana.agent())["listed"]) == [untagged, current]
    assert ids(map_of(ana.agent(), tag="ops")["listed"]) == [current]


def test_standing_rules_come_first(ana):
    rules = [ana.remember(project=SHOP, tags=[tag]) for tag in ("rule", "type:feedback", "type:user")]
    rules += [ana.remember(title, project=SHOP) for title in ("Never force-push", "Don’t mock the database")]
    rules += [ana.remember("ALWAYS answer in French")]
    others = [ana.remember(title, project=SHOP) for title in ("Nevertheless", "What we never finished")]
    listed = ids(map_of(ana)["listed"])
    assert (set(listed[:6]), listed[6:]) == (set(rules), others[::-1])
    assert set(ids(map_of(ana, budget=20)["listed"])) < set(rules)


def test_newer_memories_do_not_push_out_an_old_rule(ana, root):
    rule = ana.remember(project=SHOP, tags=["rule"])
    root.import_rows(*(row(project=SHOP) for _ in range(205)))
    listed = ids(map_of(ana)["listed"])
    assert (listed[0], len(listed)) == (rule, 200)


def test_one_long_note_does_not_empty_it(ana):
    short = [ana.remember(f"Note {number}", project=SHOP) for number in range(3)]
    long, too_long = (ana.remember("Handbook", handbook(chars), project=SHOP) for chars in (7900, 9000))
    ok(ana.post(too_long, "pin"))
    found = map_of(ana)
    assert (found["memories"], ids(found["listed"])) == ([], [too_long, long, *short[::-1]])


def test_a_memory_with_no_title_is_named_by_one_short_line_of_its_start(ana, root):
    root.import_rows(row(content=f"Kitchen\r\n\r\n{FRIDGE * 5}", project=SHOP))
    [line] = map_of(ana)["listed"]
    assert line["title"] == f"Kitchen {FRIDGE * 5}"[:159] + "…"


def test_only_what_came_whole_is_watched(ana):
    pinned, listed = ana.remember(project=SHOP), ana.remember(project=SHOP)
    ok(ana.post(pinned, "pin"))
    cursor = (agent := ana.agent()).events()["cursor"]
    map_of(agent, watch=True)
    for note in (pinned, listed):
        ana.revise(note, content="Other content.")
    assert ids(agent.events(cursor)["events"]) == [pinned]


def test_a_title_that_is_only_a_files_name_is_followed_by_its_heading(ana):
    ana.remember("ghostty", "# Embedding the terminal\n\nOne surface for each session.")
    assert [each["title"] for each in ana.bootstrap(map=True)["listed"]] == ["ghostty: Embedding the terminal"]
