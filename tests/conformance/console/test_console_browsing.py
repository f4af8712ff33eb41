"""The list of memories."""

import html
import re

import pytest

from agent_memory.common.times import DAY
from tests.support.console import CUSTOMERS
from tests.support.lists import counts, link, listed, said
from tests.support.world import SECRET, row


@pytest.mark.parametrize("recent_rows", [5, 1000])
def test_paging_finds_each_memory_once(world, root, eve, open_tab, monkeypatch, recent_rows):
    monkeypatch.setattr("agent_memory.store.tables.memories._RECENT_ROWS", recent_rows)
    rows = [row(createdAt=f"2029-01-0{1 + at // 30}", scopes=["team:web" if at % 3 else "global"]) for at in range(66)]
    rows = [each | {"tags": ["even"] * (1 - at % 2)} for at, each in enumerate(rows)]
    root.import_rows(*rows)
    for caller, first, wanted in (
        (eve, "/memories", rows[::3]),
        (root, "/memories", rows),
        (root, "/memories?tag=even", rows[::2]),
    ):
        tab, found, path = open_tab(world, caller), [], [first]
        while path:
            page = tab.get(html.unescape(path[0]))
            found += listed(page)
            path = re.findall(r'href="/console([^"]+)">Older', page.text)
        assert found == [each["id"] for each in reversed(wanted)]


def test_a_search_ranks_as_the_api_does(open_world, open_tab):
    world = open_world(rerank=True)
    kim = world.user("kim")
    kim.remember("Billing", "Which database should billing use?")
    kim.remember("Answer", "We went with the elephant one.")
    for topic in ("search", "orders", "reports", "sessions", "invoices", "payments"):
        world.clock.now += DAY
        kim.remember(topic, f"The {topic} database is backed up nightly.")
    page = open_tab(world, kim).get("/memories", q="billing database")
    assert listed(page) == [each["id"] for each in kim.recall("billing database", limit=20)]


@pytest.mark.parametrize("few", [0, 2000])
def test_each_count_is_what_its_filter_finds(world, ana, ben, open_tab, monkeypatch, few):
    monkeypatch.setattr("agent_memory.store.tables.browsing._FEW", few)
    ana.share(project="shop & co", tags=["deploy", "a, b"])
    ana.remember(scopes=["global", "team:web"], project="shop & co", tags=["deploy"])
    ben.remember(scopes=["team:web"], project="blog")
    ana.remember(tags=["deploy"])
    ana.withdraw(ana.share(project="gone", tags=["gone"]))
    ana.share(project="old", validUntil="2029-01-01T00:00:00Z")
    ana.say("chat", "Hello.", project="talk")
    tab = open_tab(world, ana)
    page = tab.get("/memories")
    assert "4 memories" in said(page)
    projects, scopes = {"shop & co": 2, "blog": 1, "No project": 1}, {"global": 2, "team:web": 2, "user:ana": 1}
    assert counts(page) == projects | scopes | {"deploy": 3, "a, b": 1}
    for start in (page, tab.get("/memories", scope="global"), tab.get("/memories", tag="deploy", mine="true")):
        for name, count in counts(start).items():
            path = link(start, rf"<bdi>{re.escape(html.escape(name))}</bdi> <span>")
            assert len(listed(tab.get(path))) == count, name
    assert len(listed(tab.get("/memories", q="content", project="blog"))) == 1


def test_counts_stop_at_a_cap_and_say_so(world, ana, open_tab, monkeypatch):
    monkeypatch.setattr("agent_memory.service.review.listing.MOST_COUNTED", 2)
    for tag in ("oldest", "new", "new"):
        ana.remember(tags=[tag])
    page = open_tab(world, ana).get("/memories")
    assert counts(page) == {"user:ana": 2, "new": 2}
    assert "More than 2 memories" in said(page)
    assert "Counted among the 2 last updated." in said(page)


