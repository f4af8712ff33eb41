"""The log and its chart."""

import html
import re

import pytest

from agent_memory.common.times import DAY, parse_time
from tests.support.console import CUSTOMERS, furnish, words
from tests.support.tokens import end_user, named_agent
from tests.support.world import DIVORCE, SECRET, ok


def rows(page):
    """Each entry's time, outcome, memory, caller and reason."""
    cells = (re.findall(r"<td.*?>(.*?)</td>", row, re.DOTALL) for row in page.text.split("<tr>")[2:])
    return [[" ".join(html.unescape(re.sub(r"<[^>]*>", "", each)).split()) for each in row] for row in cells]


def bars(page):
    """The address of each bar by its label, oldest first."""
    found = re.findall(r'<a href="/console([^"]+)" title="([^"]+)"', page.text)
    return {label: html.unescape(address) for address, label in reversed(found)}


def test_the_chart_counts_all_that_the_filters_match(world, ana, open_tab):
    note, secret, agent = ana.remember(), ana.remember(content=SECRET), ana.agent()
    agent.fetch(secret)
    world.clock.now += 20 * DAY
    for _ in range(55):
        agent.get(note)
    agent.fetch(secret)
    tab = open_tab(world, ana)
    first = tab.get("/log")
    assert "56 entries in this period Given 55 Withheld 1" in words(first)
    older = tab.get(html.unescape(re.search(r'href="/console([^"]+)">Older', first.text)[1]))
    assert [len(rows(page)) for page in (first, older)] == [50, 6]
    assert "2 entries in this period Withheld 2" in words(tab.get("/log", outcome="withheld", since="2030-01-01"))
    assert "1 entry in this period" in words(tab.get("/log", memory=secret, until="2030-01-02"))
    assert [each["memoryId"] for each in ana.log(verdict="block")] == [secret, secret]


def test_totals_count_only_reads_and_the_filter_has_the_legends_words(world, ana, open_tab):
    secret, agent, tab = ana.remember("Staging", SECRET), ana.agent(), open_tab(world, ana)
    agent.get(ana.remember("Dave", DIVORCE))
    agent.fetch(secret)
    approved, denied = (ok(agent.warrant("escalations", need="The FTP password"))["id"] for _ in range(2))
    ok(ana.warrant(f"escalations/{approved}/approve", ids=[secret]))
    ok(ana.request("POST", f"/Warrant/escalations/{denied}/deny"))
    assert "Blocked" in words(tab.post("/preview", caller="agent", message="Hello", draft=SECRET))
    assert "2 entries in this period Given 1 Withheld 1" in words(tab.get("/log"))

    ok(agent.request("GET", f"/Warrant/escalations/{approved}"))
    options = dict(re.findall(r'<option value="(\w+)">([^<]+)', tab.get("/log").text))
    assert {label: [row[1] for row in rows(tab.get("/log", outcome=value))] for value, label in options.items()} == {
        "Given": ["Given"],
        "By consent": ["By consent"],
        "Guidance": [],
        "Withheld": ["Withheld"],
        "Draft blocked": ["Draft blocked"],
        "Draft checked": ["Draft checked"],
        "Request or consent": ["Denied", "Approved", "Request", "Request"],
        "Other": [],
    }


def test_every_reason_is_a_sentence(open_world, open_tab):
    world = open_world(**CUSTOMERS)
    scene = furnish(world)
    ok(scene.ana.post(scene.staging, "release", revision="*"))
    tab = open_tab(world, scene.ana)
    outcomes = re.findall(r'<option value="(\w+)"', tab.get("/log").text)
    reasons = {row[4] for each in outcomes for row in rows(tab.get("/log", outcome=each))}
    assert [each for each in reasons if not re.fullmatch(r"[A-Z]\w* .+\.", each)] == []
    assert {"Classed as private (tag).", "Consent by the user's message."} < reasons


def test_a_caller_is_named_by_its_token_for_those_who_may_know_it(world, ana, ben, root, open_tab):
    note = ana.share()
    laptop, bens = named_agent(ana, "Laptop"), named_agent(ben, "Job hunt")
    for agent in (laptop, bens):
        agent.get(note)
    end_user(ben, "Help desk", "kai").get(note)
    world.service.accounts.revoke_token(laptop.token)
    for_ana, for_root = (open_tab(world, each).get("/log", outcome="given") for each in (ana, root))
    assert [row[3] for row in rows(for_ana)] == ["an end user of Help desk", "ben, with a token", "Laptop (ana)"]
    assert [row[3] for row in rows(for_root)] == ["an end user of Help desk", "Job hunt (ben)", "Laptop (ana)"]
    assert "subject:" not in for_ana.text + for_root.text


def test_rows_filters_and_bars_are_in_one_zone_which_is_named(world, ana, open_tab):
    note, agent = ana.remember(), ana.agent()
    for moment in ("2030-01-05T18:29", "2030-01-05T18:31", "2030-01-05T18:32"):
        world.clock.now = parse_time(moment)
        agent.get(note)
    tab = open_tab(world, ana)
    page = tab.get("/log", zone="Asia/Kolkata")
    assert "Times are in Asia/Kolkata." in words(page)
    assert 'value="2029-12-24T00:00"' in page.text
    assert list(bars(page)) == ["05 Jan 2030: Given 1", "06 Jan 2030: Given 2"]
    times = ["06 Jan 2030, 00:02", "06 Jan 2030, 00:01"]
    assert [row[0] for row in rows(tab.get(bars(page)["06 Jan 2030: Given 2"]))] == times
    assert [row[0] for row in rows(tab.get("/log", zone="Asia/Kolkata", since="2030-01-06T00:00"))] == times
    for unknown in ("", "Nowhere/Land", "../../etc/passwd", "Asia", "a\0b"):
        assert "Times are in UTC." in words(tab.get("/log", zone=unknown))


def test_a_bar_leads_to_its_own_entries_when_the_clocks_change(world, ana, open_tab):
    note, agent = ana.remember(), ana.agent()
    for moment in ("2030-10-26T22:30", "2030-10-27T00:30", "2030-10-27T01:30", "2030-10-27T22:30", "2030-10-27T23:30"):
        world.clock.now = parse_time(moment)
        agent.get(note)
    tab = open_tab(world, ana)
    days = bars(tab.get("/log", zone="Europe/Berlin"))
    assert list(days) == ["27 Oct 2030: Given 4", "28 Oct 2030: Given 1"]
    hours = re.findall(r'<a href="/console([^"]+)" title=', tab.get(days["27 Oct 2030: Given 4"]).text)
    shown = [[row[0][-5:] for row in rows(tab.get(html.unescape(each)))] for each in hours]
    assert shown == [["23:30"], ["02:30"], ["02:30"], ["00:30"]]


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "America/Adak"])
def test_any_period_is_drawn_or_refused_with_a_reason(world, ana, open_tab, zone):
    ana.agent().get(ana.remember())
    tab = open_tab(world, ana)
    assert len(bars(tab.get("/log", zone=zone, since="0001-01-02T00:00", until="9999-12-30T00:00"))) == 1
    for period in ({"since": "soon"}, {"since": "2031-01-01"}, {"until": "0001-01-02"}, {"since": "9999-12-31T23:59"}):
        assert tab.get("/log", zone=zone, **period).status_code == 400
