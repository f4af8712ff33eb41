"""The first page."""

import html
import re
import shlex

from agent_memory.common.times import DAY
from agent_memory.service.audit import decision
from agent_memory.service.review.overview import MOST_ENTRIES
from tests.support.console import DINNER, GUIDANCE, words
from tests.support.tokens import end_user, named_agent
from tests.support.world import SECRET, ok


def log_reads(caller, memory_id, times):
    """Put entries into the log as if the caller had been given a memory, which is quicker than asking for it."""
    service = caller.world.service
    viewer = service.authenticator.by_token(caller.token)
    with service.core.database.write() as tx:
        memory = tx.memories.get(memory_id)
        entries = (decision(service.core.clock(), "given", "internal", "pass", viewer, memory) for _ in range(times))
        tx.decisions.add(list(entries))


def section(page, name):
    return re.search(rf'<section [^>]*id="{name}">.*?</section>', page.text, re.DOTALL)[0]


def listed(page, name):
    return re.findall(r'/memories/(\w+)"', section(page, name))


def tiles(page):
    """By label, each tile's count and address."""
    found = re.findall(r'href="/console([^"]+)"><strong>([\d,]+)</strong> <span>([^<]+)', page.text)
    return {label: (count, html.unescape(address)) for address, count, label in found}


def lines(page):
    return [shlex.split(html.unescape(each)) for each in re.findall(r"<pre[^>]*>(.*?)</pre>", page.text)]


def main(page):
    return page.text.partition("<main")[2]


def test_it_says_what_was_given_kept_used_and_left_and_what_waits(world, ana, open_tab):
    idle, stale, often, once = (ana.remember(title, f"About {title}.") for title in ("Idle", "Stale", "Often", "Once"))
    secret, agent = ana.remember("Staging", SECRET), named_agent(ana, "Laptop")
    ana.withdraw(ana.remember("Withdrawn"))
    agent.get(stale)
    world.clock.now += 20 * DAY
    for each in (often, often, once, secret):
        agent.fetch(each)
    ok(agent.post(idle, "pin"))
    ok(agent.warrant("escalations", need="The FTP password"))
    tab = open_tab(world, ana)

    page = tab.get("/")
    assert {label: count for label, (count, _) in tiles(page).items()} == {
        "Given": "4",
        "By consent": "0",
        "Guidance": "0",
        "Withheld": "1",
    }
    assert "4 entries in this period" in words(tab.get(tiles(page)["Given"][1]))
    shown = [listed(page, name) for name in ("given", "kept", "most-used", "unused")]
    assert shown == [[idle, once, often], [secret], [often, once], [idle]]
    for sentence in ("Laptop ( ana )", "Never used", "1 note is sensitive", "1 item waits for your decision."):
        assert sentence in words(page)


def test_end_users_are_not_named_and_do_not_make_a_memory_the_most_used(world, root, open_tab):
    own, theirs = root.share("Own", "For us."), root.share("Theirs", "For customers.")
    root.agent().get(own)
    customer = end_user(root, "Help desk", "kai")
    for each in (customer.remember("Order", "Two chairs."), theirs, theirs):
        customer.get(each)
    page = open_tab(world, root).get("/")
    assert [listed(page, name) for name in ("given", "most-used", "unused")] == [[theirs, own], [own], []]
    assert "an end user of Help desk" in words(page)
    assert "subject:" not in page.text


def test_what_the_viewer_may_not_read_changes_nothing(world, ben, open_tab):
    kim = world.user("kim", "global")
    tab, bens_agent = open_tab(world, kim), ben.agent()
    empty = main(tab.get("/"))
    hidden = ben.remember("Team dinner", "Sam is a recovering alcoholic.", tags=["private"], guidance=GUIDANCE)
    bens_agent.get(ben.remember("Own"))
    assert (main(tab.get("/")), tab.get("/first-call").status_code) == (empty, 204)

    agent, moved = kim.agent(), ben.share("Plans", "We move in May.")
    agent.get(kim.remember("Deploy day"))
    kim.remember("Idle", "Nobody asks.")
    agent.get(moved)
    assert moved in main(tab.get("/"))
    ben.revise(moved, scopes=["user:ben"])
    before = main(tab.get("/"))
    assert (moved in before, "Plans" in before) == (False, False)
    ben.remember("Staging", SECRET)
    agent.fetch(hidden)
    bens_agent.recall(DINNER)
    log_reads(bens_agent, hidden, MOST_ENTRIES + 1)
    assert main(tab.get("/")) == before

    narrowed = open_tab(world, world.token("kim", "person", read=["global"])).get("/")
    assert (narrowed.status_code, tiles(narrowed), "Deploy day" in narrowed.text) == (200, {}, False)


def test_of_a_long_log_it_reads_the_end_and_says_so(world, ana, open_tab):
    early, late, agent = ana.remember("Early", "First."), ana.remember("Late", "Second."), ana.agent()
    log_reads(agent, early, 10)
    log_reads(agent, late, MOST_ENTRIES)
    tab = open_tab(world, ana)
    page = tab.get("/")
    count, address = tiles(page)["Given"]
    assert (count, listed(page, "most-used"), listed(page, "unused")) == ("5,000", [late], [early])
    assert "5,000 entries in this period" in words(tab.get(address))
    assert re.search("read since .*latest 5,000 entries.* Not used by your agents since", words(page))


def test_the_lines_to_copy_work_for_this_address_and_the_first_call_shows(open_world, open_tab):
    world = open_world(urlPath="Notes")
    kim = world.user("kim")
    tab, agent = open_tab(world, kim), kim.agent()
    connect, mcp, curl = lines(tab.get("/"))
    assert (connect[0], connect[-1], mcp[6]) == ("AGENT_MEMORY_URL_PATH=Notes", world.url, f"{world.url}/mcp")
    assert tab.get("/first-call").status_code == 204
    name, value = curl[-1].replace("$AGENT_MEMORY_TOKEN", agent.token).split(": ")
    assert ok(world.http.get(curl[1], headers={name: value})) == {"memories": []}
    assert tab.get("/first-call").status_code == 200
    assert '<p class="notice good">An agent has called.' in tab.get("/").text

    def behind(**headers):
        cookies = "; ".join(f"{name}={value}" for name, value in tab.http.cookies.items())
        return lines(tab.http.get(f"{tab.url}/", headers={"Host": "memory.example", "Cookie": cookies, **headers}))

    assert behind(**{"X-Forwarded-Proto": "https"})[0][-2:] == ["--url", "https://memory.example"]
    assert [each[0] for each in behind()] == ["claude", "curl"]


def test_it_shows_the_notice_of_the_last_action(world, ana, open_tab):
    note = ana.remember("Deploy day")
    page = open_tab(world, ana).post(f"/memories/{note}/pin", revision="1", next="/")
    assert page.url.path == "/console/"
    assert re.search(r'<p class="notice good" role="status">\w', page.text)