@pytest.mark.parametrize("cap", [2, 1000])
def test_what_one_may_not_read_changes_no_list_or_count(open_world, open_tab, monkeypatch, cap):
    monkeypatch.setattr("agent_memory.service.review.listing.MOST_COUNTED", cap)
    world = open_world(**CUSTOMERS)
    eve, ben = world.user("eve", "global"), world.user("ben", "global", "team:web")
    like = {"tags": ["deploy"], "project": "shop"}
    for _ in range(2):
        eve.share("Deploy day", "Mondays.", **like)
    eve.withdraw(eve.share())
    ben.say("chat", "When do we deploy?", scopes=["global"])
    tab = open_tab(world, eve)
    filters = ["", "tag=Deploy", "tag=OPS", "project=shop", "project=secret", "withdrawn=true", "q=deploy&project=shop"]
    paths = [f"/memories?{each}" for each in filters] + ["/tidy", "/conversations", "/conversations?q=deploy"]
    paths += ["/conversations/chat?owner=ben", "/conversations/chat/erase?owner=ben", "/conversations/other?owner=ben"]

    before = [tab.get(path).text for path in paths]
    ben.remember("Deploy day", "Mondays.", scopes=["team:web"], **like)
    ben.remember(tags=["ops"], project="secret")
    ben.withdraw(ben.share(**like))
    ben.share("Deploy", "It fails at eu1.acme.example.", **like)
    for conversation in ("chat", "other"):
        ben.say(conversation, "We deploy in secret.", scopes=["team:web"], project="secret")
    assert [tab.get(path).text for path in paths] == before
    assert counts(tab.get("/memories")) == {"shop": 2, "global": 2, "deploy": 2}


def test_a_tag_that_only_secrets_have_is_not_listed(world, ana, open_tab):
    ana.remember("Staging", SECRET, tags=[SECRET.partition("=")[2], "ftp"])
    ana.remember(tags=["ftp"])
    assert counts(open_tab(world, ana).get("/memories")) == {"user:ana": 2, "ftp": 2}


def test_a_tag_is_found_with_a_hash_sign_or_in_another_case(world, ana, open_tab):
    tagged = {tag: ana.remember(tags=[tag]) for tag in ("deploy", "ops", "iOS", "Übung", "#1", "API", "api")}
    tab = open_tab(world, ana)
    typed = {"#deploy": "deploy", "Ops": "ops", "#ios": "iOS", "übung": "Übung", "#1": "#1", "API": "API", "api": "api"}
    assert {each: listed(tab.get("/memories", tag=each)) for each in typed} == {
        each: [tagged[tag]] for each, tag in typed.items()
    }
    assert [listed(tab.get("/memories", q=each))[0] for each in ("#deploy", "Ops")] == [tagged["deploy"], tagged["ops"]]


def test_a_member_finds_what_they_withdrew(world, ana, ben, open_tab):
    gone = ana.share("Old VPN", validUntil="2029-01-01T00:00:00Z")
    ana.withdraw(gone)
    ana.share("New VPN")
    ben.withdraw(ben.share("Other VPN"))
    tab = open_tab(world, ana)
    assert [listed(tab.get("/memories", withdrawn="true", q=words)) for words in ("", "vpn")] == [[gone]] * 2


def test_a_search_says_where_it_stops_and_goes_on(world, root, open_tab):
    root.import_rows(*(row(content=f"Deploy step {at}.") for at in range(30)))
    tab = open_tab(world, root)
    first = tab.get("/memories", q="deploy")
    assert "The 20 best matches" in said(first)
    rest = tab.get(link(first, "Show more matches"))
    assert (len(listed(rest)), link(rest, "Show more")) == (30, None)
    assert "The search ends here." in said(rest)


def test_a_bad_filter_is_refused_and_stays_in_the_form(world, ana, open_tab):
    tab = open_tab(world, ana)
    for query in ("limit=0", "limit=x", "before=x", "tag=%22a", "scope=*", "project=%00", "mine=perhaps"):
        page = tab.get(f"/memories?q=kept&{query}")
        assert (page.status_code, 'value="kept"' in page.text) == (400, True), query
